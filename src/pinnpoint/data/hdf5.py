"""HDF5 files, and MATLAB's v7.3 format, which is one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.limits import reading
from pinnpoint.data.netcdf import CONVENTIONS, decoded
from pinnpoint.data.stored import Contents, Index, Stored, not_plain, unit_of
from pinnpoint.errors import InputError

_KIND = "an HDF5 file"
_MATLAB_NUMBERS = ("double", "single", "logical", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))


def read_hdf5(path: Path) -> Contents:
    def read(name: str, field: str | None, attributes: dict[str, Any], index: Index) -> NDArray[Any]:
        with reading(path.name, _KIND):
            return decoded(_read(path, name, index, field), attributes)

    contents: Contents = {}
    with reading(path.name, _KIND), h5py.File(path) as file:
        datasets = dict(_datasets(file))
        dims = {name: _dims(dataset) for name, dataset in datasets.items()}
        dims |= {dim[1:]: (dim,) for found in dims.values() for dim in found if not dims.get(dim[1:])}
        for name, dataset in datasets.items():
            attributes = {key: _attribute(dataset, key) for key in CONVENTIONS if key in dataset.attrs}
            for field in dataset.dtype.names or [None]:  # a table's columns are the fields of one dataset
                key = f"{name}/{field}" if field else name
                if (dataset.dtype[field] if field else dataset.dtype).kind == "V":
                    contents[key] = InputError(f"{path.name}: '{key}' is not a plain array of numbers.")
                else:
                    part = partial(read, name, field, attributes)
                    contents[key] = Stored(dataset.shape, part, dims[name], unit_of(attributes))
    return contents


def read_mat73(path: Path) -> Contents:
    def read(name: str, index: Index) -> NDArray[Any]:
        with reading(path.name, "a .mat file"):
            array = _read(path, name, index[::-1]).T  # MATLAB stores the last axis first
            return array["real"] + 1j * array["imag"] if array.dtype.names else array

    contents: Contents = {}
    with h5py.File(path) as file:
        for name, dataset in _datasets(file):
            if name.startswith("#") or "MATLAB_sparse" in dataset.parent.attrs:
                continue
            if _attribute(dataset, "MATLAB_class") in _MATLAB_NUMBERS:
                shape = (0,) if _attribute(dataset, "MATLAB_empty") else dataset.shape[::-1]
                contents[name] = Stored(shape, partial(read, name))
            else:
                contents[name] = not_plain(path, name)
    return contents


def _datasets(file: Any) -> Iterator[tuple[str, Any]]:
    names: list[str] = []
    file.visit(names.append)
    for name in names:
        dataset = file[name]
        is_array = isinstance(dataset, h5py.Dataset) and dataset.shape is not None
        # NetCDF keeps an empty dataset for a dimension that has no coordinate.
        if is_array and not str(_attribute(dataset, "NAME")).startswith("This is a netCDF dimension"):
            yield name, dataset


def _read(path: Path, name: str, index: Index, field: str | None = None) -> NDArray[Any]:
    with h5py.File(path) as file:
        return np.asarray((file[name].fields(field) if field else file[name])[index])


def _dims(dataset: Any) -> tuple[str, ...]:
    """Each axis by the path of its dimension scale, or of the dataset beside it that its label names."""
    beside = dataset.parent.name.rstrip("/")
    dims = tuple(dim[0].name if len(dim) else dim.label and f"{beside}/{dim.label}" for dim in dataset.dims)
    return dims if all(dims) else ()


def _attribute(dataset: Any, key: str) -> Any:
    value = dataset.attrs.get(key)
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.flat[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
