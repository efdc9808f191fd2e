"""Parameters and missing terms of ODEs and PDEs, from noisy data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pinnpoint.errors import InputError

if TYPE_CHECKING:
    from pinnpoint.results.result import Result
    from pinnpoint.workflow.api import fit

__all__ = ["InputError", "Result", "fit"]

# Loaded on first use, so that `pinnpoint --help` waits for nothing.
_HOMES = {"Result": "pinnpoint.results.result", "fit": "pinnpoint.workflow.api"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pinnpoint' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
