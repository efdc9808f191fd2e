"""Single nodes of a dense, even grid that stand far out from their neighbours along some axis."""

import numpy as np

from pinnpoint.numerics import Floats, Ints

SPIKE = (
    np.array([1, -4, 6, -4, 1]) / 6
)  # a node less the cubic through its neighbours, and the trace that a spike leaves
RARE = 6.5  # standard deviations, which noise does not reach in a billion nodes
MATERIAL = 0.1  # of the field's range
AROUND = 7  # nodes each way, from which the usual size of such differences is taken
MOST = 0.05  # of the nodes


def without_hot_pixels(field: Floats) -> Floats:
    """With each in the place that its neighbours give it. The same array if there is none."""
    low, high = np.quantile(field.ravel()[:: 1 + 2 * (field.size // 20_000)], [0.02, 0.98])
    cleaned = field
    # Neighbours hide each other along one axis, and are found along another or in a second pass.
    for _ in range(3):
        before = cleaned
        for axis in range(field.ndim):
            cleaned = _along(cleaned, axis, MATERIAL * (high - low))
        if cleaned is before:
            break
    # The corners have too few neighbours along every axis.
    if cleaned is not field:
        is_wild = np.abs(cleaned - (low + high) / 2) > 2 * (high - low)
        inner = np.pad(np.ones([n - 4 for n in field.shape], bool), 2)
        cleaned = np.where(
            is_wild & ~inner & (is_wild.mean() < 1e-4), np.median(field[:: 1 + field.size // 100_000]), cleaned
        )
    return cleaned


def _along(field: Floats, axis: int, least: float) -> Floats:
    lines = np.moveaxis(field, axis, 0)
    count = len(lines) - 4
    excess = lines[2:-2] - (lines[1:-3] + lines[3:-1]) * (4 / 6)
    excess += (lines[:-4] + lines[4:]) / 6
    sizes = np.abs(excess)
    some = tuple(slice(None, None, max(1, round((sizes.size / 30_000) ** (1 / field.ndim)))) for _ in field.shape)
    levels, deviations = _by_level(lines[2:-2][some].ravel() - excess[some].ravel(), sizes[some].ravel())
    found = np.nonzero(sizes > max(least, RARE * deviations.min()))
    heights = excess[found]
    neighbours = (lines[found[0] + step, *found[1:]] for step in (0, 1, 3, 4))
    is_rare = np.abs(heights) > RARE * np.max([np.interp(own, levels, deviations) for own in neighbours], axis=0)
    if not is_rare.any():
        return field
    nodes = np.array(found)[:, is_rare]
    heights = heights[is_rare]
    places = nodes[0][:, None] + np.arange(-2, 3)
    traces = excess[np.clip(places, 0, count - 1), *nodes[1:, :, None]] / heights[:, None]
    is_spike = (np.abs(traces - SPIKE) * ((places >= 0) & (places < count))).max(axis=1) < 0.4
    nodes = nodes[:, is_spike]
    heights = heights[is_spike]
    is_alone = np.abs(heights) > RARE * _usual(sizes, nodes, axis)
    if not is_alone.any() or is_alone.sum() > MOST * field.size:
        return field
    cleaned = field.copy()
    np.moveaxis(cleaned, axis, 0)[2:-2][*nodes[:, is_alone]] -= heights[is_alone]
    return cleaned


def _by_level(levels: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The standard deviation of the differences at some levels of the field, since noise may grow with it."""
    bins = np.array_split(np.argsort(levels), 12)
    return np.array([levels[own[len(own) // 2]] for own in bins]), 1.4826 * np.array(
        [np.median(sizes[own]) for own in bins]
    )


def _usual(sizes: Floats, nodes: Ints, along: int) -> Floats:
    """The size at the same place on nearby lines, which a front or a rough start makes large too.

    The lines lie side by side in space where they can, since a pixel may be hot at all times.
    """
    usual = []
    for axis in range(2 if along and sizes.ndim > 2 else 1, sizes.ndim):
        places = [own[:, None] for own in nodes]
        places[axis] = np.clip(places[axis], AROUND, sizes.shape[axis] - AROUND - 1) + np.arange(-AROUND, AROUND + 1)
        usual.append(np.median(sizes[*places], axis=1))
    return np.mean(usual, axis=0)
