"""One predator-prey problem in other units, against the command's own answer for the same draw in plain ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import scoring
from benchmarks.case import Case, Draw, PerDraw
from benchmarks.systems import System, noisy
from pinnpoint.examples import datasets

SYSTEM = System(
    {"H": "(alpha - beta*L)*H", "L": "(delta*H - gamma)*L"}, {"alpha": 0.6, "beta": 0.5, "gamma": 0.8, "delta": 0.4}
)
START = (3.0, 0.5)
DAYS = np.linspace(0, 20, 41)


def cases() -> Iterator[Case]:
    yield _case("units-seconds", day=86400)
    yield _case("units-1e9", animal=1e9)
    yield _case("units-2000", origin=2000)


def _case(name: str, day: float = 1, animal: float = 1, origin: float = 0) -> Case:
    factors = {"alpha": 1 / day, "gamma": 1 / day, "beta": 1 / (day * animal), "delta": 1 / (day * animal)}

    def data(rng: Generator, _: Path) -> bytes:
        states = noisy(rng, SYSTEM.solve(START, DAYS), 0.05)
        return datasets.as_csv({"t": origin + day * DAYS} | {s: animal * values for s, values in states.items()})

    def scorer(draw: Draw) -> scoring.Scorer:
        plain = draw.fit(_case("plain units"))
        if plain["status"] != "ok":
            raise ArithmeticError(f"the fit in plain units ended {plain['status']}")
        found = plain["parameters"]
        converted = {key: (found[key]["value"] * by, found[key]["stderr"] * by) for key, by in factors.items()}
        return scoring.published(converted, 1e-4, 0.01, scoring.status("ok"))

    return Case(name, {"equations": SYSTEM.equations, "data": {"file": "data.csv"}}, data, PerDraw(scorer))
