"""A record of a fit's slow steps. A seed gives one sequence of steps, so a rerun reads them back and carries on."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pinnpoint.files import UNREADABLE, packed, unpacked, write_atomically
from pinnpoint.halting import halted

WORTH_KEEPING = 0.02  # seconds; a quicker step is simply taken again

_open: ContextVar[tuple[Path, Iterator[int]] | None] = ContextVar("journal", default=None)


@contextmanager
def journal_in(folder: Path | None) -> Iterator[None]:
    """The folder must belong to one problem and seed."""
    token = _open.set(None if folder is None else (folder, count()))
    try:
        yield
    finally:
        _open.reset(token)


def replayed(work: Callable[[], Sequence[ArrayLike]], *inputs: ArrayLike) -> list[NDArray[Any]]:
    """The arrays that `work` returns, from the journal if an earlier run came to this point with the same inputs."""
    journal = _open.get()
    if journal is None:
        return [np.asarray(array) for array in work()]
    folder, numbers = journal
    digest = hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in inputs)).hexdigest()[:16]
    path = folder / f"{next(numbers)}-{digest}.npz"
    with suppress(*UNREADABLE):
        return list(unpacked(path).values())
    started = time.perf_counter()
    arrays = [np.asarray(array) for array in work()]
    if time.perf_counter() - started > WORTH_KEEPING and not halted():
        with suppress(OSError):  # a full disk must not end the fit
            write_atomically(path, packed({str(index): array for index, array in enumerate(arrays)}))
    return arrays
