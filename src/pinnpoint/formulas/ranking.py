"""Choice among formulas, by the Bayesian information criterion with a guard against fitting numerical error."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.inference.misfit import Misfit

MATERIAL = 0.5  # the share of the unexplained pattern that a further constant must remove
LEAST_PRICE = 6.5
ROUNDING = 1e-9  # of a cost of one; below it lies the error of the integrations


@dataclass(frozen=True)
class Criterion:
    """On clean data the plain criterion rewards any term that mimics the error of the networks, or of the scheme
    that made the data. That error shows as physics residual and as a pattern in the misfit, so a constant has to
    earn a share of both on top of its usual price.
    """

    count: int  # of observations
    noise: float  # the part of the cost that looks like noise
    unexplained: float  # the rest
    doubt: float = 0.0  # an error of the costs themselves

    @classmethod
    def of(cls, misfits: Mapping[str, Misfit], cost: float, least_noise: float = 0.0) -> "Criterion":
        """From a good fit. One that follows the noise would understate it, so it is taken as at least `least_noise`."""
        noise = sum(misfit.cost * (1 - min(misfit.pattern, 0.999)) for misfit in misfits.values())
        return cls(sum(misfit.count for misfit in misfits.values()), max(noise, least_noise), max(cost - noise, 0))

    def after(self, gain: float) -> "Criterion":
        """As it would be once a better formula had lowered the cost by so much. A little of a large gain is doubted."""
        gain = max(gain, 0)
        noise = max(self.noise - max(gain - self.unexplained, 0), 0.8 * self.noise)
        return Criterion(self.count, noise, max(self.unexplained - gain, 0), self.doubt + 1e-4 * gain)

    @property
    def price(self) -> float:
        """Of a constant. With few observations, the many candidates call for more than the usual logarithm."""
        return max(float(np.log(self.count)), LEAST_PRICE)

    @property
    def unit(self) -> float:
        return self.noise / self.count + (MATERIAL * (self.unexplained + self.doubt) + ROUNDING) / self.price

    def __call__(self, cost: Any, complexity: Any) -> Any:
        return cost / self.unit + self.price * complexity

    def rank(self, candidates: Iterable[Candidate]) -> list[tuple[float, Candidate]]:
        """Each form once, with its score above the best one's."""
        ranked: dict[Any, tuple[float, Candidate]] = {}
        scored = sorted(((self(c.cost, c.complexity), c) for c in candidates), key=lambda pair: pair[0])
        for score, candidate in scored:
            ranked.setdefault(candidate.form, (float(score - scored[0][0]), candidate))
        return list(ranked.values())
