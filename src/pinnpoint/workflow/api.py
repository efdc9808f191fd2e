"""`fit`, as Python programs call it."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.errors import InputError
from pinnpoint.problem.assembly import Study, assemble
from pinnpoint.problem.spec import Data, Training, check, read_keys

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
    such as `columns` and `method`. `progress` is called with a line of text at each step.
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
    is_table = isinstance(data, Mapping) and isinstance(data.get("file"), str | PathLike)
    tables = {
        "data": {} if data is None else dict(data) if is_table else {"file": data},
        "training": _plain(keys.pop("training", {})),
    }
    for key, value in keys.items():
        home = "data" if key in Data.__struct_fields__ else "training" if key in Training.__struct_fields__ else None
        if home and key != "conditions" and value is not None:
            tables[home][key] = value if key == "file" else _plain(value)
        elif value is not None:
            merged[key] = _plain(value)
    for name, table in tables.items():
        if isinstance(old := merged.get(name, {}), dict):
            merged[name] = old | table if isinstance(table, dict) else table
    return assemble(check(merged))


def run(study: Study, raw: bool, seed: int, progress: Callable[[str], None] | None) -> "Result":
    from pinnpoint.workflow.groups import fit_study

    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
    return fit_study(study, raw, int(seed), progress or (lambda _: None))


def _plain(value: Any) -> Any:
    """Tuples and NumPy's types as the lists and numbers that a problem file holds."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
