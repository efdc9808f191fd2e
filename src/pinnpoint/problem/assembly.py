"""From a checked problem file to the problems to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pinnpoint.data.source import Selection, Source, open_source
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import partials, spell, symbol
from pinnpoint.model.first_order import phase_variables
from pinnpoint.model.grammar import Line, parse
from pinnpoint.model.model import Condition, Model, Parameter
from pinnpoint.model.names import AXES, classify, mentioned
from pinnpoint.model.reading import read_model
from pinnpoint.model.translation import DATA
from pinnpoint.numerics import Ints
from pinnpoint.problem.columns import Columns, lookalikes, match_columns
from pinnpoint.problem.experiments import read_experiment
from pinnpoint.problem.problem import START, Experiment, Label, Problem, describe_label
from pinnpoint.problem.spec import Bounds, Spec, listed


@dataclass(frozen=True)
class Study:
    """All that a problem file asks for: one problem or, with `each`, one for each group."""

    reading: dict[str, Any]  # how the model was read, for the user to check
    groups: list[tuple[Label, Problem | InputError]]  # one bad group does not stop the rest
    warnings: tuple[str, ...]


def assemble(spec: Spec) -> Study:
    equations = [parse(text, f"equation {i}") for i, text in enumerate(listed(spec.equations), 1)]
    conditions = [parse(text, f"condition {i}") for i, text in enumerate(listed(spec.conditions), 1)]
    data = spec.data
    each, runs = listed(data.each), listed(data.experiments)
    words = mentioned([*equations, *conditions])
    keys = [*(key for value in data.columns.values() for key in listed(value)), *data.where, *each, *runs]
    source = open_source(data.file, {*words, *AXES, *(key for key in keys if isinstance(key, str))})

    model = _read_model(spec, equations, conditions, source)
    columns = match_columns(model, source, data, spec.parameters)
    each, runs = ([source.resolve(key) for key in group] for group in (each, runs))
    where = {source.resolve(key): value for key, value in data.where.items()}
    table = source.select(columns.coordinates, columns.values, where, data.axes, [*each, *runs])

    groups: list[tuple[Label, Problem | InputError]] = []
    for label, rows in _split(table, each, np.arange(len(table.values[columns.values[0]]))):
        try:
            groups.append((label, _problem(model, spec, columns, table, _split(table, runs, rows), equations)))
        except InputError as error:
            groups.append((label, error))
    problems = [problem for _, problem in groups if isinstance(problem, Problem)]
    if not problems:
        raise InputError(str(groups[0][1]))
    reading = _describe(model, columns, problems[0], [*table.notes])
    return Study(reading, groups, tuple(lookalikes(model, source.names)))


def _read_model(spec: Spec, equations: list[Line], conditions: list[Line], source: Source) -> Model:
    words = mentioned([*equations, *conditions])
    offered = {*spec.data.columns, *spec.domain, *source.names, *(n.lower() for n in source.names if n not in words)}
    names = classify(equations, conditions, spec.parameters, offered & set(AXES))
    tables = {"domain": spec.domain, "training.patches": spec.training.patches}
    for table, axes in tables.items():
        for axis in axes if isinstance(axes, dict) else ():
            if axis not in names.coordinates:
                hint = suggest(axis, names.coordinates, "coordinates")
                raise InputError(f"{table} lists '{axis}', which is no coordinate of the model. {hint}")
    declared = {
        name: Parameter(name, value.min, value.max, value.guess, value.each) if isinstance(value, Bounds) else value
        for name, value in spec.parameters.items()
    }
    return read_model(names, conditions, declared, spec.functions, {*source.names, *spec.data.columns})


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
    model = _with_profiles(model)
    if model.is_ode:
        model = _with_initial_values(model, experiments)
    if not model.parameters and not model.functions:
        raise InputError(
            "Nothing is unknown in this model, so there is nothing to fit."
            + (f" These names are columns of the data, so known: {', '.join(columns.inputs)}." * bool(columns.inputs))
        )
    return Problem(
        model,
        experiments,
        noise=spec.data.noise if isinstance(spec.data.noise, str) else "separate",
        training=spec.training,
        searches=spec.functions,
        lines=tuple(lines),
        given=sum(given for _, given, _ in read),
        warnings=tuple(warning for _, _, warnings in read for warning in warnings),
    )


def _with_profiles(model: Model) -> Model:
    """Give each condition's `data` an input of its own."""
    conditions = [replace(c, expression=c.expression.xreplace({DATA: symbol(c.profile)})) for c in model.conditions]
    names = [condition.profile for condition in conditions if condition.measured]
    return replace(model, conditions=tuple(conditions), inputs=(*model.inputs, *names))


def _with_initial_values(model: Model, experiments: Sequence[Experiment]) -> Model:
    """Make a parameter of each initial value that no condition states."""
    axis, free = model.coordinates[0], list(phase_variables(model))
    for condition in model.conditions:
        if all(condition.place[axis] == experiment.start for experiment in experiments):
            stated = [partial for partial in partials([condition.expression], model.states) if partial in free]
            free = [variable for variable in free if variable not in stated[-1:]]
    names = [f"{spell(variable)}({axis}=start)" for variable in free]
    conditions = [Condition(name, v - symbol(name), {axis: START}) for name, v in zip(names, free, strict=True)]
    return replace(
        model,
        parameters=(*model.parameters, *(Parameter(name, each=True, initial=True) for name in names)),
        conditions=(*model.conditions, *conditions),
    )


def _describe(model: Model, columns: Columns, problem: Problem, notes: list[str]) -> dict[str, Any]:
    return {
        "coordinates": {axis: columns.coordinates.get(axis) for axis in model.coordinates},
        "states": list(model.states),
        "measured": columns.measured,
        "inputs": columns.inputs,
        "fixed": model.fixed,
        "parameters": [problem.experiments[0].name_of(parameter) for parameter in problem.model.parameters],
        "functions": {name: list(function.names) for name, function in model.functions.items()},
        "notes": notes,
    }
