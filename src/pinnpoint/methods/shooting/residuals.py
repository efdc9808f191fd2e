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
        self._last: tuple[bytes, bool, list[Floats]] | None = None
        quantities = unknowns.problem.model.quantities
        self._targets = [(quantities[block.name].expression, block.series.points) for block in data if block.series]
        for target, text in integrator.constraints:
            self.blocks.append(Block("condition", text, np.array([FIRM / unknowns.scales.variation(target[0])])))
            self._targets.append(target)

    def residual(self, weights: Floats, shared: Floats) -> Floats:
        return self._rows(shared, sensitivities=False)[:, 0]

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]:
        return self._rows(shared, sensitivities=True)[:, 1:], []

    def fitted(self, weights: Floats, shared: Floats) -> list[Floats]:
        return [table[:, 0] for table in self.linearised(shared)]

    def linearised(self, shared: Floats) -> list[Floats]:
        """For each series, the fitted values and then their sensitivities."""
        return [table for block, table in zip(self.blocks, self._tables(shared, True), strict=True) if block.series]

    def _tables(self, constants: Floats, sensitivities: bool) -> list[Floats]:
        """The last are kept, since the fitted values are wanted where the Jacobian was just taken."""
        key = constants.tobytes()
        if not self._last or self._last[0] != key or sensitivities != self._last[1]:
            prediction = self.integrator.predict(self._targets, constants, sensitivities=sensitivities, is_trial=True)
            self._last = key, sensitivities, prediction.tables
        return self._last[2]

    def _rows(self, constants: Floats, sensitivities: bool) -> Floats:
        parts = []
        for block, table in zip(self.blocks, self._tables(constants, sensitivities), strict=True):
            rows: Floats = table * block.weights[:, None]
            if block.likelihood:
                miss = block.likelihood.miss(table[:, 0])
                rows[:, 0] = miss.values * block.weights
                rows[:, 1:] *= miss.derivative[:, None]
                rows = block.likelihood.whitened(rows)
            parts.append(rows)
        return np.concatenate(parts)
