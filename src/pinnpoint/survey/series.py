"""What the observations show before any equation is used: sizes, noise, and the lengths over which they change."""

from dataclasses import dataclass

import numpy as np

from pinnpoint.data.domain import Box, spacing
from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, monomials, rms
from pinnpoint.survey.windows import Windows

PROBES = 600
FEW_SENSORS = 20  # across which no quadratic can be trusted to follow the field
SENSORS_SMOOTHED = 4


@dataclass(frozen=True, eq=False)
class Survey:
    size: float  # root mean square
    spread: float  # standard deviation, less the noise
    noise: float
    degrees_of_freedom: float  # behind the noise
    probes: Floats  # points at which the gradients were taken
    squared_gradients: Floats  # along each axis, with the noise's share removed
    curve: Windows | None = None

    def lengths(self, domain: Box) -> Floats:
        """Along each axis, the distance over which the values change by their spread."""
        gradient = np.sqrt(np.maximum(self.squared_gradients.mean(axis=0), 0))
        return self.spread / np.maximum(gradient, self.spread / domain.size)


def survey(series: Series, domain: Box) -> Survey:
    curve = None
    if series.points.shape[1] == 1:
        curve = Windows(series.points[:, 0], series.values)
        probes = curve.probes(PROBES)[:, None]
        noise = curve.noise
        degrees_of_freedom = curve.degrees_of_freedom
        squared_gradients = curve(probes[:, 0], 1)[:, None] ** 2
    else:
        probes, squared_gradients, noise = _local_quadratics(series, domain)
        degrees_of_freedom = min(len(series) / 4, PROBES)
        curves = _along_sensors(series)
        if curves and rms(np.array([own.noise for own in curves])) < noise:
            noise = rms(np.array([own.noise for own in curves]))
            degrees_of_freedom = sum(own.degrees_of_freedom for own in curves)
    size = rms(series.values) or 1.0
    variance = series.values.var()
    spread = np.sqrt(max(variance - noise**2, variance / 4, (1e-6 * size) ** 2)) if variance else size
    return Survey(size, float(spread), noise, degrees_of_freedom, probes, squared_gradients, curve)


def _along_sensors(series: Series) -> list[Windows]:
    """Curves through some of the lines on which the data lie, where those are few: sensors, or snapshots."""
    sample = series.points[np.random.default_rng(0).integers(len(series), size=2000)]
    for axis in range(sample.shape[1]):
        sensors = np.unique(np.delete(sample, axis, axis=1), axis=0)
        if len(sensors) <= FEW_SENSORS and len(np.unique(sample[:, axis])) >= max(8, len(sensors)):
            chosen = sensors[np.unique(np.linspace(0, len(sensors) - 1, SENSORS_SMOOTHED).astype(int))]
            lines = (series.take(np.all(np.delete(series.points, axis, axis=1) == at, axis=1)) for at in chosen)
            return [Windows(line.points[:, axis], line.values) for line in lines if len(line) >= 8]
    return []


def _local_quadratics(series: Series, domain: Box) -> tuple[Floats, Floats, float]:
    """Fit a quadratic around some of the points, over more neighbours until its gradients stand above the noise."""
    from scipy.spatial import cKDTree

    gap = spacing(series.points, domain)
    points = series.points / gap
    dimension = len(gap)
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False, leafsize=64)
    chosen = np.random.default_rng(0).choice(len(points), min(PROBES, len(points)), replace=False)
    powers = monomials(dimension, 2)
    noise = None
    for neighbours in len(powers) * np.array([3, 10, 30]):
        near = tree.query(points[chosen], list(range(1, min(neighbours, len(points)) + 1)))[1]
        offsets = points[near] - points[chosen, None]
        values = series.values[near]
        design = np.stack([np.prod(np.repeat(offsets, power, axis=-1), axis=-1) for power in powers], axis=-1)
        solver = np.linalg.pinv(design, rcond=1e-6)
        coefficients = solver @ values[..., None]
        if noise is None:
            squares = np.sum((values - (design @ coefficients)[..., 0]) ** 2, axis=1)
            # The median, since sharp features spoil a quadratic in a few places only.
            noise = float(np.sqrt(np.median(squares) / max(near.shape[1] - len(powers) - 2 / 3, 1)))
        blur = noise**2 * np.sum(solver[:, 1 : dimension + 1] ** 2, axis=-1)
        squared_gradients = coefficients[:, 1 : dimension + 1, 0] ** 2 - blur
        if np.all(blur.mean(axis=0) <= 2 * squared_gradients.mean(axis=0)) or neighbours > len(points) / 20:
            break
    return series.points[chosen], squared_gradients / gap**2, noise or 0.0
