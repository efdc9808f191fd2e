"""An accurate integration of an ODE, with its derivatives in the constants by the sensitivity equations."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.integrators.stepping import Stepper, Target
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.compiler import TINY, Backend, compile_expressions, partial_derivative
from pinnpoint.model.first_order import FirstOrder, stated_variables
from pinnpoint.numerics import Floats, cut, stack
from pinnpoint.objective.unknowns import Unknowns


class Trajectory:
    region = Box(np.array([-np.inf]), np.array([np.inf]))

    def __init__(self, unknowns: Unknowns, index: int, system: FirstOrder, tolerance: float) -> None:
        self._model = unknowns.problem.model
        self._experiment = unknowns.problem.experiments[index]
        self._sizes = np.array([unknowns.scales.of(variable) for variable in system.variables])
        self._system = system
        self.tolerance = tolerance
        self._stepper = Stepper(unknowns, index, system.rates, self._sizes)
        self._natural = unknowns.natural[unknowns.columns(index)]
        # The conditions at the start are solved for the variables. Any others become residuals.
        conditions = list(self._experiment.conditions(self._model))
        start = self._experiment.start
        initial = [e if place.low[0] == start else sp.S.Zero for e, place, _ in conditions]
        stated = stated_variables(initial, system.variables)
        self._initial = tuple(initial[index] for index in sorted(stated))
        self.constraints = [
            ((e, place.low[None]), c.text) for i, (e, place, c) in enumerate(conditions) if i not in stated
        ]
        self._is_linear = _is_linear(self._initial, system)
        # A constant that says when something jumps acts through a delta function, which sensitivities miss.
        jumps = [jump for rate in system.rates for jump in rate.atoms(sp.Heaviside, sp.sign)]
        self._abrupt = [i for i, c in enumerate(self._model.constants) if any(jump.has(c) for jump in jumps)]

    def predict(self, targets: Sequence[Target], constants: Floats, slopes: bool) -> list[Floats]:
        times, position = np.unique(np.concatenate([points[:, 0] for _, points in targets]), return_inverse=True)
        first = self.start(constants)[: len(constants) + 1 if slopes else 1]
        before = times < self._experiment.start
        backward, forward = (self._integrate(first, part, constants) for part in (times[before][::-1], times[~before]))
        paths = cut(np.concatenate([backward[::-1], forward])[position], (len(points) for _, points in targets))
        tables = []
        count = len(self._sizes)
        for (expression, points), path in zip(targets, paths, strict=True):
            table = self.table((expression,), points, path[:, 0], constants)[:, 0]
            through_variables = np.einsum("pv,pcv->pc", table[:, 1 : count + 1], path[:, 1:])
            tables.append(np.hstack([table[:, :1], through_variables + table[:, count + 1 : count + len(first)]]))
        for column in self._abrupt if slopes else ():
            step = (
                1e-3 * max(abs(constants[column]), 0.1 * self._natural[column]) * (np.arange(len(constants)) == column)
            )
            ahead, behind = (self.predict(targets, constants + sign * step, False) for sign in (1, -1))
            for table, high, low in zip(tables, ahead, behind, strict=True):
                table[:, 1 + column] = (high - low)[:, 0] / (2 * step[column])
        return tables

    def start(self, constants: Floats) -> Floats:
        """The variables, then their derivatives by each constant, by Newton's method."""
        count = len(self._sizes)
        point = np.array([[self._experiment.start]])
        for guess in (np.zeros(count), self._sizes):
            values = guess
            for _ in range(30):
                table = self.table(self._initial, point, values[None], constants)[0]
                try:
                    solved = -np.linalg.solve(table[:, 1 : count + 1], np.delete(table, np.s_[1 : count + 1], axis=1))
                except np.linalg.LinAlgError:
                    break
                values = values + solved[:, 0]
                if self._is_linear or np.all(np.abs(solved[:, 0]) <= 1e-12 * np.abs(values)):
                    return np.vstack([values, solved[:, 1:].T])
        return np.full((len(constants) + 1, count), np.nan)

    def _integrate(self, first: Floats, times: Floats, constants: Floats) -> Floats:
        """As (times, rows, variables), with the rows of `first`."""
        if not len(times):
            return np.zeros((0, *first.shape))
        plain, with_slopes, inputs = self._compiled(self._system.rates, "float")
        count = len(self._sizes)
        numbers = constants.tolist()

        def inputs_at(time: float) -> list[float]:
            return [float(v[0]) for v in self._experiment.inputs_at(inputs, np.array([[time]]), self._model)]

        varies = any(len(self._experiment.profiles[unpack(s)[0]].values) > 1 for s in inputs)
        steady = inputs_at(self._experiment.start)

        def rates(values: Floats, time: float, function: Callable[..., list[Any]] = plain) -> list[float]:
            return function(values[:count].tolist(), numbers, [time, *(inputs_at(time) if varies else steady)])

        def augmented(values: Floats, time: float) -> Floats:
            table = np.array(rates(values, time, with_slopes), float).reshape(-1, count)
            table[count + 1 :] += values[count:].reshape(-1, count) @ table[1 : count + 1]
            table[count] = table[0]
            return table[count:].ravel()

        def stiffness(values: Floats, elapsed: float) -> Floats:
            table = np.array(rates(values, self._experiment.start + elapsed, with_slopes)).reshape(-1, count)
            return np.kron(np.eye(len(first)), table[1 : count + 1].T)

        # A small start that grows must be followed closely; so must its sensitivities, if less so.
        floor = np.where(first[0] != 0, np.minimum(np.abs(first[0]), 1e-2 * self._sizes), 1e-2 * self._sizes)
        per_row = np.append(1, 1e2 / np.maximum(np.abs(constants), 1e-3 * self._natural))[: len(first)]
        absolute = self.tolerance * np.outer(per_row, floor).ravel() + TINY
        function = augmented if len(first) > 1 else rates
        return self._stepper.run(function, first, times, Dfun=stiffness, rtol=self.tolerance, atol=absolute)

    def _compiled(self, expressions: tuple[sp.Expr, ...], backend: Backend) -> Any:
        return _compile(expressions, self._system, self._model.constants, self._model.inputs, backend)

    def table(self, expressions: tuple[sp.Expr, ...], points: Floats, variables: Floats, constants: Floats) -> Floats:
        """As (points, expressions, columns): the value, and its partial derivatives by the variables and constants."""
        _, with_slopes, inputs = self._compiled(expressions, "numpy")
        with np.errstate(all="ignore"):
            known = [points[:, 0], *self._experiment.inputs_at(inputs, points, self._model)]
            found = with_slopes(variables.T, constants, known)
        return stack(found, len(points)).reshape(-1, len(expressions), len(points)).T


@lru_cache(maxsize=64)
def _is_linear(conditions: tuple[sp.Expr, ...], system: FirstOrder) -> bool:
    return not any(
        partial_derivative(system.reduce(c), v).has(*system.variables) for c in conditions for v in system.variables
    )


@lru_cache(maxsize=512)
def _compile(
    expressions: tuple[sp.Expr, ...], system: FirstOrder, constants: Any, input_names: tuple[str, ...], backend: Backend
) -> tuple[Callable[..., list[Any]], Callable[..., list[Any]], list[sp.Symbol]]:
    """The expressions, the same followed by their partial derivatives, and the inputs that both take."""
    reduced = [system.reduce(expression) for expression in expressions]
    inputs = partials(reduced, input_names)
    groups = system.variables, constants, (symbol(system.axis), *inputs)
    slopes = [partial_derivative(expression, by) for by in (*system.variables, *constants) for expression in reduced]
    return (
        compile_expressions(reduced, groups, backend),
        compile_expressions([*reduced, *slopes], groups, backend),
        inputs,
    )
