"""Numbers that can draw themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pinnpoint.numerics import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 20_000


@dataclass(frozen=True)
class Panel:
    """One set of axes, not yet drawn."""

    subject: str  # in words, for those who cannot see it
    draw: Callable[["Axes"], object]


@dataclass(frozen=True, eq=False)
class Curves:
    """Named curves over one axis."""

    x: Floats
    values: dict[str, Floats]
    xlabel: str
    ylabel: str
    title: str = ""
    bands: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)  # the lower and upper edges around a curve
    is_log: bool = False

    def plot(self, axes: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw on the axes, or on a new figure. `style` goes to Matplotlib's `plot`."""
        axes = given_or_new(axes)
        for name, values in self.values.items():
            own: dict[str, Any] = {"label": name, "marker": "o" if len(self.x) == 1 else ""} | style
            (line,) = axes.plot(self.x, values, **own)
            if name in self.bands:
                axes.fill_between(self.x, *self.bands[name], color=line.get_color(), alpha=0.25, linewidth=0)
        if self.is_log and any((values > 0).any() for values in self.values.values()):
            axes.set_yscale("log", nonpositive="mask")
        axes.set(xlabel=self.xlabel, ylabel=self.ylabel, title=self.title or axes.get_title())
        add_legend(axes, fewest=2)
        return axes


@dataclass(frozen=True, eq=False)
class Map:
    """Values over a plane: `values[i, j]` at `x[i]` and `y[j]` or, for scattered points, three arrays of one length."""

    x: Floats
    y: Floats
    values: Floats  # NaN where there is none
    xlabel: str
    ylabel: str
    title: str
    kind: Literal["field", "error", "contour", "loss"] = "field"

    def gridded(self) -> "Map":
        """Scattered points as a grid, if they fill half of one. Repeats are averaged."""
        (x, column), (y, row) = (np.unique(along, return_inverse=True) for along in (self.x, self.y))
        if len(x) * len(y) > 2 * len(self.values):
            return self
        sums, counts = (np.bincount(column * len(y) + row, each, len(x) * len(y)) for each in (self.values, None))
        means = (sums / np.where(counts, counts, np.nan)).reshape(len(x), len(y))
        return Map(x, y, means, self.xlabel, self.ylabel, self.title, self.kind)

    def plot(self, axes: "Axes | None" = None, *, colorbar: bool = True, **style: Any) -> "Axes":
        """Draw on the axes, or on a new figure. `style` goes to Matplotlib's `pcolormesh`, `scatter` or `contourf`."""
        axes = given_or_new(axes)
        values = np.ma.masked_invalid(self.values)
        title = self.title
        image: Any
        if self.kind == "error":
            reach = float(np.abs(values.filled(0)).max()) or 1.0
            style = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} | style
        if values.ndim == 1:
            shown = np.random.default_rng(0).permutation(len(values))[:MOST_DOTS]
            style = {"s": min(max(20_000 / len(shown), 2), 30), "linewidths": 0, "rasterized": True} | style
            image = axes.scatter(self.x[shown], self.y[shown], c=values[shown], **style)
        elif self.kind in ("field", "error"):
            style = {"rasterized": True} | style
            image = axes.pcolormesh(self.x, self.y, values.T, **style)
        else:
            if self.kind == "loss":
                values = np.ma.log10(values)
                title = f"log10 of {title}"
            style = {"levels": 20} | style
            image = axes.contourf(self.x, self.y, values.T, **style)
        if colorbar:
            axes.figure.colorbar(image, ax=axes)
        axes.set(xlabel=self.xlabel, ylabel=self.ylabel, title=title)
        return axes


def frame(axes: "Axes", across: Sequence[float], up: Sequence[float]) -> None:
    """Set a map's limits. In a plane of space, shapes are kept unless that would leave a thin strip."""
    axes.set(xlim=across, ylim=up)
    if axes.get_xlabel() != "t" and 1 / 3 < np.ptp(across) / np.ptp(up) < 3:
        axes.set_aspect("equal")


def add_legend(axes: "Axes", fewest: int = 1) -> None:
    if fewest <= len(axes.get_legend_handles_labels()[0]) <= 10:
        axes.legend(frameon=False, fontsize="small")


def given_or_new(axes: "Axes | None") -> "Axes":
    if axes is None:
        import matplotlib.pyplot as plt

        return plt.figure(figsize=(4.8, 3.6), layout="constrained").add_subplot()
    return axes
