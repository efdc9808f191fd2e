"""Panels as SVG images that a page can hold."""

import base64
import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from pinnpoint.results.plots.charts import Panel

SIZE = (4.0, 2.9)
SMALL = (2.3, 1.7)  # inches; each fills a phone's width, or half of it, at about its own size
_STYLE = {
    "text.parse_math": False,  # a column's name is text, whatever it holds
    "svg.fonttype": "none",  # the browser sets the text, so it can be in any script
    "svg.hashsalt": "pinnpoint",  # the same result gives the same page
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.edgecolor": "0.45",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
    "xtick.color": "0.3",
    "ytick.color": "0.3",
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "savefig.dpi": 150,
}


@dataclass(frozen=True)
class Picture:
    source: str  # a data URL
    subject: str
    size: tuple[float, float]

    @property
    def is_thumbnail(self) -> bool:
        return self.size == SMALL


class Painter:
    def __init__(self, columns: Mapping[str, str]) -> None:
        """`columns` holds what to write on an axis in place of a name."""
        self._columns = columns

    def paint(self, panel: Panel) -> Picture:
        """Margins are fixed, since a layout engine would double the time."""
        with _styled():
            figure = Figure(SIZE)
            axes = figure.add_subplot()
            panel.draw(axes)
            if axes.get_yscale() == "log":  # its usual labels are typeset, and nothing else here may be
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_locator(NullLocator())
            else:
                axes.locator_params(axis="y" if axes.get_xscale() == "log" else "both", nbins=6)
            if axes.get_xscale() == "log":
                axes.xaxis.set_major_locator(LogLocator(numticks=5))
                axes.xaxis.set_major_formatter("{x:g}")
                axes.xaxis.set_minor_locator(NullLocator())
            for label in (axes.xaxis.label, axes.yaxis.label):
                label.set_text(self._columns.get(label.get_text(), label.get_text()))
            legend = axes.get_legend()
            if legend:
                legend.remove()
            handles, names = axes.get_legend_handles_labels()
            # Above the axes a legend hides no data.
            columns = len(names) if sum(len(name) + 5 for name in names) < 64 else 3
            lines = bool(axes.get_title()) + (math.ceil(len(names) / columns) if names else 0)
            if names:
                figure.legend(handles, names, loc="upper right", ncols=columns)
            has_colorbar = len(figure.axes) > 1
            figure.subplots_adjust(0.15 if has_colorbar else 0.185, 0.15, 0.95, 0.98 - 0.065 * max(lines, 1))
            return _picture(figure, panel, SIZE)

    def thumbnails(self, panels: Sequence[Panel]) -> list[Picture]:
        """All on one set of axes, since making those and their ticks is half of the work."""
        with _styled():
            figure = Figure(SMALL)
            pictures = []
            axes = figure.add_axes((0.25, 0.22, 0.71, 0.69))
            axes.locator_params(nbins=3)
            axes.tick_params(labelsize=8, length=2, pad=2)
            axes.xaxis.set_label_coords(0.5, -0.17)
            axes.yaxis.set_label_coords(-0.27, 0.5)
            for panel in panels:
                panel.draw(axes)
                pictures.append(_picture(figure, panel, SMALL))
                for artist in (*axes.lines, *axes.collections):
                    artist.remove()
                axes.relim()
                axes.set(autoscale_on=True, title="")
            return pictures


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _picture(figure: Figure, panel: Panel, size: tuple[float, float]) -> Picture:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return Picture(f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}", panel.subject, size)
