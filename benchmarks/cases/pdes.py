"""Simulated PDEs, on grids and at scattered points."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from numpy.random import Generator

from benchmarks import fields, scoring
from benchmarks.case import Case
from pinnpoint.examples import datasets

BURGERS = "u_t = -a*u*u_x + nu*u_xx"
KDV = "u_t = -a*u*u_x - b*u_xxx"


def cases() -> Iterator[Case]:
    allen_cahn = [
        allen_cahn_case("allen-cahn", datasets.allen_cahn, 0.005),
        allen_cahn_case("allen-cahn-noisy", lambda rng: fields.with_noise(rng, datasets.allen_cahn(rng), 0.09), 0.02),
        allen_cahn_case("allen-cahn-paper", fields.allen_cahn_paper, 0.05),
    ]
    yield from allen_cahn
    yield from map(_on_nine_patches, allen_cahn)
    for name, equation, truth in (("burgers", BURGERS, {"a": 1, "nu": 0.1}), ("kdv", KDV, {"a": 6, "b": 1})):
        yield _pdefind(name, name, equation, truth, noise=0, limit=0.005)
        yield _pdefind(f"{name}-noisy", name, equation, truth, noise=0.05, limit=0.02)
    yield _burgers_shock()
    yield _two_species()


def allen_cahn_case(name: str, simulate: Callable[[Generator], datasets.Arrays], limit: float) -> Case:
    problem = {
        "equations": ["u_t = lap(u) + F(u)"],
        "conditions": ["periodic(x)", "periodic(y)"],
        "data": {"file": "field.npz", "axes": ["t", "x", "y"]},
        "domain": {axis: [0, datasets.ALLEN_CAHN_SIDE] for axis in "xy"},
    }
    score = scoring.formula("F", "u - u**3", limit)
    return Case(
        name, problem, lambda rng, _: datasets.as_npz(simulate(rng)), score, ("--method", "xpinn"), budgeted=True
    )


def _on_nine_patches(case: Case) -> Case:
    return replace(
        case,
        name=f"{case.name}-3x3",
        problem={**case.problem, "training": {"patches": {"x": 3, "y": 3}}},
        score=scoring.all_of(case.score, scoring.interfaces(9, 0.01)),
        budgeted=False,
    )


def _pdefind(name: str, source: str, equation: str, truth: Mapping[str, float], noise: float, limit: float) -> Case:
    def data(rng: Generator, shared: Path) -> bytes:
        points = fields.scattered(rng, fields.pdefind(shared, source), 5000)
        return datasets.as_csv(fields.with_noise(rng, points, noise))

    return Case(name, {"equations": [equation], "data": {"file": "data.csv"}}, data, scoring.parameters(truth, limit))


def _burgers_shock() -> Case:
    truth = {"a": 1, "nu": 0.01 / math.pi}
    return Case(
        "burgers-shock",
        {"equations": [BURGERS], "data": {"file": "data.csv"}},
        lambda rng, _: datasets.as_csv(fields.burgers_shock(rng, truth["nu"], 2000)),
        scoring.parameters(truth, 0.01),
    )


def _two_species() -> Case:
    truth, period = {"Du": 0.1, "Dv": 0.4, "a": 1.2, "b": 2.5}, 10
    problem = {
        "equations": ["u_t = Du*u_xx + a - (b + 1)*u + u^2*v", "v_t = Dv*v_xx + b*u - u^2*v"],
        "conditions": ["periodic(x)"],
        "data": {"file": "field.npz"},
        "domain": {"x": [0, period]},
    }
    return Case(
        "two-species",
        problem,
        lambda rng, _: datasets.as_npz(fields.brusselator(rng, truth, period)),
        scoring.parameters(truth, 0.01),
    )
