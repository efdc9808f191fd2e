"""What a running fit shows of its work, and the best that it has so far."""

from collections.abc import Callable

import numpy as np

from pinnpoint.inference.fit import Trial
from pinnpoint.objective.objective import Objective
from pinnpoint.optimise.levenberg import Iterate

MOST_SHOWN = 6  # constants


class Progress:
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self.best: Callable[[], Trial] | None = None  # what to hand on if the work is abandoned

    def __call__(self, text: str) -> None:
        """The stage, and after a colon any details."""
        self._show(text)

    def step(self, text: str, objective: Objective, now: Iterate) -> None:
        """The same, with the misfit against the data's spread and the present values."""
        unknowns = objective.unknowns
        data = [(block, rows) for block, rows in objective.split(now.residual) if block.series]
        spreads = (b.weights * own.sizes * unknowns.scales.stabilised[b.name].spread for b, own in objective.data)
        signal = sum(spread @ spread for spread in spreads)
        parts = [text]
        if data:
            parts.append(f"misfit {100 * np.sqrt(sum(rows @ rows for _, rows in data) / signal):.3g}%")
        pairs = zip(unknowns.names[:MOST_SHOWN], objective.shared(now.x), strict=False)
        self._show(", ".join([*parts, *(f"{name} = {value:.4g}" for name, value in pairs)]))
