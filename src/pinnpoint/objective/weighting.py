"""How much each observation counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.objective.objective import Block
from pinnpoint.objective.unknowns import Unknowns


def first_levels(unknowns: Unknowns) -> dict[str, float]:
    """Noise levels to start from: those found without the equations, but none that would take all the weight."""
    found = unknowns.scales.stabilised
    if unknowns.problem.noise.shares_level:
        return dict.fromkeys(unknowns.scales.spreads, 1.0)
    shares = {name: own.noise / own.spread for name, own in found.items()}
    return {name: max(share, max(shares.values()) / 5, 3e-3) * found[name].spread for name, share in shares.items()}


def data_blocks(
    unknowns: Unknowns, data: Sequence[Sequence[Series]], levels: Mapping[str, float], total: float = 1.0
) -> list[list[Block]]:
    """Each row is weighted by one over its noise, times one factor: a misfit as large as the signal costs `total`."""

    def block_of(series: Series, experiment: int) -> Block:
        deviations = np.full(len(series), levels[series.name]) if series.deviations is None else series.deviations
        return Block("data", series.name, 1 / deviations, series, experiment)

    blocks = [[block_of(series, index) for series in own] for index, own in enumerate(data)]
    every = [block for own in blocks for block in own]
    signal = sum(float(b.weights @ b.weights) * unknowns.scales.stabilised[b.name].spread ** 2 for b in every)
    for block in every:
        block.weights *= np.sqrt(total / signal)
    return blocks


def noise_cost(unknowns: Unknowns, blocks: Sequence[Block]) -> float:
    """What the data's rows would cost if only the noise found without the equations were left in them."""
    found = unknowns.scales.stabilised
    return sum(float(block.weights @ block.weights) * found[block.name].noise ** 2 for block in blocks if block.series)
