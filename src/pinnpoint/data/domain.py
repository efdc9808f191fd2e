"""Boxes in time and space."""

from dataclasses import dataclass, replace

import numpy as np

from pinnpoint.numerics import Floats, Mask


@dataclass(frozen=True, eq=False)
class Box:
    low: Floats
    high: Floats

    @property
    def size(self) -> Floats:
        return self.high - self.low

    @property
    def centre(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def tolerance(self) -> Floats:
        """Differences below this are rounding."""
        return 1e-9 * self.size + 1e-13 * np.abs(self.centre)

    @property
    def dimension(self) -> int:
        return int(np.count_nonzero(self.size > 0))

    @property
    def is_empty(self) -> bool:
        """Only a box that has been carved can be."""
        return False

    @property
    def is_partial(self) -> bool:
        """Whether it is a curve or a re-entrant edge, and so not all that the domain has of its box."""
        return False

    def contains(self, points: Floats) -> Mask:
        slack = self.tolerance if np.isfinite(self.size).all() else 1e-12 * np.abs(points)
        return np.all((points >= self.low - slack) & (points <= self.high + slack), axis=-1)

    def intersect(self, other: "Box") -> "Box":
        """Its size is negative along any axis on which the two do not meet."""
        return replace(self, low=np.maximum(self.low, other.low), high=np.minimum(self.high, other.high))

    def between(self, axis: int, low: float, high: float) -> "Box":
        """The box with other ends along one axis. Equal ends make a face."""
        chosen = np.arange(len(self.low)) == axis
        return replace(self, low=np.where(chosen, low, self.low), high=np.where(chosen, high, self.high))

    def sample(self, count: int, rng: np.random.Generator, crowding: float = 0.0) -> Floats:
        """Evenly spread points: a Kronecker sequence with a random shift. A box with no extent is one point.

        With `crowding` up to one they gather at the edges, like Chebyshev nodes, where a fit is otherwise loosest.
        """
        open_axes = np.flatnonzero(self.size > 0)
        if not open_axes.size:
            return self.low[None]
        ratio = 2.0
        for _ in range(40):  # the generalised golden ratio
            ratio = (1 + ratio) ** (1 / (open_axes.size + 1))
        steps = np.zeros(len(self.low))
        steps[open_axes] = ratio ** -np.arange(1.0, open_axes.size + 1)
        even = (rng.random(len(steps)) + np.arange(count)[:, None] * steps) % 1
        return self.low + self.size * ((1 - crowding) * even + crowding * np.sin(np.pi / 2 * even) ** 2)


def spacing(points: Floats, domain: Box) -> Floats:
    """The typical gap between neighbours along each axis, for grids, scattered points and mixtures of the two."""
    levels = np.array([len(np.unique(column[:: 1 + len(points) // 100_003])) for column in points.T], float)
    remaining = float(len(points))
    for rank, axis in enumerate(np.argsort(levels)):
        levels[axis] = max(1, min(levels[axis], remaining ** (1 / (len(levels) - rank))))
        remaining /= levels[axis]
    return np.where(levels > 1, np.ptp(points, axis=0), domain.size) / np.maximum(levels - 1, 1)
