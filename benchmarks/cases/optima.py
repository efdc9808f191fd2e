"""Chaotic, stiff and partly hidden systems, against the optimum that SciPy finds from the truth."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from benchmarks import scoring
from benchmarks.case import Case, Draw, PerDraw
from benchmarks.systems import System, noisy
from pinnpoint.examples import datasets
from pinnpoint.numerics import Floats

LORENZ = System(
    {"x": "sigma*(y - x)", "y": "x*(rho - z) - y", "z": "x*y - beta*z"}, {"sigma": 10, "rho": 28, "beta": 8 / 3}
)
ROBERTSON = System(
    {"A": "-k1*A + k3*B*C", "B": "k1*A - k3*B*C - k2*B^2", "C": "k2*B^2"},
    {"k1": 0.04, "k2": 3e7, "k3": 1e4},
    is_stiff=True,
)
FITZHUGH_NAGUMO = System({"V": "c*(V - V^3/3 + R)", "R": "-(V - a + b*R)/c"}, {"a": 0.2, "b": 0.2, "c": 3})


def cases() -> Iterator[Case]:
    yield _case("lorenz", LORENZ, (-8, 7, 27), np.linspace(0, 3, 25), 0.05)
    yield _case("robertson", ROBERTSON, (1, 0, 0), np.logspace(-4, 5, 46), 0.01, relative=True)
    yield _case("fitzhugh-nagumo", FITZHUGH_NAGUMO, (-1, 1), np.linspace(0, 20, 201), 0.05, hidden="R")


def _case(
    name: str,
    system: System,
    start: Sequence[float],
    times: Floats,
    noise: float,
    *,
    relative: bool = False,
    hidden: str = "",
) -> Case:
    # Where the data begin at t = 0, the initial values are left to the fit.
    fit_start = times[0] == 0

    def measure(rng: Generator) -> datasets.Arrays:
        states = {state: values for state, values in system.solve(start, times).items() if state != hidden}
        if relative:
            return {"t": times} | {s: values * rng.lognormal(0, noise, len(times)) for s, values in states.items()}
        return {"t": times} | noisy(rng, states, noise)

    def scorer(draw: Draw) -> scoring.Scorer:
        values, rss = system.optimum(start, measure(draw.rng()), fit_start=fit_start, relative=relative)
        return scoring.all_of(scoring.parameters(values, 1e-3), scoring.rss(rss, 1e-3), scoring.accepted)

    problem = {
        "equations": system.equations,
        "conditions": [] if fit_start else datasets.initial_conditions(dict(zip(system.rates, start, strict=True))),
        "data": {"file": "data.csv", "noise": "relative" if relative else "shared"},
    }
    return Case(name, problem, lambda rng, _: datasets.as_csv(measure(rng)), PerDraw(scorer))
