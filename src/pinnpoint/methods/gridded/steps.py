"""Grids too coarse in space to resolve the field: each station's steps in time, with kriged derivatives in space."""

from functools import cache

import numpy as np
import sympy as sp

from pinnpoint.inference import limits
from pinnpoint.model.calculus import orders_of, unpack
from pinnpoint.model.first_order import first_order
from pinnpoint.numerics import Floats
from pinnpoint.objective.gridded import NoiseEffect, Rows
from pinnpoint.objective.objective import Block
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.survey.grids import Grid
from pinnpoint.survey.kriging import Kriging

STRETCH = 1.35  # the factor by which a kriged length is commonly wrong


class Stations:
    def __init__(self, grid: Grid) -> None:
        times, *space = grid.axes
        places = np.stack(np.meshgrid(*space, indexing="ij"), axis=-1).reshape(-1, len(space))
        krigings = [Kriging.of(places, field.reshape(len(times), -1)) for field in grid.values]
        self.grid = grid
        self.ignorance = max(kriging.ignorance() for kriging in krigings)
        self.points = np.array([np.column_stack([np.full(len(places), time), places]) for time in times])
        self.values = np.stack([kriging.values for kriging in krigings], axis=-1)  # (times, stations, states)
        self.errors = self.values.std(axis=(0, 1))
        self.derivatives = cache(lambda state, orders, stretch: krigings[state].derivatives(orders, stretch))
        self.deviations = self._deviations(np.diff(self.values, axis=0))

    def rows(self, unknowns: Unknowns) -> "Steps | None":
        """A mean derivative may stand for the derivative only in rates that are linear in it."""
        system = first_order(unknowns.problem.model)
        if system is None:
            return None
        pointwise = Pointwise(system.rates, unknowns)
        derivatives = [partial for partial in pointwise.partials if unpack(partial)[1]]
        is_linear = not any(
            sp.diff(rate, partial).has(*derivatives) for rate in system.rates for partial in derivatives
        )
        return Steps(unknowns, self, pointwise) if is_linear else None

    def predicted(self, residual: Floats) -> Floats:
        """Each snapshot as the equations give it from the one before, in the grid's shape."""
        misses = np.pad(residual.reshape(-1, *self.values.shape[1:]) * self.deviations, [(1, 0), (0, 0), (0, 0)])
        return np.moveaxis(self.values + misses, -1, 0).reshape(self.grid.values.shape)

    def reweigh(self, residual: Floats) -> None:
        """Let each step in time count by how well a fit predicted it."""
        self.deviations = self._deviations(residual.reshape(-1, *self.values.shape[1:]) * self.deviations)

    def _deviations(self, misses: Floats) -> Floats:
        levels = np.sqrt(np.mean(misses**2, axis=1, keepdims=True))
        return np.maximum(levels, 1e-6 * self.errors + 1e-300) * misses.size**0.5


class Steps(Rows):
    """Each step's miss, by Hermite-Simpson quadrature."""

    def __init__(self, unknowns: Unknowns, form: Stations, rates: Pointwise) -> None:
        weights = np.broadcast_to(1 / form.deviations, form.values[1:].shape).ravel()
        super().__init__(unknowns, [Block("equation", "steps", weights)])
        self._form = form
        self._rates = rates
        experiment = unknowns.problem.experiments[0]
        places = form.points, (form.points[1:] + form.points[:-1]) / 2
        self._known = [rates.known(experiment, points.reshape(-1, points.shape[-1])) for points in places]
        model = rates.model
        self._reads = [(model.states.index(unpack(p)[0]), orders_of(p, model.coordinates)[1:]) for p in rates.partials]

    def residual(self, weights: Floats, shared: Floats, stretch: float = 1.0) -> Floats:
        form = self._form
        gaps = np.diff(self._form.points[:, :1, :1], axis=0)
        at_ends = np.stack([form.derivatives(*read, stretch) for read in self._reads], axis=-1)
        rates = self._evaluate(at_ends, self._known[0], shared)
        halfway = (at_ends[1:] + at_ends[:-1]) / 2
        bulge = -gaps / 8 * np.diff(rates, axis=0)
        for column, (state, orders) in enumerate(self._reads):
            if not any(orders):
                halfway[..., column] += bulge[..., state]
        change = gaps * (rates[1:] + rates[:-1] + 4 * self._evaluate(halfway, self._known[1], shared)) / 6
        return ((change - np.diff(form.values, axis=0)) / form.deviations).ravel()

    def size(self, shared: Floats) -> float:
        return float(np.linalg.norm(np.diff(self._form.values, axis=0) / self._form.deviations))

    def propagate_noise(self, shared: Floats, combinations: Floats) -> NoiseEffect:
        """What is unresolved stays with a station from step to step, so each station counts as one draw."""
        residual = self.residual(np.zeros(0), shared)
        shape = self._form.values[1:].shape
        by_station = (combinations * residual).reshape(len(combinations), *shape).sum(axis=(1, 3))
        doubt = self.residual(np.zeros(0), shared, STRETCH) - residual
        # The unresolved terms are blamed for what is left, up to a share of all the change.
        expected = min(float(residual @ residual), limits.UNRESOLVED_CHANGE * self.size(shared) ** 2)
        return NoiseEffect(by_station @ by_station.T, expected, np.zeros(len(shared)), doubt)

    def _evaluate(self, variables: Floats, known: Floats, shared: Floats) -> Floats:
        return self._rates(variables.reshape(len(known), -1), known, shared).reshape(*variables.shape[:2], -1)
