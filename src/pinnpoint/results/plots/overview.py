"""One figure with the data against the fit, and each unknown function."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.problem.problem import describe_label
from pinnpoint.results.plots.charts import Panel, add_legend
from pinnpoint.results.plots.fields import measured_field_panels
from pinnpoint.results.plots.fit import fit_panel
from pinnpoint.results.plots.functions import function_panels
from pinnpoint.results.plots.sections import Ranges, measured, varying
from pinnpoint.results.prediction import Predictor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 100


def draw(solved: Sequence[tuple[Any, Predictor]], ranges: Mapping[str, Ranges]) -> "Figure":
    import matplotlib.pyplot as plt

    panels = [(describe_label(label or {}), panel) for label, predictor in solved for panel in _panels(predictor)]
    panels += [("", function_panels(solved[0][1], name, c)[0]) for name, c in ranges.items() if len(c) < 3]
    panels = panels[:MOST_PANELS]
    columns = min(len(panels), max(2 if len(panels) == 4 else 3, int(len(panels) ** 0.5)))
    rows = -(-len(panels) // columns)
    with plt.rc_context({"text.parse_math": False}), np.errstate(all="ignore"):  # a label is text, whatever it holds
        figure = plt.figure(figsize=(4.4 * columns, 3.3 * rows), layout="constrained")
        for number, (label, panel) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number)
            panel.draw(axes)
            axes.locator_params(nbins=6)
            axes.set_title(", ".join(filter(None, [label, axes.get_title()])), fontsize=10)
            add_legend(axes)
    return figure


def _panels(predictor: Predictor) -> list[Panel]:
    panels = []
    for series in measured(predictor):
        is_field = len(varying(series.points)) > 1
        panels += measured_field_panels(predictor, series, 1)[0] if is_field else [fit_panel(predictor, series)]
    return panels
