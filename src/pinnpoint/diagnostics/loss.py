"""The training: its loss, the landscape around its end, and the patches' windows."""

import numpy as np

from pinnpoint.errors import InputError
from pinnpoint.results.plots.charts import Curves, Map
from pinnpoint.results.plots.training import loss_curves, window_curves
from pinnpoint.results.result import Result
from pinnpoint.threads import single_threaded_blas

_NO_NETWORKS = "No networks were trained for this result. Fit with method='pinn', 'fbpinn' or 'xpinn'."


def loss_history(result: Result) -> Curves:
    """The weighted sum of squares of each kind of term at each step, and their `total`."""
    if not result._history:
        raise InputError("Each group has its own history: use result.groups[i]." if _is_each(result) else _NO_NETWORKS)
    return loss_curves(result._history)


def windows(result: Result) -> Curves:
    """The weight of each patch's network in an ODE's solution."""
    if not result.training:
        raise InputError("Each group has its own patches: use result.groups[i]." if _is_each(result) else _NO_NETWORKS)
    if len(result.training["region"]) > 1:
        raise InputError("Windows are drawn for one coordinate. A PDE's patches are in result.training['layout'].")
    return window_curves(result.training["layout"], result.training["region"], result.method)


def loss_landscape(result: Result, *, span: float = 1.0, points: int = 21, seed: int = 0) -> Map:
    """The loss over the plane of two random, orthogonal unit directions through the optimum.

    They move every weight of every network, and hold the constants. Where the answer rests on no network, they move
    the constants, each in units of its own size.
    """
    if result._optimum is None:
        raise InputError("The loss is kept only for a single fit made by this process, not for a saved one or `each`.")
    if not (0 < span < np.inf and isinstance(points, int | np.integer) and points > 1):
        raise InputError("span must be positive, and points a whole number from 2.")
    objective, optimum = result._optimum
    first = len(optimum) - len(objective.unknowns)
    count = len(objective.unknowns.entries)
    on_networks = bool(result.training) and len(optimum) > count  # a filtered grid's offsets are no network's weights
    units = np.full(len(optimum), float(on_networks))
    units[first : first + count] = 0 if on_networks else objective.scale(optimum)[:count]
    free = np.flatnonzero(units)
    if len(free) < 2:
        raise InputError("A landscape needs two directions, and this fit has fewer than two unknowns.")
    directions = np.zeros((2, len(optimum)))
    directions[:, free] = np.linalg.qr(np.random.default_rng(seed).normal(size=(len(free), 2)))[0].T * units[free]
    steps = np.linspace(-span, span, points)
    with single_threaded_blas(), np.errstate(all="ignore"):
        losses = [[np.sum(objective.residual(optimum + np.dot((a, b), directions)) ** 2) for b in steps] for a in steps]
    return Map(steps, steps, np.array(losses), "direction 1", "direction 2", "loss", "loss")


def _is_each(result: Result) -> bool:
    return any(group.training for group in result.groups)
