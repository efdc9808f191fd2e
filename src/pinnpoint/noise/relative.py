"""Noise that is a share of the signal, so even in logarithms."""

import sympy as sp

from pinnpoint.noise.contract import NoiseModel
from pinnpoint.numerics import Floats, Mask


class Relative(NoiseModel):
    name = "relative"
    shares_level = True
    words = "relative, log-normal"
    label = "log(data / fit)"
    needs = "takes logarithms, but {name} is zero or less"

    def transform(self, value: sp.Expr) -> sp.Expr:
        return sp.log(value)

    def refuses(self, values: Floats) -> Mask:
        return values <= 0

    def floor(self, observed: Floats) -> Floats:
        return 1e-12 * observed

    def knee(self, observed: Floats) -> Floats:
        return 0.05 * observed
