"""A PDE's data, fit and residuals as maps."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, Mask
from pinnpoint.results.exports import thinned
from pinnpoint.results.plots.charts import Panel, frame
from pinnpoint.results.plots.sections import grid, levels, measured, plane, residuals, states_at, varying
from pinnpoint.results.prediction import Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 60_000
SLAB = 400  # on one map; and in a slab of scattered points that stands for one plane


def field_panels(predictor: Predictor, snapshots: int) -> list[list[Panel]]:
    """A row for each quantity and snapshot: the data, the fit and the residual. Unmeasured states come last."""
    if predictor.model.is_ode:
        return []
    fields = [series for series in measured(predictor) if len(varying(series.points)) > 1]
    rows = [row for series in fields for row in measured_field_panels(predictor, series, snapshots)]
    shown = [*range(len(predictor.model.coordinates))][-2:]
    last = predictor.domain.centre
    if predictor.model.coordinates[0] == "t":
        last[0] = predictor.domain.high[0]
    hidden = [name for name in predictor.model.states if all(series.name != name for series in fields)]
    return [*rows, [Panel(f"Map of fitted {n}", partial(_fit, predictor, n, last, shown, {})) for n in hidden]]


def measured_field_panels(predictor: Predictor, series: Series, snapshots: int) -> list[list[Panel]]:
    free = varying(series.points)
    rows = []
    for axis in free[1:-2]:
        series = series.take(_slab(series.points[:, axis], levels(series.points[:, axis], 1)[0], len(series) // 10))
    along = series.points[:, free[0]]
    shown = free[-2:]
    # The first snapshot says least, since it is often a condition, or noise.
    slabs = [series.take(_slab(along, level, SLAB)) for level in levels(along, snapshots + 1)[-snapshots:]]
    for slab in slabs if len(free) > 2 else [series]:
        slab = thinned(slab, MOST_POINTS)
        name = series.name
        usual = slab.values if slab.is_outlier.all() else slab.values[~slab.is_outlier]
        limits = {"vmin": usual.min(), "vmax": usual.max()}
        place = np.median(slab.points, axis=0)
        rows.append(
            [
                Panel(f"Map of measured {name}", partial(_data, predictor, slab, shown, limits)),
                Panel(f"Map of fitted {name}", partial(_fit, predictor, name, place, shown, limits)),
                Panel(f"Map of the residual of {name}", partial(_residual, predictor, slab, shown)),
            ]
        )
    return rows


def _slab(along: Floats, level: float, fewest: int) -> Mask:
    """The points at one level if they make a picture, or else the nearest to it."""
    distances = np.abs(along - level)
    return distances <= (0 if np.sum(distances == 0) > 15 else np.sort(distances)[min(fewest, len(along) // 3)])


def _data(predictor: Predictor, series: Series, shown: list[int], limits: dict[str, float], axes: "Axes") -> None:
    found = plane(predictor.model.coordinates, series.points, shown, series.values, f"{series.name}: data")
    _framed(predictor, shown, found.plot(axes, colorbar=True, **limits))
    if series.is_outlier.any():
        axes.plot(*series.points[series.is_outlier][:, shown].T, "x", color="C3", ms=4, mew=1)


def _fit(
    predictor: Predictor, name: str, place: Floats, shown: list[int], limits: dict[str, float], axes: "Axes"
) -> None:
    is_shown = np.isin(np.arange(len(place)), shown)
    points = grid(
        Box(np.where(is_shown, predictor.domain.low, place), np.where(is_shown, predictor.domain.high, place))
    )
    found = plane(predictor.model.coordinates, points, shown, states_at(predictor, points)[name], f"{name}: fit")
    _framed(predictor, shown, found.plot(axes, colorbar=True, **limits))


def _residual(predictor: Predictor, series: Series, shown: list[int], axes: "Axes") -> None:
    missed = np.where(series.is_outlier | series.is_censored, np.nan, residuals(predictor, series))
    found = plane(predictor.model.coordinates, series.points, shown, missed, f"{series.name}: residual")
    _framed(predictor, shown, replace(found, kind="error").plot(axes))


def _framed(predictor: Predictor, shown: list[int], axes: "Axes") -> None:
    frame(axes, *np.column_stack([predictor.domain.low, predictor.domain.high])[shown])
