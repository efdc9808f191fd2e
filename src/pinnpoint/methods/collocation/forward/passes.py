"""A solution by networks: a coarse one, then ever finer ones, until what they still change is within the tolerance."""

import logging
from dataclasses import dataclass

import numpy as np

from pinnpoint.halting import halted
from pinnpoint.inference.fit import Fit
from pinnpoint.integrators.splines import SplineSolver
from pinnpoint.methods.accuracy import Tolerance, difference, probes, quadrature, solved
from pinnpoint.methods.collocation.forward.coarse import coarse_slabs, joined
from pinnpoint.methods.collocation.forward.slabs import BUDGET, Slab, SlabTrainer
from pinnpoint.methods.collocation.narrow import missed_share
from pinnpoint.methods.progress import Progress
from pinnpoint.model.calculus import symbol
from pinnpoint.model.first_order import first_order
from pinnpoint.networks.balance import BalancedSampler
from pinnpoint.networks.residuals import NetworkSolution
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.unknowns import Unknowns

log = logging.getLogger(__name__)

FINER = 3.0  # only a solution with so many times the defect shows another's error
MARGIN = 4.0  # the error may fall so much less than the defect
UNRELATED = 0.1  # solutions that differ by this say nothing of how the error falls
UNBALANCED = 0.01  # a typical residual, against the equation's terms, at which it is not solved
ENOUGH = BUDGET / 3  # the work after which a solution is taken if it is within the limit


@dataclass(frozen=True, eq=False)
class Pass:
    solution: NetworkSolution
    defect: float
    values: Floats  # of the states at the probes
    imbalance: float
    error: float


def by_networks(method: str, unknowns: Unknowns, rng: np.random.Generator, progress: Progress) -> Fit:
    problem = unknowns.problem
    trainer = SlabTrainer(rng, progress)
    tolerance = Tolerance.of(problem)
    slabs = coarse_slabs(unknowns, method, trainer)
    end = problem.experiments[0].domain.high[0]
    reached = slabs[-1].solution.region.high[0]
    passes = [_measured(slabs, [], trainer)]
    while reached == end and passes[-1].error > tolerance.aim and not trainer.is_spent:
        last = passes[-1]
        trainer.doing = f"Refining: error {last.error:.0e}," if np.isfinite(last.error) else "Refining:"
        # The first estimate rests on the coarse solution and is often far too high, so a short pass checks it.
        target = last.defect * np.clip(0.6 * tolerance.aim / last.error, 0.3 if len(passes) == 2 else 0.1, 0.3)
        for index, slab in enumerate(slabs):
            slabs[index] = trainer.settle(slab, slabs[index - 1].solution if index else None, target)
        now = _measured(slabs, passes, trainer)
        passes.append(now)
        trainer.budget = ENOUGH if now.error <= tolerance.limit else BUDGET
        least_gain = 2.0 if now.error <= tolerance.limit else 1.5
        if not least_gain * now.defect < last.defect or min(now.imbalance, last.imbalance) > UNBALANCED:
            break
    best = min(reversed(passes[-2:]), key=lambda found: (found.error == np.inf, found.defect))
    failure = ""
    if not np.isfinite(best.defect) and len(slabs) == 1:
        failure = "The problem has no finite value in part of the domain. Look for a division by zero."
    elif reached < end:
        failure = (
            f"The solution could not be followed beyond {problem.model.coordinates[0]} = {reached:.6g}. "
            "It may blow up there, or need more work than is allowed."
        )
    elif best.imbalance > UNBALANCED:
        failure = f"The equations stay off by {best.imbalance:.0%} of their terms. The problem may have no solution."
    layers = list(best.solution.field.perceptron.widths[1:-1])
    record = {"patches": len(best.solution.weights), "layers": layers, "slabs": len(slabs), "steps": trainer.steps}
    error = np.inf if failure or halted() else _independent_error(best, tolerance)
    return solved(method, unknowns, best.solution, error, failure, **record)


def _independent_error(best: Pass, tolerance: Tolerance) -> float:
    """Passes share their blind spots, and a small residual is no small error.

    So an ODE is solved again by splines, starting from the networks. A PDE's residual is integrated over its features.
    """
    solution = best.solution
    model = solution.unknowns.problem.model
    system = first_order(model) if model.is_ode and not (model.periodic and model.conditions) else None
    if system:
        solver = SplineSolver(solution.unknowns, system)
        spline = solver.solve(lambda places: solution.evaluate(system.variables, places[:, None]), tolerance.aim / 100)
        if spline:
            places, weights = quadrature(np.union1d(spline.nodes, np.linspace(spline.nodes[0], spline.nodes[-1], 200)))
            exact, values = (own.evaluate([*map(symbol, model.states)], places[:, None]) for own in (spline, solution))
            return max(best.error, 1.5 * difference(exact, values, weights))
    return max(best.error, missed_share(solution))


def _measured(slabs: list[Slab], passes: list[Pass], trainer: SlabTrainer) -> Pass:
    """The change from a coarser pass is that one's error, and the error falls about as the defect does."""
    solution = joined(slabs)
    defect = rms(np.array([slab.defect for slab in slabs]))
    points = probes(solution.region)
    values = solution.evaluate(list(map(symbol, solution.unknowns.problem.model.states)), points)
    imbalance = BalancedSampler(solution, trainer.rng, 1.0).imbalance(points[:2000])
    error = np.inf
    coarser = [found for found in passes if found.defect > FINER * defect] or passes[:1]
    if coarser:
        change = difference(values, coarser[-1].values)
        error = change * min(MARGIN * defect / coarser[-1].defect if change < UNRELATED else 1, MARGIN)
        # Two passes may agree by chance, or because the second got nowhere.
        variation = difference(values, np.broadcast_to(values.mean(axis=0), values.shape))
        error = max(error, _local_error(slabs) * variation * (0.3 if coarser[-1].defect > FINER * defect else MARGIN))
    log.debug(
        "%d patches, step %d, work %.0f: defect %.1e, imbalance %.1e, error %.1e",
        *(len(solution.weights), trainer.steps, trainer.spent, defect, imbalance, error),
    )
    return Pass(solution, defect, values, imbalance, error)


def _local_error(slabs: list[Slab]) -> float:
    """The error that the residual causes where it arises. An ODE's lasts, so its slabs count alike."""
    lengths = np.array([slab.solution.region.size[0] for slab in slabs])
    weights = None if slabs[0].solution.unknowns.problem.model.is_ode else lengths
    return float(np.sqrt(np.average([slab.squares @ slab.shares for slab in slabs], weights=weights)))
