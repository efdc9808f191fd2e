"""`fit`, as Python programs call it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinnpoint.api.keywords import Equations, as_given, check_seed, checked, deadline_after, merged_keys
from pinnpoint.problem.assembly import Study, assemble
from pinnpoint.results.saved.folder import claim

if TYPE_CHECKING:
    from pinnpoint.results.result import Result


@dataclass(frozen=True)
class Request:
    """One call of `fit`, read and checked."""

    study: Study
    problem: dict[str, Any]  # the keys as given
    raw: bool
    seed: int

    def __post_init__(self) -> None:
        check_seed(self.seed)


def fit(
    equations: Equations,
    data: Any = None,
    *,
    raw: bool = False,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: Callable[[str], None] | None = None,
    time_limit: float | None = None,
    **keys: Any,
) -> "Result":
    """Estimate the parameters of the equations, and find a formula for each unknown function.

    `equations` may also be the path of a problem file. `data` is a path, a DataFrame, an xarray Dataset or a dict of
    arrays. Every other key of a problem file is a keyword, and so are the keys of its [data] and [training] tables,
    such as `columns` and `method`. Keywords override a problem file: tables entry by entry, and anything else whole.
    A keyword that is None is not given.

    `out` is a folder for the result. If the fit is cut short, the same call carries on from where it stopped.
    `executor` fits the groups. `progress` is called with a line of text at each step. After `time_limit` seconds,
    the best answer so far is returned.
    """
    deadline = deadline_after(time_limit)
    wanted = request(equations, data, raw=raw, seed=seed, **keys)
    [result] = run([wanted], progress, executor, None if out is None else claim(Path(out)), deadline)
    if out is not None:
        result.save(out)
    return result


def prepare(equations: Equations, data: Any = None, **keys: Any) -> Study:
    return request(equations, data, **keys).study


def request(equations: Equations, data: Any = None, *, raw: bool = False, seed: int = 0, **keys: Any) -> Request:
    """Read and check everything. Any mistake is raised here, before the numerical code is loaded."""
    merged = merged_keys(equations, data, keys)
    return Request(assemble(checked(merged)), as_given(merged), bool(raw), seed)


def run(
    requests: Sequence[Request],
    progress: Callable[[str], None] | None,
    executor: Executor | None = None,
    checkpoint: Path | None = None,
    deadline: float = math.inf,
) -> list["Result"]:
    from pinnpoint.engine.groups import joined
    from pinnpoint.engine.running import fit_all
    from pinnpoint.engine.task import Task
    from pinnpoint.results.saved.schema import versions
    from pinnpoint.results.saved.writing import format_of

    problems = [(wanted, problem) for wanted in requests for _, problem in wanted.study.groups]
    tasks = [Task(problem, r.problem, r.raw, int(r.seed), deadline, len(problems) > 1) for r, problem in problems]
    found = iter(fit_all(tasks, progress or (lambda _: None), executor, checkpoint))
    results = [joined(r.study, [next(found) for _ in r.study.groups]) for r in requests]
    return [
        replace(
            result,
            seed=int(r.seed),
            problem=r.problem | ({"raw": True} if r.raw else {}),
            versions=versions(format_of(result)),
        )
        for r, result in zip(requests, results, strict=True)
    ]
