"""Readings that no equation is needed to doubt: flagrant spikes, and ties at a ceiling or a floor.

They are only set aside for a first fit, which then judges them.
"""

import numpy as np
from scipy.special import pdtrc

from pinnpoint.data.observations import Series
from pinnpoint.noise.structure import Tracks
from pinnpoint.numerics import Floats, Ints, last_digit
from pinnpoint.survey.grids import Grid
from pinnpoint.survey.hot_pixels import without_hot_pixels

REACH = 3  # rows on each side whose median a spike stands out from
FLAGRANT = 8.0  # times the usual step between rows there
FEWEST = 7  # observations
DENSE = 25  # nodes along each axis of a grid
TIE_CHANCE = 1e-3
MOST_TIED = 0.75  # of the readings


def despiked(series: Series) -> Floats:
    """The values, with each spike in the place of its neighbours. The same array if there is none."""
    if len(series) < FEWEST:
        return series.values
    grid = Grid.of([series]) if series.points.shape[1] > 1 else None
    if grid and min(map(len, grid.axes)) >= DENSE and grid.is_even:
        field = grid.values[0]
        cleaned = without_hot_pixels(field)
        return series.values if cleaned is field else cleaned.ravel()
    order = np.arange(len(series)).reshape(len(grid.axes[0]), -1).T.ravel() if grid else _along_tracks(series)
    if order is None:
        return _within_range(series.values)
    values = series.values[order]
    steps = np.abs(np.diff(values))
    low, high = np.quantile(values[:: 1 + len(values) // 10_000], [0.15, 0.85])
    usual = max(float(np.median(steps[:: 1 + len(steps) // 10_000])), 0.01 * (high - low), last_digit(values))
    edges = np.flatnonzero(steps > FLAGRANT / 2 * usual)
    rows = np.union1d(edges, edges + 1)
    if not len(rows) or not usual:
        return series.values

    def around(array: Floats, reach: int) -> Floats:
        width = min(2 * reach + 1, len(array))
        return array[np.clip(rows - reach, 0, len(array) - width)[:, None] + np.arange(width)]

    heights = np.zeros(len(values))
    heights[rows] = values[rows] - np.median(around(values, REACH), axis=1)
    is_end = (rows < REACH) | (rows >= len(values) - REACH)  # where the median lies some steps away
    is_high = np.abs(heights[rows]) > FLAGRANT * np.maximum(np.median(around(steps, 2 * REACH), axis=1), usual)
    # The flanks of a real peak rise with it. Those of a spike are level, or are the same reading.
    for side in (-1, 1):
        beside = np.clip(rows + side, 0, len(values) - 1)
        is_level = np.abs(heights[beside]) < np.abs(heights[rows]) / np.where(is_end, 5, 3)
        is_high &= is_level | (values[beside] == values[rows])
    rows = rows[is_high & ~series.is_censored[order[rows]]]
    # What many sensors or replicates show at one time is real. The series is sorted by time.
    times = series.points[:, 0]
    _, moments, counts = np.unique(times[order[rows]], return_inverse=True, return_counts=True)
    everyone = np.searchsorted(times, times[order[rows]], "right") - np.searchsorted(times, times[order[rows]])
    rows = rows[(counts[moments] == 1) | (counts[moments] < everyone / 10)]
    if not len(rows) or len(rows) > len(series) / 4:
        return series.values
    cleaned = series.values.copy()
    cleaned[order[rows]] -= heights[rows]
    return cleaned


def _along_tracks(series: Series) -> Ints | None:
    """None for scattered points."""
    tracks = Tracks.of(series)
    return tracks.order if len(tracks.starts) <= len(series) / FEWEST or series.points.shape[1] == 1 else None


def _within_range(values: Floats) -> Floats:
    """A scattered point has no neighbours near enough, so only a gap between it and all the rest gives it away."""
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    distances = np.abs(values - middle)
    far = np.sort(np.append(distances[distances > high - low], high - low))
    gaps = np.flatnonzero(far[1:] > 2 * far[:-1])
    return np.where(distances > far[gaps[0]], middle, values) if len(gaps) and high > low else values


def sharpest_turn(series: Series) -> tuple[float, int]:
    """The sharpest turn of a curve, against its usual step, and the row of that.

    An end turns if it lies against the trend of the next rows.
    """
    order = Tracks.of(series).order
    steps = np.diff(series.values[order])
    if len(series) < FEWEST:
        return 0.0, 0
    before = np.append(steps[1] + steps[2], steps)
    after = np.append(steps, steps[-2] + steps[-3])
    turns = np.minimum(np.abs(before), np.abs(after))
    turns[[0, -1]] = np.abs(steps[[0, -1]])
    turns *= before * after < 0
    return float(turns.max() / (np.median(np.abs(steps)) + 1e-300)), int(order[turns.argmax()])


def ties(values: Floats) -> Ints:
    """1 at the largest value and -1 at the least, if more readings equal it than their rounding explains."""
    sides = np.zeros(len(values), np.int8)
    for side, extreme in ((-1, values.min(initial=np.inf)), (1, values.max(initial=-np.inf))):
        is_tied = values == extreme
        count = np.count_nonzero(is_tied)
        if count < 2 or count > MOST_TIED * len(values) or len(values) - count < FEWEST:
            continue
        step = last_digit(values)
        is_count = extreme == 0 and step >= 1
        distances = np.sort(np.abs(values[~is_tied] - extreme))
        density = np.searchsorted(distances, distances[4], "right") / distances[4]
        if not is_count and pdtrc(count - 2, step * density) < TIE_CHANCE:
            sides[is_tied] = side
    return sides
