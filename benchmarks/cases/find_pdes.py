"""PDEs with an unknown right-hand side, with an unknown function inside a derivative, and with nothing to find."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import fields, forms, scoring
from benchmarks.case import Case
from benchmarks.cases.pdes import BURGERS, KDV
from pinnpoint.examples.datasets import as_npz

STIFFNESS = 0.5  # Cahn-Hilliard's k
THIRD_ORDER = "u, u_x, u_xx, u_xxx"


def cases() -> Iterator[Case]:
    yield _pdefind("burgers", "burgers", THIRD_ORDER, "-u*u_x + 0.1*u_xx", BURGERS)
    yield _pdefind("kdv", "kdv", THIRD_ORDER, "-6*u*u_x - u_xxx", KDV)
    kuramoto = "u_t = -a*u*u_x - b*u_xx - c*u_xxxx"
    yield _pdefind("kuramoto", "kuramoto_sivishinky", f"{THIRD_ORDER}, u_xxxx", "-u*u_x - u_xx - u_xxxx", kuramoto)
    yield _cahn_hilliard("x", period=32, points=128)
    yield _cahn_hilliard("xy", period=16, points=64)
    yield _no_term()


def _pdefind(name: str, source: str, arguments: str, truth: str, true_form: str) -> Case:
    return Case(
        f"pdefind-find-{name}",
        {"equations": [f"u_t = F({arguments})"], "data": {"file": "field.npz", "axes": ["x", "t"]}},
        lambda rng, shared: as_npz(fields.with_noise(rng, fields.pdefind(shared, source), 0.1)),
        scoring.formula("F", truth, 0.02),
    ).discovering([true_form])


def _cahn_hilliard(axes: str, period: float, points: int) -> Case:
    problem = {
        "equations": ["u_t = lap(F(u)) - k*lap(lap(u))"],
        "conditions": [f"periodic({axis})" for axis in axes],
        "data": {"file": "field.npz", "axes": ["t", *axes]},
        "domain": {axis: [0, period] for axis in axes},
    }
    # The Laplacian hides any constant in F.
    cubic = scoring.formula("F", "u**3 - u", 0.03, up_to_a_constant=True)
    return Case(
        f"cahn-hilliard-{len(axes)}d",
        problem,
        lambda rng, _: as_npz(fields.cahn_hilliard(rng, STIFFNESS, axes, period, points)),
        scoring.all_of(cubic, scoring.parameters({"k": STIFFNESS}, 0.03, "k error")),
    ).discovering(["u_t = lap(a*u^3 - b*u) - k*lap(lap(u))"])


def _no_term() -> Case:
    period = 20

    def data(rng: Generator, _: Path) -> bytes:
        start = 1 + fields.ripples(rng, (128,), 5)
        clean = fields.reaction_diffusion(start, period, 1, np.zeros_like, np.linspace(0, 4, 41))
        return as_npz(fields.with_noise(rng, clean, 0.05))

    problem = {
        "equations": ["u_t = lap(u) + F(u)"],
        "conditions": ["periodic(x)"],
        "data": {"file": "field.npz"},
        "domain": {"x": [0, period]},
    }
    return Case("no-term", problem, data, forms.is_zero).discovering(["u_t = D*lap(u)"])
