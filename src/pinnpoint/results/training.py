"""Charts of how the networks were laid out and trained."""

from collections.abc import Mapping, Sequence

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.networks.cover import Cover
from pinnpoint.results.charts import Curves

Ranges = Mapping[str, Sequence[float]]  # of each coordinate


def loss_curves(history: Mapping[str, Sequence[float]]) -> Curves:
    terms = {name: np.array(costs, float) for name, costs in history.items() if name != "step"}
    total = np.nansum([*terms.values()], axis=0)
    return Curves(np.array(history["step"]), terms | {"total": total}, "step", "loss", is_log=True)


def window_curves(layout: Sequence[Ranges], region: Ranges, method: str | None) -> Curves:
    """Each patch's share in the solution, along an ODE's coordinate."""
    ((axis, ends),), supports = region.items(), [box_of(patch) for patch in layout]
    # Windows depend on the supports alone, so any cells that widen to those will do.
    overlap, along = 2.0 if method == "fbpinn" else 1.0, np.linspace(ends[0], ends[1], 1001)
    cells = (Box(box.centre - box.size / overlap / 2, box.centre + box.size / overlap / 2) for box in supports)
    shares = np.zeros((len(layout), len(along)))
    windows = Cover(box_of(region), tuple(cells), overlap).windows(along[:, None], [(0,)])
    for row, (inside, window) in zip(shares, windows, strict=True):
        row[inside] = window[(0,)]
    return Curves(along, {f"patch {number}": row for number, row in enumerate(shares, 1)}, axis, "window")


def box_of(ranges: Ranges) -> Box:
    return Box(*np.array([*ranges.values()], float).T)
