"""Data that cannot pin the unknowns down, and equations that do not explain the data."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import fields, scoring
from benchmarks.case import Case
from benchmarks.cases.odes import SURVIVAL
from benchmarks.systems import System, noisy
from pinnpoint.examples import datasets
from pinnpoint.numerics import Floats

POOR_FIT = scoring.status("poor_fit", exit_status=1)


def cases() -> Iterator[Case]:
    yield _survival_late()
    only_product = scoring.all_of(
        scoring.identifiable({"a": False, "b": False}), scoring.message_names(["a*b"]), scoring.status("undetermined")
    )
    yield _curve("product", "u_t = -a*b*u", lambda t: 2 * np.exp(-0.3 * t), only_product)
    yield _curve("wrong-oscillation", "u_t = r*u*(1 - u/K)", lambda t: 2 + np.sin(2 * t), POOR_FIT)
    yield Case(
        "wrong-kdv",
        {"equations": ["u_t = D*u_xx"], "data": {"file": "data.csv"}},
        lambda rng, shared: datasets.as_csv(fields.scattered(rng, fields.pdefind(shared, "kdv"), 5000)),
        POOR_FIT,
    )


def _survival_late() -> Case:
    def data(rng: Generator, _: Path) -> bytes:
        times = np.sort(rng.uniform(10, 24, 100))
        system = System(dict(equation.split("_t = ") for equation in datasets.COMPETITION_EQUATIONS), SURVIVAL)
        states = system.solve(list(datasets.COMPETITION_START.values()), times)
        return datasets.as_csv({"t": times} | {s: rng.normal(values, 0.05) for s, values in states.items()})

    problem = {
        "equations": datasets.COMPETITION_EQUATIONS,
        "conditions": datasets.initial_conditions(datasets.COMPETITION_START),
        "data": {"file": "data.csv"},
    }
    score = scoring.all_of(
        lambda result: [
            scoring.Check("interval missed", not scoring.holds(result["parameters"]["a1"], SURVIVAL["a1"]), 0)
        ],
        scoring.identifiable(dict.fromkeys(SURVIVAL.keys() - {"a1"}, False)),
        scoring.message_names(SURVIVAL.keys() - {"a1"}),
        scoring.status("undetermined"),
    )
    return Case("survival-late", problem, data, score)


def _curve(name: str, equation: str, curve: Callable[[Floats], Floats], score: scoring.Scorer) -> Case:
    times = np.linspace(0, 10, 60)
    return Case(
        name,
        {"equations": [equation], "data": {"file": "data.csv"}},
        lambda rng, _: datasets.as_csv({"t": times} | noisy(rng, {"u": curve(times)}, 0.02)),
        score,
    )
