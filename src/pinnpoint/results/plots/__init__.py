"""Pictures of a result. `Result.plot`, the report and the diagnostics share them."""

from pinnpoint.results.plots.overview import draw

__all__ = ["draw"]
