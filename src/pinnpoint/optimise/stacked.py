"""The Jacobian of stacked patches. It, its Gram matrix and their factors stay on the devices; only vectors leave."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pinnpoint.numerics import Floats, Ints
from pinnpoint.optimise.jacobian import Gram, Jacobian


class StackedJacobian(Jacobian):
    """Each piece's matrix is a stack of tiles, and its place in that stack."""

    @property
    def precision(self) -> Any:
        return self._stack.dtype

    def traces(self) -> Floats:
        squares = np.asarray(jnp.sum(self._stack**2, axis=(1, 2)))
        return np.bincount(self._patches, squares)[: self.patches].astype(float)

    def _forward(self, local: Floats, into: Floats) -> None:
        parts = np.asarray(jnp.einsum("tnp,tp...->tn...", self._stack, local[self._patches % self.patches]))
        for piece, slot in zip(self.pieces, self._slots, strict=True):
            into[piece.rows] += parts[slot, : len(piece.rows)]

    def _backward(self, rows: Floats) -> Floats:
        tiles = np.zeros((*self._stack.shape[:2], *rows.shape[1:]), self.precision)
        for piece, slot in zip(self.pieces, self._slots, strict=True):
            tiles[slot, : len(piece.rows)] = rows[piece.rows]
        return np.asarray(_products(self._stack, tiles, self._patches, self.patches), float)

    def _patch_blocks(self) -> Gram:
        """Neighbouring patches are joined into a chain of a few large blocks, which is what a device is good at."""
        own = _products(self._stack, self._stack, self._patches, self.patches)
        ends, crossed = self._crossed()
        links = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(self.patches,) * 2).tocsr()
        order = reverse_cuthill_mckee(links)
        place = np.argsort(order)
        width = max(int(np.abs(np.diff(place[ends])).max(initial=0)), min(4, self.patches))
        gram = Gram([order[start : start + width] for start in range(0, self.patches, width)])
        rows, columns = (np.concatenate([place, *place[ends].T[::step]]) for step in (1, -1))
        band = _banded(own, crossed, rows, columns, len(gram.members), width)
        for i, members in enumerate(gram.members):
            for j in range(i, min(i + 2, len(gram.members))):
                gram[i, j] = band[i, j - i, : len(members) * self.size, : len(gram.members[j]) * self.size]
        return gram

    def _crossed(self) -> tuple[Ints, Any]:
        """For each overlap, its two patches and the product of its rows."""
        if not self.overlaps:
            return np.zeros((0, 2), int), jnp.zeros((0, self.size, self.size), self.precision)
        count = 1 << (len(self.overlaps) - 1).bit_length()  # so that few shapes are compiled
        length = self._stack.shape[1]
        tiles = np.zeros((2, count), int)
        positions = np.full((2, count, length), length)
        for k, overlap in enumerate(self.overlaps):
            tiles[:, k] = self._slots[[overlap.first, overlap.second]]
            positions[:, k, : len(overlap.in_first)] = overlap.in_first, overlap.in_second
        ends, link = np.unique(self._patches[tiles[:, : len(self.overlaps)]].T, axis=0, return_inverse=True)
        first, second = self._stack.at[tiles[..., None], positions].get(mode="fill", fill_value=0)
        return ends, _products(first, second, np.resize(link, count), len(ends))

    @cached_property
    def _stacks(self) -> Sequence[Any]:
        return list({id(piece.matrix[0]): piece.matrix[0] for piece in self.pieces}.values())

    @cached_property
    def _stack(self) -> Any:
        return jnp.concatenate(self._stacks)

    @cached_property
    def _slots(self) -> Ints:
        starts = dict(zip(map(id, self._stacks), np.cumsum([0, *map(len, self._stacks)]), strict=False))
        return np.array([starts[id(stack)] + index for _, _, (stack, index) in self.pieces])

    @cached_property
    def _patches(self) -> Ints:
        """Of each tile. One that no piece uses is past the last, and drops out of sums."""
        patches = np.full(len(self._stack), self.patches)
        patches[self._slots] = [piece.patch for piece in self.pieces]
        return patches


@partial(jax.jit, static_argnums=3)
def _products(left: Any, right: Any, groups: Any, count: int) -> Any:
    return jax.ops.segment_sum(jnp.einsum("tnp,tn...->tp...", left, right), groups, count)


@partial(jax.jit, static_argnums=(4, 5))
def _banded(own: Any, crossed: Any, rows: Any, columns: Any, count: int, width: int) -> Any:
    """For each link of the chain, its block and that which ties it to the next."""
    size = own.shape[1]
    blocks = jnp.concatenate([own, crossed, crossed.mT])
    ahead = columns // width - rows // width
    places = rows // width, jnp.where(ahead < 0, 2, ahead), rows % width, slice(None), columns % width
    band = jnp.zeros((count, 2, width, size, width, size), own.dtype).at[places].add(blocks, mode="drop")
    return band.reshape(count, 2, width * size, width * size)
