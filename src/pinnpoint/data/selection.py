"""What every reader offers."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from pinnpoint.errors import InputError, suggest
from pinnpoint.numerics import Floats, Ints

Key = str | int  # a column or array name, or a column's position counted from 1
Ranges = Mapping[str, tuple[float, float]]  # by coordinate name


@dataclass(frozen=True)
class Selection:
    """The rows that a problem asked for: flat float64 arrays of one length, with NaN where missing."""

    coordinates: dict[str, Floats]  # by coordinate name
    values: dict[str, Floats]  # by column name
    lines: Ints | None  # each row's line in the file, where there is one
    notes: tuple[str, ...]  # things to tell the user
    labels: dict[str, NDArray[Any]] = field(default_factory=dict)  # by column name: numbers, text or None
    unread: int = 0  # the rows of a large grid that lie outside the block that was read
    spans: Ranges = field(default_factory=dict)  # each coordinate's range, with those rows
    block: Ranges = field(default_factory=dict)  # infinite where it reaches the domain's end
    elsewhere: tuple["Selection", ...] = ()  # tiles spread over all of that grid
    censoring: dict[str, Ints] = field(default_factory=dict)  # of the columns with cells such as <3: -1, 0 or 1


@dataclass(frozen=True)
class Scope:
    """What decides how much of a large grid is read."""

    domain: Ranges = field(default_factory=dict)  # the stated range of some coordinates
    places: Sequence[Mapping[str, float]] = ()  # where conditions take their values from the data
    whole: bool = False


EVERYTHING = Scope(whole=True)


class Source(Protocol):
    """A table or a set of arrays whose cells are judged only once they are needed."""

    label: str
    names: tuple[str, ...]

    def resolve(self, key: Key) -> str:
        """The name under which `select` knows this column."""
        ...

    def select(
        self,
        coordinates: Mapping[str, str],
        values: Sequence[str],
        where: Mapping[str, object],
        axes: Sequence[str] | None,
        labels: Sequence[str] = (),
        scope: Scope = EVERYTHING,
    ) -> Selection:
        """One row for each observation that matches `where`. `axes` orders the axes of gridded arrays."""
        ...


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: padding, kinds of space and ways to encode an accent."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def position(key: Key, names: Sequence[str], label: str, noun: str) -> int:
    """The index in `names` of the one column or array that `key` means."""
    if isinstance(key, int):
        if not 1 <= key <= len(names):
            raise InputError(f"{label} has no {noun} {key}: positions run from 1 to {len(names)}.")
        return key - 1
    found = [index for index, name in enumerate(names) if name == tidy(key)]
    if not found:
        raise InputError(f"{label} has no {noun} '{key}'. {suggest(key, names, noun + 's')}")
    if len(found) > 1:
        places = " and ".join(str(index + 1) for index in found)
        raise InputError(f"{label}: {noun}s {places} share the name '{key}'. Rename them, or give a position.")
    return found[0]
