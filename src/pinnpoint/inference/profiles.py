"""95% intervals. Where the cost is not close to a parabola, as near a bound, they follow its profile instead."""

import numpy as np

from pinnpoint.inference import limits
from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats
from pinnpoint.optimise.levenberg import Iterate, minimise

NEAR_ENOUGH = 0.1  # the linear end stands if the profile puts it within this share
FURTHEST = 30  # times the value or its natural size; an interval that goes on beyond is open


class BetterOptimum(Exception):
    """A profile or a rival has found values that fit clearly better than the supposed optimum."""

    def __init__(self, values: Floats) -> None:
        self.values = values


def reject_if_better(found: Estimate, end: Iterate) -> None:
    if end.cost < found.end.cost - limits.BETTER_OPTIMUM * found.unit - limits.EXACT:
        raise BetterOptimum(end.x)


def intervals(found: Estimate, profile: bool) -> Floats:
    """A row of two ends for each constant. An open end is infinite."""
    count = len(found.unknowns.entries)
    lower, upper = found.unknowns.bounds
    reach = np.where(found.is_flat | (found.quantile == np.inf), np.inf, min(found.quantile, 1e9) * found.errors)
    ends = np.column_stack([found.values - reach, found.values + reach])[:count]
    # Networks cost too much to refit for every end, and with exact data the cost is all rounding.
    is_noisy = np.isfinite(reach) & (reach > 1e-3 * np.abs(found.values))
    for index in np.flatnonzero(is_noisy) if profile and len(found.end.x) == count else ():
        own = np.sqrt(found.statistical[index, index])
        for side, sign in enumerate((-1, 1)):
            distance = _profile_distance(found, int(index), sign)
            ends[index, side] = found.values[index] + sign * np.hypot(
                distance, np.sqrt(max(reach[index] ** 2 - (found.quantile * own) ** 2, 0))
            )
    return np.clip(ends, lower[:count, None], upper[:count, None])


def _profile_distance(found: Estimate, index: int, sign: int) -> float:
    """How far a constant can go, with the others refitted, before the cost has risen by the threshold."""
    lower, upper = found.unknowns.bounds
    values = found.values
    response = found.pseudo_inverse @ found.pseudo_inverse[index]
    linear = found.quantile * np.sqrt(found.statistical[index, index])
    threshold = linear**2 / response[index]  # the rise at which a parabola gives the linear interval
    room = upper[index] - values[index] if sign > 0 else values[index] - lower[index]
    limit = min(room, max(FURTHEST * max(abs(values[index]), found.unknowns.natural[index]), 2 * linear))
    direction = sign * response / response[index]

    inside = (0.0, 0.0)
    outside = None
    x = values
    distance = min(linear, limit)
    for attempt in range(10):
        if distance <= 0:
            return 0.0
        target = values[index] + sign * distance
        guess = np.clip(x + direction * (distance - inside[0]), lower, upper)
        trial, cost = _refit(found, index, target, [guess, x], threshold, quick=attempt == 0)
        root = np.sqrt(max(cost - found.end.cost, 0) / threshold)
        if abs(root - 1) < (NEAR_ENOUGH if attempt == 0 else 0.02):
            return float(distance)
        if root < 1:
            if distance >= limit:
                return np.inf
            direction = (trial - x) / (distance - inside[0])
            x = trial
            inside = (distance, root)
        else:
            outside = distance, min(root, 4.0)
        if outside:
            distance = inside[0] + (outside[0] - inside[0]) * np.clip(
                (1 - inside[1]) / (outside[1] - inside[1]), 0.1, 0.9
            )
        else:
            distance = min(distance * np.clip(1.1 / max(root, 1e-9), 1.1, 4) * 1.3**attempt, limit)
    return float(distance) if outside else np.inf


def _refit(
    found: Estimate, index: int, value: float, guesses: list[Floats], threshold: float, quick: bool
) -> tuple[Floats, float]:
    # The others may follow, but not to absurd sizes, at which almost anything can be made up for.
    is_held = np.arange(len(found.values)) == index
    reach = FURTHEST * np.maximum(np.abs(found.values), found.unknowns.natural)
    lower, upper = np.clip(found.unknowns.bounds, -reach, reach)
    held = found.objective.confined(np.where(is_held, value, lower), np.where(is_held, value, upper))
    start = minimise(held, np.clip(guesses[0], *held.bounds), 0, 0)
    if quick and np.isfinite(start.cost):
        # One step with the derivatives of the optimum tells whether the valley is straight.
        norms = np.linalg.norm(found.design, axis=0) + 1e-300
        change = np.linalg.lstsq(found.design / norms * ~is_held, start.residual, rcond=1e-7)[0] / norms
        cost = float(np.sum((start.residual - found.design @ (change * ~is_held)) ** 2))
        corrected = np.clip(start.x - change, *held.bounds)
        if (
            np.array_equal(corrected[~is_held], (start.x - change)[~is_held])
            and abs((cost - found.end.cost) / threshold - 1) < NEAR_ENOUGH
        ):
            return corrected, cost
    if start.cost > found.end.cost + 10 * threshold:
        start = min(start, minimise(held, np.clip(guesses[1], *held.bounds), 0, 0), key=lambda iterate: iterate.cost)
    end = minimise(held, start.x, 12, 0.01 * threshold / found.end.cost, damping=1e-6, patience=1)
    reject_if_better(found, end)
    return end.x, end.cost
