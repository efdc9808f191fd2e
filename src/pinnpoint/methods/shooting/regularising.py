"""Where the data leave several constants wide open, prefer moderate values for them.

Least squares will send such constants to absurd sizes to gain a trifle on the noise, and drag the others along.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective
from pinnpoint.optimise.jacobian import Jacobian
from pinnpoint.optimise.levenberg import minimise
from pinnpoint.optimise.multistart import multistart

STARTS = 3


@dataclass(frozen=True)
class _Restrained:
    """An objective with a further row for each constant, which grows as the logarithm of its size."""

    objective: Objective
    strength: float

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.objective.bounds

    def scale(self, x: Floats) -> Floats:
        return self.objective.scale(x)

    def residual(self, x: Floats) -> Floats:
        return np.append(self.objective.residual(x), self.strength * np.arcsinh(x / self.objective.unknowns.natural))

    def jacobian(self, x: Floats, damping: float) -> Jacobian:
        own = np.diag(self.strength / np.hypot(x, self.objective.unknowns.natural))
        return Jacobian(np.vstack([self.objective.jacobian(x).shared, own]))


def regularised(found: Estimate, rng: np.random.Generator) -> Floats | None:
    """Moderate values that fit as well as the optimum, within the noise. None if the optimum should stand."""
    size = np.abs(found.values)
    is_loose = (found.errors > size) | (found.is_flat & ~found.is_idle)
    if np.count_nonzero(is_loose) < 2 or not np.any(found.is_open & ~found.is_idle) or found.degrees_of_freedom < 1:
        return None
    restrained = _Restrained(found.objective, np.sqrt(found.unit / 2))
    starts = [found.values, *(found.unknowns.draw(rng, 0.15 * attempt) for attempt in range(STARTS))]
    # People write their signs into the equations, so a negative constant is a little less likely.
    ends = multistart(starts, lambda start: minimise(restrained, start, 30, 1e-4), len(starts))
    best = min(ends, key=lambda end: end.cost + 2 * found.unit * np.sum(end.x < 0))
    rise = minimise(found.objective, best.x, 0, 0).cost - found.end.cost
    return best.x if 0.01 < rise / found.unit <= chdtri(len(size), 0.01) else None
