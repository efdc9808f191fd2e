"""Which block of a large grid to read. A dense field holds far more values than its unknowns need."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.data.selection import Scope
from pinnpoint.errors import InputError
from pinnpoint.numerics import Floats

BLOCK = 1_500_000  # points
STARTS = 3  # candidates along the first coordinate
PLACES = 256  # candidates across the other coordinates, for each of those
SAMPLES = 12  # probed points along each side of a candidate
TILED, TILES = 800_000, 12  # points in all tiles, and the most tiles
LEAST_SIDE = 32  # of a tile
RESOLVED = 0.15

Probe = Callable[[Sequence[range]], Floats]  # the measured values at some indices along each coordinate


def choose_block(
    nodes: Mapping[str, Floats], inside: list[range], probe: Probe, scope: Scope, most: int
) -> list[range]:
    """The indices along each coordinate of an active block of up to `most` points, among those `inside`."""
    # Along each coordinate, the nodes at which conditions take their values from the data.
    anchors = [
        [part.start + int(np.nanargmin(np.abs(values[part] - place[axis]))) for place in scope.places if axis in place]
        for (axis, values), part in zip(nodes.items(), inside, strict=True)
    ]
    lengths = _lengths([len(part) for part in inside], [max(a) - min(a) + 1 if a else 2 for a in anchors], most)
    counts = [STARTS, *[round(PLACES ** (1 / (len(nodes) - 1)))] * (len(nodes) - 1)]
    starts = [_starts(*each) for each in zip(inside, anchors, lengths, counts, strict=True)]
    best = _most_active(probe, inside, starts, lengths)
    return [range(start, start + length) for start, length in zip(best, lengths, strict=True)]


def choose_tiles(inside: Sequence[range], block: Floats) -> list[list[range]]:
    """Tiles spread over the grid, on which to check the answer. `block` holds the values that were read.

    Along each axis they skip as many nodes as still resolves the field, so a smooth field is covered whole.
    """
    strides = (min(_stride(block, axis), max(len(part) // LEAST_SIDE, 1)) for axis, part in enumerate(inside))
    lattice = [part[::stride] for part, stride in zip(inside, strides, strict=True)]
    counts = [len(part) for part in lattice]
    if math.prod(counts) <= TILED:
        return [lattice]
    lengths = _lengths(counts, [LEAST_SIDE] * len(counts), TILED // TILES)
    room = Box(np.zeros(len(counts)), np.subtract(counts, lengths) + 1.0)
    corners = room.sample(max(TILED // math.prod(lengths), 2), np.random.default_rng(0), 0.5).astype(int).tolist()
    return [[part[first : first + n] for part, first, n in zip(lattice, own, lengths, strict=True)] for own in corners]


def _stride(block: Floats, axis: int) -> int:
    """The longest step whose mean square change, beyond noise, is small against the variance along that axis."""
    lines = np.moveaxis(block, axis, -1).reshape(-1, block.shape[axis])
    lines = lines[:: 1 + lines.size // 100_000]

    def change(lag: int) -> float:
        return float(np.mean(np.nan_to_num(lines[:, lag:] - lines[:, :-lag]) ** 2))

    if lines.shape[1] < 8 or np.isnan(lines).all():
        return 1
    noise = max((4 * change(1) - change(2)) / 3, 0)
    allowed = noise + RESOLVED * (np.mean(np.nan_to_num(lines - lines[:, :1]).var(axis=1)) - noise / 2)
    return bisect_right(range(2, lines.shape[1] // 4), allowed, key=change) + 1


def inside_of(values: Floats, stated: tuple[float, float] | None) -> range:
    low, high = stated or (-np.inf, np.inf)
    slack = 1e-9 * (high - low)
    found = np.flatnonzero((low - slack <= values) & (values <= high + slack))
    if not found.size:
        raise InputError("No observation lies inside [domain].")
    return range(found[0], found[-1] + 1)


def _lengths(available: Sequence[int], least: Sequence[int], most: int) -> list[int]:
    """As near to a cube as the grid and the conditions allow."""

    def sides(side: int) -> list[int]:
        return [min(n, max(side, needed)) for n, needed in zip(available, least, strict=True)]

    return sides(max(bisect_right(range(1, most + 1), most, key=lambda side: math.prod(sides(side))), 1))


def _starts(inside: range, anchors: Sequence[int], length: int, count: int) -> list[int]:
    first = max([inside.start, *(anchor - length + 1 for anchor in anchors)])
    last = min([inside.stop - length, *anchors])
    overlapping = 1 + math.ceil(2 * (last - first) / length)
    return np.linspace(first, last, min(count, overlapping)).round().astype(int).tolist()


def _most_active(probe: Probe, inside: Sequence[range], starts: list[list[int]], lengths: Sequence[int]) -> list[int]:
    """Judged on two coarse slices across each candidate: at its start and its middle along the first coordinate."""
    coarse = [part[:: max(length // SAMPLES, 1)] for part, length in zip(inside[1:], lengths[1:], strict=True)]
    activity = {}
    for first in starts[0]:
        early, late = (probe([range(at, at + 1), *coarse])[0] for at in (first, first + lengths[0] // 2))
        for rest in product(*starts[1:]):
            window = tuple(
                slice(bisect_right(part, start - 1), bisect_right(part, start + length - 1))
                for part, start, length in zip(coarse, rest, lengths[1:], strict=True)
            )
            activity[first, *rest] = _activity(early[window], late[window])
    return list(max(activity, key=activity.__getitem__))


def _activity(early: Floats, late: Floats) -> float:
    """High where the values both change and differ from place to place, and have few gaps."""
    known = ~np.isnan(early + late)
    if not known.any():
        return -1.0
    return float(np.mean((late - early)[known] ** 2) * (early[known].var() + late[known].var()) * known.mean() ** 8)
