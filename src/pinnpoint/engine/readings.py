"""From what one quantity's residuals show to how its observations should enter the next fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.engine.observing import Observed, fitted_values
from pinnpoint.engine.treatment import Treatment, series_of
from pinnpoint.inference import limits
from pinnpoint.inference.diagnosis import credibility
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.inference.diagnosis.selection import moderated
from pinnpoint.inference.diagnosis.verdict import Diagnosis, Examiner
from pinnpoint.inference.fit import Fit
from pinnpoint.noise.additive import Automatic
from pinnpoint.noise.counts import Poisson
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Floats, Ints, Mask, last_digit, rms
from pinnpoint.problem.problem import Problem
from pinnpoint.survey.spikes import ties

NETWORK_FLOOR = 0.3  # of the largest noise. Networks cannot follow the quietest rows any more closely


@dataclass(frozen=True, eq=False)
class Reading:
    sample: Sample  # of the rows that count as they stand
    runs: Sample  # of the gross misses that are no outliers
    diagnosis: Diagnosis
    is_unsure: Mask  # over all rows
    treatment: Treatment  # that follows from it
    has_doubtful_errors: bool  # they are used as stated, but may be as noisy as those of a few replicates


class Reader:
    """Of one quantity. It remembers what earlier fits have settled."""

    def __init__(self, problem: Problem, name: str) -> None:
        self._problem = problem
        self._name = name
        self.is_automatic = isinstance(problem.noise[name], Automatic)
        self.is_cleared = np.zeros(sum(len(own) for _, own in series_of(problem, name)), bool)  # of being outliers
        self.is_misfit = False  # what looked like dependent noise left a pattern after all
        self._runs: Sample | None = None  # as a weighted fit found them. Plain least squares may hide them again

    def read(self, fit: Fit, observed: Observed, before: Treatment, is_first: bool) -> Reading:
        sample = observed.sample
        seen = observed.is_seen
        is_exact = ~np.concatenate([part.is_censored for part in sample.parts])
        deviations = None
        may_be_noisy = False
        if sample.parts[0].deviations is not None and seen.all():
            stated = np.concatenate([part.deviations for part in sample.parts])
            deviations, may_be_noisy = moderated(
                sample, stated, is_exact & ~before.is_left_out, limits.FALSE_MODERATION
            )
            sample = sample if deviations is None else sample.scaled(deviations / stated)
        tied = before.stuck[seen]
        # A stand-in for a missing value is an extreme of all the rows. A ceiling may be one only of the others.
        is_used = is_exact & ~before.is_left_out[seen]
        for rows in (is_exact, is_used) if before.noise.has_level else ():
            tied[rows] = np.where(tied[rows] == 0, self._ties(sample, rows), tied[rows])
        examiner = self._examiner(fit, sample, before, is_first)
        diagnosis = examiner.diagnose(sample, before.is_left_out[seen], tied, is_exact, self.is_cleared[seen])
        is_kept = is_exact & ~diagnosis.is_outlier & (diagnosis.stuck == 0)
        kept = sample.take(is_kept)

        def on_all_rows(values: NDArray[Any], rest: NDArray[Any]) -> NDArray[Any]:
            whole = rest.copy()
            whole[seen] = values
            return whole

        treatment = Treatment(
            noise=before.noise.fitted_to(kept.fitted, kept.values) if len(kept) else before.noise,
            is_left_out=on_all_rows(diagnosis.is_outlier, before.is_left_out),
            stuck=on_all_rows(diagnosis.stuck * self.is_automatic, before.stuck),
            deviations=deviations,
        )
        has_same_rows = treatment.has_rows_of(before)
        if has_same_rows and not fit.is_exhaustive:
            treatment = replace(treatment, fillers=before.fillers)
        runs = sample.take(diagnosis.is_in_run)
        if before.expected is not None:
            self._runs = runs if has_same_rows else None
        runs = runs if len(runs) else self._runs or runs
        if self.is_automatic and len(runs):  # a model of the noise would only excuse those
            treatment = replace(treatment, noise=self._problem.noise[self._name])
        elif self.is_automatic and before.noise.has_level and fit.is_exhaustive and _are_counts(kept, diagnosis):
            treatment = replace(treatment, noise=Poisson())
        elif self.is_automatic and before.noise.has_level:
            may_depend = fit.is_exhaustive and bool(np.all(is_kept | diagnosis.is_outlier))
            structure = Structure() if self.is_misfit else _adopted(kept, diagnosis.structure, may_depend)
            expected = self._expected(fit, observed) if structure.size else None
            treatment = replace(treatment, noise=replace(before.noise, structure=structure), expected=expected)
        is_unsure = on_all_rows(diagnosis.is_unsure, np.zeros_like(seen))
        return Reading(kept, runs, diagnosis, is_unsure, treatment, may_be_noisy and deviations is None)

    def _examiner(self, fit: Fit, sample: Sample, before: Treatment, is_first: bool) -> Examiner:
        stated = sample.parts[0].deviations
        unit = 1.0 if stated is None else float(np.median(stated))
        spread = fit.unknowns.scales.stabilised[self._name].spread / unit
        rounding = last_digit(sample.values) / 2 / unit if before.noise.is_additive else 0.0
        powers = (1.0, 0.5) if before.noise.is_additive else (1.0, 0.5, -0.5, -1.0)
        return Examiner(
            chance=limits.FALSE_FEATURE / len(self._problem.measured),
            powers=powers if stated is None else (),
            least=max(rounding, max(fit.error, limits.NO_NOISE) * spread),
            gross=spread * (limits.RESOLUTION if fit.is_exhaustive else limits.NETWORK_MISS),
            may_stick=self.is_automatic and fit.is_exhaustive and before.noise.has_level,
            floor=0.0 if fit.is_exhaustive else NETWORK_FLOOR,
            is_hasty=is_first and fit.is_exhaustive,
        )

    def _ties(self, sample: Sample, rows: Mask) -> Ints:
        """Those of one time, or on the edge of a field, are what the conditions make them.

        Whoever has marked some values as censored on one side has marked them all.
        """
        tied = ties(sample.values[rows])
        for side in np.unique(tied[tied != 0]):
            if any(part.censoring is not None and side in part.censoring for part in sample.parts):
                tied[tied == side] = 0
                continue
            points = np.concatenate([part.points for part in sample.parts])[rows]
            own = points[tied == side]
            is_inner = np.all((own > points.min(axis=0)) & (own < points.max(axis=0)), axis=1)
            if not np.ptp(own[:, 0]) or (not self._problem.model.is_ode and np.count_nonzero(is_inner) < 2):
                tied[tied == side] = 0
        return tied

    def _expected(self, fit: Fit, observed: Observed) -> Floats:
        if observed.is_seen.all():
            return observed.sample.fitted
        fitted = fitted_values(self._problem, fit, self._name, np.ones_like(observed.is_seen))
        values = np.concatenate([series.values for _, series in series_of(self._problem, self._name)])
        return np.where(np.isnan(fitted), values, fitted)


def _adopted(sample: Sample, structure: Structure, may_depend: bool) -> Structure:
    """The part of a structure under which to fit. Where the equations miss, that stays plain least squares."""
    if not structure.size:
        return structure
    if structure.is_independent:
        return Structure() if credibility.is_mostly_misfit(sample.thinned(), structure) else structure
    if not credibility.is_dependence_noise(sample, structure):
        return Structure()
    return structure if may_depend else structure.without("correlation", "sharing")


def _are_counts(sample: Sample, diagnosis: Diagnosis) -> bool:
    """Whether Poisson's law, which has no level to estimate, explains whole numbers with the lower AIC."""
    law = Poisson()
    structure = diagnosis.structure
    if len(sample) < limits.FEW or not structure.is_independent or law.refuses(sample.values).any():
        return False
    deviance = np.sum(law.miss(sample.fitted, sample.values).values ** 2 + law.normaliser(sample.values, sample.values))
    sizes = sample.sizes(structure)
    # A density is comparable with the chance of a whole number only if it is no narrower than the step.
    deviations = np.maximum(sizes * rms(sample.table[:, -1] / sizes), 0.4)
    gaussian = np.sum((sample.table[:, -1] / deviations) ** 2 + np.log(2 * np.pi * deviations**2))
    return bool(deviance < gaussian + 2 * (1 + structure.size))
