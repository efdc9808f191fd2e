"""The fitted ODEs as a dynamical system, to be started from anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from pinnpoint.data.domain import Box
from pinnpoint.errors import InputError, suggest
from pinnpoint.integrators.contract import IntegratedSolution, Prediction
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.model.calculus import spell
from pinnpoint.model.first_order import FirstOrder, first_order
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.results.cautions import predict_with_cautions, why_missing
from pinnpoint.results.prediction import Band, Predictor, as_points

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
        used = [self._system.variables.index(partial) for partial in self._rates.partials]
        known = self._rates.known(self._experiment, np.full((len(rows), 1), t))
        return self._rates(rows[:, used], known, self._predictor.constants).T.reshape(y.shape)


@dataclass(frozen=True, eq=False)
class _Simulation:
    unknowns: Unknowns
    index: int
    system: FirstOrder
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
        return np.hstack(self.predict(expressions, points).tables)

    def predict(self, expressions: Sequence[sp.Expr], points: Floats) -> Prediction:
        first = self.initial
        if np.isnan(first).any():
            first = np.where(
                np.isnan(first), self.fitted.evaluate(self.system.variables, np.array([[self.start]])), first
            )
        trajectory = Trajectory(self.unknowns, self.index, self.system, TOLERANCE, (self.start, first))
        return IntegratedSolution(trajectory, self.constants).predict(expressions, points)


def simulate(
    predictor: Predictor,
    initial: Mapping[str, float],
    parameters: Mapping[str, float],
    times: Mapping[str, ArrayLike],
    band: Band,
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
    start = float(points[0, 0])
    is_fitted = 1.0 * np.isnan(changed)
    simulation = _Simulation(
        rhs._unknowns, predictor.index, rhs._system, start, first, predictor.solution, constants, is_fitted
    )
    predictor = replace(predictor, solution=simulation)
    failure = why_missing(predictor, points)
    if failure:
        raise InputError(f"{failure} Try a shorter span, or other values.")
    return predict_with_cautions(predictor, times, band, start)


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
