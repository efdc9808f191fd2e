"""The competition problem as both PINN peers pose it, so that they differ only in the library."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

NAMES = ("r", "a1", "a2", "b1", "b2")
GUESS = 0.5
START = (2.0, 1.0)
END = 24.0
COLLOCATION = 200
LAYERS = (1, 20, 20, 2)


def load() -> tuple[np.ndarray, np.ndarray]:
    """Times as [point, 1] and states as [point, 2]."""
    table = np.loadtxt("data.csv", delimiter=",", skiprows=1)
    return table[:, :1], table[:, 1:]


def scaled(t: Any) -> Any:
    return 2 * t / END - 1


def rates(u: Any, v: Any, parameters: Sequence[Any]) -> tuple[Any, Any]:
    r, a1, a2, b1, b2 = parameters
    return u * (1 - a1 * u - a2 * v), r * v * (1 - b1 * u - b2 * v)


def report(parameters: Iterable[Any]) -> None:
    found = {name: {"value": value.item()} for name, value in zip(NAMES, parameters, strict=True)}
    print(json.dumps({"parameters": found}))
