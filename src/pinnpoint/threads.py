"""Work on all cores. Patches are small, so one thread for each beats a threaded BLAS call for each."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401 (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
    tasks = list(tasks)
    return list(_pool().map(work, tasks) if len(tasks) > 1 < CORES else map(work, tasks))


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    with _controller().limit(limits=count, user_api="blas"):
        yield


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
