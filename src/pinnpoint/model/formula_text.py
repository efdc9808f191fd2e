"""A lone expression in a function's arguments, such as a candidate term."""

from collections.abc import Sequence

import sympy as sp

from pinnpoint.model.calculus import Call, symbol
from pinnpoint.model.grammar import parse
from pinnpoint.model.names import Names
from pinnpoint.model.translation import Translator


def read_formula(text: str, label: str, arguments: Sequence[str]) -> tuple[sp.Expr, tuple[sp.Symbol, ...]]:
    """The expression and the arguments' symbols. Any other name in it is a constant."""
    line = parse(text, label)
    expression = Translator(Names(tuple(arguments), (), {}, (), arguments), {}, (), ()).scalar(line, line.tree)
    if expression.has(Call):
        raise line.error("a term cannot hold an unknown function.")
    return expression, tuple(map(symbol, arguments))
