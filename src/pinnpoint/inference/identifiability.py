"""Which constants the data pin down and, for the rest, what is determined instead."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import sympy as sp

from pinnpoint.inference import limits
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.profiles import reject_if_better
from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.numerics import Floats, Mask, rms
from pinnpoint.objective.objective import StateFunction
from pinnpoint.optimise.levenberg import minimise


@dataclass(frozen=True)
class Combination:
    """A product of powers, or a sum, of constants that are not determined one by one."""

    members: tuple[int, ...]
    coefficients: tuple[Fraction, ...]
    is_product: bool
    value: float
    error: float
    wide_error: float  # with the allowance

    def text(self, names: Sequence[str]) -> str:
        pairs = [(sp.Symbol(names[i]), sp.Rational(c)) for i, c in zip(self.members, self.coefficients, strict=True)]
        expression = sp.Mul(*(s**c for s, c in pairs)) if self.is_product else sp.Add(*(c * s for s, c in pairs))
        return str(expression).replace("**", "^")


def has_known_size(ends: Floats) -> Mask:
    """Whether intervals fix the sign and the order of magnitude."""
    sizes = np.abs(ends)
    return (np.sign(ends[..., 0]) == np.sign(ends[..., 1])) & (
        sizes.max(-1) < limits.ORDER_OF_MAGNITUDE * sizes.min(-1)
    )


def determined(found: Estimate, ends: Floats, solutions: Sequence[StateFunction]) -> Mask:
    """A constant is determined if its sign and order of magnitude are, or if it is known to be negligible."""
    count = len(ends)
    is_sharp = has_known_size(ends)
    verdict = is_sharp & ~found.is_open[:count]
    if np.any(found.is_open & ~found.is_flat):
        # The solution itself is then loose, so no term can be called small, and a profile may stop short.
        return verdict & (found.errors < np.abs(found.values) / 2)[:count]
    for index in (
        np.flatnonzero(~is_sharp & np.isfinite(ends).all(axis=1) & ~found.is_open[:count]) if solutions else ()
    ):
        telling = _telling_size(found, int(index), verdict & is_sharp, solutions)
        verdict[index] = np.ptp(ends[index]) < telling
    return verdict


def _telling_size(found: Estimate, index: int, is_sharp: Mask, solutions: Sequence[StateFunction]) -> float:
    """The value at which a constant's term would rival the well-known terms beside it."""
    unknowns = found.unknowns
    model = found.unknowns.problem.model
    sizes = []
    parameter, owner = unknowns.entries[index]
    experiment = unknowns.problem.experiments[owner or 0]
    constant = symbol(parameter.name)
    inside = experiment.domain.intersect(solutions[owner or 0].region)
    points = inside.between(0, max(inside.low[0], experiment.start), inside.high[0]).sample(
        200, np.random.default_rng(0)
    )
    sharp = [symbol(p.name) for (p, _), is_known in zip(unknowns.entries, is_sharp, strict=True) if is_known]
    unsure = dict.fromkeys(set(model.constants) - set(sharp), sp.S.Zero)
    quantities = [model.quantities[name].expression for name in unknowns.problem.measured]
    for expression in (*model.equations, *quantities, *(e for e, _, _ in experiment.conditions(model))):
        if expression.has(constant):
            rivals = [term for term in sp.Add.make_args(expression) if not term.has(*unsure)]
            rivals += [other * partial_derivative(expression, other) for other in sharp if expression.has(other)]
            own, *others = map(
                rms, solutions[owner or 0].evaluate([partial_derivative(expression, constant), *rivals], points).T
            )
            sizes.append(max(others, default=0.0) / max(own, 1e-300))
    return float(np.nan_to_num(min(sizes, default=0.0)))


def combinations(found: Estimate) -> list[Combination]:
    """Simple products or sums that stay the same along the flat directions."""
    flat = found.flat[:, : len(found.unknowns.entries)]
    results: list[Combination] = []
    if not len(flat):
        return results
    for members in _clusters(_echelon(flat / found.objective.scale(found.end.x)[: flat.shape[1]]) != 0):
        for is_product in (True, False):
            simple = _invariants(found, flat, members, is_product)
            if simple:
                results += simple
                break
    return results


def _invariants(found: Estimate, flat: Floats, members: list[int], is_product: bool) -> list[Combination]:
    values = found.values[members]
    if is_product and not values.all():
        return []
    units = values if is_product else np.ones(len(members))
    free = _echelon(flat[:, members] / units)
    rows = _echelon(np.linalg.svd(free)[2][len(free) :])
    fractions = [[Fraction(entry).limit_denominator(4) for entry in row] for row in rows]
    if not len(rows) or not np.allclose(np.array(fractions, float), rows, atol=2e-3) or np.abs(rows).max() > 6:
        return []
    exact_rows = np.array(fractions, float)
    if np.any(np.count_nonzero(exact_rows, axis=1) < 2):  # a coefficient was rounded away only because of its units
        return []
    # At equal values a product and a sum look alike, so take a long stride and see whether the fit stays.
    x = found.end.x.copy()
    stride = free.sum(axis=0) / np.abs(free.sum(axis=0)).max()
    found.objective.shared(x)[members] = (
        values * 1.5**stride if is_product else values + stride * np.abs(values).min() / 2
    )
    if not minimise(found.objective, x, 0, 0).cost < 1.05 * found.end.cost + 1e-9:
        return []
    results = []
    for row, exact in zip(np.array(fractions, float), fractions, strict=True):
        with np.errstate(invalid="ignore"):
            value = float(np.prod(values**row) if is_product else row @ values)
        gradient = row / units * (value if is_product else 1)
        used = np.flatnonzero(row)
        error = float(np.sqrt(gradient @ found.covariance[np.ix_(members, members)] @ gradient))
        wide = float(np.linalg.norm(found.interval_factor[:, members] @ gradient))
        results.append(
            Combination(tuple(members[i] for i in used), tuple(exact[i] for i in used), is_product, value, error, wide)
        )
    return results


def _echelon(rows: Floats) -> Floats:
    """The reduced row echelon form, less its zero rows."""
    rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True, initial=0), 1e-300)
    rank = 0
    for column in range(rows.shape[1]):
        if rank == len(rows):
            break
        pivot = rank + np.abs(rows[rank:, column]).argmax()
        if abs(rows[pivot, column]) > 1e-6:
            rows[[rank, pivot]] = rows[[pivot, rank]]
            rows[rank] /= rows[rank, column]
            rows -= np.outer(rows[:, column] * (np.arange(len(rows)) != rank), rows[rank])
            rank += 1
    return np.where(np.abs(rows[:rank]) > 1e-6, rows[:rank], 0)


def _clusters(involved: Mask) -> list[list[int]]:
    """The sets of columns that rows link."""
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(involved.T @ involved, directed=False)
    groups = (np.flatnonzero((labels == label) & involved.any(axis=0)).tolist() for label in range(count))
    return list(filter(None, groups))


def rival_optima(found: Estimate, others: Sequence[Floats], ends: Floats) -> list[Floats]:
    """Distinct optima that fit as well as the best, within the noise."""
    rivals: list[Floats] = []
    reach = np.maximum(
        np.ptp(np.nan_to_num(ends, posinf=1e150, neginf=-1e150), axis=1), 1e-2 * np.abs(found.values[: len(ends)])
    )
    # Where the rows are not independent, a difference in the cost is so much less evidence.
    widening = np.linalg.norm(found.interval_factor, axis=0) / (found.errors + 1e-300)
    allowed = found.end.cost + (min(found.quantile, 3) * widening.max(initial=1)) ** 2 * found.unit + 1e-14
    for other in others:
        if all(np.any(np.abs(other - known) > reach) for known in (found.values, *rivals)):
            end = minimise(found.objective, other, 20, 1e-6, damping=1e-7, patience=1)
            reject_if_better(found, end)
            if end.cost <= allowed and all(np.any(np.abs(end.x - known) > reach) for known in (found.values, *rivals)):
                rivals.append(end.x)
    return rivals
