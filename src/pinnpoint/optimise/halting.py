"""Ctrl-C as a request to stop. Every long loop asks `halted()`, and hands on the best that it has."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_requested = threading.Event()


def halted() -> bool:
    return _requested.is_set()


@contextmanager
def interruptible() -> Iterator[None]:
    """One Ctrl-C asks for a halt, and a second raises KeyboardInterrupt. A program's own handler is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def request(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _requested.set()

    signal.signal(signal.SIGINT, request)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _requested.clear()
