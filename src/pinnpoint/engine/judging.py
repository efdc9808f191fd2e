"""One problem, from start to verdict: run the plan, check its answer, and start again if a better optimum turns up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pinnpoint.engine.plan import Answer, Plan
from pinnpoint.engine.weighing import Weigher
from pinnpoint.formulas.formula import Discovery
from pinnpoint.halting import Overdue, abandonable, halted, interrupted
from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, CONVERGED, FINISHED, Check
from pinnpoint.inference.checks import CHECKS
from pinnpoint.inference.estimate import without_errors
from pinnpoint.inference.findings import Findings, examine
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.profiles import BetterOptimum
from pinnpoint.inference.scoring import score
from pinnpoint.methods.contract import Job
from pinnpoint.methods.progress import Progress
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.problem import Problem
from pinnpoint.results.building import Conclusion
from pinnpoint.survey.scales import find_scales
from pinnpoint.threads import single_threaded_blas

OVERFLOW = "The equations have no finite value here. Look for a division by zero, or give guesses or bounds."
NO_TIME = "There was no time left to check this."


def conclude(problem: Problem, raw: bool, seed: int, show: Callable[[str], None]) -> Conclusion:
    work = _Work(raw, seed, Progress(show))
    weigher = None
    fit = None
    failure: list[Check] = []
    with single_threaded_blas(), np.errstate(all="ignore"):
        try:
            with abandonable():
                if problem.measured:
                    work.progress("Surveying the data")
                    weigher = Weigher(problem, work.solve, work.refit)
                fit = weigher.run() if weigher else work.solve(problem)
        except Overdue:
            fit = (weigher and weigher.latest) or work.best_so_far()
        except np.linalg.LinAlgError:  # what an infinite value leads to, sooner or later
            failure = [CONVERGED.failed(OVERFLOW)]
        if fit is None or not fit.solutions:
            checks = (_check_finished(), *(fit.checks if fit else failure))
            return Conclusion(problem, checks, work.plan.notes if work.plan else {}, fit.method if fit else None)
        plan, discovery = work.origins[fit.solutions[0]]
        fit, findings = _judged(plan, Answer(fit, discovery))
        accounts = weigher.accounts(fit) if weigher else {}
    checks = (_check_finished(), *fit.checks, *(findings.checks if findings else ()))
    return Conclusion(problem, checks, plan.notes, fit.method, fit, findings, discovery, accounts, score(fit, accounts))


class _Work:
    """The plans that one problem takes. It takes a new one whenever its rows change."""

    def __init__(self, raw: bool, seed: int, progress: Progress) -> None:
        self._raw = raw
        self._seed = seed
        self.progress = progress
        self.plan: Plan | None = None
        self.origins: dict[StateFunction, tuple[Plan, Discovery | None]] = {}  # of each fit, by its first solution

    def solve(self, problem: Problem) -> Fit:
        job = Job(Unknowns(problem, find_scales(problem)), np.random.default_rng(self._seed), self.progress)
        self.plan = Plan(job, self._raw)
        return self._noted(self.plan, self.plan.run())

    def refit(self, fit: Fit, problem: Problem) -> Fit | None:
        self.progress("Fitting again for the noise that the residuals show")
        plan, discovery = self.origins[fit.solutions[0]]
        before = fit.unknowns
        problem = replace(problem, model=before.problem.model)
        counts = [[len(series) for series in e.series] for own in (problem, before.problem) for e in own.experiments]
        has_same_rows = counts[: len(counts) // 2] == counts[len(counts) // 2 :]
        unknowns = replace(before, problem=problem, scales=before.scales if has_same_rows else find_scales(problem))
        again = _carried_on(plan, fit, unknowns, fit.values)
        return again and self._noted(plan, Answer(replace(again, others=fit.others), discovery))

    def best_so_far(self) -> Fit | None:
        answer = self.plan and _best_so_far(self.plan)
        return self._noted(self.plan, answer) if self.plan and answer else None

    def _noted(self, plan: Plan, answer: Answer) -> Fit:
        if answer.fit.solutions:
            self.origins[answer.fit.solutions[0]] = plan, answer.discovery
        return answer.fit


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
    again = _carried_on(plan, fit, fit.unknowns, better.values)
    if again is None or again.estimate is None or fit.estimate is None:
        return None
    made = {check.name for check in again.checks}
    checks = (*again.checks, *(check for check in fit.checks if check.name not in made))
    found = replace(again.estimate, allowance=fit.estimate.allowance)
    return replace(again, estimate=found, others=(fit.values, *fit.others), remarks=fit.remarks, checks=checks)


def _carried_on(plan: Plan, fit: Fit, unknowns: Unknowns, start: Floats) -> Fit | None:
    method = plan.method(fit.method)
    trial = method.trial(unknowns, start, fit.trial, expected=np.inf)
    again = method.fit(unknowns, trial) if trial else None
    if again is None or again.estimate is None:
        return None
    return again if again.training else replace(again, training=fit.training, history=fit.history)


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
