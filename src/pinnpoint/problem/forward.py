"""From a checked problem file to a forward problem, and the points at which its solution is wanted."""

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.data.source import open_source
from pinnpoint.errors import InputError
from pinnpoint.model.grammar import parse_all
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats
from pinnpoint.problem.assembly import model_of
from pinnpoint.problem.columns import spelled_like
from pinnpoint.problem.conditions import check_conditions
from pinnpoint.problem.geometry import carve, describe_point
from pinnpoint.problem.posedness import check_posed
from pinnpoint.problem.problem import Experiment, Problem
from pinnpoint.problem.spec import Spec, listed

_FOR_FITS = ("physics_weight", "empty_overlap", "whole_field", "optimiser")


def assemble_forward(spec: Spec, at: object = None) -> tuple[Problem, Floats | None]:
    """`at` is a table of points, in any form that data may have."""
    equations = parse_all(listed(spec.equations), "equation")
    model = model_of(spec, equations, parse_all(listed(spec.conditions), "condition"), set(spec.domain), set())
    unknown = [*(parameter.name for parameter in model.parameters), *(f"{name}(...)" for name in model.functions)]
    if unknown:
        raise InputError(
            f"solve needs everything known, but these are unknown: {', '.join(unknown)}. "
            "Give each constant a value under [parameters], and write each function out. "
            "To find them from data, use fit."
        )
    measured = [condition.text for condition in model.conditions if condition.measured]
    if measured:
        raise InputError(f"'{measured[0]}' needs measurements, and solve reads none. Write the profile as a formula.")
    given = [key for key in _FOR_FITS if spec.training.is_given(key)]
    if given:
        raise InputError(f"training.{given[0]} applies only to fit. Remove it.")
    points = None if at is None else _read_points(at, model)
    domain = carve(_box(model, spec, points), model)
    axis = model.coordinates[0]
    if domain.is_empty:
        raise InputError("'inside' leaves nothing of the box. Its inequalities hold where the domain is.")
    start = min((condition.place[axis] for condition in model.conditions if axis in condition.place), default=None)
    experiment = Experiment((), domain, float(domain.low[0] if start is None else start))
    check_conditions(model, experiment)
    check_posed(model, experiment)
    if points is not None and (outside := ~domain.contains(points)).any():
        raise InputError(
            f"{outside.sum()} of the {len(points)} points lie outside the domain. "
            f"The first is {describe_point(points[outside][0], model.coordinates)}."
        )
    warnings = ("solve does not use the data.",) * (spec.data.file is not None)
    return Problem(model, (experiment,), training=spec.training, lines=tuple(equations), warnings=warnings), points


def _read_points(at: object, model: Model) -> Floats:
    source = open_source(at, model.coordinates)
    columns = {axis: source.resolve(spelled_like(axis, source.names) or axis) for axis in model.coordinates}
    table = source.select(columns, [], {}, None)
    points = np.column_stack([table.coordinates[axis] for axis in model.coordinates])
    gaps = np.flatnonzero(~np.isfinite(points).all(axis=1))
    if len(gaps):
        place = f"row {gaps[0] + 1}" if table.lines is None else f"line {table.lines[gaps[0]]}"
        raise InputError(f"{source.label}, {place}: a coordinate is missing.")
    return points


def _box(model: Model, spec: Spec, points: Floats | None) -> Box:
    """Time, and an ODE's coordinate, may take their range from the conditions and the points. Space has edges."""
    ends = []
    for index, axis in enumerate(model.coordinates):
        values = [condition.place[axis] for condition in model.conditions if axis in condition.place]
        values += [] if points is None else [points[:, index].min(), points[:, index].max()]
        has_edges = (
            axis in model.periodic or model.inside is not None or any(c.is_on_whole_boundary for c in model.conditions)
        )
        if axis not in spec.domain and (len(set(values)) < 2 or (has_edges and axis != "t")):
            raise InputError(f"solve needs the range of {axis}. Write it under [domain], as in {axis} = [0, 1].")
        ends.append(spec.domain.get(axis) or (min(values), max(values)))
    return Box(*np.array(ends, float).T)
