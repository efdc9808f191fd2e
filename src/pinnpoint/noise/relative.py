"""Noise that is a share of the signal, so even in logarithms."""

import sympy as sp

from pinnpoint.noise.contract import NoiseModel
from pinnpoint.numerics import Floats, Mask

KNEE = 0.05  # of the observed value


class Relative(NoiseModel):
    name = "relative"
    shares_level = True
    label = "log(data / fit)"
    needs = "takes logarithms, but {name} is zero or less"

    def transform(self, value: sp.Expr) -> sp.Expr:
        return sp.log(value)

    def refuses(self, values: Floats) -> Mask:
        return values <= 0

    def floor(self, observed: Floats) -> Floats:
        return 1e-12 * observed

    def residual(self, predicted: sp.Expr, observed: sp.Expr) -> sp.Expr:
        """Below the knee the logarithm goes on as a straight line."""
        ratio = predicted / observed
        return sp.log(sp.Max(ratio, KNEE)) + sp.Min(ratio, KNEE) / KNEE - 1
