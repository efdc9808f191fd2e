"""From a checked problem file to the problems to fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pinnpoint.data.selection import Scope, Selection, Source
from pinnpoint.data.source import open_source
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.formula_text import read_formula
from pinnpoint.model.grammar import Line, parse_all
from pinnpoint.model.model import Model, Parameter
from pinnpoint.model.names import AXES, classify, mentioned
from pinnpoint.model.priors import Prior
from pinnpoint.model.reading import read_model
from pinnpoint.numerics import Ints
from pinnpoint.problem.columns import Columns, lookalikes, match_columns
from pinnpoint.problem.conditions import with_initial_values, with_profiles
from pinnpoint.problem.experiments import read_experiment
from pinnpoint.problem.placement import check_placement
from pinnpoint.problem.problem import Label, Problem, describe_label
from pinnpoint.problem.spec import Bounds, Spec, listed


@dataclass(frozen=True)
class Study:
    """All that a problem file asks for: one problem or, with `each`, one for each group."""

    reading: dict[str, Any]  # how the model was read, for the user to check
    groups: list[tuple[Label, Problem | InputError]]  # one bad group does not stop the rest
    warnings: tuple[str, ...]


def assemble(spec: Spec) -> Study:
    if spec.data.file is None:
        raise InputError("No data are named. Set 'file' under [data] or, if nothing is unknown, use solve.")
    if spec.training.tolerance is not None:
        raise InputError("training.tolerance applies only to solve. A fit takes its accuracy from the data.")
    equations = parse_all(listed(spec.equations), "equation")
    conditions = parse_all(listed(spec.conditions), "condition")
    data = spec.data
    each = listed(data.each)
    runs = listed(data.experiments)
    words = mentioned([*equations, *conditions])
    keys = [*(key for value in data.columns.values() for key in listed(value)), *data.where, *each, *runs]
    source = open_source(data.file, {*words, *AXES, *(key for key in keys if isinstance(key, str))}, data.sheet)

    offered = _offered_coordinates(spec, words, source)
    model = model_of(spec, equations, conditions, offered, {*source.names, *data.columns})
    if model.is_ode and model.periodic:
        raise InputError("In a fit, only a space coordinate of a PDE can be periodic.")
    columns = match_columns(model, source, data, spec.parameters)
    each, runs = ([source.resolve(key) for key in group] for group in (each, runs))
    where = {source.resolve(key): value for key, value in data.where.items()}
    whole = spec.training.takes_whole_field or not model.is_local(columns.measured)
    scope = Scope(spec.domain, [condition.place for condition in model.conditions if condition.measured], whole)
    table = source.select(columns.coordinates, columns.values, where, data.axes, [*each, *runs], scope)

    labelled = np.ones(len(table.values[columns.values[0]]), bool)
    warnings = lookalikes(model, columns, source.names)
    for name in (*each, *runs):
        empty = labelled & np.array([v is None for v in table.labels[name]], bool)
        count = np.count_nonzero(empty)
        if count:
            warnings.append(f"{count} rows have no value of '{name}' and were left out.")
        labelled = labelled & ~empty
        if not labelled.any():
            raise InputError(f"No row has a value of '{name}' to group it by.")

    groups: list[tuple[Label, Problem | InputError]] = []
    for label, rows in _split(table, each, np.flatnonzero(labelled)):
        try:
            problem = _problem(model, spec, columns, table, _split(table, runs, rows), equations)
            groups.append((label, check_placement(problem)))
        except InputError as error:
            groups.append((label, error))
    problems = [problem for _, problem in groups if isinstance(problem, Problem)]
    if not problems:
        label, failure = groups[0]
        raise InputError(f"No group can be fitted. For {describe_label(label)}: {failure}" if label else str(failure))
    used = {*columns.coordinates.values(), *columns.values, *where, *each, *runs}
    warnings += _ignored_axes([name for name in source.names if name not in used], problems[0])
    reading = _describe(model, spec, columns, problems[0], [*table.notes])
    return Study(reading, groups, tuple(warnings))


def _offered_coordinates(spec: Spec, words: set[str], source: Source) -> set[str]:
    claimed = {source.resolve(key) for keys in spec.data.columns.values() for key in listed(keys)}
    unclaimed = [name for name in source.names if name not in claimed]
    spellings = ("t" if name.lower() == "time" else name.lower() for name in unclaimed if name not in words)
    return {*spec.data.columns, *spec.domain, *unclaimed, *spellings}


def model_of(spec: Spec, equations: list[Line], conditions: list[Line], offered: set[str], columns: set[str]) -> Model:
    """`offered` are names that may be coordinates, and `columns` those that may be inputs."""
    names = classify(equations, conditions, spec.parameters, offered & set(AXES))
    tables = {"domain": spec.domain, "training.patches": spec.training.patches}
    for table, axes in tables.items():
        for axis in axes if isinstance(axes, dict) else ():
            if axis not in names.coordinates:
                hint = suggest(axis, names.coordinates, "coordinates")
                raise InputError(f"{table} lists '{axis}', which is no coordinate of the model. {hint}")
    declared = {
        name: _parameter(name, value) if isinstance(value, Bounds) else value for name, value in spec.parameters.items()
    }
    inside = parse_all(listed(spec.inside), "inside", are_inequalities=True)
    model = read_model(names, conditions, declared, spec.functions, columns, inside)
    for name, search in spec.functions.items():
        for number, text in enumerate(search.terms, 1):
            read_formula(text, f"functions.{name}, term {number}", model.functions[name].names)
    return model


def _parameter(name: str, entry: Bounds) -> Parameter:
    if entry.prior is None:
        return Parameter(name, entry.min, entry.max, entry.guess, entry.each)
    prior = Prior.read(name, entry.prior)
    lower = max(entry.min, 0.0) if prior.is_logarithmic else entry.min
    if not lower < entry.max:
        raise InputError(f"parameters.{name}: a log-normal prior is for a positive constant, but max is {entry.max:g}.")
    guess = float(np.clip(prior.centre if entry.guess is None else entry.guess, lower, entry.max))
    return Parameter(name, lower, entry.max, guess, entry.each, prior=prior)


def _ignored_axes(unused: Sequence[str], problem: Problem) -> list[str]:
    """Without a warning, a field would pass for replicates of one curve."""
    axes = [name for name in unused if name in tuple(AXES)]
    points = problem.experiments[0].series[0].points
    if not axes or np.diff(points, axis=0).any(axis=1).all():  # the points are sorted
        return []
    return [
        f"The model does not use the column '{axis}', so rows that differ only in it are replicates." for axis in axes
    ]


def _split(table: Selection, by: Sequence[str], rows: Ints) -> list[tuple[Label, Ints]]:
    """The rows of each group, with the groups in order of first appearance."""
    if not by:
        return [({}, rows)]
    members: dict[tuple[Any, ...], list[int]] = {}
    for row, key in zip(rows.tolist(), zip(*(table.labels[name][rows] for name in by), strict=True), strict=True):
        members.setdefault(key, []).append(row)
    return [(dict(zip(by, key, strict=True)), np.array(found)) for key, found in members.items()]


def _problem(
    model: Model, spec: Spec, columns: Columns, table: Selection, runs: list[tuple[Label, Ints]], lines: list[Line]
) -> Problem:
    read = []
    for label, rows in runs:
        try:
            read.append(read_experiment(model, spec, columns, table, rows, label))
        except InputError as error:
            raise InputError(f"{describe_label(label)}: {error}" if label else str(error)) from None
    experiments = tuple(experiment for experiment, _, _ in read)
    model = with_profiles(model)
    if model.is_ode:
        model = with_initial_values(model, experiments)
    return Problem(
        model,
        experiments,
        noise=columns.noise,
        training=spec.training,
        searches=spec.functions,
        lines=tuple(lines),
        given=sum(given for _, given, _ in read),
        warnings=tuple(
            f"{describe_label(e.label)}: {text}" if e.label else text for e, _, warnings in read for text in warnings
        ),
    )


def _describe(model: Model, spec: Spec, columns: Columns, problem: Problem, notes: list[str]) -> dict[str, Any]:
    return {
        "equations": [line.text for line in problem.lines],
        "conditions": listed(spec.conditions),
        "inside": listed(spec.inside),
        "coordinates": {axis: columns.coordinates.get(axis) for axis in model.coordinates},
        "states": list(model.states),
        "measured": columns.measured,
        "inputs": columns.inputs,
        "fixed": model.fixed,
        "parameters": [problem.experiments[0].name_of(parameter) for parameter in problem.model.parameters],
        "functions": {name: list(function.names) for name, function in model.functions.items()},
        "notes": notes,
    }
