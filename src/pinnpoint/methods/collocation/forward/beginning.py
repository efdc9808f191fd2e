"""Networks to begin a slab with: sized by the values at its start, on cells that resolve those and any forcing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import partials, symbol
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.networks.ansatz import Ansatz
from pinnpoint.networks.cover import Cover
from pinnpoint.networks.field import Field
from pinnpoint.networks.layout import occupied, perceptron_for
from pinnpoint.networks.refinement import roughness
from pinnpoint.networks.residuals import NetworkSolution
from pinnpoint.numerics import Floats
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.features import meshes
from pinnpoint.problem.posedness import is_initial_value_problem

LAYERS = 10  # a cell at the boundary is at most so many times as wide as a layer there
DEGREE = 8
ROUGH = 0.03  # a cell is cut while polynomials of this degree miss this share of what it must hold
SMALLEST = {True: 1e-7, False: 1e-2}  # a cell's share of an axis, for ODEs and PDEs: a jump is rough at any size
MOST_CELLS = {1: 128, 2: 16, 3: 8, 4: 4}  # by the number of coordinates

Function = Callable[[Floats], Floats]  # of points, with a column for each of its values


@dataclass(frozen=True, eq=False)
class StateRange:
    """The least and greatest values of each state so far. Errors are judged against it."""

    low: Floats
    high: Floats
    guess: Floats  # a size for each, from the equations

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def sizes(self) -> Floats:
        """A state that has not varied yet may do so by a share of its value or, if that is zero, of the guess."""
        level = np.maximum(np.abs(self.low), np.abs(self.high))
        varied = np.maximum((self.high - self.low) / 2, np.maximum(1e-4 * level, 1e-12 * self.guess))
        return np.where(self.high > self.low, varied, np.where(level > 0, level, self.guess) / 2)

    def including(self, values: Floats) -> "StateRange":
        return replace(self, low=np.fmin(self.low, values.min(axis=0)), high=np.fmax(self.high, values.max(axis=0)))


def stated_range(unknowns: Unknowns, region: Box, rng: np.random.Generator) -> StateRange:
    """That of the values which the conditions give in a region."""
    states = unknowns.problem.model.states
    found: list[list[float]] = [[] for _ in states]
    for state, value, face in _stated(unknowns):
        part = face.intersect(region)
        if np.all(part.size >= 0) and len(points := part.sample(200, rng)):
            values = _known(unknowns, [value])(points)
            found[state] += values[np.isfinite(values)].tolist()
    low, high = (np.array([end(values, default=0.0) for values in found]) for end in (min, max))
    return StateRange(low, high, np.array([unknowns.scales.of(state) for state in states]))


def flat(
    unknowns: Unknowns, cover: Cover, span: StateRange, rng: np.random.Generator, load: float = 1.0
) -> NetworkSolution:
    """Untrained networks, nearly level at the middle of the range. Each has `load` usual patches' work to do."""
    problem = unknowns.problem
    perceptron = perceptron_for(problem, max(load, 1))
    offsets, gains = (np.tile(row, (len(cover), 1)) for row in (span.middle, span.sizes))
    weights = np.array([perceptron.initial(rng) for _ in cover.cells])
    field = Field(cover, perceptron, offsets, gains)
    return NetworkSolution(unknowns, problem.experiments[0], field, Ansatz(), weights, np.zeros(0))


def resolving(
    unknowns: Unknowns, region: Box, span: StateRange, earlier: NetworkSolution | None, rng: np.random.Generator
) -> Cover:
    """Cells in which the forcing, any boundary layer and a slab's start are smooth enough for one patch."""
    model = unknowns.problem.model
    level = dict(zip(map(symbol, model.states), map(sp.Float, span.middle), strict=True))
    still = dict.fromkeys(partials(model.equations, model.states), sp.S.Zero) | level
    forcing = _known(unknowns, [equation.xreplace(still) for equation in model.equations])
    cover = _cut_at_features(unknowns, region)
    points = np.vstack([region.intersect(cell).sample(500, rng) for cell in cover.cells])
    sampled = np.nan_to_num(forcing(points), posinf=0, neginf=0)
    spread = sampled.std(axis=0) + 1e-6 * np.abs(sampled).max(axis=0) + 1e-300
    functions: list[Function] = [lambda points: forcing(points) / spread]
    is_marched = is_initial_value_problem(model, unknowns.problem.experiments[0])
    is_slab = is_marched and not model.is_ode
    if is_slab:
        functions.append(_start(unknowns, region, span, earlier))
    layers = [] if is_marched else list(_layers(unknowns, still, rng))

    @cache
    def cut(cell: Box) -> int | None:
        for axis, place, width in layers:
            if cell.size[axis] > LAYERS * width and place in (cell.low[axis], cell.high[axis]):
                return axis
        rough = np.max([roughness(function, region.intersect(cell), DEGREE, rng) for function in functions], axis=0)
        rough *= cell.size > SMALLEST[model.is_ode] * region.size
        if is_slab:
            rough[0] = 0
        return int(rough.argmax()) if rough.max() > ROUGH else None

    while len(cover) < MOST_CELLS[len(region.low)]:
        cuts = {patch: axis for patch, cell in enumerate(cover.cells) if (axis := cut(cell)) is not None}
        if not cuts:
            break
        cover = cover.split(cuts)[0]
        cover = replace(cover, cells=tuple(cover.cells[patch] for patch in occupied(cover)))
    return cover


def _cut_at_features(unknowns: Unknowns, region: Box) -> Cover:
    """Cells that end at each jump in the equations, and close in on each narrow pulse, if that takes few enough."""
    model = unknowns.problem.model
    whole = Cover.grid(region, [1] * len(region.low), 1.0, tuple(map(model.coordinates.index, model.periodic)))
    found = meshes(model.equations, model, unknowns.problem.experiments[0], np.zeros(0), region)
    cuts: list[list[float]] = [mesh.edges[1:-1].tolist() if mesh.is_narrow else [] for mesh in found]
    if not any(cuts) or np.prod([len(own) + 1 for own in cuts]) > 2 * MOST_CELLS[len(region.low)]:
        return whole
    cover = whole.cut_at(cuts)
    return replace(cover, cells=tuple(cover.cells[patch] for patch in occupied(cover)))


def _layers(
    unknowns: Unknowns, still: dict[sp.Symbol, sp.Expr], rng: np.random.Generator
) -> Iterator[tuple[int, float, float]]:
    """Each face's axis and place, with the distance at which a lower derivative balances the highest there.

    Least squares cannot find a boundary layer that its patches do not resolve: it smears the jump over the domain.
    """
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[0]
    for (face, _), equation, state in product(experiment.places(model, {}), model.equations, model.states):
        if not face.is_partial:
            index = int(np.argmin(face.size))
            axis = model.coordinates[index]
            order = model.order(state, axis)
            derivatives = [
                partial_derivative(equation, symbol(state, axis * k)).xreplace(still) for k in range(order + 1)
            ]
            *lower, highest = np.abs(_known(unknowns, derivatives)(face.sample(20, rng))).mean(axis=0)
            for k, size in enumerate(lower):
                if 0 < size < np.inf and 0 < highest < np.inf:
                    yield index, face.low[index], (highest / size) ** (1 / (order - k))


def _start(unknowns: Unknowns, region: Box, span: StateRange, earlier: NetworkSolution | None) -> Function:
    """The states' profiles at the start of a slab, over their sizes."""
    states = unknowns.problem.model.states
    values = {state: value for state, value, face in _stated(unknowns) if not face.size[0]}
    stated = _known(unknowns, [values.get(state, sp.S.Zero) for state in range(len(states))])

    def profiles(points: Floats) -> Floats:
        points = np.column_stack([np.full(len(points), region.low[0]), points[:, 1:]])
        return (earlier.evaluate(list(map(symbol, states)), points) if earlier else stated(points)) / span.sizes

    return profiles


def _stated(unknowns: Unknowns) -> Iterator[tuple[int, sp.Expr, Box]]:
    """Each condition that gives a state's value: the state's position, the value, and where it holds."""
    model = unknowns.problem.model
    for expression, face, _ in unknowns.problem.experiments[0].conditions(model):
        first, *others = partials([expression], model.states)
        if not others and first.name in model.states and (factor := expression.diff(first)).is_number:
            yield model.states.index(first.name), -expression.xreplace({first: sp.S.Zero}) / factor, face


def _known(unknowns: Unknowns, expressions: list[sp.Expr]) -> Function:
    """Expressions that hold no state, as a function of the points."""
    finite = [sp.S.Zero if expression.has(sp.zoo, sp.nan, sp.I) else expression for expression in expressions]
    pointwise = Pointwise(finite, unknowns)
    experiment = unknowns.problem.experiments[0]
    return lambda points: pointwise(np.zeros((len(points), 0)), pointwise.known(experiment, points), np.zeros(0))
