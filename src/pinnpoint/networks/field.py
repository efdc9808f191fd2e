"""The states as a function of the coordinates: a network on each patch, scaled and blended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from pinnpoint.bases import jets
from pinnpoint.bases.perceptron import Perceptron
from pinnpoint.halting import check_overdue
from pinnpoint.networks.cover import Cover
from pinnpoint.networks.runtime import engage
from pinnpoint.numerics import Floats, Ints, Orders
from pinnpoint.threads import spread

LARGEST_SHARE = 2048  # points; smaller shares keep all cores busy even with one patch
TILE = 256  # points of a share, where patches are stacked
WORTH_THREADS = 500  # points in a share; on fewer, NumPy's threads only wait for each other


@dataclass(frozen=True, eq=False)
class Share:
    """One patch's part in some points. All that lies between a network's jet and the field's is linear."""

    patch: int
    sites: Ints  # which of the points
    z: Floats  # their coordinates, scaled to the patch
    mixing: Floats  # (sites or 1, derivatives, derivatives): the window by Leibniz's rule, and the input scaling

    def mixed(self, jet: Floats, is_transposed: bool = False) -> Floats:
        if len(self.mixing) == 1 and not np.tril(self.mixing[0], -1).any():  # no window, so only the scaling
            return jet * np.diag(self.mixing[0])[:, None]
        return (self.mixing.mT if is_transposed else self.mixing) @ jet

    def take(self, chosen: Ints) -> "Share":
        mixing = self.mixing if len(self.mixing) == 1 else self.mixing[chosen]
        return Share(self.patch, self.sites[chosen], self.z[chosen], mixing)


@dataclass(frozen=True, eq=False)
class Stencil:
    count: int
    derivatives: tuple[Orders, ...]
    shares: list[Share]


@dataclass(frozen=True, eq=False)
class Field:
    cover: Cover
    perceptron: Perceptron
    offsets: Floats  # (patches, states): a state is offset + gain * output
    gains: Floats

    def stencil(self, points: Floats, derivatives: tuple[Orders, ...], owners: Ints | None = None) -> Stencil:
        check_overdue()
        shares = []
        most = TILE if self.is_stacked else LARGEST_SHARE
        for patch, (sites, window) in enumerate(self.cover.windows(points, derivatives, owners)):
            support = self.cover.support(patch)
            stretch = np.prod((2 / support.size) ** np.array(derivatives), axis=1)
            columns = jets.multiply(
                {orders: entry[:, None] for orders, entry in window.items()},
                dict(zip(derivatives, np.diag(stretch), strict=True)),
            )
            z = (points[sites] - support.centre) * 2 / support.size
            whole = Share(patch, sites, z, np.stack(list(columns.values()), axis=1))
            starts = range(0, len(sites), most)
            shares += [whole.take(np.arange(start, min(start + most, len(sites)))) for start in starts]
        return Stencil(len(points), derivatives, shares)

    @property
    def kernels(self) -> ModuleType | None:
        """JAX's compiled kernels, where they repay their cost: in training a large field. All else runs in NumPy."""
        is_worth = len(self.cover.domain.low) > 1 and engage(len(self.cover) * self.perceptron.size)
        return import_module("pinnpoint.networks.kernels") if is_worth else None

    @property
    def is_stacked(self) -> bool:
        return bool(self.kernels and self.kernels.is_stacked())

    def jets(self, weights: Floats, stencil: Stencil) -> Floats:
        """The states' derivatives, as (points, derivatives, states)."""
        check_overdue()
        shares = stencil.shares

        def in_numpy(own: Floats, z: Floats) -> Floats:
            return np.stack(np.broadcast_arrays(*self.perceptron.jet(np, own, z, stencil.derivatives).values()), axis=1)

        kernel: Any = self._compiled(stencil, 0) or in_numpy
        if self.is_stacked:
            stack = np.asarray(kernel.stacked(TILE, weights[[s.patch for s in shares]], [s.z for s in shares]))
            outputs = [tile[: len(share.z)] for tile, share in zip(stack, shares, strict=False)]
        else:
            outputs = self._each(lambda share: kernel(weights[share.patch], share.z), shares)
        total = np.zeros((stencil.count, len(stencil.derivatives), self.gains.shape[1]))
        for share, output in zip(shares, outputs, strict=True):
            own = output * self.gains[share.patch]
            own[:, 0] += self.offsets[share.patch]
            total[share.sites] += share.mixed(own)
        return total

    def gradients(self, weights: Floats, stencil: Stencil, cotangents: Floats) -> list[Any]:
        """For each share, a row for each point: the gradient in the patch's weights of cotangent · jet."""
        shares = stencil.shares

        def pulled(share: Share) -> Floats:
            return (share.mixed(cotangents[share.sites], True) * self.gains[share.patch]).astype(weights.dtype)

        def in_numpy(own: Floats, z: Floats, pull: Floats) -> Floats:
            return self.perceptron.gradients(own, z, dict(zip(stencil.derivatives, pull.swapaxes(0, 1), strict=True)))

        kernel: Any = self._compiled(stencil, 1) or in_numpy
        if self.is_stacked:
            columns = [share.z for share in shares], [*map(pulled, shares)]
            stack = kernel.stacked(TILE, weights[[share.patch for share in shares]], *columns)
            return [(stack, index) for index in range(len(shares))]
        return self._each(lambda s: kernel(weights[s.patch], s.z.astype(weights.dtype), pulled(s)), shares)

    def _compiled(self, stencil: Stencil, which: int) -> Any:
        """Values alone are too little work to compile for, unless they must join a stack."""
        if self.kernels and (len(stencil.derivatives) > 1 or self.is_stacked):
            return self.kernels.network_kernels(self.perceptron, stencil.derivatives)[which]
        return None

    def _each(self, work: Callable[[Share], Floats], shares: list[Share]) -> list[Floats]:
        is_large = self.kernels or sum(len(share.z) for share in shares) > WORTH_THREADS * len(shares)
        return spread(work, shares) if is_large else list(map(work, shares))

    def split(self, weights: Floats, cuts: dict[int, int]) -> tuple["Field", Floats]:
        """Halve some patches. Each half starts as its parent's function, in its own scaled coordinates."""
        cover, parents = self.cover.split(cuts)
        weights = weights[parents]
        for patch, parent in enumerate(parents):
            old = self.cover.support(parent)
            new = cover.support(patch)
            first = self.perceptron.layers(weights[patch])[0]
            first[:, -1] += first[:, :-1] @ (2 * (new.centre - old.centre) / old.size)
            first[:, :-1] *= new.size / old.size
        return replace(self, cover=cover, offsets=self.offsets[parents], gains=self.gains[parents]), weights

    def widen(self, weights: Floats, hidden: Sequence[int], rng: np.random.Generator) -> tuple["Field", Floats]:
        wider = Perceptron((self.perceptron.widths[0], *hidden, self.perceptron.widths[-1]))
        return replace(self, perceptron=wider), np.array([self.perceptron.widen(w, wider, rng) for w in weights])
