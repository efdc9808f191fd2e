"""One series' share of the cost: its -2 log L, but for a constant and a factor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.noise.censoring import likeliest_level, series_miss
from pinnpoint.noise.contract import Miss, NoiseModel
from pinnpoint.noise.structure import Whitening, whitening_of
from pinnpoint.numerics import Floats


@dataclass(eq=False)
class Likelihood:
    series: Series
    noise: NoiseModel
    level: float  # of the noise, as assumed so far
    experiment: int = 0
    weight: float = 1.0  # of a residual of one standard deviation

    @property
    def is_known(self) -> bool:
        """Whether the size of the noise is stated, or follows from its law."""
        return self.series.deviations is not None or not self.noise.has_level

    @property
    def is_plain(self) -> bool:
        """Whether each residual is just the fit less the data."""
        return self.noise.is_additive and self.series.censoring is None

    @cached_property
    def sizes(self) -> Floats:
        """Of each row's noise, against the level."""
        expected = self.series.expected
        return np.ones(len(self.series)) if expected is None else self.noise.structure.sizes(expected, self.experiment)

    @cached_property
    def whitening(self) -> Whitening | None:
        if self.noise.structure.is_independent or self.series.expected is None:
            return None
        return whitening_of(self.noise.structure, self.series, self.series.expected, self.experiment)

    def deviations(self, level: float | None = None) -> Floats:
        if self.series.deviations is not None:
            return self.series.deviations
        return self.sizes * ((level or self.level) if self.noise.has_level else 1)

    def miss(self, fitted: Floats) -> Miss:
        return series_miss(self.noise, self.series, fitted, self.deviations())

    def pulled_miss(self, fitted: Floats) -> Miss:
        """Straight below the noise model's knee."""
        held = np.maximum(fitted, self.noise.knee(self.series.values))
        miss = self.miss(held)
        return miss._replace(values=miss.values + miss.derivative * (fitted - held))

    def whitened(self, rows: Floats) -> Floats:
        """Of a matrix whose rows were divided by their deviations."""
        return self.whitening(rows) if self.whitening else rows


Fitted = Sequence[tuple[Likelihood, Floats]]  # each with its fitted values


def likeliest(pool: Fitted) -> float:
    """The level of some series that have one between them."""
    squares = 0.0
    margins = []
    for likelihood, fitted in pool:
        series = likelihood.series
        misses = likelihood.whitened((likelihood.noise.miss(fitted, series.values).values / likelihood.sizes)[:, None])
        squares += float(np.sum(misses[~series.is_censored] ** 2))
        if series.censoring is not None:
            margins.append((misses[:, 0] * series.censoring)[series.is_censored])
    count = sum(int(np.count_nonzero(~likelihood.series.is_censored)) for likelihood, _ in pool)
    return likeliest_level(squares, count, np.concatenate([[], *margins]))


def log_likelihood(pool: Fitted) -> float:
    """With every constant, and at the likeliest level."""
    level = 1.0 if all(likelihood.is_known for likelihood, _ in pool) else max(likeliest(pool), 1e-150)
    deviance = 0.0
    for likelihood, fitted in pool:
        series = likelihood.series
        deviations = likelihood.deviations(level)
        misses = series_miss(likelihood.noise, series, fitted, deviations).values / deviations
        deviance += float(np.sum(likelihood.whitened(misses[:, None]) ** 2))
        deviance += likelihood.noise.normaliser(series.values, deviations)[~series.is_censored].sum()
        deviance += likelihood.whitening.log_determinant if likelihood.whitening else 0
    return -deviance / 2
