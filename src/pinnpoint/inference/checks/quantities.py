"""The residuals of each measured quantity, as the checks of the equations need them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pinnpoint.inference import limits
from pinnpoint.inference.fit import Fit, Residuals
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.numerics import Floats, last_digit, rms
from pinnpoint.problem.problem import describe_label


@dataclass(frozen=True, eq=False)
class Quantity:
    name: str
    fit: Fit
    parts: list[Residuals]  # one for each experiment

    @property
    def count(self) -> int:
        return sum(len(part.values) for part in self.parts)

    @cached_property
    def degrees_of_freedom(self) -> float:
        return self.count - sum(float(np.sum(part.basis**2)) for part in self.parts)

    @cached_property
    def size(self) -> float:
        return rms(np.concatenate([part.values for part in self.parts]))

    @cached_property
    def spread(self) -> float:
        """Where no experiment has an unknown of its own, the differences between them are signal too."""
        within = self.fit.unknowns.scales.stabilised[self.name].spread
        if len(self.parts) == 1 or any(owner is not None for _, owner in self.fit.unknowns.entries):
            return within
        fitted = (np.maximum(part.fitted, self.model.floor(part.series.values)) for part in self.parts)
        # A censored value stands at its draw.
        observed = [
            np.where(
                part.series.is_censored,
                self.model.stabilised(own) - part.values,
                self.model.stabilised(part.series.values),
            )
            for own, part in zip(fitted, self.parts, strict=True)
        ]
        return max(within, float(np.concatenate(observed).std()))

    @property
    def has_stated_noise(self) -> bool:
        return not self.model.has_level or all(part.series.deviations is not None for part in self.parts)

    @property
    def model(self) -> NoiseModel:
        return self.fit.unknowns.problem.noise[self.name]

    @cached_property
    def noise(self) -> float:
        return rms(np.concatenate([1 / part.weights for part in self.parts])) if self.has_stated_noise else self.scatter

    @cached_property
    def scatter(self) -> float:
        """The noise that the data show. A smooth fit and the differences of the residuals can only overstate it."""
        found = self.fit.unknowns.scales.stabilised[self.name].noise
        steps = np.concatenate([np.diff(part.values[order]) for part in self.parts for order in orders(part)[-1:]])
        return min(found, rms(steps) / 2**0.5) if len(steps) >= limits.FEW else found

    def is_negligible(self, size: float, share: float = 1.0) -> bool:
        """Whether rounding or the method's own error could explain a miss of this size, in this share of the data."""
        return size <= self._resolution or size * share**0.5 <= self.fit.error * self.spread

    @cached_property
    def _resolution(self) -> float:
        values = np.concatenate([part.series.values for part in self.parts])
        rounded = last_digit(values) * rms(self.model.derivative(values)) if self.model.has_level else 0.0
        return max(limits.RESOLUTION * self.spread, 0.6 * rounded)

    def figures(self) -> str:
        return (
            f"The misfit is {self.size:.3g}, which is {self.size / self.spread:.1%} of its spread; "
            f"its noise is {'stated as' if self.has_stated_noise else 'about'} {self.noise:.3g}."
        )

    def describe(self, part: Residuals, points: Floats) -> str:
        """Where some of a series' points lie."""
        problem = self.fit.unknowns.problem
        label = problem.experiments[part.experiment].label
        place = describe_region(points.min(axis=0), points.max(axis=0), problem.model.coordinates)
        return f"{place} ({describe_label(label)})" if len(problem.experiments) > 1 else place


def quantities(fit: Fit) -> list[Quantity]:
    names = dict.fromkeys(part.series.name for part in fit.residuals)
    return [Quantity(name, fit, [part for part in fit.residuals if part.series.name == name]) for name in names]


def orders(part: Residuals) -> list[np.ndarray]:
    """Orders of the observations in which neighbours follow one another. In the last, each sensor has its turn."""
    points = part.series.points
    if points.shape[1] == 1 and np.all(points[1:] > points[:-1]):
        return [np.arange(len(points))]
    # Replicates are stored in the order of their values, which would be a pattern in itself.
    shuffled = np.random.default_rng(0).permutation(len(points))
    by_sensor = shuffled[np.lexsort(points[shuffled].T)]
    if np.count_nonzero(np.ptp(points, axis=0)) < 2:
        return [by_sensor]
    from scipy.spatial import cKDTree

    by_cell = shuffled[cKDTree(points[shuffled] / (np.ptp(points, axis=0) + 1e-300), leafsize=2).indices]
    is_sensed = np.mean(np.all(np.diff(points[by_sensor, 1:], axis=0) == 0, axis=1)) > 0.75
    return [by_cell, by_sensor] if is_sensed else [by_cell]


def describe_region(low: Floats, high: Floats, coordinates: tuple[str, ...]) -> str:
    def spelled(axis: str, first: float, last: float) -> str:
        if first == last:
            return f"{axis} = {first:.10g}"
        digits = 3 + int(np.log10(max(abs(first), abs(last)) / (last - first) + 1))
        return f"{axis} = {float(f'{first:.{digits}g}'):.12g} to {float(f'{last:.{digits}g}'):.12g}"

    return ", ".join(map(spelled, coordinates, low.tolist(), high.tolist()))
