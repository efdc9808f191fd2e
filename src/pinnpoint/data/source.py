"""What every reader offers, and the choice of reader."""

import sys
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from pinnpoint.data.limits import MAX_BYTES, check_size
from pinnpoint.errors import InputError, suggest
from pinnpoint.numerics import Floats, Ints

Key = str | int  # a column or array name, or a column's position counted from 1
Ranges = Mapping[str, tuple[float, float]]  # by coordinate name

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_NETCDF = (".nc", ".nc3", ".nc4", ".cdf", ".netcdf")
_HDF5 = (".h5", ".hdf5", ".hdf", ".he5")
_UNSUPPORTED = {
    suffix: advice
    for suffixes, advice in [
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
    spans: Ranges = field(default_factory=dict)  # each coordinate's range, with those rows
    block: Ranges = field(default_factory=dict)  # infinite where it reaches the domain's end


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


def open_source(data: object, hints: Collection[str], sheet: Key | None = None) -> Source:
    """Open a path, DataFrame, xarray Dataset or dict. `hints` are names that a table's header may hold."""
    from pinnpoint.data import arrays, stored, tables  # here, because they import this module

    path = Path(data) if isinstance(data, str | PathLike) else None
    if sheet is not None and not (path and path.suffix.lower() in _WORKBOOKS):
        raise InputError("data.sheet is given, but the data are not an Excel or OpenDocument workbook.")
    if path:
        return _open_file(path, hints, sheet)
    # Whoever holds a DataFrame has imported pandas; nobody else should wait for it.
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return tables.from_frame(data, "the DataFrame")
    if hasattr(data, "data_vars"):
        return arrays.Arrays("the Dataset", stored.from_dataset(data))
    if isinstance(data, Mapping):
        return arrays.Arrays("the data", data)
    raise InputError(
        f"The data must be a path, a DataFrame, an xarray Dataset or a dict of arrays, not {type(data).__name__}."
    )


def _open_file(path: Path, hints: Collection[str], sheet: Key | None) -> Source:
    from pinnpoint.data import arrays, netcdf, stored, tables

    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path.name}: {_UNSUPPORTED[suffix]}")
    if suffix not in (*_WORKBOOKS, *_PARQUET, *_NETCDF, *_HDF5, ".npz", ".mat"):
        return tables.read_table(_read(path, MAX_BYTES + 1), path.name, hints)
    _read(path, 1)  # for one message on files that are missing, empty or forbidden
    if suffix in _WORKBOOKS:
        from pinnpoint.data.sheets import read_workbook

        return read_workbook(path, hints, sheet)
    if suffix in _PARQUET:
        return tables.read_parquet(path)
    if suffix in _HDF5:
        from pinnpoint.data.hdf5 import read_hdf5

        return arrays.Arrays(path.name, read_hdf5(path), has_groups=True)
    read = {".npz": stored.read_npz, ".mat": stored.read_mat}.get(suffix, netcdf.read_netcdf)
    return arrays.Arrays(path.name, read(path), has_groups=suffix != ".npz")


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


def _read(path: Path, most: int) -> bytes:
    try:
        if most > 1:
            check_size(path.name, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            content = file.read(most)  # a pipe has no size
    except FileNotFoundError:
        raise InputError(f"The data file {path} does not exist.") from None
    except OSError as error:
        raise InputError(f"The data file {path} cannot be read: {error.strerror}.") from None
    if not content:
        raise InputError(f"{path.name} is empty.")
    return content
