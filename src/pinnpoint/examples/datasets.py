"""The simulated measurements behind the examples, and their encoding as files."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import fft

from pinnpoint.examples.simulate import sample_ode, solve_periodic
from pinnpoint.numerics import Floats

Arrays = dict[str, Floats]

GROWTH_EQUATIONS = ["u_t = u*(C - u)"]
GROWTH_START = {"u": 0.01}
GROWTH = {"C": 1.0}

COMPETITION_EQUATIONS = ["u_t = u*(1 - a1*u - a2*v)", "v_t = r*v*(1 - b1*u - b2*v)"]
COMPETITION_START = {"u": 2.0, "v": 1.0}
COEXISTENCE = {"r": 0.5, "a1": 0.7, "a2": 0.3, "b1": 0.3, "b2": 0.6}

ALLEN_CAHN_SIDE = 100  # both the period and the number of grid points along it
ALLEN_CAHN_FRAMES = 101
ALLEN_CAHN_INTERVAL = 0.1


def growth(rng: Generator, truth: Mapping[str, float]) -> Arrays:
    times = _random_times(rng)
    (u,) = sample_ode(lambda _, u: u * (truth["C"] - u), list(GROWTH_START.values()), times)
    return {"t": times, "u": u}


def competition(rng: Generator, truth: Mapping[str, float]) -> Arrays:
    rates = np.array([1, truth["r"]])
    crowding = np.array([[truth["a1"], truth["a2"]], [truth["b1"], truth["b2"]]])
    times = _random_times(rng)
    u, v = sample_ode(lambda _, y: rates * y * (1 - crowding @ y), list(COMPETITION_START.values()), times)
    return {"t": times, "u": u, "v": v}


def _random_times(rng: Generator) -> Floats:
    return np.sort(rng.uniform(0, 24, 100))


def initial_conditions(start: Mapping[str, float]) -> list[str]:
    return [f"{state}(t=0) = {value:g}" for state, value in start.items()]


def allen_cahn(rng: Generator) -> Arrays:
    """u_t = lap(u) + u - u^3, solved on a grid twice as fine as the one returned so that the cubic is resolved."""
    fine = solve_periodic(
        _refine(allen_cahn_start(rng)),
        (ALLEN_CAHN_SIDE, ALLEN_CAHN_SIDE),
        lambda kx, ky: 1 - kx**2 - ky**2,
        lambda u: -u * u * u,
        interval=ALLEN_CAHN_INTERVAL,
        frames=ALLEN_CAHN_FRAMES,
        substeps=2,
    )
    return allen_cahn_grid(fine[:, ::2, ::2])


def allen_cahn_start(rng: Generator) -> Floats:
    return rng.uniform(-0.1, 0.1, (ALLEN_CAHN_SIDE, ALLEN_CAHN_SIDE))


def allen_cahn_grid(field: Floats) -> Arrays:
    """A field, as [t, x, y], with its coordinates."""
    space = np.arange(ALLEN_CAHN_SIDE, dtype=float)
    return {"t": ALLEN_CAHN_INTERVAL * np.arange(ALLEN_CAHN_FRAMES), "x": space, "y": space, "u": field}


def _refine(square: Floats) -> Floats:
    """Fourier interpolation to twice the resolution, less the Nyquist modes, whose phase is ambiguous."""
    size = len(square)
    modes = np.arange(1 - size // 2, size // 2)
    kept = np.ix_(modes, modes)
    spectrum = np.zeros((2 * size, 2 * size), complex)
    spectrum[kept] = fft.fft2(square, norm="forward")[kept]
    return fft.ifft2(spectrum, norm="forward").real


def as_csv(columns: Arrays) -> bytes:
    buffer = io.BytesIO()
    table = np.column_stack(list(columns.values()))
    np.savetxt(buffer, table, fmt="%.12g", delimiter=",", header=",".join(columns), comments="")
    return buffer.getvalue()


def as_npz(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()
