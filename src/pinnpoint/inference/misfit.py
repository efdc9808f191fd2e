"""What the data's residuals show: their size against the noise and the signal, and any pattern in them."""

from dataclasses import dataclass

import numpy as np

from pinnpoint.numerics import Floats, Ints, rms
from pinnpoint.objective.objective import Objective


@dataclass(frozen=True)
class Misfit:
    """Of one measured quantity, on the scale on which the noise model makes its noise even."""

    count: int
    rss: float
    size: float  # the root mean square, weighted as the fit weighs it
    noise: float  # found without the equation
    signal: float  # the spread of the values
    pattern: float  # the share of the weighted squares that neighbouring residuals have in common, beyond chance
    cost: float  # the weighted squares

    @classmethod
    def without_pattern(cls, count: int, size: float, noise: float, signal: float) -> "Misfit":
        return cls(count, count * size**2, size, noise, signal, 0.0, 0.0)

    @property
    def is_noise(self) -> bool:
        """Whether nothing suggests that a better fit exists."""
        is_exact = self.size < 1e-5 * self.signal
        return is_exact or (self.size < 1.3 * self.noise and (self.pattern == 0 or self.size < 0.3 * self.noise))

    @property
    def share(self) -> float:
        """The part of the misfit that noise does not explain, against the signal."""
        return float(np.sqrt(max(self.size**2 - self.noise**2, 0)) / self.signal)


def measure_misfit(objective: Objective, residual: Floats) -> dict[str, Misfit]:
    unknowns = objective.unknowns
    found = {}
    data = [(block, block.series, rows) for block, rows in objective.split(residual) if block.series]
    for name in dict.fromkeys(block.name for block, _, _ in data):
        own = [entry for entry in data if entry[0].name == name]
        weights = np.concatenate([b.weights * (b.likelihood.sizes if b.likelihood else 1) for b, _, _ in own])
        rows = np.concatenate([r for _, _, r in own])
        products = np.concatenate(
            [
                [],
                *(
                    r * r[_neighbours(s.points / unknowns.scales.lengths[b.experiment])]
                    for b, s, r in own
                    if len(r) > 2
                ),
            ]
        )
        # Chance alone gives a sum with this spread, doubled since neighbours often pick each other.
        common = max(products.sum() - 2 * np.sqrt(2 * products @ products), 0)
        noise, signal, _ = unknowns.scales.stabilised[name]
        if all(series.deviations is not None for _, series, _ in own):
            noise = rms(weights * np.concatenate([series.deviations for _, series, _ in own])) / rms(weights)
        cost = float(rows @ rows)
        rss = float(np.sum((rows / weights) ** 2))
        found[name] = Misfit(len(rows), rss, rms(rows) / rms(weights), noise, signal, common / (cost or 1), cost)
    return found


def _neighbours(points: Floats) -> Ints:
    if points.shape[1] == 1 or len(points) < 3:  # a series is in order along its coordinate
        return np.roll(np.arange(len(points)), 1)
    from scipy.spatial import cKDTree

    nearest = cKDTree(points).query(points, 2)[1]
    return np.where(nearest[:, 1] == np.arange(len(points)), nearest[:, 0], nearest[:, 1])
