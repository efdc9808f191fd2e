"""The data against the fit along lines, and the residuals."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, rms
from pinnpoint.results.plots.charts import Panel
from pinnpoint.results.plots.sections import describe_place, levels, measured, residuals, sampled, states_at, varying
from pinnpoint.results.prediction import Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 4000
MOST_PROFILES = 5
FEWEST_IN_PROFILE = 8
FEWEST_IN_HISTOGRAM = 100
INK = "0.2"


def fit_panels(predictor: Predictor) -> list[Panel]:
    return [fit_panel(predictor, series) for series in measured(predictor)]


def fit_panel(predictor: Predictor, series: Series) -> Panel:
    subject = f"Measured and fitted {series.name}"
    free = varying(series.points) or [0]
    if len(free) == 1:
        return Panel(subject, partial(_curve, predictor, series, free[0]))
    # Profiles in space at some times or, with only a few sensors, each one's course in time.
    for along in (*free[1:], free[0]):
        cuts = _cuts(series, along)
        if min(len(np.unique(cut.points[:, along])) for cut in cuts) >= FEWEST_IN_PROFILE:
            return Panel(subject, partial(_profiles, predictor, cuts, along))
    return Panel(subject, partial(_parity, predictor, sampled(series, MOST_DOTS)))


def unmeasured_panels(predictor: Predictor) -> list[Panel]:
    """An ODE's states that the data know only through the equations."""
    names = [name for name in predictor.model.states if all(series.name != name for series in predictor.series)]
    empty = (Series(name, np.empty((0, 1)), np.empty(0)) for name in names if predictor.model.is_ode)
    return [Panel(f"Fitted {series.name}", partial(_curve, predictor, series, 0)) for series in empty]


def residual_panels(predictors: Sequence[Predictor]) -> list[Panel]:
    """Those of all groups together. A quantity that is met exactly has none."""
    pooled: dict[tuple[str, str], list[Floats]] = {}
    for predictor in predictors:
        for series in measured(predictor):
            series = sampled(series, max(MOST_DOTS // len(predictors), 100))
            with np.errstate(all="ignore"):
                label, missed = _as_weighed(predictor, series)
            pooled.setdefault((series.name, label), []).append(np.column_stack([series.points, missed]))
    panels = []
    for (name, label), parts in pooled.items():
        table = np.concatenate(parts)
        table = table[np.isfinite(table[:, -1])]
        if not table[:, -1].any():
            continue
        axis = (varying(table[:, :-1]) or [0])[0]
        missed = table[:, -1]
        draw = partial(_residuals, table[:, axis], missed, predictors[0].model.coordinates[axis], label)
        panels.append(Panel(f"Residuals of {name}", draw))
        if len(missed) >= FEWEST_IN_HISTOGRAM and np.ptp(missed) > 1e-9 * rms(missed):
            panels.append(Panel(f"Histogram of the residuals of {name}", partial(_histogram, missed, label)))
    return panels


def line_with_band(axes: "Axes", along: Floats, found: dict[str, Floats], name: str, label: str) -> None:
    """The band does not move the limits, since it can be far wider than all else."""
    axes.plot(along, found[name], color="C0", label=label)
    limits = axes.get_ylim()
    band = found[f"{name}_low"], found[f"{name}_high"]
    axes.fill_between(along, *band, color="C0", alpha=0.22, linewidth=0, label="95% band")
    axes.set_ylim(limits)


def _curve(predictor: Predictor, series: Series, axis: int, axes: "Axes") -> None:
    line = _line(predictor, series.points[0] if len(series) else predictor.domain.low, axis)
    _dots(axes, series, axis, color=INK, label="data")
    found = states_at(predictor, line, band=True)
    line_with_band(axes, line[:, axis], found, series.name, "fit" if len(series) else "fit (not measured)")
    axes.set(xlabel=predictor.model.coordinates[axis], ylabel=series.name)


def _cuts(series: Series, along: int) -> list[Series]:
    """The data on some parallel lines. They differ in the first other coordinate, and are midway in the rest."""
    across, *others = (axis for axis in varying(series.points) if axis != along)
    for axis in others:
        series = series.take(series.points[:, axis] == levels(series.points[:, axis], 1)[0])
    return [series.take(series.points[:, across] == level) for level in levels(series.points[:, across], MOST_PROFILES)]


def _profiles(predictor: Predictor, cuts: Sequence[Series], along: int, axes: "Axes") -> None:
    from matplotlib import colormaps

    names = predictor.model.coordinates
    lines = [_line(predictor, cut.points[0], along) for cut in cuts]
    fitted = states_at(predictor, np.concatenate(lines))[cuts[0].name].reshape(len(cuts), -1)
    moving = varying(np.array([line[0] for line in lines]))
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(cuts)))
    for cut, line, values, colour in zip(cuts, lines, fitted, colours, strict=True):
        _dots(axes, cut, along, color=colour)
        axes.plot(
            line[:, along], values, color=colour, label=", ".join(f"{names[i]} = {line[0, i]:.3g}" for i in moving)
        )
    axes.set(xlabel=names[along], ylabel=cuts[0].name, title=describe_place(names, lines[0], [along, *moving]))


def _parity(predictor: Predictor, series: Series, axes: "Axes") -> None:
    axes.plot(series.values - residuals(predictor, series), series.values, **_marks(len(series)), color=INK)
    axes.axline((series.values[0],) * 2, slope=1, color="C0", linewidth=0.8, zorder=1, label="exact agreement")
    axes.set(xlabel=f"fitted {series.name}", ylabel=f"measured {series.name}")


def _as_weighed(predictor: Predictor, series: Series) -> tuple[str, Floats]:
    """The residuals in the form that should have an even spread, and their label."""
    missed = residuals(predictor, series)
    noise = predictor.unknowns.problem.noise
    if not noise.is_additive:
        missed = noise.stabilised(series.values) - noise.stabilised(series.values - missed)
    if series.deviations is not None:
        return f"{series.name}: (data - fit) / sd", missed / series.deviations
    return f"{series.name}: {noise.label}", missed


def _residuals(along: Floats, missed: Floats, axis: str, label: str, axes: "Axes") -> None:
    axes.plot(along, missed, **_marks(len(missed)), color=INK)
    axes.axhline(0, color="C0")
    reach = 1.1 * np.abs(missed).max()
    axes.set(xlabel=axis, ylabel=label, ylim=(-reach, reach))


def _histogram(missed: Floats, label: str, axes: "Axes") -> None:
    counts, edges = np.histogram(missed, min(int(len(missed) ** 0.5), 50))
    axes.stairs(counts, edges, fill=True, color="0.75")
    scores = np.linspace(-3.5, 3.5, 100)
    height = len(missed) * (edges[1] - edges[0]) / (rms(missed) * np.sqrt(2 * np.pi))
    axes.plot(rms(missed) * scores, height * np.exp(-(scores**2) / 2), color="C0", label="normal")
    axes.set(xlabel=label, ylabel="count")


def _line(predictor: Predictor, through: Floats, axis: int) -> Floats:
    line = np.tile(through, (300, 1))
    line[:, axis] = np.linspace(predictor.domain.low[axis], predictor.domain.high[axis], len(line))
    return line


def _dots(axes: "Axes", series: Series, axis: int, **style: Any) -> None:
    series = sampled(series, MOST_DOTS)
    if series.deviations is not None:
        bars: dict[str, Any] = {"fmt": "none", "ecolor": "0.65", "elinewidth": 0.8, "rasterized": len(series) > 500}
        axes.errorbar(series.points[:, axis], series.values, series.deviations, **bars)
    if len(series):
        axes.plot(series.points[:, axis], series.values, **_marks(len(series)), **style)


def _marks(count: int) -> dict[str, Any]:
    size = float(np.clip(40 / count**0.5, 1.6, 3.8))
    is_dense = count > 500
    return {
        "linestyle": "",
        "marker": "o",
        "ms": size,
        "mew": 0,
        "alpha": 0.5 if is_dense else 1,
        "rasterized": is_dense,
    }
