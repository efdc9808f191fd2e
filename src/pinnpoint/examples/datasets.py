"""The simulated measurements behind the examples, and their encoding as files."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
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

EPIDEMIC = {"beta": 0.5, "gamma": 0.2, "I0": 10.0}
POPULATION = 10_000

DRUG = {  # a value for each subject
    "ka": [1.4, 0.9, 2.1, 1.2, 1.7, 1.0],
    "ke": [0.08, 0.11, 0.07, 0.13, 0.09, 0.1],
    "V": [32.0, 41.0, 28.0, 36.0, 45.0, 30.0],
}
DOSES = [300.0, 400.0, 300.0, 350.0, 400.0, 300.0]

ENZYME = {"Vmax": 1.2, "Km": 0.8}

ROD = {"kappa": 1.1, "h": 0.002}
ROD_LENGTH = 30
ROOM = 20
HEATER_RISE = 60
HEATER_LAG = 40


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


def epidemic(rng: Generator) -> Arrays:
    def rates(_: float, y: Floats) -> list[float]:
        infections = EPIDEMIC["beta"] * y[0] * y[1] / POPULATION
        return [-infections, infections - EPIDEMIC["gamma"] * y[1]]

    days = np.arange(1.0, 51)
    _, infectious = sample_ode(rates, [POPULATION - EPIDEMIC["I0"], EPIDEMIC["I0"]], days)
    return {"day": days, "infectious": np.round(infectious * rng.lognormal(0, 0.08, len(days)))}


def drug(rng: Generator) -> Arrays:
    """One compartment after a dose by mouth: the Bateman function."""
    subject, hours = _rows(np.arange(len(DOSES)), [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24])
    dose, ka, ke, volume = (np.array(values)[subject] for values in (DOSES, *DRUG.values()))
    level = dose * ka / (volume * (ka - ke)) * (np.exp(-ke * hours) - np.exp(-ka * hours))
    measured = np.round(level * rng.lognormal(0, 0.04, len(level)), 3)
    return {"subject": subject + 1, "dose": dose, "hours": hours, "conc": measured}


def enzyme(rng: Generator) -> Arrays:
    starts = [1.0, 2.5, 5.0, 8.0]
    times = np.linspace(0, 10, 41)
    left = sample_ode(lambda _, s: -ENZYME["Vmax"] * s / (ENZYME["Km"] + s), starts, times).ravel()
    run, minutes = _rows(np.arange(1, len(starts) + 1), times)
    return {"run": run, "minutes": minutes, "substrate": np.round(left + rng.normal(0, 0.02, len(left)), 3)}


def heated_rod(rng: Generator) -> Arrays:
    """The heater's temperature, less a series in the modes of a rod with one end held and one insulated."""
    seconds, cm = _rows(np.arange(0.0, 901, 15), [3.0, 8.0, 14.0, 21.0, 29.0])
    waves = (np.arange(400)[:, None] + 0.5) * np.pi / ROD_LENGTH
    decay = ROD["kappa"] * waves**2 + ROD["h"]
    loss = ROD["h"]
    heating = 1 / HEATER_LAG
    fading = np.exp(-decay * seconds)
    lagging = np.exp(-heating * seconds)
    modes = loss * (1 - fading) / decay + (heating - loss) * (lagging - fading) / (decay - heating)
    rise = 1 - lagging - np.sum(2 / (ROD_LENGTH * waves) * modes * np.sin(waves * cm), axis=0)
    celsius = np.round(ROOM + HEATER_RISE * rise + rng.normal(0, 0.3, len(rise)), 2)
    return {"seconds": seconds, "cm": cm, "celsius": celsius}


def _rows(outer: ArrayLike, inner: ArrayLike) -> list[NDArray[Any]]:
    """Two columns that hold every pair of values."""
    return [column.ravel() for column in np.meshgrid(outer, inner, indexing="ij")]


def as_csv(columns: Arrays) -> bytes:
    buffer = io.BytesIO()
    table = np.column_stack(list(columns.values()))
    np.savetxt(buffer, table, fmt="%.12g", delimiter=",", header=",".join(columns), comments="")
    return buffer.getvalue()


def as_npz(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()
