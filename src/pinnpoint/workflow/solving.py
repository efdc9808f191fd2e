"""One problem, from start to result. `auto` takes the cheapest way that passes the checks."""

import numpy as np

from pinnpoint.inference.verdict import unexplained
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.optimise.halting import halted
from pinnpoint.problem.problem import Problem
from pinnpoint.problem.scales import find_scales
from pinnpoint.results.result import Result
from pinnpoint.threads import single_threaded_blas
from pinnpoint.workflow.conclusion import conclude
from pinnpoint.workflow.fitted import Fitted, Progress
from pinnpoint.workflow.functions import find_functions
from pinnpoint.workflow.job import Job, credited
from pinnpoint.workflow.search import search
from pinnpoint.workflow.shooter import Shooter

OVERFLOW = "The equations have no finite value on these data. Look for a division by zero, or give guesses or bounds."


def fit_problem(problem: Problem, raw: bool, seed: int, progress: Progress) -> Result:
    with single_threaded_blas(), np.errstate(all="ignore"):
        progress("Surveying the data")
        job = Job(Unknowns(problem, find_scales(problem)), raw, np.random.default_rng(seed), progress)
        try:
            fitted, discovery = find_functions(job) if problem.model.functions else (_estimate_constants(job), None)
            return conclude(problem, fitted, progress, discovery)
        except np.linalg.LinAlgError:  # what an infinite value leads to, sooner or later
            return Result("not_converged", OVERFLOW, warnings=[OVERFLOW])


def _estimate_constants(job: Job) -> Fitted:
    shooter, classical = None if job.raw else Shooter.of(job.unknowns), None
    if shooter and job.may_skip_networks:
        classical = search(shooter, job.rng, job.progress)
        # Diffusion has few false optima, so networks would not mend a poor fit by the method of lines.
        if halted() or (not classical.shortfall and (shooter.posed or not unexplained(classical.estimate))):
            return classical
    with job.networks(is_last_word=shooter is None) as (_, trained):
        if shooter is None:
            return trained.fitted
    start = trained.fitted.estimate.values
    if classical is None:
        return credited(search(shooter, job.rng, job.progress, [start]), trained.fitted)
    return min(classical, credited(shooter.polish(shooter.creep(start)), trained.fitted), key=_misfit)


def _misfit(fitted: Fitted) -> float:
    """Rounded, so that a tie goes to the first."""
    total = np.log(sum((misfit.size / misfit.signal) ** 2 for misfit in fitted.estimate.misfits.values()))
    return round(float(total), 2) if np.isfinite(total) else np.inf
