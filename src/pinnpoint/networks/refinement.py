"""More capacity where the networks fall short."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.networks.layout import WIDEST, occupied
from pinnpoint.networks.residuals import Collocation, NetworkSolution
from pinnpoint.networks.state import Networks
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.objective import Objective

MOST_WEIGHTS = 20_000


def refined(networks: Networks, objective: Objective, residual: Floats, rng: np.random.Generator) -> Networks | None:
    """Split the patches with the largest physics residual or, where the patches are fixed, widen every network."""
    training = networks.unknowns.problem.training
    first = networks.solutions[0]
    if training.has_fixed_patches or len(first.weights) == 1:
        wider = wider_layers(first)
        if not wider:
            return None
        solutions = [widened(solution, wider, rng) for solution in networks.solutions]
    else:
        costs = _patch_costs(networks, objective, residual)
        threshold = max(np.concatenate(costs).mean(), 0.25 * np.concatenate(costs).max())
        solutions = [
            halved(solution, np.flatnonzero(own >= threshold).tolist(), rng)
            for solution, own in zip(networks.solutions, costs, strict=True)
        ]
    if sum(solution.weights.size for solution in solutions) > MOST_WEIGHTS:
        return None
    return replace(networks, solutions=tuple(solutions), damping=max(networks.damping, 1e-5))


def wider_layers(solution: NetworkSolution) -> list[int] | None:
    """None if the layers are the user's, or as wide as they may be."""
    hidden = solution.field.perceptron.widths[1:-1]
    wider = [min(round(1.35 * width), WIDEST) for width in hidden]
    return None if solution.unknowns.problem.training.layers or wider[0] <= hidden[0] else wider


def widened(solution: NetworkSolution, hidden: list[int], rng: np.random.Generator) -> NetworkSolution:
    field, weights = solution.field.widen(solution.weights, hidden, rng)
    return replace(solution, field=field, weights=weights)


def halved(
    solution: NetworkSolution, patches: Iterable[int], rng: np.random.Generator, degree: int = 3
) -> NetworkSolution:
    cuts = {patch: roughest_axis(solution, patch, rng, degree) for patch in patches}
    field, weights = solution.field.split(solution.weights, cuts)
    kept = occupied(field.cover)
    cover = replace(field.cover, cells=tuple(field.cover.cells[patch] for patch in kept))
    field = replace(field, cover=cover, offsets=field.offsets[kept], gains=field.gains[kept])
    return replace(solution, field=field, weights=weights[kept])


def roughest_axis(solution: NetworkSolution, patch: int, rng: np.random.Generator, degree: int) -> int:
    """The axis along which polynomials follow the patch's field least well."""
    field = solution.field

    def states(points: Floats) -> Floats:
        stencil = field.stencil(points, solution.derivatives[:1], np.full(len(points), patch))
        return field.jets(solution.weights, stencil)[:, 0] / field.gains[patch]

    return int(np.argmax(roughness(states, field.cover.domain.intersect(field.cover.cells[patch]), degree, rng)))


def roughness(function: Callable[[Floats], Floats], cell: Box, degree: int, rng: np.random.Generator) -> Floats:
    """For each axis, the root mean square of what polynomials miss of a function's columns on lines along it."""
    along = np.linspace(-1, 1, 8 * (degree + 1))
    found = []
    for axis in range(len(cell.low)):
        lines = np.repeat(cell.sample(16, rng, 0.8)[:, None], len(along), axis=1)
        lines[..., axis] = cell.centre[axis] + cell.size[axis] / 2 * along
        values = function(lines.reshape(-1, len(cell.low))).reshape(len(lines), len(along), -1)
        counts = cell.contains(lines.reshape(-1, len(cell.low))).reshape(len(lines), -1, 1)
        counts &= np.isfinite(values).all(axis=2, keepdims=True)
        basis = counts * np.polynomial.chebyshev.chebvander(along, degree)
        values = np.where(counts, values, 0)
        found.append(rms(values - basis @ (np.linalg.pinv(basis) @ values)))
    return np.array(found)


def _patch_costs(networks: Networks, objective: Objective, residual: Floats) -> list[Floats]:
    costs: list[Floats] = [np.zeros(len(solution.weights)) for solution in networks.solutions]
    terms = [term for part in objective.parts if isinstance(part, Collocation) for term in part.terms]
    for term, (block, rows) in zip(terms, objective.split(residual), strict=True):
        if block.kind in ("equation", "condition"):
            owners = networks.solutions[block.experiment].field.cover.owners(term.sides[0].points)
            np.add.at(costs[block.experiment], owners, np.sum(rows.reshape(len(owners), -1) ** 2, axis=1))
    return costs
