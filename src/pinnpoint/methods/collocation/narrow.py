"""How much of a jump or a narrow pulse the networks have missed. Their own random points may never have met it."""

from functools import reduce

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.methods.accuracy import quadrature
from pinnpoint.networks.residuals import NetworkSolution
from pinnpoint.problem.features import meshes

EVEN_CELLS = 12  # along each axis
MOST_POINTS = 200_000


def missed_share(solution: NetworkSolution) -> float:
    """The largest integral of a residual up to some place, against that of the largest term. Zero with no features."""
    model = solution.unknowns.problem.model
    places = [(equation, solution.region) for equation in model.equations]
    places += [
        (e, face.intersect(solution.region)) for e, face, c in solution.experiment.conditions(model) if not c.measured
    ]
    shares = [_missed(solution, e, box) for e, box in places if np.all(box.size >= 0) and not box.is_partial]
    return max(shares, default=0.0)


def _missed(solution: NetworkSolution, expression: sp.Expr, box: Box) -> float:
    found = meshes([expression], solution.unknowns.problem.model, solution.experiment, solution.shared, box)
    if not any(mesh.is_narrow for mesh in found):
        return 0.0
    nodes = [np.union1d(mesh.nodes, np.linspace(mesh.edges[0], mesh.edges[-1], EVEN_CELLS + 1)) for mesh in found]
    cells = np.prod([max(len(own) - 1, 1) for own in nodes], dtype=float)
    if cells > 5 * MOST_POINTS:
        return np.inf
    count = int(np.clip((MOST_POINTS / cells) ** (1 / box.dimension), 1, 5))
    rules = [quadrature(own, count) if len(own) > 1 else (own, np.ones(1)) for own in nodes]
    points = np.stack(np.meshgrid(*(places for places, _ in rules), indexing="ij"), axis=-1)
    weights = reduce(np.multiply.outer, (own for _, own in rules)) * box.contains(points)
    terms = solution.evaluate(sp.Add.make_args(expression), points.reshape(-1, len(rules))).T.reshape(
        -1, *weights.shape
    )
    terms = np.nan_to_num(terms, posinf=0, neginf=0) * weights
    integrals = reduce(np.cumsum, range(len(rules)), terms.sum(axis=0))
    return float(np.abs(integrals).max() / (np.abs(terms).reshape(len(terms), -1).sum(axis=1).max() + 1e-300))
