"""One quantity's observations against a fit, with the fit made linear in its unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.noise.structure import Structure, Tracks, Whitening
from pinnpoint.numerics import Floats, Ints, Mask, cut, triangle

MOST_ROWS, STRETCHES = 6000, 6  # from which a structure is chosen, and in how many pieces


class Regression(NamedTuple):
    """Generalised least squares on a sample, under some structure."""

    deviance: float  # -2 log of the restricted likelihood, but for a constant
    level: float
    left: float  # degrees of freedom
    step: Floats  # of the unknowns, in the sample's basis
    covariance_factor: Floats  # of that step: its columns' outer products sum to the covariance


@dataclass(frozen=True, eq=False)
class Sample:
    parts: Sequence[Series]  # for each experiment that measures it
    experiments: Ints  # of each row
    fitted: Floats
    table: Floats  # a row for each observation: the residual's derivatives along a basis, and then the residual
    others: Floats  # rows of unit noise that stand for all other quantities

    def __len__(self) -> int:
        return len(self.fitted)

    @cached_property
    def values(self) -> Floats:
        return np.concatenate([[], *(part.values for part in self.parts)])

    @property
    def has_replicates(self) -> bool:
        return any(part.replicates is not None for part in self.parts)

    def take(self, rows: Mask) -> "Sample":
        if rows.all():
            return self
        parts = [part.take(own) for part, own in zip(self.parts, cut(rows, map(len, self.parts)), strict=True)]
        return Sample(
            list(filter(len, parts)), self.experiments[rows], self.fitted[rows], self.table[rows], self.others
        )

    def scaled(self, sizes: Floats) -> "Sample":
        return replace(self, table=self.table / sizes[:, None])

    def thinned(self) -> "Sample":
        """Stretches of tracks, so that neighbours stay together."""
        if len(self) <= MOST_ROWS:
            return self
        firsts = np.linspace(0, len(self) - MOST_ROWS // STRETCHES, STRETCHES).astype(int)
        is_taken = np.zeros(len(self), bool)
        is_taken[self.tracks(0).order[firsts[:, None] + np.arange(MOST_ROWS // STRETCHES)]] = True
        return self.take(is_taken)

    def tracks(self, axis: int) -> Tracks:
        if axis not in self._tracks:
            self._tracks[axis] = Tracks.joined([Tracks.of(part, axis) for part in self.parts])
        return self._tracks[axis]

    @cached_property
    def _tracks(self) -> dict[int, Tracks]:
        return {}

    def sizes(self, structure: Structure) -> Floats:
        return structure.sizes(self.fitted, self.experiments)

    def whitening(self, structure: Structure) -> Whitening:
        along = self.tracks(structure.correlation.axis if structure.correlation else 0)
        return Whitening(structure, structure.loadings(self.fitted) / self.sizes(structure), along, self.tracks(0))

    def whitened(self, structure: Structure) -> tuple[Floats, float]:
        """The table, and the logarithm of the determinant of the rows' covariance."""
        sizes = self.sizes(structure)
        table = self.table / sizes[:, None]
        logarithm = 2 * float(np.log(sizes).sum())
        if structure.is_independent:
            return table, logarithm
        whitening = self.whitening(structure)
        return whitening(table), logarithm + whitening.log_determinant

    def regression(self, structure: Structure, level: float | None = None) -> Regression:
        """The level is estimated, unless it is given."""
        if (structure, level) not in self._regressions:
            self._regressions[structure, level] = self._regression(structure, level)
        return self._regressions[structure, level]

    @cached_property
    def _regressions(self) -> dict[tuple[Structure, float | None], Regression]:
        return {}

    def _regression(self, structure: Structure, level: float | None) -> Regression:
        table, logarithm = self.whitened(structure)
        own = triangle(table)
        count = table.shape[1] - 1
        found = level or max(float(np.linalg.norm(own[:, -1])) / len(self) ** 0.5, 1e-150)
        ridge = 1e-9 * np.eye(count + 1)
        if not level and not len(self.others) and len(own) > count:
            level = found = max(abs(own[-1, -1]) / (len(self) - count) ** 0.5, 1e-150)
        rounds = 1 if level else 4
        for number in range(1, rounds + 1):
            whole = triangle(np.vstack([own / found, self.others, ridge]))
            inverse = np.linalg.inv(whole[:count, :count])
            step = -inverse @ whole[:count, -1]
            left = len(self) - float(np.sum((own[:, :count] @ inverse / found) ** 2))
            if number < rounds:
                found = max(float(np.linalg.norm(own @ np.append(step, 1))) / max(left, 0.5) ** 0.5, 1e-150)
        diagonal = np.abs(np.diag(whole))
        deviance = 2 * len(self) * np.log(found) + logarithm + diagonal[-1] ** 2 + 2 * np.log(diagonal[:count]).sum()
        return Regression(float(deviance), found, left, step, inverse)

    def residuals(self, regression: Regression) -> Floats:
        return self.table @ np.append(regression.step, 1)
