"""Counts with mean μ and variance μ + αμ². The dispersion α is zero for Poisson's law.

The residual is the signed root of the deviance, 2 (log L at μ = y, less log L), so least squares on it is maximum
likelihood.
"""

from dataclasses import replace

import numpy as np
import sympy as sp
from scipy import special

from pinnpoint.noise.contract import Miss, NoiseModel
from pinnpoint.numerics import Floats, Ints, Mask, stratified

LEAST_MEAN = 1e-10
DISPERSIONS = (1e-6, 1e3)


class Poisson(NoiseModel):
    name = "poisson"
    words = "Poisson"
    has_level = False
    needs = "is for counts, but {name} is negative or not a whole number"

    def transform(self, value: sp.Expr) -> sp.Expr:
        return 2 * sp.sqrt(value + sp.Rational(3, 8))  # Anscombe's

    def refuses(self, values: Floats) -> Mask:
        return (values < 0) | (np.abs(values - np.round(values)) > 1e-6)

    def floor(self, observed: Floats) -> float:
        return LEAST_MEAN

    def knee(self, observed: Floats) -> Floats:
        return 0.05 * np.maximum(observed, 1)

    def miss(self, fitted: Floats, observed: Floats) -> Miss:
        mean = np.maximum(fitted, LEAST_MEAN)
        half = special.kl_div(observed, mean)
        if self.dispersion:
            half -= special.kl_div(observed + 1 / self.dispersion, mean + 1 / self.dispersion)
        deviation = np.sqrt(self._variance(mean))
        pearson = (mean - observed) / deviation
        is_close = np.abs(mean - observed) < 1e-3 * mean  # where the deviance would lose its digits
        values = np.where(is_close, pearson, np.sign(pearson) * np.sqrt(2 * np.abs(half)))
        ratio = np.divide(pearson, values, out=np.ones(len(mean)), where=~is_close & (values != 0))
        information = np.where((fitted < LEAST_MEAN) & (observed == 0), 0, 1 / deviation)
        return Miss(values, ratio * information, information)

    def tail(self, fitted: Floats, limits: Floats, sides: Ints, deviations: Floats) -> tuple[Floats, Floats]:
        mean = np.maximum(fitted, LEAST_MEAN)
        last = np.where(sides < 0, limits - 1, limits)  # of the counts below the cut
        z = -special.ndtri(self._cumulative(last, mean))
        rate = np.exp(self._log_mass(last, mean) + z**2 / 2) * np.sqrt(2 * np.pi)
        rate *= (1 + self.dispersion * last) / (1 + self.dispersion * mean)
        far = self.miss(fitted, np.maximum(last + 0.5, 0))
        is_near = np.abs(z) < 7
        return np.where(is_near, z, far.values) * sides, np.where(is_near, rate, far.derivative) * sides

    def normaliser(self, observed: Floats, deviations: Floats) -> Floats:
        return -2 * self._log_mass(observed, np.maximum(observed, 1e-300))

    def scores(self, fitted: Floats, observed: Floats) -> Floats:
        """Randomised quantile residuals (Dunn and Smyth, 1996)."""
        mean = np.maximum(fitted, LEAST_MEAN)
        chance = stratified(len(mean)) * np.exp(self._log_mass(observed, mean)) + self._cumulative(observed - 1, mean)
        z = -special.ndtri(chance)
        return np.where(np.abs(z) < 6, z, self.miss(fitted, observed).values)

    def band(self, fitted: Floats, errors: Floats, deviations: Floats, quantile: float) -> tuple[Floats, Floats]:
        """The error of the mean counts as further dispersion."""
        from scipy.stats import nbinom

        mean = np.maximum(fitted, LEAST_MEAN)
        size = 1 / np.maximum(self.dispersion + (errors / mean) ** 2, 1e-9)
        low, high = (nbinom.ppf(level, size, size / (size + mean)) for level in (0.025, 0.975))
        return low, high

    def _variance(self, mean: Floats) -> Floats:
        return mean + self.dispersion * mean**2

    def _log_mass(self, counts: Floats, mean: Floats) -> Floats:
        if not self.dispersion:
            return special.xlogy(counts, mean) - mean - special.gammaln(counts + 1)
        size = 1 / self.dispersion
        ways = -special.betaln(size, counts + 1) - np.log(size + counts)
        return ways + special.xlogy(counts, mean / (mean + size)) - size * np.log1p(mean / size)

    def _cumulative(self, counts: Floats, mean: Floats) -> Floats:
        whole = np.maximum(counts, 0)
        if not self.dispersion:
            return special.pdtr(whole, mean) * (counts >= 0)
        return special.betainc(1 / self.dispersion, whole + 1, 1 / (1 + self.dispersion * mean)) * (counts >= 0)


class NegativeBinomial(Poisson):
    name = "negative-binomial"

    @property
    def description(self) -> str:
        return f"negative binomial, variance = mean + {self.dispersion:.3g}*mean^2"

    def fitted_to(self, fitted: Floats, observed: Floats) -> NoiseModel:
        from scipy.optimize import minimize_scalar

        def cost(logarithm: float) -> float:
            model = replace(self, dispersion=float(np.exp(logarithm)))
            return -float(model._log_mass(observed, np.maximum(fitted, LEAST_MEAN)).sum())

        best = minimize_scalar(cost, bounds=np.log(DISPERSIONS), options={"xatol": 1e-4})
        return replace(self, dispersion=float(np.exp(best.x)))
