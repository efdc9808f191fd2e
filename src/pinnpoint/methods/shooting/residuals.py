"""The misfit between the data and a classical solution of the equations."""

from collections.abc import Sequence

import numpy as np

from pinnpoint.integrators.contract import Integrator
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Block
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.jacobian import Piece

FIRM = 1e3  # the weight of a condition that the integration does not meet by itself


class Misses:
    shape = (0, 0)

    def __init__(self, integrator: Integrator, data: Sequence[Block], unknowns: Unknowns) -> None:
        self.integrator = integrator
        self.blocks = list(data)
        self._noise = unknowns.problem.noise
        quantities = unknowns.problem.model.quantities
        self._targets = [(quantities[block.name].expression, block.series.points) for block in data if block.series]
        for target, text in integrator.constraints:
            self.blocks.append(Block("condition", text, np.array([FIRM / unknowns.scales.variation(target[0])])))
            self._targets.append(target)

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        return self._rows(shared, sensitivities=False)[:, 0]

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]:
        return self._rows(shared, sensitivities=True)[:, 1:], []

    def _rows(self, constants: Floats, sensitivities: bool) -> Floats:
        tables = self.integrator.predict(self._targets, constants, sensitivities=sensitivities, is_trial=True).tables
        for block, table in zip(self.blocks, tables, strict=True):
            if block.series and self._noise.is_additive:
                table[:, 0] -= block.series.values
            elif block.series:
                predicted = np.maximum(table[:, 0], self._noise.floor(block.series.values))
                table[:, 0] = self._noise.stabilised(predicted) - self._noise.stabilised(block.series.values)
                table[:, 1:] *= self._noise.derivative(predicted)[:, None]
            table *= block.weights[:, None]
        return np.concatenate(tables)
