"""From a result to the arrays of its archive."""

import hashlib
from typing import Any

import msgspec
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from pinnpoint.data.domain import Box
from pinnpoint.integrators.contract import IntegratedSolution
from pinnpoint.integrators.lines import Lines
from pinnpoint.model.calculus import spell, symbol
from pinnpoint.model.first_order import phase_variables
from pinnpoint.model.model import UnknownFunction
from pinnpoint.numerics import known
from pinnpoint.objective.gridded import GridSolution
from pinnpoint.problem.problem import START
from pinnpoint.results.exports import thinned
from pinnpoint.results.plain import PlainResult
from pinnpoint.results.prediction import Predictor
from pinnpoint.results.saved import schema
from pinnpoint.results.saved.expressions import as_tree

MOST_OBSERVATIONS = 200_000  # of each series


def archive(result: PlainResult) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, sp.Expr):
            return as_tree(value)
        if isinstance(value, np.generic):
            return value.item()
        # Named by content, since groups often share their times.
        array = np.ascontiguousarray(value, float)
        name = hashlib.sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:16]
        arrays[name] = array
        return name

    record = msgspec.json.encode(_record(result), enc_hook=encode)
    return {"record": np.frombuffer(record, np.uint8), **arrays}


def _record(result: PlainResult) -> schema.Record:
    return schema.Record(
        _fit(result._predictor) if result._predictor else None,
        {name: np.array(values) for name, values in result._history.items()},
        {name: function.sympy for name, function in result.functions.items() if function.sympy is not None},
        [_record(member) for member in result.groups],
    )


def _fit(predictor: Predictor) -> schema.Fit:
    unknowns = predictor.unknowns
    model = predictor.model
    experiment = unknowns.problem.experiments[predictor.index]
    series = []
    for whole in predictor.series:
        is_large = len(whole) > MOST_OBSERVATIONS
        kept = thinned(whole.take(predictor.domain.contains(whole.points)), MOST_OBSERVATIONS) if is_large else whole
        series.append(schema.Series(kept.name, kept.points, kept.values, kept.deviations))
    return schema.Fit(
        model=_model(predictor, experiment.start),
        noise=unknowns.problem.noise.name,
        domain=_box(experiment.domain),
        start=experiment.start,
        fitted=_box(predictor.domain),
        series=series,
        inputs={name: schema.Input(p.axes, p.nodes, p.values) for name, p in experiment.profiles.items()},
        sizes={spell(v): unknowns.scales.of(v) for v in (*map(symbol, model.states), *phase_variables(model))},
        lengths=unknowns.scales.lengths[predictor.index],
        constants=predictor.constants,
        formulas={name: (_signature(function), formula) for name, (function, formula) in predictor.formulas.items()},
        networks={
            name: schema.FunctionNetwork(n.start, n.perceptron.widths, n.centre, n.reach, n.size, n.degree, n.held)
            for name, n in unknowns.networks.items()
        },
        solution=_solution(predictor.solution),
        weight_changes=np.array([weights for weights, _ in predictor.covariance_factor]),
        constant_changes=np.array([constants for _, constants in predictor.covariance_factor]),
        quantile=known(predictor.quantile),
    )


def _model(predictor: Predictor, start: float) -> schema.Model:
    model = predictor.model
    sizes = predictor.unknowns.natural[predictor.unknowns.columns(predictor.index)]

    def dated(place: dict[str, float]) -> dict[str, float]:
        return {axis: start if value == START else value for axis, value in place.items()}

    return schema.Model(
        coordinates=model.coordinates,
        states=model.states,
        equations=model.equations,
        quantities={name: schema.Quantity(q.expression, q.place) for name, q in model.quantities.items()},
        conditions=[
            schema.Condition(c.text, c.expression, dated(c.place), c.measured, c.curve) for c in model.conditions
        ],
        periodic=model.periodic,
        fluxes=model.fluxes,
        constants=[schema.Constant(p.name, size, p.initial) for p, size in zip(model.parameters, sizes, strict=False)],
        functions={name: _signature(function) for name, function in model.functions.items()},
        inputs=model.inputs,
        fixed=model.fixed,
        inside=model.inside,
    )


def _solution(solution: Any) -> schema.Integration | schema.Networks | schema.Grid:
    if isinstance(solution, GridSolution):
        return schema.Grid(solution.axes, solution.values, solution.offsets)
    if isinstance(solution, IntegratedSolution):
        integrator: Any = solution.integrator
        return schema.Integration(integrator.tolerance, integrator.intervals if isinstance(integrator, Lines) else None)
    field = solution.field
    cover = solution.field.cover
    return schema.Networks(
        domain=_box(cover.domain),
        cells=schema.Box(np.array([c.low for c in cover.cells]), np.array([c.high for c in cover.cells])),
        overlaps=cover.overlaps or (cover.overlap,) * len(cover),
        periodic=cover.periodic,
        widths=field.perceptron.widths,
        weights=solution.weights,
        offsets=field.offsets,
        gains=field.gains,
        forms=solution.ansatz.forms,
    )


def _signature(function: UnknownFunction) -> schema.Signature:
    return schema.Signature(function.names, function.calls)


def _box(box: Box) -> schema.Box:
    return schema.Box(box.low, box.high)
