"""The nodes in space of the method of lines: even within each piece, with a node on either side of every jump."""

from math import factorial

import numpy as np

from pinnpoint.numerics import Floats, Ints
from pinnpoint.problem.mesh import Mesh, rounding

STENCIL = 5  # nodes, for fourth-order differences
COARSEST = 64  # intervals across the domain
PER_CELL = 6  # intervals in each cell that a feature needs, on the coarsest grid


class Grid:
    """Copies of the solution for changed constants each have their own nodes, since a jump may move with those.

    Arrays of nodes are in the order of storage. Around a ring, that takes them alternately from both ends, so that
    neighbours stay close and the Jacobian stays banded.
    """

    def __init__(self, mesh: Mesh, intervals: int, is_periodic: bool, changes: Floats) -> None:
        """`changes` has a row of changes of the constants for each copy."""
        shares = np.diff(mesh.edges) / (mesh.edges[-1] - mesh.edges[0])
        coarsest = np.maximum(np.ceil(COARSEST * shares), PER_CELL * mesh.counts)
        self._is_ring = is_periodic and len(shares) == 1
        self._intervals = np.maximum(np.round(coarsest * intervals / COARSEST), STENCIL + 1).astype(int)
        self._first = np.append(0, np.cumsum(self._intervals + (not self._is_ring)))
        self._edges = mesh.edges + (changes if mesh.motion.any() else changes[:1]) @ mesh.motion.T
        self._gaps = np.diff(self._edges) / self._intervals

        count = self._first[-1]
        order = np.arange(count)
        if is_periodic:
            order = np.column_stack([order, order[::-1]]).ravel()[:count]
        self._stored = np.argsort(order)
        pieces = np.searchsorted(self._first, order, "right") - 1
        along = order - self._first[pieces]
        self.nodes = self._edges[:, pieces] + self._gaps[:, pieces] * along
        if not self._is_ring:
            margin = rounding(mesh.edges[0], mesh.edges[-1])
            self.nodes = np.clip(self.nodes, self._edges[:, pieces] + margin, self._edges[:, pieces + 1] - margin)
        self.near, self.weights = self._stencils(pieces, along[None].astype(float))

        # The two nodes at each inner edge, and how far apart in storage two nodes may be that act on each other.
        joints = self._first[1:] if is_periodic and not self._is_ring else self._first[1:-1]
        self.joints = self._stored[np.array([joints - 1, joints % count])]
        self.reach = STENCIL - 1 if not len(joints) else (2 * STENCIL - 1) * (1 + is_periodic)

    def around(self, places: Floats) -> tuple[Ints, Floats]:
        """The nodes around each place, and their weights as (order of derivative, copies, places, nodes)."""
        places, position = np.unique(places, return_inverse=True)
        pieces = np.clip(np.searchsorted(self._edges[0], places, "right") - 1, 0, len(self._intervals) - 1)
        nodes, weights = self._stencils(pieces, (places - self._edges[:, pieces]) / self._gaps[:, pieces])
        return nodes[position], weights[:, :, position]

    def join(self, values: Floats) -> None:
        """Give both nodes at each inner edge the value at which the derivatives on both sides agree."""
        left, right = self.joints
        on_left = self.weights[1][:, left]
        on_right = self.weights[1][:, right]
        from_left = np.vecdot(values[:, self.near[left, :-1]], on_left[..., :-1])
        from_right = np.vecdot(values[:, self.near[right, 1:]], on_right[..., 1:])
        values[:, left] = values[:, right] = (from_right - from_left) / (on_left[..., -1] - on_right[..., 0])

    def _stencils(self, pieces: Ints, along: Floats) -> tuple[Ints, Floats]:
        first = np.round(along[0]).astype(int) - STENCIL // 2
        if not self._is_ring:
            first = np.clip(first, 0, self._intervals[pieces] + 1 - STENCIL)
        near = first[:, None] + np.arange(STENCIL)
        taylor = (near - along[..., None])[..., None] ** np.arange(STENCIL) / [factorial(k) for k in range(STENCIL)]
        weights = np.moveaxis(np.linalg.inv(taylor), 2, 0)
        scales = self._gaps[:, pieces, None] ** np.arange(STENCIL)[:, None, None, None]
        return self._stored[(self._first[pieces, None] + near) % self._first[-1]], weights / scales
