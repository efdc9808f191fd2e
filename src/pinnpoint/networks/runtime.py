"""JAX's settings for as long as pinnpoint computes. The importing program's own are left as they were."""

import platform
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

MOST_BYTES = 64_000_000

_waiting: ContextVar[list[ExitStack] | None] = ContextVar("waiting", default=None)
_lock, _users, _before = threading.Lock(), list[None](), dict[str, Any]()


@contextmanager
def computing() -> Iterator[None]:
    """The stretch over which `engage` has effect. Small networks never call it, and so never wait for JAX to load."""
    with ExitStack() as stack:
        stack.callback(_waiting.reset, _waiting.set([stack]))
        yield


def engage() -> bool:
    """Double precision, and the user's cache of compiled kernels unless the program has one of its own.

    False outside `computing`.
    """
    if waiting := _waiting.get():
        stack = waiting.pop()
        stack.enter_context(_cache())
        stack.enter_context(precision())
    return waiting is not None


@contextmanager
def precision(is_double: bool = True) -> Iterator[None]:
    """For this thread. A GPU would otherwise round the factors of a 32-bit product to ten bits."""
    import jax

    with jax.enable_x64(is_double), jax.default_matmul_precision("highest"):
        yield


@contextmanager
def _cache() -> Iterator[None]:
    import jax

    with _lock:
        if not _users and not jax.config.values["jax_compilation_cache_dir"]:
            _before.update(_configure(_cache_settings()))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _configure(_before)
                _before.clear()


def _cache_settings() -> dict[str, Any]:
    from platformdirs import user_cache_path

    # Compiled code suits one machine, and a home folder may be shared by many.
    folder = user_cache_path("pinnpoint") / f"kernels-{platform.node()}"
    with suppress(OSError):  # a fit needs no cache
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / ".lockfile").touch()
        return {
            "jax_compilation_cache_dir": str(folder),
            "jax_compilation_cache_max_size": MOST_BYTES,
            "jax_persistent_cache_min_compile_time_secs": 0.0,
        }
    return {}


def _configure(settings: dict[str, Any]) -> dict[str, Any]:
    """Gives the values that were replaced."""
    import jax
    from jax.experimental.compilation_cache.compilation_cache import reset_cache

    replaced = {name: jax.config.values[name] for name in settings}
    for name, value in settings.items():
        jax.config.update(name, value)
    if settings:
        reset_cache()
    return replaced
