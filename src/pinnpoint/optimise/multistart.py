"""Local descents from one start after another."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

from pinnpoint.halting import halted

Start = TypeVar("Start")
End = TypeVar("End")


def multistart(
    starts: Iterable[Start],
    descend: Callable[[Start], End],
    most: int,
    is_enough: Callable[[list[End]], bool] = lambda _: False,
) -> list[End]:
    """Where each start ended. The first is always tried."""
    ends = []
    for start in islice(starts, most):
        ends.append(descend(start))
        if is_enough(ends) or halted():
            break
    return ends
