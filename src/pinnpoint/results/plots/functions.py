"""An unknown function as it was found, beside its rivals."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.errors import InputError
from pinnpoint.model.compiler import compile_expressions
from pinnpoint.model.formula_text import read_formula
from pinnpoint.numerics import stack
from pinnpoint.results.equations import as_typed
from pinnpoint.results.plots.charts import Map, Panel
from pinnpoint.results.plots.fit import line_with_band
from pinnpoint.results.plots.sections import Ranges, box_of, describe_place, grid
from pinnpoint.results.prediction import Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DASHES = ("--", "-.", ":")  # one for each rival that is drawn


def function_panels(predictor: Predictor, name: str, covered: Ranges, rivals: Sequence[str] = ()) -> list[Panel]:
    """A contour map if it has two arguments, and a cut along each argument with the others held midway."""
    cuts = [
        Panel(f"{name} against {argument}", partial(_cut, predictor, name, covered, axis, rivals))
        for axis, argument in enumerate(covered)
    ]
    if len(covered) == 2:
        return [Panel(f"Map of {name}", partial(_contours, predictor, name, covered)), *cuts]
    return cuts


def _cut(predictor: Predictor, name: str, covered: Ranges, axis: int, rivals: Sequence[str], axes: "Axes") -> None:
    box = box_of(covered)
    names = [*covered]
    points = grid(Box(box.centre, box.centre).between(axis, box.low[axis], box.high[axis]), 200)
    found = predictor.function(name, dict(zip(names, points.T, strict=True)), band=True)
    line_with_band(axes, points[:, axis], found, name, "found")
    for number, (rival, dashes) in enumerate(zip(rivals, DASHES, strict=False), 1):
        try:
            formula, arguments = read_formula(as_typed(rival), "rival", names)
        except InputError:  # past the limits on typed text
            continue
        values = stack(compile_expressions([formula], [arguments], "numpy")(points.T), len(points))[0]
        axes.plot(points[:, axis], values, dashes, color=f"C{number}", linewidth=1.1, label=f"rival {number}")
    title = ", ".join(filter(None, [f"{name}({', '.join(names)})", describe_place(names, points, [axis])]))
    axes.set(xlabel=names[axis], ylabel=name, title=title)


def _contours(predictor: Predictor, name: str, covered: Ranges, axes: "Axes") -> None:
    (across, x), (up, y) = ((argument, np.linspace(low, high, 100)) for argument, (low, high) in covered.items())
    values = predictor.function(name, {across: x[:, None], up: y}, band=False)[name]
    Map(x, y, values, across, up, f"{name}({across}, {up})", "contour").plot(axes)
