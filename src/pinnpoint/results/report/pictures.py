"""Panels as SVG images that a page can hold."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pinnpoint.results.plots.charts import Panel, add_legend

SIZE, SMALL = (4.0, 2.9), (2.3, 1.7)  # inches; each fills a phone's width, or half of it, at about its own size
_STYLE = {
    "text.parse_math": False,  # a column's name is text, whatever it holds
    "svg.fonttype": "none",  # the browser sets the text, so it can be in any script
    "svg.hashsalt": "pinnpoint",  # the same result gives the same page
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 9.5,
    "axes.edgecolor": "0.45",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 5),
    "xtick.color": "0.3",
    "ytick.color": "0.3",
    "savefig.dpi": 150,
}


@dataclass(frozen=True)
class Picture:
    source: str  # a data URL
    subject: str
    size: tuple[float, float]


class Painter:
    def __init__(self, columns: Mapping[str, str]) -> None:
        """`columns` holds what to write on an axis in place of a name."""
        self._columns = columns

    def paint(self, panel: Panel) -> Picture:
        with _styled():
            figure = Figure(SIZE, layout="constrained")
            panel.draw(axes := figure.add_subplot())
            add_legend(axes)
            if axes.get_yscale() == "log":  # its usual labels are typeset, and nothing else here may be
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_locator(NullLocator())
            for label in (axes.xaxis.label, axes.yaxis.label):
                label.set_text(self._columns.get(label.get_text(), label.get_text()))
            return _picture(figure, panel, SIZE)

    def thumbnail(self, panel: Panel) -> Picture:
        """With fixed margins and few ticks, which takes a third of the time."""
        with _styled():
            figure = Figure(SMALL)
            panel.draw(axes := figure.add_axes((0.25, 0.22, 0.71, 0.69)))
            axes.locator_params(nbins=3)
            axes.tick_params(labelsize=8, length=2, pad=2)
            axes.xaxis.set_label_coords(0.5, -0.17)
            axes.yaxis.set_label_coords(-0.27, 0.5)
            return _picture(figure, panel, SMALL)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _picture(figure: Figure, panel: Panel, size: tuple[float, float]) -> Picture:
    figure.savefig(file := io.BytesIO(), format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return Picture(f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}", panel.subject, size)
