"""Fit, let the residuals show what the noise is like, and fit again until the two agree.

With `auto`, what they show becomes the noise model. A named model is obeyed, and the intervals allow for the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtr, chdtrc

from pinnpoint.engine.observing import Observed, fitted_values, observe
from pinnpoint.engine.treatment import Treatment, screened, series_of, treated, untreated
from pinnpoint.halting import halted
from pinnpoint.inference import limits
from pinnpoint.inference.check import Check, Test, status_of
from pinnpoint.inference.checks.pattern import check_pattern
from pinnpoint.inference.checks.quantities import describe_region
from pinnpoint.inference.diagnosis import allowance, credibility
from pinnpoint.inference.diagnosis.account import Account
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.inference.diagnosis.selection import moderated
from pinnpoint.inference.diagnosis.verdict import Diagnosis, Examiner
from pinnpoint.inference.fit import Fit
from pinnpoint.noise.additive import Automatic
from pinnpoint.noise.counts import Poisson
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Floats, Ints, Mask, last_digit, rms
from pinnpoint.problem.problem import Problem, describe_label
from pinnpoint.survey.spikes import ties

ROUNDS = 8
AFRESH = 2  # rounds in which a change of the rows starts the whole plan again
ALLOWED = "The intervals allow for that, and the standard errors do not."
NETWORK_FLOOR = 0.3  # of the largest noise. Networks cannot follow the quietest rows any more closely
RUNS = Test("runs", "approximate")
MOST_CONFIRMED = 3  # outliers that get a fit of their own


@dataclass(frozen=True, eq=False)
class _Reading:
    """What one quantity's residuals show."""

    sample: Sample  # of the rows that count as they stand
    runs: Sample  # of the gross misses that are no outliers
    diagnosis: Diagnosis
    is_unsure: Mask  # over all rows
    treatment: Treatment  # that follows from it


class Weigher:
    def __init__(
        self, problem: Problem, solve: Callable[[Problem], Fit], refit: Callable[[Fit, Problem], Fit | None]
    ) -> None:
        """`solve` runs the plan. `refit` carries a fit on to the same model with other observations or weights."""
        self._problem = problem
        self._solve = solve
        self._refit = refit
        is_prescribed = bool(problem.training.optimiser)
        self._automatic = {
            n for n, noise in problem.noise.items() if isinstance(noise, Automatic) and not is_prescribed
        }
        self._is_prescribed = is_prescribed
        self._treatments = untreated(problem) if is_prescribed else screened(problem)
        self._cleared = {name: own.is_left_out & False for name, own in self._treatments.items()}
        self._may_depend = True
        self._weighed_runs: dict[str, Sample] = {}  # found by a weighted fit. Plain least squares may hide them again
        self._readings: dict[str, _Reading] = {}
        self.latest: Fit | None = None  # under the present treatments

    def run(self) -> Fit:
        fit = self.latest = self._solve(treated(self._problem, self._treatments))
        is_screened = not all(own.has_all_rows for own in self._treatments.values())
        if is_screened and fit.is_exhaustive and not _is_sound(fit) and not halted():
            self._treatments = untreated(self._problem)
            fit = self.latest = self._solve(self._problem)
        for number in range(ROUNDS if fit.residuals and not self._is_prescribed else 0):
            if halted() or not _is_sound(fit):
                break
            following = self._following(fit, number == 0)
            if following is None or number == ROUNDS - 1 or (number and not fit.is_exhaustive):
                break
            refitted = self._moved_on(fit, following, number < AFRESH)
            if refitted is None:
                break
            fit = refitted
        return self._concluded(fit)

    def accounts(self, fit: Fit) -> dict[str, Account]:
        found = {}
        for name, treatment in self._treatments.items():
            is_outlier = treatment.is_left_out
            found[name] = Account(
                parts=series_of(self._problem, name),
                noise=fit.unknowns.problem.noise[name],
                is_outlier=is_outlier,
                fitted=fitted_values(self._problem, fit, name, is_outlier) if is_outlier.any() else np.zeros(0),
                are_left_out=name in self._automatic,
                stuck=treatment.stuck,
                is_moderated=treatment.deviations is not None,
            )
        return found

    def _following(self, fit: Fit, is_first: bool) -> dict[str, Treatment] | None:
        """None once the fit and its residuals agree."""
        observed = observe(self._problem, fit, self._treatments)
        self._readings = {name: self._read(fit, name, own, is_first) for name, own in observed.items()}
        following = self._treatments | {name: reading.treatment for name, reading in self._readings.items()}
        if not all(own.is_like(self._treatments[name]) for name, own in following.items()):
            return following
        if any(not own.noise.structure.is_independent for own in following.values()):
            pattern = check_pattern(fit)
            if pattern and pattern.outcome == "failed":
                self._may_depend = False
                return self._following(fit, False)
        return self._following(fit, False) if fit.is_exhaustive and self._clear_outliers(fit) else None

    def _moved_on(self, fit: Fit, following: dict[str, Treatment], may_start_again: bool) -> Fit | None:
        has_new_rows = not all(own.has_rows_of(self._treatments[name]) for name, own in following.items())
        refitted: Fit | None
        if has_new_rows and may_start_again and fit.is_exhaustive:
            # A wrong row may have led to a wrong optimum, or to a wrong formula.
            following = {n: Treatment(self._problem.noise[n], t.is_left_out, t.stuck) for n, t in following.items()}
            refitted = self._solve(treated(self._problem, following))
        else:
            refitted = self._refit(fit, treated(self._problem, following))
        if refitted is None or not _is_sound(refitted):
            return None
        self._treatments = following
        self.latest = refitted
        return refitted

    def _read(self, fit: Fit, name: str, observed: Observed, is_first: bool) -> _Reading:
        sample = observed.sample
        seen = observed.is_seen
        before = self._treatments[name]
        is_automatic = name in self._automatic
        is_exact = ~np.concatenate([part.is_censored for part in sample.parts])
        examiner = self._examiner(fit, name, sample, is_first)
        deviations = None
        if sample.parts[0].deviations is not None and seen.all():
            stated = np.concatenate([part.deviations for part in sample.parts])
            is_used = is_exact & ~before.is_left_out
            deviations = moderated(sample, stated, is_used, limits.FALSE_MODERATION)
            sample = sample if deviations is None else sample.scaled(deviations / stated)
        tied = self._ties(sample) if before.noise.has_level else before.stuck[seen]
        tied = np.where(tied == 0, before.stuck[seen], tied)
        diagnosis = examiner.diagnose(sample, before.is_left_out[seen], tied, is_exact, self._cleared[name][seen])
        kept = sample.take(is_exact & ~diagnosis.is_outlier & (diagnosis.stuck == 0))

        def on_all_rows(values: NDArray[Any], rest: NDArray[Any]) -> NDArray[Any]:
            whole = rest.copy()
            whole[seen] = values
            return whole

        noise = before.noise.fitted_to(sample.fitted[is_exact], sample.values[is_exact])
        treatment = Treatment(
            noise=noise,
            is_left_out=on_all_rows(diagnosis.is_outlier, before.is_left_out),
            stuck=on_all_rows(diagnosis.stuck * is_automatic, before.stuck),
            deviations=deviations,
        )
        if not fit.is_exhaustive and treatment.has_rows_of(before):
            treatment = replace(treatment, fillers=before.fillers)
        runs = sample.take(diagnosis.is_in_run)
        if before.expected is not None:
            self._weighed_runs[name] = runs if treatment.has_rows_of(before) else runs.take(np.zeros(len(runs), bool))
        runs = max(runs, self._weighed_runs.get(name, runs), key=len)
        if len(runs):  # a model of the noise would only excuse those
            treatment = replace(treatment, noise=self._problem.noise[name] if is_automatic else noise)
        elif is_automatic and noise.has_level and fit.is_exhaustive and _are_counts(kept, diagnosis.structure):
            treatment = replace(treatment, noise=Poisson())
        elif is_automatic and noise.has_level:
            may_depend = self._may_depend and fit.is_exhaustive and is_exact.all() and not diagnosis.stuck.any()
            structure = _adopted(kept, diagnosis.structure, bool(may_depend))
            expected = self._expected(fit, name, observed) if structure.size else None
            treatment = replace(treatment, noise=replace(noise, structure=structure), expected=expected)
        return _Reading(kept, runs, diagnosis, on_all_rows(diagnosis.is_unsure, seen & False), treatment)

    def _examiner(self, fit: Fit, name: str, sample: Sample, is_first: bool) -> Examiner:
        noise = self._treatments[name].noise
        stated = sample.parts[0].deviations
        unit = 1.0 if stated is None else float(np.median(stated))
        spread = fit.unknowns.scales.stabilised[name].spread / unit
        rounding = last_digit(sample.values) / 2 / unit if noise.is_additive else 0.0
        powers = () if stated is not None else (1.0, 0.5) if noise.is_additive else (1.0, 0.5, -0.5, -1.0)
        return Examiner(
            chance=limits.FALSE_FEATURE / len(self._treatments),
            powers=powers,
            least=max(rounding, max(fit.error, limits.NO_NOISE) * spread),
            gross=spread * (limits.RESOLUTION if fit.is_exhaustive else limits.NETWORK_MISS),
            may_stick=name in self._automatic and fit.is_exhaustive and self._treatments[name].noise.has_level,
            floor=0.0 if fit.is_exhaustive else NETWORK_FLOOR,
            is_hasty=is_first and fit.is_exhaustive,
        )

    def _ties(self, sample: Sample) -> Ints:
        """Those of one time, or on the edge of a field, are what the conditions make them."""
        if any(part.censoring is not None for part in sample.parts):  # whoever marks some has marked them all
            return np.zeros(len(sample), np.int8)
        tied = ties(sample.values)
        for side in np.unique(tied[tied != 0]):
            points = np.concatenate([part.points for part in sample.parts])
            own = points[tied == side]
            is_inner = np.all((own > points.min(axis=0)) & (own < points.max(axis=0)), axis=1)
            if not np.ptp(own[:, 0]) or (not self._problem.model.is_ode and np.count_nonzero(is_inner) < 2):
                tied[tied == side] = 0
        return tied

    def _expected(self, fit: Fit, name: str, observed: Observed) -> Floats:
        if observed.is_seen.all():
            return observed.sample.fitted
        fitted = fitted_values(self._problem, fit, name, observed.is_seen | True)
        return np.where(np.isnan(fitted), np.concatenate([s.values for _, s in series_of(self._problem, name)]), fitted)

    def _clear_outliers(self, fit: Fit) -> bool:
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
            if other and other.estimate:
                rise = sum(
                    (own.count * own.size**2 - fit.estimate.misfits[n].count * fit.estimate.misfits[n].size ** 2)
                    / fit.estimate.levels[n] ** 2
                    for n, own in other.estimate.misfits.items()
                    if n in fit.estimate.misfits
                )
                if rise < self._readings[name].diagnosis.limit ** 2:
                    self._cleared[name] = self._cleared[name] | is_put_back
                    return True
        return False

    def _concluded(self, fit: Fit) -> Fit:
        """Under a named model the outliers go back in. The intervals then reach to the answer without them."""
        if fit.estimate is None or halted():
            return fit
        shift = np.zeros((0, len(fit.unknowns)))
        restored = {
            name: replace(own, is_left_out=own.is_left_out & False, fillers=None)
            for name, own in self._treatments.items()
            if name not in self._automatic and own.is_left_out.any()
        }
        remarks = []
        if restored:
            robust = fit
            errors = fit.estimate.errors
            fit = self.latest = self._with_restored(fit, self._treatments | restored)
            if fit.estimate is None:
                return fit
            if fit.unknowns.names == robust.unknowns.names and fit.values.shape == robust.values.shape:
                change = robust.values - fit.values
                shift = (change / min(fit.estimate.quantile, 2) + np.sign(change) * errors)[None]
            else:
                shift = np.zeros((0, len(fit.unknowns)))
        assert fit.estimate is not None
        shown: dict[str, tuple[Structure, float, float]] = {}
        for name, reading in self._readings.items():
            own, remark = self._shown(fit, name, reading)
            shown |= {name: own} if own else {}
            remarks += [remark] if remark else []
        extra = np.vstack([shift, allowance.for_structure(fit.estimate, shown)]) if shown and len(shift.T) else shift
        widened = replace(fit.estimate, allowance=extra) if len(extra) else fit.estimate
        checks = (*fit.checks, self._check_runs()) if fit.is_exhaustive and self._readings else fit.checks
        return replace(fit, estimate=widened, remarks=(*fit.remarks, *remarks), checks=checks)

    def _check_runs(self) -> Check:
        for name, reading in self._readings.items():
            if len(reading.runs):
                points = reading.runs.parts[0].points
                place = describe_region(points.min(axis=0), points.max(axis=0), self._problem.model.coordinates)
                label = self._problem.experiments[reading.runs.experiments[0]].label
                place += f" ({describe_label(label)})" if len(self._problem.experiments) > 1 else ""
                return RUNS.failed(f"{name} is missed grossly at {place}, in a run of readings that are not outliers.")
        return RUNS.passed("No run of readings is missed grossly.")

    def _with_restored(self, fit: Fit, treatments: dict[str, Treatment]) -> Fit:
        """From the start, for the best optimum. Only a dispersion is then fitted anew."""
        fit = self._solve(treated(self._problem, treatments))
        for _ in range(ROUNDS if fit.is_exhaustive else 0):
            if not _is_sound(fit):
                break
            observed = observe(self._problem, fit, treatments)
            models = {n: treatments[n].noise.fitted_to(o.sample.fitted, o.sample.values) for n, o in observed.items()}
            following = treatments | {name: replace(treatments[name], noise=noise) for name, noise in models.items()}
            is_same = all(own.is_like(treatments[name]) for name, own in following.items())
            refitted = None if is_same else self._refit(fit, treated(self._problem, following))
            if refitted is None:
                break
            fit = refitted
            treatments = following
        self._treatments = {name: replace(own, noise=treatments[name].noise) for name, own in self._treatments.items()}
        return fit

    def _shown(self, fit: Fit, name: str, reading: _Reading) -> tuple[tuple[Structure, float, float] | None, str]:
        """What the intervals must allow for, if anything, and what to say of it."""
        assert fit.estimate is not None
        sample = reading.sample.thinned()
        structure = reading.diagnosis.structure
        used = fit.unknowns.problem.noise[name]
        is_known = sample.parts[0].deviations is not None or not used.has_level
        if not (structure.size or is_known or used.shares_level) or name not in fit.estimate.levels:
            return None, ""
        regression = sample.regression(structure)
        ratio = regression.level / (1 if is_known else fit.estimate.levels[name])
        squares = regression.left * ratio**2
        if is_known and used.has_level and ratio < 1 / limits.WELL_ABOVE and not structure.size:
            is_overstated = regression.left >= 1 and chdtr(regression.left, squares) < limits.FALSE_ALARMS
            remark = (
                f"The residuals of {name} are only {ratio:.2g} times its stated errors, on which the intervals rest."
            )
            return None, remark if is_overstated else ""
        is_larger = (is_known or used.shares_level) and chdtrc(regression.left, squares) < limits.FALSE_FEATURE
        words = structure.without(*used.structure.features).words
        words += [f"{ratio:.2g} times as large as assumed"] if is_larger and not structure.size else []
        if not words and structure.is_independent:
            return None, ""
        level = max(regression.level, 1) if is_known else regression.level
        stretches = credibility.independent_stretches(reading.sample, structure)
        remark = f"The residuals of {name} are {', and '.join(words)}. {ALLOWED}"
        return (structure, level, stretches), remark if words else ""


def _adopted(sample: Sample, structure: Structure, may_depend: bool) -> Structure:
    """The part of a structure under which to fit. Where the equations miss, that stays plain least squares."""
    if not structure.size:
        return structure
    if structure.is_independent:
        return Structure() if credibility.is_mostly_misfit(sample.thinned(), structure) else structure
    if not credibility.is_dependence_noise(sample, structure):
        return Structure()
    return structure if may_depend else structure.without("correlation", "sharing")


def _are_counts(sample: Sample, structure: Structure) -> bool:
    """Whether Poisson's law, which has no level to estimate, explains whole numbers better than this structure."""
    law = Poisson()
    if law.refuses(sample.values).any() or not structure.is_independent or len(sample) < limits.FEW:
        return False
    deviance = np.sum(law.miss(sample.fitted, sample.values).values ** 2 + law.normaliser(sample.values, sample.values))
    sizes = sample.sizes(structure)
    # A density is comparable with the chance of a whole number only if it is no narrower than the step.
    deviations = np.maximum(sizes * rms(sample.table[:, -1] / sizes), 0.4)
    gaussian = np.sum((sample.table[:, -1] / deviations) ** 2 + np.log(2 * np.pi * deviations**2))
    return bool(deviance < gaussian + 2 * (1 + structure.size))


def _is_sound(fit: Fit) -> bool:
    return fit.estimate is not None and bool(fit.solutions) and status_of(fit.checks) != "not_converged"
