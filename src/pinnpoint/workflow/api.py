"""`fit`, as Python programs call it."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.errors import InputError, suggest
from pinnpoint.problem.assembly import Study, assemble
from pinnpoint.problem.settings import ENFORCEMENTS, Training
from pinnpoint.problem.spec import Data, Spec, check, read_keys

if TYPE_CHECKING:
    from pinnpoint.results.result import Result


def fit(
    equations: str | Sequence[str] | PathLike[str],
    data: Any = None,
    *,
    raw: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    **keys: Any,
) -> "Result":
    """Estimate the parameters of the equations, and find a formula for each unknown function.

    `equations` may also be the path of a problem file. `data` is a path, a DataFrame, an xarray Dataset or a dict of
    arrays. Every other key of a problem file is a keyword, and so are the keys of its [data] and [training] tables,
    such as `columns` and `method`. Keywords override a problem file: tables entry by entry, and anything else whole.
    A keyword that is None is not given. `progress` is called with a line of text at each step.
    """
    return run(prepare(equations, data, **keys), raw, seed, progress)


def prepare(equations: str | Sequence[str] | PathLike[str], data: Any = None, **keys: Any) -> Study:
    """Read and check everything. Any mistake is raised here, before the numerical code is loaded."""
    if isinstance(equations, PathLike) or (
        isinstance(equations, str) and "=" not in equations and equations.endswith(".toml")
    ):
        merged = read_keys(Path(equations))
    else:
        merged = {"equations": _plain(equations)}
    if isinstance(data, Mapping) and (
        isinstance(data.get("file"), str | PathLike) or (data and set(data) <= set(Data.__struct_fields__))
    ):
        keys = {**data, **keys}  # a [data] table, and not the arrays themselves
    elif data is not None:
        if keys.get("file") is not None:
            raise InputError("Give the data once: as `data` or as `file`.")
        keys["file"] = data
    for key, value in keys.items():
        home = _home(key, value)
        if value is not None:
            entry = {key: value if key == "file" else _plain(value)}
            merged = _overlaid(merged, {home: entry} if home else entry)
    return assemble(check(merged))


def run(study: Study, raw: bool, seed: int, progress: Callable[[str], None] | None) -> "Result":
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
    from pinnpoint.workflow.groups import fit_study

    return fit_study(study, raw, int(seed), progress or (lambda _: None))


def _home(key: str, value: Any) -> str:
    """The table that a keyword belongs to, if any."""
    if key == "conditions" and isinstance(value, str) and value in ENFORCEMENTS:
        return "training"
    tables = {"": Spec, "data": Data, "training": Training}
    for name, table in tables.items():
        if key in table.__struct_fields__:
            return name
    known = [*(field for table in tables.values() for field in table.__struct_fields__), "raw", "seed", "progress"]
    raise InputError(f"Unknown keyword '{key}'. {suggest(str(key), known, 'keywords')}")


def _overlaid(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _overlaid(old.get(key), value) for key, value in new.items()}


def _plain(value: Any) -> Any:
    """Tuples and NumPy's types as the lists and numbers that a problem file holds."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
