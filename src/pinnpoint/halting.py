"""Ctrl-C and the time limit, as requests to stop.

Every long loop asks `halted()`, and hands on the best that it has. Work that is still going on a little later is
abandoned by `check_overdue()`, which the innermost loops call.
"""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

GRACE = 1.2  # seconds in which a halted fit may finish its step and work out its errors

_pressed = [math.inf]  # when Ctrl-C was pressed
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_may_abandon: ContextVar[bool] = ContextVar("may_abandon", default=False)


class Overdue(Exception):
    """The grace after a halt has run out."""


def halted() -> bool:
    return time.time() >= min(_pressed[0], _deadline.get())


def interrupted() -> bool:
    """Whether it was Ctrl-C that asked."""
    return _pressed[0] < math.inf


def check_overdue() -> None:
    if time.time() > min(_pressed[0], _deadline.get()) + GRACE and _may_abandon.get():
        raise Overdue


@contextmanager
def time_limited(deadline: float) -> Iterator[None]:
    """`deadline` is a reading of `time.time()`, so that it means the same in a worker."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def abandonable() -> Iterator[None]:
    """The stretch in which `Overdue` may be raised."""
    token = _may_abandon.set(True)
    try:
        yield
    finally:
        _may_abandon.reset(token)


@contextmanager
def interruptible() -> Iterator[None]:
    """One Ctrl-C asks for a halt, and a second raises KeyboardInterrupt. A program's own handler is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def request(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _pressed[0] = time.time()

    signal.signal(signal.SIGINT, request)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _pressed[0] = math.inf
