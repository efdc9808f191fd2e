"""Block Cholesky factors of the damped normal equations.

Patches couple only to their neighbours and are eliminated one by one, the least connected first, and of those the one
that couples the fewest others. What is left at the end is the Schur complement in the shared unknowns. No matrix is
larger than a block.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, get_blas_funcs, get_lapack_funcs

from pinnpoint.halting import check_overdue
from pinnpoint.numerics import Floats
from pinnpoint.optimise.jacobian import Gram
from pinnpoint.threads import spread

THREADED = 200  # blocks of this size repay a thread each


class Factor:
    def __init__(self, gram: Gram, damping: float, shared_damping: Floats) -> None:
        """Raises LinAlgError where the damping is too small for the rounding."""
        last = len(gram.members)
        self._shared = len(shared_damping)
        size = len(gram[0, 0]) // len(gram.members[0]) if last else 0
        self._entries = [(size * members[:, None] + np.arange(size)).ravel() for members in gram.members]
        self._count = sum(map(len, self._entries))
        self._entries.append(self._count + np.arange(self._shared))
        self._order = _elimination_order(tuple(sorted(key for key in gram if key[1] < last)), last)
        rank = {node: k for k, (node, _) in enumerate(self._order)}
        if not self._shared:  # LAPACK refuses empty blocks
            self._order = [(node, later[:-1]) for node, later in self._order[:-1]]
        # Upper blocks in the order of elimination. They are replaced as it goes on, never changed.
        self._blocks = {
            (i, j) if rank[i] <= rank[j] else (j, i): b if rank[i] <= rank[j] else b.T for (i, j), b in gram.items()
        }
        for node, later in self._order:
            check_overdue()
            self._eliminate(node, later, shared_damping if node == last else damping)

    def _eliminate(self, node: int, later: list[int], damping: Floats | float) -> None:
        blocks = self._blocks
        blocks[node, node] = pivot = _root(blocks[node, node], damping)
        for i in later:
            blocks[node, i] = _divided(pivot, blocks[node, i], False)

        def update(pair: tuple[int, int]) -> Any:
            product = blocks[node, pair[0]].T @ blocks[node, pair[1]]
            if isinstance(product, np.ndarray):
                return np.subtract(blocks.get(pair, 0), product, out=product)
            return blocks.get(pair, 0) - product

        pairs = [(i, j) for k, i in enumerate(later) for j in later[k:]]
        is_threaded = isinstance(pivot, np.ndarray) and len(pivot) > THREADED
        blocks.update(zip(pairs, (spread if is_threaded else map)(update, pairs), strict=True))

    def solve(self, vector: Floats) -> Floats:
        parts = [vector[entries] for entries in self._entries]
        for node, later in self._order:
            pivot = self._blocks[node, node]
            parts[node] = _divided(pivot, parts[node].astype(pivot.dtype), False)
            for i in later:
                parts[i] = parts[i] - self._blocks[node, i].T @ parts[node]
        return self._back_substitute(parts, self._order)

    def response(self) -> Floats:
        """A column for each shared unknown: a unit change of it, and the change of the weights that best follows."""
        parts = [*(np.zeros((len(entries), self._shared)) for entries in self._entries[:-1]), np.eye(self._shared)]
        return self._back_substitute(parts, self._order[:-1] if self._shared else [])

    def _back_substitute(self, parts: list[Any], order: list[tuple[int, list[int]]]) -> Floats:
        for node, later in reversed(order):
            pivot = self._blocks[node, node]
            rest = parts[node] - sum(self._blocks[node, i] @ parts[i] for i in later)
            parts[node] = _divided(pivot, rest.astype(pivot.dtype), True)
        solved = np.empty((self._count + self._shared, *parts[-1].shape[1:]))
        for entries, part in zip(self._entries, parts, strict=True):
            solved[entries] = part
        return solved


def _root(block: Any, damping: Floats | float) -> Any:
    """The lower Cholesky factor of a damped block, where that block lies."""
    if isinstance(block, np.ndarray):
        block = block.copy().T
        block[np.diag_indices(len(block))] += damping
        root, has_failed = get_lapack_funcs("potrf", [block])(block, lower=1, overwrite_a=1, clean=0)
    else:
        xp = block.__array_namespace__()
        root = xp.linalg.cholesky(block + damping * xp.eye(len(block), dtype=block.dtype))
        has_failed = not xp.isfinite(root[-1, -1])
    if has_failed:
        raise LinAlgError
    return root


def _divided(root: Any, right: Any, is_transposed: bool) -> Any:
    """The inverse of a factor, or of its transpose, times a vector or a matrix."""
    if not isinstance(root, np.ndarray):
        from jax.scipy.linalg import solve_triangular

        return solve_triangular(root, right, trans=int(is_transposed), lower=True)
    if right.ndim == 1:
        return get_blas_funcs("trsv", [root, right])(root, right, lower=1, trans=is_transposed)
    # BLAS reads a matrix by columns, so it is given the transposed problem.
    return get_blas_funcs("trsm", [root, right])(1.0, root, right.T, side=1, lower=1, trans_a=not is_transposed).T


@lru_cache(maxsize=8)
def _elimination_order(links: tuple[tuple[int, int], ...], patches: int) -> list[tuple[int, list[int]]]:
    """Each block in its turn, with the later blocks that it is coupled to by then."""
    neighbours: dict[int, set[int]] = {patch: set() for patch in range(patches)}
    for i, j in links:
        if i != j:
            neighbours[i].add(j)
            neighbours[j].add(i)

    def fill(node: int) -> int:
        return sum(len(neighbours[node] - neighbours[other]) for other in neighbours[node])

    turns = []
    while neighbours:
        least = min(map(len, neighbours.values()))
        node = min((node for node, around in neighbours.items() if len(around) == least), key=fill)
        around = neighbours.pop(node)
        turns.append((node, around))
        for other in around:
            neighbours[other] = (neighbours[other] | around) - {node, other}
    rank = {node: k for k, (node, _) in enumerate(turns)}
    return [*((node, [*sorted(around, key=rank.__getitem__), patches]) for node, around in turns), (patches, [])]
