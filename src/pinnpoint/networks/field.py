"""The states as a function of the coordinates: a network on each patch, scaled and blended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pinnpoint.networks import jets
from pinnpoint.networks.cover import Cover
from pinnpoint.networks.kernels import network_kernels
from pinnpoint.networks.perceptron import Perceptron
from pinnpoint.numerics import Floats, Ints, Orders
from pinnpoint.threads import spread

LARGEST_SHARE = 2048  # points; smaller shares keep all cores busy even with one patch


@dataclass(frozen=True, eq=False)
class Share:
    """One patch's part in some points. All that lies between a network's jet and the field's is linear."""

    patch: int
    sites: Ints  # which of the points
    z: Floats  # their coordinates, scaled to the patch
    mixing: Floats  # (sites or 1, derivatives, derivatives): the window by Leibniz's rule, and the input scaling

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
        shares = []
        for patch, (sites, window) in enumerate(self.cover.windows(points, derivatives, owners)):
            support = self.cover.support(patch)
            stretch = np.prod((2 / support.size) ** np.array(derivatives), axis=1)
            columns = jets.multiply(
                {orders: entry[:, None] for orders, entry in window.items()},
                dict(zip(derivatives, np.diag(stretch), strict=True)),
            )
            z = (points[sites] - support.centre) * 2 / support.size
            whole = Share(patch, sites, z, np.stack(list(columns.values()), axis=1))
            starts = range(0, len(sites), LARGEST_SHARE)
            shares += [whole.take(np.arange(start, min(start + LARGEST_SHARE, len(sites)))) for start in starts]
        return Stencil(len(points), derivatives, shares)

    def jets(self, weights: Floats, stencil: Stencil) -> Floats:
        """The states' derivatives, as (points, derivatives, states)."""
        kernel = network_kernels(self.perceptron, stencil.derivatives)[0]

        def part(share: Share) -> Floats:
            own = np.asarray(kernel(weights[share.patch], share.z)) * self.gains[share.patch]
            own[:, 0] += self.offsets[share.patch]
            return share.mixing @ own

        total = np.zeros((stencil.count, len(stencil.derivatives), self.gains.shape[1]))
        for share, found in zip(stencil.shares, spread(part, stencil.shares), strict=True):
            total[share.sites] += found
        return total

    def gradients(self, weights: Floats, stencil: Stencil, cotangents: Floats) -> list[Any]:
        """For each share, a row for each point: the gradient in the patch's weights of cotangent · jet."""
        kernel = network_kernels(self.perceptron, stencil.derivatives)[1]

        def part(share: Share) -> Any:
            own = share.mixing.transpose(0, 2, 1) @ cotangents[share.sites] * self.gains[share.patch]
            return kernel(weights[share.patch], share.z, own)

        return spread(part, stencil.shares)

    def split(self, weights: Floats, cuts: dict[int, int]) -> tuple["Field", Floats]:
        """Halve some patches. Each half starts as its parent's function, in its own scaled coordinates."""
        cover, parents = self.cover.split(cuts)
        weights = weights[parents]
        for patch, parent in enumerate(parents):
            old, new, first = (
                self.cover.support(parent),
                cover.support(patch),
                self.perceptron.layers(weights[patch])[0],
            )
            first[:, -1] += first[:, :-1] @ (2 * (new.centre - old.centre) / old.size)
            first[:, :-1] *= new.size / old.size
        return replace(self, cover=cover, offsets=self.offsets[parents], gains=self.gains[parents]), weights

    def widen(self, weights: Floats, hidden: Sequence[int], rng: np.random.Generator) -> tuple["Field", Floats]:
        wider = Perceptron((self.perceptron.widths[0], *hidden, self.perceptron.widths[-1]))
        return replace(self, perceptron=wider), np.array([self.perceptron.widen(w, wider, rng) for w in weights])
