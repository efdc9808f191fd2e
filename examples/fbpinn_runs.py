"""The models, data and fits of "Towards Model Discovery Using Domain Decomposition and PINNs"."""

import time
import warnings
from itertools import product
from typing import NamedTuple

import numpy as np
from runner import finished
from scipy.integrate import ODEintWarning, odeint
from scipy.optimize import least_squares

import pinnpoint
from pinnpoint import diagnostics


def growth(y, _, C):
    return y * (C - y)


def competition(y, _, r, a1, a2, b1, b2):
    u, v = y
    return u * (1 - a1 * u - a2 * v), r * v * (1 - b1 * u - b2 * v)


class Model(NamedTuple):
    equations: list
    rates: object
    start: dict
    truth: dict

    def solve(self, times, values=None):
        """A row for each state."""
        values = tuple(self.truth.values() if values is None else values)
        return odeint(self.rates, [*self.start.values()], [0, *times], values, rtol=1e-11, atol=1e-13)[1:].T


COMPETITION = ["u_t = u*(1 - a1*u - a2*v)", "v_t = r*v*(1 - b1*u - b2*v)"], competition, {"u": 2, "v": 1}
MODELS = {
    "growth": Model(["u_t = u*(C - u)"], growth, {"u": 0.01}, {"C": 1.0}),
    "coexistence": Model(*COMPETITION, {"r": 0.5, "a1": 0.7, "a2": 0.3, "b1": 0.3, "b2": 0.6}),
    "survival": Model(*COMPETITION, {"r": 0.5, "a1": 0.3, "a2": 0.6, "b1": 0.7, "b2": 0.3}),
}
WINDOWS = {"0-24": (0, 24), "0-10": (0, 10), "10-24": (10, 24)}
TIMES = np.linspace(0, 24, 500)
NETWORKS = ("pinn", "fbpinn")


class Trial(NamedTuple):
    model: str
    window: str
    method: str  # or "default", for method="fbpinn" with no other setting, or "floor"
    noise: float = 0.05
    wo: float = 1.9
    wi: float = 1.0005
    points: int = 200
    layers: int = 3


def trials(model=MODELS, window=WINDOWS, method=NETWORKS, **others):
    choices = {"model": model, "window": window, "method": method, **others}
    return [Trial(**dict(zip(choices, values, strict=True))) for values in product(*choices.values())]


STUDIES = {
    "cells": trials(),
    "floor": trials(method=["floor", "default"]),
    "noise": trials(["coexistence"], noise=[0, 0.01, 0.02, 0.03, 0.04, 0.05]),
    "overlap": trials(method=["fbpinn"], wo=[1.001, 1.3, 1.9, 2.3]),
    "stability": [
        *trials(["coexistence"], ["0-10"], points=[100, 200, 400]),
        *trials(["coexistence"], ["0-10"], layers=[2, 4]),
        *trials(["coexistence"], ["0-10"], ["fbpinn"], wi=[1.5]),
    ],
}


def measure(trial, draw):
    """A draw has the same times and the same noise for every method and setting."""
    model, rng = MODELS[trial.model], np.random.default_rng(draw)
    times = np.sort(rng.uniform(*WINDOWS[trial.window], 100))
    values = model.solve(times) + trial.noise * rng.normal(size=(len(model.start), 100))
    return {"t": times, **dict(zip(model.start, values, strict=True))}


def recipe(trial, authors, steps):
    """The paper's Table 3. Ours has the same loss and networks, and differs in the optimiser alone."""
    training = {
        "method": trial.method,
        "layers": [5] * trial.layers,
        "conditions": "hard",
        "ramp": 0.1,
        "start": "glorot",
        "points": {"equation": trial.points},
        "sampling": "grid",
    }
    if trial.method == "fbpinn":
        cut = 12 if trial.window == "0-24" else 10
        training |= {"cuts": {"t": [cut]}, "overlap": trial.wo, "empty_overlap": trial.wi}
    if authors:
        return training | {"optimiser": "adam", "steps": steps or 50_000, "weights": {"bounds": 1e6}}
    # Bounds are kept exactly, with no penalty. Growth, and a start that no data guide, take longer to settle.
    is_slow = trial.model == "growth" or trial.window == "10-24"
    return training | {"optimiser": "lm", "steps": steps or (70 if is_slow else 15)}


def run(trial, draw, authors, steps, landscape_points):
    model, data, started = MODELS[trial.model], measure(trial, draw), time.process_time()
    if trial.method == "floor":
        measured = np.array([data[state] for state in model.start])

        def misfit(values):
            try:
                with warnings.catch_warnings(action="error"):
                    return (model.solve(data["t"], values) - measured).ravel()
            except (ODEintWarning, RuntimeWarning):  # a trial step whose solution blows up
                return np.full(measured.size, 1e3)

        values = least_squares(misfit, [*model.truth.values()], "3-point", diff_step=1e-4, max_nfev=100).x
        solution, record = model.solve(TIMES, values), dict(zip(model.truth, values, strict=True))
    else:
        is_default = trial.method == "default"
        result = pinnpoint.fit(
            model.equations,
            data,
            conditions=[f"{state}(t=0) = {value}" for state, value in model.start.items()],
            domain={"t": [0, 24]},
            parameters=None if is_default else {name: {"min": 0, "guess": 0.5} for name in model.truth},
            training={"method": "fbpinn"} if is_default else recipe(trial, authors, steps),
            raw=True,
            seed=draw,
        )
        solution = np.array([*finished(result).predict(t=TIMES).values()])
        record = {name: found.value for name, found in result.parameters.items()} | {"status": result.status}
    record |= {"mse": np.mean((solution - model.solve(TIMES)) ** 2), "seconds": time.process_time() - started}
    if draw == 0 and trial in STUDIES["cells"] and trial.model == "coexistence":
        record["views"] = {
            "solution": solution,
            "windows": diagnostics.windows(result),
            "landscape": diagnostics.loss_landscape(result, points=landscape_points),
            "energy": diagnostics.contour(result, energy, u=(0, 2.5), v=(0, 2.5)),
        }
    return record


def energy(u, v, r, a1, a2, b1, b2):
    """The Lyapunov function, the paper's eq. 17."""
    return r * a1 * b2 * (-(b1 * u + a2 * v) + a2 * b1 * u * v + (a1 * b1 * u**2 + a2 * b2 * v**2) / 2)
