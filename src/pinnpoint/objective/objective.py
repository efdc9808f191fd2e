"""Residual blocks, and the sum of squares that joins those of all experiments."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, cut
from pinnpoint.objective.likelihood import Likelihood
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Jacobian, Overlap, Piece, find_overlaps

Kind = Literal["data", "equation", "interface", "condition", "bounds", "prior"]
SINGLE = 1.5e-8  # rounding gives a 32-bit Gram matrix negative eigenvalues of up to this share of its trace


@dataclass(eq=False)
class Block:
    """Some rows of the residual: each is a difference in the user's units, times its weight."""

    kind: Kind
    name: str
    weights: Floats
    series: Series | None = None  # for data, a value for each row
    experiment: int = 0
    likelihood: Likelihood | None = None  # of the series, where it was measured


class StateFunction(Protocol):
    """One experiment's states, as functions of the coordinates."""

    @property
    def region(self) -> Box:
        """Where they are known."""

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        """A row for each point, and a column for each expression."""

    def moved(self, weights: Floats, shared: Floats) -> "StateFunction":
        """The solution after these changes of its unknowns."""


class Residuals(Protocol):
    """One experiment's rows, as a function of its patches' weights and of its view of the shared unknowns."""

    blocks: list[Block]
    shape: tuple[int, int]  # patches, and weights in each

    def residual(self, weights: Floats, shared: Floats) -> Floats: ...

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]: ...


@runtime_checkable
class Fitting(Protocol):
    """Rows among which there are observations."""

    def fitted(self, weights: Floats, shared: Floats) -> list[Floats]:
        """The values of the quantity, for each block that has a likelihood."""


class Objective:
    def __init__(self, parts: Sequence[Residuals], unknowns: Unknowns) -> None:
        self.parts = parts
        self.unknowns = unknowns
        self.bounds = unknowns.bounds
        self.blocks = [block for part in parts for block in part.blocks]
        for index, part in enumerate(parts):
            for block in part.blocks:
                block.experiment = index
        self._priors = [(i, p.prior) for i, (p, _) in enumerate(unknowns.entries) if p.prior and self.data]
        if self._priors:
            self.blocks.append(Block("prior", "priors", np.full(len(self._priors), self.data[0][1].weight)))
        self._columns = [unknowns.columns(experiment) for experiment in range(len(parts))]
        self._first_patch = np.cumsum([0, *(part.shape[0] for part in parts)])
        self._overlaps: list[Overlap] | None = None

    @property
    def data(self) -> list[tuple[Block, Likelihood]]:
        return [(block, block.likelihood) for block in self.blocks if block.likelihood]

    def fitted(self, x: Floats) -> list[Floats]:
        """The fitted values of each block of `data`."""
        pairs = zip(self.parts, self.views(x), strict=True)
        return [values for part, view in pairs if isinstance(part, Fitting) for values in part.fitted(*view)]

    def confined(self, lower: Floats, upper: Floats) -> "Objective":
        """The same sum of squares with other bounds. Equal bounds hold an unknown still."""
        other = copy(self)
        other.bounds = lower, upper
        return other

    def shared(self, x: Floats) -> Floats:
        return x[len(x) - len(self.unknowns) :]

    def weights(self, x: Floats) -> list[Floats]:
        """Each experiment's, with a row for each patch."""
        stacked = x[: len(x) - len(self.unknowns)].reshape(self._first_patch[-1], self.parts[0].shape[1])
        return cut(stacked, (part.shape[0] for part in self.parts))

    def split(self, rows: Floats) -> Iterator[tuple[Block, Floats]]:
        """Each block with its rows of an array."""
        return zip(self.blocks, cut(rows, (len(block.weights) for block in self.blocks)), strict=True)

    def costs(self, residual: Floats) -> dict[str, float]:
        """The sum of squares of each kind of row."""
        costs: dict[str, float] = {}
        for block, rows in self.split(residual):
            costs[block.kind] = costs.get(block.kind, 0.0) + float(rows @ rows)
        return costs

    def scale(self, x: Floats) -> Floats:
        return self.unknowns.scale(self.shared(x))

    def residual(self, x: Floats) -> Floats:
        rows = [part.residual(*view) for part, view in zip(self.parts, self.views(x), strict=True)]
        if self._priors:
            rows.append(self.blocks[-1].weights * [prior.residual(self.shared(x)[i])[0] for i, prior in self._priors])
        return np.concatenate(rows)

    def jacobian(self, x: Floats, damping: float = 0.0) -> Jacobian:
        """In 32-bit floats, at twice the speed, where the damping would drown their rounding."""
        if damping > 1000 * SINGLE:  # a trace is seldom smaller
            single = self._jacobian(x, damping)
            if single.precision == np.float64 or damping > SINGLE * single.traces().max():
                return single
        return self._jacobian(x, 0.0)

    def _jacobian(self, x: Floats, damping: float) -> Jacobian:
        shared = np.zeros((sum(len(block.weights) for block in self.blocks), len(self.unknowns)))
        pieces = []
        row = 0
        for index, (part, view) in enumerate(zip(self.parts, self.views(x), strict=True)):
            dense, own = part.jacobian(*view, damping)
            shared[row : row + len(dense), self._columns[index]] = dense
            pieces += [Piece(int(p.patch + self._first_patch[index]), p.rows + row, p.matrix) for p in own]
            row += len(dense)
        for own_row, (column, prior) in enumerate(self._priors, row):
            shared[own_row, column] = self.blocks[-1].weights[0] * prior.residual(self.shared(x)[column])[1]
        if self._overlaps is None:
            self._overlaps = find_overlaps([piece.rows for piece in pieces])
        kind = Jacobian
        if pieces and isinstance(pieces[0].matrix, tuple):
            from pinnpoint.optimise.stacked import StackedJacobian as kind  # it needs JAX
        return kind(shared, pieces, self._overlaps, int(self._first_patch[-1]), self.parts[0].shape[1])

    def views(self, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """What each experiment sees of a vector of unknowns."""
        return zip(self.weights(x), (self.shared(x)[columns] for columns in self._columns), strict=True)
