"""What every reader offers, and the choice of reader."""

import sys
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from pinnpoint.errors import InputError, suggest
from pinnpoint.numerics import Floats, Ints

Key = str | int  # a column or array name, or a column's position counted from 1

_UNSUPPORTED = {
    suffix: advice
    for suffixes, advice in [
        (".xlsx .xlsm .xlsb .xls .ods", "Spreadsheets are not supported. Save the sheet as CSV."),
        (".parquet .pq", "Parquet is not supported. Save it as CSV, or pass a DataFrame from Python."),
        (".nc .nc4 .cdf", "NetCDF is not supported. Save it as .npz, or pass an xarray Dataset from Python."),
        (".h5 .hdf5 .hdf", "HDF5 is not supported. Save it as .npz, or pass a dict of arrays from Python."),
        (".npy", "A .npy file holds one unnamed array. Save coordinates and values together with numpy.savez."),
        (".json .jsonl", "JSON is not supported. Save it as CSV, or pass a dict of lists from Python."),
        (".gz .zip .bz2 .xz", "Compressed files are not supported. Unpack it first."),
    ]
    for suffix in suffixes.split()
}


@dataclass(frozen=True)
class Selection:
    """The rows that a problem asked for: flat float64 arrays of one length, with NaN where missing."""

    coordinates: dict[str, Floats]  # by coordinate name
    values: dict[str, Floats]  # by column name
    lines: Ints | None  # each row's line in the file, where there is one
    notes: tuple[str, ...]  # things to tell the user
    labels: dict[str, NDArray[Any]] = field(default_factory=dict)  # by column name: numbers, text or None
    unread: int = 0  # the rows of a large grid that lie outside the block that was read
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)  # each coordinate's range, with those rows


@dataclass(frozen=True)
class Scope:
    """What decides how much of a large grid is read."""

    domain: Mapping[str, Any] = field(default_factory=dict)  # the stated range of some coordinates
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


def open_source(data: object, hints: Collection[str], sheet: str | int | None = None) -> Source:
    """Open a path, DataFrame, xarray Dataset or dict. `hints` are names that a table's header may hold."""
    from pinnpoint.data import arrays, tables  # here, because both import this module

    if isinstance(data, str | PathLike):
        path = Path(data)
        suffix = path.suffix.lower()
        if suffix in _UNSUPPORTED:
            raise InputError(f"{path.name}: {_UNSUPPORTED[suffix]}")
        content = _read(path)
        if suffix == ".npz":
            return arrays.read_npz(content, path.name)
        if suffix == ".mat":
            return arrays.read_mat(content, path.name)
        return tables.read_table(content, path.name, hints)
    # Whoever holds a DataFrame has imported pandas; nobody else should wait for it.
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return tables.from_frame(data)
    if hasattr(data, "data_vars"):
        return arrays.from_dataset(data)
    if isinstance(data, Mapping):
        return arrays.Arrays("the data", data)
    raise InputError(
        f"The data must be a path, a DataFrame, an xarray Dataset or a dict of arrays, not {type(data).__name__}."
    )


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


def _read(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"The data file {path} does not exist.") from None
    except OSError as error:
        raise InputError(f"The data file {path} cannot be read: {error.strerror}.") from None
    if not content:
        raise InputError(f"{path.name} is empty.")
    return content
