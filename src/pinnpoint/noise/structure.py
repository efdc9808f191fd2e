"""How Gaussian noise may differ from independent noise of one size.

Its covariance is σ² (S R S + ω g gᵀ) on each track, which is one replicate's or one sensor's run of observations.
S holds sizes that grow with the signal. R is the correlation exp(-distance / memory), which on even steps is AR(1).
g is what a whole track shares: the signal, for a gain, or ones, for an offset.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import solve_banded

from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, Ints, rms


@dataclass(frozen=True)
class Growth:
    """The size is √(floor² + |signal / top|^(2 power)) / norm. With a negative power, it is one over that."""

    power: float
    floor: float
    top: float
    norm: float = 1.0

    @classmethod
    def over(cls, signal: Floats, power: float, floor: float) -> "Growth":
        """With a root mean square of one on these values."""
        top = float(np.abs(signal).max()) or 1.0
        return cls(power, floor, top, rms(cls(power, floor, top)(signal)))

    def __call__(self, signal: Floats) -> Floats:
        sizes = np.sqrt(self.floor**2 + np.abs(signal / self.top) ** (2 * abs(self.power)))
        return (sizes if self.power > 0 else 1 / sizes) / self.norm


@dataclass(frozen=True)
class Correlation:
    axis: int
    memory: float
    step: float  # the typical distance between neighbours

    @property
    def coefficient(self) -> float:
        return float(np.exp(-self.step / self.memory))


@dataclass(frozen=True)
class Sharing:
    kind: Literal["gain", "offset"]
    weight: float  # ω
    tracks: int  # from which it was estimated


@dataclass(frozen=True)
class Structure:
    growth: Growth | None = None
    correlation: Correlation | None = None
    sharing: Sharing | None = None
    levels: tuple[float, ...] = ()  # of each experiment, against the common one

    def without(self, *features: str) -> "Structure":
        plain = Structure()
        return replace(self, **{feature: getattr(plain, feature) for feature in features})

    @property
    def features(self) -> list[str]:
        return [name for name, feature in vars(self).items() if feature]

    @property
    def is_independent(self) -> bool:
        return not self.correlation and not self.sharing

    @property
    def size(self) -> int:
        """The number of its parameters."""
        return 2 * bool(self.growth) + bool(self.correlation) + bool(self.sharing) + len(self.levels[1:])

    @property
    def words(self) -> list[str]:
        words = []
        if self.growth:
            laws = {1.0: "proportional to the signal", 0.5: "growing as the root of the signal"}
            words.append(laws.get(self.growth.power, "shrinking as the signal grows"))
        if self.correlation:
            words.append(f"correlated ({self.correlation.coefficient:.2g} between neighbours)")
        if self.sharing:
            words.append(f"{'scaled' if self.sharing.kind == 'gain' else 'offset'} alike within each run or sensor")
        if self.levels:
            words.append("of another size in each experiment")
        return words

    def sizes(self, signal: Floats, experiments: Ints | int) -> Floats:
        """Of the part that is not shared, against the level."""
        sizes = self.growth(signal) if self.growth else np.ones(len(signal))
        return sizes * np.take(self.levels, experiments, mode="clip") if self.levels else sizes

    def loadings(self, signal: Floats) -> Floats:
        """√ω g."""
        if not self.sharing:
            return np.zeros(len(signal))
        return self.sharing.weight**0.5 * (signal if self.sharing.kind == "gain" else np.ones(len(signal)))


@dataclass(frozen=True, eq=False)
class Tracks:
    """Some observations, track after track."""

    order: Ints
    gaps: Floats  # from each to the one before it. Infinite at the start of a track

    @classmethod
    def of(cls, series: Series, axis: int = 0) -> "Tracks":
        keys = np.delete(series.points, axis, axis=1)
        if series.replicates is not None:
            keys = np.column_stack([keys, series.replicates])
        order = np.lexsort([series.points[:, axis], *keys.T]) if keys.size else np.arange(len(series))
        gaps = np.where(np.diff(keys[order], axis=0).any(axis=1), np.inf, np.diff(series.points[order, axis]))
        return cls(order, np.append(np.inf, gaps)[: len(series)])

    @classmethod
    def joined(cls, parts: list["Tracks"]) -> "Tracks":
        firsts = np.cumsum([0, *(len(part.order) for part in parts)])
        order = np.concatenate([part.order + first for part, first in zip(parts, firsts, strict=False)])
        return cls(order, np.concatenate([part.gaps for part in parts]))

    @property
    def starts(self) -> Ints:
        return np.flatnonzero(np.isinf(self.gaps))

    def sums(self, rows: Floats) -> Floats:
        """Over each track."""
        return np.add.reduceat(rows[self.order], self.starts)

    def spread(self, values: Floats) -> Floats:
        """Each track's value at all its rows."""
        rows = np.empty((len(self.order), *values.shape[1:]))
        rows[self.order] = values[np.cumsum(np.isinf(self.gaps)) - 1]
        return rows


class Whitening:
    """Makes independent the rows of noise that were divided by their sizes."""

    def __init__(self, structure: Structure, loadings: Floats, along: Tracks, across: Tracks) -> None:
        """Noise is correlated `along` some tracks, and shared `across` others or the same. Loadings are over sizes."""
        self._along = along
        self.across = across
        self._carried = np.exp(-along.gaps / structure.correlation.memory) if structure.correlation else None
        self._shared = loadings if structure.sharing else None
        self.log_determinant = 0.0
        if self._carried is not None:
            self.log_determinant += float(np.log1p(-(self._carried**2)).sum())
        if self._shared is not None:
            self._direction = self._innovations(self._shared[:, None])
            self._lengths = across.sums(self._direction**2) + 1e-300
            self.log_determinant += float(np.log1p(self._lengths).sum())

    def __call__(self, rows: Floats) -> Floats:
        """`rows` is a matrix."""
        rows = self._innovations(rows)
        if self._shared is None:
            return rows
        shrinkage = (1 - 1 / np.sqrt(1 + self._lengths)) / self._lengths
        return rows - self._direction * self.across.spread(shrinkage * self.across.sums(self._direction * rows))

    def own_factor(self, weights: Floats) -> Floats:
        """Rows whose outer products sum to the covariance of weightsᵀ noise, from the part that is not shared."""
        if self._carried is None:
            return weights
        bands = np.array([np.append(0, -self._carried[1:]), np.ones(len(weights))])
        return np.sqrt(1 - self._carried**2)[:, None] * solve_banded((0, 1), bands, weights[self._along.order])

    def shared_factor(self, weights: Floats, is_whitened: bool = False) -> Floats:
        """The same from the shared part. The weights may be those of the whitened rows."""
        if self._shared is None:
            return weights[:0]
        return self.across.sums(weights * (self(self._shared[:, None]) if is_whitened else self._shared[:, None]))

    def _innovations(self, rows: Floats) -> Floats:
        if self._carried is None:
            return rows
        ordered = rows[self._along.order]
        ordered[1:] -= self._carried[1:, None] * ordered[:-1]
        innovations = np.empty_like(ordered)
        innovations[self._along.order] = ordered / np.sqrt(1 - self._carried**2)[:, None]
        return innovations


def whitening_of(structure: Structure, series: Series, signal: Floats, experiment: int) -> Whitening:
    across = Tracks.of(series)
    axis = structure.correlation.axis if structure.correlation else 0
    loadings = structure.loadings(signal) / structure.sizes(signal, experiment)
    return Whitening(structure, loadings, Tracks.of(series, axis) if axis else across, across)
