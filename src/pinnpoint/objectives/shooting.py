"""Shooting: the misfit of an accurate integration of an ODE, with its derivatives by the sensitivity equations."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from scipy.integrate import ODEintWarning, odeint

from pinnpoint.model.calculus import orders_of, partials, symbol, unpack
from pinnpoint.model.compiler import TINY, compile_expressions, slope
from pinnpoint.model.first_order import FirstOrder
from pinnpoint.numerics import Floats
from pinnpoint.objectives.objective import Block
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Piece
from pinnpoint.problem.problem import Experiment

MOST_EVALUATIONS = 20_000  # for each length over which the data change, tenfold; a wild trial is given up


class Integrator:
    """One experiment's trajectory, as a function of the constants."""

    def __init__(self, unknowns: Unknowns, index: int, system: FirstOrder, tolerance: float) -> None:
        self.model, self.experiment = unknowns.problem.model, unknowns.problem.experiments[index]
        self._system, self._tolerance, scales = system, tolerance, unknowns.scales
        self._inputs = partials(system.rates, self.model.inputs)
        self._rates = self._compiled(system.rates, "float")
        self._sizes = np.array([scales.of(variable) for variable in system.variables])
        self._natural = unknowns.natural[unknowns.columns(index)]
        self._budget = MOST_EVALUATIONS * max(1, self.experiment.domain.size[0] / scales.lengths[index][0] / 10)

        # The first conditions that fix a variable at the start are solved for it. Any others become residuals.
        self.constraints: list[tuple[sp.Expr, float, str]] = []
        initial: list[sp.Expr] = []
        for expression, place, condition in self.experiment.conditions(self.model):
            reduced = system.reduce(expression)
            if place.low[0] == self.experiment.start and len(initial) < len(system.variables):
                initial.append(reduced)
            else:
                self.constraints.append((expression, float(place.low[0]), condition.text))
        self._initial = self._compiled(initial, "numpy")

        varying = [self.experiment.profiles[unpack(s)[0]] for s in self._inputs]
        gaps = [np.diff(profile.nodes[:, 0]).min() for profile in varying if len(profile.values) > 1]
        is_driven = any(rate.has(symbol(system.axis)) for rate in system.rates)
        span = self.experiment.domain.size[0]
        # An integrator that strides through a quiet stretch would step over a pulse.
        self._longest_step = max(min([*gaps, span / 200]), span / 5000) if gaps or is_driven else 0.0

    def evaluate(self, expressions: Sequence[sp.Expr], times: Floats, constants: Floats, slopes: bool) -> Floats:
        """As (times, expressions, columns): the value and, with `slopes`, its derivative by each constant."""
        return self.observe(expressions, times, self.trajectory(times, constants, slopes), constants)

    def observe(self, expressions: Sequence[sp.Expr], times: Floats, path: Floats, constants: Floats) -> Floats:
        table = self._table(self._compiled(list(map(self._system.reduce, expressions)), "numpy"), times, path[:, 0], constants)
        count = len(self._sizes)
        if path.shape[1] == 1:
            return table[..., :1]
        by_constants = table[..., 1 : count + 1] @ path[:, 1:].transpose(0, 2, 1) + table[..., count + 1 :]
        return np.concatenate([table[..., :1], by_constants], axis=-1)

    def trajectory(self, times: Floats, constants: Floats, slopes: bool) -> Floats:
        """As (times, rows, variables): the variables and, with `slopes`, their derivatives by each constant."""
        start = self._start(constants)[: len(constants) + 1 if slopes else 1]
        distinct, position = np.unique(times, return_inverse=True)
        before = distinct < self.experiment.start
        backward, forward = (self._integrate(start, t, constants) for t in (distinct[before][::-1], distinct[~before]))
        return np.concatenate([backward[::-1], forward])[position]

    def _start(self, constants: Floats) -> Floats:
        """Solve the initial conditions by Newton's method, which takes one step where they are linear."""
        count, time = len(self._sizes), np.array([self.experiment.start])
        for guess in (np.zeros(count), self._sizes):
            values = guess
            for _ in range(30):
                table = self._table(self._initial, time, values[None], constants)[0]
                try:
                    solved = -np.linalg.solve(table[:, 1 : count + 1], np.delete(table, np.s_[1 : count + 1], axis=1))
                except np.linalg.LinAlgError:
                    break
                values = values + solved[:, 0]
                if np.all(np.abs(solved[:, 0]) <= 1e-12 * np.abs(values)):
                    return np.vstack([values, solved[:, 1:].T])
        return np.full((len(constants) + 1, count), np.nan)

    def _integrate(self, start: Floats, times: Floats, constants: Floats) -> Floats:
        failed = np.full((len(times), *start.shape), np.nan)
        if not len(times) or not np.isfinite(start).all():
            return failed
        values_only, with_slopes, _ = self._rates
        count, numbers, calls, origin = len(self._sizes), constants.tolist(), 0, self.experiment.start
        profiles = [(self.experiment.profiles[unpack(s)[0]], orders_of(s, self.model.coordinates)) for s in self._inputs]
        steady = None if any(len(p.values) > 1 for p, _ in profiles) else [float(p.at(times[:1, None], o)[0]) for p, o in profiles]

        def call(function: Callable[..., list[Any]], y: Floats, elapsed: float) -> list[float]:
            nonlocal calls
            if (calls := calls + 1) > self._budget:
                raise OverflowError
            time = origin + elapsed
            inputs = steady if steady is not None else [float(p.at(np.array([[time]]), o)[0]) for p, o in profiles]
            return function(y[:count].tolist(), numbers, [time, *inputs])

        def augmented(y: Floats, elapsed: float) -> Floats:
            table = np.array(call(with_slopes, y, elapsed)).reshape(-1, count)
            table[count + 1 :] += y[count:].reshape(-1, count) @ table[1 : count + 1]
            table[count] = table[0]
            return table[count:].ravel()

        def stiffness(y: Floats, elapsed: float) -> Floats:
            return np.kron(np.eye(len(start)), np.array(call(with_slopes, y, elapsed)).reshape(-1, count)[1 : count + 1].T)

        # A small start that grows must be followed closely; so must its sensitivities, if less so.
        floor = np.where(start[0] != 0, np.minimum(np.abs(start[0]), 1e-2 * self._sizes), 1e-2 * self._sizes)
        per_row = np.append(1, 1e2 / np.maximum(np.abs(constants), 1e-3 * self._natural))[: len(start)]
        with warnings.catch_warnings():
            warnings.simplefilter("error", ODEintWarning)
            try:
                path = odeint(
                    augmented if len(start) > 1 else lambda y, elapsed: call(values_only, y, elapsed),
                    start.ravel(),
                    np.append(0.0, times - origin),
                    Dfun=stiffness,
                    rtol=self._tolerance,
                    atol=self._tolerance * np.outer(per_row, floor).ravel() + TINY,
                    hmax=self._longest_step,
                    mxstep=10**6,
                )
            except (ArithmeticError, ValueError, ODEintWarning):
                return failed
        return np.reshape(path[1:], failed.shape)

    def _compiled(self, expressions: Sequence[sp.Expr], backend: str) -> Any:
        inputs = tuple(partials(expressions, self.model.inputs))
        groups = self._system.variables, self.model.constants, (symbol(self._system.axis), *inputs)
        return *_with_slopes(tuple(expressions), groups, backend), inputs

    def _table(self, compiled: Any, times: Floats, variables: Floats, constants: Floats) -> Floats:
        """As (times, expressions, columns): the value, and its partial derivatives by the variables and constants."""
        _, with_slopes, inputs = compiled
        with np.errstate(all="ignore"):
            found = with_slopes(variables.T, constants, [times, *self.experiment.inputs_at(inputs, times[:, None], self.model)])
        table = np.empty((len(found), len(times)))
        for row, entry in zip(table, found, strict=True):
            row[:] = entry
        return table.reshape(1 + len(self._sizes) + len(constants), -1, len(times)).T


@lru_cache(maxsize=512)
def _with_slopes(expressions: tuple[sp.Expr, ...], groups: Any, backend: Any) -> tuple[Callable[..., list[Any]], ...]:
    slopes = [slope(expression, by) for by in (*groups[0], *groups[1]) for expression in expressions]
    return tuple(compile_expressions(found, groups, backend) for found in (expressions, [*expressions, *slopes]))


@dataclass(frozen=True, eq=False)
class OdeSolution:
    integrator: Integrator
    shared: Floats

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        return self.integrator.evaluate(expressions, points[:, 0], self.shared, slopes=False)[..., 0]


class Shooting:
    shape = (0, 0)

    def __init__(self, integrator: Integrator, data: Sequence[Block], unknowns: Unknowns) -> None:
        self.integrator, self.blocks = integrator, list(data)
        self._relative = unknowns.problem.noise == "relative"
        found = [block.series for block in data if block.series]
        self._targets = [(integrator.model.quantities[s.name].expression, s.points[:, 0]) for s in found]
        for expression, time, text in integrator.constraints:
            self.blocks.append(Block("condition", text, np.array([1e3 / unknowns.scales.variation(expression)])))
            self._targets.append((expression, np.array([time])))
        self._times = np.concatenate([times for _, times in self._targets])
        self._starts = np.cumsum([len(times) for _, times in self._targets])[:-1]

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        return self._rows(shared, slopes=False)[:, 0]

    def jacobian(self, weights: Floats, shared: Floats) -> tuple[Floats, list[Piece]]:
        return self._rows(shared, slopes=True)[:, 1:], []

    def _rows(self, constants: Floats, slopes: bool) -> Floats:
        paths, rows = np.split(self.integrator.trajectory(self._times, constants, slopes), self._starts), []
        for block, (expression, times), path in zip(self.blocks, self._targets, paths, strict=True):
            table = self.integrator.observe([expression], times, path, constants)[:, 0]
            if block.series and self._relative:
                predicted = np.maximum(table[:, :1], 1e-12 * block.series.values[:, None])
                table = np.column_stack([np.log(predicted[:, 0] / block.series.values), table[:, 1:] / predicted])
            elif block.series:
                table[:, 0] -= block.series.values
            rows.append(table * block.weights[:, None])
        return np.concatenate(rows)
