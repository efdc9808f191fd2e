"""Cuts through a solution: lines and planes of points, with nothing where the solution is not known."""

from collections.abc import Mapping, Sequence

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, Ints, Mask, cut
from pinnpoint.results.plots.charts import Map
from pinnpoint.results.prediction import Predictor

SIDES = (1, 500, 120, 40, 20)  # points along each axis of a grid, by the number of its axes

BINS = 20

Ranges = Mapping[str, Sequence[float]]  # the ends of each coordinate or argument


def box_of(ranges: Ranges) -> Box:
    return Box(*np.array([*ranges.values()], float).T)


def is_known(predictor: Predictor, points: Floats) -> Mask:
    domain = predictor.domain
    in_hole = Box(domain.low, domain.high).contains(points) & ~domain.contains(points)
    return predictor.solution.region.contains(points) & ~in_hole


def states_at(predictor: Predictor, points: Floats, band: bool = False) -> dict[str, Floats]:
    """NaN where the solution is not known."""
    known = is_known(predictor, points)
    ends = ("", "_low", "_high") if band else ("",)
    table = {name + end: np.full(len(points), np.nan) for name in predictor.model.quantities for end in ends}
    if known.any():
        coordinates = dict(zip(predictor.model.coordinates, points[known].T, strict=True))
        for name, values in predictor.states(coordinates, band).items():
            table[name][known] = values
    return table


def grid(box: Box, side: int | None = None) -> Floats:
    """Evenly spaced points, the last axis varying fastest."""
    side = side or SIDES[np.count_nonzero(box.size)]
    lines = (np.linspace(low, high, side if high > low else 1) for low, high in zip(box.low, box.high, strict=True))
    return np.column_stack([axis.ravel() for axis in np.meshgrid(*lines, indexing="ij")])


def varying(points: Floats) -> list[int]:
    return np.flatnonzero(np.ptp(points, axis=0)).tolist()


def describe_place(names: Sequence[str], points: Floats, shown: Sequence[int]) -> str:
    """The coordinates that a picture has no axis for."""
    middle = np.median(points, axis=0)
    return ", ".join(f"{name} = {middle[i]:.4g}" for i, name in enumerate(names) if i not in shown)


def plane(names: Sequence[str], points: Floats, shown: Sequence[int], values: Floats, title: str) -> Map:
    across, up = shown
    title = ", ".join(filter(None, [title, describe_place(names, points, shown)]))
    return Map(points[:, across], points[:, up], values, names[across], names[up], title).gridded()


def time_slices(point_sets: Sequence[Floats]) -> tuple[Floats, list[Ints]]:
    """Some times, and the one that each point belongs to. Points scattered over a field are put into bins."""
    along = np.concatenate([points[:, 0] for points in point_sets])
    times, slices = np.unique(along, return_inverse=True)
    if point_sets[0].shape[1] > 1 and len(times) > max(BINS, len(along) / 2):
        edges = np.linspace(times[0], times[-1], BINS + 1)
        times = (edges[1:] + edges[:-1]) / 2
        slices = np.digitize(along, edges[1:-1])
    return times, cut(slices, map(len, point_sets))


def levels(along: Floats, most: int) -> Floats:
    """Some of a coordinate's values, evenly chosen: the middle one, or several from the first to the last."""
    values = np.unique(along)
    return values[
        np.unique(np.linspace(0, len(values) - 1, most).round().astype(int)) if most > 1 else [len(values) // 2]
    ]


def measured(predictor: Predictor) -> list[Series]:
    """The data in the region that was fitted."""
    inside = (series.take(predictor.domain.contains(series.points)) for series in predictor.series)
    return [series for series in inside if len(series)]


def sampled(series: Series, most: int) -> Series:
    """Outliers come first, up to a tenth of the sample."""
    if len(series) <= most:
        return series
    rng = np.random.default_rng(0)
    outliers = rng.permutation(np.flatnonzero(series.is_outlier))[: most // 10]
    return series.take(np.union1d(outliers, rng.choice(len(series), most - len(outliers), replace=False)))


def residuals(predictor: Predictor, series: Series) -> Floats:
    """Rounding errors are left out, since a plot would stretch them into a pattern."""
    missed = series.values - states_at(predictor, series.points)[series.name]
    return np.where(np.abs(missed) < 1e-14 * np.abs(series.values).max(), 0, missed)
