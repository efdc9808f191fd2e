"""Whether a structure is that of noise, or only the look of equations that miss. It must not excuse those."""

import numpy as np

from pinnpoint.inference import limits
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Floats, cut, rms


def is_dependence_noise(sample: Sample, structure: Structure) -> bool:
    if structure.sharing and not _are_replicates(sample):
        return False
    return not structure.correlation or _is_correlated_noise(sample.thinned(), structure)


def independent_stretches(sample: Sample, structure: Structure) -> float:
    """How many independent values the correlated rows are worth."""
    if not structure.correlation:
        return len(sample)
    gaps = sample.tracks(structure.correlation.axis).gaps
    return float(np.tanh(gaps / structure.correlation.memory / 2).sum())


def is_mostly_misfit(sample: Sample, structure: Structure) -> bool:
    """Such residuals say nothing of the noise's size. Neighbours hardly differ in them."""
    scaled = sample.residuals(sample.regression(structure)) / sample.sizes(structure)
    tracks = sample.tracks(structure.correlation.axis if structure.correlation else 0)
    order = tracks.order
    if len(tracks.starts) > len(order) / 2:
        from scipy.spatial import cKDTree

        points = np.concatenate([part.points for part in sample.parts])
        order = cKDTree(points / (np.ptp(points, axis=0) + 1e-300), leafsize=2).indices
    return rms(scaled) > limits.WELL_ABOVE * rms(np.diff(scaled[order])) / 2**0.5


def _are_replicates(sample: Sample) -> bool:
    """Tracks at other places, or under other conditions, may differ because the equations are wrong."""
    if any(np.ptp(part.points[:, 1:], axis=0).any() for part in sample.parts):
        return False
    first, *others = zip(sample.parts, cut(sample.fitted, map(len, sample.parts)), strict=True)
    apart = (np.interp(part.points[:, 0], first[0].points[:, 0], first[1]) - fitted for part, fitted in others)
    return all(rms(difference) < limits.SAME_COURSE * sample.fitted.std() for difference in apart)


def _is_correlated_noise(sample: Sample, structure: Structure) -> bool:
    """Noise forgets within the record, and is rough at every scale. A misfit is smooth, with white noise on top.

    Both spectra are fitted to the residuals' cosines, by Whittle's likelihood.
    """
    from scipy.fft import dct

    assert structure.correlation is not None
    if independent_stretches(sample, structure) < limits.FEWEST_STRETCHES or len(sample) < limits.FEWEST_CORRELATED:
        return False
    uncorrelated = structure.without("correlation")
    table = sample.whitened(uncorrelated)[0]
    residuals = table @ np.append(sample.regression(uncorrelated).step, 1)
    regression = sample.regression(uncorrelated)
    basis = table[:, :-1] @ regression.covariance_factor / regression.level
    tracks = sample.tracks(structure.correlation.axis)
    pieces = np.split(np.column_stack([basis, residuals])[tracks.order], tracks.starts[1:])
    powers = np.concatenate([dct(piece, axis=0, norm="ortho") ** 2 for piece in pieces])
    frequency = np.concatenate([np.pi * np.arange(len(piece)) / len(piece) for piece in pieces])
    left = np.maximum(1 - powers[:, :-1].sum(axis=1), 0)

    def deviance(spectra: Floats) -> float:
        return float(np.min(np.log(spectra) @ left + left.sum() * np.log((1 / spectra) @ powers[:, -1] + 1e-300)))

    coefficients = 1 - np.geomspace(0.002, 1, 40)[:, None]
    rough = deviance(1 / (1 + coefficients**2 - 2 * coefficients * np.cos(frequency)))
    cutoffs = np.geomspace(np.pi / max(map(len, pieces)), 0.5, 12)[:, None]
    shapes = np.vstack([np.exp(-((frequency / cutoffs) ** 2)), (1 + (frequency / cutoffs) ** 2) ** -2])
    smooth = min(deviance(1 + height * shapes) for height in 3.0 ** np.arange(20))
    return rough < smooth + limits.SMOOTH_MISFIT
