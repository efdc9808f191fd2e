"""What intervals must allow for beyond the noise model under which the fit was made."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from pinnpoint.inference.estimate import Estimate
from pinnpoint.noise.structure import Structure, whitening_of
from pinnpoint.numerics import Floats, triangle


class Shown(NamedTuple):
    structure: Structure
    level: float
    stretches: float  # how many independent values the rows are worth
    has_doubtful_errors: bool  # each stated error then stands only for its neighbourhood


def for_structure(found: Estimate, shown: Mapping[str, Shown]) -> Floats:
    """The sandwich under the structure that the residuals show, as far as it exceeds the covariance of the fit.

    It is given as rows whose outer products add to that.
    A structure is itself estimated, from few tracks or stretches. Student's t for those widens each part.
    """
    objective = found.objective
    fitted = iter(found.fitted)
    rows: list[Floats] = []
    for (block, influence), (_, deviations) in zip(
        objective.split(found.pseudo_inverse.T), objective.split(found.row_deviations), strict=True
    ):
        likelihood = block.likelihood
        signal = next(fitted) if likelihood else None
        if likelihood is None or signal is None or block.name not in shown:
            rows.append(influence * deviations[:, None])
            continue
        structure, level, stretches, is_doubtful = shown[block.name]
        own = _widening(stretches) if structure.correlation else 1.0
        shared = _widening(structure.sharing.tracks - 1) if structure.sharing else 1.0
        if likelihood.whitening:
            weights = influence * deviations[:, None]
            rows += [own * weights, np.sqrt(shared**2 - 1) * likelihood.whitening.shared_factor(weights, True)]
            continue
        stated = likelihood.deviations() if likelihood.is_known else np.ones(len(signal))
        if is_doubtful:
            stated = np.sqrt(np.convolve(np.pad(stated**2, 3, "symmetric"), np.ones(7) / 7, "valid"))
        sizes = level * stated * structure.sizes(signal, block.experiment)
        weights = influence * (block.weights * sizes)[:, None]
        whitening = whitening_of(structure, likelihood.series, signal, block.experiment)
        rows += [own * whitening.own_factor(weights), shared * whitening.shared_factor(weights)]
    return _excess(triangle(np.vstack(rows)), found.noise_errors)


def _widening(degrees_of_freedom: float) -> float:
    return float(stdtrit(max(degrees_of_freedom, 1.5), 0.975) / ndtri(0.975))


def _excess(wide: Floats, narrow: Floats) -> Floats:
    """Of one covariance over another, along the directions that are principal for both."""
    norms = np.linalg.norm(narrow, axis=0) + 1e-300
    _, singular, right = np.linalg.svd(narrow / norms, full_matrices=False)
    is_used = singular > 1e-12
    _, ratios, directions = np.linalg.svd(wide / norms @ right[is_used].T / singular[is_used], full_matrices=False)
    return np.sqrt(np.maximum(ratios**2 - 1, 0))[:, None] * directions * singular[is_used] @ right[is_used] * norms
