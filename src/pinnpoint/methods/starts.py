"""First guesses for the unknowns, from the derivatives of a smooth fit of the data."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective, Residuals
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import Iterate, minimise
from pinnpoint.optimise.multistart import multistart

MOST_STARTS = 12


def match_derivatives(parts: Sequence[Residuals], unknowns: Unknowns, rng: np.random.Generator) -> list[Floats]:
    """Distinct optima, the best first. Starts are scattered ever more widely until the best has been seen again."""
    objective = Objective(parts, unknowns)
    if not objective.blocks:
        return [unknowns.draw(rng, 0)]
    if unknowns.networks:
        # Few steps: a free function would go on to fit the errors of the derivatives.
        return [minimise(objective, unknowns.draw(rng, 0), 15, 1e-2).x]

    def has_repeated(ends: list[Iterate]) -> bool:
        least = min(end.cost for end in ends)
        return sum(end.cost <= 1.001 * least < np.inf for end in ends) >= 2

    starts = (unknowns.draw(rng, min(attempt / 2, 1.5)) for attempt in count())
    found = multistart(starts, lambda x: minimise(objective, x, 40, 1e-4, 1e-5, patience=1), MOST_STARTS, has_repeated)
    distinct: list[Iterate] = []
    for iterate in found:  # of equals the earliest is kept, as its undetermined values are the least wild
        if not any(abs(iterate.cost - other.cost) <= 1e-3 * other.cost for other in distinct):
            distinct.append(iterate)
    return [iterate.x for iterate in sorted(distinct, key=lambda iterate: iterate.cost)]
