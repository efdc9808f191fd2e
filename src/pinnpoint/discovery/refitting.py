"""Candidate formulas put back into the equations, and fitted to the data by any method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.linearising import with_formulas
from pinnpoint.formulas.proposing import Proposal
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.halting import halted
from pinnpoint.inference.fit import Trial
from pinnpoint.methods.contract import Method
from pinnpoint.numerics import Floats

MOST_TRIED = 4  # candidates for each refit that is wanted, as one that cannot be fitted gives up its place
HOPELESS = 30.0  # a score above the best


class Refitter:
    """Where refits are cheap, several candidates get one and their costs rank them. Elsewhere only the best does."""

    def __init__(self, method: Method, earlier: Trial | None = None) -> None:
        self.method = method
        self.ranking: list[tuple[float, Candidate]] = []
        self._earlier = earlier
        self._fits: dict[Any, tuple[Candidate, Trial]] = {}
        self._tried: set[Any] = set()

    @property
    def best(self) -> Trial:
        return self._fits[self.ranking[0][1].form][1]

    def refit(self, proposal: Proposal) -> Linearised | None:
        """The linearisation about a new best fit. None if these candidates bring none."""
        known = {self.ranking[0][1].form} if self.ranking and self.method.refits > 1 else set(self._fits)
        wanted = self.method.refits
        for score, candidate in proposal.ranking[: MOST_TRIED * wanted if wanted > 1 else 1]:
            if wanted and ((score < HOPELESS and not halted()) or not self._fits or self.method.refits == 1):
                self.add(candidate, proposal.surrogate.constants_for(candidate))
                wanted -= candidate.form in self._fits
        if self.method.refits == 1:
            # A lesser formula must not win by default.
            self.ranking = [] if wanted else proposal.ranking
        while self.ranking and self.ranking[0][1].form not in known:
            try:
                return self.linearised(proposal.surrogate.samples)
            except np.linalg.LinAlgError:  # its solution is finite only at the data
                del self._fits[self.ranking[0][1].form]
                self.ranking = []
                self._rank()
        return None

    def add(self, candidate: Candidate, constants: Floats) -> None:
        if candidate.form in self._tried:
            return
        self._tried.add(candidate.form)
        unknowns, start = with_formulas(self.method.job.unknowns, constants, candidate)
        trial = self.method.trial(unknowns, start, self.best if self.ranking else self._earlier, candidate.cost)
        if trial is not None:
            self._fits[candidate.form] = candidate.refitted(trial.values, trial.end.cost), trial
            self._rank()

    def linearised(self, samples: Mapping[str, Floats]) -> Linearised | None:
        return self.method.linearise(*self._fits[self.ranking[0][1].form], samples)

    def _rank(self) -> None:
        least = min((trial for _, trial in self._fits.values()), key=lambda trial: trial.end.cost, default=None)
        criterion = least and self.method.criterion(least)
        if criterion:
            self.ranking = criterion.rank(candidate for candidate, _ in self._fits.values())
