"""Fit, let the residuals show what the noise is like, and fit again until the two agree.

With `auto`, what they show becomes the noise model. A named model is obeyed, and the intervals allow for the rest.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pinnpoint.engine.allowing import with_allowance
from pinnpoint.engine.observing import fitted_values, observe
from pinnpoint.engine.readings import Reader, Reading
from pinnpoint.engine.treatment import Treatment, screened, series_of, treated, untreated
from pinnpoint.halting import halted
from pinnpoint.inference.check import status_of
from pinnpoint.inference.checks.pattern import check_pattern
from pinnpoint.inference.diagnosis.account import Account
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.fit import Fit
from pinnpoint.problem.problem import Problem
from pinnpoint.survey.spikes import sharpest_turn

ROUNDS = 9
NETWORK_ROUNDS = 2
AFRESH = 2  # rounds in which a change of the rows starts the whole plan again
CLEARLY = 4.0  # standard errors by which a formula's constant differs from zero
FEW_ROWS = 60
TURN = 1.5  # usual steps
BENT = 0.05  # of the spread: a smaller misfit has not been bent by a typo
MOST_CONFIRMED = 3  # outliers that get a fit of their own


class Weigher:
    def __init__(
        self, problem: Problem, solve: Callable[[Problem], Fit], refit: Callable[[Fit, Problem], Fit | None]
    ) -> None:
        """`solve` runs the plan. `refit` carries a fit on to the same model with other observations or weights."""
        self._problem = problem
        self._solve = solve
        self._refit = refit
        self._is_prescribed = bool(problem.training.optimiser)  # a recipe's loss is the user's own
        self._treatments = untreated(problem) if self._is_prescribed else screened(problem)
        self._readers = {name: Reader(problem, name) for name in problem.measured}
        self._readings: dict[str, Reading] = {}
        self._restored: set[str] = set()  # quantities whose outliers went back in
        self.latest: Fit | None = None  # under the present treatments

    def run(self) -> Fit:
        fit = self.latest = self._solve(treated(self._problem, self._treatments))
        is_screened = not all(own.has_all_rows for own in self._treatments.values())
        if is_screened and fit.is_exhaustive and not _is_sound(fit) and not halted():
            fit = self.latest = self._solve(self._problem)
            self._treatments = untreated(self._problem)
        rounds = ROUNDS if fit.is_exhaustive else NETWORK_ROUNDS
        for number in range(rounds if fit.residuals and not self._is_prescribed else 0):
            following = self._following(fit, number == 0) if _is_sound(fit) and not halted() else None
            if following is None:
                break
            # Where the rounds go in a circle, they end on a fit without the doubtful rows.
            has_new_outliers = any(
                np.any(t.is_left_out & ~self._treatments[n].is_left_out) for n, t in following.items()
            )
            is_late = number >= max(rounds - 2, 1)
            refitted = None if is_late and not has_new_outliers else self._moved_on(fit, following, number < AFRESH)
            if refitted is None:
                break
            fit = refitted
        if fit.estimate is None or halted():
            return fit
        return with_allowance(self._as_named(fit), self._readings, fit)

    def accounts(self, fit: Fit) -> dict[str, Account]:
        return {
            name: Account(
                parts=series_of(self._problem, name),
                noise=fit.unknowns.problem.noise[name],
                is_outlier=own.is_left_out,
                fitted=fitted_values(self._problem, fit, name, own.is_left_out),
                are_left_out=name not in self._restored,
                stuck=own.stuck,
                is_moderated=own.deviations is not None,
            )
            for name, own in self._treatments.items()
        }

    def _following(self, fit: Fit, is_first: bool) -> dict[str, Treatment] | None:
        """None once the fit and its residuals agree."""
        self._readings = {
            name: self._readers[name].read(fit, observed, self._treatments[name], is_first)
            for name, observed in observe(self._problem, fit, self._treatments).items()
        }
        following = self._treatments | {name: reading.treatment for name, reading in self._readings.items()}
        if is_first and fit.is_exhaustive and all(t.has_rows_of(self._treatments[n]) for n, t in following.items()):
            following = self._without_a_turn(fit) or following
        if not all(own.is_like(self._treatments[name]) for name, own in following.items()):
            return following
        dependent = [name for name, own in self._readings.items() if not own.treatment.noise.structure.is_independent]
        pattern = check_pattern(fit) if dependent else None
        if pattern and pattern.outcome == "failed":
            for name in dependent:
                self._readers[name].is_misfit = True
            return self._following(fit, False)
        return self._following(fit, False) if fit.is_exhaustive and self._clear_an_outlier(fit) else None

    def _without_a_turn(self, fit: Fit) -> dict[str, Treatment] | None:
        """Among few rows a typo can bend the fit so far that no residual gives it away. A fit without it does."""
        assert fit.estimate is not None
        for name, misfit in fit.estimate.misfits.items():
            if misfit.count > FEW_ROWS or misfit.size < BENT * misfit.signal:
                continue
            treatment = self._treatments[name]
            parts = [series for _, series in series_of(self._problem, name)]
            turns = [sharpest_turn(series) for series in parts]
            part = int(np.argmax([turn for turn, _ in turns]))
            is_turn = np.arange(len(treatment.stuck)) == sum(map(len, parts[:part])) + turns[part][1]
            if turns[part][0] < TURN or np.any(is_turn & treatment.is_left_out):
                continue
            following = self._treatments | {name: replace(treatment, is_left_out=treatment.is_left_out | is_turn)}
            problem = treated(self._problem, following)
            other = self._refit(fit, problem)
            left = other.estimate.misfits.get(name) if other and other.estimate else None
            # The refit may be caught in the optimum that the typo made. The data alone then grow far smoother.
            if left and min(left.size / misfit.size, 2 * left.noise / max(misfit.noise, 1e-300)) < 0.5:
                return following
        return None

    def _moved_on(self, fit: Fit, following: dict[str, Treatment], may_start_again: bool) -> Fit | None:
        has_new_rows = not all(own.has_rows_of(self._treatments[name]) for name, own in following.items())
        refitted: Fit | None
        if has_new_rows and may_start_again and fit.is_exhaustive:
            # A wrong row may have led to a wrong optimum, or to a wrong formula.
            following = {n: Treatment(self._problem.noise[n], t.is_left_out, t.stuck) for n, t in following.items()}
            refitted = self._solve(treated(self._problem, following))
        else:
            refitted = self._refit(fit, treated(self._problem, following))
            if refitted and self._is_first_weighting(following) and _doubts_formula(refitted):
                refitted = self._solve(treated(self._problem, following))
        if refitted is None or not _is_sound(refitted):
            return None
        self._treatments = following
        self.latest = refitted
        return refitted

    def _is_first_weighting(self, following: dict[str, Treatment]) -> bool:
        """Of a search for formulas, which can take weights but no correlation."""
        if not self._problem.model.functions:
            return False
        is_plain = all(own.expected is None and own.noise.has_level for own in self._treatments.values())
        is_weighted = any(own.expected is not None or not own.noise.has_level for own in following.values())
        return is_plain and is_weighted and all(own.noise.structure.is_independent for own in following.values())

    def _clear_an_outlier(self, fit: Fit) -> bool:
        """Whether a fit with one of the doubtful outliers put back explains it after all."""
        assert fit.estimate is not None
        unsure = [(n, row) for n, own in self._readings.items() for row in np.flatnonzero(own.is_unsure).tolist()]
        for name, row in unsure[:MOST_CONFIRMED]:
            treatment = self._treatments[name]
            is_put_back = np.arange(len(treatment.stuck)) == row
            put_back = replace(treatment, is_left_out=treatment.is_left_out & ~is_put_back)
            problem = treated(self._problem, self._treatments | {name: put_back})
            is_open = fit.estimate.is_open.any() and not self._problem.model.functions
            other = self._solve(problem) if is_open else self._refit(fit, problem)
            if (
                other
                and other.estimate
                and _rise(fit.estimate, other.estimate) < self._readings[name].diagnosis.limit ** 2
            ):
                self._readers[name].is_cleared |= is_put_back
                return True
        return False

    def _as_named(self, fit: Fit) -> Fit:
        """With the outliers of named models back in, and from the start. Only a dispersion is then fitted anew."""
        restored = {
            name: replace(own, is_left_out=np.zeros_like(own.is_left_out), fillers=None)
            for name, own in self._treatments.items()
            if not self._readers[name].is_automatic and own.is_left_out.any()
        }
        if not restored:
            return fit
        treatments = self._treatments | restored
        fit = self.latest = self._solve(treated(self._problem, treatments))
        self._restored = set(restored)
        for _ in range(ROUNDS if fit.is_exhaustive and _is_sound(fit) else 0):
            observed = observe(self._problem, fit, treatments)
            models = {n: treatments[n].noise.fitted_to(o.sample.fitted, o.sample.values) for n, o in observed.items()}
            following = treatments | {name: replace(treatments[name], noise=noise) for name, noise in models.items()}
            is_same = all(own.is_like(treatments[name]) for name, own in following.items())
            refitted = None if is_same else self._refit(fit, treated(self._problem, following))
            if refitted is None:
                break
            fit = refitted
            treatments = following
        return fit


def _rise(without: Estimate, other: Estimate) -> float:
    """Of χ², by the levels of the fit without the row."""
    return sum(
        (other.misfits[name].count * other.misfits[name].size ** 2 - own.count * own.size**2)
        / without.levels[name] ** 2
        for name, own in without.misfits.items()
    )


def _doubts_formula(fit: Fit) -> bool:
    """Whether the new weights leave a pattern, or a constant that could be zero. Another formula may then be better."""
    if fit.estimate is None or not fit.is_exhaustive:
        return False
    pattern = check_pattern(fit)
    is_own = np.array(["[" in parameter.name for parameter, _ in fit.unknowns.entries])
    is_needless = (np.abs(fit.values) < CLEARLY * fit.estimate.errors) | fit.estimate.is_flat
    return bool(pattern and pattern.outcome == "failed") or bool(np.any(is_needless & is_own))


def _is_sound(fit: Fit) -> bool:
    return fit.estimate is not None and bool(fit.solutions) and status_of(fit.checks) != "not_converged"
