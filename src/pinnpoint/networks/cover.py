"""How a domain is split into patches. This is the only place where PINN, FBPINN and X-PINN differ.

PINN is one cell. FBPINN widens each cell so that they overlap, and blends them by windows. X-PINN leaves the cells
disjoint, and ties them at interfaces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from pinnpoint.bases import jets
from pinnpoint.data.domain import Box
from pinnpoint.numerics import Floats, Ints, Orders


@dataclass(frozen=True, eq=False)
class Interface:
    """Two faces on which the solution must agree. They are one and the same, but for a periodic edge."""

    axis: int
    faces: tuple[Box, Box]
    patches: tuple[int, int] | None  # None where windows decide who speaks

    def facing(self, points: Floats) -> Floats:
        """The points of the second face that lie opposite some of the first."""
        return np.where(np.arange(points.shape[1]) == self.axis, self.faces[1].low, points)


@dataclass(frozen=True, eq=False)
class Cover:
    domain: Box
    cells: tuple[Box, ...]  # they tile the domain
    overlap: float = 1.0  # a patch's width over its cell's
    periodic: tuple[int, ...] = ()
    overlaps: tuple[float, ...] = ()  # each patch's own, where they differ

    @classmethod
    def grid(cls, domain: Box, counts: Sequence[int], overlap: float = 1.0, periodic: tuple[int, ...] = ()) -> "Cover":
        edges = [np.linspace(low, high, n + 1) for low, high, n in zip(domain.low, domain.high, counts, strict=True)]
        return cls(domain, _cells(edges), overlap, periodic)

    def cut_at(self, cuts: Sequence[Sequence[float]]) -> "Cover":
        """The same domain with other cells: it is cut at these places along each axis."""
        ends = zip(self.domain.low, self.domain.high, cuts, strict=True)
        return replace(self, cells=_cells([np.array([low, *places, high]) for low, high, places in ends]))

    def with_empty_overlap(self, overlap: float, points: Floats) -> "Cover":
        """Another overlap for the cells that hold none of the points. A point on a cut counts for neither side."""
        inside = np.array([cell.contains(points) for cell in self.cells])
        holds = inside[:, inside.sum(axis=0) == 1].any(axis=1)
        return replace(self, overlaps=tuple(np.where(holds, self.overlap, overlap).tolist()))

    def __len__(self) -> int:
        return len(self.cells)

    def support(self, patch: int) -> Box:
        cell = self.cells[patch]
        overlap = self.overlaps[patch] if self.overlaps else self.overlap
        return Box(cell.centre - overlap * cell.size / 2, cell.centre + overlap * cell.size / 2)

    def owners(self, points: Floats) -> Ints:
        """The cell that holds each point."""
        columns = np.ascontiguousarray(points.T)
        reach = np.empty((len(self), len(points)))
        for row, cell in zip(reach, self.cells, strict=True):
            np.max(np.abs(columns - cell.centre[:, None]) / cell.size[:, None], axis=0, out=row)
        return np.argmin(reach, axis=0)

    def windows(
        self, points: Floats, derivatives: Sequence[Orders], owners: Ints | None = None
    ) -> list[tuple[Ints, jets.Jet]]:
        """For each patch, the points at which it counts, and its window's jet there. The windows sum to one.

        On an interface two disjoint patches could speak; `owners` picks one, or leaves it open with -1.
        """
        if self.overlap == 1:
            owners = np.full(len(points), -1) if owners is None else owners.copy()
            owners[owners < 0] = self.owners(points[owners < 0])
            one = {orders: np.array([float(not any(orders))]) for orders in derivatives}
            return [(np.flatnonzero(owners == patch), one) for patch in range(len(self))]
        bumps = [_bump(self.support(patch), points, derivatives) for patch in range(len(self))]
        total = {orders: np.zeros(len(points)) for orders in derivatives}
        for inside, bump in bumps:
            for orders in derivatives:
                total[orders][inside] += bump[orders]
        return [(inside, jets.divide(bump, {o: total[o][inside] for o in total})) for inside, bump in bumps]

    def interfaces(self) -> Iterator[Interface]:
        domain = self.domain
        cells = self.cells if self.overlap == 1 else (domain,)
        for (i, below), (j, above) in product(enumerate(cells), repeat=2):
            common = below.intersect(above)
            for axis, (end, start) in enumerate(zip(below.high, above.low, strict=True)):
                wraps = axis in self.periodic and end == domain.high[axis] and start == domain.low[axis]
                if (end == start or wraps) and np.delete(common.size > domain.tolerance, axis).all():
                    faces = common.between(axis, end, end), common.between(axis, start, start)
                    yield Interface(axis, faces, (i, j) if self.overlap == 1 else None)

    def split(self, cuts: dict[int, int]) -> tuple["Cover", list[int]]:
        """Halve some patches, each along an axis. Also gives each new patch's parent."""
        cells = []
        parents = []
        for patch, cell in enumerate(self.cells):
            axis = cuts.get(patch)
            if axis is None:
                parts = [cell]
            else:
                ends = cell.low[axis], cell.centre[axis], cell.high[axis]
                parts = [cell.between(axis, low, high) for low, high in pairwise(ends)]
            cells += parts
            parents += [patch] * len(parts)
        overlaps = tuple(self.overlaps[parent] for parent in parents if self.overlaps)
        return replace(self, cells=tuple(cells), overlaps=overlaps), parents


def _cells(edges: Sequence[Floats]) -> tuple[Box, ...]:
    return tuple(Box(*np.array(ends).T) for ends in product(*map(pairwise, edges)))


def _bump(support: Box, points: Floats, derivatives: Sequence[Orders]) -> tuple[Ints, jets.Jet]:
    """The cosine window (1 + cos θ)² / 4 along each axis, written as cos⁴(θ / 2) to stay exact near its ends."""
    inside = np.flatnonzero(np.all((points > support.low) & (points < support.high), axis=1))
    rate = np.pi / support.size
    angles = (points[inside] - support.centre) * rate
    root = {o: np.prod(rate**o * np.cos(angles + np.pi / 2 * np.array(o)), axis=1) for o in derivatives}
    square = jets.multiply(root, root)
    return inside, jets.multiply(square, square)
