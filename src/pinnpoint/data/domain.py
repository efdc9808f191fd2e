"""Boxes in time and space."""

from dataclasses import dataclass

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

    def contains(self, points: Floats) -> Mask:
        return np.all((points >= self.low - self.tolerance) & (points <= self.high + self.tolerance), axis=-1)

    def between(self, axis: int, low: float, high: float) -> "Box":
        """The box with other ends along one axis. Equal ends make a face."""
        chosen = np.arange(len(self.low)) == axis
        return Box(np.where(chosen, low, self.low), np.where(chosen, high, self.high))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Evenly spread points: a Kronecker sequence with a random shift. A box with no extent is one point."""
        open_axes = np.flatnonzero(self.size > 0)
        if not open_axes.size:
            return self.low[None]
        ratio = 2.0
        for _ in range(40):  # the generalised golden ratio
            ratio = (1 + ratio) ** (1 / (open_axes.size + 1))
        steps = np.zeros(len(self.low))
        steps[open_axes] = ratio ** -np.arange(1.0, open_axes.size + 1)
        return self.low + self.size * ((rng.random(len(steps)) + np.arange(count)[:, None] * steps) % 1)
