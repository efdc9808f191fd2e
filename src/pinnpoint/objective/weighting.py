"""How much each observation counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.objective.objective import Block
from pinnpoint.objective.unknowns import Unknowns


def first_levels(unknowns: Unknowns) -> dict[str, float]:
    """Noise levels to start from: those found without the equations, but none that would take all the weight."""
    scales = unknowns.scales
    if unknowns.problem.noise != "separate":
        return dict.fromkeys(scales.spreads, 1.0)
    shares = {name: scales.noise[name] / scales.spreads[name] for name in scales.noise}
    return {name: max(share, max(shares.values()) / 5, 3e-3) * scales.spreads[name] for name, share in shares.items()}


def data_blocks(
    unknowns: Unknowns, data: Sequence[Sequence[Series]], levels: Mapping[str, float], total: float = 1.0
) -> list[list[Block]]:
    """Each row is weighted by one over its noise, times one factor: a misfit as large as the signal costs `total`."""
    relative = unknowns.problem.noise == "relative"
    spreads = unknowns.scales.spreads
    blocks = [
        [
            Block("data", s.name, 1 / (np.full(len(s), levels[s.name]) if s.deviations is None else s.deviations), s, i)
            for s in own
        ]
        for i, own in enumerate(data)
    ]
    signal = sum(
        float(b.weights @ b.weights) * (1.0 if relative else spreads[b.name]) ** 2 for own in blocks for b in own
    )
    for block in (block for own in blocks for block in own):
        block.weights *= np.sqrt(total / signal)
    return blocks


def noise_cost(unknowns: Unknowns, blocks: Sequence[Block]) -> float:
    """What the data's rows would cost if only the noise found without the equations were left in them."""
    scales = unknowns.scales
    relative = unknowns.problem.noise == "relative"
    levels = {name: scales.of_logarithms[name][0] if relative else noise for name, noise in scales.noise.items()}
    return sum(float(block.weights @ block.weights) * levels[block.name] ** 2 for block in blocks if block.series)
