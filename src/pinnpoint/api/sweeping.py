"""Many fits in one call: over seeds, or over any other keywords."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pinnpoint.api.fitting import request, run
from pinnpoint.api.keywords import Equations, deadline_after, overlaid
from pinnpoint.errors import InputError
from pinnpoint.results.ensemble import Ensemble
from pinnpoint.results.result import Result
from pinnpoint.results.saved.folder import writable


def sweep(
    equations: Equations,
    data: Any = None,
    *,
    over: Iterable[Mapping[str, Any]],
    executor: Executor | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Callable[[str], None] | None = None,
    time_limit: float | None = None,
    **keys: Any,
) -> list[Result]:
    """A result for each entry of `over`, which holds the arguments of `fit` that differ from those given here.

    Every entry is checked before any is fitted. `checkpoint` is a folder that keeps each finished fit, so that a rerun
    or a longer sweep does only what is new. `time_limit` is for all the fits together.
    """
    deadline = deadline_after(time_limit)
    requests = []
    for number, variation in enumerate(over):
        if not isinstance(variation, Mapping):
            raise InputError('over takes a list of dicts of keywords, as in over=[{"method": "pinn"}, {"seed": 1}].')
        # Tables are merged entry by entry, but data are never mixed.
        own = overlaid({"equations": equations, **keys}, dict(variation)) | {"data": variation.get("data", data)}
        try:
            requests.append(request(**own))
        except InputError as error:
            raise InputError(f"over[{number}]: {error}") from None
    return run(requests, progress, executor, _checked(checkpoint), deadline)


def ensemble(
    equations: Equations,
    data: Any = None,
    *,
    seeds: int | Iterable[int] = 10,
    executor: Executor | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Callable[[str], None] | None = None,
    time_limit: float | None = None,
    **keys: Any,
) -> Ensemble:
    """The same fit from several seeds: those listed, or so many from 0. The other arguments are those of `sweep`."""
    deadline = deadline_after(time_limit)
    chosen = range(seeds) if isinstance(seeds, int | np.integer) else list(seeds) if np.iterable(seeds) else []
    if not chosen or "seed" in keys:
        raise InputError("An ensemble takes seeds=, as a count from 1 or a list of seeds, and no seed=.")
    first = request(equations, data, **keys)
    return Ensemble(
        run([replace(first, seed=seed) for seed in chosen], progress, executor, _checked(checkpoint), deadline)
    )


def _checked(checkpoint: str | PathLike[str] | None) -> Path | None:
    return None if checkpoint is None else writable(Path(checkpoint))
