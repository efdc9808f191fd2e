"""Named arrays on one grid. Scattered points are the grid with one axis."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pinnpoint.data.axes import find_axes
from pinnpoint.data.blocks import BLOCK, choose_block, choose_tiles, inside_of
from pinnpoint.data.columns import as_coordinate, as_numbers, matches, select_rows
from pinnpoint.data.limits import MAX_VALUES
from pinnpoint.data.parts import Part
from pinnpoint.data.selection import EVERYTHING, Key, Scope, Selection, position, tidy
from pinnpoint.data.stored import Stored, from_value
from pinnpoint.errors import InputError, suggest
from pinnpoint.numerics import Floats


class Arrays:
    def __init__(self, label: str, arrays: Mapping[Any, Any], has_groups: bool = False) -> None:
        if not arrays:
            raise InputError(f"There are no arrays in {label}.")
        self.label = label
        self.names = tuple(tidy(str(name)) for name in arrays)
        self._paths = self.names if has_groups else ()
        if has_groups:  # an array goes by its own name, and by its path only where groups repeat that name
            own = [path.rpartition("/")[2] for path in self._paths]
            counts = Counter(own)
            self.names = tuple(name if counts[name] == 1 else path for name, path in zip(own, self._paths, strict=True))
        self._arrays = list(arrays.values())

    def resolve(self, key: Key) -> str:
        if isinstance(key, str) and key.lstrip("/") in self._paths:
            return self.names[self._paths.index(key.lstrip("/"))]
        return self.names[self._index(key)]

    def select(
        self,
        coordinates: Mapping[str, str],
        values: Sequence[str],
        where: Mapping[str, object],
        axes: Sequence[str] | None,
        labels: Sequence[str] = (),
        scope: Scope = EVERYTHING,
    ) -> Selection:
        order = [self._axis(axis, coordinates) for axis in axes or ()]
        named = [*coordinates.values(), *where, *labels]
        arrays = {name: self._stored(name) for name in [*order, *named, *values]}
        shape, spans = find_axes(arrays, coordinates, order, named, self.label)
        whole = Part(self.label, arrays, spans, {axis: range(length) for axis, length in enumerate(shape)})
        vectors = [name for name in spans if len(spans[name]) == 1 < len(shape)]

        notes: list[str] = []
        for name in (name for name in where if name in vectors):
            whole = whole.within(
                {name: np.flatnonzero(matches(whole.cells(name), name, where[name], self.label, notes))}
            )
            notes.append(f"only the slice of {self.label} with {name} = {where[name]!r} is read")
        where = {name: wanted for name, wanted in where.items() if name not in vectors}

        nodes = {a: as_coordinate(whole.cells(name), a, notes) for a, name in coordinates.items() if name in vectors}
        whole = whole.with_nodes({coordinates[axis]: found for axis, found in nodes.items()})

        def rows(part: Part, *remarks: str) -> Selection:
            needed = dict.fromkeys([*coordinates.values(), *values, *where, *labels])
            part.check_size(part.size * len(needed))
            columns = {name: part.column(name) for name in needed}
            return select_rows(columns, coordinates, values, where, self.label, None, [*notes, *remarks], labels)

        if not len({spans[coordinates[axis]] for axis in nodes}) == len(nodes) > 1:
            return rows(whole)
        whole = whole.ordered([coordinates[axis] for axis in nodes])
        if where or not values or any(len(spans[name]) > 1 for name in [*coordinates.values(), *labels]):
            return rows(whole)
        return _in_part(whole, {axis: coordinates[axis] for axis in nodes}, values[0], scope, rows)

    def _index(self, key: Key) -> int:
        return position(key, self.names, self.label, "array")

    def _stored(self, name: str) -> Stored:
        stored = self._arrays[self._index(name)]
        if isinstance(stored, InputError):
            raise stored
        if not isinstance(stored, Stored):
            stored = from_value(stored, f"{self.label}: '{name}'")
        if 0 in stored.shape:
            raise InputError(f"{self.label}: '{name}' is empty.")
        return stored

    def _axis(self, axis: str, coordinates: Mapping[str, str]) -> str:
        if axis not in coordinates and axis not in self.names:
            hint = suggest(axis, [*coordinates, *self.names])
            raise InputError(f"`axes` holds '{axis}', which is no coordinate and no array of {self.label}. {hint}")
        return coordinates.get(axis, axis)


def _in_part(
    whole: Part, vectors: Mapping[str, str], measured: str, scope: Scope, rows: Callable[..., Selection]
) -> Selection:
    """All of a small grid. Of a large one, the same block for each group, replicate or slice that it holds."""
    nodes = {axis: whole.cells(name).cells for axis, name in vectors.items()}
    points = math.prod(map(len, nodes.values()))
    most = min(BLOCK, MAX_VALUES // len(whole.arrays) // (whole.size // points))
    if points <= most:
        return rows(whole)

    def within(indices: Sequence[range]) -> Part:
        return whole.within(dict(zip(vectors.values(), indices, strict=True)))

    def probe(indices: Sequence[range]) -> Floats:
        column = within(indices).first_along_others(list(vectors.values())).column(measured)
        return as_numbers(column).reshape([len(part) for part in indices])

    indices = inside = [inside_of(found, scope.domain.get(axis)) for axis, found in nodes.items()]
    if not scope.whole and math.prod(map(len, inside)) > most:
        indices = choose_block(nodes, inside, probe, scope, most)
    part = within(indices)
    if part.size == whole.size:
        return rows(whole)
    spans = {}
    block = {}
    ends = []
    for (axis, found), read, allowed in zip(nodes.items(), indices, inside, strict=True):
        low = float(np.nanmin(found[read]))
        high = float(np.nanmax(found[read]))
        spans[axis] = float(np.nanmin(found)), float(np.nanmax(found))
        block[axis] = low if read.start > allowed.start else -np.inf, high if read.stop < allowed.stop else np.inf
        ends.append(f"{axis} = {low:g} to {high:g}")
    note = f"{part.size:,} of the {whole.size:,} points of {whole.label} are read: {', '.join(ends)}"
    if indices != inside:
        note += "; choose another block with [domain], or set whole_field = true under [training]"
    selection = replace(rows(part, note), unread=whole.size - part.size, spans=spans, block=block)
    if indices == inside:
        return selection
    return replace(selection, elsewhere=tuple(rows(within(tile)) for tile in choose_tiles(inside, probe(indices))))
