"""What the objectives that work on the measured values themselves have in common. They solve no equation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import unpack
from pinnpoint.numerics import Floats, differences
from pinnpoint.objective.objective import Block
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Piece

NO_WEIGHTS = np.zeros((0, 0))


@dataclass(frozen=True, eq=False)
class GridSolution:
    """A field that is known on a grid, and cubic between its nodes."""

    unknowns: Unknowns
    axes: tuple[Floats, ...]
    values: Floats  # by state, and then along each axis
    offsets: Floats  # for each state
    shared: Floats

    @property
    def region(self) -> Box:
        return Box(*np.array([axis[[0, -1]] for axis in self.axes]).T)

    def moved(self, weights: Floats, shared: Floats) -> "GridSolution":
        return replace(self, offsets=self.offsets + weights[0], shared=self.shared + shared)

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        from scipy.ndimage import map_coordinates

        pointwise = Pointwise(expressions, self.unknowns)
        problem = self.unknowns.problem
        places = [np.interp(own, axis, np.arange(len(axis))) for own, axis in zip(points.T, self.axes, strict=True)]
        found = np.empty((len(points), len(pointwise.partials)))
        for column, (state, along) in enumerate(map(unpack, pointwise.partials)):
            index = problem.model.states.index(state)
            field = self.values[index] + self.offsets[index]
            for axis in map(problem.model.coordinates.index, along):
                field = np.gradient(field, self.axes[axis], axis=axis, edge_order=2)
            found[:, column] = map_coordinates(field, places, mode="nearest")
        return pointwise(found, pointwise.known(problem.experiments[0], points), self.shared)


class NoiseEffect(NamedTuple):
    """How the rows err where the equations hold."""

    covariance: Floats  # of the combinations of rows that were asked about
    expected: float  # their cost
    pull: Floats  # half the gradient of that cost in the unknowns, which biases least squares
    doubt: Floats  # a change of the rows that cannot be ruled out


class Rows(ABC):
    """Rows that depend on the constants alone, and are cheap enough to differentiate by differences."""

    shape: tuple[int, int] = (0, 0)

    def __init__(self, unknowns: Unknowns, blocks: list[Block]) -> None:
        self.unknowns = unknowns
        self.blocks = blocks

    @abstractmethod
    def residual(self, weights: Floats, shared: Floats) -> Floats: ...

    @abstractmethod
    def propagate_noise(self, shared: Floats, combinations: Floats) -> NoiseEffect:
        """`combinations` has a row of weights for each."""

    @abstractmethod
    def size(self, shared: Floats) -> float:
        """The length of the largest term's rows."""

    def steps(self, shared: Floats) -> Floats:
        return 1e-6 * self.unknowns.scale(shared)

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]:
        return differences(lambda x: self.residual(weights, x), shared, self.steps(shared)), []
