"""Collocation: residuals of the data, equations, interfaces and conditions on a field of networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy as sp

from pinnpoint.bases import jets
from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import orders_of, partials, unpack
from pinnpoint.model.model import Model
from pinnpoint.networks.ansatz import Ansatz
from pinnpoint.networks.field import Field, Stencil
from pinnpoint.numerics import Floats, Ints, Mask, Orders, cut
from pinnpoint.objective.likelihood import Likelihood
from pinnpoint.objective.objective import Block
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Piece
from pinnpoint.problem.problem import Experiment

WORTH_SINGLE = 200  # weights in a patch; fewer do not repay another compilation


@dataclass(frozen=True, eq=False)
class Sites:
    points: Floats
    owners: Ints | None = None  # the patch that speaks at each, where two could

    def take(self, chosen: Mask) -> "Sites":
        return Sites(self.points[chosen], None if self.owners is None else self.owners[chosen])


@dataclass(frozen=True, eq=False)
class LossTerm:
    """Expressions that should vanish at some sites or, given two sets of sites, agree between them."""

    block: Block  # its rows run over the sites and, within a site, over the expressions
    expressions: tuple[sp.Expr, ...]
    sides: tuple[Sites, ...]
    signs: tuple[float, ...] = (1.0, -1.0)  # with which the sides are added


@dataclass(frozen=True, eq=False)
class NetworkSolution:
    """One experiment's solution as the networks have it."""

    unknowns: Unknowns
    experiment: Experiment
    field: Field
    ansatz: Ansatz
    weights: Floats
    shared: Floats  # this experiment's view

    @property
    def region(self) -> Box:
        return self.field.cover.domain

    def moved(self, weights: Floats, shared: Floats) -> "NetworkSolution":
        return replace(self, weights=self.weights + weights, shared=self.shared + shared)

    @cached_property
    def derivatives(self) -> tuple[Orders, ...]:
        """One jet serves every term, so that the networks compile once."""
        model = self.unknowns.problem.model
        quantities = [quantity.expression for quantity in model.quantities.values()]
        conditions = [expression for expression, _, _ in self.experiment.conditions(model)]
        wanted = partials([*model.equations, *quantities, *conditions], model.states)
        jacobians = [tuple(row) for row in np.eye(len(model.coordinates), dtype=int).tolist()]
        return jets.closure([*jacobians, *(orders_of(partial, model.coordinates) for partial in wanted)])

    def derivatives_for(self, pointwise: Pointwise) -> tuple[Orders, ...]:
        wanted = [orders_of(partial, pointwise.model.coordinates) for partial in pointwise.partials]
        return jets.closure([*wanted, *self.derivatives]) if np.any(wanted) else self.derivatives[:1]

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats, owners: Ints | None = None) -> Floats:
        pointwise = Pointwise([self.ansatz(expression) for expression in expressions], self.unknowns)
        stencil = self.field.stencil(points, self.derivatives_for(pointwise), owners)
        entries = _entries(pointwise.partials, stencil.derivatives, pointwise.model)
        found = self.field.jets(self.weights, stencil).reshape(len(points), -1)[:, entries]
        return pointwise(found, pointwise.known(self.experiment, points), self.shared)


@dataclass(frozen=True, eq=False)
class _Side:
    """One side of a term, ready to evaluate."""

    sites: Sites
    sign: float
    block: Block
    rows: slice
    pointwise: Pointwise
    entries: Ints  # where its variables lie in a flattened jet
    known: Floats


class _Group:
    """The sides that need the same derivatives. Their points go through the networks together."""

    def __init__(self, field: Field, derivatives: tuple[Orders, ...], sides: list[_Side]) -> None:
        self.sides = sides
        self.field = field
        counts = [len(side.sites.points) for side in sides]
        self._counts = counts
        self._last = (b"", list[Floats]())
        points = np.concatenate([side.sites.points for side in sides])
        owners = np.concatenate(
            [
                np.full(n, -1) if side.sites.owners is None else side.sites.owners
                for side, n in zip(sides, counts, strict=True)
            ]
        )
        self.by_point = field.stencil(points, derivatives, owners)
        # A gradient is needed for each row, and a point has as many rows as its term has expressions.
        repeats = np.repeat([len(side.block.weights) // n for side, n in zip(sides, counts, strict=True)], counts)
        by_row = field.stencil(points.repeat(repeats, axis=0), derivatives, owners.repeat(repeats))
        self.rows = np.concatenate([np.arange(side.rows.start, side.rows.stop) for side in sides])
        self.by_row = _without_repeats(by_row, self.rows)

    def variables(self, weights: Floats) -> list[Floats]:
        """For each side, the states' derivatives that it needs at its points."""
        # The Jacobian is nearly always wanted where the residual was just taken.
        key = weights.tobytes()
        if key != self._last[0]:
            found = cut(self.field.jets(weights, self.by_point).reshape(self.by_point.count, -1), self._counts)
            self._last = key, [own[:, side.entries] for side, own in zip(self.sides, found, strict=True)]
        return self._last[1]


class Collocation:
    def __init__(self, solution: NetworkSolution, terms: Sequence[LossTerm]) -> None:
        self.terms = terms
        self.blocks = [term.block for term in terms]
        self.shape = solution.weights.shape
        self._field = solution.field
        self._count = 0
        self._data: list[tuple[Likelihood, slice]] = []
        grouped: dict[tuple[Orders, ...], list[_Side]] = {}
        for term in terms:
            pointwise = Pointwise([solution.ansatz(e) for e in term.expressions], solution.unknowns)
            derivatives = solution.derivatives_for(pointwise)
            entries = _entries(pointwise.partials, derivatives, pointwise.model)
            rows = slice(self._count, self._count + len(term.block.weights))
            observed = None if term.block.series is None else term.block.series.values
            for sign, sites in zip(term.signs, term.sides, strict=False):
                known = pointwise.known(solution.experiment, sites.points, observed)
                side = _Side(sites, sign, term.block, rows, pointwise, entries, known)
                grouped.setdefault(derivatives, []).append(side)
            self._count = rows.stop
            if term.block.likelihood:
                self._data.append((term.block.likelihood, rows))
        self._curved = [(likelihood, rows) for likelihood, rows in self._data if not likelihood.is_plain]
        self.groups = [_Group(self._field, derivatives, sides) for derivatives, sides in grouped.items()]

    @property
    def _weights(self) -> Floats:
        return np.concatenate([block.weights for block in self.blocks])

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        residual = self._unweighted(weights, shared)
        for likelihood, rows in self._curved:
            residual[rows] = likelihood.pulled_miss(residual[rows] + likelihood.series.values).values
        return residual * self._weights

    def fitted(self, weights: Floats, shared: Floats) -> list[Floats]:
        misses = self._unweighted(weights, shared)
        return [misses[rows] + likelihood.series.values for likelihood, rows in self._data]

    def _unweighted(self, weights: Floats, shared: Floats) -> Floats:
        residual = np.zeros(self._count)
        for group in self.groups:
            for side, own in zip(group.sides, group.variables(weights), strict=True):
                residual[side.rows] += side.sign * side.pointwise(own, side.known, shared).ravel()
        return residual

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]:
        is_single = damping > 0 and weights.shape[1] > WORTH_SINGLE
        row_factors = self._weights.copy()
        misses = self._unweighted(weights, shared) if self._curved else row_factors
        for likelihood, rows in self._curved:
            row_factors[rows] *= likelihood.pulled_miss(misses[rows] + likelihood.series.values).derivative
        dense = np.zeros((self._count, len(shared)))
        pieces = []
        rounded = weights.astype("f" if is_single else "d")
        for group in self.groups:
            stencil = group.by_row
            states = self._field.gains.shape[1]
            cotangents = np.zeros((stencil.count, len(stencil.derivatives) * states))
            start = 0
            for side, own in zip(group.sides, group.variables(weights), strict=True):
                factors = side.sign * row_factors[side.rows, None]
                count = len(side.block.weights)
                by_jet, by_shared = (
                    s.reshape(count, s.shape[-1]) for s in side.pointwise.jacobians(own, side.known, shared)
                )
                cotangents[start : start + count, side.entries] = factors * by_jet
                dense[side.rows] += factors * by_shared
                start += count
            matrices = self._field.gradients(rounded, stencil, cotangents.reshape(stencil.count, -1, states))
            pieces += [Piece(s.patch, group.rows[s.sites], m) for s, m in zip(stencil.shares, matrices, strict=True)]
        return dense, pieces


def _entries(variables: Sequence[sp.Symbol], derivatives: Sequence[Orders], model: Model) -> Ints:
    places = [(derivatives.index(orders_of(v, model.coordinates)), model.states.index(unpack(v)[0])) for v in variables]
    return np.array([derivative * len(model.states) + state for derivative, state in places], int)


def _without_repeats(stencil: Stencil, rows: Ints) -> Stencil:
    """Split any share that holds a row twice, as when one patch lies on both sides of a periodic edge."""
    shares = []
    for share in stencil.shares:
        is_first = np.zeros(len(share.sites), bool)
        is_first[np.unique(rows[share.sites], return_index=True)[1]] = True
        shares += [share.take(np.flatnonzero(chosen)) for chosen in (is_first, ~is_first) if chosen.any()]
    return replace(stencil, shares=shares)
