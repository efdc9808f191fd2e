"""The loss of a forward problem. With no data to set the scale, every row is the error that it would cause.

A residual is divided by what its expression makes of a unit change of the states across one cell. Rows then weigh alike
in large cells and small, so that neither a sharp front nor a singular corner takes over the loss.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.model.calculus import orders_of, partials, unpack
from pinnpoint.model.compiler import slope
from pinnpoint.networks.cover import Interface
from pinnpoint.numerics import Floats, rms
from pinnpoint.objectives.collocation import Sites, Term
from pinnpoint.objectives.objective import Block, Kind, Solution
from pinnpoint.objectives.pointwise import OBSERVED
from pinnpoint.objectives.terms import Sampler, continuous_across

OUTLIER = 0.02  # a residual, as a share of the states' size, beyond which a few points lose weight

_slope = lru_cache(maxsize=1024)(slope)


class BalancedSampler(Sampler):
    def agreement(self, other: Solution, variables: Sequence[sp.Symbol], place: Box) -> Iterator[Term]:
        """Terms that hold the variables to another solution's values at a place."""
        pieces = self._by_cell(place)
        count = self._count("condition" if place.dimension < len(place.low) else "equation", pieces[0])
        sites = Sites(np.concatenate([piece.sample(count, self.rng, 0.6) for piece in pieces]))
        weights = self._row_weights(variables, sites) / np.sqrt(count if place.dimension else 1)
        for variable, own, values in zip(variables, weights.T, other.evaluate(variables, sites.points).T, strict=True):
            block = Block("data", variable.name, own, Series(variable.name, sites.points, values))
            yield Term(block, (variable - OBSERVED,), (sites,))

    def imbalance(self, points: Floats) -> float:
        """The median residual, against the size of the terms.

        Smaller cells shrink the loss even where there is no solution to be found, but they do not shrink this.
        """
        equations, shares = self._model.equations, []
        responses = self._responses(equations, Sites(points), self.solution.region.size / 2)
        for equation, parts in zip(equations, responses, strict=True):
            terms = self.solution.evaluate(sp.Add.make_args(equation), points)
            shares.append(np.median(np.abs(terms.sum(axis=1))) / (rms(terms) + np.sqrt(np.mean(sum(parts.values())))))
        return float(np.max(shares))

    def _term(
        self, kind: Kind, name: str, expressions: tuple[sp.Expr, ...], pieces: Sequence[tuple[Box, Interface | None]]
    ) -> Iterator[Term]:
        # The equations hold on both sides of an interface, so their residual needs no tie of its own.
        expressions = continuous_across(self._model, name) if kind == "interface" else expressions
        for term in super()._term(kind, name, expressions, pieces):
            if kind == "interface":
                term.block.weights *= self._importance(term, name).ravel()
            elif not self._model.is_ode:
                term.block.weights *= self._tempering(term).ravel()
            yield term

    def _tempering(self, term: Term) -> Floats:
        """Less weight for the few points at a jump in the conditions. Chasing it, networks grow spikes."""
        sites = term.sides[0]
        sizes = np.abs(
            self._row_weights(term.expressions, sites) * self.solution.evaluate(term.expressions, sites.points)
        )
        return 1 / np.hypot(1, np.nan_to_num(sizes) / np.maximum(OUTLIER, 3 * np.median(sizes, axis=0)))

    def _row_weights(self, expressions: Sequence[sp.Expr], sites: Sites) -> Floats:
        squares = np.column_stack([sum(parts.values()) for parts in self._responses(expressions, sites)])
        return (squares + 1e-12 * squares.mean(axis=0) + 1e-300) ** -0.5

    def _importance(self, term: Term, axis: str) -> Floats:
        """A kink matters only as much as the higher derivatives, on which it acts, do in the equations."""
        equations, columns = self._responses(self._model.equations, term.sides[0]), []
        spans = self._spans(self._reach(term.sides[0]))
        for expression in term.expressions:
            highest = max(partials([expression], self._model.states), key=lambda p: unpack(p)[1].count(axis))
            state, order = unpack(highest)[0], unpack(highest)[1].count(axis)
            shares = [
                sum(part for p, part in parts.items() if unpack(p)[0] == state and unpack(p)[1].count(axis) > order)
                / (sum(parts.values()) + 1e-300)
                for parts in equations
            ]
            columns.append(np.sqrt(np.array(shares).max(axis=0)) * spans if order else np.ones(len(spans)))
        return np.column_stack(columns)

    def _responses(
        self, expressions: Sequence[sp.Expr], sites: Sites, reach: Floats | None = None
    ) -> list[dict[sp.Symbol, Floats]]:
        """For each expression and each partial in it, the square of its change when that partial changes by a unit.

        That is a state's size over its cell's half-width, or over `reach`, once for each derivative.
        """
        model, field, points = self._model, self.solution.field, sites.points
        owners = field.cover.owners(points)
        reach = self._reach(sites) if reach is None else reach[None]
        pairs = [(index, p) for index, e in enumerate(expressions) for p in partials([e], model.states)]
        slopes = self.solution.evaluate([_slope(expressions[index], p) for index, p in pairs], points, sites.owners)
        found: list[dict[sp.Symbol, Floats]] = [{} for _ in expressions]
        for (index, partial), own in zip(pairs, np.nan_to_num(slopes, posinf=0, neginf=0).T, strict=True):
            gain = field.gains[owners, model.states.index(unpack(partial)[0])]
            orders = orders_of(partial, model.coordinates)
            lengths = np.prod(reach**orders, axis=1) * self._spans(reach) ** max(orders[0] - 1, 0)
            square = (own * gain / lengths) ** 2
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

    def _spans(self, reach: Floats) -> Floats:
        """Over how many cells' widths a wrong slope runs on. On a line nothing spreads it out, so it is all of them."""
        return self.solution.region.size[0] / 2 / reach[:, 0] if self._model.is_ode else np.ones(len(reach))
