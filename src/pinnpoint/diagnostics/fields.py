"""A solution along a line or over a plane, and its spread over an ensemble."""

from collections.abc import Iterable, Sequence

import numpy as np

from pinnpoint.diagnostics.arguments import Extent, even_points, values_at
from pinnpoint.errors import InputError
from pinnpoint.numerics import Floats
from pinnpoint.results.plots.charts import Curves, Map
from pinnpoint.results.plots.sections import describe_place, plane, varying
from pinnpoint.results.result import Result


def solution(result: Result, quantity: str | None = None, **where: Extent) -> Curves | Map:
    """A quantity, by default the first state, over the one or two coordinates that `where` leaves free."""
    predictor = result._solved()
    names = predictor.model.coordinates
    quantity = quantity or predictor.model.states[0]
    points = even_points(predictor, where)
    shown = varying(points)
    if len(shown) != 1:
        return plane(names, points, two_axes(names, points), values_at(predictor, quantity, points), quantity)
    values = {quantity: values_at(predictor, quantity, points)}
    return Curves(points[:, shown[0]], values, names[shown[0]], quantity, describe_place(names, points, shown))


def ensemble_spread(results: Iterable[Result], quantity: str | None = None, **where: Extent) -> Curves:
    """A quantity's `mean` over several fits along one coordinate, in a band of one standard deviation."""
    predictors = [result._solved() for result in results]
    if len(predictors) < 2:
        raise InputError("A spread needs at least two results.")
    names = predictors[0].model.coordinates
    quantity = quantity or predictors[0].model.states[0]
    points = even_points(predictors[0], where)
    shown = varying(points)
    if len(shown) != 1:
        raise InputError(f"A spread is taken along a line. Give a value to all but one of {', '.join(names)}.")
    values = np.array([values_at(predictor, quantity, points) for predictor in predictors])
    mean = values.mean(axis=0)
    spread = values.std(axis=0, ddof=1)
    title = describe_place(names, points, shown)
    band = {"mean": (mean - spread, mean + spread)}
    return Curves(points[:, shown[0]], {"mean": mean}, names[shown[0]], quantity, title, band)


def two_axes(names: Sequence[str], points: Floats) -> list[int]:
    shown = varying(points)
    if len(shown) != 2:
        free = ", ".join(names[axis] for axis in shown) or "none"
        raise InputError(f"A map needs two free coordinates, but has: {free}. A value, as in t=1, fixes one.")
    return shown
