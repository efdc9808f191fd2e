"""Where the equations jump or change quickly along a coordinate, found from their text.

Sampling would miss a narrow pulse. But f(g) can only peak or switch where g has a zero or an extremum. So those points
are found for each subexpression, from the innermost outwards, and every outermost one is then resolved around them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, product
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Profile
from pinnpoint.model.calculus import Call, partials, symbol, unpack
from pinnpoint.model.compiler import compile_expressions, partial_derivative
from pinnpoint.model.elementary import Grouped
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats, Mask
from pinnpoint.problem.mesh import Mesh, Spacing, join, rounding
from pinnpoint.problem.problem import Experiment

DEGREE = 10
RESOLVED = 1e-5  # the last Chebyshev coefficients on a cell, against the function's largest value
MOST_CELLS = 200_000  # of a periodic function; with more, a trial frequency is absurd
MOST_LINES = 16  # along which an expression of several coordinates is examined

JUMPS = (sp.Heaviside, sp.sign)
KINKS = (sp.Abs, sp.Min, sp.Max)
PERIODIC = (sp.sin, sp.cos, sp.tan)

_NODES = (1 - np.cos(np.pi * np.arange(DEGREE + 1) / DEGREE)) / 2
_TAIL = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _NODES - 1, DEGREE))[-2:]


class Features:
    """Those of some expressions along one axis. They may move with the constants."""

    def __init__(self, expressions: Sequence[sp.Expr], model: Model, experiment: Experiment, axis: int) -> None:
        self.model = model
        self.experiment = experiment
        self.axis = axis
        names = [name for name, profile in experiment.profiles.items() if _varies(profile, axis)]
        self.varying = frozenset([symbol(model.coordinates[axis]), *partials(expressions, names)])
        self._outermost = _outermost(tuple(expressions), model.states, self.varying)
        self._profiles = [experiment.profiles[unpack(s)[0]] for s in partials(expressions, names)]
        self._moves_with = [i for i, c in enumerate(model.constants) if any(n.has(c) for n in self._outermost)]
        self._last: tuple[Any, Mesh] | None = None

    @property
    def is_present(self) -> bool:
        return bool(self._outermost or self._profiles)

    def mesh(self, constants: Floats, low: float, high: float) -> Mesh:
        if low == high:
            return Mesh(
                np.array([low, high]), np.zeros(2, bool), np.zeros((2, len(self.model.constants))), np.full(1, np.inf)
            )
        key = float(low), float(high), constants[self._moves_with].tobytes()
        if self._last is None or self._last[0] != key:
            with np.errstate(all="ignore"):
                self._last = key, self._mesh(constants[: len(self.model.constants)], low, high)
        return self._last[1]

    def _mesh(self, constants: Floats, low: float, high: float) -> Mesh:
        others = [symbol(name) for i, name in enumerate(self.model.coordinates) if i != self.axis]
        mixed = [node for node in self._outermost if node.has(*others)]
        line = _Line(self, constants, self.experiment.domain.centre, low, high)
        line.resolve([node for node in self._outermost if node not in mixed])
        spacings = [*line.spacings, *(_between_rows(profile, self.axis) for profile in self._profiles)]
        if mixed:
            spacings += self._swept(mixed, constants, low, high)
        return join(low, high, line.breaks, spacings, len(constants))

    def _swept(self, nodes: Sequence[sp.Expr], constants: Floats, low: float, high: float) -> list[Spacing]:
        """A feature that moves with another coordinate needs its finest spacing all along its path."""
        spacings = []
        narrowest: list[tuple[float, ...]] = []
        for through in self._lines(nodes, constants):
            line = _Line(self, constants, through, low, high)
            line.resolve(nodes)
            spacings += line.spacings
            mesh = join(low, high, line.breaks, line.spacings, len(constants))
            is_window = mesh.is_break[:-1] & mesh.is_break[1:]
            widths = np.where(is_window, np.minimum(mesh.widths, np.diff(mesh.edges)), mesh.widths)
            piece = int(widths.argmin())
            if np.isfinite(widths[piece]):
                narrowest.append((mesh.edges[piece], mesh.edges[piece + 1], widths[piece]))
            elif mesh.is_break.any():
                narrowest.append((*mesh.edges[mesh.is_break][[0, -1]], np.inf))
        if narrowest:
            starts, ends, widths = np.array(narrowest).T
            spacings.append(Spacing(np.array([starts.min(), ends.max()]), widths.min(keepdims=True)))
        return spacings

    def _lines(self, nodes: Sequence[sp.Expr], constants: Floats) -> list[Floats]:
        """A point on each line: through the other coordinates' own landmarks, and then spread over the domain."""
        domain = self.experiment.domain
        landmarks = []
        for axis in range(len(domain.low)):
            own: Floats = np.empty(0)
            if axis != self.axis:
                across = Features(nodes, self.model, self.experiment, axis)
                line = _Line(across, constants, domain.centre, domain.low[axis], domain.high[axis])
                own = np.unique(np.concatenate([line.landmarks(node) for node in nodes]))[1:-1]
            landmarks.append(own[:: 1 + len(own) // MOST_LINES] if len(own) else domain.centre[[axis]])
        spread = [domain.low + share * domain.size for share in np.linspace(0, 1, 9)]
        return [*map(np.array, list(product(*landmarks))[:MOST_LINES]), *spread]


def meshes(
    expressions: Sequence[sp.Expr], model: Model, experiment: Experiment, constants: Floats, box: Box
) -> list[Mesh]:
    """One along each coordinate."""
    ends = enumerate(zip(box.low.tolist(), box.high.tolist(), strict=True))
    return [Features(expressions, model, experiment, axis).mesh(constants, low, high) for axis, (low, high) in ends]


@dataclass
class _Line:
    """The search along one line of the domain."""

    features: Features
    constants: Floats
    through: Floats
    low: float
    high: float
    breaks: list[tuple[Floats, Floats]] = field(default_factory=list)  # places, and their derivatives by the constants
    spacings: list[Spacing] = field(default_factory=list)
    _landmarks: dict[sp.Expr, Floats] = field(default_factory=dict)

    def resolve(self, nodes: Sequence[sp.Expr]) -> None:
        for node in nodes:
            edges = self.landmarks(node)
            if not isinstance(node, (*JUMPS, *PERIODIC)) and not _is_low_power(node):
                self._bisect(node, edges)

    def landmarks(self, node: sp.Expr) -> Floats:
        """The ends, and points between which the node hides nothing."""
        if node not in self._landmarks:
            edges = np.array([self.low, self.high])
            if node.has(*self.features.varying):
                edges = self._inside(np.concatenate([edges, *map(self.landmarks, node.args), self._rows(node)]))
                for argument in _arguments(node):
                    if argument.has(*self.features.varying):
                        edges = self._through(node, argument, edges)
            self._landmarks[node] = edges
        return self._landmarks[node]

    def _rows(self, node: sp.Expr) -> Floats:
        profile = self.features.experiment.profiles.get(unpack(node)[0]) if node.is_Symbol else None
        return np.empty(0) if profile is None else profile.nodes[:, profile.axes.index(self.features.axis)]

    def _through(self, node: sp.Expr, argument: sp.Expr, edges: Floats) -> Floats:
        """The edges with the argument's extrema and zeros added or, under a periodic function, its half periods."""
        rate = _derivative(argument, symbol(self.features.model.coordinates[self.features.axis]))
        if rate.has(*self.features.varying):
            edges = self._inside(np.append(edges, self._zeros(rate, edges)))
        if isinstance(node, PERIODIC):
            turns = np.nan_to_num(np.abs(np.diff(self._values(argument, edges))) / np.pi, posinf=0)
            counts = np.ceil(np.maximum(turns * min(1, MOST_CELLS / (turns.sum() + 1)), 1)).astype(int)
            self.spacings.append(Spacing(edges, np.where(counts > 1, np.diff(edges) / counts, np.inf)))
            return np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), edges)
        zeros = self._zeros(argument, edges)
        if isinstance(node, (*JUMPS, *KINKS)) and len(zeros):
            self.breaks.append((zeros, self._motion(argument, zeros)))
        return self._inside(np.append(edges, zeros))

    def _zeros(self, expression: sp.Expr, edges: Floats) -> Floats:
        """Where the sign changes."""
        from scipy.optimize.elementwise import find_root

        places = np.unique(edges[:-1, None] + np.diff(edges)[:, None] * _NODES)
        values = self._values(expression, places)
        is_signed = (values > 0) | (values < 0)
        places = places[is_signed]
        values = values[is_signed]
        before = np.flatnonzero((values[:-1] > 0) != (values[1:] > 0))
        left = places[before]
        right = places[before + 1]
        # The secant is exact for the usual linear argument.
        roots = left + (right - left) * values[before] / (values[before] - values[before + 1])
        margin = rounding(self.low, self.high) / 4
        if not np.all(self._values(expression, roots - margin) * self._values(expression, roots + margin) < 0):
            roots = find_root(lambda at: np.arctan(self._values(expression, at)), (left, right)).x
        return roots[np.isfinite(roots)]

    def _motion(self, argument: sp.Expr, zeros: Floats) -> Floats:
        """From g(x, θ) = 0, dx/dθ = -g_θ / g_x. It is zero where g itself jumps across zero."""
        constants = self.features.model.constants
        motion: Floats = np.zeros((len(zeros), len(constants)))
        if argument.has(*constants):
            step = 1e3 * rounding(self.low, self.high)
            rate: Floats = (self._values(argument, zeros + step) - self._values(argument, zeros - step)) / (2 * step)
            if not partials([argument], self.features.model.inputs):
                axis = symbol(self.features.model.coordinates[self.features.axis])
                rate = self._values(_derivative(argument, axis), zeros)
            for column, constant in enumerate(constants):
                if argument.has(constant):
                    motion[:, column] = -self._values(_derivative(argument, constant), zeros) / rate
        return np.nan_to_num(motion, posinf=0, neginf=0)

    def _bisect(self, node: sp.Expr, edges: Floats) -> None:
        """Halve the cells until a polynomial follows the node on each."""
        margin = rounding(self.low, self.high)
        is_halved = np.zeros(len(edges) - 1, bool)
        is_open = ~self._is_singular(node, edges)
        size = 0.0
        while is_open.any() and len(edges) < MOST_CELLS:
            cells = np.flatnonzero(is_open)
            widths = np.diff(edges)[cells]
            places = edges[cells, None] + margin + (widths[:, None] - 2 * margin) * _NODES
            values = self._values(node, places.ravel()).reshape(places.shape)
            # Far from its switch, the exponential in step(t - a)*exp(-(t - a)/w) is huge and of no account.
            values = np.arcsinh(values) if isinstance(node, sp.exp) and values.max() > 1e3 else values
            size = max(size, np.abs(values).max(initial=0, where=np.isfinite(values)))
            rough = cells[(np.abs(values @ _TAIL.T).max(axis=1) > RESOLVED * size) & (widths > 1e3 * margin)]
            is_open = np.isin(np.arange(len(is_open)), rough)
            is_halved = np.insert(is_halved | is_open, rough, True)
            is_open = np.insert(is_open, rough, True)
            edges = np.insert(edges, rough + 1, (edges[rough] + edges[rough + 1]) / 2)
        self.spacings.append(Spacing(edges, np.where(is_halved, np.diff(edges), np.inf)))

    def _is_singular(self, node: sp.Expr, edges: Floats) -> Mask:
        """The cells that end at a pole or at the zero of a root. No width resolves those, and they hide nothing."""
        if not isinstance(node, sp.log) and not (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
            return np.zeros(len(edges) - 1, bool)
        margin = rounding(self.low, self.high)
        base, before, after = (np.abs(self._values(node.args[0], edges + step)) for step in (0, -margin, margin))
        is_zero = base <= np.abs(before - base) + np.abs(after - base)
        return is_zero[:-1] | is_zero[1:]

    def _inside(self, places: Floats) -> Floats:
        return np.unique(np.clip(places, self.low, self.high))

    def _values(self, expression: sp.Expr, places: Floats) -> Floats:
        model = self.features.model
        points = np.tile(self.through, (np.size(places), 1))
        points[:, self.features.axis] = np.ravel(places)
        function, inputs = _compiled(expression, model.coordinates, model.constants, model.inputs)
        known = [*points.T, *self.features.experiment.inputs_at(inputs, points, model)]
        return np.broadcast_to(function(known, self.constants)[0], len(points)).astype(float).reshape(np.shape(places))


def _varies(profile: Profile, axis: int) -> bool:
    return axis in profile.axes and len(profile.values) > 1


def _between_rows(profile: Profile, axis: int) -> Spacing:
    """An input changes over the gaps between its rows, but for the stretches in which it is level."""
    if len(profile.axes) > 1:
        levels = np.unique(profile.nodes[:, profile.axes.index(axis)])
        gap = np.ptp(levels) / min(len(levels), len(profile.values) ** (1 / len(profile.axes)))
        return Spacing(levels[[0, -1]], np.array([2 * gap]))
    nodes = profile.nodes[:, 0]
    changes = np.diff(profile.values) != 0
    # A short rest is not worth a restart.
    is_busy = np.convolve(changes, np.ones(7), "full")[3:-3] > 0
    return Spacing(nodes, np.where(is_busy, 2 * np.diff(nodes), np.inf))


def _arguments(node: sp.Expr) -> list[sp.Expr]:
    """The expressions at whose zeros and extrema the node may switch or peak."""
    if isinstance(node, sp.Min | sp.Max):
        return [first - second for first, second in combinations(node.args, 2)]
    if node.is_Pow:
        return list(node.args)
    return [node.args[0]] if node.is_Function and not isinstance(node, Grouped) else []


def _is_low_power(node: sp.Expr) -> bool:
    return bool(node.is_Pow and node.exp.is_Integer and 0 < node.exp < DEGREE and node.base.is_polynomial())


@lru_cache(maxsize=256)
def _outermost(
    expressions: tuple[sp.Expr, ...], states: tuple[str, ...], varying: frozenset[sp.Symbol]
) -> list[sp.Expr]:
    """The largest nonlinear subexpressions that vary along the axis, and hold no state."""

    def walk(node: sp.Expr) -> Iterator[sp.Expr]:
        if not node.has(*varying):
            return
        if _arguments(node) and not node.has(Call) and not partials([node], states):
            yield node
        else:
            for argument in node.args:
                yield from walk(argument)

    return list(dict.fromkeys(node for expression in expressions for node in walk(sp.S(expression))))


_derivative = lru_cache(maxsize=2048)(partial_derivative)


@lru_cache(maxsize=2048)
def _compiled(
    expression: sp.Expr, coordinates: tuple[str, ...], constants: tuple[sp.Symbol, ...], input_names: tuple[str, ...]
) -> tuple[Callable[..., list[Any]], list[sp.Symbol]]:
    inputs = partials([expression], input_names)
    return compile_expressions([expression], [(*map(symbol, coordinates), *inputs), constants], "numpy"), inputs
