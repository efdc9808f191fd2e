"""Whether the equations' terms balance on the measured field itself, in every region, fitted or not.

This needs no solution, so it sees what networks may smooth over, and reaches the parts that no method used.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, ndtr

from pinnpoint.data.domain import Box
from pinnpoint.inference import limits
from pinnpoint.inference.check import Check, Test
from pinnpoint.inference.checks.quantities import describe_region
from pinnpoint.inference.fit import Fit
from pinnpoint.numerics import Floats, Mask, rms
from pinnpoint.objective.averages import Averages, local_averages
from pinnpoint.problem.problem import describe_label

BALANCE = Test("balance", "approximate")
FEWEST_ROWS = 8  # in a region


class _Miss(NamedTuple):
    chance: float
    share: float  # of the largest term
    rows: Mask
    clarity: float = 0.0  # the sum of squares that the term below would remove
    term: int | None = None  # whose coefficient would mend it
    change: float = 0.0  # of that coefficient


def check_balance(fit: Fit) -> Check | None:
    problem = fit.unknowns.problem
    if fit.estimate is None or problem.model.is_ode or fit.is_exhaustive:
        return None
    tested = 0
    material = []
    for index in range(len(problem.experiments)):
        for averages in local_averages(fit.unknowns, index, fit.values[fit.unknowns.columns(index)]):
            misses = list(_misses(averages))
            tested += len(misses)
            material += [(miss, averages, index) for miss in misses if miss.share]
    if not tested:
        return BALANCE.not_assessed("The data are too sparse to test the equations on them region by region.")
    failures = [entry for entry in material if entry[0].chance * tested < limits.FALSE_ALARMS]
    if not failures:
        return BALANCE.passed("The terms balance on the data in every region tested, within the noise.")
    miss, averages, index = max(failures, key=lambda entry: entry[0].clarity)
    experiment = problem.experiments[index]
    centres = averages.centres[miss.rows]
    box = Box(centres.min(axis=0) - averages.reach / 2, centres.max(axis=0) + averages.reach / 2)
    place = describe_region(box.low, box.high, problem.model.coordinates)
    place += f" ({describe_label(experiment.label)})" if len(problem.experiments) > 1 else ""
    detail = f"The equations do not hold for {place}, where they are off by {miss.share:.1%} of their largest term."
    if miss.term is not None and abs(miss.change) < 1:
        size = "larger" if miss.change > 0 else "smaller"
        detail += (
            f" There the data ask for the term in {averages.names[miss.term]} to be {abs(miss.change):.0%} {size}."
        )
    return BALANCE.failed(detail)


def _misses(averages: Averages) -> Iterator[_Miss]:
    """For each region: a test of each term's coefficient, and one of all that is left. No share means negligible."""
    terms = averages.terms
    noise = averages.noise
    # The unknowns are fitted once more to these rows, so that their own errors do not count against the equations.
    # The rows' noise is in the terms too, which biases least squares by the moments of its copy.
    free = averages.is_free & (np.linalg.norm(terms, axis=0) > 2 * np.linalg.norm(noise, axis=0))
    norms = np.linalg.norm(terms[:, free], axis=0)
    moments = (terms[:, free].T @ terms - noise[:, free].T @ noise) / norms[:, None]
    factors = np.ones(terms.shape[1])
    if not free.all():
        factors[free] -= np.linalg.lstsq(moments[:, free] / norms, moments.sum(axis=1), rcond=1e-6)[0] / norms
    terms = terms * factors
    noise = noise * factors
    doubts = averages.doubt @ factors
    overall = _largest(terms, noise)
    for rows in _regions(averages.centres):
        own = terms[rows]
        copy = noise[rows]
        left = own.sum(axis=1)
        spread = copy.sum(axis=1)
        largest = max(_largest(own, copy), 0.3 * overall, 1e-300)
        independent = len(left) / averages.overlap
        excess = (np.sqrt(max(rms(left) ** 2 - rms(spread) ** 2, 0)) - rms(doubts[rows])) / largest
        chance = fdtrc(independent, independent, (rms(left) / (rms(spread) + 1e-150)) ** 2 / limits.ABOVE_STATED**2)
        yield _Miss(float(chance), excess if excess > limits.IMBALANCE else 0.0, rows)
        for term, (column, blur) in enumerate(zip(own.T, copy.T, strict=True)):
            power = column @ column - blur @ blur
            if power > blur @ blur:
                moment = column @ left - blur @ spread
                moment = np.sign(moment) * max(abs(moment) - abs(column @ doubts[rows]), 0)
                weights = column**2 + 3 * blur**2
                variance = averages.overlap * max(weights @ spread**2, weights.sum() * rms(spread) ** 2) + 1e-300
                share = abs(moment) / np.sqrt(power * len(left)) / largest
                is_material = abs(moment / power) > limits.COEFFICIENT_CHANGE and share > limits.NEGLIGIBLE_TERM
                chance = 2 * float(ndtr(-abs(moment) / np.sqrt(variance)))
                clarity = moment**2 / power * (2 if averages.is_free[term] else 1)  # an unknown is the likelier culprit
                yield _Miss(
                    chance, share if is_material else 0.0, rows, clarity, term, factors[term] * (1 - moment / power) - 1
                )


def _largest(terms: Floats, noise: Floats) -> float:
    return float(np.sqrt(np.maximum(np.mean(terms**2 - noise**2, axis=0), 0).max()))


def _regions(centres: Floats) -> Iterator[Mask]:
    """The whole, its halves and quarters along each axis, and the cells where two axes' halves or quarters cross."""
    shares = (centres - centres.min(axis=0)) / (np.ptp(centres, axis=0) + 1e-300)
    slabs = [
        [np.minimum(np.floor(column * parts), parts - 1) == part for parts in (2, 4) for part in range(parts)]
        for column in shares.T
    ]
    regions = [np.ones(len(centres), bool), *(slab for own in slabs for slab in own)]
    for axis, own in enumerate(slabs):
        for other in slabs[:axis]:
            regions += [a & b for chosen in (slice(2), slice(2, 6)) for a in own[chosen] for b in other[chosen]]
    return (rows for rows in regions if np.count_nonzero(rows) >= FEWEST_ROWS)
