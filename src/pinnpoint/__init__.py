"""Parameters and missing terms of ODEs and PDEs, from noisy data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pinnpoint.errors import InputError, PredictionWarning

if TYPE_CHECKING:
    from pinnpoint import diagnostics
    from pinnpoint.api.fitting import fit
    from pinnpoint.api.solving import solve
    from pinnpoint.api.sweeping import ensemble, sweep
    from pinnpoint.results.ensemble import Ensemble
    from pinnpoint.results.result import Result, load
    from pinnpoint.results.solution import Solution

__all__ = [
    "Ensemble",
    "InputError",
    "PredictionWarning",
    "Result",
    "Solution",
    "diagnostics",
    "ensemble",
    "fit",
    "load",
    "solve",
    "sweep",
]

# Loaded on first use, so that `pinnpoint --help` waits for nothing.
_HOMES = {
    "Ensemble": "results.ensemble",
    "Result": "results.result",
    "Solution": "results.solution",
    "ensemble": "api.sweeping",
    "fit": "api.fitting",
    "load": "results.result",
    "solve": "api.solving",
    "sweep": "api.sweeping",
}


def __getattr__(name: str) -> Any:
    if name == "diagnostics":
        return import_module("pinnpoint.diagnostics")
    if name not in _HOMES:
        raise AttributeError(f"module 'pinnpoint' has no attribute '{name}'")
    return getattr(import_module(f"pinnpoint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
