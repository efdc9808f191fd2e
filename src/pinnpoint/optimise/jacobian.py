"""A block-sparse Jacobian. A vector of unknowns holds each patch's weights in turn, then the shared unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pinnpoint.numerics import Floats, Ints
from pinnpoint.threads import spread


class Piece(NamedTuple):
    """The derivatives of some rows by one patch's weights."""

    patch: int
    rows: Ints
    matrix: Any  # or, on a device, a stack of matrices and this one's place in it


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
    rows = rows[order]
    pairs = []
    lag = 1
    while (same := np.flatnonzero(rows[lag:] == rows[:-lag])).size:
        pairs.append(np.stack([piece[same], piece[same + lag], position[same], position[same + lag]]))
        lag += 1
    if not pairs:
        return []
    table = np.concatenate(pairs, axis=1)
    table = table[:, np.lexsort(table[1::-1])]
    groups = np.split(table, 1 + np.flatnonzero(np.diff(table[:2]).any(axis=0)), axis=1)
    return [Overlap(int(group[0, 0]), int(group[1, 0]), group[2], group[3]) for group in groups]


class Gram(dict[tuple[int, int], Any]):
    """The non-zero blocks (i, j) of JᵀJ with i <= j. The shared unknowns are the last block."""

    def __init__(self, members: Sequence[Ints] | Ints) -> None:
        self.members = members  # the patches in each of the others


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
        return self.pieces[0].matrix.dtype if self.pieces else np.float64

    def traces(self) -> Floats:
        """Of each patch's block of JᵀJ, roughly."""
        squares = [8 * float(np.sum(piece.matrix[::8] ** 2)) for piece in self.pieces]
        return np.bincount([piece.patch for piece in self.pieces], squares).astype(float)

    def dot(self, step: Floats) -> Floats:
        """J v, for a vector or for several as columns."""
        count = self.patches * self.size
        result = self.shared @ step[count:]
        self._forward(step[:count].reshape(self.patches, self.size, *step.shape[1:]).astype(self.precision), result)
        return result

    def transpose_dot(self, rows: Floats) -> Floats:
        local = self._backward(rows).reshape(self.patches * self.size, *rows.shape[1:])
        return np.concatenate([local, self.shared.T @ rows])

    def gram(self) -> Gram:
        gram = self._patch_blocks()
        corner = self.shared.T @ self.shared
        last = len(gram.members)
        norms = np.sqrt(np.diag(corner)) + 1e-300
        # Constants may be of any size, so their columns are scaled before they are rounded.
        mixed = self._backward(self.shared / norms) * norms
        gram.update({(i, last): np.concatenate(mixed[members]) for i, members in enumerate(gram.members)})
        gram[last, last] = corner
        return gram

    def _forward(self, local: Floats, into: Floats) -> None:
        for piece, part in zip(self.pieces, spread(lambda p: p.matrix @ local[p.patch], self.pieces), strict=True):
            into[piece.rows] += part

    def _backward(self, rows: Floats) -> Floats:
        local = np.zeros((self.patches, self.size, *rows.shape[1:]))
        own = rows.astype(self.precision, copy=False)
        for piece, part in zip(self.pieces, spread(lambda p: p.matrix.T @ own[p.rows], self.pieces), strict=True):
            local[piece.patch] += part
        return local

    def _patch_blocks(self) -> Gram:
        pieces = self.pieces
        own: dict[tuple[int, int], list[Floats]] = {(patch, patch): [] for patch in range(self.patches)}
        between: dict[tuple[int, int], list[Overlap]] = {}
        for piece in pieces:
            own[piece.patch, piece.patch].append(piece.matrix)
        for first, second, *rows in self.overlaps:
            is_reversed = pieces[first].patch > pieces[second].patch
            overlap = Overlap(second, first, *rows[::-1]) if is_reversed else Overlap(first, second, *rows)
            between.setdefault((pieces[overlap.first].patch, pieces[overlap.second].patch), []).append(overlap)

        def block(key: tuple[int, int]) -> Floats:
            total = np.zeros((self.size, self.size), self.precision)
            found = between.get(key)
            if found:
                left = np.concatenate([pieces[o.first].matrix[o.in_first] for o in found])
                right = np.concatenate([pieces[o.second].matrix[o.in_second] for o in found])
                total = left.T @ right
                total = total + total.T if key in own else total
            for matrix in own.get(key, ()):
                total += matrix.T @ matrix
            return total

        gram = Gram(np.arange(self.patches)[:, None])
        keys = list(own | between)
        gram.update(zip(keys, spread(block, keys), strict=True))
        return gram
