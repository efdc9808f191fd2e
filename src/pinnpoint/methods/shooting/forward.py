"""A solution by an integrator, where one applies: ever more accurate ones, until two agree."""

from dataclasses import replace

import numpy as np

from pinnpoint.integrators.lines import Lines, pose
from pinnpoint.integrators.stepping import IntegratedSolution, Integrator
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.methods.accuracy import Solved, Tolerance, difference, probes
from pinnpoint.methods.contract import Progress
from pinnpoint.model.calculus import symbol
from pinnpoint.model.first_order import first_order
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.halting import halted
from pinnpoint.problem.posedness import is_initial_value_problem

LENGTHS = 300  # with no data to say how eventful the solution is, the integrator is allowed so many changes
TIMES = 64  # at which two solutions by lines are compared


def by_integration(unknowns: Unknowns, tolerance: Tolerance, progress: Progress) -> Solved | None:
    """None if no integrator applies, or if its error stays above the limit."""
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[0]
    if not is_initial_value_problem(model, experiment) or (system := first_order(model)) is None:
        return None
    domain = experiment.domain
    points = probes(experiment.domain)
    unknowns = replace(unknowns, scales=replace(unknowns.scales, lengths=(domain.size / LENGTHS,)))
    integrators: list[Integrator]
    if model.is_ode:
        method = "integration"
        integrators = [Trajectory(unknowns, 0, system, own) for own in (1e-9, 1e-11, 1e-13)]
    elif posed := pose(model, system, experiment):
        method = "lines"
        own = min(tolerance.aim / 100, 1e-7)
        integrators = [Lines(unknowns, 0, system, posed, 128 * 2**k, max(own / 2**k, 1e-13)) for k in range(6)]
        gap = domain.size[0] / TIMES
        points[:, 0] = domain.low[0] + gap * (np.floor((points[:, 0] - domain.low[0]) / gap) + 0.5)
        points[0, 0] = domain.high[0]
    else:
        return None
    progress("Integrating")
    coarser = None
    error = np.inf
    for integrator in integrators:
        solution = IntegratedSolution(integrator, np.zeros(0))
        values = solution.evaluate(list(map(symbol, model.states)), points)
        error = np.inf if coarser is None else 2 * difference(values, coarser)  # enough for first-order convergence
        has_failed = coarser is not None and not (np.isfinite(values).all() or np.isfinite(coarser).all())
        if error <= tolerance.aim or has_failed or halted():
            break
        coarser = values
    return Solved(method, solution, error) if error <= tolerance.limit else None
