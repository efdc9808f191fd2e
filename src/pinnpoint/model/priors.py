"""What was known of a constant before the data."""

import math
import re
from dataclasses import dataclass

from pinnpoint.errors import InputError

_FORM = re.compile(r"\s*(normal|log-?normal)\s*\(([^,()]+),([^,()]+)\)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Prior:
    """The constant, or its logarithm, is Gaussian."""

    centre: float  # the median
    deviation: float
    is_logarithmic: bool

    @classmethod
    def read(cls, name: str, text: str) -> "Prior":
        advice = f'parameters.{name}: write the prior as "normal(mean, sd)" or "lognormal(median, sd of the logarithm)"'
        match = _FORM.fullmatch(text)
        try:
            prior = match and cls(float(match[2]), float(match[3]), match[1].lower() != "normal")
        except ValueError:
            prior = None
        if not prior or not math.isfinite(prior.centre + prior.deviation):
            raise InputError(f"{advice}, with two numbers.")
        if prior.deviation <= 0 or (prior.is_logarithmic and prior.centre <= 0):
            raise InputError(f"{advice}. The sd, and a median, must be above 0.")
        return prior

    def residual(self, value: float) -> tuple[float, float]:
        """In standard deviations, and its derivative."""
        if not self.is_logarithmic:
            return (value - self.centre) / self.deviation, 1 / self.deviation
        value = max(value, 1e-300)
        return math.log(value / self.centre) / self.deviation, 1 / (value * self.deviation)
