"""An ODE system solved for its highest derivatives, as an integrator needs it."""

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
        """The expression in terms of the variables alone."""
        pairs = zip(map(unpack, self.variables), self.rates, strict=True)
        return expression.xreplace({symbol(name, axes + self.axis): rate for (name, axes), rate in pairs})


def phase_variables(model: Model) -> tuple[sp.Symbol, ...]:
    """What an ODE needs initial values for."""
    axis = model.coordinates[0]
    return tuple(symbol(state, axis * k) for state in model.states for k in range(model.order(state, axis)))


def first_order(model: Model) -> FirstOrder | None:
    """None unless the equations are ODEs, linear in their highest derivatives and solvable for them."""
    if not model.is_ode or not all(model.order(state, model.coordinates[0]) for state in model.states):
        return None
    system = _solve(model.equations, phase_variables(model), model.coordinates[0])
    used = [*(q.expression for q in model.quantities.values()), *(c.expression for c in model.conditions)]
    if system is None or not set(partials(map(system.reduce, used), model.states)) <= set(system.variables):
        return None
    return system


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
