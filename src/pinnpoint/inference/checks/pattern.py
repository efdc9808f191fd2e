"""Whether the residuals are independent noise, or hold something that the equations miss.

In an order that keeps neighbours together, independent noise has the same power in every cosine. F tests look for
more: in the slowest cosines together, in any one of them, in the mean over any stretch, and in a trend with the fitted
value. Each allows for the power that the fit has taken out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import fdtrc

from pinnpoint.inference import limits
from pinnpoint.inference.check import Check, Test
from pinnpoint.inference.checks.quantities import Quantity, orders, quantities
from pinnpoint.inference.fit import Fit, Residuals
from pinnpoint.numerics import Floats, Ints, cut, rms
from pinnpoint.objective.weighting import pools

PATTERN = Test("pattern", "approximate")
SHORTEST = 3  # observations in a stretch; one or two may be outliers
OWN_LEVEL = 20  # observations from which each experiment's noise may have a level of its own
DEGREES = (2, 4)
MOST_PROJECTED = 5000  # observations; with more, what the fit took out does not matter


class _Finding(NamedTuple):
    chance: float  # that noise alone would show as much, in this family of tests
    size: float  # of the miss, in the quantity's units
    share: float = 1.0  # of the observations that it concerns


class _Stretch(NamedTuple):
    score: float
    mean: float
    part: Residuals
    rows: Ints


def check_pattern(fit: Fit) -> Check | None:
    if not fit.residuals:
        return None
    found = quantities(fit)
    failures = []
    is_assessed = False
    for quantity in found:
        tests = list(_tests(quantity))
        findings = [finding for own, _ in tests for finding in own]
        if tests:
            findings.append(_along_the_fit(quantity))
        material = [finding.chance for finding in findings if not quantity.is_negligible(finding.size, finding.share)]
        chance = min(material, default=1.0) * max(len(findings), 1) * len(found)
        is_exact = quantity.is_negligible(quantity.size) and quantity.degrees_of_freedom >= 0.5
        if chance < limits.FALSE_ALARMS:
            worst = max((stretch for _, stretch in tests), key=lambda stretch: stretch.score)
            place = quantity.describe(worst.part, worst.part.series.points[worst.rows])
            failures.append(
                f"The residuals of {quantity.name} are not noise alone. They are plainest for {place}, where the "
                f"fit is {'above' if worst.mean > 0 else 'below'} the data by {abs(worst.mean):.3g} on average."
            )
        is_assessed |= bool(tests) or is_exact
    if failures:
        return PATTERN.failed(" ".join(failures))
    if not is_assessed:
        return PATTERN.not_assessed("The data are too few to show a pattern in the residuals.")
    return PATTERN.passed("No stretch or region is missed by more than chance allows.")


def _tests(quantity: Quantity) -> Iterator[tuple[list[_Finding], _Stretch]]:
    """For each order of the observations: what the tests find, and the stretch that is missed most clearly."""
    from scipy.fft import dct

    if quantity.degrees_of_freedom < limits.FEWEST_LEFT - 1e-6:
        return
    all_orders = [orders(part) for part in quantity.parts]
    for turn in range(max(map(len, all_orders))):
        rows = [own[min(turn, len(own) - 1)] for own in all_orders]
        scaled = [part.standardised[own] for part, own in zip(quantity.parts, rows, strict=True)]
        levels = [rms(values) or 1 if min(map(len, scaled)) >= OWN_LEVEL else 1 for values in scaled]
        scaled = [values / level for values, level in zip(scaled, levels, strict=True)]
        unit = quantity.size / (rms(np.concatenate(scaled)) or 1)
        bases = [part.basis[own] for part, own in zip(quantity.parts, rows, strict=True)]
        if quantity.count <= MOST_PROJECTED and bases[0].size and _is_uneven(quantity):
            # The noisier series have pulled the fit off the quieter ones, which is no fault of the equations.
            basis = orth(np.concatenate([own / level for own, level in zip(bases, levels, strict=True)]), 1e-6)
            whole = np.concatenate(scaled)
            scaled = cut(whole - basis @ (basis.T @ whole), map(len, rows))
            bases = cut(basis, map(len, rows))
        power = np.concatenate([dct(values, norm="ortho") ** 2 for values in scaled])
        frequency = np.concatenate([np.arange(len(values)) / len(values) for values in scaled])
        left = np.ones(len(power))
        if quantity.count <= MOST_PROJECTED and quantity.parts[0].basis.size:
            taken = (dct(basis, axis=0, norm="ortho") for basis in bases)
            left -= np.concatenate([np.sum(own**2, axis=1) for own in taken])
        unevenness = _unevenness(scaled)
        stretch, local = _worst_stretch(quantity.parts, rows, scaled)
        findings = [_slow_cosines(power, left, frequency, unevenness), _one_cosine(power, left)]
        yield [*(finding._replace(size=unit * finding.size) for finding in findings), local], stretch


def _is_uneven(quantity: Quantity) -> bool:
    """Whether series that were fitted with one level of noise have very different ones."""
    [pool] = (pool for pool in pools(quantity.fit.unknowns.problem) if quantity.name in pool)
    pooled = (part for part in quantity.fit.residuals if part.series.name in pool and len(part.values) >= OWN_LEVEL)
    levels = [rms(np.diff(part.standardised)) for part in pooled]
    return max(levels, default=0) > limits.WELL_ABOVE * min(levels, default=0)


def _unevenness(series: list[Floats]) -> float:
    """E σ⁴ / (E σ²)², by which noise of uneven size has fewer degrees of freedom."""
    squares = [np.diff(values) ** 2 for values in series]
    products = np.concatenate([own[2:] * own[:-2] for own in squares])
    return max(float(products.mean() / (np.concatenate(squares).mean() ** 2 + 1e-300)), 1) if len(products) else 1.0


def _slow_cosines(power: Floats, left: Floats, frequency: Floats, unevenness: float) -> _Finding:
    findings = []
    for cutoff in 0.6 * 0.6 ** np.arange(int(2 * np.log(len(power))) + 1):
        is_slow = frequency < cutoff
        slow = left[is_slow].sum()
        fast = left[~is_slow].sum()
        if slow >= 0.3 and fast >= 2:
            noise = power[~is_slow].sum() / fast + 1e-300
            ratio = power[is_slow].sum() / slow / noise
            chance = fdtrc(max(slow / unevenness, 1), max(fast / unevenness, 2), ratio)
            findings.append(_Finding(float(chance), float(np.sqrt(max(ratio - 1, 0) * slow * noise / len(power)))))
    chance, size, _ = min(findings, default=_Finding(1.0, 0.0))
    return _Finding(chance * max(len(set(findings)), 1), size)


def _along_the_fit(quantity: Quantity) -> _Finding:
    """Ramsey's test, by polynomials in the fitted value. It sees a miss in the few rows in which the fit moves most."""
    parts = quantity.parts
    step = 1 + quantity.count // MOST_PROJECTED
    floors = (np.maximum(part.fitted, quantity.model.floor(part.series.values)) for part in parts)
    fitted = quantity.model.stabilised(np.concatenate(list(floors))[::step])
    scaled = np.concatenate([part.standardised for part in parts])[::step]
    weights = np.concatenate([part.weights for part in parts])
    taken = (
        orth(np.concatenate([part.basis for part in parts])[::step], 1e-6)
        if parts[0].basis.size
        else np.zeros((len(scaled), 0))
    )
    shapes = np.polynomial.legendre.legvander(np.interp(fitted, (fitted.min(), fitted.max()), (-1, 1)), DEGREES[-1])
    shapes *= weights[::step, None] / weights.max()
    scaled = scaled - taken @ (taken.T @ scaled)
    findings = []
    for degree in DEGREES:
        left, singular, _ = np.linalg.svd(shapes[:, : degree + 1] - taken @ (taken.T @ shapes[:, : degree + 1]), False)
        basis = left[:, singular > 1e-3 * np.linalg.norm(shapes[:, 0])]
        rest = len(scaled) - taken.shape[1] - basis.shape[1]
        if basis.size and rest >= 2:
            explained = basis @ (basis.T @ scaled)
            squares = (scaled - explained) ** 2
            leverage = np.sum(basis**2, axis=1)
            # Noise may be larger where these polynomials look, so it is also estimated there.
            room = np.maximum(1 - leverage - np.sum(taken**2, axis=1), 0.1)
            noise = max(squares.sum() / rest, leverage @ (squares / room) / basis.shape[1]) + 1e-300
            chance = fdtrc(basis.shape[1], rest, explained @ explained / basis.shape[1] / noise)
            findings.append(_Finding(len(DEGREES) * float(chance), quantity.size * rms(explained) / (rms(scaled) or 1)))
    return min(findings, default=_Finding(1.0, 0.0))


def _one_cosine(power: Floats, left: Floats) -> _Finding:
    rest = max(left.sum() - 1, 1)
    ratio = power.max() / (max(power.sum() - power.max(), 0) / rest + 1e-300)
    return _Finding(len(power) * float(fdtrc(1, rest, ratio)), float(np.sqrt(power.max() / len(power))))


def _worst_stretch(parts: list[Residuals], rows: list[Ints], scaled: list[Floats]) -> tuple[_Stretch, _Finding]:
    """The noise of a stretch is that of its own differences, of its series' or of all, whichever is most."""
    steps = np.concatenate([np.diff(values) for values in scaled])
    overall = rms(steps) ** 2 / 2 + 1e-300
    best = _Stretch(-1.0, 0.0, parts[0], rows[0])
    count = 0
    for part, order, values in zip(parts, rows, scaled, strict=True):
        sums = np.append(0, np.cumsum(values))
        roughness = np.append(0, np.cumsum(np.diff(values) ** 2 / 2))
        least = max(overall, roughness[-1] / max(len(values) - 1, 1))
        length = min(SHORTEST, len(values))
        while 1 < length <= len(values):
            first = np.append(np.arange(0, len(values) - length, max(length // 4, 1)), len(values) - length)
            variance = np.maximum((roughness[first + length - 1] - roughness[first]) / (length - 1), least)
            scores = (sums[first + length] - sums[first]) ** 2 / length / variance
            count += len(first)
            if scores.max() > best.score:
                chosen = order[first[scores.argmax()] :][:length]
                best = _Stretch(float(scores.max()), float(part.values[chosen].mean()), part, chosen)
            length = int(length * 1.6 + 0.5)
    # Differences overlap, which leaves them two thirds of their degrees of freedom.
    chance = count * float(fdtrc(1, max(2 * len(steps) / 3, 1), best.score)) if count else 1.0
    return best, _Finding(chance, abs(best.mean), len(best.rows) / sum(map(len, scaled)))
