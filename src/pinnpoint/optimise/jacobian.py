"""A block-sparse Jacobian. A vector of unknowns holds each patch's weights in turn, then the shared unknowns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pinnpoint.numerics import Floats, Ints
from pinnpoint.threads import spread


class Piece(NamedTuple):
    """The derivatives of some rows by one patch's weights. The matrix stays on the device that made it."""

    patch: int
    rows: Ints
    matrix: Any


class Overlap(NamedTuple):
    """Where two pieces hold the same rows."""

    first: int
    second: int
    in_first: Ints
    in_second: Ints


def find_overlaps(rows_of_pieces: Sequence[Ints]) -> list[Overlap]:
    if not rows_of_pieces:
        return []
    rows = np.concatenate(rows_of_pieces)
    order = np.argsort(rows, kind="stable")
    piece = np.repeat(np.arange(len(rows_of_pieces)), [len(r) for r in rows_of_pieces])[order]
    position = np.concatenate([np.arange(len(r)) for r in rows_of_pieces])[order]
    rows, pairs, lag = rows[order], [], 1
    while (same := np.flatnonzero(rows[lag:] == rows[:-lag])).size:
        pairs.append(np.stack([piece[same], piece[same + lag], position[same], position[same + lag]]))
        lag += 1
    if not pairs:
        return []
    table = np.concatenate(pairs, axis=1)
    table = table[:, np.lexsort(table[1::-1])]
    groups = np.split(table, 1 + np.flatnonzero(np.diff(table[:2]).any(axis=0)), axis=1)
    return [Overlap(int(group[0, 0]), int(group[1, 0]), group[2], group[3]) for group in groups]


@dataclass(frozen=True)
class Jacobian:
    shared: Floats  # every row, by the shared unknowns
    pieces: Sequence[Piece] = ()
    overlaps: Sequence[Overlap] = ()
    patches: int = 0
    size: int = 0  # weights in a patch

    @property
    def precision(self) -> Any:
        """Of the pieces. Whatever they multiply is rounded to it, or they would be copied."""
        return self.pieces[0].matrix.dtype if self.pieces else float

    def dot(self, step: Floats) -> Floats:
        """J v, for a vector or for several as columns."""
        count = self.patches * self.size
        local = step[:count].reshape(self.patches, self.size, *step.shape[1:]).astype(self.precision)
        result = self.shared @ step[count:]
        for piece, part in zip(self.pieces, self._each(lambda p: p.matrix @ local[p.patch], self.pieces), strict=True):
            result[piece.rows] += part
        return result

    def transpose_dot(self, rows: Floats) -> Floats:
        local, own = np.zeros((self.patches, self.size, *rows.shape[1:])), rows.astype(self.precision)
        for piece, part in zip(self.pieces, self._each(lambda p: p.matrix.T @ own[p.rows], self.pieces), strict=True):
            local[piece.patch] += part
        return np.concatenate([local.reshape(-1, *rows.shape[1:]), self.shared.T @ rows])

    def gram(self) -> dict[tuple[int, int], Floats]:
        """The non-zero blocks (i, j) of JᵀJ with i <= j. The shared unknowns are the last block."""
        last, pieces = self.patches, self.pieces
        blocks: dict[tuple[int, int], Floats] = {}
        blocks |= {(patch, patch): np.zeros((self.size, self.size), self.precision) for patch in range(last)}
        blocks |= {(patch, last): np.zeros((self.size, self.shared.shape[1])) for patch in range(last)}
        blocks[last, last] = self.shared.T @ self.shared

        def add(i: int, j: int, product: Floats) -> None:
            key, product = ((i, j), product) if i <= j else ((j, i), product.T)
            blocks[key] = blocks[key] + product if key in blocks else product

        for piece, product in zip(pieces, self._each(lambda p: p.matrix.T @ p.matrix, pieces), strict=True):
            blocks[piece.patch, piece.patch] += product
        # Constants may be of any size, so their columns are scaled before they are rounded.
        norms = np.sqrt(np.diag(blocks[last, last])) + 1e-300
        shared = (self.shared / norms).astype(self.precision)
        for piece, product in zip(pieces, self._each(lambda p: p.matrix.T @ shared[p.rows], pieces), strict=True):
            blocks[piece.patch, last] += product * norms
        between: dict[tuple[int, int], list[Overlap]] = {}
        for overlap in self.overlaps:
            between.setdefault((pieces[overlap.first].patch, pieces[overlap.second].patch), []).append(overlap)

        def cross(found: list[Overlap]) -> Any:
            return sum(pieces[o.first].matrix[o.in_first].T @ pieces[o.second].matrix[o.in_second] for o in found)

        for (i, j), product in zip(between, self._each(cross, list(between.values())), strict=True):
            add(i, j, product + product.T if i == j else product)
        return blocks

    def _each(self, work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Floats]:
        if all(isinstance(piece.matrix, np.ndarray) for piece in self.pieces[:1]):
            return spread(work, tasks)
        # A device queues the products itself, and this thread is the one that has 64-bit floats switched on.
        return [np.array(queued) for queued in list(map(work, tasks))]
