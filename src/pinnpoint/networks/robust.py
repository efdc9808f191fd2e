"""Stretches of time that no smooth field can follow, such as a start from white noise, must not steer the fit."""

import numpy as np

from pinnpoint.data.observations import Profile
from pinnpoint.networks.state import Stage

STRETCHES = 25
TOLERATED = 1.5  # times the typical misfit


def robust_weights(stage: Stage) -> dict[tuple[int, str], Profile]:
    """Weights below one for times whose misfit is well above the usual over most of the field.

    Medians are compared, so a front that is merely sharp loses no weight: it calls for more patches instead.
    """
    model = stage.networks.unknowns.problem.model
    weights = {}
    if model.is_ode or model.coordinates[0] != "t":
        return {}
    for block, rows in stage.objective.split(stage.end.residual):
        if block.series is None or block.series.deviations is not None or len(rows) < 40 * STRETCHES:
            continue
        times = block.series.points[:, 0]
        misfit = np.abs(rows / block.weights / (block.likelihood.sizes if block.likelihood else 1))
        edges = np.unique(np.quantile(times, np.linspace(0, 1, STRETCHES + 1)[1:-1], method="lower"))
        stretch = np.searchsorted(edges, times)
        members = [stretch == k for k in np.unique(stretch)]
        middles, levels = (np.array([np.median(values[m]) for m in members]) for values in (times, misfit))
        factors = np.minimum(1, TOLERATED * np.median(levels) / np.maximum(levels, 1e-300))
        weights[block.experiment, block.name] = Profile((0,), middles[:, None], np.maximum(factors, 1e-2))
    return weights
