"""The terms of the collocation loss. Each is a mean square, made of order one by the size of what it balances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.model import Model
from pinnpoint.networks.cover import Interface
from pinnpoint.networks.residuals import LossTerm, NetworkSolution, Sites
from pinnpoint.numerics import Floats, cut
from pinnpoint.objective.objective import Block, Kind
from pinnpoint.objective.pointwise import OBSERVED
from pinnpoint.problem.problem import Problem

DENSITY: dict[Kind, float] = {"equation": 2.0, "interface": 1.4, "condition": 4.0}  # points for each degree of freedom
CANDIDATES = 4
TIE = 0.3  # the weight of a jump or an unmet condition, against a misfit of the data


def data_term(problem: Problem, block: Block) -> LossTerm:
    assert block.series is not None
    return LossTerm(block, (problem.model.quantities[block.name].expression - OBSERVED,), (Sites(block.series.points),))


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

    def terms(self) -> list[LossTerm]:
        return [self.equations(), *self.interfaces(), *self.conditions()]

    def equations(self) -> LossTerm:
        cover = self.solution.field.cover
        pieces = [(cover.domain.intersect(cell), None) for cell in cover.cells]
        return next(self._term("equation", "equations", self._model.equations, pieces))

    def interfaces(self) -> Iterator[LossTerm]:
        cover = self.solution.field.cover
        model = self._model
        for index, axis in enumerate(model.coordinates):
            pieces = [
                (cover.domain.intersect(piece), interface)
                for interface in cover.interfaces()
                if interface.axis == index
                for piece in (interface.faces[:1] if interface.patches else self._by_cell(interface.faces[0]))
            ]
            yield from self._term("interface", axis, continuous_across(model, axis) + model.equations, pieces)

    def conditions(self) -> Iterator[LossTerm]:
        for index, (expression, face, condition) in enumerate(self.solution.experiment.conditions(self._model)):
            if index not in self.solution.ansatz.met:
                pieces = [(piece, None) for piece in self._by_cell(face)]
                yield from self._term("condition", condition.text, (expression,), pieces)

    @property
    def _model(self) -> Model:
        return self.solution.unknowns.problem.model

    def _by_cell(self, face: Box) -> list[Box]:
        cover = self.solution.field.cover
        least = np.where(face.size > 0, cover.domain.tolerance, -cover.domain.tolerance)
        return [piece for piece in map(face.intersect, cover.cells) if np.all(piece.size > least)]

    def _count(self, kind: Kind, piece: Box) -> int:
        """Enough points to pin down what a patch's network can do in as many dimensions as the piece has."""
        size = self.solution.field.perceptron.size / len(self._model.states) ** 0.5
        density = 1.0 if self._model.is_ode else DENSITY[kind]
        return int(density * size ** (piece.dimension / len(piece.size)))

    def _term(
        self, kind: Kind, name: str, expressions: tuple[sp.Expr, ...], pieces: Sequence[tuple[Box, Interface | None]]
    ) -> Iterator[LossTerm]:
        """Even points on each piece and, from many more candidates, those with the largest residual.

        Each is weighted by the area that it stands for, so the term remains a mean square over each piece.
        There is no term if the pieces are all carved away.
        """
        count = self._count(kind, pieces[0][0]) if pieces else 0
        drawn = [piece.sample(CANDIDATES * count, self.rng, 0.4 if kind == "equation" else 0.8) for piece, _ in pieces]
        pieces = [piece for piece, points in zip(pieces, drawn, strict=True) if len(points)]
        drawn = list(filter(len, drawn))
        if not drawn:
            return
        sides = [Sites(np.concatenate(drawn))]
        if kind == "interface":
            across = [i.facing(points) for points, (_, i) in zip(drawn, pieces, strict=True) if i]
            owners = np.repeat([i.patches or (-1, -1) for _, i in pieces if i], len(drawn[0]), axis=0).T
            sides = [Sites(sides[0].points, owners[0]), Sites(np.concatenate(across), owners[1])]
        weights = self._row_weights(expressions, sides[0])
        own, *opposite = (self.solution.evaluate(expressions, side.points, side.owners) for side in sides)
        squares = np.nan_to_num(np.sum((weights * (own - sum(opposite))) ** 2, axis=1).reshape(len(pieces), -1))
        worst = squares > np.quantile(squares, 1 - 0.25 / CANDIDATES, axis=1, keepdims=True)
        even = ~worst & (np.arange(squares.shape[1]) < count)
        area = np.where(worst, 1, np.sum(~worst, axis=1, keepdims=True) / np.sum(even, axis=1, keepdims=True))
        chosen = (worst | even).ravel()
        weight = self.weight if kind == "equation" else max(TIE, self.weight)
        weights = weight * weights[chosen] * np.sqrt(area.reshape(-1, 1)[chosen] / squares.shape[1])
        yield LossTerm(Block(kind, name, weights.ravel()), expressions, tuple(side.take(chosen) for side in sides))

    def _row_weights(self, expressions: Sequence[sp.Expr], sites: Sites) -> Floats:
        """One over each expression's size. Where the field is sharp its terms are large, and so may be their error."""
        scales = self.solution.unknowns.scales
        states = self._model.states
        squares = np.tile([scales.variation(expression) ** 2 for expression in expressions], (len(sites.points), 1))
        terms = [
            [t for t in sp.Add.make_args(e) if any(unpack(p)[1] for p in partials([t], states))] for e in expressions
        ]
        if any(terms):
            values = self.solution.evaluate([t for own in terms for t in own], sites.points, sites.owners).T
            for column, own in enumerate(cut(values, map(len, terms))):
                squares[:, column] += np.sum(own**2, axis=0) / max(len(own), 1)
        return squares**-0.5
