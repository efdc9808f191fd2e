"""An accurate integration of an ODE y' = f(t, y, θ), with its sensitivities S = ∂y/∂θ.

Between switches, S' = f_y S + f_θ. Where f jumps from f⁻ to f⁺ at a time τ, S jumps by (f⁻ - f⁺) dτ/dθ. On a surface
g(t, y, θ) = 0, dτ/dθ = -(g_y S + g_θ) / (g_t + g_y f⁻).
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.integrators.contract import Prediction, Target
from pinnpoint.integrators.stepping import Dynamics, Guards, Path, Stepper
from pinnpoint.integrators.switches import SLIDING, regime, switched, with_roots_switched
from pinnpoint.model.calculus import orders_of, partials, symbol, unpack
from pinnpoint.model.compiler import TINY, Backend, compile_expressions, partial_derivative
from pinnpoint.model.first_order import FirstOrder, stated_variables
from pinnpoint.numerics import Floats, cut, stack
from pinnpoint.objective.unknowns import Unknowns

MOST_DENSE = 100  # equations. SciPy's banded LSODA takes up to seven times as many steps on a stiff system

Function = Callable[[Floats, float], list[float]]  # of the variables and the time


class Trajectory:
    region = Box(np.array([-np.inf]), np.array([np.inf]))

    def __init__(
        self,
        unknowns: Unknowns,
        index: int,
        system: FirstOrder,
        tolerance: float,
        origin: tuple[float, Floats] | None = None,
    ) -> None:
        """`origin` is a time and the variables there, in place of the conditions."""
        self.model = unknowns.problem.model
        self.experiment = unknowns.problem.experiments[index]
        self.system = system
        self.tolerance = tolerance
        self.sizes = np.array([unknowns.scales.of(variable) for variable in system.variables])
        self.natural = unknowns.natural[unknowns.columns(index)]
        self.switched = switched(system, self.model.inputs)
        self._networks = tuple(unknowns.networks.items())
        self._stepper = Stepper(unknowns, index, system.rates, self.sizes)
        self._origin = origin
        self._length = float(unknowns.scales.lengths[index][0])
        self._functions: dict[object, tuple[Callable[..., list[Any]], list[sp.Symbol]]] = {}
        # The conditions at the start are solved for the variables. Any others become residuals.
        conditions = list(self.experiment.conditions(self.model))
        initial = [e if place.low[0] == self.experiment.start else sp.S.Zero for e, place, _ in conditions]
        stated = stated_variables(initial, system.variables)
        self._initial = tuple(initial[index] for index in sorted(stated))
        self.constraints = [
            ((e, place.low[None]), c.text) for i, (e, place, c) in enumerate(conditions) if i not in stated
        ]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_functions": {}}  # compiled code cannot be pickled

    def predict(
        self, targets: Sequence[Target], constants: Floats, *, sensitivities: bool = False, is_trial: bool = False
    ) -> Prediction:
        times = np.concatenate([points[:, 0] for _, points in targets])
        times, position = (
            (times, slice(None)) if np.all(times[1:] > times[:-1]) else np.unique(times, return_inverse=True)
        )
        start, first = self._origin or (self.experiment.start, self.start(constants))
        first = np.atleast_2d(first)[: len(constants) + 1 if sensitivities else 1]
        earlier = times[times < start][::-1]
        backward = self._integrate(first, start, earlier, constants, -1, is_trial)
        forward = self._integrate(first, start, times[len(earlier) :], constants, 1, is_trial)
        whole = np.concatenate([backward.values[::-1], forward.values])[position]
        count = len(self.sizes)
        tables = []
        for (expression, points), path in zip(targets, cut(whole, (len(p) for _, p in targets)), strict=True):
            table = self.table((expression,), points, path[:, 0], constants, sensitivities)[:, 0]
            if sensitivities:
                through_variables = np.einsum("pv,pcv->pc", table[:, 1 : count + 1], path[:, 1:])
                table = np.hstack([table[:, :1], through_variables + table[:, count + 1 :]])
            table[np.isnan(path[:, 0, 0])] = np.nan
            tables.append(table)
        return Prediction(tables, " ".join(filter(None, [backward.failure, forward.failure])))

    def _integrate(
        self, first: Floats, start: float, times: Floats, constants: Floats, direction: int, is_trial: bool
    ) -> Path:
        if not len(times):
            return Path(np.zeros((0, *first.shape)))
        floor = self._floor(first[0], start, constants)
        path = self._stepper.run(
            _Ode(self, first, floor, constants, direction), first, start, times, constants, is_trial
        )
        if not path.failure or len(first) == 1:
            return path
        # A root's derivative has no bound at zero, which a tank that runs dry reaches. It is then made a switch.
        other = copy(self)
        other.switched = switched(with_roots_switched(self.system, tuple(self.sizes.tolist())), self.model.inputs)
        if other.switched == self.switched:
            return path
        return self._stepper.run(
            _Ode(other, first, floor, constants, direction), first, start, times, constants, is_trial
        )

    def _floor(self, first: Floats, start: float, constants: Floats) -> Floats:
        """Below which each variable needs no relative accuracy.

        A small start that grows in proportion must be followed closely. One that is driven away from zero need not be.
        """
        sizes = np.abs(first)
        if np.any((sizes > 0) & (sizes < 1e-4 * self.sizes)):
            rates = self.table(self.system.rates, np.array([[start]]), first[None], constants, False)[0, :, 0]
            sizes = np.fmax(sizes, 1e-4 * np.abs(rates) * self._length)
        return np.where(first != 0, np.minimum(sizes, 1e-2 * self.sizes), 1e-2 * self.sizes)

    def start(self, constants: Floats) -> Floats:
        """The variables, then their derivatives by each constant, by Newton's method."""
        count = len(self.sizes)
        point = np.array([[self.experiment.start]])
        is_linear = _is_linear(self._initial, self.system)
        for guess in (np.zeros(count), self.sizes):
            values = guess
            for _ in range(30):
                table = self.table(self._initial, point, values[None], constants)[0]
                try:
                    solved = -np.linalg.solve(table[:, 1 : count + 1], table[:, [0, *range(count + 1, table.shape[1])]])
                except np.linalg.LinAlgError:
                    break
                values = values + solved[:, 0]
                if is_linear or np.all(np.abs(solved[:, 0]) <= 1e-12 * np.abs(values)):
                    return np.vstack([values, solved[:, 1:].T])
        return np.full((len(constants) + 1, count), np.nan)

    def table(
        self,
        expressions: tuple[sp.Expr, ...],
        points: Floats,
        variables: Floats,
        constants: Floats,
        derivatives: bool = True,
    ) -> Floats:
        """As (points, expressions, columns): the value, and its partial derivatives by the variables and constants."""
        if (expressions, derivatives) not in self._functions:
            reduced = tuple(map(self.system.reduce, expressions))
            self._functions[expressions, derivatives] = self._compiled(reduced, (), "numpy", derivatives)
        function, inputs = self._functions[expressions, derivatives]
        count = len(self.model.constants)
        with np.errstate(all="ignore"):
            known = [points[:, 0], *self.experiment.inputs_at(inputs, points, self.model)]
            found = function(variables.T, constants[:count], known, (), constants[count:])
        return stack(found, len(points)).reshape(-1, len(expressions), len(points)).T

    def bound(
        self, expressions: tuple[sp.Expr, ...], constants: Floats, modes: list[float], derivatives: bool = False
    ) -> Function:
        """The same in Python's floats, at one point, in a flat list. It follows later changes of `modes`."""
        function, inputs = self._compiled(expressions, self.switched.modes, "float", derivatives)
        count = len(self.sizes)
        numbers = constants[: len(self.model.constants)].tolist()
        weights = constants[len(numbers) :]
        if not inputs:
            return lambda values, time: function(values[:count].tolist(), numbers, (time,), modes, weights)
        readers = [self.experiment.profiles[unpack(s)[0]].along_time(orders_of(s, [self.system.axis])) for s in inputs]
        return lambda values, time: function(
            values[:count].tolist(), numbers, [time, *[read(time) for read in readers]], modes, weights
        )

    def _compiled(
        self, expressions: tuple[sp.Expr, ...], modes: tuple[sp.Symbol, ...], backend: Backend, derivatives: bool
    ) -> tuple[Callable[..., list[Any]], list[sp.Symbol]]:
        names = self.system.variables, self.model.constants, self.system.axis, self.model.inputs, modes
        return _compile(expressions, names, self._networks, backend, derivatives)


class _Ode(Dynamics):
    """The variables, followed by their sensitivities to each constant if `first` has those."""

    def __init__(self, trajectory: Trajectory, first: Floats, floor: Floats, constants: Floats, direction: int) -> None:
        self._trajectory = trajectory
        self._constants = constants
        self._direction = direction
        self._rows, self._count = first.shape
        self._switched = trajectory.switched
        self._modes = [1.0] * len(self._switched.surfaces)
        self.band = self._count - 1 if first.size > MOST_DENSE else None
        self.rtol = trajectory.tolerance
        per_row = np.append(1, 1e2 / np.maximum(np.abs(constants), 1e-3 * trajectory.natural))[: self._rows]
        self.atol = self.rtol * np.outer(per_row, floor).ravel() + TINY
        self._enter()

    def _enter(self) -> None:
        """Take up the equations of the present modes."""
        self._regime = regime(self._switched, frozenset(i for i, mode in enumerate(self._modes) if mode == SLIDING))
        self._plain = self._bound(self._regime.rates)
        self.rates = self._plain
        self.jacobian = self._jacobian
        self._with_derivatives: Function = self._bind_derivatives
        if self._rows > 1:
            self.rates = self._augmented

    def _bound(self, expressions: tuple[sp.Expr, ...], derivatives: bool = False) -> Function:
        return self._trajectory.bound(expressions, self._constants, self._modes, derivatives)

    def _bind_derivatives(self, values: Floats, time: float) -> list[float]:
        """At their first use. Equations that are not stiff are solved without them."""
        self._with_derivatives = self._bound(self._regime.rates, True)
        return self._with_derivatives(values, time)

    def _augmented(self, values: Floats, time: float) -> Floats:
        count = self._count
        table = np.array(self._with_derivatives(values, time), float).reshape(-1, count)
        f_y = table[1 : count + 1]
        rates = table[count:]  # its later rows are f_θ
        rates[1:] += values[count:].reshape(-1, count).dot(f_y)
        rates[0] = table[0]
        return rates.ravel()

    def _jacobian(self, values: Floats, time: float) -> Floats:
        """f_y for every row. What the sensitivities owe to y is left out, which Newton's iteration can spare."""
        count = self._count
        f_y = np.array(self._with_derivatives(values, time)[count : count * (count + 1)]).reshape(count, count).T
        if self.band is None:
            return (np.eye(self._rows)[:, None, :, None] * f_y[:, None]).reshape(len(values), -1)
        rows, columns = np.indices(f_y.shape)
        packed = np.zeros((2 * count - 1, count))
        packed[rows - columns + self.band, columns] = f_y
        return np.tile(packed, self._rows)

    def restart(self, values: Floats, before: float, after: float, motion: Floats) -> Floats:
        earlier = self._plain(values, before)
        self._settle(values, after)
        return self._jumped(values, earlier, self._plain(values, after), motion)

    def guards(self, values: Floats, time: float) -> Guards | None:
        if not self._modes:
            return None
        self._settle(values, time)
        count = len(self._regime.guards)
        function = self._bound((*self._regime.guards, *self._regime.guard_rates))
        # Backwards in time, a push towards a surface is one away from it.
        signs = np.tile([1 if mode is None else self._direction for _, mode in self._regime.exits], 2)

        def at(values: Floats, time: float) -> tuple[Floats, Floats]:
            both = signs * function(values, time)
            return both[:count], both[count:]

        # A guard starts at zero but for rounding, which must not count as a crossing.
        slack = 1e-13 * self._sizes(self._regime.guards, values, time) + TINY
        is_peak = [self._switched.is_peak[index] for index, _ in self._regime.exits]
        return Guards(at, np.minimum(at(values, time)[0], 0) - slack, is_peak)

    def switch(self, guard: int, values: Floats, time: float) -> Floats:
        index, following = self._regime.exits[guard]
        if following is not None:  # sliding ends smoothly
            self._modes[index] = following
            self._enter()
            return values
        surface = self._switched.surfaces[index]
        approach = self._bound((self._switched.rate_of(surface, self._regime.rates),))
        earlier = self._plain(values, time)
        [speed] = approach(values, time)
        self._modes[index] = 1 - self._modes[index]
        [onward] = approach(values, time)
        if self._direction * onward * (2 * self._modes[index] - 1) < 0 and onward != speed:
            self._modes[index] = SLIDING
        self._enter()
        self._settle(values, time)
        if self._rows == 1 or not speed:
            return values
        g_y, g_theta = np.split(self._bound((surface,), True)(values, time)[1:], [self._count])
        motion = -(values[self._count :].reshape(-1, self._count) @ g_y + g_theta) / speed
        return self._jumped(values, earlier, self._plain(values, time), motion)

    def _jumped(self, values: Floats, earlier: list[float], later: list[float], motion: Floats) -> Floats:
        if self._rows == 1 or not motion.any():
            return values
        return values + np.outer(np.append(0, motion), np.subtract(earlier, later)).ravel()

    def _settle(self, values: Floats, time: float) -> None:
        """Set each mode by its side of the surface, unless the state lies on that. Inner switches come first."""
        surfaces = self._switched.surfaces
        if not surfaces:
            return
        near = 100 * self.rtol * self._sizes(surfaces, values, time)
        for index in range(len(surfaces)):
            level = self._bound(surfaces)(values, time)[index]
            if abs(level) > near[index]:
                self._modes[index] = float(level > 0)
        self._enter()
        if SLIDING in self._modes:
            for (index, following), push in zip(
                self._regime.exits, self._bound(self._regime.guards)(values, time), strict=True
            ):
                if following is not None and self._direction * push < 0:
                    self._modes[index] = following
            self._enter()

    def _sizes(self, expressions: tuple[sp.Expr, ...], values: Floats, time: float) -> Floats:
        """How much each would change if the variables changed by their sizes."""
        table = np.reshape(self._bound(expressions, True)(values, time), (-1, len(expressions)))
        return (np.abs(values[: self._count]) + 1e-2 * self._trajectory.sizes) @ np.abs(table[1 : self._count + 1])


@lru_cache(maxsize=64)
def _is_linear(conditions: tuple[sp.Expr, ...], system: FirstOrder) -> bool:
    derivatives = (partial_derivative(system.reduce(c), v) for c in conditions for v in system.variables)
    return not any(derivative.has(*system.variables) for derivative in derivatives)


@lru_cache(maxsize=1024)
def _compile(
    expressions: tuple[sp.Expr, ...], names: Any, networks: Any, backend: Backend, derivatives: bool
) -> tuple[Callable[..., list[Any]], list[sp.Symbol]]:
    """The expressions, perhaps followed by their partial derivatives, and the inputs that they take."""
    variables, constants, axis, input_names, modes = names
    inputs = partials(expressions, input_names)
    rows = list(expressions)
    if derivatives:
        rows += [partial_derivative(expression, by) for by in (*variables, *constants) for expression in expressions]
    groups = variables, constants, (symbol(axis), *inputs), modes
    return compile_expressions(rows, groups, backend, dict(networks)), inputs
