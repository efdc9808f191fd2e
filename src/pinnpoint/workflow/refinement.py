"""More capacity where the networks fall short."""

from dataclasses import replace

import numpy as np

from pinnpoint.numerics import Floats
from pinnpoint.objectives.collocation import Collocation, NetworkSolution
from pinnpoint.objectives.objective import Objective
from pinnpoint.workflow.layout import WIDEST
from pinnpoint.workflow.networks import Networks

MOST_WEIGHTS = 20_000


def refined(networks: Networks, objective: Objective, residual: Floats, rng: np.random.Generator) -> Networks | None:
    """Split the patches with the largest physics residual or, where the patches are fixed, widen every network."""
    training, first = networks.unknowns.problem.training, networks.solutions[0]
    if training.patches or len(first.weights) == 1:
        hidden = first.field.perceptron.widths[1:-1]
        wider = [min(round(1.35 * width), WIDEST) for width in hidden]
        if training.layers or wider[0] <= hidden[0]:
            return None
        changed = [solution.field.widen(solution.weights, wider, rng) for solution in networks.solutions]
    else:
        costs = _patch_costs(networks, objective, residual)
        threshold = max(np.concatenate(costs).mean(), 0.25 * np.concatenate(costs).max())
        changed = [
            s.field.split(s.weights, {p: _roughest_axis(s, p, rng) for p in np.flatnonzero(own >= threshold).tolist()})
            for s, own in zip(networks.solutions, costs, strict=True)
        ]
    if sum(weights.size for _, weights in changed) > MOST_WEIGHTS:
        return None
    solutions = (replace(s, field=f, weights=w) for s, (f, w) in zip(networks.solutions, changed, strict=True))
    return replace(networks, solutions=tuple(solutions), damping=max(networks.damping, 1e-5))


def _patch_costs(networks: Networks, objective: Objective, residual: Floats) -> list[Floats]:
    costs: list[Floats] = [np.zeros(len(solution.weights)) for solution in networks.solutions]
    terms = [term for part in objective.parts if isinstance(part, Collocation) for term in part.terms]
    for term, (block, rows) in zip(terms, objective.split(residual), strict=True):
        if block.kind in ("equation", "condition"):
            owners = networks.solutions[block.experiment].field.cover.owners(term.sides[0].points)
            np.add.at(costs[block.experiment], owners, np.sum(rows.reshape(len(owners), -1) ** 2, axis=1))
    return costs


def _roughest_axis(solution: NetworkSolution, patch: int, rng: np.random.Generator) -> int:
    """The axis along which cubics follow the patch's field least well."""
    field, cell, along = solution.field, solution.field.cover.cells[patch], np.linspace(0, 1, 32)
    cubics, roughness = np.vander(along, 4), []
    for axis in range(len(cell.low)):
        lines = np.repeat(cell.sample(16, rng, 0.8)[None], len(along), axis=0)
        lines[..., axis] = cell.low[axis] + cell.size[axis] * along[:, None]
        stencil = field.stencil(lines.reshape(-1, len(cell.low)), solution.derivatives[:1])
        values = (field.jets(solution.weights, stencil) / field.gains[patch]).reshape(len(along), -1)
        roughness.append(np.linalg.lstsq(cubics, values)[1].sum())
    return int(np.argmax(roughness))
