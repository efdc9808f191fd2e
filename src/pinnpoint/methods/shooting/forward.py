"""A solution by an integrator: ever more accurate ones, until two agree."""

from dataclasses import replace

import numpy as np

from pinnpoint.halting import Overdue, halted
from pinnpoint.inference.fit import Fit
from pinnpoint.integrators.contract import IntegratedSolution, Integrator
from pinnpoint.integrators.lines import Lines, pose
from pinnpoint.integrators.stepping import RUNS_AWAY
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.methods.accuracy import Tolerance, difference, probes, quadrature, solved
from pinnpoint.methods.progress import Progress
from pinnpoint.model.calculus import symbol
from pinnpoint.model.first_order import first_order
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.features import meshes

LENGTHS = 30  # with no data to say how eventful the solution is, the integrator's budget is that for so many
TIMES = 64  # at which two solutions by lines are compared
MOST_CELLS = 2000  # of the features, on which two trajectories are compared


def by_integration(method: str, unknowns: Unknowns, progress: Progress) -> Fit:
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[0]
    tolerance = Tolerance.of(unknowns.problem)
    system = first_order(model)
    assert system is not None
    unknowns = replace(unknowns, scales=replace(unknowns.scales, lengths=(experiment.domain.size / LENGTHS,)))
    posed = pose(model, system, experiment)
    integrators: list[Integrator]
    if posed:
        own = min(tolerance.aim / 100, 1e-7)
        integrators = [Lines(unknowns, 0, system, posed, 128 * 2**k, max(own / 2**k, 1e-13)) for k in range(6)]
    else:
        integrators = [Trajectory(unknowns, 0, system, own) for own in (1e-9, 1e-11, 1e-13)]
    point_sets = _where_to_compare(unknowns)
    points = np.concatenate([points for points, _ in point_sets])
    solution = IntegratedSolution(integrators[0], np.zeros(0))
    coarser = None
    error = np.inf
    failures = []
    for number, integrator in enumerate(integrators, 1):
        progress(f"Integrating: pass {number}" + (f", error {error:.0e}" if np.isfinite(error) else ""))
        try:
            tables, failure = IntegratedSolution(integrator, np.zeros(0)).predict([*map(symbol, model.states)], points)
        except Overdue:
            break
        solution = IntegratedSolution(integrator, np.zeros(0))
        values = np.split(np.hstack(tables), [len(point_sets[0][0])])
        if coarser is not None:
            pairs = zip(values, coarser, point_sets, strict=False)
            error = 2 * max(difference(new, old, weights) for new, old, (_, weights) in pairs)  # enough for first order
        coarser = values
        failures.append(failure)
        if error <= tolerance.aim or (number > 1 and all(failures[-2:])) or halted():
            break
    failure = failures[-1] if failures else ""
    if failure and coarser is not None:
        reached = points[np.isfinite(np.concatenate(coarser)).all(axis=1), 0]
        ends = reached.min(initial=experiment.start), reached.max(initial=experiment.start)
        shortened = replace(experiment, domain=experiment.domain.between(0, *ends))
        unknowns = replace(unknowns, problem=replace(unknowns.problem, experiments=(shortened,)))
    return replace(solved(method, unknowns, solution, error, failure), is_conclusive=RUNS_AWAY in failure)


def _where_to_compare(unknowns: Unknowns) -> list[tuple[Floats, Floats | None]]:
    """Even points and, as those may all miss a narrow response, a quadrature that resolves the features."""
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[0]
    domain = experiment.domain
    points = probes(domain)
    if not model.is_ode:
        gap = domain.size[0] / TIMES
        points[:, 0] = domain.low[0] + gap * (np.floor((points[:, 0] - domain.low[0]) / gap) + 0.5)
        points[0, 0] = domain.high[0]
        return [(points, None)]
    points[:2, 0] = domain.low[0], domain.high[0]
    nodes = meshes(model.equations, model, experiment, np.zeros(0), domain)[0].nodes
    if not 2 < len(nodes) < MOST_CELLS:
        return [(points, None)]
    places, weights = quadrature(np.union1d(nodes, np.linspace(nodes[0], nodes[-1], 100)))
    return [(points, None), (places[:, None], weights)]
