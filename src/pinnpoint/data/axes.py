"""Along which axes of a grid each array lies."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from pinnpoint.data.stored import Shape, Stored
from pinnpoint.errors import InputError

Spans = dict[str, tuple[int, ...]]  # for each array, the axes of the grid that it lies along


def find_axes(
    arrays: Mapping[str, Stored], coordinates: Mapping[str, str], order: Sequence[str], named: Sequence[str], label: str
) -> tuple[Shape, Spans]:
    """`order` is the user's order of the axes, and `named` are the arrays that tell places or groups apart."""
    shapes = {name: tuple(n for n in array.shape if n != 1) for name, array in arrays.items()}  # MATLAB has no vectors
    shape, spans = _from_dims(arrays, shapes) or _from_lengths(shapes, coordinates, order, label)
    # Values along an axis that nothing names would pass for replicates.
    covered = {axis for name in [*named, *order] for axis in spans[name]}
    for name, span in spans.items():
        if len(shape) > 1 and (loose := set(span) - covered):
            raise InputError(
                f"{label}: no coordinate runs along the axis of length {shape[min(loose)]} of '{name}'. "
                f"{_listed(shapes)} Name that axis's array in `columns`, `where` or `axes`."
            )
    return shape, spans


def _from_dims(arrays: Mapping[str, Stored], shapes: Mapping[str, Shape]) -> tuple[Shape, Spans] | None:
    """From the names that the format gives the axes, if it names them all."""
    axes: list[tuple[str, int]] = []
    spans: Spans = {}
    for name in sorted(arrays, key=lambda name: -len(shapes[name])):
        array = arrays[name]
        own = [axis for axis in zip(array.dims, array.shape, strict=False) if axis[1] != 1]
        if len({dim for dim, _ in own}) < len(shapes[name]):
            return None
        axes += [axis for axis in own if axis not in axes]
        spans[name] = tuple(map(axes.index, own))
    return tuple(length for _, length in axes), spans


def _from_lengths(
    shapes: Mapping[str, Shape], coordinates: Mapping[str, str], order: Sequence[str], label: str
) -> tuple[Shape, Spans]:
    widest = max(reversed(list(shapes)), key=lambda name: len(shapes[name]))
    shape = shapes[widest]
    spans = _stated(shapes, order, widest, label) if order and len(shape) > 1 else {}
    for name, own in shapes.items():
        if name in spans:
            continue
        fitting = [span for span in combinations(range(len(shape)), len(own)) if tuple(shape[i] for i in span) == own]
        if not fitting:
            raise InputError(
                f"{label}: '{name}' does not match '{widest}'. {_listed(shapes)} Give arrays of one shape, "
                "or values on a grid with a coordinate vector for each axis."
            )
        if len(fitting) > 1 and name in coordinates.values() and len(own) == 1 and not order:
            listed = ", ".join(f'"{axis}"' for axis in coordinates)
            raise InputError(
                f"{label}: the lengths cannot tell which axis of '{widest}' is '{name}'. {_listed(shapes)} "
                f"State the order with `axes`, such as axes = [{listed}]."
            )
        if len(fitting) > 1:
            raise InputError(
                f"{label}: '{name}' fits several axes of '{widest}'. {_listed(shapes)} "
                "Name it in `axes` if it labels an axis, or else give it the full shape."
            )
        spans[name] = fitting[0]
    return shape, spans


def _stated(shapes: Mapping[str, Shape], order: Sequence[str], widest: str, label: str) -> Spans:
    names = [name for name in order if shapes[name]]
    shape = shapes[widest]
    if len(set(names)) < len(names):
        raise InputError(f"`axes` names an axis twice: {', '.join(order)}.")
    if len(names) != len(shape):
        raise InputError(f"{label}: `axes` names {', '.join(order)}, but '{widest}' has shape {shape}.")
    spans: Spans = {}
    for axis, name in enumerate(names):
        if len(shapes[name]) > 1:  # a meshgrid places itself
            continue
        if shapes[name] != (shape[axis],):
            raise InputError(
                f"{label}: `axes` puts '{name}', of length {shapes[name][0]}, on axis {axis + 1} of '{widest}', "
                f"whose shape is {shape}."
            )
        spans[name] = (axis,)
    return spans


def _listed(shapes: Mapping[str, Shape]) -> str:
    return f"The shapes are: {', '.join(f'{name} {shape}' for name, shape in shapes.items())}."
