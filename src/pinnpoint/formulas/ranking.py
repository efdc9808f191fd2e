"""Choice among formulas, by the Bayesian information criterion with a guard against fitting numerical error."""

from collections.abc import Sequence

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.inference.estimate import Estimate

MATERIAL = 0.5  # the share of the unexplained pattern that a further term must remove


def rank(candidates: Sequence[Candidate], reference: Estimate) -> list[tuple[float, Candidate]]:
    """Each candidate with its score above the best one's. `reference` is a fit at least as free as any of them.

    On clean data the plain criterion rewards any term that mimics the error of the networks, or of the scheme that
    made the data. That error shows as physics residual and as a pattern in the misfit, so a term has to earn a share
    of both on top of its usual price.
    """
    misfits = reference.misfits.values()
    price = np.log(max(sum(misfit.count for misfit in misfits), 8))
    unexplained = reference.end.cost - sum(misfit.cost * (1 - misfit.pattern) for misfit in misfits)
    unit = reference.unit + (MATERIAL * max(unexplained, 0) + 1e-15) / price
    scores = [candidate.cost / unit + price * candidate.complexity for candidate in candidates]
    return [(float(scores[i] - min(scores)), candidates[i]) for i in np.argsort(scores, kind="stable")]
