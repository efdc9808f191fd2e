"""ODEBench's systems of one or two states: the true form is given, and its constants are fitted."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.case import Case, Draw, Family, Keys, PerDraw, shared_file
from benchmarks.scoring import Check, Scorer
from benchmarks.systems import System, noisy, stacked
from pinnpoint.examples.datasets import Arrays, as_csv

NUMBERS = range(1, 52, 2)
TIMES = np.linspace(0, 10, 150)
NOISE = 0.02
FAMILY = Family("odebench-fit", 25, len(NUMBERS))


@dataclass(frozen=True)
class Entry:
    system: System
    starts: list[list[float]]

    def trajectories(self) -> list[Arrays]:
        return [self.system.solve(start, TIMES) for start in self.starts]

    def clean(self) -> Arrays:
        return stacked(TIMES, self.trajectories())

    def measured(self, rng: Generator) -> Arrays:
        return stacked(TIMES, [noisy(rng, states, NOISE) for states in self.trajectories()])


def read(shared: Path, number: int) -> Entry:
    systems = json.loads(shared_file(shared, "data/odebench/odebench.json").read_text())["systems"]
    (found,) = (system for system in systems if system["id"] == number)
    rates = dict(zip(found["states"], found["rhs"], strict=True))
    return Entry(System(rates, found["constants"]), found["initial_conditions"])


def cases() -> Iterator[Case]:
    return map(fit_case, NUMBERS)


def fit_case(number: int) -> Case:
    def problem(shared: Path) -> Keys:
        data = {"file": "data.csv", "experiments": "run", "noise": "shared"}
        return {"equations": read(shared, number).system.equations, "data": data}

    def scorer(draw: Draw) -> Scorer:
        entry = read(draw.shared, number)
        clean, measured = entry.clean(), entry.measured(draw.rng())
        own = sum(float(np.sum((measured[state] - clean[state]) ** 2)) for state in entry.system.rates)
        return lambda result: [Check("RSS / the noise's", result["rss"] / own, 1.01)]

    return Case(
        f"odebench-fit-{number:02}",
        problem,
        lambda rng, shared: as_csv(read(shared, number).measured(rng)),
        PerDraw(scorer),
        family=FAMILY,
    )
