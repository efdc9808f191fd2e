"""Charts of how the networks were laid out and trained."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.networks.cover import Cover
from pinnpoint.results.plots.charts import Curves, Panel, frame
from pinnpoint.results.plots.sections import Ranges, box_of, grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def loss_curves(history: Mapping[str, Sequence[float]]) -> Curves:
    terms = {name: np.array(costs, float) for name, costs in history.items() if name != "step"}
    total = np.nansum([*terms.values()], axis=0)
    return Curves(np.array(history["step"]), terms | {"total": total}, "step", "loss", is_log=True)


def window_curves(layout: Sequence[Ranges], region: Ranges, method: str | None) -> Curves:
    """Each patch's share in the solution, along an ODE's coordinate."""
    ((axis, ends),) = region.items()
    supports = [box_of(patch) for patch in layout]
    # Windows depend on the supports alone, so any cells that widen to those will do.
    overlap = 2.0 if method == "fbpinn" else 1.0
    along = np.linspace(ends[0], ends[1], 1001)
    cells = (Box(box.centre - box.size / overlap / 2, box.centre + box.size / overlap / 2) for box in supports)
    shares = np.zeros((len(layout), len(along)))
    windows = Cover(box_of(region), tuple(cells), overlap).windows(along[:, None], [(0,)])
    for row, (inside, window) in zip(shares, windows, strict=True):
        row[inside] = window[(0,)]
    return Curves(along, {f"patch {number}": row for number, row in enumerate(shares, 1)}, axis, "window")


def layout_panels(layout: Sequence[Ranges], region: Ranges, method: str | None, domain: Box | None) -> list[Panel]:
    """An ODE's windows, or a PDE's patches as seen in the plane of each two neighbouring coordinates."""
    if len(region) == 1:
        return [Panel("The window of each patch", partial(_windows, window_curves(layout, region, method)))]
    return [
        Panel(f"The patches in {' and '.join(pair)}", partial(_outlines, layout, region, domain, pair))
        for pair in pairwise(region)
    ]


def _windows(curves: Curves, axes: "Axes") -> None:
    for shares in curves.values.values():
        (line,) = axes.plot(curves.x, np.where(shares > 0, shares, np.nan))
        axes.fill_between(curves.x, shares, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(xlabel=curves.xlabel, ylabel="weight of each patch", ylim=(0, 1.05))


def _outlines(
    layout: Sequence[Ranges], region: Ranges, domain: Box | None, pair: tuple[str, str], axes: "Axes"
) -> None:
    from matplotlib.collections import PolyCollection

    across, up = pair
    corners = np.unique([[*patch[across], *patch[up]] for patch in layout], axis=0)[:, [[0, 2], [1, 2], [1, 3], [0, 3]]]
    fills = [(f"C{number % 6}", 0.2) for number in range(len(corners))]
    axes.add_collection(PolyCollection([*corners], facecolors=fills, edgecolors="0.25", linewidths=0.8))
    if domain is not None:
        shown = [[*region].index(name) for name in pair]
        plane = Box(domain.centre, domain.centre)
        for axis in shown:
            plane = plane.between(axis, domain.low[axis], domain.high[axis])
        points = grid(plane, 200)
        is_hole = ~domain.contains(points)
        if is_hole.any():
            x, y, holes = (each.reshape(200, 200) for each in (*points.T[shown], is_hole))
            axes.contourf(x, y, holes, [0.5, 1.5], colors="white", zorder=2)
            axes.contour(x, y, holes, [0.5], colors="0.25", linewidths=0.8)
    axes.set(xlabel=across, ylabel=up)
    frame(axes, region[across], region[up])
