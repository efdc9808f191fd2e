"""The weak form on a dense grid: the equations averaged against test functions, which take every derivative."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from math import prod

import numpy as np
import sympy as sp

from pinnpoint.model.by_parts import Divergence, by_parts
from pinnpoint.model.calculus import partials, symbol
from pinnpoint.model.compiler import compile_expressions
from pinnpoint.noise.structure import Growth
from pinnpoint.numerics import Floats, differences, stack
from pinnpoint.objective.gridded import NoiseEffect, Rows
from pinnpoint.objective.objective import Block
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.survey.grids import Grid, denoised, varying_noise, white_noise

REACH = 2.0  # half a test function's width, in lengths of the data
LEAST_REACH = 8  # and in steps; a narrower one is not summed accurately
POWER = 8  # of the bump (1 - s²)
MOST_TEST_FUNCTIONS = 60  # along an axis
SUBSAMPLE = 30_000  # nodes from which the effect of the noise is worked out


class TestFunctions:
    """Products of bumps (1 - s²)⁸, one along each axis."""

    def __init__(self, grid: Grid, lengths: Floats, coordinates: Sequence[str]) -> None:
        self._coordinates = coordinates
        self._bumps = [
            _bumps(len(a), *rest) for a, *rest in zip(grid.axes, grid.steps, lengths / grid.steps, strict=True)
        ]
        self.reach = np.array([np.count_nonzero(bumps[0, 0]) / 2 for bumps in self._bumps]) * grid.steps
        self.axes = [bumps[0] @ axis for bumps, axis in zip(self._bumps, grid.axes, strict=True)]  # of their centres

    @staticmethod
    def fit_on(grid: Grid) -> bool:
        return min(map(len, grid.axes)) > 3 * LEAST_REACH and grid.is_even

    @property
    def centres(self) -> Floats:
        return np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1).reshape(-1, len(self.axes))

    def factors(self, axes: str) -> list[Floats]:
        """Of their derivative along some axes: for each coordinate, a row for each bump."""
        return [bumps[axes.count(name)] for bumps, name in zip(self._bumps, self._coordinates, strict=True)]

    def average(self, axes: str, field: Floats) -> Floats:
        """Of a field's derivative along some axes."""
        return along_axes(field, self.factors(axes)).ravel()


class WeakForm:
    """The data's averages against the test functions. It serves every model with these states."""

    def __init__(self, unknowns: Unknowns, grid: Grid) -> None:
        self._model = unknowns.problem.model
        self._experiment = unknowns.problem.experiments[0]
        self.grid = grid
        self.tests = TestFunctions(grid, unknowns.scales.lengths[0], self._model.coordinates)
        lengths = unknowns.scales.lengths[0] / grid.steps
        self.noise = np.array([white_noise(field) for field in grid.values])
        self.growths: list[Growth | None] = [None] * len(self.noise)
        self._deviations = [np.broadcast_to(level, grid.values[0].size) for level in self.noise]  # at each node
        for index, field in enumerate(grid.values):
            varying = varying_noise(field, self.noise[index], int(lengths.argmax()))
            if varying:
                self.growths[index], self.noise[index], deviations = varying
                self._deviations[index] = deviations.ravel()
        smooth, errors = zip(*map(denoised, grid.values, self.noise, [lengths] * len(self.noise)), strict=True)
        self.smooth = np.stack(smooth)
        self.errors = np.array(errors)
        self.count = prod(map(len, self.tests.axes))
        self.weights = [self.count**-0.5 / unknowns.scales.variation(e) for e in self._model.equations]
        size = grid.values[0].size
        self._subsample = np.sort(np.random.default_rng(0).choice(size, min(size, SUBSAMPLE), replace=False))
        self.stands_for = size / len(self._subsample)
        self.average = lru_cache(maxsize=256)(self._average)
        self.sensitivities = lru_cache(maxsize=256)(self._sensitivities)

    def rows(self, unknowns: Unknowns) -> "Weak | None":
        terms = [by_parts(equation, unknowns.problem.model) for equation in unknowns.problem.model.equations]
        return None if None in terms else Weak(unknowns, self, [own or [] for own in terms])

    def spread(self, axes: str, rows: Floats) -> Floats:
        """The transpose of the averaging, at the subsample."""
        factors = self.tests.factors(axes)
        return along_axes(rows.reshape([*map(len, factors)]), [own.T for own in factors]).ravel()[self._subsample]

    def overlap(self, first: str, second: str) -> Floats:
        """On the subsample, the sum over all test functions of the product of two of their derivatives."""
        pairs = zip(self.tests.factors(first), self.tests.factors(second), self._indices, strict=True)
        return np.prod([np.sum(a * b, axis=0)[at] for a, b, at in pairs], axis=0)

    @cached_property
    def _indices(self) -> tuple[np.ndarray, ...]:
        return np.unravel_index(self._subsample, self.grid.values.shape[1:])

    def _average(self, axes: str, inner: sp.Expr, constants: tuple[tuple[sp.Symbol, float], ...]) -> Floats:
        function = self._function(inner, constants, slice(None))
        states = self.grid.values.reshape(len(self.noise), -1)
        values = plain = function(states)
        # Noise shifts the mean of a curved term: that of (u + e)³ is u³ + 3u var(e). The shift is taken out again.
        for index, state in enumerate(map(symbol, self._model.states)):
            if inner.has(state) and inner != state and self.noise[index] > 1e-5 * states[index, self._subsample].std():
                own = self._deviations[index] if self.growths[index] else self.noise[index]
                step = own * np.eye(len(states))[:, index, None]
                values = values + plain - (function(states + step) + function(states - step)) / 2
        return self.tests.average(axes, values.reshape(self.grid.values.shape[1:]))

    def _sensitivities(self, inner: sp.Expr, constants: tuple[tuple[sp.Symbol, float], ...]) -> Floats:
        """How much one standard deviation of each state's noise changes a term, at the subsample."""
        function = self._function(inner, constants, self._subsample)
        noisy, smooth = (v.reshape(len(v), -1)[:, self._subsample] for v in (self.grid.values, self.smooth))
        states = smooth + (noisy - smooth) / 2**0.5  # at which sensitivities give the variance right to second order
        steps = np.eye(len(states))[..., None] * [own[self._subsample] / 2 for own in self._deviations]
        return np.array([function(states + step) - function(states - step) for step in steps])

    def _function(
        self, inner: sp.Expr, constants: Sequence[tuple[sp.Symbol, float]], nodes: slice | np.ndarray
    ) -> Callable[[Floats], Floats]:
        model = self._model
        points = self._experiment.series[0].points[nodes]
        inputs = partials([inner], model.inputs)
        names = [*map(symbol, model.coordinates), *inputs, *(name for name, _ in constants)]
        known = [*points.T, *self._experiment.inputs_at(inputs, points, model), *(value for _, value in constants)]
        function = _compiled(inner, tuple(map(symbol, model.states)), tuple(names))
        return lambda states: np.broadcast_to(function(states, known)[0], len(points))


class Weak(Rows):
    def __init__(self, unknowns: Unknowns, form: WeakForm, equations: list[list[Divergence]]) -> None:
        super().__init__(unknowns, [Block("equation", "averages", np.full(form.count, w)) for w in form.weights])
        self._form = form
        constants = unknowns.problem.model.constants
        self._terms = [(index, term) for index, terms in enumerate(equations) for term in terms]
        self._factors = compile_expressions([term.factor for _, term in self._terms], [constants], "numpy")
        self._inside = [[(i, c) for i, c in enumerate(constants) if term.inner.has(c)] for _, term in self._terms]

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        return np.concatenate([sum(terms.values()) for terms in self._summed(shared, self._form.average)])

    def size(self, shared: Floats) -> float:
        sizes = [max(map(np.linalg.norm, terms.values())) for terms in self._summed(shared, self._form.average)]
        return float(np.linalg.norm(sizes))

    def propagate_noise(self, shared: Floats, combinations: Floats) -> NoiseEffect:
        form = self._form
        sensitivities = self._sensitivities(shared)
        effects = np.zeros((len(combinations), *next(iter(sensitivities[0].values())).shape))
        for effect, combination in zip(effects, combinations, strict=True):
            for terms, rows in zip(sensitivities, np.split(combination, len(sensitivities)), strict=True):
                effect += sum(sensitivity * form.spread(axes, rows) for axes, sensitivity in terms.items())
        effects = effects.reshape(len(effects), effects[0].size if len(effects) else 0)
        # The noise in a row is linear in the data's, so its expected square is a quadratic form in the sensitivities.
        duals = [{a: sum(t[b] * form.overlap(a, b) for b in t) * form.stands_for for a in t} for t in sensitivities]

        def paired(other: list[dict[str, Floats]]) -> float:
            return sum(float(np.vdot(d[axes], own[axes])) for d, own in zip(duals, other, strict=True) for axes in d)

        expected = paired(sensitivities)
        [pull] = differences(lambda x: paired(self._sensitivities(x)), shared, self.steps(shared))
        return NoiseEffect(effects @ effects.T * form.stands_for, expected, pull, np.zeros(combinations.shape[1]))

    def _sensitivities(self, shared: Floats) -> list[dict[str, Floats]]:
        return self._summed(shared, lambda _, inner, constants: self._form.sensitivities(inner, constants))

    def _summed(self, shared: Floats, of_term: Callable[..., Floats]) -> list[dict[str, Floats]]:
        """For each equation, the weighted sum of the terms that lie under each derivative."""
        sums: list[dict[str, Floats]] = [{} for _ in self.blocks]
        factors = stack(self._factors(shared), 1)[:, 0]
        for (index, term), factor, inside in zip(self._terms, factors, self._inside, strict=True):
            own = of_term(term.axes, term.inner, tuple((name, float(shared[i])) for i, name in inside))
            sums[index][term.axes] = sums[index].get(term.axes, 0) + factor * self._form.weights[index] * own
        return sums


@lru_cache(maxsize=256)
def _compiled(inner: sp.Expr, states: tuple[sp.Symbol, ...], known: tuple[sp.Symbol, ...]) -> Callable[..., list]:
    return compile_expressions([inner], [states, known], "numpy")


def _bumps(count: int, step: float, length: float) -> Floats:
    """As (order of derivative, bump, node), with the sign that integration by parts gives. Each bump sums to one."""
    reach = int(np.clip(REACH * length, max(LEAST_REACH, 1.5 * count / MOST_TEST_FUNCTIONS), (count - 1) / 3))
    room = count - 1 - 2 * reach
    centres = np.round(np.linspace(reach, reach + room, min(1 + -(-2 * room // reach), MOST_TEST_FUNCTIONS)))
    along = np.clip((np.arange(count) - centres[:, None]) / reach, -1, 1)
    bump = np.polynomial.Polynomial([1, 0, -1]) ** POWER
    derivatives = np.array([bump.deriv(order)(along) / (-reach * step) ** order for order in range(5)])
    return derivatives / derivatives[0, 0].sum()


def along_axes(field: Floats, matrices: Sequence[Floats]) -> Floats:
    for matrix in matrices:  # each product moves the first axis to the end
        field = np.tensordot(field, matrix, (0, 1))
    return field
