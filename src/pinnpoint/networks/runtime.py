"""JAX's settings for as long as pinnpoint computes. The importing program's own are left as they were."""

import math
import platform
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

MOST_BYTES = 64_000_000
WORTH_COMPILING = 2000  # weights in all patches, over the tens of steps that a fit takes

_waiting: ContextVar[tuple[list[ExitStack], int] | None] = ContextVar("waiting", default=None)
_lock = threading.Lock()
_users = list[None]()
_before = dict[str, Any]()


@contextmanager
def computing(worth_compiling: int = WORTH_COMPILING) -> Iterator[None]:
    """The stretch over which `engage` has effect. Networks with fewer weights never wait for JAX to load."""
    with ExitStack() as stack:
        stack.callback(_waiting.reset, _waiting.set(([stack], worth_compiling)))
        yield


def engage(weights: float = math.inf) -> bool:
    """Whether JAX is worth it for so many weights. If so, double precision and the cache are on from here."""
    found = _waiting.get()
    if found is None or weights < found[1]:
        return False
    if found[0]:
        stack = found[0].pop()
        stack.enter_context(_cache())
        stack.enter_context(precision())
    return True


@contextmanager
def precision(is_double: bool = True) -> Iterator[None]:
    """For this thread. A GPU would otherwise round the factors of a 32-bit product to ten bits."""
    import jax

    with jax.enable_x64(is_double), jax.default_matmul_precision("highest"):
        yield


@contextmanager
def _cache() -> Iterator[None]:
    """The user's cache of compiled kernels, unless the program has one of its own."""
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
