"""The one compiler: SymPy expressions to functions of Python floats, NumPy arrays or JAX arrays.

The generated code holds only dummy names and the functions listed here. No text of the user's reaches it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, Literal, Protocol

import numpy as np
import sympy as sp
from sympy.printing.pycode import PythonCodePrinter

from pinnpoint.errors import InputError
from pinnpoint.model.calculus import Call
from pinnpoint.numerics import Orders

Backend = Literal["float", "numpy", "jax"]
TINY = 1e-100
SATURATED = 600.0  # the largest exponent

_NAMES = "log sqrt sin cos tan asin acos atan tanh asinh acosh atanh"


class Learned(Protocol):
    """A stand-in for an unknown function, whose weights are a slice of one vector."""

    def __call__(self, xp: Any, weights: Any, orders: Orders, *arguments: Any) -> Any: ...


class Positive(sp.Function):
    """Its argument, held above zero."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.Heaviside(self.args[0] - TINY, 1)


def guard(expression: sp.Expr) -> sp.Expr:
    """Keep roots and logarithms defined where a trial solution dips just below zero."""

    def needs_guard(node: sp.Basic) -> bool:
        is_partial = isinstance(node, sp.log) or (node.is_Pow and not node.exp.is_Integer)
        return bool(is_partial and node.args[0].free_symbols and not isinstance(node.args[0], Positive))

    return expression.replace(needs_guard, lambda node: node.func(Positive(node.args[0]), *node.args[1:]))


def partial_derivative(expression: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """A partial derivative, away from any jump."""
    if not expression.has(variable):
        return sp.S.Zero
    return guard(expression).diff(variable).replace(sp.DiracDelta, lambda *_: sp.S.Zero)


def compile_expressions(
    expressions: Sequence[sp.Expr],
    groups: Sequence[Sequence[sp.Symbol]],
    backend: Backend,
    functions: Mapping[str, Learned] | None = None,
) -> Callable[..., list[Any]]:
    """A function of one sequence of values for each group of symbols, and then of the unknown functions' weights."""
    namespace, xp = _namespace(backend)
    arguments = [[sp.Symbol(f"v{i}_{j}", real=True) for j in range(len(group))] for i, group in enumerate(groups)]
    renamed = {old: new for pair in zip(groups, arguments, strict=True) for old, new in zip(*pair, strict=True)}
    weights = sp.Symbol("weights")

    def bind(call: Call) -> sp.Expr:
        learned = (functions or {})[call.name]
        orders = call.orders
        name = f"call{len(namespace)}"
        namespace[name] = lambda w, *values: learned(xp, w, orders, *values)
        return sp.Function(name)(weights, *call.arguments)

    body = [guard(sp.S(e)).xreplace(renamed) for e in expressions]
    stray = set().union(*(e.free_symbols for e in body)) - set(renamed.values())
    if stray:
        raise InputError(f"Unknown names in an expression: {', '.join(sorted(map(str, stray)))}.")
    calls = {call: bind(call) for e in body for call in e.atoms(Call)}
    while any(e.has(Call) for e in body):
        body = [e.xreplace(calls) for e in body]
    signature = [*arguments, weights] if functions is not None else arguments
    return sp.lambdify(signature, body, modules=[namespace], printer=_Printer(), cse=True, docstring_limit=0)


class _Printer(PythonCodePrinter):
    """Prints every function under its SymPy name, which the namespace then supplies."""

    def _print(self, expr: Any, **settings: Any) -> str:
        if isinstance(expr, sp.Min | sp.Max):
            first, *rest = expr.args
            return f"{type(expr).__name__}({self._print(first)}, {self._print(expr.func(*rest))})"
        if isinstance(expr, sp.Function):
            return f"{type(expr).__name__}({', '.join(map(self._print, expr.args))})"
        if isinstance(expr, sp.Float | sp.NumberSymbol):
            return repr(float(expr))
        return str(super()._print(expr, **settings))

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        if expr.exp.is_Integer and 2 <= expr.exp <= 16 and expr.base.has(sp.exp, sp.cosh, sp.sinh):
            return f"product({self._print(expr.base)}, {expr.exp})"
        if expr.exp.is_Integer and 3 <= expr.exp <= 16:
            return f"power({self._print(expr.base)}, {expr.exp})"
        return f"(({self._print(expr.base)})**({self._print(expr.exp)}))"


def _power(x: Any, n: int) -> Any:
    """By squaring, which is ten times as fast as NumPy's power."""
    return x if n == 1 else x * _power(x, n - 1) if n % 2 else _power(x * x, n // 2)


def _namespace(backend: Backend) -> tuple[dict[str, Any], Any]:
    xp: Any
    special: Any
    if backend == "float":
        xp = math
        special = math
        lowest = min
        highest = max
    else:
        if backend == "jax":
            xp = import_module("jax.numpy")
            special = import_module("jax.scipy.special")
        else:
            xp = np
            special = import_module("scipy.special")
        lowest = xp.minimum
        highest = xp.maximum
    return {
        **{name: getattr(xp, name) for name in _NAMES.split()},
        # So that 1/(1 + exp(x)) and 1/cosh(x) are zero far from a narrow feature, and so are their derivatives.
        "exp": lambda x: xp.exp(lowest(x, SATURATED)),
        "cosh": lambda x: xp.cosh(lowest(abs(x), SATURATED)),
        "sinh": lambda x: xp.sinh(highest(lowest(x, SATURATED), -SATURATED)),
        "Grouped": lambda x: x,
        "erf": special.erf,
        "erfc": special.erfc,
        "Abs": abs,
        "power": pow if backend == "float" else _power,
        "product": _power,  # a float's power raises an error where its product is merely infinite
        "Min": lowest,
        "Max": highest,
        "Positive": lambda x: highest(x, TINY),
        "sign": lambda x: 1.0 * (x > 0) - 1.0 * (x < 0),
        "Heaviside": lambda x, at_zero=0.5: 1.0 * (x > 0) + at_zero * (x == 0),
    }, (np if xp is math else xp)
