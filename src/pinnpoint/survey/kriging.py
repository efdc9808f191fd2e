"""The expected derivatives of a field at stations too far apart to resolve it.

Each snapshot is taken as a monotone function of a stationary Gaussian field, whose length is learned from the stations
that happen to lie close together. No single derivative is then known, but their means given the data are, and a fit to
those means is unbiased.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import comb, prod

import numpy as np
from scipy.special import ndtri

from pinnpoint.halting import check_overdue
from pinnpoint.numerics import Floats, Orders

NUGGETS = np.array([1e-3, 1e-2, 5e-2, 0.2])  # shares of the variance that no neighbour explains
STEP = 0.4  # of a difference, in lengths


@dataclass(frozen=True, eq=False)
class Kriging:
    stations: Floats
    values: Floats  # (snapshots, stations)
    scores: Floats  # the Gaussian field there
    lengths: Floats  # (snapshots, axes)
    nuggets: Floats

    @classmethod
    def of(cls, stations: Floats, values: Floats) -> "Kriging":
        """The likeliest length for each snapshot. It is the same along all axes, or in proportion to their spans."""
        scores = ndtri((np.argsort(np.argsort(values)) + 0.5) / len(stations))
        spans = np.ptp(stations, axis=0)
        fits = list[tuple[float, Floats, Floats]]()
        for shape in (np.full(len(spans), np.exp(np.log(spans).mean())), spans):
            lengths = np.geomspace(0.06, 3, 24)[:, None] * shape / len(stations) ** (1 / len(spans))
            deviances = []
            for length in lengths:
                variances, modes = np.linalg.eigh(_correlation(stations, stations, length))
                variances = np.maximum(variances, 0) * (1 - NUGGETS[:, None]) + NUGGETS[:, None]
                deviances.append((scores @ modes) ** 2 @ (1 / variances.T) + np.log(variances).sum(axis=1))
            table = np.hstack(deviances)
            length, nugget = np.divmod(table.argmin(axis=1), len(NUGGETS))
            fits.append((table.min(axis=1).sum() + 6 * len(fits), lengths[length], NUGGETS[nugget]))
        return cls(stations, values, scores, *min(fits, key=lambda fit: fit[0])[1:])

    def ignorance(self) -> float:
        """The share of the variance that is unknown at a typical point between the stations."""
        low = self.stations.min(axis=0)
        high = self.stations.max(axis=0)
        points = np.random.default_rng(0).uniform(low, high, (200, len(low)))
        snapshots = range(0, len(self.values), 1 + len(self.values) // 10)
        return float(np.median([self._posterior(snapshot, points)[1].mean() for snapshot in snapshots]))

    def derivatives(self, orders: Orders, stretch: float = 1.0) -> Floats:
        """Central differences of the field's expected values, as if its lengths were `stretch` times as long."""
        if not any(orders):
            return self.values
        places = list(product(*(range(n + 1) for n in orders)))
        signs = np.array([prod(map(comb, orders, place)) * (-1) ** sum(place) for place in places])
        found = []
        for snapshot, length in enumerate(self.lengths):
            offsets = (np.array(orders) / 2 - np.array(places)) * STEP * length
            points = (offsets[:, None] + self.stations).reshape(-1, len(orders))
            expected = self._expected(snapshot, points).reshape(len(places), -1)
            found.append(signs @ expected / np.prod((STEP * stretch * length) ** np.array(orders)))
        return np.array(found)

    def _expected(self, snapshot: int, points: Floats) -> Floats:
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        mean, variance = self._posterior(snapshot, points)
        scores = mean[:, None] + np.sqrt(variance)[:, None] * nodes
        quantiles = np.sort(self.scores[snapshot]), np.sort(self.values[snapshot])
        return np.interp(scores, *quantiles) @ weights / weights.sum()

    def _posterior(self, snapshot: int, points: Floats) -> Sequence[Floats]:
        check_overdue()
        length = self.lengths[snapshot]
        count = len(self.stations)
        among = _correlation(self.stations, self.stations, length) + self.nuggets[snapshot] * np.eye(count)
        across = _correlation(self.stations, points, length)
        gains = np.linalg.solve(among, across)
        return self.scores[snapshot] @ gains, np.maximum(1 - np.sum(gains * across, axis=0), 0)


def _correlation(first: Floats, second: Floats, length: Floats) -> Floats:
    return np.exp(-0.5 * np.sum(((first[:, None] - second) / length) ** 2, axis=-1))
