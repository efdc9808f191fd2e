"""An observation that is only known to lie beyond a limit. Its chance is Φ(z), so its residual is √(-2 log Φ(z))."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from pinnpoint.data.observations import Series
from pinnpoint.noise.contract import Miss, NoiseModel
from pinnpoint.numerics import Floats, stratified


def series_miss(noise: NoiseModel, series: Series, fitted: Floats, deviations: Floats) -> Miss:
    miss = noise.miss(fitted, series.values)
    if series.censoring is None:
        return miss
    rows = series.is_censored
    sides = series.censoring[rows]
    z, rate = noise.tail(fitted[rows], series.values[rows], sides, deviations[rows])
    z = np.minimum(z, 30)
    root = np.sqrt(-2 * log_ndtr(z))
    hazard = mills(z)
    values, derivative, information = (column.copy() for column in miss)
    values[rows] = -sides * deviations[rows] * root
    derivative[rows] = sides * deviations[rows] * hazard * rate / root
    information[rows] = deviations[rows] * np.abs(rate) * np.sqrt(np.clip(hazard * (hazard + z), 0, 1))
    return Miss(values, derivative, information)


def scores(noise: NoiseModel, series: Series, fitted: Floats, deviations: Floats) -> Floats:
    """Residuals that are Gaussian if the model is right. A censored value's is drawn from beyond its limit."""
    values = noise.scores(fitted, series.values)
    if series.censoring is not None:
        rows = series.is_censored
        sides = series.censoring[rows]
        z = noise.tail(fitted[rows], series.values[rows], sides, deviations[rows])[0]
        values[rows] = sides * deviations[rows] * ndtri_exp(log_ndtr(z) + np.log(stratified(len(z))))
    return values


def mills(z: Floats) -> Floats:
    """φ(z) / Φ(z)."""
    near = np.maximum(z, -1e3)
    return np.exp(-(near**2) / 2 - log_ndtr(near)) / np.sqrt(2 * np.pi) + (near - z)


def likeliest_level(squares: float, count: float, margins: Floats) -> float:
    """The σ that maximises -count log σ - squares / 2σ² + Σ log Φ(margin / σ)."""

    def excess(logarithm: float) -> float:
        z = margins / np.exp(logarithm)
        return float(squares / np.exp(2 * logarithm) - count - z @ mills(z))

    guess = np.log((squares + np.sum(np.minimum(margins, 0) ** 2)) / max(count, 1) + 1e-300) / 2
    if not len(margins) or not excess(guess - 10) > 0 > excess(guess + 10):
        return float(np.exp(guess))
    from scipy.optimize import brentq

    return float(np.exp(brentq(excess, guess - 10, guess + 10)))
