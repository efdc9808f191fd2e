"""All that one quantity's residuals show of its noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtri

from pinnpoint.inference import limits
from pinnpoint.inference.diagnosis import outliers
from pinnpoint.inference.diagnosis.outliers import Scores
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.inference.diagnosis.selection import select
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Ints, Mask, rms

HIGH_LEVERAGE = 0.5


@dataclass(frozen=True, eq=False)
class Diagnosis:
    structure: Structure
    is_outlier: Mask
    stuck: Ints  # 1 for a reading that is stuck at a ceiling, -1 at a floor, and else 0
    is_unsure: Mask  # outliers that the other rows predict so poorly that a linear test may misjudge them
    is_in_run: Mask  # gross misses that do not stand alone
    limit: float = np.inf  # in standard deviations, beyond which a row is an outlier


@dataclass(frozen=True)
class Examiner:
    chance: float  # of finding a feature that the noise does not have
    powers: tuple[float, ...]  # of the signal, with which the noise may grow
    least: float  # noise. Less is rounding, or the error of the solution
    gross: float  # the least miss that can be an outlier
    may_stick: bool
    floor: float  # the least noise against the largest, where it grows
    is_hasty: bool  # a row of high leverage is set aside on less evidence, to be judged by a fit without it

    def diagnose(self, sample: Sample, was_left_out: Mask, tied: Ints, is_exact: Mask, is_cleared: Mask) -> Diagnosis:
        """`tied` marks readings that may be stuck. Rows that are not `is_exact` are censored."""
        is_trusted = is_exact & ~was_left_out & (tied == 0)
        nothing = np.zeros(len(sample), bool)
        is_few = np.count_nonzero(is_trusted) <= (2 if len(sample.others) else sample.table.shape[1])
        if is_few or rms(sample.table[is_exact, -1]) <= self.least:
            return Diagnosis(Structure(), nothing, tied * 0, nothing, nothing)
        is_aside = is_exact & (~is_trusted | outliers.suspects(sample, is_trusted, 1.0 in self.powers)) & ~is_cleared
        stuck = tied
        is_in_run = nothing
        for _ in range(4):
            found = outliers.scores(sample, is_exact & ~is_aside, self._select, self.least, 1.0 in self.powers)
            is_doubted = self.is_hasty & ~was_left_out & (found.leverage > HIGH_LEVERAGE)
            limit = np.where(is_doubted, outliers.SUSPECT, found.limit)
            is_gross = (np.abs(found.values) > limit) & (np.abs(found.values) * found.deviations > self.gross)
            is_gross &= outliers.stand_out(sample, found, is_gross)
            stuck, is_stand_in = _sorted_ties(sample, tied, found, is_gross)
            is_miss = (is_aside & is_gross & (stuck == 0)) | is_stand_in
            is_outlier = outliers.isolated(sample, found, is_miss)
            is_in_run = is_in_run | (is_miss & ~is_outlier & (np.abs(found.values) > found.limit))
            following = is_outlier | (stuck != 0)
            if np.array_equal(following, is_aside):
                break
            is_aside = following
        for side in (-1, 1) if self.may_stick else ():
            # A single reading at an extreme shows no tie, but the fit to the others goes beyond it.
            row = int(np.argmax(side * sample.values))
            deleted = found.values[row] / np.sqrt(max(1 - found.leverage[row], 0.02))
            is_single = np.count_nonzero(sample.values == sample.values[row]) == 1
            is_short = side * deleted > max(-ndtri(limits.FALSE_FEATURE), self.gross / found.deviations[row])
            if is_single and is_short and is_exact[row] and not is_aside[row] and not found.structure.size:
                stuck[row] = side
        is_unsure = is_outlier & (found.leverage > HIGH_LEVERAGE)
        is_in_run = is_in_run & ~is_outlier & (stuck == 0)
        return Diagnosis(found.structure, is_outlier, stuck, is_unsure, is_in_run, found.limit)

    def _select(self, sample: Sample) -> Structure:
        if rms(sample.table[:, -1]) <= self.least:
            return Structure()
        return select(sample, self.chance, self.powers, self.least, self.floor)


def _sorted_ties(sample: Sample, tied: Ints, found: Scores, is_gross: Mask) -> tuple[Ints, Mask]:
    """Equal readings at an extreme are stuck, or stand in for a missing value, or are simply exact."""
    stuck = tied.copy()
    is_stand_in = np.zeros(len(tied), bool)
    for value in np.unique(sample.values[tied != 0]):
        is_tied = (sample.values == value) & (tied != 0)
        side = tied[is_tied][0]
        is_far = is_tied & is_gross & (side * found.values < 0)
        is_near = is_tied & ~is_far
        stuck[is_far] = 0
        # Stand-ins fall anywhere, so they are no more common among the rows whose fit is near their value.
        margins = side * (value - sample.fitted) / found.deviations
        is_close = is_near | (~is_tied & (margins < found.limit))
        share = is_far.sum() / max(int(np.sum(~is_close)), 1)
        is_scattered = bdtrc(np.count_nonzero(is_near) - 1, np.count_nonzero(is_close), share) > limits.STUCK
        if is_far.any() and is_scattered:
            stuck[is_tied] = 0
            is_stand_in |= is_tied
            continue
        # Where the fit lies at the value of a stuck reading, noise would put half of the readings beyond it.
        is_level = np.abs(margins) < limits.EXACT_READING
        if is_level[is_near].all() and np.count_nonzero(is_level & ~is_tied) < np.count_nonzero(is_near) / 4:
            stuck[is_tied] = 0
    return stuck, is_stand_in
