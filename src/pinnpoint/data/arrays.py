"""Named arrays: .npz and .mat files, xarray Datasets and dicts."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.columns import Column, as_cells, select_rows
from pinnpoint.data.source import EVERYTHING, Key, Scope, Selection, position, tidy
from pinnpoint.errors import InputError, suggest

Shape = tuple[int, ...]
Spans = dict[str, tuple[int, ...]]  # for each array, the axes of the grid that it lies along


class Arrays:
    """Arrays on one grid. Scattered points are the grid with one axis."""

    def __init__(self, label: str, arrays: Mapping[Any, Any], dims: Sequence[Sequence[str]] | None = None) -> None:
        if not arrays:
            raise InputError(f"There are no arrays in {label}.")
        self.label = label
        self.names = tuple(tidy(str(name)) for name in arrays)
        self._arrays = list(arrays.values())  # an InputError stands for one that could not be read
        self._dims = dims  # each array's axes by name, where the format records them

    def resolve(self, key: Key) -> str:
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
        arrays = {name: self._array(name) for name in [*coordinates.values(), *values, *where, *labels]}
        order = [self._axis(axis, coordinates) for axis in axes or ()]
        if self._dims is None:
            shape, spans = self._spans_from_lengths(arrays, coordinates, order)
        else:
            shape, spans = self._spans_from_dims(arrays, self._dims)
        # Values along an axis that nothing names would pass for replicates.
        covered = {axis for name in [*coordinates.values(), *where, *order, *labels] for axis in spans.get(name, ())}
        for name, span in spans.items():
            if len(shape) > 1 and (loose := set(span) - covered):
                raise InputError(
                    f"{self.label}: no coordinate runs along the axis of length {shape[min(loose)]} of '{name}'. "
                    f"{_shapes(arrays)} Name that axis's array in `columns`, `where` or `axes`."
                )
        columns = {name: self._column(name, array, spans[name], shape) for name, array in arrays.items()}
        return select_rows(columns, coordinates, values, where, self.label, labels=labels)

    def _index(self, key: Key) -> int:
        return position(key, self.names, self.label, "array")

    def _array(self, name: str) -> NDArray[Any]:
        """The array without its axes of length one, since MATLAB has no plain vectors."""
        stored = self._arrays[self._index(name)]
        if isinstance(stored, InputError):
            raise stored
        if np.ma.isMaskedArray(stored) and stored.dtype.kind in "biuf":
            stored = np.ma.filled(stored.astype(np.float64), np.nan)
        try:
            array = np.asarray(stored)
        except ValueError:
            raise InputError(f"{self.label}: the rows of '{name}' differ in length. Fill gaps with NaN.") from None
        if not array.size:
            raise InputError(f"{self.label}: '{name}' is empty.")
        return as_cells(array.squeeze())

    def _axis(self, axis: str, coordinates: Mapping[str, str]) -> str:
        if axis not in coordinates and axis not in self.names:
            hint = suggest(axis, [*coordinates, *self.names])
            raise InputError(f"`axes` holds '{axis}', which is no coordinate and no array of {self.label}. {hint}")
        return coordinates.get(axis, axis)

    def _spans_from_lengths(
        self, arrays: Mapping[str, NDArray[Any]], coordinates: Mapping[str, str], order: Sequence[str]
    ) -> tuple[Shape, Spans]:
        widest = max(reversed(list(arrays)), key=lambda name: arrays[name].ndim)
        shape = arrays[widest].shape
        spans = self._stated_spans(order, widest, shape) if order and len(shape) > 1 else {}
        for name, array in arrays.items():
            if name in spans:
                continue
            options = combinations(range(len(shape)), array.ndim)
            fitting = [span for span in options if tuple(shape[axis] for axis in span) == array.shape]
            if not fitting:
                raise InputError(
                    f"{self.label}: '{name}' does not match '{widest}'. {_shapes(arrays)} Give arrays of one shape, "
                    "or values on a grid with a coordinate vector for each axis."
                )
            if len(fitting) > 1 and name in coordinates.values() and array.ndim == 1 and not order:
                listed = ", ".join(f'"{axis}"' for axis in coordinates)
                raise InputError(
                    f"{self.label}: the lengths cannot tell which axis of '{widest}' is '{name}'. {_shapes(arrays)} "
                    f"State the order with `axes`, such as axes = [{listed}]."
                )
            if len(fitting) > 1:
                raise InputError(
                    f"{self.label}: '{name}' fits several axes of '{widest}'. {_shapes(arrays)} "
                    "Name it in `axes` if it labels an axis, or else give it the full shape."
                )
            spans[name] = fitting[0]
        return shape, spans

    def _stated_spans(self, order: Sequence[str], widest: str, shape: Shape) -> Spans:
        arrays = {name: self._array(name) for name in order}
        names = [name for name in order if arrays[name].ndim]
        if len(set(names)) < len(names):
            raise InputError(f"`axes` names an axis twice: {', '.join(order)}.")
        if len(names) != len(shape):
            raise InputError(f"{self.label}: `axes` names {', '.join(order)}, but '{widest}' has shape {shape}.")
        spans: Spans = {}
        for axis, name in enumerate(names):
            array = arrays[name]
            if array.ndim > 1:  # a meshgrid places itself
                continue
            if array.size != shape[axis]:
                raise InputError(
                    f"{self.label}: `axes` puts '{name}', of length {array.size}, on axis {axis + 1} of '{widest}', "
                    f"whose shape is {shape}."
                )
            spans[name] = (axis,)
        return spans

    def _spans_from_dims(
        self, arrays: Mapping[str, NDArray[Any]], dims: Sequence[Sequence[str]]
    ) -> tuple[Shape, Spans]:
        lengths: dict[str, int] = {}
        for name in sorted(arrays, key=lambda name: -arrays[name].ndim):
            lengths.update(zip(dims[self._index(name)], arrays[name].shape, strict=True))
        spans = {name: tuple(map(list(lengths).index, dims[self._index(name)])) for name in arrays}
        return tuple(lengths.values()), spans

    def _column(self, name: str, array: NDArray[Any], span: tuple[int, ...], shape: Shape) -> Column:
        def place(row: int) -> str:
            index = np.unravel_index(row, shape)
            return f"{self.label}, {name}[{', '.join(str(index[axis]) for axis in span)}]".removesuffix("[]")

        aligned = array.transpose(np.argsort(span)).reshape([n if axis in span else 1 for axis, n in enumerate(shape)])
        return Column(np.broadcast_to(aligned, shape).ravel(), place)


def read_npz(content: bytes, label: str) -> Arrays:
    arrays: dict[str, object] = {}
    try:
        with np.lib.npyio.NpzFile(BytesIO(content), allow_pickle=False) as archive:
            for name in archive.files:
                try:
                    arrays[name] = archive[name]
                except ValueError as error:
                    arrays[name] = InputError(f"{label}: '{name}' is not a plain array of numbers ({error}).")
    except Exception as error:  # damage surfaces as errors of zipfile, zlib, tokenize and more
        raise InputError(f"{label} is damaged or is not a .npz file ({error}).") from None
    return Arrays(label, arrays)


def read_mat(content: bytes, label: str) -> Arrays:
    from scipy.io import loadmat
    from scipy.sparse import issparse

    try:
        stored = loadmat(BytesIO(content))
    except NotImplementedError:
        raise InputError(f"{label}: MATLAB's v7.3 format is not supported. Save it with save(..., '-v7').") from None
    except Exception as error:  # SciPy has no one error for a damaged file
        raise InputError(f"{label} is damaged or is not a .mat file ({error}).") from None
    arrays: dict[str, object] = {}
    for name, array in stored.items():
        if name.startswith("__"):
            continue
        if issparse(array):
            arrays[name] = array.toarray()
        elif np.asarray(array).dtype.kind in "OV":
            arrays[name] = InputError(f"{label}: '{name}' is a struct, cell array or object. Save plain arrays.")
        else:
            arrays[name] = array
    return Arrays(label, arrays)


def from_dataset(dataset: Any) -> Arrays:
    variables = dict(dataset.variables)
    dims = [[dim for dim, length in variable.sizes.items() if length != 1] for variable in variables.values()]
    return Arrays("the Dataset", variables, dims)


def _shapes(arrays: Mapping[str, NDArray[Any]]) -> str:
    return f"The shapes are: {', '.join(f'{name} {array.shape}' for name, array in arrays.items())}."
