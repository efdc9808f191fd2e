"""What a noise model says: how likely each observation is, given the fitted value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import compile_expressions, partial_derivative
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Floats, Ints, Mask, stack

_VALUE = symbol("value")


class Miss(NamedTuple):
    """Of some observations. Each residual, over its standard deviation and squared, is its share of -2 log L."""

    values: Floats
    derivative: Floats  # by the fitted value
    information: Floats  # the root of the Fisher information on the fitted value, times the standard deviation


@dataclass(frozen=True)
class NoiseModel:
    """By default h(data) is Gaussian about h(fit), where h is `transform`. Other laws override what follows it."""

    name: ClassVar[str]
    words: ClassVar[str] = "Gaussian"
    shares_level: ClassVar[bool] = False  # one level serves all the quantities that have this model
    has_level: ClassVar[bool] = True  # if not, the law itself sets the size of the noise, and residuals have size one
    label: ClassVar[str] = "data - fit"  # of a plot of the residuals
    needs: ClassVar[str] = ""  # completes "noise = NAME ...", to say why a value is refused

    structure: Structure = Structure()  # noqa: RUF009 (frozen)
    dispersion: float = 0.0  # of a law that has one

    def transform(self, value: sp.Expr) -> sp.Expr:
        """To the scale on which the noise is even."""
        return value

    def refuses(self, values: Floats) -> Mask:
        return np.zeros(len(values), bool)

    def floor(self, observed: Floats) -> Floats | float:
        """The least that a fitted value counts as."""
        return -np.inf

    def knee(self, observed: Floats) -> Floats | float:
        """Networks need a pull back from anywhere, so below this their residual goes on as a straight line."""
        return -np.inf

    def miss(self, fitted: Floats, observed: Floats) -> Miss:
        fitted = np.maximum(fitted, self.floor(observed))
        derivative = self.derivative(fitted)
        return Miss(self.stabilised(fitted) - self.stabilised(observed), derivative, derivative)

    def tail(self, fitted: Floats, limits: Floats, sides: Ints, deviations: Floats) -> tuple[Floats, Floats]:
        """z and dz/d(fit), where Φ(z) is the chance of a value below (side -1) or above (+1) its limit."""
        miss = self.miss(fitted, limits)
        return sides * miss.values / deviations, sides * miss.derivative / deviations

    def normaliser(self, observed: Floats, deviations: Floats) -> Floats:
        """What each observation adds to -2 log L besides its squared residual."""
        return np.log(2 * np.pi * (deviations / self.derivative(observed)) ** 2)

    def scores(self, fitted: Floats, observed: Floats) -> Floats:
        """Residuals that are exactly Gaussian where the model is right."""
        return self.miss(fitted, observed).values

    def fitted_to(self, fitted: Floats, observed: Floats) -> "NoiseModel":
        """With its likeliest dispersion."""
        return self

    def band(self, fitted: Floats, errors: Floats, deviations: Floats, quantile: float) -> tuple[Floats, Floats]:
        """The 95% band of a new measurement, about fitted values with these standard errors."""
        reach = quantile * np.hypot(deviations, errors * self.derivative(fitted))
        inverse = _compiled(_inverse(self.transform(_VALUE)))
        low, high = (inverse((self.stabilised(fitted) + sign * reach)[None])[0] for sign in (-1, 1))
        return low, high

    @property
    def is_additive(self) -> bool:
        return self.transform(_VALUE) is _VALUE

    @property
    def description(self) -> str:
        return ", ".join([self.words, *self.structure.words])

    def stabilised(self, values: Floats) -> Floats:
        return values if self.is_additive else stack(_compiled(self.transform(_VALUE))(values[None]), len(values))[0]

    def derivative(self, values: Floats) -> Floats:
        """Of the transform."""
        if self.is_additive:
            return np.ones(len(values))
        return stack(_compiled(self.transform(_VALUE))(values[None]), len(values))[1]


@lru_cache
def _compiled(transform: sp.Expr) -> Callable[..., list[Any]]:
    return compile_expressions([transform, partial_derivative(transform, _VALUE)], [[_VALUE]], "numpy")


@lru_cache
def _inverse(transform: sp.Expr) -> sp.Expr:
    value = sp.Dummy()
    return sp.solve(transform.xreplace({_VALUE: value}) - _VALUE, value)[-1]
