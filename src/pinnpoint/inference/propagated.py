"""An estimate from rows that are no observations, but can say how the noise in the observations moves them."""

from collections.abc import Mapping
from copy import copy

import numpy as np

from pinnpoint.inference.estimate import Estimate, invert
from pinnpoint.inference.misfit import Misfit
from pinnpoint.numerics import Floats
from pinnpoint.objective.gridded import NO_WEIGHTS, NoiseEffect, Rows
from pinnpoint.objective.objective import Objective
from pinnpoint.optimise.levenberg import Iterate


def unbiased(rows: Rows, shared: Floats) -> tuple[Floats, Floats, NoiseEffect]:
    """The design, the residual less the part that would bias a fit, and the effect of the noise.

    Rows overlap, so their variance is taken along the design, where it decides between formulas.
    """
    design = rows.jacobian(NO_WEIGHTS, shared, 0)[0]
    pseudo_inverse = invert(design, rows.unknowns.scale(shared))[0]
    effect = rows.propagate_noise(shared, np.linalg.qr(design)[0].T)
    return design, rows.residual(NO_WEIGHTS, shared) - effect.pull @ pseudo_inverse, effect


def estimate_from_rows(
    rows: Rows, optimum: Floats, misfits: Mapping[str, Misfit], errors: Floats
) -> tuple[Estimate, float]:
    """Also gives what is left of the rows beyond their noise, against the largest term.

    `errors` are those of the field that stands for the solution, for each state.
    """
    unknowns = rows.unknowns
    design = rows.jacobian(NO_WEIGHTS, optimum, 0)[0]
    pseudo_inverse, flat = invert(design, unknowns.scale(optimum))
    effect = rows.propagate_noise(optimum, pseudo_inverse)
    residual = rows.residual(NO_WEIGHTS, optimum)
    values = np.clip(optimum + pseudo_inverse @ (effect.pull @ pseudo_inverse), *unknowns.bounds)
    # Some tens of neighbouring rows share their noise, so their cost varies by more than their number suggests.
    allowed = effect.expected * (1.05 + 3 * np.sqrt(2 * 3 ** len(unknowns.problem.model.coordinates) / len(residual)))
    excess = float(np.sqrt(max(residual @ residual - allowed, 0)))
    # An error of the equations may well resemble their terms. Half of it is counted as a standard error.
    by_excess = np.diag(np.linalg.norm(pseudo_inverse, axis=1)) * excess / 2
    variances, modes = np.linalg.eigh(effect.covariance)
    # The field's offsets take the place of a patch's weights, so that predictions get bands.
    with_offsets = copy(rows)
    with_offsets.shape = (1, len(errors))
    whole = np.eye(len(errors) + len(values))
    found = Estimate(
        objective=Objective([with_offsets], unknowns),
        end=Iterate(np.append(np.zeros(len(errors)), values), residual),
        design=design,
        pseudo_inverse=pseudo_inverse,
        flat=flat,
        misfits=dict(misfits),
        levels={name: misfit.noise for name, misfit in misfits.items()},
        degrees_of_freedom=np.inf,
        unit=effect.expected / len(residual),
        noise_errors=(modes * np.sqrt(np.maximum(variances, 0))).T,
        systematic_errors=np.vstack([by_excess, pseudo_inverse @ effect.doubt]),
        field_errors=whole[: len(errors)] * errors[:, None],
        response=whole[:, len(errors) :],
    )
    return found, excess / rows.size(optimum)
