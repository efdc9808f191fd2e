"""The data against the fit."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinnpoint.data.observations import Series
from pinnpoint.problem.problem import describe_label
from pinnpoint.results.prediction import Predictor

MOST_PANELS = 100
Panel = Callable[[Axes], None]


def draw(solved: Sequence[tuple[Any, Predictor]], ranges: Mapping[str, Mapping[str, list[float]]]) -> Figure:
    panels: list[tuple[str, Panel]] = []
    for label, predictor in solved:
        panels += [(describe_label(label or {}), panel) for panel in _panels(predictor)]
    panels += [
        ("", partial(_function, solved[0][1], name, covered)) for name, covered in ranges.items() if len(covered) < 3
    ]
    panels = panels[:MOST_PANELS]
    columns = min(len(panels), max(2 if len(panels) == 4 else 3, int(len(panels) ** 0.5)))
    rows = -(-len(panels) // columns)
    with plt.rc_context({"text.parse_math": False}):  # a column's name is text, whatever it holds
        figure = plt.figure(figsize=(4.4 * columns, 3.3 * rows), layout="constrained")
        for number, (label, panel) in enumerate(panels, 1):
            panel(axes := figure.add_subplot(rows, columns, number))
            axes.locator_params(nbins=6)
            axes.set_title(", ".join(filter(None, [label, axes.get_title()])), fontsize=10)
    return figure


def _panels(predictor: Predictor) -> list[Panel]:
    panels: list[Panel] = []
    for series in predictor.series:
        series = series.take(predictor.domain.contains(series.points))
        varying = np.flatnonzero(np.ptp(series.points, axis=0))
        if len(varying) < 2:
            panels.append(partial(_curve, predictor, series, int(varying[0]) if len(varying) else 0))
        else:
            # With more coordinates than a picture has, show the last slice of the leading ones.
            for axis in varying[:-2]:
                ordered = np.sort(series.points[:, axis])
                series = series.take(series.points[:, axis] >= ordered[-min(400, len(ordered))])
            panels += [
                partial(_map, predictor, series, varying[-2:].tolist(), kind) for kind in ("data", "fit", "residual")
            ]
    return panels


def _curve(predictor: Predictor, series: Series, axis: int, axes: Axes) -> None:
    names, name = predictor.model.coordinates, series.name
    along = np.linspace(predictor.domain.low[axis], predictor.domain.high[axis], 300)
    found = predictor.states(dict(zip(names, series.points[0], strict=True)) | {names[axis]: along}, band=True)
    axes.plot(series.points[:, axis], series.values, ".", color="0.25", label="data")
    _line_with_band(axes, along, found, name)
    axes.set(xlabel=names[axis], ylabel=name)


def _line_with_band(axes: Axes, along: Any, found: Mapping[str, Any], name: str) -> None:
    axes.plot(along, found[name], label="fit")
    limits = axes.get_ylim()
    axes.fill_between(along, found[f"{name}_low"], found[f"{name}_high"], alpha=0.25, linewidth=0, label="95% band")
    axes.set_ylim(limits)
    axes.legend(frameon=False, fontsize=8)


def _map(predictor: Predictor, series: Series, shown: list[int], kind: str, axes: Axes) -> None:
    names, low, high = predictor.model.coordinates, predictor.domain.low, predictor.domain.high
    place = dict(zip(names, np.median(series.points, axis=0), strict=True))
    colours: dict[str, Any] = {"vmin": series.values.min(), "vmax": series.values.max()}
    series = series.take(np.random.default_rng(0).permutation(len(series))[:20_000])
    image: Any
    if kind == "fit":
        grid = np.meshgrid(*(np.linspace(low[i], high[i], 150) for i in shown))
        values = predictor.states(place | {names[i]: g for i, g in zip(shown, grid, strict=True)}, band=False)[
            series.name
        ]
        image = axes.pcolormesh(*grid, values, **colours)
    else:
        values = series.values
        if kind == "residual":
            values = values - predictor.states(dict(zip(names, series.points.T, strict=True)), band=False)[series.name]
            colours = {"cmap": "RdBu_r", "vmin": -np.abs(values).max(), "vmax": np.abs(values).max()}
        size = min(max(40_000 / len(series), 2), 60)
        image = axes.scatter(
            series.points[:, shown[0]],
            series.points[:, shown[1]],
            c=values,
            s=size,
            marker="s",
            linewidths=0,
            **colours,
        )
    axes.figure.colorbar(image, ax=axes)
    at = "".join(f", {name} = {value:.4g}" for i, (name, value) in enumerate(place.items()) if i not in shown)
    axes.set(xlabel=names[shown[0]], ylabel=names[shown[1]], title=f"{series.name}: {kind}{at}")
    axes.set(xlim=(low[shown[0]], high[shown[0]]), ylim=(low[shown[1]], high[shown[1]]))


def _function(predictor: Predictor, name: str, covered: Mapping[str, list[float]], axes: Axes) -> None:
    grid = dict(
        zip(covered, np.meshgrid(*(np.linspace(low, high, 100) for low, high in covered.values())), strict=True)
    )
    found = predictor.function(name, grid, band=True)
    if len(covered) == 1:
        _line_with_band(axes, next(iter(grid.values())), found, name)
    else:
        axes.figure.colorbar(axes.contourf(*grid.values(), found[name], 20), ax=axes)
    axes.set(xlabel=next(iter(covered)), ylabel=[*covered, name][1], title=f"{name}({', '.join(covered)})")
