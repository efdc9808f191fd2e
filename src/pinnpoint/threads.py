"""Work on all cores. Patches are small, so one thread for each beats a threaded BLAS call for each."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401 (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
    tasks = list(tasks)
    if len(tasks) < 2 or CORES < 2:
        return list(map(work, tasks))
    context = copy_context()  # which holds NumPy's handling of overflow
    return list(_pool().map(lambda task: context.copy().run(work, task), tasks))


def single_threaded_blas() -> AbstractContextManager[object]:
    """BLAS threads wait by spinning, so they slow a fit severalfold whenever anything else wants a core."""
    limiter: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limiter


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
