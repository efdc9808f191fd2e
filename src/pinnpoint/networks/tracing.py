"""Collocation as one function that JAX can trace, for optimisers that take many cheap steps.

It joins the same terms, stencils and compiled expressions as `Collocation`, whose calls through NumPy would cost more
than such a step.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pinnpoint.networks.field import Field, Stencil
from pinnpoint.networks.residuals import Collocation
from pinnpoint.networks.runtime import engage
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.pointwise import compiled

PADDING = 0.25  # the most that a batch is padded by, as a share of the points


def traced_loss(objective: Objective) -> Callable[[Any], Any]:
    """The sum of squares of an objective whose parts are collocations."""
    engage()
    parts = [_traced(part) for part in objective.parts if isinstance(part, Collocation)]
    return lambda x: sum(part(*view) for part, view in zip(parts, objective.views(x), strict=True))


def _traced(collocation: Collocation) -> Callable[[Any, Any], Any]:
    groups = [(group.sides, _jets(group.field, group.by_point)) for group in collocation.groups]

    def cost(weights: Any, shared: Any) -> Any:
        rows: dict[int, Any] = {}
        for sides, jets in groups:
            found = jets(weights)
            start = 0
            for side in sides:
                own = found[start : start + len(side.known), side.entries]
                start = start + len(side.known)
                function = compiled(*side.pointwise.key, "jax")
                constants = side.pointwise.constants
                columns = function(own.T, side.known.T, shared[:constants], shared[constants:])
                values = jnp.stack([jnp.broadcast_to(column, len(own)) for column in columns], axis=1).ravel()
                rows[side.rows.start] = rows.get(side.rows.start, 0) + side.sign * side.block.weights * values
        return sum(row @ row for row in rows.values())

    return cost


def _jets(field: Field, stencil: Stencil) -> Callable[[Any], Any]:
    """`Field.jets` with a row for each point. The shares are cut and padded to one length, and run as one batch."""
    sizes = np.array([len(share.sites) for share in stencil.shares])
    length = next(n for n in range(sizes.max(), 0, -1) if np.sum(-sizes % n) <= PADDING * sizes.sum())
    parts = [
        (share, np.arange(start, start + length))
        for share in stencil.shares
        for start in range(0, len(share.sites), length)
    ]
    padded = [share.take(chosen % len(share.sites)) for share, chosen in parts]
    # The padding is added to a spare row.
    sites = np.array(
        [np.where(c < len(s.sites), p.sites, stencil.count) for (s, c), p in zip(parts, padded, strict=True)]
    )
    patches = np.array([share.patch for share in padded])
    z = np.array([share.z for share in padded])
    mixing = np.array(np.broadcast_arrays(*(share.mixing for share in padded)))
    is_value = np.eye(len(stencil.derivatives), 1)

    def part(weights: Any, z: Any, mixing: Any, gains: Any, offsets: Any) -> Any:
        jet = field.perceptron.jet(jnp, weights, z, stencil.derivatives)
        own = jnp.stack(list(jet.values()), axis=1) * gains + is_value * offsets
        return jnp.sum(mixing[..., None] * own[:, None], axis=2).reshape(length, -1)

    def jets(weights: Any) -> Any:
        found = jax.vmap(part)(weights[patches], z, mixing, field.gains[patches], field.offsets[patches])
        return jnp.zeros((stencil.count + 1, found.shape[-1])).at[sites].add(found)

    return jets
