"""From a summary and the arrays of its archive back to a result."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import sympy as sp
from msgspec.structs import asdict
from numpy.typing import NDArray

from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.bases.perceptron import Perceptron
from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Profile, Series
from pinnpoint.errors import InputError
from pinnpoint.files import UNREADABLE, unpacked
from pinnpoint.inference.findings import Value
from pinnpoint.integrators.contract import IntegratedSolution
from pinnpoint.integrators.lines import Lines, pose
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.model.calculus import spell
from pinnpoint.model.first_order import first_order
from pinnpoint.model.magnitudes import Magnitudes
from pinnpoint.model.model import Condition, Model, Parameter, Quantity, UnknownFunction
from pinnpoint.noise import NOISE_MODELS
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.noise.structure import Correlation, Growth, Sharing, Structure
from pinnpoint.objective.gridded import GridSolution
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.geometry import carve
from pinnpoint.problem.problem import Experiment, Problem
from pinnpoint.results.plain import Alternative, Entry, Function, PlainResult
from pinnpoint.results.prediction import Predictor, Ranges
from pinnpoint.results.saved import schema
from pinnpoint.results.saved.expressions import from_tree
from pinnpoint.results.saved.folder import SUMMARY, archive_name, read_summary
from pinnpoint.survey.scales import Scales

Kind = TypeVar("Kind", bound=PlainResult)


def read(folder: Path, kind: type[Kind]) -> Kind:
    path = folder if folder.name == SUMMARY else folder / SUMMARY
    summary, text = read_summary(path)
    try:
        return restore(summary, unpacked(path.with_name(archive_name(text))), kind)
    except FileNotFoundError:
        cause = f"{SUMMARY} was edited, or the fit-*.npz that belongs to it is missing"
    except UNREADABLE as error:
        cause = f"its archive cannot be read ({error})"
    raise InputError(f"The result in {path.parent} is damaged: {cause}.")


def restore(summary: Any, arrays: Mapping[str, NDArray[Any]], kind: type[Kind]) -> Kind:
    """Raises ValueError if the two do not make a result."""

    def decode(wanted: type, value: Any) -> Any:
        return np.asarray(arrays[value], float) if wanted is np.ndarray else from_tree(value)

    try:
        record = msgspec.json.decode(arrays["record"].tobytes(), type=schema.Record, dec_hook=decode)
        return _result(msgspec.convert(summary, schema.Summary), record, kind, {}, {})
    except (msgspec.MsgspecError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _result(
    summary: schema.Summary, record: schema.Record, kind: type[Kind], ranges: Ranges, levels: Mapping[str, float | None]
) -> Kind:
    """A joint fit's functions are shared, so its experiments inherit their ranges, and any can evaluate them."""
    ranges = {**ranges, **{name: np.array([*f.range.values()], float) for name, f in summary.functions.items()}}
    levels = summary.noise or levels
    groups = [_result(*pair, kind, ranges, levels) for pair in zip(summary.groups, record.groups, strict=True)]
    predictor = replace(_predictor(record.fit, levels), ranges=ranges) if record.fit else None
    functions = {
        name: _function(saved, predictor or groups[0]._solved(), record.formulas.get(name))
        for name, saved in summary.functions.items()
    }
    return replace(
        kind(**asdict(summary), _predictor=predictor),
        parameters=_values(summary.parameters),
        combinations=_values(summary.combinations),
        checks=[Entry(asdict(check)) for check in summary.checks],
        attempts=[Entry(asdict(attempt)) for attempt in summary.attempts],
        outliers=list(map(Entry, summary.outliers)),
        functions=functions,
        groups=groups,
        _profiles=record.profiles,
        _history={name: values.tolist() for name, values in record.history.items()},
    )


def _values(saved: Mapping[str, schema.Value]) -> dict[str, Value]:
    return {name: Value(v.value, v.stderr, v.interval, v.identifiable) for name, v in saved.items()}


def _function(saved: schema.Function, predictor: Predictor, formula: sp.Expr | None) -> Function:
    def numbers(columns: Mapping[str, list[float | None]]) -> dict[str, list[float]]:
        return {name: np.array(column, float).tolist() for name, column in columns.items()}

    return Function(
        name=saved.name,
        arguments=saved.arguments,
        formula=saved.formula,
        latex=saved.latex,
        constants=_values(saved.constants),
        range=numbers(saved.range),
        alternatives=[Alternative(a.formula, math.inf if a.score is None else a.score) for a in saved.alternatives],
        curve=None if saved.curve is None else numbers(saved.curve),
        _predictor=predictor,
        _sympy=formula,
    )


class _SavedSizes(Magnitudes):
    """The sizes as the fit had them, and not as this release would guess them."""

    def __init__(self, sizes: Mapping[str, float]) -> None:
        self._sizes = sizes

    def __call__(self, expression: sp.Expr | str) -> float:
        return self._sizes[expression if isinstance(expression, str) else spell(expression)]


def _series(saved: schema.Series) -> Series:
    censoring = None if saved.censoring is None else saved.censoring.astype(np.int8)
    outliers = None if saved.outliers is None else saved.outliers != 0
    return Series(saved.name, saved.points, saved.values, saved.deviations, censoring, outliers=outliers)


def _noise(saved: schema.Noise) -> NoiseModel:
    structure = Structure(
        Growth(*saved.growth) if saved.growth else None,
        Correlation(*saved.correlation) if saved.correlation else None,
        Sharing(*saved.sharing) if saved.sharing else None,
        (saved.factor,) if saved.factor else (),
    )
    return replace(NOISE_MODELS[saved.model], structure=structure, dispersion=saved.dispersion)


def _predictor(fit: schema.Fit, levels: Mapping[str, float | None]) -> Predictor:
    noises = fit.noises or {series.name: schema.Noise(fit.noise, levels.get(series.name)) for series in fit.series}
    model = _model(fit.model)
    experiment = Experiment(
        series=tuple(map(_series, fit.series)),
        domain=_box(fit.domain, model),
        start=fit.start,
        profiles={name: Profile(p.axes, p.nodes, p.values) for name, p in fit.inputs.items()},
    )
    sizes = _SavedSizes(fit.sizes | {constant.name: constant.size for constant in fit.model.constants})
    networks = {
        name: FunctionNetwork(n.start, Perceptron(n.widths), n.centre, n.reach, n.size, n.degree, n.held)
        for name, n in fit.networks.items()
    }
    scales = Scales(({},), (fit.lengths,), {}, {}, model.states, sizes)
    problem = Problem(model, (experiment,), {name: _noise(saved) for name, saved in noises.items()})
    unknowns = Unknowns(problem, scales, networks)
    if fit.constants.shape != (len(unknowns),):
        raise ValueError("the constants do not match the model")
    return Predictor(
        model=model,
        solution=_solution(fit, unknowns),
        constants=fit.constants,
        covariance_factor=list(zip(fit.weight_changes, fit.constant_changes, strict=True)),
        quantile=math.inf if fit.quantile is None else fit.quantile,
        domain=_box(fit.fitted, model),
        series=experiment.series,
        formulas={name: (_unknown(name, signature), formula) for name, (signature, formula) in fit.formulas.items()},
        networks=networks,
        unknowns=unknowns,
        index=0,
        levels={name: math.inf if saved.level is None else saved.level for name, saved in noises.items()},
    )


def _model(saved: schema.Model) -> Model:
    return Model(
        coordinates=saved.coordinates,
        states=saved.states,
        equations=saved.equations,
        quantities={name: Quantity(q.expression, q.place) for name, q in saved.quantities.items()},
        conditions=tuple(Condition(c.text, c.expression, c.place, c.measured, c.curve) for c in saved.conditions),
        periodic=saved.periodic,
        fluxes=saved.fluxes,
        parameters=tuple(Parameter(c.name, initial=c.initial) for c in saved.constants),
        functions={name: _unknown(name, signature) for name, signature in saved.functions.items()},
        inputs=saved.inputs,
        fixed=saved.fixed,
        inside=saved.inside,
    )


def _solution(fit: schema.Fit, unknowns: Unknowns) -> StateFunction:
    saved = fit.solution
    model = unknowns.problem.model
    [experiment] = unknowns.problem.experiments
    if isinstance(saved, schema.Networks):
        return _networks(saved, unknowns, fit.constants)
    if isinstance(saved, schema.Grid):
        return GridSolution(unknowns, saved.axes, saved.values, saved.offsets, fit.constants)
    system = first_order(model)
    if system and saved.intervals is None:
        return IntegratedSolution(Trajectory(unknowns, 0, system, saved.tolerance), fit.constants)
    if system and saved.intervals and (posed := pose(model, system, experiment)):
        return IntegratedSolution(Lines(unknowns, 0, system, posed, saved.intervals, saved.tolerance), fit.constants)
    raise ValueError("the equations cannot be integrated")


def _networks(saved: schema.Networks, unknowns: Unknowns, constants: NDArray[Any]) -> StateFunction:
    from pinnpoint.networks.ansatz import Ansatz
    from pinnpoint.networks.cover import Cover
    from pinnpoint.networks.field import Field
    from pinnpoint.networks.residuals import NetworkSolution

    cells = tuple(Box(*ends) for ends in zip(saved.cells.low, saved.cells.high, strict=True))
    cover = Cover(
        _box(saved.domain, unknowns.problem.model), cells, max(saved.overlaps), saved.periodic, saved.overlaps
    )
    field = Field(cover, Perceptron(saved.widths), saved.offsets, saved.gains)
    experiment = unknowns.problem.experiments[0]
    return NetworkSolution(unknowns, experiment, field, Ansatz(saved.forms), saved.weights, constants)


def _unknown(name: str, signature: schema.Signature) -> UnknownFunction:
    return UnknownFunction(name, signature.arguments, signature.calls)


def _box(saved: schema.Box, model: Model) -> Box:
    return carve(Box(saved.low, saved.high), model)
