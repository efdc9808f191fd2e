"""What any way of solving hands on, and how two solutions are compared."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import StateFunction


class Tolerance(NamedTuple):
    aim: float  # the error to work down to
    limit: float  # the most that counts as converged


@dataclass(frozen=True, eq=False)
class Solved:
    method: str
    solution: StateFunction
    error: float  # estimated, as `difference` measures it
    shortfall: str = ""  # why it cannot be trusted, if it cannot
    training: dict[str, Any] = field(default_factory=dict)


def probes(domain: Box) -> Floats:
    return domain.sample(2000 if len(domain.low) == 1 else 20_000, np.random.default_rng(0))


def difference(values: Floats, others: Floats) -> float:
    """The relative L2 difference of the state for which it is largest."""
    sizes = np.linalg.norm(values, axis=0)
    # A state that is zero throughout has no size of its own.
    shares = np.linalg.norm(values - others, axis=0) / np.maximum(sizes, 1e-9 * sizes.max() + 1e-300)
    return float(np.nan_to_num(shares, nan=np.inf, posinf=np.inf).max())
