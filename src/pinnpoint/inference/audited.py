"""An estimate from rows that are no observations, but can say how the noise in the observations moves them."""

from collections.abc import Mapping
from copy import copy

import numpy as np

from pinnpoint.inference.estimate import Estimate, invert
from pinnpoint.inference.misfit import Misfit
from pinnpoint.numerics import Floats
from pinnpoint.objective.gridded import NoiseEffect, Rows
from pinnpoint.objective.objective import Objective
from pinnpoint.optimise.levenberg import Iterate

NO_WEIGHTS = np.zeros((0, 0))


def unbiased(rows: Rows, shared: Floats) -> tuple[Floats, Floats, NoiseEffect]:
    """The design, the residual less the part that would bias a fit, and the audit.

    Rows overlap, so their variance is audited along the design, where it decides between formulas.
    """
    design = rows.jacobian(NO_WEIGHTS, shared, 0)[0]
    pseudo_inverse = invert(design, rows.unknowns.scale(shared))[0]
    audit = rows.propagate_noise(shared, np.linalg.qr(design)[0].T)
    residual = rows.residual(NO_WEIGHTS, shared) - audit.pull @ pseudo_inverse
    return design, residual, audit


def audited(rows: Rows, optimum: Floats, misfits: Mapping[str, Misfit], errors: Floats) -> tuple[Estimate, float]:
    """Also gives what is left of the rows beyond their noise, against the largest term.

    `errors` are those of the measured field that stands for the solution, for each state.
    """
    unknowns = rows.unknowns
    design = rows.jacobian(NO_WEIGHTS, optimum, 0)[0]
    pseudo_inverse, flat = invert(design, unknowns.scale(optimum))
    audit = rows.propagate_noise(optimum, pseudo_inverse)
    residual = rows.residual(NO_WEIGHTS, optimum)
    values = np.clip(optimum + pseudo_inverse @ (audit.pull @ pseudo_inverse), *unknowns.bounds)
    # Some tens of neighbouring rows share their noise, so their cost varies by more than their number suggests.
    allowed = audit.expected * (1.05 + 3 * np.sqrt(2 * 3 ** len(unknowns.problem.model.coordinates) / len(residual)))
    excess = float(np.sqrt(max(residual @ residual - allowed, 0)))
    # An error of the equations may well resemble their terms. Half of it is counted as a standard error.
    systematic_errors = np.vstack(
        [np.diag(np.linalg.norm(pseudo_inverse, axis=1)) * excess / 2, pseudo_inverse @ audit.doubt]
    )
    variances, modes = np.linalg.eigh(audit.covariance + systematic_errors.T @ systematic_errors)
    by_constants = (modes * np.sqrt(np.maximum(variances, 0))).T
    covariance_factor = np.block(
        [[np.diag(errors), np.zeros((len(errors), len(values)))], [np.zeros((len(values), len(errors))), by_constants]]
    )
    # The field's offsets take the place of a patch's weights, so that predictions get bands.
    part = copy(rows)
    part.shape = (1, len(errors))
    end = Iterate(np.append(np.zeros(len(errors)), values), residual, converged=True)
    levels = {name: misfit.noise for name, misfit in misfits.items()}
    unit = audit.expected / len(residual)
    found = Estimate(
        Objective([part], unknowns),
        end,
        design,
        pseudo_inverse,
        dict(misfits),
        levels,
        np.inf,
        unit,
        audit.covariance,
        systematic_errors,
        0.0,
        flat,
        covariance_factor,
    )
    return found, excess / rows.size(optimum)
