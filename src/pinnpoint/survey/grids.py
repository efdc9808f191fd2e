"""Observations that fill a grid: finding it, its noise, and the smooth field beneath."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, prod

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.noise.structure import Growth
from pinnpoint.numerics import Floats

UNEVEN = 1.25  # the noise where the signal is largest over that where it is least, from which it counts as varying
DIFFERENCES = 6  # of so high an order, little is left of a resolved field


@dataclass(frozen=True, eq=False)
class Grid:
    axes: tuple[Floats, ...]
    values: Floats  # by state, and then along each axis

    @classmethod
    def of(cls, series: Sequence[Series]) -> "Grid | None":
        """None unless every series has one value at each node. A series is sorted, so it is then in C order."""
        points = series[0].points
        axes = list[Floats]()
        run = len(series[0])
        for column in points.T:
            stride = int(np.argmax(column[:run] != column[0])) or run
            axes.append(column[:run:stride])
            run = stride
        shape = tuple(map(len, axes))
        if prod(shape) != len(points) or not all(np.array_equal(other.points, points) for other in series[1:]):
            return None
        mesh = np.meshgrid(*axes, indexing="ij", sparse=True)
        if not all(np.all(column.reshape(shape) == along) for column, along in zip(points.T, mesh, strict=True)):
            return None
        return cls(tuple(axes), np.stack([own.values.reshape(shape) for own in series]))

    @property
    def steps(self) -> Floats:
        return np.array([np.ptp(axis) / max(len(axis) - 1, 1) for axis in self.axes])

    @property
    def is_even(self) -> bool:
        """Up to the rounding of coordinates that were written with few digits."""
        gaps = (np.abs(a - np.linspace(a[0], a[-1], len(a))).max() for a in self.axes)
        return all(gap <= 0.02 * step for gap, step in zip(gaps, self.steps, strict=True))


def white_noise(field: Floats) -> float:
    """The level of independent noise, from high differences along the best resolved axis."""
    return min(roughness(field, axis) for axis in range(field.ndim))


def roughness(field: Floats, axis: int) -> float:
    lines = np.moveaxis(field, axis, -1)[:: 1 + 2 * (field.size // 500_000)]
    differences = np.abs(np.diff(lines, DIFFERENCES)) / comb(2 * DIFFERENCES, DIFFERENCES) ** 0.5
    # Sharp features lie far out in the tail, where noise does not reach.
    return float(np.sqrt(np.mean(differences[differences <= 7 * np.median(differences)] ** 2)))


def denoised(field: Floats, noise: float, lengths: Floats) -> tuple[Floats, float]:
    """The field under the low-pass filter of least expected error, and that error. `lengths` are in steps."""
    from scipy import fft

    if noise < 1e-4 * field.std():
        return field, noise
    mean = field.mean()
    spectrum = fft.dctn((field - mean).astype(np.float32), norm="ortho")
    waves = (np.pi * np.arange(n) / n * length for n, length in zip(field.shape, lengths, strict=True))
    waviness = sum(np.meshgrid(*(k.astype(np.float32) ** 2 for k in waves), indexing="ij", sparse=True)) ** 2
    # Stein's unbiased estimate of the error, with modes of like waviness pooled.
    bins = (4 * np.log(np.ravel(waviness) + 1e-6) + 56).astype(int)
    counts = np.bincount(bins)
    power = np.bincount(bins, spectrum.ravel() ** 2)
    strengths = np.geomspace(1e-9, 10, 61)
    gains = 1 / (1 + strengths[:, None] * np.exp((np.arange(len(counts)) - 55.5) / 4))
    best = int(np.argmin((1 - gains) ** 2 @ power + 2 * noise**2 * gains @ counts))
    smooth = fft.idctn(spectrum / (1 + np.float32(strengths[best]) * waviness), norm="ortho")
    return mean + smooth.astype(float), noise * float(np.sqrt(gains[best] @ counts / field.size))


def varying_noise(field: Floats, level: float, axis: int) -> tuple[Growth, float, Floats] | None:
    """How the noise grows with the signal, its root mean square, and its size at each node. None if it is even.

    The squares of high differences have the mean σ²(signal), so they are fitted by the gamma likelihood. The signal at
    a node is that of its neighbours along the best resolved `axis`, as its own noise would bias all that uses both.
    """
    if level < 1e-3 * field.std():
        return None
    lines = np.moveaxis(field, axis, -1).reshape(-1, field.shape[axis])
    order = np.random.default_rng(0).permutation(len(lines))

    def sampled(count: int) -> tuple[Floats, Floats]:
        own = lines[order[: 1 + count // field.shape[axis]]]
        squares = np.diff(own, DIFFERENCES) ** 2 / comb(2 * DIFFERENCES, DIFFERENCES)
        return squares.ravel(), _between(own)[:, DIFFERENCES // 2 : -DIFFERENCES // 2].ravel()

    squares, signal = sampled(30_000)
    low, *_, high = np.array_split(squares[np.argsort(np.abs(signal))], 8)
    if np.median(high) < UNEVEN**2 * np.median(low) * (1 + 20 / len(low) ** 0.5):
        return None

    def deviance(growth: Growth) -> float:
        variances = growth(signal) ** 2
        ratios = squares / variances
        return float(np.log(variances).mean() + np.log(np.minimum(ratios, 49 * np.median(ratios)).mean()))

    floors = np.geomspace(0.01, 3, 18).tolist()
    growth = min((Growth.over(signal, power, floor) for power in (1.0, 0.5) for floor in floors), key=deviance)
    squares, signal = sampled(1_000_000)
    variances = growth(signal) ** 2
    is_noise = squares <= 36 * (variances + 0.1) * squares.sum() / variances.sum()  # the rest are sharp features
    level = float(np.sqrt(squares[is_noise].sum() / variances[is_noise].sum()))
    shape = np.moveaxis(field, axis, -1).shape
    return growth, level, level * np.moveaxis(growth(_between(lines)).reshape(shape), -1, axis)


def _between(lines: Floats) -> Floats:
    padded = np.pad(lines, [(0, 0), (1, 1)], "reflect")
    return (padded[:, :-2] + padded[:, 2:]) / 2
