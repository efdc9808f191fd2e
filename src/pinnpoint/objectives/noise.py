"""How much each observation counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats
from pinnpoint.objectives.unknowns import Unknowns


def first_levels(unknowns: Unknowns) -> dict[str, float]:
    """Noise levels to start from. Until a fit says otherwise, each quantity is as noisy as it is varied."""
    problem, spreads = unknowns.problem, unknowns.scales.spreads
    return dict(spreads) if problem.noise == "separate" else dict.fromkeys(spreads, 1.0)


def data_weights(
    unknowns: Unknowns, data: Sequence[Sequence[Series]], levels: Mapping[str, float], total: float = 1.0
) -> list[list[Floats]]:
    """One over each row's standard deviation, times one factor: a misfit as large as the signal costs `total`."""
    relative, spreads = unknowns.problem.noise == "relative", unknowns.scales.spreads
    weights = [
        [np.full(len(s), 1 / levels[s.name]) if s.deviations is None else 1 / s.deviations for s in e] for e in data
    ]
    signal = sum(
        float(own @ own) * (1.0 if relative else spreads[series.name]) ** 2
        for experiment, found in zip(data, weights, strict=True)
        for series, own in zip(experiment, found, strict=True)
    )
    return [[own * np.sqrt(total / signal) for own in found] for found in weights]
