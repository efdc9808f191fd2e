"""Equations solved for their highest derivatives along the first coordinate, as an integrator needs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.model import Model


@dataclass(frozen=True)
class FirstOrder:
    variables: tuple[sp.Symbol, ...]  # each state and its derivatives below the highest
    rates: tuple[sp.Expr, ...]
    axis: str

    def reduce(self, expression: sp.Expr) -> sp.Expr:
        """The expression without the highest derivatives."""
        pairs = zip(map(unpack, self.variables), self.rates, strict=True)
        return expression.xreplace({symbol(name, axes + self.axis): rate for (name, axes), rate in pairs})


def phase_variables(model: Model) -> tuple[sp.Symbol, ...]:
    """What the equations need initial values for."""
    axis = model.coordinates[0]
    return tuple(symbol(state, axis * k) for state in model.states for k in range(model.order(state, axis)))


def stated_variables(conditions: Sequence[sp.Expr], variables: Sequence[sp.Symbol]) -> dict[int, sp.Symbol]:
    """Which variable each initial condition fixes, by the condition's position. A further one fixes none."""
    involved = [sorted(filter(condition.has, variables), key=str) for condition in conditions]
    fixed: dict[int, sp.Symbol] = {}
    # Those that name fewer go first: beside S = 5, it is I that S + I = 9 states.
    for index in sorted(range(len(conditions)), key=lambda index: len(involved[index])):
        free = [variable for variable in involved[index] if variable not in fixed.values()]
        if free:
            fixed[index] = free[-1]
    return fixed


def first_order(model: Model) -> FirstOrder | None:
    """None unless the equations are linear in their highest derivatives, and can be solved for them."""
    axis = model.coordinates[0]
    if not all(model.order(state, axis) for state in model.states):
        return None
    system = _solve(model.equations, phase_variables(model), axis)
    if system is None:
        return None
    used = [
        *system.rates,
        *(q.expression for q in model.quantities.values()),
        *(c.expression for c in model.conditions),
    ]
    left = {partial for partial in partials(map(system.reduce, used), model.states) if axis in unpack(partial)[1]}
    return system if left <= set(system.variables) else None


@lru_cache(maxsize=64)
def _solve(equations: tuple[sp.Expr, ...], variables: tuple[sp.Symbol, ...], axis: str) -> FirstOrder | None:
    raised = [symbol(name, axes + axis) for name, axes in map(unpack, variables)]
    highest = [partial for partial in raised if partial not in variables]
    mass = sp.Matrix([[equation.diff(partial) for partial in highest] for equation in equations])
    if mass.has(*highest):
        return None
    rest = sp.Matrix([-equation.xreplace(dict.fromkeys(highest, sp.S.Zero)) for equation in equations])
    try:
        solved = dict(zip(highest, mass.LUsolve(rest), strict=True))
    except sp.matrices.exceptions.NonInvertibleMatrixError:
        return None
    return FirstOrder(variables, tuple(solved.get(partial, partial) for partial in raised), axis)
