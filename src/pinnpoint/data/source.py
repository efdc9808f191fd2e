"""The choice of reader."""

import sys
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path

from pinnpoint.data import arrays, matlab, netcdf, stored, tables
from pinnpoint.data.limits import MAX_BYTES, check_size
from pinnpoint.data.selection import Key, Source
from pinnpoint.errors import InputError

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


def open_source(data: object, hints: Collection[str], sheet: Key | None = None) -> Source:
    """Open a path, DataFrame, xarray Dataset or dict. `hints` are names that a table's header may hold."""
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
    read = {".npz": stored.read_npz, ".mat": matlab.read_mat}.get(suffix, netcdf.read_netcdf)
    return arrays.Arrays(path.name, read(path), has_groups=suffix != ".npz")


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
