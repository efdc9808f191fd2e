"""From a result to the arrays of its archive."""

import hashlib
from dataclasses import astuple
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
        result._profiles,
    )


def _fit(predictor: Predictor) -> schema.Fit:
    unknowns = predictor.unknowns
    model = predictor.model
    experiment = unknowns.problem.experiments[predictor.index]
    series = []
    for whole in predictor.series:
        is_large = len(whole) > MOST_OBSERVATIONS
        kept = thinned(whole.take(predictor.domain.contains(whole.points)), MOST_OBSERVATIONS) if is_large else whole
        series.append(
            schema.Series(kept.name, kept.points, kept.values, kept.deviations, kept.censoring, kept.outliers)
        )
    return schema.Fit(
        model=_model(predictor, experiment.start),
        noise=_common_noise(predictor) or "separate",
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
        noises={name: _noise(predictor, name) for name in unknowns.problem.noise},
    )


def _noise(predictor: Predictor, name: str) -> schema.Noise:
    noise = predictor.unknowns.problem.noise[name]
    structure = noise.structure
    parts: list[Any] = [own and astuple(own) for own in (structure.growth, structure.correlation, structure.sharing)]
    factor = structure.levels[min(predictor.index, len(structure.levels) - 1)] if structure.levels else None
    level = known(predictor.levels.get(name, np.nan))
    return schema.Noise(noise.name, level, noise.dispersion, parts[0], parts[1], parts[2], factor)


def _common_noise(predictor: Predictor) -> str | None:
    """The name that format 1 has for the noise of all the quantities, if it has one."""
    models = predictor.unknowns.problem.noise.values()
    names = {"separate" if noise.name == "auto" else noise.name for noise in models}
    is_plain = all(own.censoring is None and own.outliers is None for own in predictor.series)
    is_old = len(names) == 1 and names <= {"separate", "shared", "relative"}
    return names.pop() if is_plain and is_old and not any(noise.structure.size for noise in models) else None


def format_of(result: PlainResult) -> int:
    """The oldest whose readers make no mistake with this result."""
    is_new = result.status == "approximate" or (result._predictor and not _common_noise(result._predictor))
    return max([2 if is_new else 1, *map(format_of, result.groups)])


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
