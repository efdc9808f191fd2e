"""One problem, from start to result. `auto` takes the cheapest way that passes the checks."""

from dataclasses import replace

import numpy as np

from pinnpoint.discovery.regression import regressed
from pinnpoint.engine.conclusion import conclude
from pinnpoint.engine.functions import find_functions
from pinnpoint.engine.job import Job, credited
from pinnpoint.inference.verdict import unexplained
from pinnpoint.methods.contract import Discovery, Fitted, Progress
from pinnpoint.methods.gridded.shortcut import by_shortcut
from pinnpoint.methods.shooting.search import search
from pinnpoint.methods.shooting.shooter import Shooter
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.halting import halted
from pinnpoint.problem.problem import Problem
from pinnpoint.results.result import Result
from pinnpoint.survey.scales import find_scales
from pinnpoint.threads import single_threaded_blas

OVERFLOW = "The equations have no finite value on these data. Look for a division by zero, or give guesses or bounds."


def fit_problem(problem: Problem, raw: bool, seed: int, progress: Progress) -> Result:
    with single_threaded_blas(), np.errstate(all="ignore"):
        progress("Surveying the data")
        job = Job(Unknowns(problem, find_scales(problem)), raw, np.random.default_rng(seed), progress)
        try:
            if any(settings.regression for settings in problem.searches.values()):
                return regressed(job)
            fitted, discovery = _fit(job)
            return conclude(problem, fitted, progress, discovery)
        except np.linalg.LinAlgError:  # what an infinite value leads to, sooner or later
            return Result("not_converged", OVERFLOW, warnings=[OVERFLOW])


def _fit(job: Job) -> tuple[Fitted, Discovery | None]:
    shooter = None if job.raw else Shooter.of(job.unknowns)
    if shooter or (found := by_shortcut(job)) is None:
        has_functions = job.unknowns.problem.model.functions
        return find_functions(job) if has_functions else (_estimate_constants(job, shooter), None)
    if job.may_skip_networks:
        return found
    # The networks that were asked for start from these formulas. Where they cannot see the field, the stations finish.
    quick, discovery = found
    is_resolved = found[0].method == "weak"
    with replace(job, unknowns=quick.estimate.unknowns).networks(is_last_word=is_resolved) as (_, trained):
        return trained.fitted if is_resolved else credited(quick, trained.fitted), discovery


def _estimate_constants(job: Job, shooter: Shooter | None) -> Fitted:
    classical = None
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
