"""Derivative matching: the equations' residual on a smooth fit of the data. It gives the first guess."""

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import partials, unpack
from pinnpoint.numerics import Floats
from pinnpoint.objectives.objective import Block
from pinnpoint.objectives.pointwise import Pointwise
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Piece
from pinnpoint.problem.problem import Experiment

Derivatives = Callable[[Sequence[sp.Symbol], Floats], Floats]  # a column for each partial, at some points


class Matching:
    """Only equations and conditions whose states are all `smoothed` take part."""

    shape = (0, 0)

    def __init__(
        self, unknowns: Unknowns, experiment: Experiment, smoothed: Sequence[str], field: Derivatives, points: Floats
    ) -> None:
        model, rng = unknowns.problem.model, np.random.default_rng(0)
        places = [(equation, points) for equation in model.equations]
        places += [
            (expression, face.sample(50, rng))
            for expression, face, _ in experiment.conditions(model)
            if expression.has(*model.constants)
        ]
        self.blocks: list[Block] = []
        self._terms = []
        for expression, where in places:
            if all(unpack(partial)[0] in smoothed for partial in partials([expression], model.states)):
                pointwise = Pointwise([expression], unknowns)
                self._terms.append((pointwise, field(pointwise.partials, where), pointwise.known(experiment, where)))
                weights = np.full(len(where), len(where) ** -0.5 / unknowns.scales.of(expression))
                self.blocks.append(Block("equation", str(expression), weights))
        self._floor = 1e-3 * unknowns.natural[unknowns.columns(unknowns.problem.experiments.index(experiment))]

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        values = (pointwise(field, known, shared)[:, 0] for pointwise, field, known in self._terms)
        return np.concatenate([[], *(block.weights * v for block, v in zip(self.blocks, values, strict=True))])

    def jacobian(self, weights: Floats, shared: Floats) -> tuple[Floats, list[Piece]]:
        base, steps = self.residual(weights, shared), 1e-7 * np.maximum(np.abs(shared), self._floor)
        moved = np.array([self.residual(weights, shared + change) for change in np.diag(steps)])
        return (moved - base).T / steps, []
