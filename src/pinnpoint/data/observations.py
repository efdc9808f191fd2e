"""Measured values, and known inputs taken from the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.numerics import Floats, Ints, Mask, Orders


@dataclass(frozen=True, eq=False)
class Series:
    """The observations of one quantity."""

    name: str
    points: Floats  # one row of coordinates for each value
    values: Floats
    deviations: Floats | None = None  # known standard deviations
    censoring: Ints | None = None  # -1 where the truth is only known to be below the value, 1 above, and else 0
    replicates: Ints | None = None  # which of several runs over the same points each belongs to
    outliers: Mask | None = None  # in a result
    lines: Ints | None = None  # in the file
    expected: Floats | None = None  # by an earlier fit, where the noise depends on the signal

    def __len__(self) -> int:
        return len(self.values)

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}

    @property
    def is_censored(self) -> Mask:
        return np.zeros(len(self), bool) if self.censoring is None else self.censoring != 0

    @property
    def is_outlier(self) -> Mask:
        return np.zeros(len(self), bool) if self.outliers is None else self.outliers

    def take(self, rows: Ints | Mask) -> "Series":
        if rows.dtype == bool and rows.all():
            return self
        taken: dict[str, Any] = {name: own[rows] for name, own in self.arrays.items()}
        if "censoring" in taken and not taken["censoring"].any():
            taken["censoring"] = None
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class Profile:
    """A known function of some coordinates, linear between its nodes and level beyond them."""

    axes: tuple[int, ...]
    nodes: Floats
    values: Floats

    @classmethod
    def through(cls, points: Floats, values: Floats, axes: tuple[int, ...]) -> "Profile":
        """Values at the same node are averaged."""
        nodes, node_of = np.unique(points[:, axes], axis=0, return_inverse=True)
        return cls(axes, nodes, np.bincount(node_of.ravel(), values) / np.bincount(node_of.ravel()))

    def at(self, points: Floats, orders: Orders = ()) -> Floats:
        if len(self.values) == 1 or any(n for axis, n in enumerate(orders) if axis not in self.axes):
            return np.full(len(points), 0.0 if any(orders) else self.values[0])
        if any(orders):
            # Differences across one node spacing, since the interpolant itself has no curvature.
            axis = next(axis for axis, n in enumerate(orders) if n)
            spacing = np.ptp(self.nodes[:, self.axes.index(axis)]) / len(self.nodes) ** (1 / len(self.axes))
            step = spacing / 2 * (np.arange(len(orders)) == axis)
            lower = tuple(n - (i == axis) for i, n in enumerate(orders))
            bounds = np.full((2, len(orders)), [[-np.inf], [np.inf]])
            bounds[:, self.axes] = self.nodes.min(axis=0), self.nodes.max(axis=0)
            ahead = np.clip(points + step, *bounds)
            behind = np.clip(points - step, *bounds)
            return (self.at(ahead, lower) - self.at(behind, lower)) / np.maximum((ahead - behind)[:, axis], step[axis])
        if len(self.axes) == 1:
            return np.interp(points[:, self.axes[0]], self.nodes[:, 0], self.values)
        inside, nearest = (interpolant(points[:, self.axes]) for interpolant in self._interpolants)
        return np.where(np.isnan(inside), nearest, inside)

    def along_time(self, orders: Orders) -> Callable[[float], float]:
        """`at` for an ODE, one time at a call."""
        if any(orders):
            return lambda time: float(self.at(np.array([[time]]), orders)[0])
        if len(self.values) == 1:
            level = float(self.values[0])
            return lambda _: level
        nodes = np.ascontiguousarray(self.nodes[:, 0])
        return lambda time: float(np.interp(time, nodes, self.values))

    @cached_property
    def _interpolants(self) -> list[Any]:
        from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator

        return [kind(self.nodes, self.values, rescale=True) for kind in (LinearNDInterpolator, NearestNDInterpolator)]
