"""One problem, from start to result. `auto` takes the cheapest way that passes the checks."""

from dataclasses import replace

import numpy as np

from pinnpoint.inference.verdict import unexplained
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.problem.problem import Problem
from pinnpoint.problem.scales import Scales, find_scales
from pinnpoint.results.result import Result
from pinnpoint.threads import blas_threads
from pinnpoint.workflow.conclusion import conclude
from pinnpoint.workflow.fitted import Fitted, Progress
from pinnpoint.workflow.search import search
from pinnpoint.workflow.shooter import Shooter

# The relative error that the networks may add to the answer.
ODE_PRECISION, PDE_PRECISION, GUESS_PRECISION = 2e-6, 1.5e-3, 1e-2


def fit_problem(problem: Problem, raw: bool, seed: int, progress: Progress) -> Result:
    rng = np.random.default_rng(seed)
    with blas_threads(1), np.errstate(all="ignore"):
        progress("Surveying the data")
        scales = find_scales(problem)
        shooter = None if raw else Shooter.of(Unknowns(problem, scales))
        fitted = None
        if shooter and problem.training.method == "auto":
            fitted = search(shooter, rng, progress)
            if not fitted.shortfall and (shooter.posed or not unexplained(fitted.estimate)):
                return conclude(problem, fitted, progress)
        progress("Loading JAX")  # which takes a second that a classical fit need not wait
        import jax

        with jax.enable_x64(True):
            return _by_networks(problem, scales, shooter, raw, rng, progress, fitted)


def _by_networks(
    problem: Problem,
    scales: Scales,
    shooter: Shooter | None,
    raw: bool,
    rng: np.random.Generator,
    progress: Progress,
    classical: Fitted | None,
) -> Result:
    from pinnpoint.workflow.collocating import fit_by_networks
    from pinnpoint.workflow.discovery import discover
    from pinnpoint.workflow.training import Trainer

    model, method = problem.model, problem.training.method
    precision = GUESS_PRECISION if shooter else ODE_PRECISION if model.is_ode else PDE_PRECISION
    trainer = Trainer(method if method != "auto" else "fbpinn" if model.is_ode else "xpinn", precision, rng, progress)
    trained = fit_by_networks(problem, scales, trainer, is_last_word=shooter is None)
    if model.functions:
        fitted, discovery = discover(trained, trainer, raw)
        return conclude(problem, fitted, progress, discovery)
    fitted = trained.fitted
    if shooter:
        start = fitted.estimate.values
        finished = shooter.polish(shooter.creep(start)) if classical else search(shooter, rng, progress, [start])
        finished = replace(finished, method=trainer.method, training=fitted.training)
        finished = min(filter(None, [classical, finished]), key=_total_misfit)
        fitted = finished if np.isfinite(finished.estimate.end.cost) else fitted
    return conclude(problem, fitted, progress)


def _total_misfit(fitted: Fitted) -> float:
    """Rounded, so that a tie goes to the first."""
    total = np.log(sum((misfit.size / misfit.signal) ** 2 for misfit in fitted.estimate.misfits.values()))
    return round(float(total), 2) if np.isfinite(total) else np.inf
