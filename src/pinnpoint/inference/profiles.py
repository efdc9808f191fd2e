"""95% intervals. Where the cost is not close to a parabola, as near a bound, they follow its profile instead."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from pinnpoint.halting import halted
from pinnpoint.inference import limits
from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats
from pinnpoint.optimise.jacobian import Jacobian
from pinnpoint.optimise.levenberg import Iterate, minimise

NEAR_ENOUGH = 0.1  # the linear end stands if the profile puts it within this share
FURTHEST = 30  # times the value or its natural size; an interval that goes on beyond is open
RUN_OFF = 10  # times its natural size: a flat constant so large is flat only because it is large
ATTEMPTS = 12  # for each end
STIFFNESS = 30  # a derived constant is tied to its formula to within its standard error over this

Formula = Callable[[Floats], tuple[float, Floats]]  # of the unknowns: a value and its gradient


class BetterOptimum(Exception):
    """A profile or a rival has found values that fit clearly better than the supposed optimum."""

    def __init__(self, values: Floats) -> None:
        self.values = values


def reject_if_better(found: Estimate, end: Iterate) -> None:
    if end.cost < found.end.cost - limits.BETTER_OPTIMUM * found.unit - limits.EXACT:
        raise BetterOptimum(end.x[: len(found.values)])


@dataclass(frozen=True)
class Interval:
    error: float  # the standard error; infinite where there is none
    ends: Floats  # an open end is infinite
    trace: Floats  # rows of a value and the rise of the cost there, over the rise that ends the interval


@dataclass(frozen=True, eq=False)
class _Surface:
    """The cost with bounds of its own. With a formula, one more unknown is tied to that by a stiff row."""

    found: Estimate
    bounds: tuple[Floats, Floats]
    formula: Formula | None = None
    stiffness: float = 0.0
    size: float = 0.0

    def scale(self, x: Floats) -> Floats:
        if self.formula is None:
            return self.found.objective.scale(x)
        return np.append(self.found.objective.scale(x[:-1]), max(abs(x[-1]), self.size))

    def residual(self, x: Floats) -> Floats:
        if self.formula is None:
            return self.found.objective.residual(x)
        return np.append(self.found.objective.residual(x[:-1]), self.stiffness * (self.formula(x[:-1])[0] - x[-1]))

    def jacobian(self, x: Floats, damping: float) -> Jacobian:
        own = x if self.formula is None else x[:-1]
        return Jacobian(self.widened(self.found.objective.jacobian(own).shared, x))

    def widened(self, design: Floats, x: Floats) -> Floats:
        if self.formula is None:
            return design
        tie = self.stiffness * np.append(self.formula(x[:-1])[1], -1)
        return np.vstack([np.pad(design, [(0, 0), (0, 1)]), tie])


@dataclass(eq=False)
class Profiler:
    found: Estimate
    may_refit: bool  # networks cost too much for that
    visited: list[Floats] = field(default_factory=list)  # values of the unknowns that fit within the threshold

    def of_constants(self) -> list[Interval]:
        """A point that fits, on any constant's profile, belongs to the interval of every other."""
        found = self.found
        count = len(found.unknowns.entries)
        lower, upper = found.unknowns.bounds
        intervals = []
        for index, gradient in enumerate(np.eye(len(found.values))[:count]):
            has_run_off = abs(found.values[index]) > RUN_OFF * found.unknowns.natural[index]
            is_flat = bool(found.is_flat[index])
            own = self._interval(found.values[index], gradient, is_flat, None, not is_flat or has_run_off)
            intervals.append(own)
        self.visited += self._along_flats() if self.may_refit else []
        for index, own in enumerate(intervals):
            reached = [x[index] for x in self.visited]
            ends = np.clip([min([own.ends[0], *reached]), max([own.ends[1], *reached])], lower[index], upper[index])
            is_blank = np.isinf(own.error) and np.isinf(own.ends).all()
            intervals[index] = own if is_blank else replace(own, ends=ends)
        return intervals

    def _along_flats(self) -> list[Floats]:
        """Points that fit, at which every member of a flat direction has changed by its own size or more."""
        found = self.found
        points = []
        for direction in found.flat[np.count_nonzero(found.flat, axis=1) > 1]:
            stride = direction * np.max(np.abs(found.values) / np.where(direction, np.abs(direction), np.inf))
            for x in (found.values + stride, found.values - stride):
                is_inside = np.array_equal(x, np.clip(x, *found.unknowns.bounds))
                if is_inside and minimise(found.objective, x, 0, 0).cost < found.end.cost + found.unit:
                    points.append(x)
        return points

    def of_formula(self, formula: Formula) -> Interval:
        found = self.found
        value, gradient = formula(found.values)
        if not np.isfinite(np.append(gradient, value)).all():
            return Interval(np.inf, np.array([-np.inf, np.inf]), np.zeros((0, 2)))
        is_flat = bool(np.any(np.abs(found.flat @ gradient) > 1e-2 * np.abs(found.flat) @ np.abs(gradient)))
        own = self._interval(value, gradient, is_flat, formula, not is_flat)
        reached = list(filter(math.isfinite, (formula(x)[0] for x in self.visited)))
        return replace(own, ends=np.array([min([own.ends[0], *reached]), max([own.ends[1], *reached])]))

    def _interval(
        self, value: float, gradient: Floats, is_flat: bool, formula: Formula | None, may_walk: bool
    ) -> Interval:
        found = self.found
        has_error = not is_flat and found.quantile < np.inf
        error = math.sqrt(max(float(gradient @ found.covariance @ gradient), 0)) if has_error else np.inf
        reach = found.quantile * float(np.linalg.norm(found.interval_factor @ gradient)) if has_error else np.inf
        ends = value + np.array([-reach, reach])
        trace = [(value, 0.0)]
        own = float(np.linalg.norm(found.noise_errors @ gradient))
        # With exact data the cost is all rounding.
        is_noisy = reach > 1e-3 * abs(value) and found.quantile < np.inf and (own > 0 or is_flat)
        if self.may_refit and may_walk and is_noisy and len(found.end.x) == len(found.unknowns.entries):
            walk = _Walk.towards(found, value, gradient, formula)
            linear = np.inf if is_flat else found.quantile * own
            distances = np.array([abs(walk.end(sign, linear) - value) for sign in (-1, 1)])
            # Errors that the cost does not know of are added to both sides.
            rest = 0.0 if is_flat else math.sqrt(max(reach**2 - linear**2, 0))
            ends = value + np.hypot(distances, rest) * [-1, 1]
            trace += walk.trace
            self.visited += walk.visited
        elif np.isfinite(reach):
            trace += [(end, 1.0) for end in ends.tolist()]
        return Interval(error, ends, np.array(sorted(trace)))


@dataclass(eq=False)
class _Walk:
    """Along one profile."""

    surface: _Surface
    x: Floats
    index: int
    natural: Floats
    response: Floats  # of all the unknowns to this one
    threshold: float  # the rise of the cost at the interval's ends
    trace: list[tuple[float, float]] = field(default_factory=list)
    visited: list[Floats] = field(default_factory=list)

    @classmethod
    def towards(cls, found: Estimate, value: float, gradient: Floats, formula: Formula | None) -> "_Walk":
        response = found.pseudo_inverse @ (gradient @ found.pseudo_inverse)
        own = float(np.linalg.norm(found.noise_errors @ gradient))
        # The rise at which a parabola gives the linear interval.
        threshold = found.quantile**2 * (own**2 / float(gradient @ response) if own else found.unit)
        if formula is None and (found.flat @ gradient).any():
            response = found.flat.T @ (found.flat @ gradient)
            threshold = found.quantile**2 * found.unit
        response = response / (gradient @ response)
        lower, upper = found.unknowns.bounds
        natural = found.unknowns.natural
        if formula is None:
            surface = _Surface(found, (lower, upper))
            return cls(surface, found.values, int(gradient.argmax()), natural, response, threshold)
        size = max(abs(value), 1e-3 * own)
        bounds = np.append(lower, -np.inf), np.append(upper, np.inf)
        surface = _Surface(found, bounds, formula, STIFFNESS * threshold**0.5 / found.quantile / min(own, size), size)
        x = np.append(found.values, value)
        return cls(surface, x, len(natural), np.append(natural, size), np.append(response, 1), threshold)

    def end(self, sign: int, linear: float) -> float:
        """As far as the constant can go, with the others refitted, before the cost has risen by the threshold.

        One that is wide open moves by factors, and so do those that follow it.
        """
        value = self.x[self.index]
        natural = self.natural[self.index]
        is_wide = linear > max(abs(value), natural)
        knees = 0.1 * np.minimum(self.natural, np.abs(self.x) + 0.01 * self.natural) if is_wide else None

        def scaled(x: Floats) -> Floats:
            return x if knees is None else np.arcsinh(x / knees)

        def unscaled(s: Floats) -> Floats:
            return s if knees is None else knees * np.sinh(s)

        bound = self.surface.bounds[sign > 0][self.index]
        furthest = FURTHEST * max(abs(value), natural) if sign * value >= 0 or not is_wide else FURTHEST * natural
        last = np.clip(sign * furthest + (0 if is_wide else value), *sorted((value, bound)))
        origin = scaled(self.x)[self.index]
        limit = abs(scaled(np.full(len(self.x), last))[self.index] - origin)
        direction = sign * self.response
        if knees is not None:
            direction = direction / np.hypot(self.x, knees) * np.hypot(value, knees[self.index])
        inside = (0.0, 0.0)
        outside = None
        x = self.x
        distance = min(1.0 if is_wide else linear, limit)
        for attempt in range(ATTEMPTS):
            if distance <= 0:
                return float(value)
            guess = scaled(x) + direction * (distance - inside[0])
            guess[self.index] = origin + sign * distance
            target = unscaled(guess)[self.index]
            trial, rise = self._refit(target, [unscaled(guess), x], is_quick=attempt == 0 and not is_wide)
            root = np.sqrt(max(rise, 0) / self.threshold)
            if root < 2:
                self.trace.append((float(target), float(root**2)))
            if abs(root - 1) < (NEAR_ENOUGH if attempt == 0 and not is_wide else 0.02):
                return float(target if abs(root - 1) < 0.02 else value + (target - value) / root)
            if root < 1:
                self.visited.append(trial[: len(self.surface.found.values)])
                if distance >= limit or halted():
                    return sign * np.inf
                direction = (scaled(trial) - scaled(x)) / (distance - inside[0])
                x = trial
                inside = (distance, root)
            else:
                outside = distance, min(root, 4.0)
            if outside:
                share = np.clip((1 - inside[1]) / (outside[1] - inside[1]), 0.1, 0.9)
                distance = inside[0] + (outside[0] - inside[0]) * share
            elif is_wide:
                distance = min(distance + min(distance * np.clip(1.1 / max(root, 1e-9) - 1, 0.2, 1.5), 3), limit)
            else:
                distance = min(distance * np.clip(1.1 / max(root, 1e-9), 1.1, 4) * 1.3**attempt, limit)
        return float(unscaled(np.full(len(x), origin + sign * distance))[self.index]) if outside else sign * np.inf

    def _refit(self, value: float, guesses: list[Floats], is_quick: bool) -> tuple[Floats, float]:
        """The others may follow, but not to absurd sizes, at which almost anything can be made up for."""
        found = self.surface.found
        is_held = np.arange(len(self.x)) == self.index
        reach = FURTHEST**2 * np.maximum(np.abs(self.x), self.natural)
        lower, upper = np.clip(self.surface.bounds, -reach, reach)
        held = replace(self.surface, bounds=(np.where(is_held, value, lower), np.where(is_held, value, upper)))
        start = minimise(held, np.clip(guesses[0], *held.bounds), 0, 0)
        if is_quick and np.isfinite(start.cost):
            # One step with the derivatives of the optimum tells whether the valley is straight.
            design = held.widened(found.design, self.x)
            norms = np.linalg.norm(design, axis=0) + 1e-300
            change = np.linalg.lstsq(design / norms * ~is_held, start.residual, rcond=1e-7)[0] / norms
            rise = float(np.sum((start.residual - design @ (change * ~is_held)) ** 2)) - found.end.cost
            corrected = np.clip(start.x - change, *held.bounds)
            is_free = np.array_equal(corrected[~is_held], (start.x - change)[~is_held])
            if is_free and abs(rise / self.threshold - 1) < NEAR_ENOUGH:
                return corrected, rise
        if start.cost > found.end.cost + 10 * self.threshold:
            other = minimise(held, np.clip(guesses[1], *held.bounds), 0, 0)
            start = min(start, other, key=lambda iterate: iterate.cost)
        end = minimise(held, start.x, 12, 0.01 * self.threshold / found.end.cost, damping=1e-6, patience=1)
        reject_if_better(found, end)
        return end.x, end.cost - found.end.cost
