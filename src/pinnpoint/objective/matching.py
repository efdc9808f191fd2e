"""Derivative matching: the equations' residual on a smooth fit of the data. It gives the first guess."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import partials, unpack
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats, differences
from pinnpoint.objective.objective import Block
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Piece
from pinnpoint.problem.problem import Experiment

Derivatives = Callable[[Sequence[sp.Symbol], Floats], Floats]  # a column for each partial, at some points

NODES = {2: 20, 3: 10, 4: 6}  # of the quadrature along each axis, by the number of coordinates


@dataclass(frozen=True, eq=False)
class Probes:
    """Where the residual is taken, and how each run of points is averaged into rows."""

    points: Floats
    tests: Floats  # a column for each row that a run gives

    @classmethod
    def at(cls, points: Floats) -> "Probes":
        return cls(points, np.ones((1, 1)))

    @classmethod
    def over(cls, cells: Sequence[Box], model: Model) -> "Probes":
        """Averages against smooth test functions that vanish at each cell's edge.

        A smooth fit's high derivatives are mostly error, which would bias their coefficients towards zero. In such
        averages it cancels, as if by integration by parts.
        """
        nodes, weights = np.polynomial.legendre.leggauss(NODES[len(model.coordinates)])
        tests = []
        for axis in model.coordinates:
            order = max(model.order(state, axis) for state in model.states)
            shapes = (1 - nodes[:, None] ** 2) ** max(order, 1) * np.vander(
                nodes, 2 if order > 2 else 3, increasing=True
            )
            tests.append(np.linalg.qr(np.sqrt(weights)[:, None] * shapes)[0] * np.sqrt(weights)[:, None])
        grid = np.stack(np.meshgrid(*[nodes] * len(tests), indexing="ij"), axis=-1).reshape(-1, len(tests))
        return cls(np.concatenate([cell.centre + grid * cell.size / 2 for cell in cells]), reduce(np.kron, tests))

    def rows(self, values: Floats) -> Floats:
        return (values.reshape(-1, len(self.tests)) @ self.tests).ravel()


class Matching:
    """Only equations and conditions whose states are all `smoothed` take part."""

    shape = (0, 0)

    def __init__(
        self, unknowns: Unknowns, experiment: Experiment, smoothed: Sequence[str], field: Derivatives, probes: Probes
    ) -> None:
        model = unknowns.problem.model
        rng = np.random.default_rng(0)
        places = [(equation, probes) for equation in model.equations]
        places += [
            (expression, Probes.at(face.sample(50, rng)))
            for expression, face, _ in experiment.conditions(model)
            if expression.has(*model.constants)
        ]
        self.blocks: list[Block] = []
        self._terms = []
        for expression, where in places:
            if all(unpack(partial)[0] in smoothed for partial in partials([expression], model.states)):
                pointwise = Pointwise([expression], unknowns)
                count = len(where.rows(where.points[:, 0]))
                known = pointwise.known(experiment, where.points)
                self._terms.append((pointwise, field(pointwise.partials, where.points), known, where))
                weights = np.full(count, count**-0.5 / unknowns.scales.variation(expression))
                self.blocks.append(Block("equation", str(expression), weights))
        self._floor = 1e-3 * unknowns.natural[unknowns.columns(unknowns.problem.experiments.index(experiment))]
        self._floor[len(model.parameters) :] = 1

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        values = (where.rows(pointwise(field, known, shared)[:, 0]) for pointwise, field, known, where in self._terms)
        return np.concatenate([[], *(block.weights * v for block, v in zip(self.blocks, values, strict=True))])

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]:
        steps = 1e-7 * np.maximum(np.abs(shared), self._floor)
        return differences(lambda x: self.residual(weights, x), shared, steps), []
