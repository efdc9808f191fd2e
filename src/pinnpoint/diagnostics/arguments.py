"""What the diagnostics take: a quantity, a part of the domain, and a reference."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import compile_expressions
from pinnpoint.model.grammar import parse
from pinnpoint.model.names import Names
from pinnpoint.model.translation import Translator
from pinnpoint.numerics import Floats
from pinnpoint.results.plots.sections import grid, is_known, states_at
from pinnpoint.results.prediction import Predictor

Extent = float | Sequence[float]  # one value of a coordinate, or its lowest and highest
Reference = Mapping[str, ArrayLike] | Callable[..., Any] | None  # None stands for the data


def constants_of(predictor: Predictor) -> dict[str, float]:
    names = (parameter.name for parameter in predictor.model.parameters)
    return predictor.model.fixed | dict(zip(names, predictor.constants.tolist(), strict=False))


def evaluate(
    predictor: Predictor, text: str, variables: Mapping[str, Floats], constants: Mapping[str, float]
) -> Floats:
    """An expression in some variables, the constants and the fitted functions."""
    line = parse(text, "the expression")
    constants = {n: v for n, v in constants.items() if n not in variables}
    translator = Translator(
        Names((*variables,), (), {}, (), [*variables, *constants]), constants, predictor.formulas, ()
    )
    expression = translator.scalar(line, line.tree)
    known = [*variables, *constants, *predictor.formulas]
    for name in translator.plain:
        if name not in variables and name not in constants:
            raise line.error(f"'{name}' has no value. {suggest(name, known)}")
    for name, used in translator.functions.items():
        if name not in predictor.formulas or len(used.names) != len(predictor.formulas[name][0].names):
            raise line.error(f"the fit has no function {name}({', '.join(used.names)}).")

    def fitted(name: str) -> Callable[..., Floats]:
        def call(xp: Any, weights: Any, orders: Any, *values: Floats) -> Floats:
            if any(orders):
                raise line.error(f"{name} cannot be differentiated here.")
            return predictor.function(name, dict(zip(predictor.formulas[name][0].names, values, strict=True)), False)[
                name
            ]

        return call

    functions = {name: fitted(name) for name in translator.functions}
    compiled = compile_expressions([expression], [[*map(symbol, variables)]], "numpy", functions)
    with np.errstate(all="ignore"):
        return compiled([*variables.values()], None)[0] + np.zeros(np.broadcast(*variables.values()).shape)


def values_at(predictor: Predictor, quantity: str, points: Floats) -> Floats:
    """A state, a derived quantity, or an expression in them. NaN where the solution is not known."""
    states = states_at(predictor, points)
    if quantity in states:
        return states[quantity]
    variables = dict(zip(predictor.model.coordinates, points.T, strict=True)) | states
    values = np.full(len(points), np.nan)
    known = np.isfinite([*states.values()]).all(axis=0)
    if known.any():
        variables = {name: row[known] for name, row in variables.items()}
        values[known] = evaluate(predictor, quantity, variables, constants_of(predictor))
    return values


def ends_of(name: str, extent: Extent) -> tuple[float, float]:
    try:
        low, high = np.broadcast_to(np.asarray(extent, float), 2).tolist()
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low <= high < np.inf:
        raise InputError(f"{name} takes a number or a range, as {name}=(0, 1), not {extent!r}.")
    return low, high


def narrowed(box: Box, names: Sequence[str], where: Mapping[str, Extent]) -> Box:
    for name, extent in where.items():
        if name not in names:
            raise InputError(f"'{name}' is no coordinate. {suggest(name, names, 'coordinates')}")
        box = box.between(names.index(name), *ends_of(name, extent))
    return box


def even_points(predictor: Predictor, where: Mapping[str, Extent]) -> Floats:
    points = grid(narrowed(Box(predictor.domain.low, predictor.domain.high), predictor.model.coordinates, where))
    _require(is_known(predictor, points).any(), predictor, "point")
    return points


def references(
    predictor: Predictor, reference: Reference, quantity: str | None, where: Mapping[str, Extent]
) -> list[Series]:
    """The reference's values of one quantity, or of all that it has, wherever the solution is known."""
    names = predictor.model.coordinates
    if reference is None:
        offered = {series.name: series for series in predictor.series}
    elif callable(reference):
        coordinates = dict(zip(names, even_points(predictor, where).T, strict=True))
        found = reference(**coordinates)
        found = found if isinstance(found, Mapping) else {quantity or predictor.model.states[0]: found}
        offered = _series(names, {**found, **coordinates})
    else:
        offered = _series(names, reference)
    wanted = [quantity] if quantity else [name for name in offered if name in predictor.model.quantities]
    if not wanted or wanted[0] not in offered:
        source = "data have" if reference is None else "reference has"
        missing = quantity or "any state"
        raise InputError(f"The {source} no values of {missing}, only of: {', '.join(offered) or 'nothing'}.")
    return [_within(predictor, offered[name], where) for name in wanted]


def _series(names: Sequence[str], arrays: Any) -> dict[str, Series]:
    if not hasattr(arrays, "keys") or not set(names) <= set(arrays.keys()):
        raise InputError(f"A reference is a function of {', '.join(names)}, or arrays under those names and others.")
    found = {}
    for name in [name for name in arrays.keys() if name not in names]:  # noqa: SIM118 (an .npz file is no dict)
        try:
            *axes, values = (np.asarray(arrays[key], float) for key in (*names, name))
            if all(axis.ndim == 1 for axis in axes) and values.shape == tuple(map(len, axes)):
                axes = [*np.meshgrid(*axes, indexing="ij", sparse=True)]
            *axes, values = np.broadcast_arrays(*axes, values)
        except (TypeError, ValueError):
            raise InputError(
                f"The reference's {name} must hold a number for each point, or a grid in the order {', '.join(names)}."
            ) from None
        found[name] = Series(name, np.column_stack([axis.ravel() for axis in axes]), values.ravel())
    return found


def _within(predictor: Predictor, series: Series, where: Mapping[str, Extent]) -> Series:
    """A single value of a coordinate stands for the nearest that the series has."""
    series = series.take(np.isfinite(series.values) & is_known(predictor, series.points))
    _require(len(series) > 0, predictor, f"value of {series.name}")
    box = narrowed(Box(series.points.min(axis=0), series.points.max(axis=0)), predictor.model.coordinates, where)
    for axis in np.flatnonzero(box.size == 0).tolist():
        nearest = series.points[np.argmin(np.abs(series.points[:, axis] - box.low[axis])), axis]
        box = box.between(axis, nearest, nearest)
    series = series.take(box.contains(series.points))
    _require(len(series) > 0, predictor, f"value of {series.name}")
    return series


def _require(is_any: bool | np.bool_, predictor: Predictor, noun: str) -> None:
    if not is_any:
        ends = zip(predictor.model.coordinates, predictor.domain.low, predictor.domain.high, strict=True)
        fitted = ", ".join(f"{name} = [{low:g}, {high:g}]" for name, low, high in ends)
        raise InputError(f"No {noun} lies both in the part asked for and in the region that was fitted: {fitted}.")
