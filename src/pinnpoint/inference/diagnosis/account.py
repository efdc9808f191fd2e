"""What became of one quantity's observations, in the words and numbers that the user gets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.numerics import Floats, Ints, Mask, cut, known
from pinnpoint.problem.geometry import describe_point
from pinnpoint.problem.problem import Problem, describe_label

MOST_NAMED = 5  # outliers in a warning


@dataclass(frozen=True, eq=False)
class Account:
    parts: Sequence[tuple[int, Series]]  # as given, in each experiment that has any
    noise: NoiseModel
    is_outlier: Mask  # over all those rows
    fitted: Floats  # at the outliers
    are_left_out: bool
    stuck: Ints
    is_moderated: bool

    @property
    def name(self) -> str:
        return self.parts[0][1].name

    @property
    def description(self) -> str:
        words = [self.noise.description]
        if self.parts[0][1].deviations is not None:
            words = ["Gaussian, as stated but drawn towards a trend" if self.is_moderated else "Gaussian, as stated"]
        censored = np.count_nonzero(self.stuck) + sum(np.count_nonzero(own.is_censored) for _, own in self.parts)
        if censored:
            words.append(f"{censored:,} censored")
        if self.left_out:
            words.append(f"{self.left_out:,} left out")
        return ", ".join(words)

    @property
    def left_out(self) -> int:
        return int(np.count_nonzero(self.is_outlier)) if self.are_left_out else 0

    @property
    def log_likelihood(self) -> float:
        """What the rows that were left out add: each row is an outlier by some chance, and is then uniform."""
        if not self.left_out:
            return 0.0
        values = np.concatenate([own.values for _, own in self.parts])
        share = self.left_out / len(values)
        return float(self.left_out * np.log(share / np.ptp(values)) + (len(values) - self.left_out) * np.log1p(-share))

    def marked(self) -> dict[int, Series]:
        """Each experiment's observations, with those that are stuck as censored, and the outliers marked."""
        found = {}
        for (index, own), is_outlier, stuck in zip(
            self.parts, *map(self._cut, (self.is_outlier, self.stuck)), strict=True
        ):
            if stuck.any():
                own = replace(own, censoring=stuck if own.censoring is None else stuck + own.censoring)
            found[index] = replace(own, outliers=is_outlier) if is_outlier.any() else own
        return found

    def outliers(self, problem: Problem) -> Iterator[dict[str, Any]]:
        fitted = iter(self.fitted.tolist())
        for (index, own), is_outlier in zip(self.parts, self._cut(self.is_outlier), strict=True):
            label = problem.experiments[index].label
            for row in np.flatnonzero(is_outlier).tolist():
                yield {
                    "quantity": self.name,
                    "observed": float(own.values[row]),
                    "fit": known(next(fitted)),
                    **dict(zip(problem.model.coordinates, own.points[row].tolist(), strict=True)),
                    "line": None if own.lines is None else int(own.lines[row]),
                    "left_out": self.are_left_out,
                    **({"group": label} if label else {}),
                }

    def warnings(self, problem: Problem) -> Iterator[str]:
        count = np.count_nonzero(self.is_outlier)
        if count:
            named = [_describe(own, problem) for own, _ in zip(self.outliers(problem), range(MOST_NAMED), strict=False)]
            listing = "; ".join(named) + (f"; and {count - len(named):,} more" if count > len(named) else "")
            subject = (
                f"{count:,} values of {self.name} are outliers"
                if count > 1
                else f"One value of {self.name} is an outlier"
            )
            if self.are_left_out:
                yield f"{subject}, and left out: {listing}."
            else:
                yield f"{subject}: {listing}. A named noise model leaves nothing out, but the intervals allow for it."
        values = np.concatenate([own.values for _, own in self.parts]) if self.stuck.any() else np.zeros(0)
        for side in np.unique(self.stuck[self.stuck != 0]):
            stuck = values[self.stuck == side]
            place, meaning = ("ceiling", "at least") if side > 0 else ("floor", "at most")
            subject = (
                f"{len(stuck):,} readings of {self.name} are" if stuck[1:].size else f"A reading of {self.name} is"
            )
            yield f"{subject} stuck at a {place}, and taken to mean {meaning} {stuck[0]:.6g}."
        if self.is_moderated:
            yield (
                f"The stated errors of {self.name} scatter more than its residuals bear out, as those of a few "
                "replicates do. They were drawn towards their trend."
            )

    def _cut(self, rows: Any) -> list[Any]:
        return cut(rows, (len(own) for _, own in self.parts))


def _describe(outlier: Mapping[str, Any], problem: Problem) -> str:
    names = problem.model.coordinates
    place = describe_point(np.array([outlier[axis] for axis in names]), names)
    place += f", {describe_label(outlier['group'])}" if "group" in outlier else ""
    where = f"on line {outlier['line']} ({place})" if outlier["line"] else f"at {place}"
    fit = "" if outlier["fit"] is None else f", where the fit is {outlier['fit']:.4g}"
    return f"{outlier['observed']:.6g} {where}{fit}"
