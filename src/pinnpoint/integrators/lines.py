"""The method of lines, for diffusive equations in one space coordinate whose conditions are all stated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import factorial

import numpy as np
import sympy as sp

from pinnpoint.integrators.stepping import Stepper, Target
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.model.first_order import FirstOrder
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats, Ints
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.problem import Experiment

STENCIL = 5  # nodes, for fourth-order differences
MOST_STORED = 30_000_000  # values of a state that one integration keeps


@dataclass(frozen=True)
class Posed:
    """A problem in the form that the method of lines takes."""

    rates: tuple[sp.Expr, ...]
    initial: tuple[sp.Expr, ...]
    edges: tuple[tuple[int, int, sp.Expr], ...]  # a node (0 or -1), the state that it fixes, and the condition


def pose(model: Model, system: FirstOrder, experiment: Experiment) -> Posed | None:
    """None unless each state has its initial profile and, if it diffuses, one condition at each end or a period."""
    if len(model.coordinates) != 2 or system.axis != "t" or len(system.variables) != len(model.states):
        return None
    if model.inside is not None:
        return None
    space = model.coordinates[1]
    domain = experiment.domain
    initial = {}
    edges = {}
    for expression, face, _ in experiment.conditions(model):
        expression = system.reduce(expression)
        involved = sorted(partials([expression], model.states), key=lambda partial: len(unpack(partial)[1]))
        state, axes = unpack(involved[-1])
        factor = expression.diff(involved[-1])
        ends = [
            node
            for node, end in ((0, domain.low), (-1, domain.high))
            if abs(face.low[1] - end[1]) <= domain.tolerance[1]
        ]
        if face.size[1] and face.high[0] == experiment.start and len(involved) == 1 and not axes and factor.is_number:
            initial[state] = -expression.xreplace({involved[0]: sp.S.Zero}) / factor
        elif face.size[0] and ends and len(axes) < 2 and (ends[0], state) not in edges:
            edges[ends[0], state] = expression
        else:
            return None
    orders = {state: model.order(state, space) for state in model.states}
    needed = {(node, s) for node in (0, -1) for s in model.states if orders[s] and space not in model.periodic}
    if set(initial) != set(model.states) or set(edges) != needed or not set(orders.values()) <= {0, 2}:
        return None
    found = tuple((node, model.states.index(state), condition) for (node, state), condition in edges.items())
    return Posed(system.rates, tuple(initial[state] for state in model.states), found)


class Lines:
    def __init__(
        self, unknowns: Unknowns, index: int, system: FirstOrder, posed: Posed, intervals: int, tolerance: float
    ) -> None:
        self._unknowns = unknowns
        self._system = system
        self._posed = posed
        self.tolerance = tolerance
        self._model = unknowns.problem.model
        self._experiment = unknowns.problem.experiments[index]
        domain = self._experiment.domain
        self._is_periodic = bool(self._model.periodic)
        self.region = domain.between(0, self._experiment.start, np.inf)
        self.constraints = list[tuple[Target, str]]()
        self.intervals = intervals
        self._gap = domain.size[1] / intervals
        self._nodes = domain.low[1] + self._gap * np.arange(intervals + 1 - self._is_periodic)
        if self._is_periodic:
            # Taken alternately from both ends, a ring's neighbours stay close and its Jacobian stays banded.
            self._nodes = np.column_stack([self._nodes, self._nodes[::-1]]).ravel()[:intervals]
        self._sizes = np.array([unknowns.scales.of(state) for state in self._model.states])
        self._stepper = Stepper(unknowns, index, [*posed.rates, *(edge for _, _, edge in posed.edges)], self._sizes)
        self._natural = unknowns.natural[unknowns.columns(index)]

    def predict(self, targets: Sequence[Target], constants: Floats, sensitivities: bool) -> list[Floats]:
        # Perturbed copies share every time step with the original, so their differences are smooth.
        steps = 1e-6 * np.maximum(np.abs(constants), 1e-3 * self._natural)
        copies = np.vstack([constants, constants + np.diag(steps)] if sensitivities else [constants]).T[..., None]
        times, position = np.unique(np.concatenate([points[:, 0] for _, points in targets]), return_inverse=True)
        if len(times) > 1 and len(times) * copies.shape[1] * len(self._nodes) > MOST_STORED:
            return self._by_halves(targets, times[len(times) // 2], constants, sensitivities)
        path = self._integrate(copies, times)
        tables = []
        for (expression, points), when in zip(
            targets, np.split(position, np.cumsum([len(p) for _, p in targets])), strict=False
        ):
            nodes, weights = self._stencils(points[:, 1])
            near = path[when[:, None], :, nodes].transpose(2, 0, 1, 3)
            values = np.zeros(near.shape[:2])
            values += self._evaluator([self._system.reduce(expression)], weights, points, copies)(near)[0]
            tables.append(np.vstack([values[:1], (values[1:] - values[0]) / steps[: len(values) - 1, None]]).T)
        return tables

    def _by_halves(
        self, targets: Sequence[Target], middle: float, constants: Floats, sensitivities: bool
    ) -> list[Floats]:
        tables: list[Floats] = [np.empty((len(points), 1 + sensitivities * len(constants))) for _, points in targets]
        for is_early in (True, False):
            chosen = [(points[:, 0] < middle) == is_early for _, points in targets]
            halves = [(expression, points[own]) for (expression, points), own in zip(targets, chosen, strict=True)]
            for table, own, half in zip(tables, chosen, self.predict(halves, constants, sensitivities), strict=True):
                table[own] = half
        return tables

    def _integrate(self, copies: Floats, times: Floats) -> Floats:
        """As (times, copies, nodes, states)."""
        posed = self._posed
        states = self._model.states
        shape = (copies.shape[1], len(self._nodes), len(states))
        nodes, weights = self._stencils(self._nodes)
        points = np.column_stack([np.full(len(self._nodes), self._experiment.start), self._nodes])
        first = np.zeros(shape)
        space = self._model.coordinates[1]
        for state, profile in enumerate(self._evaluator(posed.initial, weights, points, copies)(first[:, nodes])):
            first[..., state] = profile
        diffusivities = [
            partial_derivative(rate, symbol(state, space * 2)) for rate, state in zip(posed.rates, states, strict=True)
        ]
        if any(np.min(d) < 0 for d in self._evaluator(diffusivities, weights, points, copies)(first[:, nodes])):
            return np.full((len(times), *shape), np.nan)  # diffusion backwards in time has no solution

        evaluate = self._evaluator(posed.rates, weights, points, copies)
        settle = self._settler(copies)

        def rates(flat: Floats, time: float) -> Floats:
            change = np.empty(shape)
            for state, rate in enumerate(evaluate(settle(flat.reshape(shape), time)[:, nodes], time)):
                change[..., state] = rate
            for node, state, _ in posed.edges:
                change[:, node, state] = 0
            return change.ravel()

        band = STENCIL * len(states) - 1
        floor = np.broadcast_to(0.1 * self.tolerance * self._sizes, shape).ravel()
        path = self._stepper.run(rates, first, times, ml=band, mu=band, rtol=self.tolerance, atol=floor)
        return np.array([settle(v, t) if t > self._experiment.start else v for v, t in zip(path, times, strict=True)])

    def _settler(self, copies: Floats) -> Callable[[Floats, float], Floats]:
        """A function that gives the edge nodes the values at which their conditions hold, by Newton's method."""
        edges = self._posed.edges
        states = self._model.states
        space = self._model.coordinates[1]
        if not edges:
            return lambda values, _: values
        points = np.column_stack([np.zeros(2), self._nodes[[0, -1]]])
        corrections = []
        nodes, weights = self._stencils(points[:, 1])
        for node, state, condition in edges:
            own = (
                partial_derivative(condition, symbol(states[state], space * k)) * float(weights[k, node, node])
                for k in range(2)
            )
            corrections.append(-condition / sum(own))
        is_linear = all(
            not partials([partial_derivative(condition, p)], states) and unpack(p)[0] == states[state]
            for _, state, condition in edges
            for p in partials([condition], states)
        )
        correct = self._evaluator(corrections, weights, points, copies)

        def settle(values: Floats, time: float) -> Floats:
            values = values.copy()
            for node, state, _ in edges:
                values[:, node, state] = values[:, -2 if node else 1, state]
            for _ in range(1 if is_linear else 5):
                for (node, state, _), correction in zip(edges, correct(values[:, nodes], time), strict=True):
                    values[:, node, state] += correction[:, node]
            return values

        return settle

    def _evaluator(
        self, expressions: Sequence[sp.Expr], weights: Floats, points: Floats, copies: Floats
    ) -> Callable[..., list[Floats]]:
        """A function of the states around the points, as (copies, points, stencil, states), and perhaps of a time."""
        pointwise = Pointwise(expressions, self._unknowns)
        function = pointwise.function
        known = pointwise.known(self._experiment, points).T.copy()
        reads = [(self._model.states.index(n), weights[len(axes)]) for n, axes in map(unpack, pointwise.partials)]
        has_inputs = bool(partials(expressions, self._model.inputs))

        def evaluate(near: Floats, time: float | None = None) -> list[Floats]:
            if time is not None:
                known[0] = time
                if has_inputs:
                    known[:] = pointwise.known(self._experiment, known[:2].T).T
            return function([np.vecdot(near[..., state], own) for state, own in reads], known, copies, ())

        return evaluate

    def _stencils(self, places: Floats) -> tuple[Ints, Floats]:
        """The nodes around each place, and their weights for each order of derivative."""
        along = (places - self._experiment.domain.low[1]) / self._gap
        count = len(self._nodes)
        first = np.round(along).astype(int) - STENCIL // 2
        near = (first if self._is_periodic else np.clip(first, 0, count - STENCIL))[:, None] + np.arange(STENCIL)
        taylor = (near - along[:, None])[..., None] ** np.arange(STENCIL) / [factorial(k) for k in range(STENCIL)]
        weights = np.linalg.inv(taylor).transpose(1, 0, 2) / self._gap ** np.arange(STENCIL)[:, None, None]
        return np.argsort(self._nodes)[near % count], weights
