"""Levenberg-Marquardt with bounds, and with geodesic acceleration to follow curved valleys."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError

from pinnpoint.halting import halted
from pinnpoint.numerics import Floats
from pinnpoint.optimise.cholesky import Factor
from pinnpoint.optimise.jacobian import Jacobian
from pinnpoint.optimise.journal import replayed

LEAST_DAMPING = 1e-15
MOST_DAMPING = 1e12
CORRECTIONS = 3


class LeastSquares(Protocol):
    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """On the shared unknowns, which end the vector."""

    def scale(self, x: Floats) -> Floats:
        """For each shared unknown, a change that counts as large. For weights it is one."""

    def residual(self, x: Floats) -> Floats: ...

    def jacobian(self, x: Floats, damping: float) -> Jacobian:
        """The more damping it will be used with, the less precise it need be."""


@dataclass(frozen=True, eq=False)
class Iterate:
    x: Floats
    residual: Floats
    damping: float = 1e-3
    steps: int = 0
    has_stopped: bool = False  # steps gain little, or none can be found. Whether that is an optimum is for a check

    @property
    def cost(self) -> float:
        return _cost(self.residual)


def minimise(
    problem: LeastSquares,
    x: Floats,
    steps: int,
    tolerance: float,
    damping: float = 1e-3,
    patience: int = 2,
    enough: Callable[[Iterate], bool] = lambda _: False,
) -> Iterate:
    """Step until `patience` steps together lower the cost by a share below `tolerance`, or `enough` says so."""
    with np.errstate(all="ignore"):  # a trial step may overflow; it is then refused
        now = Iterate(x, problem.residual(x), damping)
        costs = [now.cost]
        while now.steps < steps and np.isfinite(now.cost) and not now.has_stopped and not enough(now):
            following = None if halted() else _journalled_step(problem, now)
            if following is None:
                break
            now = following
            costs.append(now.cost)
            if len(costs) > patience and costs[-patience - 1] - now.cost <= tolerance * now.cost:
                now = replace(now, has_stopped=True)
    return now


def _journalled_step(problem: LeastSquares, now: Iterate) -> Iterate | None:
    residuals = []  # far longer than the unknowns, so it is worked out again and not kept

    def work() -> list[ArrayLike]:
        end = step(problem, now)
        if end is None:
            return []
        residuals.append(end.residual)
        return [end.x, end.damping, end.steps, end.has_stopped]

    found = replayed(work, now.x, now.cost, now.damping)
    if not found:
        return None
    x, damping, steps, has_stopped = found
    return Iterate(x, residuals[0] if residuals else problem.residual(x), float(damping), int(steps), bool(has_stopped))


def step(problem: LeastSquares, now: Iterate) -> Iterate | None:
    """One accepted step, or the same point marked as stopped if no damping finds one. None on an overflow."""
    jacobian = problem.jacobian(now.x, now.damping)
    gram = jacobian.gram()
    gradient = jacobian.transpose_dot(now.residual)
    if not np.isfinite(gradient).all():
        return None
    lower, upper = problem.bounds
    shared = slice(len(now.x) - len(lower), None)
    scale = problem.scale(now.x)
    held = np.where(gradient[shared] > 0, now.x[shared] <= lower, now.x[shared] >= upper)
    metric = np.ones_like(now.x)
    metric[shared] = 1 / scale

    def moved(change: Floats) -> Floats:
        x = now.x + change
        x[shared] = np.clip(x[shared], lower, upper)
        return x

    damping = now.damping
    growth = 3.0
    while damping < MOST_DAMPING:
        try:
            factor = Factor(gram, damping, np.where(held, 1e30, damping) / scale**2)
        except LinAlgError:
            damping *= 10
            continue
        x = moved(-factor.solve(gradient))
        straight = x - now.x
        residual = problem.residual(x)
        linear = now.residual + jacobian.dot(straight)
        promised = now.cost - _cost(linear)
        if 0 <= promised <= 1e-14 * now.cost:
            break
        # What the linear model missed is itself a small least-squares problem, and the factors are at hand.
        for correction in range(CORRECTIONS):
            if not promised > 0 or now.cost - _cost(residual) > 0.85 * promised or not np.isfinite(residual).all():
                break
            missed = residual - (now.residual + jacobian.dot(x - now.x) if correction else linear)
            acceleration = -factor.solve(jacobian.transpose_dot(missed))
            if np.linalg.norm(acceleration * metric) > np.linalg.norm(straight * metric):
                break
            trial = moved(straight + acceleration)
            trial_residual = problem.residual(trial)
            if not _cost(trial_residual) < _cost(residual):
                break
            x = trial
            residual = trial_residual
        if _cost(residual) < now.cost:
            gain = (now.cost - _cost(residual)) / max(promised, 1e-300)
            damping *= max(0.2, 1 - (2 * min(gain, 1) - 1) ** 3)
            return Iterate(x, residual, max(damping, LEAST_DAMPING), now.steps + 1)
        damping = damping * growth
        growth = growth * 2
        del factor  # or two would be held at once
    return replace(now, has_stopped=True)


def _cost(residual: Floats) -> float:
    cost = float(residual @ residual)
    return cost if cost < np.inf else np.inf
