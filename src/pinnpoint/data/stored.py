"""Named arrays in files and in memory, each known by its shape until a part of it is needed."""

import math
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.limits import MAX_VALUES, check_size, reading
from pinnpoint.errors import InputError

Shape = tuple[int, ...]
Index = tuple[slice, ...]


@dataclass(frozen=True)
class Stored:
    shape: Shape
    read: Callable[[Index], NDArray[Any]]
    dims: tuple[str, ...] = ()  # the names of its axes, where the format records them
    unit: str = ""


Contents = dict[str, Stored | InputError]  # an error stands for an array that matters only if it is needed


def from_value(value: Any, subject: str) -> Stored:
    if np.ma.isMaskedArray(value) and value.dtype.kind in "biuf":
        return Stored(value.shape, lambda index: np.ma.asarray(value[index], np.float64).filled(np.nan))
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{subject} has rows that differ in length. Fill gaps with NaN.") from None
    return Stored(array.shape, lambda index: np.asarray(array[index]))


def from_dataset(dataset: Any) -> Contents:
    def read(variable: Any, index: Index) -> NDArray[Any]:
        return variable[index].to_numpy()

    return {name: Stored(v.shape, partial(read, v), v.dims, unit_of(v.attrs)) for name, v in dataset.variables.items()}


def read_npz(path: Path) -> Contents:
    kind = "a .npz file"

    def load(entry: str) -> NDArray[Any]:
        with reading(path.name, kind), zipfile.ZipFile(path) as archive, archive.open(entry) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    contents: Contents = {}
    with reading(path.name, kind), zipfile.ZipFile(path) as archive:
        for entry in (entry for entry in archive.namelist() if entry.endswith(".npy")):
            with archive.open(entry) as file:
                is_first = np.lib.format.read_magic(file) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(file)
            name = entry.removesuffix(".npy")
            subject = f"{path.name}: '{name}'"
            if dtype.kind in "OV":
                contents[name] = InputError(f"{subject} is not a plain array of numbers, and is never unpickled.")
            else:
                contents[name] = read_whole(shape, partial(load, entry), subject, dtype.itemsize)
    return contents


def not_plain(path: Path, name: str) -> InputError:
    return InputError(f"{path.name}: '{name}' is a struct, cell array or object. Save plain arrays.")


def unit_of(attributes: Mapping[str, Any]) -> str:
    unit = attributes.get("units")
    return unit if isinstance(unit, str) else ""


def read_whole(shape: Shape, load: Callable[[], NDArray[Any]], subject: str, itemsize: int = 8) -> Stored:
    """An array of a format that cannot be read in part."""
    loaded = cache(load)

    def read(index: Index) -> NDArray[Any]:
        check_size(subject, math.prod(shape) * math.ceil(itemsize / 8), MAX_VALUES, "values")
        return np.asarray(loaded()[index])

    return Stored(tuple(shape), read)
