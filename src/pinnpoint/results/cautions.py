"""What a user must be told about a prediction: where it has gaps, and where it has left what the data show."""

import warnings
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from pinnpoint.errors import PredictionWarning
from pinnpoint.model.calculus import Call, symbol
from pinnpoint.numerics import Floats
from pinnpoint.results.prediction import Band, Predictor, as_points

MARGIN = 0.05  # of a function's range: as far as its end may be blurred by noise
ON_THE_WAY = 200  # times at which an ODE's arguments are looked at


def predict_with_cautions(
    predictor: Predictor, coordinates: Mapping[str, ArrayLike], band: Band, start: float | None = None
) -> dict[str, Floats]:
    """`start` is that of a simulation."""
    found = predictor.states(coordinates, band)
    points = as_points(coordinates, predictor.model.coordinates)[0]
    is_missing = np.isnan([found[state].ravel() for state in predictor.model.states]).all(axis=0)
    if is_missing.any():
        _warn(f"{is_missing.sum()} of the {len(points)} points have no value. {why_missing(predictor, points)}")
    if not is_missing.all():
        points = points[~is_missing]
        for text in (*_beyond_inputs(predictor, points), *_beyond_functions(predictor, points, start)):
            _warn(text)
    return found


def why_missing(predictor: Predictor, points: Floats) -> str:
    integrate = getattr(predictor.solution, "predict", None)
    return str(integrate([symbol(predictor.model.states[0])], points).failure) if integrate else ""


def warn_of_arguments(predictor: Predictor, name: str, arguments: Mapping[str, ArrayLike]) -> None:
    for text in _beyond_range(predictor, name, as_points(arguments, predictor.formulas[name][0].names)[0]):
        _warn(text)


def _warn(text: str) -> None:
    warnings.warn(text.strip(), PredictionWarning, stacklevel=4)


def _beyond_inputs(predictor: Predictor, points: Floats) -> Iterator[str]:
    for name, profile in predictor.unknowns.problem.experiments[predictor.index].profiles.items():
        for axis, nodes in zip(profile.axes, profile.nodes.T, strict=True):
            low = min(nodes.min(), predictor.domain.low[axis])
            high = max(nodes.max(), predictor.domain.high[axis]) if axis else nodes.max()
            slack = 1e-9 * (high - low)
            if len(nodes) > 1 and not (low - slack <= points[:, axis].min() and points[:, axis].max() <= high + slack):
                yield (
                    f"The input {name} has rows only for {predictor.model.coordinates[axis]} = {nodes.min():g} to "
                    f"{nodes.max():g}. Beyond those it is held at its nearest value."
                )


def _beyond_functions(predictor: Predictor, points: Floats, start: float | None) -> Iterator[str]:
    if predictor.model.is_ode and predictor.ranges:
        start = predictor.unknowns.problem.experiments[predictor.index].start if start is None else start
        way = np.linspace(min(start, points.min()), max(start, points.max()), ON_THE_WAY)[:, None]
        points = np.vstack([points, way[predictor.solution.region.contains(way)]])
    for name in predictor.ranges:
        calls = [call for call in predictor.formulas[name][0].calls if not any(a.has(Call) for a in call)]
        if calls:
            yield from _beyond_range(
                predictor, name, np.vstack([predictor.solution.evaluate(c, points) for c in calls])
            )


def _beyond_range(predictor: Predictor, name: str, arguments: Floats) -> Iterator[str]:
    for argument, values, (low, high) in zip(
        predictor.formulas[name][0].names, arguments.T, predictor.ranges[name], strict=True
    ):
        beyond = np.nan_to_num(np.maximum(low - values, values - high))
        if beyond.max() > MARGIN * (high - low):
            yield (
                f"{name} is known only for {argument} = {low:.4g} to {high:.4g}, and is extrapolated here to "
                f"{argument} = {values[beyond.argmax()]:.4g}."
            )
