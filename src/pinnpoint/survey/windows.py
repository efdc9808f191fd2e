"""A smooth curve through a series of any length. One with more cycles than a curve can hold is smoothed in windows."""

from functools import cached_property
from math import comb

import numpy as np

from pinnpoint.halting import check_overdue
from pinnpoint.numerics import Floats, rms
from pinnpoint.survey.smoothing import MOST_WAVES, Curve, smooth

SHORTEST = MOST_WAVES // 2  # points, in which a curve can hold every cycle that they show
EXCESS = 1.3  # a curve's noise over that of differences, beyond which it has taken signal for noise
SAMPLED = 5  # windows that stand for all of them
MARGIN = 0.1  # of a window, at each end, is fitted but not used


class Windows:
    def __init__(self, times: Floats, values: Floats) -> None:
        """`times` rise."""
        self._times = times
        self._values = values
        self._cut(1)
        while len(times) > SHORTEST * self._count and any(map(self._misses_signal, self._sampled[1::2] or [0])):
            self._cut(min(4 * self._count, -(-len(times) // SHORTEST)))

    @cached_property
    def noise(self) -> float:
        return rms(np.array([self._curve(window).noise for window in self._sampled]))

    @property
    def degrees_of_freedom(self) -> float:
        """Behind the noise."""
        return sum(self._curve(window).degrees_of_freedom for window in self._sampled)

    def probes(self, count: int) -> Floats:
        """Even times across the sampled windows."""
        spans = (self._times[self._edges[[window, window + 1]]] for window in self._sampled)
        return np.concatenate([np.linspace(low, high, count // len(self._sampled)) for low, high in spans])

    def is_sampled(self, times: Floats) -> np.ndarray:
        """Whether the curve is at hand there, with no further smoothing."""
        return np.isin(self._window_of(times), self._sampled)

    def __call__(self, times: Floats, order: int = 0) -> Floats:
        windows = self._window_of(times)
        values = np.empty(len(times))
        for window in np.unique(windows).tolist():
            values[windows == window] = self._curve(window)(times[windows == window], order)
        return values

    def _cut(self, count: int) -> None:
        self._count = count
        self._edges = np.linspace(0, len(self._times) - 1, count + 1).astype(int)
        self._sampled = np.unique(np.linspace(0, count - 1, SAMPLED).astype(int)).tolist()
        self._curves: dict[int, Curve] = {}

    def _window_of(self, times: Floats) -> np.ndarray:
        return np.searchsorted(self._times[self._edges[1:-1]], times)

    def _rows(self, window: int) -> slice:
        first, last = self._edges[window : window + 2]
        margin = int(MARGIN * (last - first))
        return slice(max(first - margin, 0), last + margin + 1)

    def _curve(self, window: int) -> Curve:
        if window not in self._curves:
            check_overdue()
            self._curves[window] = smooth(self._times[self._rows(window)], self._values[self._rows(window)])
        return self._curves[window]

    def _misses_signal(self, window: int) -> bool:
        """Sixth differences of neighbouring rows leave the noise of even a rapid signal, and little else."""
        values = self._values[self._rows(window)]
        noise = rms(np.diff(values, 6)) / comb(12, 6) ** 0.5
        return self._curve(window).noise > max(EXCESS * noise, 0.02 * values.std())
