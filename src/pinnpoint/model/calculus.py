"""Symbols for states' derivatives and for unknown functions, and the chain rule over them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sympy as sp

from pinnpoint.numerics import Orders, shift


def symbol(name: str, axes: str = "") -> sp.Symbol:
    """A name's symbol, or that of its derivative along `axes`. No typed name can hold the separator."""
    return sp.Symbol(f"{name}|{''.join(sorted(axes))}" if axes else name, real=True)


def unpack(partial: sp.Symbol) -> tuple[str, str]:
    """The inverse of `symbol`."""
    name, _, axes = partial.name.partition("|")
    return name, axes


def spell(partial: sp.Symbol) -> str:
    return partial.name.replace("|", "_")


def orders_of(partial: sp.Symbol, coordinates: Sequence[str]) -> Orders:
    return tuple(unpack(partial)[1].count(axis) for axis in coordinates)


def partials(expressions: Iterable[sp.Expr], names: Collection[str]) -> list[sp.Symbol]:
    """The symbols in the expressions that stand for the named fields or their derivatives."""
    found = {s for expression in expressions for s in expression.free_symbols if unpack(s)[0] in names}
    return sorted(found, key=str)


class Call(sp.Expr):
    """An unknown function, or one of its partial derivatives, at some arguments."""

    is_commutative = is_real = True
    is_number = False

    def __new__(cls, name: Any, orders: Any, *arguments: sp.Expr) -> "Call":
        return sp.Expr.__new__(cls, sp.core.symbol.Str(str(name)), sp.Tuple(*orders), *arguments)

    @property
    def name(self) -> str:
        return str(self.args[0])

    @property
    def orders(self) -> Orders:
        return tuple(int(n) for n in self.args[1])

    @property
    def arguments(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[2:])

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return sp.Add(
            *(
                Call(self.name, shift(self.orders, i), *self.arguments) * argument.diff(variable)
                for i, argument in enumerate(self.arguments)
            )
        )


def differentiate(expression: sp.Expr, axis: str, fields: Collection[str]) -> sp.Expr:
    """The total derivative along an axis, where the named fields vary with every coordinate."""
    through_fields = (
        expression.diff(partial) * symbol(unpack(partial)[0], unpack(partial)[1] + axis)
        for partial in partials([expression], fields)
    )
    return sp.Add(expression.diff(symbol(axis)), *through_fields)
