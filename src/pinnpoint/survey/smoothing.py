"""A smooth curve through a series along one coordinate, and its noise level, with no equation.

The curve is a Gaussian process in a sine basis. Its roughness, and a logarithmic clock where the times are spread
over decades, are chosen by marginal likelihood.
"""

from dataclasses import dataclass, replace

import numpy as np

from pinnpoint.numerics import Floats

MOST_POINTS = 1200
MOST_WAVES = 300
GAINS = np.logspace(-2, 14, 65)  # of the signal over the noise
MANY = 50  # points, in which a real change is plain
CHANCE = 12.0  # the deviance that the best of many curves may gain on pure noise


@dataclass(frozen=True)
class Curve:
    start: float
    span: float
    knee: float  # where the clock turns logarithmic, as a share of the span; large for an even clock
    coefficients: Floats
    noise: float = 0.0
    degrees_of_freedom: float = 0.0  # behind the noise

    def __call__(self, times: Floats, order: int = 0) -> Floats:
        if order:
            step = 1e-3 * np.minimum(self.span, self.knee * self.span + times - self.start)
            return (self(times + step, order - 1) - self(times - step, order - 1)) / (2 * step)
        return self.basis(times) @ self.coefficients

    def basis(self, times: Floats) -> Floats:
        clock = np.log1p((times - self.start) / self.span / self.knee) / np.log1p(1 / self.knee)
        # The waves span twice the data, so that their zeros do not pin the curve's ends.
        first = np.exp(0.5j * np.pi * (clock[:, None] + 0.5))
        waves = np.cumprod(np.broadcast_to(first, (len(times), len(self.coefficients) - 1)), axis=1).imag
        return np.column_stack([np.ones(len(times)), waves])


def smooth(times: Floats, values: Floats) -> Curve:
    kept = np.argsort(times, kind="stable")[:: -(-len(times) // MOST_POINTS)]
    times = times[kept]
    values = values[kept]
    distinct = np.unique(times)
    if len(distinct) < 3 or np.ptp(values) == 0:
        return Curve(times[0], float(np.ptp(times)) or 1.0, 1e6, np.array([values.mean()]), float(values.std()))
    span = float(np.ptp(times))
    waves = min(2 * len(distinct) + 10, MOST_WAVES)
    knees = [1e6]
    if np.median(distinct - times[0]) < 0.35 * span:
        knees.append((distinct[1] - distinct[0]) / span)
    blanks = [Curve(times[0], span, knee, np.zeros(waves + 1)) for knee in knees]
    bases = [(blank, blank.basis(times)[:, 1:]) for blank in blanks]
    fits = [_fit(*basis, values, band) for basis in bases for band in (2, 8, 32, 128) if band < waves]
    return min(fits, key=lambda fit: fit[0])[1]


def _fit(blank: Curve, waves: Floats, values: Floats, band: float) -> tuple[float, Curve]:
    """The likeliest curve whose spectrum is flat up to `band`, and minus twice its log-likelihood."""
    prior = (1 + (np.arange(1, waves.shape[1] + 1) / band) ** 2) ** -2.0
    left, singular, right = np.linalg.svd((waves - waves.mean(axis=0)) * prior, full_matrices=False)
    centred = values - values.mean()
    along = left.T @ centred
    gains = 1 + (singular / singular[0]) ** 2 * GAINS[:, None]
    variances = (np.sum(along**2 / gains, axis=1) + np.sum((centred - left @ along) ** 2)) / (len(values) - 1)
    deviances = (len(values) - 1) * np.log(variances) + np.log(gains).sum(axis=1)
    best = int(np.argmin(deviances))
    if len(values) >= MANY and deviances[0] < deviances[best] + CHANCE:
        best = 0  # level data, whose noise happens to look like ripples
    # Few points cannot tell a little noise from none, so report the most noise that is nearly as likely.
    noise = np.sqrt(variances[deviances < deviances[best] + 1].max())
    amplitudes = prior * (right.T @ (along * (1 - 1 / gains[best]) / np.maximum(singular, 1e-300)))
    coefficients = np.append(values.mean() - waves.mean(axis=0) @ amplitudes, amplitudes)
    left_over = len(values) - 1 - float(np.sum(1 - 1 / gains[best]))
    return float(deviances[best]), replace(
        blank, coefficients=coefficients, noise=float(noise), degrees_of_freedom=left_over
    )
