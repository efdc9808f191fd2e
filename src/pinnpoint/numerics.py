"""Array types and the few helpers that every layer uses."""

from collections.abc import Callable, Iterable
from itertools import accumulate, combinations_with_replacement, pairwise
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


def cut(array: NDArray[Any], lengths: Iterable[int]) -> list[NDArray[Any]]:
    """Consecutive views of the given lengths."""
    return [array[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]


def stack(rows: list[Any], length: int) -> Floats:
    """A matrix from rows that may be single numbers, as compiled constants are."""
    table = np.empty((len(rows), length))
    for index, row in enumerate(rows):
        table[index] = row
    return table


def monomials(variables: int, degree: int) -> list[Orders]:
    """The powers of every monomial up to a degree, the lower degrees first."""
    factors = (c for d in range(degree + 1) for c in combinations_with_replacement(range(variables), d))
    return [tuple(chosen.count(i) for i in range(variables)) for chosen in factors]


def triangle(matrix: Floats) -> Floats:
    """The R of a QR factorisation: few rows that give every vector the length that the matrix gives it."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def differences(function: Callable[[Floats], Any], x: Floats, steps: Floats) -> Floats:
    """The Jacobian by forward differences, with a column for each entry of x."""
    base = np.atleast_1d(function(x))
    moved = np.reshape([function(x + change) for change in np.diag(steps)], (len(x), len(base)))
    return (moved - base).T / steps


def stratified(count: int) -> Floats:
    """Uniform draws of which any few in a row cover (0, 1) evenly, so that chance cannot put a trend in them."""
    rng = np.random.default_rng(0)
    strata = rng.permuted(np.tile(np.arange(4), (count // 4 + 1, 1)), axis=1).ravel()[:count]
    return (strata + rng.uniform(0.02, 0.98, count)) / 4


def known(number: float) -> float | None:
    return float(number) if np.isfinite(number) else None


def last_digit(values: Floats) -> float:
    """The step of the lattice on which the values lie, or zero."""
    levels = np.unique(values[:: 1 + len(values) // 2000])
    if len(levels) < 3:
        return 0.0
    gaps = np.diff(levels)
    steps = gaps / gaps.min()
    return float(gaps.min()) if steps.max() < 1e5 and np.allclose(steps, np.round(steps), rtol=0, atol=1e-3) else 0.0
