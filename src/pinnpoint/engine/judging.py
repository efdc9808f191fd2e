"""One problem, from start to verdict: run the plan, check its answer, and start again if a better optimum turns up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pinnpoint.engine.plan import Answer, Plan
from pinnpoint.halting import Overdue, abandonable, halted, interrupted
from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, CONVERGED, FINISHED, Check
from pinnpoint.inference.checks import CHECKS
from pinnpoint.inference.estimate import without_errors
from pinnpoint.inference.findings import Findings, examine
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.profiles import BetterOptimum
from pinnpoint.methods.contract import Job
from pinnpoint.methods.progress import Progress
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.problem import Problem
from pinnpoint.results.building import Conclusion
from pinnpoint.survey.scales import find_scales
from pinnpoint.threads import single_threaded_blas

OVERFLOW = "The equations have no finite value here. Look for a division by zero, or give guesses or bounds."
NO_TIME = "There was no time left to check this."


def conclude(problem: Problem, raw: bool, seed: int, show: Callable[[str], None]) -> Conclusion:
    progress = Progress(show)
    plan = None
    answer = None
    failure: list[Check] = []
    with single_threaded_blas(), np.errstate(all="ignore"):
        try:
            with abandonable():
                if problem.measured:
                    progress("Surveying the data")
                plan = Plan(Job(Unknowns(problem, find_scales(problem)), np.random.default_rng(seed), progress), raw)
                answer = plan.run()
        except Overdue:
            answer = _best_so_far(plan) if plan else None
        except np.linalg.LinAlgError:  # what an infinite value leads to, sooner or later
            failure = [CONVERGED.failed(OVERFLOW)]
        notes = plan.notes if plan else {}
        if plan is None or answer is None or not answer.fit.solutions:
            checks = (_check_finished(), *(answer.fit.checks if answer else failure))
            return Conclusion(problem, checks, notes, answer.fit.method if answer else None)
        fit, findings = _judged(plan, answer)
    checks = (_check_finished(), *fit.checks, *(findings.checks if findings else ()))
    return Conclusion(problem, checks, notes, fit.method, fit, findings, answer.discovery)


def _judged(plan: Plan, answer: Answer) -> tuple[Fit, Findings | None]:
    mimicked = answer.discovery.mimicked if answer.discovery else {}
    fit = checked = answer.fit
    with suppress(Overdue), abandonable():
        for restarts in range(limits.RESTARTS + 1):
            plan.job.progress("Checking the answer")
            checked = _checked(fit)
            if checked.estimate is None:
                return checked, None
            plan.job.progress("Working out the intervals")
            try:
                findings = examine(checked, mimicked)
            except BetterOptimum as better:
                restarted = _restarted(plan, fit, better) if restarts < limits.RESTARTS else None
                if restarted is None:
                    failed = CONVERGED.failed("Better optima keep turning up. Give guesses or bounds.")
                    checked = replace(
                        checked, checks=tuple(failed if c.name == failed.name else c for c in checked.checks)
                    )
                    return checked, examine(checked, mimicked)
                fit = restarted
                continue
            if not halted():  # or the profiles may have been cut short
                return checked, findings
            break
    return checked, examine(checked, mimicked, is_hurried=True) if checked.estimate else None


def _checked(fit: Fit) -> Fit:
    """With every check that its method has not made already."""
    made = {check.name for check in fit.checks}
    checks = (check(fit) for name, check in CHECKS.items() if name not in made)
    return replace(fit, checks=(*fit.checks, *filter(None, checks)))


def _restarted(plan: Plan, fit: Fit, better: BetterOptimum) -> Fit | None:
    method = plan.method(fit.method)
    trial = method.trial(fit.unknowns, better.values, expected=np.inf)
    again = method.fit(fit.unknowns, trial) if trial else None
    if again is None or again.estimate is None:
        return None
    return replace(again, others=(fit.values, *fit.others), training=fit.training, history=fit.history)


def _best_so_far(plan: Plan) -> Answer | None:
    trial = plan.job.progress.best and plan.job.progress.best()
    if trial is None or not trial.solutions:
        return None
    names = [parameter.name for parameter in trial.unknowns.problem.model.parameters]
    model = plan.job.unknowns.problem.model
    discovery = plan.latest
    if discovery and names != [p.name for p in discovery.ranking[0][1].placed_in(model).parameters]:
        discovery = None
    fit = Fit(
        method=trial.method,
        unknowns=trial.unknowns,
        solutions=trial.solutions,
        checks=(CONVERGED.not_assessed(NO_TIME), ACCURATE.not_assessed(NO_TIME)),
        error=np.inf,
        estimate=without_errors(trial.objective, trial.end),
    )
    return Answer(fit, discovery)


def _check_finished() -> Check:
    if not halted():
        return FINISHED.passed("The run came to its own end.")
    cause = "The run was interrupted." if interrupted() else "The time limit was reached."
    return FINISHED.failed(f"{cause} Any values are the best so far, and their errors cannot be trusted.")
