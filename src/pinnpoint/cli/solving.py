"""The work of `pinnpoint solve`: from a problem file and a table of points to a table of values."""

import codecs
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.api.keywords import checked, merged_keys
from pinnpoint.api.solving import solve_problem
from pinnpoint.cli.progress import progress_bar
from pinnpoint.errors import InputError
from pinnpoint.files import write_atomically
from pinnpoint.numerics import Floats
from pinnpoint.problem.forward import assemble_forward
from pinnpoint.problem.problem import Problem

if TYPE_CHECKING:
    from pinnpoint.results.solution import Solution


def solve_to_file(
    path: Path, at: Path, out: Path, method: str | None, raw: bool, seed: int, deadline: float
) -> "Solution":
    spec = checked(merged_keys(path, None, {"method": method}))
    problem, points = assemble_forward(spec, at)
    assert points is not None
    _check_destination(out, [path, at, *([spec.data.file] if isinstance(spec.data.file, Path) else [])])

    with progress_bar() as progress:
        solution = solve_problem(problem, raw, seed, progress, deadline)
    try:
        write_atomically(out, _table(problem, solution, points))
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    return solution


def _check_destination(out: Path, inputs: list[Path]) -> None:
    try:
        if out.exists() and not out.is_file():
            raise InputError(f"--out names the file to write, but {out} is no file.")
        if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
            raise InputError(f"--out would overwrite {out}, which is an input. Choose another name.")
        folder = next(parent for parent in out.absolute().parents if parent.exists())
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out} cannot be written: {folder} is not a folder that may be written to.")


def _table(problem: Problem, solution: "Solution", points: Floats) -> bytes:
    """Points beyond where the solution could be followed have empty cells."""
    from pinnpoint.results.exports import as_csv

    model = problem.model
    predictor = solution._predictor
    reached = predictor.domain.contains(points) if predictor else np.zeros(len(points), bool)
    table = dict(zip(model.coordinates, points.T, strict=True))
    found = {}
    if predictor and reached.any():
        found = predictor.states({axis: column[reached] for axis, column in table.items()}, band=False)
    for name in model.quantities:
        table[name] = np.full(len(points), np.nan)
        table[name][reached] = found.get(name, np.nan)
    cells = {name: np.where(np.isnan(column), np.array(None), column).tolist() for name, column in table.items()}
    return as_csv(cells).removeprefix(codecs.BOM_UTF8)  # programs read this, and many would take the mark for a name
