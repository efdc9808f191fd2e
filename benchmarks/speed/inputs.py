"""Problems of any size, on equations that nothing was tuned to."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path

import h5py
import numpy as np
from numpy.random import Generator

from benchmarks import fields, scoring
from benchmarks.case import Case
from pinnpoint.examples.datasets import as_csv, as_npz
from pinnpoint.examples.simulate import sample_ode, solve_periodic

SPRING = {"c": 0.3, "k": 2.0, "b": 0.8}
FISHER = {"D": 0.7, "r": 0.9}


def spring(rows: int) -> Case:
    """A damped spring that stiffens."""

    def data(rng: Generator, _: Path) -> bytes:
        t, (c, k, b) = np.linspace(0, 15, rows), SPRING.values()
        u = sample_ode(lambda _, y: [y[1], -c * y[1] - k * y[0] - b * y[0] ** 3], [2, 0], t)[0]
        return as_csv(fields.with_noise(rng, {"t": t, "u": u}, 0.02))

    problem = {"equations": ["u_tt = -c*u_t - k*u - b*u^3"], "data": {"file": "data.csv"}}
    return Case("spring", problem, data, scoring.parameters(SPRING, 0.05))


def spring_law(rows: int) -> Case:
    problem = {"equations": ["u_tt = -c*u_t + F(u)"], "data": {"file": "data.csv"}}
    return replace(spring(rows), problem=problem, score=scoring.formula("F", "-2*u - 0.8*u**3", 0.05))


def cooling(groups: int) -> Case:
    def data(rng: Generator, _: Path) -> bytes:
        cup, t = np.mgrid[:groups, :25].reshape(2, -1)
        temperature = 20 + 60 * np.exp(-rng.uniform(0.08, 0.2, groups)[cup] * t) + rng.normal(0, 0.4, len(t))
        return as_csv({"cup": cup, "t": t, "T": temperature})

    problem = {"equations": ["T_t = k*(room - T)"], "data": {"file": "data.csv", "each": "cup"}}
    return Case("cooling", problem, data, scoring.accepted)


def fisher(points: int) -> Case:
    """Scattered points of an invasion, which only networks can fit."""

    def data(rng: Generator, _: Path) -> bytes:
        t, x = np.linspace(0, 6, 400), fields.ring(30, 512)
        start, (diffusivity, rate) = 0.8 * np.exp(-((x - 12) ** 2) / 3), FISHER.values()
        grid = fields.reaction_diffusion(start, 30, diffusivity, lambda u: rate * u * (1 - u), t)
        return as_npz(fields.with_noise(rng, fields.scattered(rng, grid, points), 0.02))

    problem = {"equations": ["u_t = D*u_xx + r*u*(1 - u)"], "data": {"file": "field.npz"}}
    return Case("fisher", problem, data, scoring.parameters(FISHER, 0.03))


def mosaic(tiles: int) -> Case:
    """A bistable field of a million values in HDF5, repeated `tiles` times along both x and y."""

    def data(rng: Generator, _: Path) -> bytes:
        start, steps = 0.5 * fields.ripples(rng, (100, 100), 12), {"interval": 0.06, "frames": 100, "substeps": 2}
        u = solve_periodic(
            start, [50, 50], lambda k, m: -0.3 * (k**2 + m**2), lambda u: u * (1.4 - 0.7 * u * u), **steps
        )
        with h5py.File(content := BytesIO(), "w") as file:
            file["t"], file["x"], file["y"] = 0.06 * np.arange(100), *[0.5 * np.arange(100 * tiles)] * 2
            stored = file.create_dataset("u", (100, 100 * tiles, 100 * tiles), "f4")
            for index, frame in enumerate(u):
                stored[index] = np.tile(frame, (tiles, tiles)) + 0.03 * rng.standard_normal(stored.shape[1:], "f4")
        return content.getvalue()

    problem = {"equations": ["u_t = D*lap(u) + F(u)"], "data": {"file": "field.h5", "axes": ["t", "x", "y"]}}
    return Case("mosaic", problem, data, scoring.formula("F", "1.4*u - 0.7*u**3", 0.01))
