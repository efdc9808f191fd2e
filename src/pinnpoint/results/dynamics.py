"""The fitted ODEs as a dynamical system, to be started from anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from pinnpoint.data.domain import Box
from pinnpoint.errors import InputError, suggest
from pinnpoint.integrators.stepping import Stepper
from pinnpoint.model.calculus import spell
from pinnpoint.model.first_order import first_order
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.results.prediction import Predictor, as_points

TOLERANCE = 1e-10


class RightHandSide:
    """dy/dt = f(t, y). An equation of higher order adds the lower derivatives to y, as in `u`, `u_t`."""

    def __init__(self, predictor: Predictor) -> None:
        if not predictor.model.is_ode:
            raise InputError("This is a PDE. Solve it under other conditions with pinnpoint.solve(result, ...).")
        system = first_order(predictor.model)
        if system is None:
            raise InputError("The equations cannot be solved for their highest derivatives, so not integrated.")
        self.variables = [spell(variable) for variable in system.variables]
        self._predictor = predictor
        self._system = system
        self._experiment = predictor.unknowns.problem.experiments[predictor.index]
        self._unknowns = replace(predictor.unknowns, networks=predictor.tangents)
        self._rates = Pointwise(system.rates, self._unknowns)

    def __call__(self, t: float, y: ArrayLike) -> Floats:
        """`y` has a row for each variable, and may have further axes."""
        y = np.asarray(y, float)
        if y.shape[:1] != (len(self.variables),):
            raise InputError(f"y must hold {', '.join(self.variables)}, in that order.")
        rows = y.reshape(len(y), -1).T
        return self._table(self._rates, np.full((len(rows), 1), t), rows, self._predictor.constants).T.reshape(y.shape)

    def _table(self, pointwise: Pointwise, points: Floats, variables: Floats, constants: Floats) -> Floats:
        used = [self._system.variables.index(partial) for partial in pointwise.partials]
        return pointwise(variables[:, used], pointwise.known(self._experiment, points), constants)


@dataclass(frozen=True, eq=False)
class _Simulation:
    rhs: RightHandSide
    start: float
    initial: Floats  # NaN for a variable that starts on the fitted solution
    fitted: StateFunction
    constants: Floats
    is_fitted: Floats  # one for each constant that the user did not set, and else zero

    region = Box(np.array([-np.inf]), np.array([np.inf]))

    def moved(self, weights: Floats, shared: Floats) -> "_Simulation":
        constants = self.constants + shared * self.is_fitted
        return replace(self, fitted=self.fitted.moved(weights, shared), constants=constants)

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        system = self.rhs._system
        first = self.initial
        if np.isnan(first).any():
            first = np.where(np.isnan(first), self.fitted.evaluate(system.variables, np.array([[self.start]])), first)
        times, position = np.unique(points[:, 0], return_inverse=True)
        backward = times[times < self.start][::-1]
        forward = times[times >= self.start]
        path = np.concatenate([self._integrate(first, backward)[::-1], self._integrate(first, forward)])
        pointwise = Pointwise([system.reduce(e) for e in expressions], self.rhs._unknowns)
        return self.rhs._table(pointwise, points, path[position], self.constants)

    def _integrate(self, first: Floats, times: Floats) -> Floats:
        rhs = self.rhs
        first = first.reshape(1, -1)
        unknowns = rhs._unknowns
        index = rhs._predictor.index
        ends = np.append(times, self.start)
        run = replace(rhs._experiment, start=self.start, domain=Box(ends.min(keepdims=True), ends.max(keepdims=True)))
        unknowns = replace(unknowns, problem=replace(unknowns.problem, experiments=(run,) * (index + 1)))
        sizes = np.array([unknowns.scales.of(variable) for variable in rhs._system.variables])

        def rates(values: Floats, time: float) -> Floats:
            return rhs._table(rhs._rates, np.array([[time]]), values[None], self.constants)[0]

        floor = TOLERANCE * np.minimum(np.where(first[0] == 0, np.inf, np.abs(first[0])), 1e-2 * sizes)
        stepper = Stepper(unknowns, index, rhs._system.rates, sizes)
        return stepper.run(rates, first, times, rtol=TOLERANCE, atol=floor)[:, 0]


def simulate(
    predictor: Predictor,
    initial: Mapping[str, float],
    parameters: Mapping[str, float],
    times: Mapping[str, ArrayLike],
    band: bool,
) -> dict[str, Floats]:
    rhs = RightHandSide(predictor)
    points = as_points(times, predictor.model.coordinates)[0]
    first = _ordered(initial, rhs.variables, "variable")
    changed = np.full(len(predictor.constants), np.nan)
    driving = [*rhs._system.rates, *(quantity.expression for quantity in predictor.model.quantities.values())]
    names = [c.name if any(e.has(c) for e in driving) else None for c in predictor.model.constants]
    changed[: len(names)] = _ordered(parameters, names, "fitted parameter")
    if np.isnan(first).any() and not predictor.solution.region.contains(points[0]):
        raise InputError(f"The fitted solution is not known at that start. Give all of {', '.join(rhs.variables)}.")
    constants = np.where(np.isnan(changed), predictor.constants, changed)
    simulation = _Simulation(rhs, float(points[0, 0]), first, predictor.solution, constants, 1.0 * np.isnan(changed))
    found = replace(predictor, solution=simulation).states(times, band)
    if all(np.isnan(found[state]).any() for state in predictor.model.states):
        raise InputError("The solution from these values runs away or is undefined. Try a shorter span.")
    return found


def _ordered(given: Mapping[str, float], names: Sequence[str | None], noun: str) -> Floats:
    """NaN where a name is not given."""
    if not isinstance(given, Mapping):
        raise InputError(f"Give each {noun} by its name, in a dict.")
    for name, value in given.items():
        if name not in names:
            hint = suggest(str(name), filter(None, names), f"{noun}s")
            raise InputError(f"'{name}' is no {noun} of the equations. {hint}")
        if not isinstance(value, int | float | np.integer | np.floating) or not np.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {value!r}.")
    return np.array([given.get(name or "", np.nan) for name in names], float)
