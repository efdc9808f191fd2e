"""Parameters and missing terms of ODEs and PDEs, from noisy data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pinnpoint.errors import InputError

if TYPE_CHECKING:
    from pinnpoint import diagnostics
    from pinnpoint.results.ensemble import Ensemble
    from pinnpoint.results.result import Result
    from pinnpoint.results.saved.folder import load
    from pinnpoint.results.solution import Solution
    from pinnpoint.workflow.api import fit
    from pinnpoint.workflow.forward.api import solve
    from pinnpoint.workflow.sweeping import ensemble, sweep

__all__ = ["Ensemble", "InputError", "Result", "Solution", "diagnostics", "ensemble", "fit", "load", "solve", "sweep"]

# Loaded on first use, so that `pinnpoint --help` waits for nothing.
_HOMES = {
    "Ensemble": "results.ensemble",
    "Result": "results.result",
    "Solution": "results.solution",
    "ensemble": "workflow.sweeping",
    "fit": "workflow.api",
    "load": "results.saved.folder",
    "solve": "workflow.forward.api",
    "sweep": "workflow.sweeping",
}


def __getattr__(name: str) -> Any:
    if name == "diagnostics":
        return import_module("pinnpoint.diagnostics")
    if name not in _HOMES:
        raise AttributeError(f"module 'pinnpoint' has no attribute '{name}'")
    return getattr(import_module(f"pinnpoint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
