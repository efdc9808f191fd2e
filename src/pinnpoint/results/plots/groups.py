"""A constant's value in each group."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.inference.check import MEANINGFUL
from pinnpoint.results.plain import PlainResult
from pinnpoint.results.plots.charts import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def constant_panels(groups: Sequence[PlainResult]) -> list[Panel]:
    names = dict.fromkeys(name for group in groups for name in group.parameters)
    common = (name for name in names if sum(name in group.parameters for group in groups) > 2)
    return [Panel(f"{name} in each group", partial(_values, groups, name)) for name in common]


def _values(groups: Sequence[PlainResult], name: str, axes: "Axes") -> None:
    from matplotlib.ticker import MaxNLocator

    rows = [
        (number, found.value, *(found.interval or (None, None)), found.identifiable and group.status in MEANINGFUL)
        for number, group in enumerate(groups, 1)
        if (found := group.parameters.get(name))
    ]
    numbers, values, lows, highs, is_firm = np.array(rows, float).T
    firm = is_firm.astype(bool)
    axes.vlines(numbers[firm], lows[firm], highs[firm], color="C0", linewidth=1)
    axes.plot(numbers[firm], values[firm], "o", color="C0", markersize=3.5)
    if not firm.all():
        # Such values can be of any size, so they must not set the scale.
        limits = axes.get_ylim() if firm.any() else (-np.inf, np.inf)
        style: dict[str, Any] = {
            "color": "C1",
            "markersize": 4.5,
            "label": "not determined",
            "scaley": not firm.any(),
            "clip_on": False,
        }
        axes.plot(numbers[~firm], np.clip(values[~firm], *limits), "x", **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="group number", ylabel=name)
