"""Expressions as JSON trees. Only the nodes listed here are ever built, and SymPy is never handed text."""

import math
from typing import Any

import sympy as sp

from pinnpoint.model.calculus import Call, symbol, unpack
from pinnpoint.model.elementary import Grouped, exponential

_NAMES = (
    "Add Mul Pow Abs Min Max Heaviside DiracDelta sign exp log erf erfc "
    "sin cos tan cot asin acos atan sinh cosh tanh coth asinh acosh atanh"
)
_OPERATIONS = {name.lower(): getattr(sp, name) for name in _NAMES.split()}
_CONSTANTS = {"pi": sp.pi, "e": sp.E}
LARGEST_POWER = 10_000  # SymPy works out a whole power of a whole number exactly, however long that takes


def as_tree(node: sp.Expr) -> Any:
    if node.is_Rational:
        return ["ratio", node.p, node.q]
    if node.is_Float:
        return float(node)
    if node.is_Symbol:
        return ["name", *unpack(node)] if node.is_real else ["argument", node.name]
    if isinstance(node, Grouped):
        return as_tree(node.args[0])
    if isinstance(node, Call):
        return ["call", node.name, list(node.orders), *map(as_tree, node.arguments)]
    return [type(node).__name__.lower() if node.args else str(node).lower(), *map(as_tree, node.args)]


def from_tree(tree: Any) -> sp.Expr:
    match tree:
        case float(number) if math.isfinite(number):
            return sp.Float(number)
        case ["ratio", int(above), int(below)] if below > 0:
            return sp.Rational(above, below)
        case ["name", str(name), str(axes)]:
            return symbol(name, axes)
        case ["argument", str(name)]:
            return sp.Symbol(name)
        case ["call", str(name), list(orders), *arguments] if all(type(order) is int for order in orders):
            return Call(name, orders, *map(from_tree, arguments))
        case [str(name)] if name in _CONSTANTS:
            return _CONSTANTS[name]
        case [str(name), *branches] if name in _OPERATIONS:
            arguments = [from_tree(branch) for branch in branches]
            if name == "pow" and arguments[-1].is_Rational and abs(arguments[-1]) > LARGEST_POWER:
                arguments[-1] = sp.Float(arguments[-1])
            if name == "exp":
                return exponential(*arguments)
            # Comparing the arguments of a long Min takes SymPy seconds.
            return _OPERATIONS[name](*arguments, evaluate=name not in ("min", "max"))
    raise ValueError(f"{str(tree)[:40]!r} is no expression")
