"""The loss of a forward problem. With no data to set the scale, every row is the error that it would cause.

A residual is divided by what its expression makes of a unit change of the states across one cell. Rows then weigh alike
in large cells and small, so that neither a sharp front nor a singular corner takes over the loss.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.model.calculus import orders_of, partials, unpack
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.networks.cover import Interface
from pinnpoint.networks.residuals import LossTerm, Sites
from pinnpoint.networks.sampling import Sampler, continuous_across
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.objective import Block, Kind, StateFunction
from pinnpoint.objective.pointwise import OBSERVED

OUTLIER = 0.02  # a residual, as a share of the states' size, beyond which a few points lose weight

Responses = dict[sp.Symbol, Floats]  # at each site, the squared change of an expression for a unit of each partial

_derivative = lru_cache(maxsize=1024)(partial_derivative)


class BalancedSampler(Sampler):
    def agreement(self, other: StateFunction, variables: Sequence[sp.Symbol], place: Box) -> Iterator[LossTerm]:
        """Terms that hold the variables to another solution's values at a place."""
        pieces = self._by_cell(place)
        count = self._count("condition" if place.dimension < len(place.low) else "equation", pieces[0])
        sites = Sites(np.concatenate([piece.sample(count, self.rng, 0.6) for piece in pieces]))
        weights = self._row_weights(variables, sites) / np.sqrt(count if place.dimension else 1)
        for variable, own, values in zip(variables, weights.T, other.evaluate(variables, sites.points).T, strict=True):
            block = Block("data", variable.name, own, Series(variable.name, sites.points, values))
            yield LossTerm(block, (variable - OBSERVED,), (sites,))

    def imbalance(self, points: Floats) -> float:
        """The median residual, against the size of the terms.

        Smaller cells shrink the loss even where there is no solution to be found, but they do not shrink this.
        """
        equations = self._model.equations
        shares = []
        responses = self._responses(equations, Sites(points), self.solution.region.size[None] / 2)
        for equation, parts in zip(equations, responses, strict=True):
            terms = self.solution.evaluate(sp.Add.make_args(equation), points)
            shares.append(np.median(np.abs(terms.sum(axis=1))) / (rms(terms) + np.sqrt(np.mean(sum(parts.values())))))
        return float(np.max(shares))

    def _term(
        self, kind: Kind, name: str, expressions: tuple[sp.Expr, ...], pieces: Sequence[tuple[Box, Interface | None]]
    ) -> Iterator[LossTerm]:
        # The equations hold on both sides of an interface, so their residual needs no tie of its own.
        expressions = continuous_across(self._model, name) if kind == "interface" else expressions
        for term in super()._term(kind, name, expressions, pieces):
            if kind == "interface":
                term.block.weights *= self._importance(term, name).ravel()
            elif not self._model.is_ode:
                term.block.weights *= self._tempering(term).ravel()
            yield term

    def _tempering(self, term: LossTerm) -> Floats:
        """Less weight for the few points at a jump in the conditions. Chasing it, networks grow spikes."""
        sites = term.sides[0]
        sizes = np.abs(
            self._row_weights(term.expressions, sites) * self.solution.evaluate(term.expressions, sites.points)
        )
        return 1 / np.hypot(1, np.nan_to_num(sizes) / np.maximum(OUTLIER, 3 * np.median(sizes, axis=0)))

    def _row_weights(self, expressions: Sequence[sp.Expr], sites: Sites) -> Floats:
        squares = np.column_stack([sum(parts.values()) for parts in self._far_responses(expressions, sites)[0]])
        return (squares + 1e-12 * squares.mean(axis=0) + 1e-300) ** -0.5

    def _importance(self, term: LossTerm, axis: str) -> Floats:
        """A kink matters only as much as the higher derivatives, on which it acts, do in the equations."""
        equations, spans = self._far_responses(self._model.equations, term.sides[0])
        columns = []
        span = spans[:, self._model.coordinates.index(axis)]
        for expression in term.expressions:
            highest = max(partials([expression], self._model.states), key=lambda p: _order(p, axis))
            state = unpack(highest)[0]
            order = _order(highest, axis)
            shares = [
                sum(part for p, part in parts.items() if unpack(p)[0] == state and _order(p, axis) > order)
                / (sum(parts.values()) + 1e-300)
                for parts in equations
            ]
            columns.append(np.sqrt(np.array(shares).max(axis=0)) * span if order else np.ones(len(span)))
        return np.column_stack(columns)

    def _far_responses(self, expressions: Sequence[sp.Expr], sites: Sites) -> tuple[list[Responses], Floats]:
        """The responses, given that a wrong slope made in a thin cell runs on beyond it; and for how many widths.

        It runs until another term of the equation balances the highest derivative, or to the end of the domain.
        """
        model = self._model
        reach = self._reach(sites)
        equations = self._responses(model.equations, sites, reach)
        spans = np.ones(reach.shape)
        for (index, axis), parts in product(enumerate(model.coordinates), equations):
            highest = max(_order(p, axis) for p in parts)
            if highest > 1:
                *lower, top = (sum(s for p, s in parts.items() if _order(p, axis) == k) for k in range(highest + 1))
                runs = [(top / (square + 1e-300)) ** (0.5 / (highest - k)) for k, square in enumerate(lower)]
                run = np.min([*runs, self.solution.region.size[index] / 2 / reach[:, index]], axis=0)
                spans[:, index] = np.fmax(spans[:, index], run)

        def far(partial: sp.Symbol) -> Floats:
            return np.prod(spans ** np.maximum(np.subtract(orders_of(partial, model.coordinates), 1), 0), axis=1)

        near = equations if expressions is model.equations else self._responses(expressions, sites, reach)
        return [{p: square / far(p) ** 2 for p, square in parts.items()} for parts in near], spans

    def _responses(self, expressions: Sequence[sp.Expr], sites: Sites, reach: Floats) -> list[Responses]:
        """A partial's unit is its state's size over `reach`, once for each derivative."""
        model = self._model
        field = self.solution.field
        owners = self.solution.field.cover.owners(sites.points)
        pairs = [(index, p) for index, e in enumerate(expressions) for p in partials([e], model.states)]
        derivatives = self.solution.evaluate(
            [_derivative(expressions[i], p) for i, p in pairs], sites.points, sites.owners
        )
        found: list[Responses] = [{} for _ in expressions]
        for (index, partial), own in zip(pairs, np.nan_to_num(derivatives, posinf=0, neginf=0).T, strict=True):
            gain = field.gains[owners, model.states.index(unpack(partial)[0])]
            square = (own * gain / np.prod(reach ** orders_of(partial, model.coordinates), axis=1)) ** 2
            # A coefficient may pass through zero, so the patch's mean counts as well.
            found[index][partial] = (square + np.bincount(owners, square)[owners] / np.bincount(owners)[owners]) / 2
        return found

    def _reach(self, sites: Sites) -> Floats:
        """Half the size of each site's cell or, on an interface, of the smaller one."""
        cover = self.solution.field.cover
        reach = np.array([cell.size / 2 for cell in cover.cells])[cover.owners(sites.points)]
        for cell in cover.cells if sites.owners is not None else ():
            touched = cell.contains(sites.points)
            reach[touched] = np.minimum(reach[touched], cell.size / 2)
        return reach


def _order(partial: sp.Symbol, axis: str) -> int:
    return unpack(partial)[1].count(axis)
