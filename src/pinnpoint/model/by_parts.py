"""Equations as sums of derivatives of derivative-free terms, so that integration by parts leaves no derivative."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from pinnpoint.model.calculus import differentiate, partials, symbol, unpack
from pinnpoint.model.model import Model

MOST_PEELS = 12  # a term such as v*u_x would be passed back and forth for ever


class Divergence(NamedTuple):
    """factor * (the derivative of `inner` along `axes`)"""

    factor: sp.Expr  # of constants alone
    axes: str
    inner: sp.Expr


def by_parts(equation: sp.Expr, model: Model) -> list[Divergence] | None:
    """None if some term is no derivative of anything, as u_x^2 is not."""
    varying = partials([equation], {*model.states, *model.inputs, *model.coordinates})
    found = []
    for factor, inner in _by_factor(equation, varying).items():
        peeled = _peeled(inner, model.states, (*model.states, *model.inputs))
        if peeled is None:
            return None
        for axes, part in peeled:
            for term in sp.Add.make_args(part):
                number, term = term.as_coeff_Mul()
                found.append(Divergence(number * factor, axes, term))
    return found


def _by_factor(expression: sp.Expr, varying: Collection[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in summands(expression):
        constant, rest = term.as_independent(*varying, as_Add=False)
        number, factor = constant.as_coeff_Mul()
        groups[factor] = groups.get(factor, sp.S.Zero) + number * rest
    return groups


def summands(expression: sp.Expr) -> list[sp.Expr]:
    """Products multiplied out. Powers and functions stay whole, so that they are evaluated as they were written."""
    if expression.is_Add:
        return [term for part in expression.args for term in summands(part)]
    terms = [sp.S.One]
    for factor in sp.Mul.make_args(expression):
        terms = [left * right for left in terms for right in (summands(factor) if factor.is_Add else [factor])]
    return terms


@lru_cache(maxsize=256)
def _peeled(expression: sp.Expr, states: tuple[str, ...], fields: tuple[str, ...]) -> list[tuple[str, sp.Expr]] | None:
    """Take off the highest derivative as that of something lower, until none is left."""
    found: list[tuple[str, sp.Expr]] = []
    for _ in range(MOST_PEELS):
        derivatives = [p for p in partials([expression], states) if unpack(p)[1]]
        if not derivatives:
            return [*found, ("", expression)] if expression != 0 else found
        highest = max(derivatives, key=lambda partial: len(unpack(partial)[1]))
        state, axes = unpack(highest)
        coefficient = expression.diff(highest)
        lower = symbol(state, axes[:-1])
        if coefficient.has(highest) or not coefficient.is_polynomial(lower):
            return None
        potential = sp.Poly(coefficient, lower).integrate().as_expr() if coefficient.has(lower) else coefficient * lower
        inside = _peeled(potential, states, fields)
        if inside is None:
            return None
        found += [("".join(sorted(own + axes[-1])), part) for own, part in inside]
        expression = _difference(expression, differentiate(potential, axes[-1], fields))
    return None


def _difference(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """Without the terms that cancel but for rounding."""
    ours, theirs = (sp.expand(side).as_coefficients_dict() for side in (left, right))
    pairs = {term: (ours.get(term, 0), theirs.get(term, 0)) for term in {*ours, *theirs}}
    return sp.Add(*((a - b) * term for term, (a, b) in pairs.items() if abs(a - b) > 1e-9 * abs(a)))
