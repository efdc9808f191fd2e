"""Formulas in text, as SymPy expressions and NumPy functions."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from pinnpoint.numerics import Floats


def parse(text: str) -> sp.Expr:
    # SymPy has its own meanings for names such as beta, N and I.
    names = set(re.findall(r"\b[A-Za-z_]\w*\b(?!\s*\()", text)) - {"pi", "E"}
    return sp.sympify(text, {name: sp.Symbol(name) for name in names})


def function(expression: sp.Expr, arguments: Sequence[str | sp.Symbol]) -> Callable[..., Floats]:
    """Its values have the shape of the first argument, and are NaN where the expression is undefined."""
    compiled = sp.lambdify([sp.Symbol(a) if isinstance(a, str) else a for a in arguments], expression, "scipy")

    def evaluate(*values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return compiled(*values) + np.zeros_like(values[0])

    return evaluate
