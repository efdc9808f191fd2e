"""Rate laws and exotic forms as the unknown term of an ODE and of a reaction-diffusion PDE, with 1% noise."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import fields, forms, scoring
from benchmarks.case import Case, Draw, Family, Keys, PerDraw
from benchmarks.laws import EXOTIC, LAWS, Law, cubic_miss
from benchmarks.systems import stacked
from pinnpoint.examples.datasets import Arrays, as_csv, as_npz

NOISE, LEAST_CUBIC_MISS = 0.01, 0.1
PERIOD, DIFFUSIVITY = 10, 0.05
BOTH, RAW, OPEN = Family("law", 12, 2 * len(LAWS)), Family("law-raw", 6, len(LAWS)), Family("open", 2, len(EXOTIC))
RAW_FLAGS = ("--method", "fbpinn", "--raw")


def cases() -> Iterator[Case]:
    yield from (_ode(f"law-ode-{name}", law, BOTH) for name, law in LAWS.items())
    yield from (_pde(f"law-pde-{name}", law) for name, law in LAWS.items())
    yield from (_ode(f"law-raw-{name}", law, RAW, RAW_FLAGS) for name, law in LAWS.items())
    yield from (_ode(f"open-{name}", law, OPEN) for name, law in EXOTIC.items())


def trajectories(law: Law) -> Arrays:
    times, system = np.linspace(0, law.duration, 300 // len(law.starts)), law.system
    table = stacked(times, [system.solve([start], times) for start in law.starts])
    return table if len(law.starts) > 1 else {"t": table["t"], "u": table["u"]}


def field(law: Law, points: int = 512) -> Arrays:
    """From two plateaus, at the ends of the range that the ODE covers."""
    covered, system = trajectories(law)["u"], law.system
    step = np.tanh(2 * np.cos(2 * np.pi * fields.ring(1, points))) / np.tanh(2)
    start = covered.min() + np.ptp(covered) * (1 + step) / 2
    times = np.linspace(0, law.duration / 2, 201)
    fine = fields.reaction_diffusion(
        start, PERIOD, DIFFUSIVITY, lambda u: system.rate(u, *law.truth.values())[0], times
    )
    return {"t": times[::4], "x": fine["x"][:: points // 128], "u": fine["u"][:: points // 128, ::4]}


def _ode(name: str, law: Law, family: Family, flags: tuple[str, ...] = ()) -> Case:
    data = {"file": "data.csv"} | ({"experiments": "run"} if len(law.starts) > 1 else {})
    return _case(name, law, "u_t = ", {"data": data}, trajectories, as_csv, family, flags)


def _pde(name: str, law: Law) -> Case:
    keys = {"conditions": ["periodic(x)"], "data": {"file": "field.npz"}, "domain": {"x": [0, PERIOD]}}
    return _case(name, law, f"u_t = {DIFFUSIVITY}*u_xx + ", keys, field, as_npz, BOTH, ())


def _case(
    name: str,
    law: Law,
    known: str,
    keys: Keys,
    simulate: Callable[[Law], Arrays],
    encode: Callable[[Arrays], bytes],
    family: Family,
    flags: tuple[str, ...],
) -> Case:
    @cache
    def clean() -> tuple[Arrays, float, float]:
        arrays = simulate(law)
        low, high = float(arrays["u"].min()), float(arrays["u"].max())
        # Allee's law is itself a cubic.
        assert law is LAWS["allee"] or cubic_miss(law, low, high) >= LEAST_CUBIC_MISS, f"A cubic would do for {name}."
        return arrays, low, high

    def data(rng: Generator, _: Path) -> bytes:
        return encode(fields.with_noise(rng, clean()[0], NOISE))

    def scorer(_: Draw) -> scoring.Scorer:
        _, low, high = clean()
        form = forms.true_form(law, low, high)
        return scoring.all_of(forms.extrapolates(law, low, high, 0.03), form) if family is BOTH else form

    case = Case(name, {"equations": [known + law.rate("F(u)")], **keys}, data, PerDraw(scorer), flags, family=family)
    return case.discovering([known + law.rate(f"({law.form})")])
