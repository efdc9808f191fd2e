"""The shared unknowns at an optimum, with their covariance.

Once the patches' weights are eliminated, any objective is a small dense least-squares problem in the shared unknowns.
Their covariance is the sandwich J⁺ V J⁺ᵀ, where V is that of the rows. That stays right when the rows are not weighted
by their noise, as the physics rows never are. Systematic errors are added to it as further draws.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError
from scipy.special import stdtrit

from pinnpoint.inference.misfit import Misfit, measure_misfit
from pinnpoint.numerics import Floats, Mask, differences, rms, triangle
from pinnpoint.objective.likelihood import likeliest
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import pools
from pinnpoint.optimise.cholesky import Factor
from pinnpoint.optimise.jacobian import Jacobian
from pinnpoint.optimise.levenberg import MOST_DAMPING, Iterate

FLAT = 1e-7  # a direction this much flatter than the steepest is lost in rounding
NO_EFFECT = 1e-10  # of the signal
DRAWS = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    objective: Objective
    end: Iterate
    design: Floats  # the residual's derivatives by the shared unknowns, with the patches following
    pseudo_inverse: Floats  # of the design: how each row moves the answer
    flat: Floats  # rows: directions in which the fit does not change
    misfits: dict[str, Misfit]
    fitted: Sequence[Floats] = ()  # for each block of the objective's `data`
    levels: dict[str, float]  # each measured quantity's noise, from the residuals
    degrees_of_freedom: float  # behind those levels; infinite where the noise is known
    unit: float  # the variance of a weighted row of data
    row_deviations: Floats = field(default_factory=lambda: np.zeros(0))  # of each weighted row
    # Each of these has rows whose outer products sum to a covariance.
    noise_errors: Floats  # of the shared unknowns
    systematic_errors: Floats  # of the shared unknowns: what the method's own error may do to them
    allowance: Floats | None = None  # of the shared unknowns: for what the residuals show beyond the noise model
    field_errors: Floats  # of the whole vector: what noise does to the field, with the shared unknowns held
    response: Floats  # the whole vector's derivatives by the shared unknowns
    has_jacobian: bool = True  # where it had no finite value, the design is zero
    slack: float = 0.0  # the share of the physics residual that the data cause, and that more weight would squeeze out

    @property
    def unknowns(self) -> Unknowns:
        return self.objective.unknowns

    @property
    def values(self) -> Floats:
        return self.objective.shared(self.end.x)

    @property
    def statistical(self) -> Floats:
        """The part of the covariance that noise causes."""
        return self.noise_errors.T @ self.noise_errors

    @property
    def covariance(self) -> Floats:
        """Under the noise model."""
        return self._shared_factor.T @ self._shared_factor

    @property
    def covariance_factor(self) -> Floats:
        """Of the whole vector. Intervals, bands and the saved file all rest on it."""
        return np.vstack([self.interval_factor @ self.response.T, self.field_errors])

    @cached_property
    def interval_factor(self) -> Floats:
        """Of the shared unknowns, with the allowance."""
        if self.allowance is None:
            return self._shared_factor
        return triangle(np.vstack([self._shared_factor, self.allowance]))

    @cached_property
    def _shared_factor(self) -> Floats:
        return triangle(np.vstack([self.noise_errors, self.systematic_errors]))

    @property
    def errors(self) -> Floats:
        return np.linalg.norm(self._shared_factor, axis=0)

    @property
    def is_flat(self) -> Mask:
        return np.any(self.flat != 0, axis=0)

    @property
    def is_open(self) -> Mask:
        """Which unknowns have an error beyond both their value and their natural size."""
        return self.is_flat | (self.errors > np.maximum(np.abs(self.values), self.unknowns.natural))

    @property
    def is_idle(self) -> Mask:
        """Which unknowns have no effect at all."""
        return np.linalg.norm(self.design, axis=0) * self.objective.scale(self.end.x) <= NO_EFFECT

    @property
    def quantile(self) -> float:
        """How many standard errors make half a 95% interval."""
        return float(stdtrit(min(self.degrees_of_freedom, 1e9), 0.975)) if self.degrees_of_freedom >= 0.5 else np.inf

    def with_systematic_error(self, errors: Floats) -> "Estimate":
        return replace(self, systematic_errors=np.vstack([self.systematic_errors, np.nan_to_num(errors)]))


def estimate(objective: Objective, end: Iterate) -> Estimate:
    jacobian = objective.jacobian(end.x)
    rng = np.random.default_rng(0)
    is_data = np.concatenate([np.full(len(block.weights), block.kind == "data") for block in objective.blocks])
    design = jacobian.shared
    absorbed = np.zeros(len(is_data))
    response: Floats = np.eye(len(objective.unknowns))
    if jacobian.patches:
        factor = _patch_factor(jacobian, end.damping)
        response = factor.response()
        design = jacobian.dot(response)

        def follow(rows: Floats) -> Floats:
            return factor.solve(jacobian.transpose_dot(rows))

        # Hutchinson's estimate of how much noise the patches soak up.
        probes = rng.choice([-1.0, 1.0], (len(is_data), 4)) * is_data[:, None]
        absorbed = np.mean(probes * jacobian.dot(follow(probes)), axis=1)

    is_finite = np.isfinite(design)
    design = np.where(is_finite, design, 0)
    fitted = objective.fitted(end.x)
    informative = design * _information(objective, fitted)[:, None]
    pseudo_inverse, flat = invert(informative, objective.scale(end.x))
    misfits = _with_plain_rss(objective, fitted, measure_misfit(objective, end.residual))
    leverage = absorbed + np.sum(informative * pseudo_inverse.T, axis=1)
    levels, degrees_of_freedom = _noise_levels(objective, fitted, misfits, leverage)
    deviations = _row_deviations(objective, end.residual, levels, jacobian.patches > 0)
    found = Estimate(
        objective=objective,
        end=end,
        design=design,
        pseudo_inverse=pseudo_inverse,
        flat=flat,
        misfits=misfits,
        fitted=fitted,
        levels=levels,
        degrees_of_freedom=degrees_of_freedom,
        unit=rms(deviations[is_data]) ** 2,
        row_deviations=deviations,
        noise_errors=triangle((pseudo_inverse * deviations).T),
        systematic_errors=np.zeros((0, design.shape[1])),
        field_errors=np.zeros((0, len(end.x))),
        response=response,
        has_jacobian=bool(is_finite.all()),
    )
    if not jacobian.patches:
        return found
    draws = follow(deviations[:, None] * rng.normal(size=(len(deviations), DRAWS))) / DRAWS**0.5
    physics = end.residual * ~is_data
    slack = float(-physics @ jacobian.dot(follow(end.residual * is_data)) / (physics @ physics))
    by_weight = pseudo_inverse[:, is_data] @ end.residual[is_data]  # by the logarithm of the squared physics weight
    return replace(found, field_errors=draws.T, slack=slack).with_systematic_error(by_weight)


def with_observed_information(found: Estimate) -> Estimate:
    """With the curvature of the cost in place of its expectation. For counts, that is the usual error."""
    if found.is_open.any() or not len(found.values):
        return found
    objective = found.objective
    factor = np.linalg.cholesky(found.pseudo_inverse @ found.pseudo_inverse.T)

    def gradient(along: Floats) -> Floats:
        x = found.values + factor @ along
        return factor.T @ objective.jacobian(x).transpose_dot(objective.residual(x))

    steps = np.full(len(factor), 0.1 * found.unit**0.5)
    curvature = differences(gradient, 0 * steps, steps) + differences(gradient, 0 * steps, -steps)
    ratios, directions = np.linalg.eigh(np.nan_to_num(curvature + curvature.T) / 4)
    if ratios.min() < 0.1:  # as on a bound. The profile then gives the interval
        return found
    change = factor @ (directions / ratios**0.5) @ directions.T @ np.linalg.inv(factor)
    return replace(found, pseudo_inverse=change @ found.pseudo_inverse, noise_errors=found.noise_errors @ change.T)


def without_errors(objective: Objective, end: Iterate) -> Estimate:
    """For a fit that had no time to work them out. Every direction counts as flat."""
    count = len(objective.unknowns)
    misfits = measure_misfit(objective, end.residual)
    return Estimate(
        objective=objective,
        end=end,
        design=np.zeros((len(end.residual), count)),
        pseudo_inverse=np.zeros((count, len(end.residual))),
        flat=np.eye(count),
        misfits=misfits,
        levels={name: misfit.size for name, misfit in misfits.items()},
        degrees_of_freedom=0.0,
        unit=np.inf,
        noise_errors=np.zeros((1, count)),
        systematic_errors=np.zeros((0, count)),
        field_errors=np.zeros((0, len(end.x))),
        response=np.zeros((len(end.x), count)),
    )


def reduce(objective: Objective, end: Iterate) -> tuple[Floats, Floats]:
    """The design and the residual once the patches have followed, at a point that need not be an optimum."""
    jacobian = objective.jacobian(end.x)
    factor = _patch_factor(jacobian, end.damping)
    followed = jacobian.dot(factor.solve(jacobian.transpose_dot(end.residual)))
    return jacobian.dot(factor.response()), end.residual - followed


def _patch_factor(jacobian: Jacobian, damping: float) -> Factor:
    """The factors with the shared unknowns held still, and as little damping as rounding allows."""
    gram = jacobian.gram()
    damping = min(damping, 1e-8)
    while True:
        try:
            return Factor(gram, damping, 1e30 * (1e-30 + np.sum(jacobian.shared**2, axis=0)))
        except LinAlgError:
            damping = 30 * damping
            if damping > MOST_DAMPING:
                raise


def invert(design: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """The pseudo-inverse, and the directions that it leaves out."""
    norms = np.linalg.norm(design, axis=0)
    matters = norms * scale > NO_EFFECT
    norms = np.where(matters, norms, 1 / scale)
    padded = np.vstack([design * matters / norms, np.zeros((max(len(scale) - len(design), 0), len(scale)))])
    left, singular, right = np.linalg.svd(padded, full_matrices=False)
    kept = singular > FLAT
    flat = np.where(np.abs(right[~kept]) > 1e-3, right[~kept], 0) / norms
    return (right[kept].T / singular[kept]) @ left[: len(design), kept].T / norms[:, None], flat


def _information(objective: Objective, fitted: Sequence[Floats]) -> Floats:
    """The factor for each row of the design that makes its Gram matrix the Fisher information."""
    factors = {block: np.ones(len(block.weights)) for block in objective.blocks}
    for (block, likelihood), values in zip(objective.data, fitted, strict=True):
        if not likelihood.is_plain:
            miss = likelihood.pulled_miss(values) if objective.parts[0].shape[0] else likelihood.miss(values)
            np.divide(miss.information, miss.derivative, out=factors[block], where=miss.derivative > 1e-150)
    return np.concatenate(list(factors.values()))


def _with_plain_rss(objective: Objective, fitted: Sequence[Floats], misfits: Mapping[str, Misfit]) -> dict[str, Misfit]:
    """Of the differences themselves, or of those of the logarithms. Censored values have none."""
    sums = dict.fromkeys(misfits, 0.0)
    for (block, likelihood), values in zip(objective.data, fitted, strict=True):
        series = likelihood.series
        misses = likelihood.miss(values).values if likelihood.noise.has_level else values - series.values
        sums[block.name] += float(np.sum(misses[~series.is_censored] ** 2))
    return {name: replace(misfit, rss=sums[name]) if objective.data else misfit for name, misfit in misfits.items()}


def _noise_levels(
    objective: Objective, fitted: Sequence[Floats], misfits: Mapping[str, Misfit], leverage: Floats
) -> tuple[dict[str, float], float]:
    """Each is the misfit over the degrees of freedom that the fit left to it or, with censoring, the likeliest."""
    left = {name: float(misfit.count) for name, misfit in misfits.items()}
    for block, rows in objective.split(leverage):
        if block.series:
            left[block.name] -= rows.sum()
    levels = {
        b.name: misfits[b.name].noise if own.noise.has_level else 1.0 for b, own in objective.data if own.is_known
    }
    estimated = [name for name in misfits if name not in levels]
    for pool in pools(objective.unknowns.problem):
        pool = [name for name in pool if name in estimated]
        pairs = [(own, values) for (b, own), values in zip(objective.data, fitted, strict=True) if b.name in pool]
        if any(own.series.censoring is not None for own, _ in pairs):
            level = likeliest(pairs)
        else:
            squares = sum(misfits[name].size ** 2 * misfits[name].count for name in pool)
            level = np.sqrt(squares / max(sum(left[name] for name in pool), 0.5))
        levels |= {name: max(float(level), 1e-12 * misfits[name].signal) for name in pool}
    return {name: levels[name] for name in misfits}, sum(left[name] for name in estimated) if estimated else np.inf


def _row_deviations(objective: Objective, residual: Floats, levels: Mapping[str, float], is_soft: bool) -> Floats:
    deviations = []
    for block, rows in objective.split(residual):
        if block.kind == "prior":
            deviations.append(block.weights)
        elif block.likelihood is None:
            deviations.append(np.full(len(rows), rms(rows) if is_soft else 0.0))
        elif block.likelihood.is_known:
            deviations.append(block.weights * block.likelihood.deviations())
        else:
            # A row that was given less weight is that much noisier.
            deviations.append(np.full(len(rows), rms(block.weights * block.likelihood.sizes) * levels[block.name]))
    return np.concatenate(deviations)
