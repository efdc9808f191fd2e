"""The terms of a recipe's loss. Each is a mean square in the user's units, with a fixed weight and fixed points.

For X-PINN there is one mean square for each subdomain and for each interface. Otherwise one covers the whole domain.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.errors import InputError
from pinnpoint.model.calculus import symbol
from pinnpoint.networks.cover import Cover, Interface
from pinnpoint.networks.residuals import LossTerm, Sites
from pinnpoint.networks.sampling import Sampler, continuous_across, data_term
from pinnpoint.numerics import Floats, Ints, Mask, rms
from pinnpoint.objective.likelihood import Likelihood
from pinnpoint.objective.objective import Block, Kind
from pinnpoint.objective.weighting import first_levels
from pinnpoint.problem.settings import Training


class Prescription(Sampler):
    def terms(self) -> list[LossTerm]:
        return [*super().terms(), *self.bounds()]

    def data(self) -> Iterator[LossTerm]:
        """With the `mean` term on, observations on an interface are compared with the mean of its two sides."""
        shared = [i for i in self._cover.interfaces() if "mean" in self._training.interface and i.patches]
        found = False
        for series in self.solution.experiment.series:
            is_on = [face.contains(series.points) for i in shared for face in i.faces]
            is_on = [below | above for below, above in zip(is_on[::2], is_on[1::2], strict=True)]
            inner = series.take(~np.any([np.zeros(len(series), bool), *is_on], axis=0))
            owners = self._cover.owners(inner.points) * (self._cover.overlap == 1)
            if len(inner):
                term, groups = self._misfit(inner, [owners == patch for patch in range(len(self._cover))], "data")
                yield replace(term, sides=(self._sites(term.sides[0].points, groups),))
            touched = [(i, rows) for i, rows in zip(shared, is_on, strict=True) if rows.any()]
            if touched:
                found = True
                yield self._mean(series, touched)
        if shared and not found:
            raise InputError('The interface term "mean" needs observations on an interface, and there are none.')

    def equations(self) -> LossTerm:
        cells = self._cover.cells if self._cover.overlap == 1 else [self._cover.domain]
        pieces = [(self._cover.domain.intersect(cell), None) for cell in cells]
        return next(self._term("equation", "equations", self._model.equations, pieces))

    def interfaces(self) -> Iterator[LossTerm]:
        model = self._model
        training = self._training
        for index, axis in enumerate(model.coordinates):
            continuous = continuous_across(model, axis)
            values = tuple(map(symbol, model.states))
            choices = {"value": values, "flux": [e for e in continuous if e not in values], "residual": model.equations}
            chosen = [(name, e) for name, own in choices.items() if name in training.interface for e in own]
            pieces = [
                (self._cover.domain.intersect(i.faces[0]), i) for i in self._cover.interfaces() if i.axis == index
            ]
            if chosen:
                weights = [getattr(training.weights, name) for name, _ in chosen]
                yield from self._term("interface", axis, tuple(e for _, e in chosen), pieces, weights)

    def bounds(self) -> Iterator[LossTerm]:
        """How far each constant lies beyond its bounds, at any one point."""
        excesses = [
            sp.Max(0, sign * (symbol(parameter.name) - end))
            for parameter in self._model.parameters
            for sign, end in ((-1, parameter.lower), (1, parameter.upper))
            if np.isfinite(end)
        ]
        if excesses and (weight := self._training.weights.bounds):
            weights = np.full(len(excesses), weight / len(self.solution.unknowns.problem.experiments)) ** 0.5
            yield LossTerm(
                Block("bounds", "bounds", weights), tuple(excesses), (Sites(self._cover.cells[0].centre[None]),)
            )

    @property
    def _training(self) -> Training:
        return self.solution.unknowns.problem.training

    @property
    def _cover(self) -> Cover:
        return self.solution.field.cover

    def _by_cell(self, face: Box) -> list[Box]:
        pieces = super()._by_cell(face)
        return pieces if self._cover.overlap == 1 or not pieces else [face]

    def _term(
        self,
        kind: Kind,
        name: str,
        expressions: tuple[sp.Expr, ...],
        pieces: Sequence[tuple[Box, Interface | None]],
        weights: Sequence[float] = (),
    ) -> Iterator[LossTerm]:
        pieces = [(piece, interface) for piece, interface in pieces if not piece.is_empty]
        if not pieces:
            return
        patches = 1 if self._cover.overlap == 1 else len(self._cover)
        drawn = [
            self._sample(piece, getattr(self._training.points, kind) or patches * self._count(kind, piece))
            for piece, _ in pieces
        ]
        sizes = [len(points) for points in drawn]
        if kind == "interface":
            sides = self._facing(drawn, [interface for _, interface in pieces if interface])
        else:
            owners = self._cover.owners(np.array([piece.centre for piece, _ in pieces]))
            sides = (self._sites(np.concatenate(drawn), np.repeat(owners, sizes)),)
        weights = weights or [getattr(self._training.weights, kind)] * len(expressions)
        yield LossTerm(Block(kind, name, np.sqrt(np.outer(_shares(sizes), weights)).ravel()), expressions, sides)

    def _sample(self, piece: Box, count: int) -> Floats:
        """A grid has as many points along each axis, and reaches the edges. What is carved away loses its points."""
        is_open = piece.size > 0
        dimension = int(is_open.sum())
        if not 0 < dimension == piece.dimension:  # a point or a curve
            return piece.sample(count, self.rng)
        if self._training.sampling == "grid":
            along = np.linspace(0, 1, max(round(count ** (1 / dimension)), 2))
            unit = np.stack(np.meshgrid(*[along] * dimension), axis=-1).reshape(-1, dimension)
        else:
            strata = self.rng.permuted(np.tile(np.arange(count), (dimension, 1)), axis=1).T
            unit = (strata + self.rng.random(strata.shape)) / count
        points = piece.low + unit @ np.diag(piece.size)[is_open]
        kept = points[piece.contains(points)]
        return kept if len(kept) else piece.sample(count, self.rng)

    def _misfit(self, series: Series, groups: Sequence[Mask], name: str) -> tuple[LossTerm, Ints]:
        """A mean square for each group of observations, or for as many as the recipe takes. Also each row's group."""
        most = self._training.points.data if name == "data" else self._training.points.interface
        chosen = [self.rng.permutation(np.flatnonzero(group))[:most] for group in groups]
        rows = np.concatenate(chosen)
        order = np.argsort(rows, kind="stable")
        series = series.take(rows[order])
        weights = np.sqrt(getattr(self._training.weights, name) * _shares(list(map(len, chosen))))[order]
        unknowns = self.solution.unknowns
        likelihood = Likelihood(series, unknowns.problem.noise[series.name], first_levels(unknowns)[series.name])
        weights = weights / (1 if series.deviations is None else series.deviations)
        likelihood.weight = rms(weights * likelihood.deviations())
        term = data_term(unknowns.problem, Block("data", series.name, weights, series, likelihood=likelihood))
        return term, np.repeat(range(len(chosen)), [*map(len, chosen)])[order]

    def _mean(self, series: Series, touched: Sequence[tuple[Interface, Mask]]) -> LossTerm:
        term, groups = self._misfit(series, [rows for _, rows in touched], "mean")
        sides = self._facing(list(term.sides[0].points[:, None]), [touched[group][0] for group in groups])
        return replace(term, sides=sides, signs=(0.5, 0.5))

    def _facing(self, drawn: Sequence[Floats], interfaces: Sequence[Interface]) -> tuple[Sites, ...]:
        """Points of some interfaces, as each of the two sides has them."""
        sizes = [len(points) for points in drawn]
        sides = []
        for side in (0, 1):
            points = np.concatenate(drawn)
            axes = np.repeat([i.axis for i in interfaces], sizes)
            points[range(len(points)), axes] = np.repeat([i.faces[side].low[i.axis] for i in interfaces], sizes)
            sides.append(self._sites(points, np.repeat([(i.patches or (-1, -1))[side] for i in interfaces], sizes)))
        return tuple(sides)

    def _sites(self, points: Floats, owners: Ints) -> Sites:
        """Points on a cut move by a rounding error into their owner's cell, so that its own functions are in force."""
        if self._cover.overlap != 1:
            return Sites(points)
        cells = self._cover.cells
        top = self._cover.domain.high
        highs = np.array([np.where(cell.high < top, cell.high - self._cover.domain.tolerance, top) for cell in cells])
        return Sites(np.clip(points, np.array([cell.low for cell in cells])[owners], highs[owners]), owners)


def _shares(sizes: Sequence[int]) -> Floats:
    """Each row's share in the mean over its group."""
    return 1 / np.repeat(sizes, sizes)


def in_turn(terms: Sequence[LossTerm], patch: int, trained: Sequence[int]) -> list[LossTerm]:
    """The rows that concern one subdomain, less those that tie it to a neighbour that has had no training yet."""
    kept = []
    for term in terms:
        if term.block.kind != "bounds":
            owners = np.array([side.owners for side in term.sides])
            chosen = (owners == patch).any(axis=0) & np.isin(owners, [patch, *trained]).all(axis=0)
            series = term.block.series and term.block.series.take(chosen)
            block = replace(term.block, weights=term.block.weights[chosen.repeat(len(term.expressions))], series=series)
            if block.likelihood and series is not None:
                block.likelihood = replace(block.likelihood, series=series)
            term = replace(term, block=block, sides=tuple(side.take(chosen) for side in term.sides))
        kept += [term] if len(term.block.weights) else []
    return kept
