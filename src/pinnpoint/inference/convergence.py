"""Whether an optimiser ended at an optimum. That it stopped is no evidence: it may have stalled."""

import numpy as np

from pinnpoint.inference import limits
from pinnpoint.inference.check import CONVERGED, Check
from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats


def check_stationary(found: Estimate, residual: Floats, error: float = 0.0) -> Check:
    """By what one more Gauss-Newton step would gain. `error` is the cost of the discretisation's own error."""
    if not found.has_jacobian:
        return CONVERGED.failed("The derivatives by the unknowns have no finite value here. Give guesses or bounds.")
    lower, upper = found.unknowns.bounds
    gradient = found.design.T @ residual
    is_free = ~np.where(gradient > 0, found.values <= lower, found.values >= upper)
    scaled = (found.design * found.objective.scale(found.end.x))[:, is_free]
    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    along = left.T @ residual
    dampings = (singular.max(initial=0) ** 2 + 1e-300) * np.logspace(-16, 4, 81)[:, None]
    steps = (singular * along / (singular**2 + dampings)) @ right
    gains = np.sum(along**2 * (1 - (dampings / (singular**2 + dampings)) ** 2), axis=1)
    gain = gains[np.abs(steps).max(axis=1, initial=0) <= limits.TRUST_REGION].max(initial=0)
    if gain <= limits.EXACT + 4 * error:
        return CONVERGED.passed("A further step would gain nothing beyond rounding.")
    detail = f"A further step would lower chi-square by {gain / found.unit:.2g}; the limit is {limits.GAIN_LEFT:g}."
    advice = "The optimiser stopped short of an optimum. Give guesses or bounds."
    return CONVERGED.judged(gain <= limits.GAIN_LEFT * found.unit, detail, advice)
