"""The terms of the collocation loss. Each is a mean square, made of order one by the size of what it balances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats
from pinnpoint.objectives.collocation import NetworkSolution, Sites, Term
from pinnpoint.objectives.objective import Block, Kind
from pinnpoint.objectives.pointwise import OBSERVED

POINTS_PER_WEIGHT = 2.0
CANDIDATES = 4  # for each point of the equations
TIE = 0.3  # the weight of a jump or an unmet condition, against a misfit of the data


def data_term(model: Model, series: Series, weights: Floats, relative: bool) -> Term:
    predicted = model.quantities[series.name].expression
    misfit = predicted - OBSERVED
    if relative:
        # The logarithm goes on as a straight line near zero, so that a network that dips below is pulled back.
        ratio, low = predicted / OBSERVED, 0.05
        misfit = sp.log(sp.Max(ratio, low)) + sp.Min(ratio, low) / low - 1
    return Term(Block("data", series.name, weights, series), (misfit,), (Sites(series.points),))


def continuous_across(model: Model, axis: str) -> tuple[sp.Expr, ...]:
    """What must agree across an interface: for order m, derivatives 0 to m - 1, with the flux for the first."""
    matched = []
    for state in model.states:
        order = model.order(state, axis)
        derivatives = [symbol(state, axis * k) for k in range(max(order, 1))]
        fluxes = [
            flux
            for along, flux in model.fluxes
            if along == axis and [p for p in partials([flux], model.states) if unpack(p)[1]] == derivatives[1:]
        ]
        matched += [derivatives[0], fluxes[0]] if order == 2 and len(fluxes) == 1 else derivatives
    return tuple(matched)


@dataclass(frozen=True)
class Sampler:
    """Draws fresh points for the physics terms, and sizes their rows by the solution as it stands."""

    solution: NetworkSolution
    rng: np.random.Generator
    weight: float

    def terms(self) -> list[Term]:
        return [self.equations(), *self.interfaces(), *self.conditions()]

    def equations(self) -> Term:
        """Even points, and from many more candidates those with the largest residual, each weighted by its area."""
        count, cells = self._count(len(self._model.coordinates)), self.solution.field.cover.cells
        points = np.concatenate([cell.sample(CANDIDATES * count, self.rng, 0.4) for cell in cells])
        equations, weights = self._model.equations, self._row_weights(self._model.equations, Sites(points))
        squares = np.sum((weights * self.solution.evaluate(equations, points)) ** 2, axis=1).reshape(len(cells), -1)
        worst = squares > np.quantile(squares, 1 - 0.25 / CANDIDATES, axis=1, keepdims=True)
        even = ~worst & (np.arange(squares.shape[1]) < count)
        area = np.where(worst, 1, np.sum(~worst, axis=1, keepdims=True) / np.sum(even, axis=1, keepdims=True))
        chosen = (worst | even).ravel()
        weights = self.weight * weights[chosen] * np.sqrt(area.reshape(-1, 1)[chosen] / squares.shape[1])
        return Term(Block("equation", "equations", weights.ravel()), equations, (Sites(points[chosen]),))

    def interfaces(self) -> Iterator[Term]:
        cover, model = self.solution.field.cover, self._model
        for axis, found in groupby(sorted(cover.interfaces(), key=lambda i: i.axis), key=lambda i: i.axis):
            points, owners, shares = [], [], []
            for interface in found:
                near = self._on_face(interface.faces[0], pieces=interface.patches is None)
                points.append(np.stack([near[0], interface.facing(near[0])]))
                owners.append(np.tile(interface.patches or (-1, -1), (len(near[0]), 1)).T)
                shares.append(near[1])
            sides = [Sites(*side) for side in zip(np.hstack(points), np.hstack(owners), strict=True)]
            name = model.coordinates[axis]
            matched = continuous_across(model, name) + model.equations
            yield self._tie("interface", name, matched, sides, np.concatenate(shares))

    def conditions(self) -> Iterator[Term]:
        model = self._model
        for index, (expression, face, condition) in enumerate(self.solution.experiment.conditions(model)):
            if index not in self.solution.ansatz.met:
                points, shares = self._on_face(face, pieces=True, density=3)
                if len(points):
                    yield self._tie("condition", condition.text, (expression,), [Sites(points)], shares)

    @property
    def _model(self) -> Model:
        return self.solution.unknowns.problem.model

    def _count(self, dimension: int) -> int:
        """Enough points in so many dimensions to pin down what a patch's network can do there."""
        size = self.solution.field.perceptron.size / len(self._model.states) ** 0.5
        if dimension == len(self._model.coordinates):
            return int(size * (POINTS_PER_WEIGHT if dimension > 1 else 1))
        return int(1.6 * size ** (dimension / len(self._model.coordinates)))

    def _on_face(self, face: Box, pieces: bool, density: int = 1) -> tuple[Floats, Floats]:
        """Points on a face, perhaps cell by cell, and each one's share of the mean over its piece."""
        parts = [face]
        if pieces:
            cut = map(face.intersect, self.solution.field.cover.cells)
            slack = self.solution.field.cover.domain.tolerance
            parts = [p for p in cut if np.all(np.where(face.size > 0, p.size > slack, p.size >= -slack))]
        drawn = [part.sample(density * self._count(np.count_nonzero(face.size)), self.rng, 0.8) for part in parts]
        shares = [np.full(len(points), 1 / len(points)) for points in drawn]
        return np.concatenate([np.zeros((0, len(face.low))), *drawn]), np.concatenate([[], *shares])

    def _tie(self, kind: Kind, name: str, expressions: Sequence[sp.Expr], sides: list[Sites], shares: Floats) -> Term:
        weights = max(TIE, self.weight) * np.sqrt(shares[:, None]) * self._row_weights(expressions, sides[0])
        return Term(Block(kind, name, weights.ravel()), tuple(expressions), tuple(sides))

    def _row_weights(self, expressions: Sequence[sp.Expr], sites: Sites) -> Floats:
        """One over each expression's size. Where the field is sharp its terms are large, and so may be their error."""
        scales, states = self.solution.unknowns.scales, self._model.states
        squares = np.tile([scales.variation(expression) ** 2 for expression in expressions], (len(sites.points), 1))
        for column, expression in enumerate(expressions):
            if terms := [t for t in sp.Add.make_args(expression) if any(unpack(p)[1] for p in partials([t], states))]:
                squares[:, column] += np.mean(self.solution.evaluate(terms, sites.points, sites.owners) ** 2, axis=1)
        return squares**-0.5
