"""A range cut into pieces: at every jump, and wherever the spacing that the equations need changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pinnpoint.numerics import Floats, Mask

LEVEL = 4.0  # spacings within this factor share a piece


class Spacing(NamedTuple):
    """Between each two edges, the width of a cell that resolves something. Infinite where nothing is needed."""

    edges: Floats
    widths: Floats

    def at(self, places: Floats) -> Floats:
        return np.concatenate([[np.inf], self.widths, [np.inf]])[np.searchsorted(self.edges, places)]


@dataclass(frozen=True, eq=False)
class Mesh:
    edges: Floats  # rising, with both ends
    is_break: Mask  # for each edge, whether something jumps or has a kink there
    motion: Floats  # the derivatives of the edges by the constants
    widths: Floats  # for each piece, as in `Spacing`

    @property
    def counts(self) -> Floats:
        """How many cells each piece needs."""
        return np.maximum(np.ceil(np.diff(self.edges) / self.widths - 1e-9), 1)

    @property
    def nodes(self) -> Floats:
        """The ends of all those cells."""
        return np.interp(np.arange(self.counts.sum() + 1), np.append(0, np.cumsum(self.counts)), self.edges)

    @property
    def finest(self) -> float:
        """The narrowest cell that is no mere remainder at an end."""
        is_window = self.is_break[:-1] & self.is_break[1:]
        return float(min(self.widths.min(), np.diff(self.edges)[is_window].min(initial=np.inf)))

    def simplified(self, cells: int) -> "Mesh":
        """With one piece between each two breaks, wherever its finest spacing takes no more than so many cells."""
        hard = np.flatnonzero(self.is_break | np.isin(self.edges, self.edges[[0, -1]]))
        is_cheap = np.diff(self.edges[hard]) <= cells * np.minimum.reduceat(self.widths, hard[:-1])
        kept = np.union1d(hard, np.flatnonzero(~np.repeat(is_cheap, np.diff(hard))))
        return Mesh(
            self.edges[kept], self.is_break[kept], self.motion[kept], np.minimum.reduceat(self.widths, kept[:-1])
        )

    @property
    def is_narrow(self) -> bool:
        """Whether it has a jump, or a feature that some tens of even points would miss."""
        return bool(self.is_break.any() or (len(self.widths) > 1 and self.finest < np.ptp(self.edges) / 30))


def rounding(low: float, high: float) -> float:
    """A distance that is sure to take a coordinate to one side of a jump."""
    return 1e-13 * max(abs(low), abs(high), 1e-290)


def join(
    low: float, high: float, breaks: Sequence[tuple[Floats, Floats]], spacings: Sequence[Spacing], constants: int
) -> Mesh:
    """`breaks` holds places, each with a row of its derivatives by the constants."""
    margin = 4 * rounding(low, high)
    places = np.concatenate([np.empty(0), *(own for own, _ in breaks)])
    motion = np.concatenate([np.empty((0, constants)), *(own for _, own in breaks)])
    order = np.argsort(places, kind="stable")
    order = order[(np.diff(places[order], prepend=low) > margin) & (places[order] < high - margin)]
    fixed = np.concatenate([[low], places[order], [high]])

    fine = np.unique(np.clip(np.concatenate([fixed, *(spacing.edges for spacing in spacings)]), low, high))
    middles = (fine[1:] + fine[:-1]) / 2
    widths = np.min([np.full(len(middles), np.inf), *(spacing.at(middles) for spacing in spacings)], axis=0)
    is_fixed = np.isin(fine, fixed)
    levels = np.floor(np.log(np.minimum(widths / (high - low + 1e-300), 1)) / np.log(LEVEL) + 0.25)
    kept = [0]
    for index in np.flatnonzero(is_fixed[1:] | (np.diff(levels, append=0) != 0)) + 1:
        if not is_fixed[index]:
            room = min(fine[index] - fine[kept[-1]], fixed[np.searchsorted(fixed, fine[index])] - fine[index])
            if room < 0.4 * min(widths[index - 1], widths[index]):
                continue
        kept.append(int(index))

    is_break = is_fixed[kept]
    is_break[[0, -1]] = False
    moving = np.zeros((len(kept), constants))
    moving[is_break] = motion[order]
    return Mesh(fine[kept], is_break, moving, np.minimum.reduceat(widths, kept[:-1]))
