"""From the keywords of a Python call to the keys of a problem file."""

import math
import time
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, cast

import msgspec
import numpy as np

from pinnpoint.errors import InputError, suggest
from pinnpoint.methods.registry import METHODS
from pinnpoint.problem.settings import ENFORCEMENTS, Training, check_choice
from pinnpoint.problem.spec import Data, Spec, check, read_keys

if TYPE_CHECKING:
    from pinnpoint.results.result import Result

Equations = Union[str, Sequence[str], PathLike[str], "Result"]  # or the path of a problem file, or what was fitted

_OF_FIT = ("raw", "seed", "progress", "out", "executor", "time_limit")


def merged_keys(equations: Equations, data: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any]
    if isinstance(equations, PathLike) or (
        isinstance(equations, str) and "=" not in equations and equations.endswith(".toml")
    ):
        merged = read_keys(Path(equations))
    elif hasattr(equations, "right_hand_side"):  # a result, whose class is slow to import
        from pinnpoint.api.reposing import keys_of_fitted

        merged = keys_of_fitted(cast("Result", equations), _plain(keys.get("conditions")))
    else:
        merged = {"equations": _plain(equations)}
    if isinstance(data, Mapping) and (
        isinstance(data.get("file"), str | PathLike) or (data and set(data) <= set(Data.__struct_fields__))
    ):
        keys = {**data, **keys}  # a [data] table, and not the arrays themselves
    elif data is not None:
        if keys.get("file") is not None:
            raise InputError("Give the data once: as `data` or as `file`.")
        keys = {**keys, "file": data}
    for key, value in keys.items():
        home = _home(key, value)
        if value is not None:
            entry = {key: value if key == "file" else _plain(value)}
            merged = overlaid(merged, {home: entry} if home else entry)
    return merged


def as_given(merged: Mapping[str, Any]) -> dict[str, Any]:
    """Checked keys as JSON's values. Of the data only the file's name is kept, which means the same on any machine."""
    data = dict(merged.get("data", {}))
    file = data.pop("file", None)
    if isinstance(file, str | PathLike):
        data["file"] = Path(file).name
    given: dict[str, Any] = msgspec.json.decode(msgspec.json.encode({**merged, "data": data}, enc_hook=str))
    return given


def check_seed(seed: object) -> None:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")


def deadline_after(time_limit: object, started: float | None = None) -> float:
    if time_limit is None:
        return math.inf
    if isinstance(time_limit, bool) or not isinstance(time_limit, Real) or not float(time_limit) > 0:
        raise InputError(f"The time limit must be a number of seconds above 0, not {time_limit!r}.")
    return (started or time.time()) + float(time_limit)


def checked(merged: Mapping[str, Any]) -> Spec:
    training = merged.get("training")
    if isinstance(training, Mapping) and isinstance(training.get("method"), str):
        check_choice("training.method", training["method"], ("auto", *METHODS))
    return check(merged)


def _home(key: str, value: Any) -> str:
    """The table that a keyword belongs to, if any."""
    if key == "conditions" and isinstance(value, str) and value in ENFORCEMENTS:
        return "training"
    tables = {"": Spec, "data": Data, "training": Training}
    for name, table in tables.items():
        if key in table.__struct_fields__:
            return name
    known = [*(field for table in tables.values() for field in table.__struct_fields__), *_OF_FIT]
    raise InputError(f"Unknown keyword '{key}'. {suggest(str(key), (k for k in known if k != key), 'keywords')}")


def overlaid(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: overlaid(old.get(key), value) for key, value in new.items()}


def _plain(value: Any) -> Any:
    """Tuples and NumPy's types as the lists and numbers that a problem file holds."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
