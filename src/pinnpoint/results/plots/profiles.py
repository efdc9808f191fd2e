"""Each constant's profile: how the fit worsens as the constant is moved, with the others refitted."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.inference.findings import Value
from pinnpoint.numerics import Floats
from pinnpoint.results.plots.charts import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PROFILES = 24
TOP = 1.6  # times the rise that ends an interval


def profile_panels(traces: Mapping[str, Floats], constants: Mapping[str, Value]) -> list[Panel]:
    shown = [name for name in traces if name in constants][:MOST_PROFILES]
    return [Panel(f"Profile of {name}", partial(_profile, name, traces[name], constants[name])) for name in shown]


def _profile(name: str, trace: Floats, found: Value, axes: "Axes") -> None:
    """The signed root of the rise is nearly straight, so it is that which is interpolated between the refits."""
    from scipy.interpolate import PchipInterpolator

    values, first = np.unique(trace[:, 0], return_index=True)
    rises = trace[first, 1]
    is_logarithmic = values[0] > 0 and values[-1] > 20 * values[0]
    places = np.log(values) if is_logarithmic else values
    if len(values) > 1:
        along = np.linspace(places[0], places[-1], 200)
        roots = PchipInterpolator(places, np.sign(values - (found.value or 0)) * np.sqrt(rises))(along)
        axes.plot(np.exp(along) if is_logarithmic else along, roots**2, color="C0")
    axes.plot(values, rises, "o", color="C0", ms=3.5, mew=0, clip_on=True)
    axes.axhline(1, color="0.45", linewidth=0.8, linestyle="--", label="95% limit")
    if is_logarithmic:
        axes.set_xscale("log")
    axes.set(xlabel=name, ylabel="loss of fit", ylim=(-0.05, TOP))
