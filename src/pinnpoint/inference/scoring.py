"""The likelihood of the data at a fit, and the information criteria."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pinnpoint.inference.diagnosis.account import Account
from pinnpoint.inference.fit import Fit
from pinnpoint.objective.likelihood import log_likelihood
from pinnpoint.objective.weighting import pools


class Score(NamedTuple):
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None


def score(fit: Fit, accounts: Mapping[str, Account]) -> Score:
    """Only an integration has one, as no other method's field solves the equations. The noise's constants count too."""
    found = fit.estimate
    if found is None or not fit.is_exhaustive or not found.fitted:
        return Score()
    total = sum(account.log_likelihood for account in accounts.values())
    size = len(fit.unknowns) + sum(account.left_out > 0 for account in accounts.values())
    for pool in pools(fit.unknowns.problem):
        pairs = [
            (own, at) for (block, own), at in zip(found.objective.data, found.fitted, strict=True) if block.name in pool
        ]
        total += log_likelihood(pairs)
        noise = pairs[0][0].noise
        size += (not pairs[0][0].is_known) + noise.structure.size + bool(noise.dispersion)
    count = sum(len(account.is_outlier) for account in accounts.values())
    if not np.isfinite(total):
        return Score()
    return Score(float(total), float(2 * size - 2 * total), float(size * np.log(count) - 2 * total))
