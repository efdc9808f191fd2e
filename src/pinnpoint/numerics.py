"""Array types and the few helpers that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Orders = tuple[int, ...]  # how often to differentiate along each axis


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if np.size(values) else 0.0


def shift(orders: Orders, axis: int, step: int = 1) -> Orders:
    """The same derivative, taken `step` more times along one axis."""
    return tuple(n + step * (i == axis) for i, n in enumerate(orders))
