"""Gross outliers: isolated observations that the fit to all the others cannot explain.

A fit by Cauchy's law names the suspects. Each is then held against least squares on the rest, by a t test that allows
for the number of observations. Misses that come in a run are misfit or signal, and are never outliers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pinnpoint.inference import limits
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.noise.structure import Growth, Structure
from pinnpoint.numerics import Floats, Ints, Mask

SUSPECT = 3.5  # robust standard deviations
SUPPORT = 2.5  # standard deviations by which a neighbour must miss alike to make a run
SHAPES = ((1.0, 0.1), (1.0, 0.01), (1.0, 1e-4), (0.5, 0.1))  # powers and floors of the noise in the robust fit
AROUND = 10  # rows on each side, whose differences give the scatter there
COMPARABLE = 10.0  # the factor within which neighbours in a run miss
LONGEST_REPEAT = 3  # equal readings in a row, which count as one miss


class Scores(NamedTuple):
    """Of every row against least squares on those that are kept."""

    structure: Structure
    values: Floats  # the fit less the data, in standard deviations of that difference
    leverage: Floats  # the variance of the fit over that of the noise
    deviations: Floats  # of the noise
    limit: float


def suspects(sample: Sample, is_trusted: Mask, may_grow: bool) -> Mask:
    residuals = sample.table[:, -1]
    trusted = sample.take(is_trusted)
    regression = trusted.regression(Structure())
    if regression.left < limits.FEWEST_LEFT + 1:
        return np.zeros(len(sample), bool)
    leverage = np.sum((sample.table[:, :-1] @ regression.covariance_factor / regression.level) ** 2, axis=1)
    studentised = np.abs(residuals) / np.sqrt(np.maximum(1 - leverage, 1e-3))
    is_far = studentised > SUSPECT * _robust_level(studentised[is_trusted])
    # A run of misses draws the fit towards itself, and may then show only by the jumps at its ends.
    steps = np.abs(np.diff(trusted.table[trusted.tracks(0).order, -1]))
    if not (is_far & is_trusted).any() and steps.max() < (SUSPECT + 1) * _robust_level(steps):
        return is_far
    growths = [Growth.over(trusted.fitted, *shape) for shape in SHAPES if may_grow]
    structures = [Structure(), *(Structure(growth=growth) for growth in growths)]
    few = trusted.thinned()
    fits = [(*_by_cauchy(few, structure, regression.level), structure) for structure in structures]
    _, step, structure = min(fits, key=lambda fit: fit[0] + 2 * fit[2].size)
    scaled = np.abs(sample.table @ np.append(step, 1)) / sample.sizes(structure)
    # The fit passes through about as many rows as it has unknowns.
    spared = np.sort(scaled[is_trusted])[round(len(trusted) - regression.left) :]
    return scaled > SUSPECT * _robust_level(spared)


def _robust_level(sizes: Floats) -> float:
    return 1.4826 * float(np.median(sizes)) + 1e-300


def _by_cauchy(sample: Sample, structure: Structure, level: float) -> tuple[float, Floats]:
    """The deviance by Student's t, and the step, by reweighted least squares. High leverage is distrusted at first."""
    table, logarithm = sample.whitened(structure)
    count = table.shape[1] - 1
    others = sample.others.T @ sample.others
    leverage = np.sum(np.linalg.qr(table[:, :count])[0] ** 2, axis=1)
    weights = 1 / (1 + (leverage * len(table) / max(count, 1) / 2) ** 2)
    for _ in range(12):
        gram = table.T @ (table * weights[:, None]) / level**2 + others
        step = -np.linalg.lstsq(gram[:count, :count], gram[:count, -1], rcond=1e-13)[0]
        sizes = np.abs(table @ np.append(step, 1))
        level = _robust_level(np.sort(sizes)[min(count, len(sizes) // 3) :])
        weights = 1 / (1 + (sizes / (2.4 * level)) ** 2)
    # Differences show how the noise grows. A run of misses adds only two large ones.
    steps = np.abs(np.diff((table @ np.append(step, 1))[sample.tracks(0).order]))
    level = _robust_level(steps)
    deviance = 2 * len(steps) * np.log(level) + logarithm * len(steps) / len(table)
    deviance += 4 * np.log1p((steps / level) ** 2 / 3).sum()
    return float(deviance), step


def scores(
    sample: Sample, is_kept: Mask, select: Callable[[Sample], Structure], least: float, may_grow: bool
) -> Scores:
    """No difference counts that is as small as `least`."""
    kept = sample.take(is_kept)
    structure = select(kept)
    regression = kept.regression(structure)
    deviations = regression.level * np.hypot(sample.sizes(structure), structure.loadings(sample.fitted))
    # A row must stand out under any growth of the noise that the others leave open.
    few = kept.thinned()
    chosen = few.regression(structure).deviance if may_grow and not is_kept.all() else -np.inf
    for shape in SHAPES if chosen > -np.inf else ():
        rival = replace(structure, growth=Growth.over(few.fitted, *shape))
        own = few.regression(rival)
        if own.deviance < chosen + limits.PLAUSIBLE:
            deviations = np.maximum(deviations, own.level * sample.sizes(rival))
    deviations = np.maximum(deviations, least)
    leverage = np.sum((sample.table[:, :-1] @ regression.covariance_factor) ** 2, axis=1) / deviations**2
    values = sample.residuals(regression) / deviations / np.sqrt(1 + leverage * ~is_kept)
    # Where the noise grows, its size at any one signal rests on only some of the rows.
    left = regression.left / 2 if structure.growth else regression.left
    limit = -float(stdtrit(max(left, 1), limits.FALSE_OUTLIERS / len(sample) / 2))
    return Scores(structure, values, leverage, deviations, limit)


def stand_out(sample: Sample, found: Scores, rows: Mask) -> Mask:
    """Which of some rows miss by far more than the scatter around them. One sensor may be noisier than the rest."""
    is_clear = np.zeros(len(sample), bool)
    if rows.any():
        tracks = sample.tracks(0)
        values = found.values[tracks.order]
        places = np.flatnonzero(rows[tracks.order])
        # The window stays on the row's own track, unless that is too short to show a scatter.
        edges = np.append(tracks.starts, len(sample))
        track = np.searchsorted(edges, places, "right") - 1
        is_long = edges[track + 1] - edges[track] > AROUND
        first = np.where(is_long, edges[track], 0)
        last = np.where(is_long, edges[track + 1], len(sample)) - 2
        begin = np.clip(places - AROUND, first, np.maximum(last - 2 * AROUND + 1, first))
        windows = begin[:, None] + np.arange(2 * AROUND)
        steps = np.where(windows <= last[:, None], np.abs(np.diff(values)).take(windows, mode="clip"), np.nan)
        is_clear[tracks.order[places]] = np.abs(values[places]) > SUSPECT * 1.4826 / 2**0.5 * np.nanmedian(
            steps, axis=1
        )
    return is_clear


def isolated(sample: Sample, found: Scores, is_miss: Mask) -> Mask:
    """The misses that stand alone, or together no more often than chance would put them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.flatnonzero(is_miss)
    if not len(rows) or len(rows) > limits.MOST_OUTLIERS * len(sample) + 1:
        return np.zeros(len(sample), bool)
    near = _neighbours(sample, rows)
    own = found.values[rows, None]
    alike = np.sign(own) * found.values[near]
    readings = sample.values
    is_repeated = np.isin(readings[rows], _repeated(readings[rows]))[:, None]
    is_comparable = (alike > np.abs(own) / COMPARABLE) & (alike < np.abs(own) * COMPARABLE)
    is_linked = (near != rows[:, None]) & is_comparable & (is_miss[near] | ((alike > SUPPORT) & ~is_repeated))
    links = np.broadcast_to(rows[:, None], near.shape)[is_linked], near[is_linked]
    labels = connected_components(coo_array((np.ones(len(links[0])), links), (len(sample),) * 2), directed=False)[1]
    members = np.union1d(rows, links[1])
    order = members[np.argsort(labels[members], kind="stable")]
    runs = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    single = [run for run in runs if len(run) <= LONGEST_REPEAT and np.ptp(readings[run]) == 0 and is_miss[run].all()]
    share = sum(map(len, single)) / len(sample) * near.shape[1] / 2
    by_chance = [run for run in runs if is_miss[run].all() and len(sample) * share ** len(run) > limits.RUN_BY_CHANCE]
    return np.isin(np.arange(len(sample)), np.concatenate([[], *single, *by_chance]))


def _repeated(values: Floats) -> Floats:
    levels, counts = np.unique(values, return_counts=True)
    return levels[counts > 1]


def _neighbours(sample: Sample, rows: Ints) -> Ints:
    """A row of them for each. Where there are too few, a row stands in for its own."""
    points = np.concatenate([part.points for part in sample.parts])
    if np.count_nonzero(np.ptp(points, axis=0)) > 1 and len(sample.tracks(0).starts) > len(sample) / 4:
        from scipy.spatial import cKDTree

        scaled = np.column_stack([points / (np.ptp(points, axis=0) + 1e-300), 10 * sample.experiments])
        return cKDTree(scaled).query(scaled[rows], min(2 * points.shape[1] + 1, len(sample)))[1]
    # Before and after on its track, and any replicates at the same point.
    tracks = sample.tracks(0)
    position = np.argsort(tracks.order)[rows]
    following = np.minimum(position + 1, len(sample) - 1)
    before = np.where(np.isinf(tracks.gaps[position]), rows, tracks.order[position - 1])
    after = np.where(np.isinf(tracks.gaps[following]), rows, tracks.order[following])
    beside = [np.clip(rows + step, 0, len(sample) - 1) for step in (-1, 1)]
    twins = [np.where((points[other] == points[rows]).all(axis=1), other, rows) for other in beside]
    return np.column_stack([before, after, *(other for other in twins if (other != rows).any())])
