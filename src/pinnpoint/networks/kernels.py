"""The compiled work. A kernel takes points in tiles of a fixed size, so it compiles once for all patches."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from pinnpoint.bases.perceptron import Perceptron
from pinnpoint.networks.runtime import precision
from pinnpoint.numerics import Floats, Orders


def is_stacked() -> bool:
    """One CPU is quickest with a thread for each patch. Accelerators, and several devices, take all patches at once."""
    return jax.default_backend() != "cpu" or jax.local_device_count() > 1


class Kernel:
    """A function of common values and of one point's values. It works in the precision of the common values."""

    def __init__(self, function: Callable[..., Any], batch: int) -> None:
        def over_points(common: Any, *columns: Any) -> Any:
            return jax.vmap(lambda *point: function(common, *point))(*columns)

        self._batch = batch
        self._one = jax.jit(over_points)
        self._many = jax.jit(jax.vmap(over_points))

    def __call__(self, common: Floats, *columns: Floats) -> Floats:
        count = len(columns[0])
        size = self._batch
        parts = []
        with precision(common.dtype == np.float64):
            for start in range(0, count, size):
                rows = slice(start, start + size) if start + size <= count else np.arange(start, start + size) % count
                parts.append(self._one(common, *(column[rows] for column in columns)))
        arrays = list(map(np.asarray, parts))
        arrays[-1] = arrays[-1][: count - size * (len(parts) - 1)]
        return np.concatenate(arrays)

    def stacked(self, length: int, commons: Floats, *columns: Sequence[Floats]) -> Any:
        """For tiles that each have their own common values, as (tiles, length, ...). It stays spread over the devices.

        Missing points and tiles are zeros. The number of tiles is rounded up, so that few shapes are compiled.
        """
        devices = jax.local_devices()
        unit = len(devices) << max((len(commons) // len(devices)).bit_length() - 3, 0)
        count = -(-len(commons) // unit) * unit
        arrays = [np.resize(commons, (count, commons.shape[1]))]
        for tiles in columns:
            arrays.append(np.zeros((count, length, *tiles[0].shape[1:]), commons.dtype))
            for slot, tile in zip(arrays[-1], tiles, strict=False):
                slot[: len(tile)] = tile
        sharding = NamedSharding(Mesh(np.array(devices), ("tiles",)), PartitionSpec("tiles"))
        with precision(commons.dtype == np.float64):
            return self._many(*jax.device_put(arrays, sharding))


@lru_cache(maxsize=32)
def network_kernels(perceptron: Perceptron, derivatives: Sequence[Orders]) -> tuple[Kernel, Kernel]:
    """A network's jet at each point, and the gradient in the weights of any combination of that jet's entries."""

    def jet(weights: Any, z: Any) -> Any:
        return jnp.stack(list(perceptron.jet(jnp, weights, z, derivatives).values()))

    def combination(weights: Any, z: Any, cotangent: Any) -> Any:
        return jnp.sum(jet(weights, z) * cotangent)

    return Kernel(jet, 512), Kernel(jax.grad(combination), 256)
