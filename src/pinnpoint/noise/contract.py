"""What a noise model says: on which scale the noise has one size, and which quantities share that size."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import compile_expressions, partial_derivative
from pinnpoint.numerics import Floats, Mask, stack

_VALUE = symbol("value")


class NoiseModel:
    """A residual is h(fit) - h(data), where h is the variance-stabilising transform."""

    name: ClassVar[str]
    shares_level: ClassVar[bool] = False  # one level serves all quantities
    label: ClassVar[str] = "data - fit"  # of a plot of the residuals
    needs: ClassVar[str] = ""  # completes "noise = NAME ...", to say why a value is refused

    def transform(self, value: sp.Expr) -> sp.Expr:
        return value

    def refuses(self, values: Floats) -> Mask:
        return np.zeros(len(values), bool)

    def floor(self, observed: Floats) -> Floats | float:
        """The least that a trial's prediction counts as."""
        return -np.inf

    def residual(self, predicted: sp.Expr, observed: sp.Expr) -> sp.Expr:
        """For networks, which need a pull back from anywhere."""
        return self.transform(predicted) - self.transform(observed)

    @property
    def is_additive(self) -> bool:
        return self.transform(_VALUE) is _VALUE

    def stabilised(self, values: Floats) -> Floats:
        return values if self.is_additive else stack(_compiled(self.transform(_VALUE))(values[None]), len(values))[0]

    def derivative(self, values: Floats) -> Floats:
        """Of the transform."""
        return stack(_compiled(self.transform(_VALUE))(values[None]), len(values))[1]


@lru_cache
def _compiled(transform: sp.Expr) -> Callable[..., list[Any]]:
    return compile_expressions([transform, partial_derivative(transform, _VALUE)], [[_VALUE]], "numpy")
