"""From rows of data to an experiment: its series, its domain and its known inputs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.domain import Box, spacing
from pinnpoint.data.observations import Profile, Series
from pinnpoint.data.selection import Ranges, Selection
from pinnpoint.errors import InputError
from pinnpoint.model.model import Condition, Model
from pinnpoint.numerics import Floats, Ints, Mask
from pinnpoint.problem.columns import Columns
from pinnpoint.problem.conditions import check_conditions
from pinnpoint.problem.geometry import carve
from pinnpoint.problem.problem import Experiment, Label
from pinnpoint.problem.spec import Spec


def read_experiment(
    model: Model, spec: Spec, columns: Columns, table: Selection, rows: Ints, label: Label
) -> tuple[Experiment, int, list[str]]:
    """The experiment in some rows, how many observations they hold, and warnings about those left out."""
    coordinates = {axis: _taken(values, rows) for axis, values in table.coordinates.items()}
    found = [_series(model, name, spec, columns, table, rows, coordinates) for name in columns.measured]
    given = sum(map(len, found))
    warnings = []
    # A fixed order, so that the order of the rows cannot change the answer.
    placed = [_sorted(series.take(np.all(np.isfinite(series.points), axis=1))) for series in found]
    unplaced = given - sum(map(len, placed))
    if unplaced:
        warnings.append(f"{unplaced} observations lack a coordinate and were left out.")
    if not any(map(len, placed)):
        raise InputError(f"The data hold no value of {', '.join(columns.measured)}.")
    domain = _domain(model, spec.domain, _joined([series.points for series in placed]), table.spans)
    inside = [kept for series in placed if len(kept := series.take(domain.contains(series.points)))]
    if not inside:
        raise InputError("No observation lies inside [domain].")
    outside = given - unplaced - sum(map(len, inside))
    if outside:
        warnings.append(f"{outside} observations lie outside [domain] and were left out.")

    for column in (*columns.inputs.values(), *columns.deviations.values()):
        if column in table.censoring and table.censoring[column][rows].any():
            place = _where(table, rows[table.censoring[column][rows] != 0])
            raise InputError(f"The column '{column}' holds < or > {place}. Only a measurement can be censored.")
    at = [coordinates.get(axis, np.zeros(len(rows))) for axis in model.coordinates]
    profiles = {n: _input(n, np.column_stack(at), table.values[column][rows]) for n, column in columns.inputs.items()}
    for condition in model.conditions:
        if condition.measured:
            profiles[condition.profile] = _measured_profile(model, condition, placed, domain)
    first = model.coordinates[0]
    stated = [c.place[first] for c in model.conditions if first in c.place]
    start = min(*stated, *(series.points[:, 0].min() for series in inside), np.inf)
    block = domain.intersect(_box(model, table.block)) if table.block else None
    elsewhere = tuple(
        _tile(model, spec, columns, tile, {n: own[rows[0]] for n, own in table.labels.items()})
        for tile in table.elsewhere
    )
    experiment = Experiment(tuple(inside), domain, float(start), profiles, label, block, elsewhere)
    check_conditions(model, experiment)
    unread = table.unread * len(rows) // len(table.values[columns.values[0]])
    return experiment, given + unread * sum(map(len, columns.measured.values())), warnings


def with_series(model: Model, experiment: Experiment, series: Sequence[Series]) -> Experiment:
    """The experiment with other observations, from which its conditions then take their `data`."""
    profiles = dict(experiment.profiles)
    for condition in model.conditions:
        if condition.measured:
            with suppress(InputError):  # none are left at that place
                profiles[condition.profile] = _measured_profile(model, condition, list(series), experiment.domain)
    return replace(experiment, series=tuple(series), profiles=profiles)


def _tile(model: Model, spec: Spec, columns: Columns, tile: Selection, label: Label) -> tuple[Series, ...]:
    """The series of one experiment in a tile from elsewhere in the grid."""
    is_own = np.ones(len(tile.values[columns.values[0]]), bool)
    for name, value in label.items():
        is_own &= tile.labels[name] == value
    rows = np.flatnonzero(is_own)
    at = {axis: _taken(values, rows) for axis, values in tile.coordinates.items()}
    return tuple(
        filter(len, (_sorted(_series(model, name, spec, columns, tile, rows, at)) for name in columns.measured))
    )


def _series(
    model: Model, name: str, spec: Spec, columns: Columns, table: Selection, rows: Ints, at: Mapping[str, Floats]
) -> Series:
    place = model.quantities[name].place
    replicates = columns.measured[name]
    # Each coordinate is contiguous, which makes tests across a million rows several times faster.
    points = np.stack([np.full(len(rows), place[a]) if a in place else at[a] for a in model.coordinates]).T
    values = _joined([_taken(table.values[column], rows) for column in replicates])
    censoring = None
    if any(column in table.censoring for column in replicates):
        none = np.zeros(len(table.values[replicates[0]]), np.int8)
        censoring = _joined([table.censoring.get(column, none)[rows] for column in replicates])
    numbers = np.repeat(np.arange(len(replicates)), len(rows)) if len(replicates) > 1 else None
    rows = _joined([rows] * len(replicates))
    points = _joined([points] * len(replicates))
    present = ~np.isnan(values)
    stated = _box(model, spec.domain)
    used = present & ((stated.low <= points) & (points <= stated.high)).all(axis=1)
    noise = columns.noise[name]
    bad = used & noise.refuses(values)
    if bad.any():
        raise InputError(f'noise = "{noise.name}" {noise.needs.format(name=name)} {_where(table, rows[bad])}.')
    deviations = np.full(len(rows), columns.levels[name]) if name in columns.levels else None
    if name in columns.deviations:
        deviations = table.values[columns.deviations[name]][rows]
        bad = used & ~(deviations > 0)
        if bad.any():
            raise InputError(f"The standard deviation of {name} is missing, zero or less {_where(table, rows[bad])}.")
    lines = None if table.lines is None else table.lines[rows]
    return Series(name, points, values, deviations, censoring, numbers, lines=lines).take(present)


def _taken(column: Floats, rows: Ints) -> Floats:
    return column if len(rows) == len(column) else column[rows]  # the rows rise


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _box(model: Model, ranges: Ranges) -> Box:
    return Box(*np.array([ranges.get(axis, (-np.inf, np.inf)) for axis in model.coordinates]).T)


def _sorted(series: Series) -> Series:
    rising = np.False_
    for column in series.points.T[::-1]:
        rising = (column[1:] > column[:-1]) | ((column[1:] == column[:-1]) & rising)
    if rising.all():
        return series
    order = np.lexsort(series.points.T[::-1])
    is_new = np.append(True, np.diff(series.points[order], axis=0).any(axis=1))
    if is_new.all():
        return series.take(order)
    series = replace(series, replicates=_replicates(series, order, is_new))
    return series.take(np.lexsort([series.values, *series.points.T[::-1]]))


def _replicates(series: Series, order: Ints, is_new: Mask) -> Ints | None:
    """Each pass over the points is a replicate. Failing that, the k-th row at a point belongs to the k-th."""
    position = np.arange(len(order))
    turns = np.empty_like(position)
    turns[order] = position - np.maximum.accumulate(position * is_new)
    if series.replicates is not None:
        pairs = np.column_stack([series.points, series.replicates])
        if len(np.unique(pairs, axis=0)) == len(series):
            return series.replicates
    passes = np.append(0, np.cumsum(np.diff(series.points[:, 0]) < 0))
    if series.points.shape[1] == 1 and passes[-1] == turns.max() and np.diff(passes[order])[~is_new[1:]].all():
        return passes
    # Rows that were sorted by their values would make the largest at each point look like one replicate.
    rises = np.diff(series.values[order])[~is_new[1:]]
    is_ranked = (rises.min() >= 0 or rises.max() <= 0) and np.diff(turns).min() < 0
    return None if is_ranked else turns


def _where(table: Selection, rows: Ints) -> str:
    if table.lines is None and len(table.coordinates) > 1:
        place = ", ".join(f"{axis} = {values[rows[0]]:g}" for axis, values in table.coordinates.items())
        return f"at {place} and {len(rows) - 1} more" if len(rows) > 1 else f"at {place}"
    numbers = np.unique(rows + 1 if table.lines is None else table.lines[rows])
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    noun = "in row" if table.lines is None else "on line"
    return f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:10]))}{more}"


def _domain(model: Model, stated: Ranges, points: Floats, spans: Ranges) -> Box:
    ends = []
    for index, axis in enumerate(model.coordinates):
        first, last = spans.get(axis) or (float(points[:, index].min()), float(points[:, index].max()))
        placed = [condition for condition in model.conditions if axis in condition.place]
        if axis in stated:
            low, high = stated[axis]
        elif axis in model.periodic:
            step = spacing(points, Box(points.min(axis=0), points.max(axis=0)))[index]
            raise InputError(
                f"periodic({axis}) needs its period in [domain]. The data's span plus one step would be "
                f"{axis} = [{first:.10g}, {last + step:.10g}]."
            )
        else:
            # A sensor's place says nothing about how far the domain reaches.
            if any(axis in quantity.place for quantity in model.quantities.values()):
                if axis != "t" and any(c.is_on_whole_boundary for c in model.conditions):
                    raise InputError(
                        f"Sensors do not show where the boundary is. Give the range of {axis} in [domain]."
                    )
            elif first < last:
                _check_near(axis, placed, first, last)
                _check_independent(model, points, index)
            values = [first, last, *(condition.place[axis] for condition in placed)]
            low = min(values)
            high = max(values)
        if low == high:
            raise InputError(f"All the data lie at {axis} = {low:g}. Give its range in [domain], or more data.")
        ends.append((low, high))
    return carve(Box(*np.array(ends, float).T), model)


def _check_independent(model: Model, points: Floats, index: int) -> None:
    """In `x_t = a*y`, a column y that follows t is a forgotten state or an input, and no second coordinate."""
    axis = model.coordinates[index]
    if model.is_ode or any(model.order(state, axis) for state in model.states):
        return
    if len(np.unique(np.delete(points, index, axis=1), axis=0)) == len(np.unique(points, axis=0)):
        raise InputError(
            f"{axis} is read as a coordinate, but nothing is differentiated along it. If it is a state, add its "
            f'equation. If it is an input, call it something else, such as w, and write columns = {{ w = "{axis}" }}. '
            "If it is a coordinate, give its range in [domain]."
        )


def _check_near(axis: str, conditions: list[Condition], first: float, last: float) -> None:
    for condition in conditions:
        value = condition.place[axis]
        if max(first - value, value - last) > last - first:
            raise InputError(
                f"The condition '{condition.text}' lies far from the data, which span {axis} = {first:g} to {last:g}. "
                f"Coordinates are never shifted: move the condition or, if it is meant, write "
                f"{axis} = [{min(first, value):g}, {max(last, value):g}] under [domain]."
            )


def _input(name: str, points: Floats, values: Floats) -> Profile:
    """A column as a function of the fewest coordinates that explain it."""
    known = np.isfinite(points).all(axis=1) & np.isfinite(values)
    points = points[known]
    values = values[known]
    if not len(values):
        raise InputError(f"The input '{name}' has no values in the data.")
    if np.ptp(values) == 0:
        return Profile((), np.zeros((1, 0)), values[:1])
    varying = tuple(int(axis) for axis in np.flatnonzero(np.ptp(points, axis=0)))
    single = [(axis,) for axis in varying if len(np.unique(points[:, axis])) < len(points)]
    for axes in (*single, varying) if varying else ():
        profile = Profile.through(points, values, axes)
        if len(profile.values) == len(values) or np.allclose(profile.at(points), values, rtol=1e-9, atol=0):
            return profile
    raise InputError(
        f"The column '{name}' is a known input, but has several values at one point. If the rows are different runs, "
        f"name their column in 'each' or 'experiments'. To estimate {name}, write {name} = {{}} under [parameters]."
    )


def _measured_profile(model: Model, condition: Condition, series: list[Series], domain: Box) -> Profile:
    measured = next((s for s in series if s.name == condition.measured and len(s)), None)
    if measured is None:
        raise InputError(f"'{condition.text}' needs measurements of {condition.measured}, and the data have none.")
    fixed = [model.coordinates.index(axis) for axis in condition.place]
    distance = np.max(np.abs(measured.points[:, fixed] - list(condition.place.values())) / domain.size[fixed], axis=1)
    if distance.min() > 1e-6:
        nearest = ", ".join(f"{model.coordinates[i]} = {measured.points[distance.argmin(), i]:g}" for i in fixed)
        raise InputError(f"'{condition.text}' needs measurements at that place. The nearest are at {nearest}.")
    there = measured.take(distance <= 1e-6)
    axes = tuple(int(i) for i in np.flatnonzero(np.ptp(there.points, axis=0)) if i not in fixed)
    return Profile.through(there.points, there.values, axes or tuple(fixed))
