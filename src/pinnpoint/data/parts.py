"""A part of a grid: some indices along each axis. Nothing outside it is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.axes import Spans
from pinnpoint.data.columns import Column, as_cells
from pinnpoint.data.limits import MAX_VALUES, check_size
from pinnpoint.data.stored import Stored
from pinnpoint.numerics import Floats, Ints

Picks = Mapping[int, Sequence[int]]


@dataclass(frozen=True)
class Part:
    label: str
    arrays: Mapping[str, Stored]
    spans: Spans
    picks: Picks  # for each axis, slowest first, the indices in the order of the rows

    @property
    def size(self) -> int:
        return math.prod(map(len, self.picks.values()))

    def within(self, kept: Mapping[str, range | Ints]) -> "Part":
        """Only some of the present places along the named vectors."""
        picks = dict(self.picks)
        for name, places in kept.items():
            axis = self.spans[name][0]
            old = picks[axis]
            if isinstance(places, range):
                picks[axis] = old[places.start : places.stop : places.step]
            else:
                picks[axis] = [old[place] for place in places]
        return replace(self, picks=picks)

    def first_along_others(self, vectors: Sequence[str]) -> "Part":
        axes = [self.spans[name][0] for name in vectors]
        return replace(self, picks={axis: pick if axis in axes else pick[:1] for axis, pick in self.picks.items()})

    def with_nodes(self, nodes: Mapping[str, Floats]) -> "Part":
        """With vectors that are already converted, so that dates keep their origin in any smaller part."""
        arrays = dict(self.arrays)
        for name, values in nodes.items():
            full = np.full(max(arrays[name].shape), np.nan)
            full[self.picks[self.spans[name][0]]] = values
            arrays[name] = Stored(full.shape, full.__getitem__)
        return replace(self, arrays=arrays)

    def ordered(self, vectors: Sequence[str]) -> "Part":
        """With rows that rise along these vectors, the last fastest. That spares the fit a sort."""
        picks = dict(self.picks)
        for name in vectors:
            values = self.cells(name).cells
            axis = self.spans[name][0]
            pick = picks.pop(axis)
            picks[axis] = pick[::-1] if values[0] > values[-1] else pick
        return replace(self, picks=picks)

    def cells(self, name: str) -> Column:
        """An array's own cells, not repeated along the other axes."""
        return replace(self, picks={axis: self.picks[axis] for axis in self.spans[name]}).column(name)

    def column(self, name: str) -> Column:
        span = self.spans[name]
        axes = list(self.picks)
        shape = [len(pick) for pick in self.picks.values()]

        def place(row: int) -> str:
            at = dict(zip(axes, map(int, np.unravel_index(row, shape)), strict=True))
            return f"{self.label}, {name}[{', '.join(str(self.picks[a][at[a]]) for a in span)}]".removesuffix("[]")

        self.check_size(self.size)
        array = _read(self.arrays[name], [self.picks[axis] for axis in span])
        aligned = as_cells(array).transpose(np.argsort([axes.index(axis) for axis in span]))
        aligned = aligned.reshape([n if axis in span else 1 for axis, n in zip(axes, shape, strict=True)])
        return Column(np.broadcast_to(aligned, shape).ravel(), place, unit=self.arrays[name].unit)

    def check_size(self, values: int) -> None:
        advice = "Narrow it with [domain] or `where`. Only a grid with a vector for each coordinate is read in part."
        check_size(f"What the fit needs of {self.label}", values, MAX_VALUES, "values", advice)


def _read(stored: Stored, picks: Sequence[Sequence[int]]) -> NDArray[Any]:
    """By rising slices, which every format can read. There is one pick for each axis that is longer than one."""
    slices = []
    for axis, pick in enumerate(picks):
        if not isinstance(pick, range):
            layers = [_read(stored, [*picks[:axis], range(i, i + 1), *picks[axis + 1 :]]) for i in pick]
            return np.concatenate(layers, axis)
        slices.append(slice(min(pick[0], pick[-1]), max(pick[0], pick[-1]) + 1, abs(pick.step)))
    remaining = iter(slices)
    array = stored.read(tuple(slice(None) if length == 1 else next(remaining) for length in stored.shape))
    falling = tuple(axis for axis, pick in enumerate(picks) if pick[0] > pick[-1])
    array = array.reshape([len(pick) for pick in picks])
    return np.flip(array, falling) if falling else array
