"""One forward problem, from start to solution. `auto` integrates where it can, and trains networks elsewhere."""

import numpy as np

from pinnpoint.methods.accuracy import Solved, Tolerance
from pinnpoint.methods.contract import Progress
from pinnpoint.methods.shooting.forward import by_integration
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.halting import halted, interruptible
from pinnpoint.problem.problem import Problem
from pinnpoint.results.prediction import Predictor
from pinnpoint.results.result import known
from pinnpoint.results.solution import Solution
from pinnpoint.survey.scales import find_scales
from pinnpoint.threads import single_threaded_blas

# Relative errors, where the user names no tolerance.
ODE_AIM = 1e-6
STEADY_AIM = 5e-6
EVOLVING_AIM = 2e-4
LIMIT = 1e-2  # a corner or a jump may put the aim out of reach


def solve_problem(problem: Problem, raw: bool, seed: int, progress: Progress) -> Solution:
    model = problem.model
    given = problem.training.tolerance
    aim = ODE_AIM if model.is_ode else EVOLVING_AIM if model.coordinates[0] == "t" else STEADY_AIM
    tolerance = Tolerance(given or aim, given or LIMIT)
    solved = None
    with interruptible(), single_threaded_blas(), np.errstate(all="ignore"):
        unknowns = Unknowns(problem, find_scales(problem))
        if problem.training.method == "auto" and not raw:
            solved = by_integration(unknowns, tolerance, progress)
        if solved is None:
            from pinnpoint.methods.collocation.forward.passes import by_networks
            from pinnpoint.networks.runtime import WORTH_COMPILING, computing

            # Marching takes hundreds of steps, which repay compiling even for a few patches.
            with computing(WORTH_COMPILING // (4 if model.coordinates[0] == "t" else 1)):
                solved = by_networks(unknowns, tolerance, np.random.default_rng(seed), progress)
        return _concluded(unknowns, solved, tolerance)


def _concluded(unknowns: Unknowns, solved: Solved, tolerance: Tolerance) -> Solution:
    problem = unknowns.problem
    error = solved.error
    is_ok = error <= tolerance.limit
    warnings = list(problem.warnings)
    message = solved.shortfall or f"The relative error is estimated at {error:.1e}."
    if halted() and error > tolerance.aim:
        is_ok = False
        message = "The solve was interrupted."
    elif not solved.shortfall and not is_ok:
        message = f"The error could not be brought below {tolerance.limit:g}. " + message * bool(np.isfinite(error))
    elif is_ok and error > tolerance.aim:
        warnings.append(f"The aim of {tolerance.aim:g} was not reached. A corner, a jump or a front may be the cause.")
    domain = problem.experiments[0].domain.intersect(solved.solution.region)
    predictor = Predictor(problem.model, solved.solution, np.zeros(0), (), 0.0, domain, (), {}, {}, unknowns, 0)
    status = "ok" if is_ok else "not_converged"
    return Solution(status, message.strip(), solved.method, known(error), warnings, solved.training or None, predictor)
