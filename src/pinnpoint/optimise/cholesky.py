"""Block Cholesky factors of the damped normal equations.

Patches couple only to their neighbours and are eliminated one by one, the least connected first. What is left at the
end is the Schur complement in the shared unknowns. No matrix is larger than a block.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from scipy.linalg import LinAlgError, get_blas_funcs, get_lapack_funcs

from pinnpoint.numerics import Floats, cut
from pinnpoint.threads import spread

THREADED = 200  # blocks of this size repay a thread each


class Factor:
    def __init__(self, gram: Mapping[tuple[int, int], Floats], damping: float, shared_damping: Floats) -> None:
        """Raises LinAlgError where the damping is too small for the rounding."""
        self._last = last = max(gram)[0]
        self._size = len(gram[0, 0]) if last else 0
        self._shared = len(shared_damping)
        self._order = _elimination_order(tuple(sorted(key for key in gram if key[1] < last)), last)
        rank = {node: k for k, (node, _) in enumerate(self._order)}
        if not self._shared:  # LAPACK refuses empty blocks
            self._order = [(node, later[:-1]) for node, later in self._order[:-1]]
        # Lower blocks (row, column), in Fortran order so that BLAS works in place.
        blocks = {
            (j, i) if rank[i] <= rank[j] else (i, j): np.array(b.T if rank[i] <= rank[j] else b, order="F")
            for (i, j), b in gram.items()
        }
        self._blocks = blocks
        for node, later in self._order:
            self._eliminate(node, later, shared_damping if node == last else damping)

    def _eliminate(self, node: int, later: list[int], damping: Floats | float) -> None:
        blocks, pivot = self._blocks, self._blocks[node, node]
        pivot[np.diag_indices(len(pivot))] += damping
        if get_lapack_funcs("potrf", [pivot])(pivot, lower=1, overwrite_a=1, clean=0)[1]:
            raise LinAlgError
        for i in later:
            divide = get_blas_funcs("trsm", [blocks[i, node]])
            blocks[i, node] = divide(1.0, pivot, blocks[i, node], side=1, lower=1, trans_a=1, overwrite_b=1)

        def update(pair: tuple[int, int]) -> Floats:
            product = (blocks[pair[1], node] @ blocks[pair[0], node].T).T
            return np.subtract(blocks.get(pair, 0.0), product, out=product)

        pairs = [(i, j) for k, i in enumerate(later) for j in later[: k + 1]]
        blocks.update(zip(pairs, (spread if len(pivot) > THREADED else map)(update, pairs), strict=True))

    def solve(self, vector: Floats) -> Floats:
        parts = cut(vector.copy(), [*[self._size] * self._last, self._shared])
        for node, later in self._order:
            parts[node] = _divided(self._blocks[node, node], parts[node], 0)
            for i in later:
                parts[i] -= self._blocks[i, node] @ parts[node]
        return self._back_substitute(parts, self._order)

    def response(self) -> Floats:
        """A column for each shared unknown: a unit change of it, and the change of the weights that best follows."""
        parts: list[Floats] = [*(np.zeros((self._size, self._shared)) for _ in range(self._last)), np.eye(self._shared)]
        return self._back_substitute(parts, self._order[:-1] if self._shared else [])

    def _back_substitute(self, parts: list[Floats], order: list[tuple[int, list[int]]]) -> Floats:
        for node, later in reversed(order):
            rest = parts[node] - sum(self._blocks[i, node].T @ parts[i] for i in later)
            parts[node] = _divided(self._blocks[node, node], rest, 1)
        return np.concatenate(parts)


def _divided(pivot: Floats, part: Floats, transposed: int) -> Floats:
    return get_lapack_funcs("trtrs", [pivot])(pivot, part, lower=1, trans=transposed)[0]


@lru_cache(maxsize=8)
def _elimination_order(links: tuple[tuple[int, int], ...], patches: int) -> list[tuple[int, list[int]]]:
    """Each block in its turn, with the later blocks that it is coupled to by then."""
    neighbours: dict[int, set[int]] = {patch: set() for patch in range(patches)}
    for i, j in links:
        if i != j:
            neighbours[i].add(j)
            neighbours[j].add(i)
    turns = []
    while neighbours:
        node = min(neighbours, key=lambda candidate: len(neighbours[candidate]))
        turns.append((node, around := neighbours.pop(node)))
        for other in around:
            neighbours[other] = (neighbours[other] | around) - {node, other}
    rank = {node: k for k, (node, _) in enumerate(turns)}
    return [*((node, [*sorted(around, key=rank.__getitem__), patches]) for node, around in turns), (patches, [])]
