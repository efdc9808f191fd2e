"""The compiled work. Every kernel takes a fixed number of points, so it compiles once for all patches and terms."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pinnpoint.networks.perceptron import Perceptron
from pinnpoint.numerics import Floats, Orders

Kernel = Callable[..., Any]


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def batched(function: Kernel, batch: int) -> Kernel:
    """Compile a function of common values and of one point's values, to run over any number of points.

    It works in the precision of the common values. On a CPU the result is a NumPy array; on an accelerator it stays.
    """
    compiled = jax.jit(lambda common, *columns: jax.vmap(lambda *point: function(common, *point))(*columns))

    def run(common: Floats, *columns: Floats) -> Any:
        count, parts = len(columns[0]), []
        xp, size = (np, batch) if on_cpu() else (jnp, 16 * batch)
        # 64-bit floats are switched on for this thread and this call only, so the caller's program is left as it is.
        with jax.enable_x64(common.dtype == np.float64):
            on_device = jnp.asarray(common)
            for start in range(0, count, size):
                rows = slice(start, start + size) if start + size <= count else np.arange(start, start + size) % count
                parts.append(compiled(on_device, *(column[rows] for column in columns)))
            parts = list(map(xp.asarray, parts))
            parts[-1] = parts[-1][: count - size * (len(parts) - 1)]
            return xp.concatenate(parts)

    return run


@lru_cache(maxsize=32)
def network_kernels(perceptron: Perceptron, derivatives: Sequence[Orders]) -> tuple[Kernel, Kernel]:
    """A network's jet at each point, and the gradient in the weights of any combination of that jet's entries."""

    def jet(weights: Any, z: Any) -> Any:
        return jnp.stack(list(perceptron.jet(jnp, weights, z, derivatives).values()))

    def combination(weights: Any, z: Any, cotangent: Any) -> Any:
        return jnp.sum(jet(weights, z) * cotangent)

    return batched(jet, 512), batched(jax.grad(combination), 256)


def with_gradient(function: Kernel) -> Kernel:
    """For a vector function of common values and a point's: rows of its value, then its gradient in each."""

    def rows(common: Any, variables: Any, known: Any) -> Any:
        value, pull = jax.vjp(lambda c, v: function(c, v, known), common, variables)
        by_common, by_variables = jax.vmap(pull)(jnp.eye(len(value)))
        return jnp.concatenate([value[:, None], by_variables, by_common], axis=1)

    return batched(rows, 1024)
