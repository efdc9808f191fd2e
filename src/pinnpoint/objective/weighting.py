"""How much each observation counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.numerics import rms
from pinnpoint.objective.likelihood import Likelihood
from pinnpoint.objective.objective import Block
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.problem import Problem


def first_levels(unknowns: Unknowns) -> dict[str, float]:
    """Noise levels to start from: those found without the equations, but none that would take all the weight."""
    found = unknowns.scales.stabilised
    shares = {name: own.noise / own.spread for name, own in found.items()}
    levels = {name: max(share, max(shares.values()) / 5, 3e-3) * found[name].spread for name, share in shares.items()}
    for pool in pools(unknowns.problem):
        levels |= dict.fromkeys(pool, rms(np.array([levels[name] for name in pool])))
    return levels


def pools(problem: Problem) -> list[list[str]]:
    """The quantities that have one level of noise between them."""
    found: dict[tuple[str, ...], list[str]] = {}
    for name in problem.measured:
        noise = problem.noise[name]
        found.setdefault((noise.name,) if noise.shares_level else (noise.name, name), []).append(name)
    return list(found.values())


def data_blocks(
    unknowns: Unknowns, data: Sequence[Sequence[Series]], levels: Mapping[str, float], total: float = 1.0
) -> list[list[Block]]:
    """Each row is weighted by one over its noise, times one factor: a misfit as large as the signal costs `total`."""
    noise = unknowns.problem.noise
    likelihoods = [[Likelihood(s, noise[s.name], levels[s.name], index) for s in own] for index, own in enumerate(data)]
    every = [likelihood for own in likelihoods for likelihood in own]
    spreads = (unknowns.scales.stabilised[own.series.name].spread * own.sizes / own.deviations() for own in every)
    weight = np.sqrt(total / sum(float(spread @ spread) for spread in spreads))
    for likelihood in every:
        likelihood.weight = weight
    return [
        [Block("data", one.series.name, weight / one.deviations(), one.series, index, one) for one in own]
        for index, own in enumerate(likelihoods)
    ]


def noise_cost(unknowns: Unknowns, blocks: Sequence[Block]) -> float:
    """What the data's rows would cost if only the noise found without the equations were left in them."""
    found = unknowns.scales.stabilised
    return sum(
        float(np.sum((b.weights * b.likelihood.sizes * found[b.name].noise) ** 2)) for b in blocks if b.likelihood
    )
