"""The FBPINN paper's models, at 100 random times without noise."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from numpy.random import Generator

from benchmarks import scoring
from benchmarks.case import Case
from pinnpoint.examples import datasets

SURVIVAL = {"r": 0.5, "a1": 0.3, "a2": 0.6, "b1": 0.7, "b2": 0.3}


def cases() -> Iterator[Case]:
    competition = (datasets.COMPETITION_EQUATIONS, datasets.COMPETITION_START, datasets.competition)
    growth = _case("growth", datasets.GROWTH, datasets.GROWTH_EQUATIONS, datasets.GROWTH_START, datasets.growth)
    coexistence = _case("coexistence", datasets.COEXISTENCE, *competition)
    for case in (growth, coexistence, _case("survival", SURVIVAL, *competition)):
        for method in ("pinn", "fbpinn", "xpinn"):
            yield replace(case, name=f"{case.name}-{method}", flags=("--method", method, "--raw"))
    yield replace(coexistence, name="competition")


def _case(
    name: str,
    truth: Mapping[str, float],
    equations: list[str],
    start: Mapping[str, float],
    simulate: Callable[[Generator, Mapping[str, float]], datasets.Arrays],
) -> Case:
    problem = {"equations": equations, "conditions": datasets.initial_conditions(start), "data": {"file": "data.csv"}}
    return Case(name, problem, lambda rng, _: datasets.as_csv(simulate(rng, truth)), scoring.parameters(truth, 1e-4))
