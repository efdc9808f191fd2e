"""The method of lines, for diffusive equations in one space coordinate whose conditions are all stated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from pinnpoint.integrators.contract import Prediction, Target
from pinnpoint.integrators.grid import COARSEST, PER_CELL, Grid
from pinnpoint.integrators.stepping import Dynamics, Path, Stepper
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.model.first_order import FirstOrder
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats, cut
from pinnpoint.objective.pointwise import OBSERVED, Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.features import Features
from pinnpoint.problem.problem import Experiment

MOST_NODES = 400_000  # cells that the features need, times the intervals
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
        """`intervals` are those across the domain where the equations have no narrow feature."""
        self.intervals = intervals
        self.tolerance = tolerance
        self._unknowns = unknowns
        self._system = system
        self._posed = posed
        self._model = unknowns.problem.model
        self._experiment = unknowns.problem.experiments[index]
        self.region = self._experiment.domain.between(0, self._experiment.start, np.inf)
        self.constraints: list[tuple[Target, str]] = []
        self._sizes = np.array([unknowns.scales.of(state) for state in self._model.states])
        self._natural = unknowns.natural[unknowns.columns(index)]
        self._stepper = Stepper(unknowns, index, [*posed.rates, *(edge for _, _, edge in posed.edges)], self._sizes)
        # A measured profile is rough at every row. Refining the whole grid serves it better than pieces would.
        measured = [condition.profile for condition in self._model.conditions if condition.measured]
        written = [profile for profile in posed.initial if not partials([profile], measured)]
        self._features = Features([*posed.rates, *written], self._model, self._experiment, 1)

    def predict(
        self, targets: Sequence[Target], constants: Floats, *, sensitivities: bool = False, is_trial: bool = False
    ) -> Prediction:
        # Changed copies share every time step with the original, so their differences are smooth.
        steps = 1e-6 * np.maximum(np.abs(constants), 1e-3 * self._natural)
        changes = np.vstack([0 * steps, np.diag(steps)] if sensitivities else [0 * steps])
        mesh = self._features.mesh(constants, self.region.low[1], self.region.high[1]).simplified(COARSEST // PER_CELL)
        if mesh.counts.sum() * self.intervals > MOST_NODES * (1 if is_trial else 8):
            tables = [np.full((len(points), len(changes)), np.nan) for _, points in targets]
            return Prediction(tables, f"The equations change too quickly along {self._model.coordinates[1]}.")
        grid = Grid(mesh, self.intervals, bool(self._model.periodic), changes)
        times, position = np.unique(np.concatenate([points[:, 0] for _, points in targets]), return_inverse=True)
        positions = cut(position, (len(points) for _, points in targets))
        tables = [np.empty((len(points), len(changes))) for _, points in targets]
        copies = (constants + changes).T[..., None]
        batch = max(MOST_STORED // (len(changes) * grid.nodes.shape[1]), 1)
        failure = ""
        for first in range(0, len(times), batch):
            path, failure = self._integrate(grid, constants, changes, times[first : first + batch], is_trial)
            for (expression, points), when, table in zip(targets, positions, tables, strict=True):
                chosen = (when >= first) & (when < first + batch)
                nodes, weights = grid.around(points[chosen, 1])
                near = path[when[chosen, None] - first, :, nodes].transpose(2, 0, 1, 3)
                at_times, places = points[chosen].T
                evaluate = self._evaluator([self._system.reduce(expression)], weights, at_times, places, copies)
                table[chosen] = (evaluate(near)[0] + 0 * near[..., 0, 0]).T
        for table in tables:
            table[:, 1:] = (table[:, 1:] - table[:, :1]) / steps[: len(changes) - 1]
        return Prediction(tables, failure)

    def _integrate(self, grid: Grid, constants: Floats, changes: Floats, times: Floats, is_trial: bool) -> Path:
        """As (times, copies, nodes, states)."""
        posed = self._posed
        states = self._model.states
        start = self._experiment.start
        copies = (constants + changes).T[..., None]
        shape = len(changes), grid.nodes.shape[1], len(states)

        def at_nodes(expressions: Sequence[sp.Expr]) -> Callable[..., list[Floats]]:
            return self._evaluator(expressions, grid.weights, start, grid.nodes, copies)

        first = np.zeros(shape)
        for state, profile in enumerate(at_nodes(posed.initial)(first[:, grid.near])):
            first[..., state] = profile
        curvatures = [symbol(state, self._model.coordinates[1] * 2) for state in states]
        diffusivities = list(map(partial_derivative, posed.rates, curvatures))
        if any(np.min(d) < 0 for d in at_nodes(diffusivities)(first[:, grid.near])):
            return Path(np.full((len(times), *shape), np.nan), "A diffusivity is negative, so there is no solution.")

        evaluate = at_nodes(posed.rates)
        joined = [i for i, d in enumerate(diffusivities) if d != 0] if grid.joints.size else []
        settle = self._settler(grid, joined, copies)

        def rates(flat: Floats, time: float) -> Floats:
            change = np.empty(shape)
            for state, rate in enumerate(evaluate(settle(flat.reshape(shape), time)[:, grid.near], time)):
                change[..., state] = rate
            for node, state, _ in posed.edges:
                change[:, node, state] = 0
            for state in joined:
                change[:, grid.joints, state] = 0
            return change.ravel()

        dynamics = Dynamics()
        dynamics.rates = rates
        dynamics.band = (grid.reach + 1) * len(states) - 1
        dynamics.rtol = self.tolerance
        dynamics.atol = np.broadcast_to(0.1 * self.tolerance * self._sizes, shape).ravel()
        path, failure = self._stepper.run(dynamics, first, start, times, constants, is_trial, changes)
        return Path(np.array([settle(v, t) if t > start else v for v, t in zip(path, times, strict=True)]), failure)

    def _settler(self, grid: Grid, joined: list[int], copies: Floats) -> Callable[[Floats, float], Floats]:
        """A function that sets the nodes at the joints and, by Newton's method on the conditions, at the ends."""
        edges = self._posed.edges
        states = self._model.states
        space = self._model.coordinates[1]
        if not edges and not joined:
            return lambda values, _: values
        nodes = grid.near[[0, -1]]
        weights = grid.weights[:, :, [0, -1]]
        corrections = []
        for _, state, condition in edges:
            by_value, by_derivative = (
                partial_derivative(condition, symbol(states[state], space * k)) for k in range(2)
            )
            corrections.append(condition / (by_value + by_derivative * OBSERVED))
        is_linear = all(
            not partials([partial_derivative(condition, p)], states) and unpack(p)[0] == states[state]
            for _, state, condition in edges
            for p in partials([condition], states)
        )
        # An end node's weight in its own derivative takes the place of an observed value.
        own = np.column_stack([weights[1, :, 0, 0], weights[1, :, 1, -1]])
        ends = np.broadcast_to([self.region.low[1], self.region.high[1]], own.shape)
        evaluate = self._evaluator(corrections, weights, self._experiment.start, ends, copies, own.ravel())

        def settle(values: Floats, time: float) -> Floats:
            values = values.copy()
            for state in joined:
                grid.join(values[..., state])
            for node, state, _ in edges:
                values[:, node, state] = values[:, -2 if node else 1, state]
            for _ in range((1 if is_linear else 5) if edges else 0):
                for (node, state, _), correction in zip(edges, evaluate(values[:, nodes], time), strict=True):
                    values[:, node, state] -= correction[:, node]
            return values

        return settle

    def _evaluator(
        self,
        expressions: Sequence[sp.Expr],
        weights: Floats,
        times: Floats | float,
        places: Floats,
        copies: Floats,
        observed: Floats | None = None,
    ) -> Callable[..., list[Floats]]:
        """A function of the states around the places, as (copies, places, stencil, states), and perhaps of a time."""
        pointwise = Pointwise(expressions, self._unknowns)
        function = pointwise.function
        points = np.column_stack([column.ravel() for column in np.broadcast_arrays(times, places)])
        known = (
            pointwise.known(self._experiment, points, observed).T.reshape(-1, *places.shape).copy()
            if len(points)
            else None
        )
        reads = [(self._model.states.index(n), weights[len(axes)]) for n, axes in map(unpack, pointwise.partials)]
        inputs = [self._experiment.profiles[unpack(s)[0]] for s in partials(expressions, self._model.inputs)]
        is_driven = any(0 in profile.axes for profile in inputs)

        def evaluate(near: Floats, time: float | None = None) -> list[Floats]:
            if known is None:
                return [np.zeros(0)]
            if time is not None:
                known[0] = time
                if is_driven:
                    points[:, 0] = time
                    known[:] = pointwise.known(self._experiment, points, observed).T.reshape(known.shape)
            return function([np.vecdot(near[..., state], own) for state, own in reads], known, copies, ())

        return evaluate
