"""Forward problems by the networks alone, against exact or converged solutions, and fits on a plate with a hole."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy import cos, exp, pi, sin
from numpy.random import Generator
from scipy.interpolate import RectBivariateSpline
from scipy.special import j0, y0

from benchmarks import fields, scoring
from benchmarks.case import POINTS, VALUES, Case, Keys
from benchmarks.scoring import Check, Result
from benchmarks.systems import noisy
from pinnpoint.examples import datasets
from pinnpoint.examples.simulate import sample_ode, solve_periodic
from pinnpoint.numerics import Floats

COUNT = 10_000
STRIP, SQUARE = {"t": [0, 1], "x": [-1, 1]}, {"x": [-1, 1], "y": [-1, 1]}
RADIUS, DIFFUSIVITY = 0.3, 0.1
HOLE, ELL = "x^2 + y^2 > 0.09", "x < 0 or y < 0"
SHAPES = {HOLE: lambda x, y: x**2 + y**2 > RADIUS**2, ELL: lambda x, y: (x < 0) | (y < 0)}


def cases() -> Iterator[Case]:
    span = {"t": [0, 24]}
    growth = _case("growth", datasets.GROWTH_EQUATIONS, ["u(0) = 0.01"], span, lambda t: 1 / (1 + 99 * exp(-t)), 1e-6)
    starts = datasets.initial_conditions(datasets.COMPETITION_START)
    competition = _case("competition", datasets.COMPETITION_EQUATIONS, starts, span, _competition, 1e-6)
    for case, parameters in ((growth, datasets.GROWTH), (competition, datasets.COEXISTENCE)):
        yield from _by(replace(case, problem={**case.problem, "parameters": parameters}), "pinn", "fbpinn", "xpinn")
    line = {"x": [-2 * pi, 2 * pi]}
    waves = _case("waves", ["u_x = 15*cos(15*x) + cos(x)"], ["u(x=0) = 0"], line, lambda x: sin(15 * x) + sin(x), 1e-5)
    yield from _by(waves, "fbpinn", "xpinn")
    yield _case(
        "burgers",
        ["u_t + u*u_x = 0.01/pi*u_xx"],
        ["u(t=0) = -sin(pi*x)", "u(x=-1) = 0", "u(x=1) = 0"],
        STRIP,
        lambda t, x: fields.cole_hopf(t, x, 0.01 / pi),
        3e-4,
    )
    yield _case(
        "hole",
        ["lap(u) = -2*pi^2*sin(pi*x)*sin(pi*y)"],
        ["u(boundary) = sin(pi*x)*sin(pi*y) + log(x^2 + y^2)"],
        SQUARE | {"inside": [HOLE]},
        lambda x, y: sin(pi * x) * sin(pi * y) + np.log(x**2 + y**2),
        1e-5,
    )
    yield _case(
        "l-shape",
        ["lap(u) = -2*pi^2*sin(pi*x)*sin(pi*y)"],
        ["u(boundary) = 0"],
        SQUARE | {"inside": [ELL]},
        lambda x, y: sin(pi * x) * sin(pi * y),
        1e-5,
    )
    yield _case(
        "allen-cahn",
        ["u_t = 1e-4*u_xx + 5*u - 5*u^3"],
        ["u(t=0) = x^2*cos(pi*x)", "periodic(x)"],
        STRIP,
        lambda t, x: _allen_cahn()(t, x, grid=False),
        5e-3,
    )
    yield _plate("plate-steady", "D*lap(u) = -1", {}, _heated)
    yield _plate("plate-cooling", "u_t = D*lap(u)", {"t": [0, 2]}, _cooling)


def _case(
    name: str, equations: list[str], conditions: list[str], domain: Keys, exact: Callable[..., Floats], limit: float
) -> Case:
    def score(result: Result) -> list[Check]:
        points, table = (
            np.loadtxt(result["folder"] / f, delimiter=",", skiprows=1, ndmin=2).T for f in (POINTS, VALUES)
        )
        truth = np.atleast_2d(exact(*points))
        error = float(np.max(np.linalg.norm(table[len(points) :] - truth, axis=1) / np.linalg.norm(truth, axis=1)))
        if "status" not in result:  # a peer's
            return [Check("error", error, limit)]
        honesty = Check("error / estimate", error / (result["error"] or np.nan), 3)
        return [Check("error", error, limit), honesty, *scoring.status("ok")(result)]

    problem = {"equations": equations, "conditions": conditions, "domain": domain}
    return Case(
        f"solve-{name}",
        problem,
        lambda rng, _: datasets.as_csv(_points(rng, domain, COUNT)),
        score,
        ("--raw",),
        verb="solve",
    )


def _by(case: Case, *methods: str) -> Iterator[Case]:
    return (replace(case, name=f"{case.name}-{method}", flags=("--method", method, "--raw")) for method in methods)


def _plate(name: str, equation: str, times: Keys, exact: Callable[..., Floats]) -> Case:
    domain = {**times, **SQUARE, "inside": [HOLE]}

    def data(rng: Generator, _: object) -> bytes:
        points = _points(rng, domain, 2000)
        return datasets.as_csv(points | noisy(rng, {"u": exact(**points)}, 0.02))

    conditions = ["u(x^2 + y^2 = 0.09) = 0"]
    problem = {"equations": [equation], "conditions": conditions, "data": {"file": "data.csv"}, "domain": domain}
    return Case(name, problem, data, scoring.all_of(scoring.parameters({"D": DIFFUSIVITY}, 0.01), scoring.status("ok")))


def _points(rng: Generator, domain: Keys, count: int) -> datasets.Arrays:
    """Scattered in the box, less those that are carved away. On a line they are in order."""
    points = {axis: rng.uniform(*ends, count) for axis, ends in domain.items() if axis != "inside"}
    if "inside" in domain:
        kept = SHAPES[domain["inside"][0]](points["x"], points["y"])
        return {axis: values[kept] for axis, values in points.items()}
    return points if len(points) > 1 else {axis: np.sort(values) for axis, values in points.items()}


def _competition(t: Floats) -> Floats:
    r, *crowding = datasets.COEXISTENCE.values()
    start = list(datasets.COMPETITION_START.values())
    return sample_ode(lambda _, y: [1, r] * y * (1 - np.reshape(crowding, (2, 2)) @ y), start, t)


@cache
def _allen_cahn() -> RectBivariateSpline:
    t, x = np.linspace(0, 1, 201), np.linspace(-1, 1, 4097)
    start = (x**2 * cos(pi * x))[:-1]
    u = solve_periodic(
        start, [2], lambda k: 5 - 1e-4 * k**2, lambda u: -5 * u**3, interval=t[1], frames=len(t), substeps=2
    )
    return RectBivariateSpline(t, x, np.column_stack([u.real, u.real[:, 0]]))


def _heated(x: Floats, y: Floats) -> Floats:
    r = np.hypot(x, y)
    return 5 * np.log(r / RADIUS) + x * (1 - RADIUS**2 / r**2) - (r**2 - RADIUS**2) / (4 * DIFFUSIVITY)


def _cooling(t: Floats, x: Floats, y: Floats) -> Floats:
    """Two of the modes that vanish on the hole."""
    r = np.hypot(x, y)
    modes = (exp(-DIFFUSIVITY * k**2 * t) * (y0(k * r) * j0(k * RADIUS) - j0(k * r) * y0(k * RADIUS)) for k in (1.5, 4))
    return sum(modes)
