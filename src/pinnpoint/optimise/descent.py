"""Adam and L-BFGS, which need only the gradient of a loss that JAX can trace. Bounds are on the whole vector."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.optimize import Bounds, OptimizeResult, minimize

from pinnpoint.halting import halted
from pinnpoint.numerics import Floats
from pinnpoint.optimise.journal import replayed

Loss = Callable[[Any], Any]
Report = Callable[[int, Floats], None]  # told the steps so far and where they have led

REPORTS = 100  # in one run, unless that would leave more than `CHUNK` steps between two
CHUNK = 500
RUN = 25


def adam(
    loss: Loss, x: Floats, bounds: tuple[Floats, Floats], steps: int, stop: float, report: Report, rate: float
) -> Floats:
    """Ends early once the loss is below `stop`, or at the last point where it was finite."""
    optimiser = optax.adam(rate)
    leaves, tree = jax.tree.flatten(optimiser.init(jnp.asarray(x)))

    def step(carried: Any) -> Any:
        x, leaves, done, _ = carried
        value, gradient = jax.value_and_grad(loss)(x)
        change, state = optimiser.update(gradient, jax.tree.unflatten(tree, leaves))
        goes_on = (value > stop) & jnp.isfinite(value + change.sum())
        return jnp.where(goes_on, jnp.clip(x + change, *bounds), x), jax.tree.leaves(state), done + goes_on, goes_on

    @jax.jit
    def advance(x: Any, leaves: Any, done: Any, until: Any) -> list[Any]:
        x, leaves, done, _ = jax.lax.while_loop(lambda c: c[3] & (c[2] < until), step, (x, leaves, done, True))
        return [x, done, *leaves]

    def chunk(x: Any, leaves: Any, done: int, until: int) -> list[Any]:
        """In short runs, between which a halt is noticed."""
        for end in [*range(done + RUN, until, RUN), until]:
            x, count, *leaves = advance(x, leaves, done, end)
            done = int(count)
            if done < end or halted():
                break
        return [x, done, *leaves]

    leaves = list(map(np.asarray, leaves))
    until = 0
    done = until
    while done == until < steps and not halted():
        until = min(until + _interval(steps), steps)
        x, count, *leaves = replayed(partial(chunk, x, leaves, done, until), x, until)
        done = int(count)
        report(done, x)
    return x


def lbfgs(loss: Loss, x: Floats, bounds: tuple[Floats, Floats], steps: int, stop: float, report: Report) -> Floats:
    """Ends early once the loss is below `stop`, or when no line search lowers it."""
    with_gradient = jax.jit(jax.value_and_grad(loss))
    done = 0

    def evaluate(x: Floats) -> tuple[float, Floats]:
        value, gradient = replayed(lambda: with_gradient(x), x)
        return float(value), gradient

    def watch(intermediate_result: OptimizeResult) -> None:
        nonlocal done
        done = done + 1
        if done % _interval(steps) == 0:
            report(done, intermediate_result.x)
        if intermediate_result.fun <= stop or halted():
            raise StopIteration

    options = {"maxiter": steps, "maxfun": 25 * steps, "maxcor": 50, "ftol": 0, "gtol": 0}
    x = minimize(evaluate, x, method="L-BFGS-B", jac=True, bounds=Bounds(*bounds), callback=watch, options=options).x
    if done % _interval(steps):
        report(done, x)
    return x


def _interval(steps: int) -> int:
    return min(-(-steps // REPORTS), CHUNK)
