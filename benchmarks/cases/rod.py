"""A copper rod that is heated at one end and loses heat along its length, seen by three sensors. SI units."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from benchmarks import scoring
from benchmarks.case import Case
from benchmarks.systems import noisy
from pinnpoint.examples import datasets
from pinnpoint.numerics import Floats

TRUTH = {"D": 1.1e-4, "h": 2e-3}
LENGTH, ROOM, RISE, DELAY = 0.3, 20, 60, 30
SENSORS = {"s1": 0.05, "s2": 0.12, "s3": 0.25}
TIMES = np.arange(0.0, 901, 10)


def cases() -> Iterator[Case]:
    problem = {
        "equations": [f"u_t = D*u_xx - h*(u - {ROOM})", *(f"{name} = u(x={x})" for name, x in SENSORS.items())],
        "conditions": [f"u(t=0) = {ROOM}", f"u(x=0) = {ROOM} + {RISE}*(1 - exp(-t/{DELAY}))", f"u_x(x={LENGTH}) = 0"],
        "data": {"file": "data.csv"},
        "domain": {"x": [0, LENGTH]},
    }
    score = scoring.all_of(scoring.deviations(TRUTH, 3), scoring.status("ok"))
    yield Case("rod", problem, lambda rng, _: datasets.as_csv(_readings(rng)), score)


def _readings(rng: Generator) -> datasets.Arrays:
    return {"t": TIMES} | noisy(rng, {name: temperature(TIMES, x) for name, x in SENSORS.items()}, 0.01)


def temperature(t: Floats, x: float) -> Floats:
    """The exact solution: the heated end's temperature, less a sine series for the lag behind it."""
    k, loss = (np.arange(2000)[:, None] + 0.5) * np.pi / LENGTH, TRUTH["h"]
    decay = TRUTH["D"] * k**2 + loss
    heating, relaxing = np.exp(-t / DELAY), np.exp(-decay * t)
    lag = loss * (1 - relaxing) / decay + (1 / DELAY - loss) * (heating - relaxing) / (decay - 1 / DELAY)
    return ROOM + RISE * (1 - heating - np.sum(2 / (LENGTH * k) * np.sin(k * x) * lag, axis=0))
