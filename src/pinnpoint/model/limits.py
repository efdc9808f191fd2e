"""Limits on what a model may grow into once its derived quantities and derivatives are written out."""

import math
from typing import NamedTuple

import sympy as sp

MAX_ORDER = 4
MAX_EXPONENT = 1000
MAX_ARGUMENTS = 10
MAX_SIZE = 10_000  # numbers, names and operations in one expression
MAX_HEIGHT = 40
MAX_FUNCTION_DEPTH = 5  # SymPy's time can grow several times over with each level
MAX_DIFFERENTIATED = 20_000  # the total size of all that is differentiated, once for each variable in it

NOT_REAL = "this is not a finite real number."


class Refusal(Exception):
    """Why an expression cannot be used. Whoever knows its place in the text makes an InputError of it."""


class _Extent(NamedTuple):
    size: int
    height: int
    functions: int


class Budget:
    """Measures each distinct subexpression once, so that exponential growth is seen in linear time."""

    def __init__(self) -> None:
        self._extents: dict[sp.Basic, _Extent] = {}
        self._differentiated = 0

    def admit(self, expression: sp.Basic) -> _Extent:
        if expression in self._extents:
            return self._extents[expression]
        if expression in (sp.zoo, sp.I) or (expression.is_Number and not math.isfinite(expression)):
            raise Refusal(NOT_REAL)
        if expression.is_Pow and expression.exp.is_Number and abs(expression.exp) > MAX_EXPONENT:
            raise Refusal(f"exponents go up to {MAX_EXPONENT:,}.")
        sizes, heights, functions = zip((0, 0, 0), *map(self.admit, expression.args), strict=True)
        extent = _Extent(
            sum(sizes) + 1, max(heights) + 1, max(functions) + isinstance(expression, sp.core.function.Application)
        )
        for found, most, what in (
            (extent.size, MAX_SIZE, "parts"),
            (extent.height, MAX_HEIGHT, "levels of operations"),
            (extent.functions, MAX_FUNCTION_DEPTH, "functions inside one another"),
        ):
            if found > most:
                raise Refusal(f"written out in full, this has more than the limit of {most:,} {what}.")
        self._extents[expression] = extent
        return extent

    def charge_derivative(self, expression: sp.Expr, variables: int) -> None:
        self._differentiated += self.admit(expression).size * variables
        if self._differentiated > MAX_DIFFERENTIATED:
            raise Refusal("written out in full, the model's derivatives are past the limit on size.")
