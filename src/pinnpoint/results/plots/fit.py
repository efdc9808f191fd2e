"""The data against the fit along lines, and the residuals."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.numerics import Floats, Mask, rms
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
STANDARDISED = "(data - fit) / sd"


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
    """Those of all groups together, by place and by size. A quantity that is met exactly has none."""
    pooled: dict[str, list[tuple[Predictor, Series]]] = {}
    for predictor in predictors:
        for series in measured(predictor):
            series = sampled(series.take(~series.is_censored), max(MOST_DOTS // len(predictors), 100))
            pooled.setdefault(series.name, []).extend([(predictor, series)] if len(series) else [])
    panels = []
    for name, parts in pooled.items():
        labels = {_label(*part) for part in parts}
        label = labels.pop() if len(labels) == 1 else STANDARDISED
        with np.errstate(all="ignore"):
            table = np.concatenate([_as_weighed(*part, label) for part in parts] or [np.zeros((0, 4))])
        table = table[np.isfinite(table[:, -1])]
        is_outlier = table[:, -2] > 0
        missed = table[:, -1]
        if not missed[~is_outlier].any():
            continue
        axis = (varying(table[:, :-3]) or [0])[0]
        draw = partial(_residuals, missed, is_outlier, f"{name}: {label}")
        panels.append(Panel(f"Residuals of {name}", partial(draw, table[:, axis], parts[0][0].model.coordinates[axis])))
        panels.append(Panel(f"Residuals of {name} by its size", partial(draw, table[:, -3], f"fitted {name}")))
        missed = missed[~is_outlier]
        if len(missed) >= FEWEST_IN_HISTOGRAM and np.ptp(missed) > 1e-9 * rms(missed):
            panels.append(
                Panel(f"Histogram of the residuals of {name}", partial(_histogram, missed, f"{name}: {label}"))
            )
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
    _mark_outliers(axes, series.points[series.is_outlier, axis], series.values[series.is_outlier])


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
    for cut in cuts:
        _mark_outliers(axes, cut.points[cut.is_outlier, along], cut.values[cut.is_outlier])
    axes.set(xlabel=names[along], ylabel=cuts[0].name, title=describe_place(names, lines[0], [along, *moving]))


def _parity(predictor: Predictor, series: Series, axes: "Axes") -> None:
    fitted = series.values - residuals(predictor, series)
    is_outlier = series.is_outlier
    axes.plot(fitted[~is_outlier], series.values[~is_outlier], **_marks(len(series)), color=INK)
    axes.axline((fitted[0],) * 2, slope=1, color="C0", linewidth=0.8, zorder=1, label="exact agreement")
    _mark_outliers(axes, fitted[is_outlier], series.values[is_outlier])
    axes.set(xlabel=f"fitted {series.name}", ylabel=f"measured {series.name}")


def _label(predictor: Predictor, series: Series) -> str:
    noise = predictor.unknowns.problem.noise[series.name]
    is_uneven = series.deviations is not None or noise.structure.growth or noise.structure.levels
    return STANDARDISED if is_uneven or not noise.has_level else noise.label


def _as_weighed(predictor: Predictor, series: Series, label: str) -> Floats:
    """Columns of the coordinates, the fit, whether it is an outlier, and the residual in a form of even spread."""
    missed = residuals(predictor, series)
    fitted = series.values - missed
    noise = predictor.unknowns.problem.noise[series.name]
    if not noise.is_additive:
        missed = -noise.miss(fitted, series.values).values
    if label == STANDARDISED:
        stated = series.deviations
        missed = missed / (predictor.deviations(series.name, series.points, fitted) if stated is None else stated)
    return np.column_stack([series.points, fitted, series.is_outlier, missed])


def _residuals(missed: Floats, is_outlier: Mask, label: str, along: Floats, axis: str, axes: "Axes") -> None:
    reach = 1.1 * np.abs(missed[~is_outlier]).max()
    axes.plot(along[~is_outlier], missed[~is_outlier], **_marks(len(missed)), color=INK)
    axes.axhline(0, color="C0")
    axes.set(xlabel=axis, ylabel=label, ylim=(-reach, reach))
    _mark_outliers(axes, along[is_outlier], missed[is_outlier])


def _mark_outliers(axes: "Axes", along: Floats, values: Floats) -> None:
    """They do not move the limits. One that lies beyond those is drawn at the edge."""
    if len(values):
        limits = axes.get_ylim()
        label = "" if "outlier" in axes.get_legend_handles_labels()[1] else "outlier"
        axes.plot(along, np.clip(values, *limits), "x", color="C3", ms=6, mew=1.5, clip_on=False, label=label)
        axes.set_ylim(limits)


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
    series = sampled(series.take(~series.is_outlier), MOST_DOTS)
    for side, marker, words in ((-1, "v", "at most"), (1, "^", "at least")) if series.censoring is not None else ():
        limits = series.take(np.asarray(series.censoring == side))
        if len(limits):
            own = _marks(len(series))
            own.update(style, marker=marker, mfc="none", mew=0.8)
            own["label"] = words if "label" in style else ""
            axes.plot(limits.points[:, axis], limits.values, **own)
    series = series.take(~series.is_censored)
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
