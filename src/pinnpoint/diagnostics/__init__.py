"""Ways to look into a fit. Each gives its numbers as arrays, with a `plot` method that draws them."""

from pinnpoint.diagnostics.accuracy import error_map, error_over_time, pod_spectrum
from pinnpoint.diagnostics.fields import ensemble_spread, solution
from pinnpoint.diagnostics.loss import loss_history, loss_landscape, windows
from pinnpoint.diagnostics.phases import Portrait, contour, phase_portrait
from pinnpoint.results.plots.charts import Curves, Map

__all__ = [
    "Curves",
    "Map",
    "Portrait",
    "contour",
    "ensemble_spread",
    "error_map",
    "error_over_time",
    "loss_history",
    "loss_landscape",
    "phase_portrait",
    "pod_spectrum",
    "solution",
    "windows",
]
