"""Reference fields for the PDE cases, beyond those of the examples."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.io import loadmat
from scipy.special import softmax

from benchmarks.case import shared_file
from pinnpoint.examples import datasets
from pinnpoint.examples.datasets import Arrays
from pinnpoint.examples.simulate import solve_periodic
from pinnpoint.numerics import Floats


def with_noise(rng: Generator, data: Arrays, share: float) -> Arrays:
    """Add Gaussian noise to u, as a share of its standard deviation."""
    u = data["u"]
    return data | {"u": u + rng.normal(0, share * u.std(), u.shape)}


def allen_cahn_paper(rng: Generator) -> Arrays:
    """The X-PINN paper's scheme: explicit Euler and the five-point Laplacian, one step for each snapshot."""
    frames = [datasets.allen_cahn_start(rng)]
    while len(frames) < datasets.ALLEN_CAHN_FRAMES:
        u = frames[-1]
        lap = sum(np.roll(u, shift, axis) - u for shift in (-1, 1) for axis in (0, 1))
        frames.append(u + datasets.ALLEN_CAHN_INTERVAL * (lap + u - u**3))
    return datasets.allen_cahn_grid(np.stack(frames))


def pdefind(shared: Path, name: str) -> Arrays:
    """One of PDE-FIND's grids, as [x, t]."""
    stored = loadmat(shared_file(shared, f"data/pdefind/{name}.mat"))
    t, u = ("tt", "uu") if "uu" in stored else ("t", "usol")
    return {"t": stored[t].ravel(), "x": stored["x"].ravel(), "u": stored[u].real}


def scattered(rng: Generator, grid: Arrays, count: int) -> Arrays:
    """Distinct random points of a field that is stored as [x, t]."""
    at_x, at_t = np.unravel_index(rng.choice(grid["u"].size, count, replace=False), grid["u"].shape)
    return {"t": grid["t"][at_t], "x": grid["x"][at_x], "u": grid["u"][at_x, at_t]}


def reaction_diffusion(
    start: Floats, period: float, diffusivity: float, reaction: Callable[[Floats], Floats], t: Floats
) -> Arrays:
    """u_t = diffusivity*u_xx + reaction(u) on a ring, at even times from 0, as [x, t]."""
    field = solve_periodic(
        start, [period], lambda k: -diffusivity * k**2, reaction, interval=t[1], frames=len(t), substeps=10
    )
    return {"t": t, "x": ring(period, len(start)), "u": field.T}


def ring(period: float, count: int) -> Floats:
    return np.linspace(0, period, count, endpoint=False)


def burgers_shock(rng: Generator, viscosity: float, count: int) -> Arrays:
    t, x = rng.uniform(0, 1, count), rng.uniform(-1, 1, count)
    return {"t": t, "x": x, "u": cole_hopf(t, x, viscosity)}


def cole_hopf(t: Floats, x: Floats, viscosity: float) -> Floats:
    """The exact solution of Burgers' equation from -sin(pi x): a weighted mean of that profile."""
    # The heat kernel, exp(-z^2), must be followed until it outweighs the whole range of the potential.
    reach = np.sqrt(1 / (np.pi * viscosity) + 40)
    z = np.linspace(-reach, reach, 801)
    phase = np.pi * (x[:, None] - np.sqrt(4 * viscosity * t[:, None]) * z)
    weights = softmax(-np.cos(phase) / (2 * np.pi * viscosity) - z**2, axis=1)
    return -np.sum(weights * np.sin(phase), axis=1)


def brusselator(rng: Generator, truth: Mapping[str, float], period: float) -> Arrays:
    """Two species on a ring, from a smooth random disturbance of their steady state, as [t, x]."""
    a, b = truth["a"], truth["b"]
    x, modes = ring(period, 128), np.arange(1, 4)
    phases = rng.uniform(0, 2 * np.pi, (2, 1, len(modes)))
    ripples = np.cos(2 * np.pi * np.outer(x / period, modes) + phases).mean(axis=-1)

    def reaction(state: Floats) -> Floats:
        u, v = state
        conversion = u * u * v - b * u
        return np.stack([a - u + conversion, -conversion])

    t = np.linspace(0, 5, 51)
    field = solve_periodic(
        np.array([[a], [b / a]]) * (1 + 0.5 * ripples),
        [period],
        lambda k: -np.outer([truth["Du"], truth["Dv"]], k**2),
        reaction,
        interval=t[1],
        frames=len(t),
        substeps=10,
    )
    return {"t": t, "x": x, "u": field[:, 0], "v": field[:, 1]}


def ripples(rng: Generator, shape: tuple[int, ...], cycles: int) -> Floats:
    """A smooth periodic field of mean 0 and largest size 1, with at most this many cycles along any direction."""
    spectrum = fft.fftn(rng.normal(size=shape))
    spectrum[_squared_cycles(shape) > cycles**2] = spectrum.flat[0] = 0
    field = fft.ifftn(spectrum).real
    return field / np.abs(field).max()


def _squared_cycles(shape: tuple[int, ...]) -> Floats:
    return sum(np.meshgrid(*(fft.fftfreq(size, 1 / size) ** 2 for size in shape), indexing="ij"))


def cahn_hilliard(rng: Generator, stiffness: float, axes: str, period: float, points: int) -> Arrays:
    """u_t = lap(u^3 - u) - stiffness*lap(lap(u)) while two phases separate, as [t, *axes]."""
    shape, t = (points,) * len(axes), np.linspace(0, 10, 51)
    laplacian = -((2 * np.pi / period) ** 2) * _squared_cycles(shape)[..., : points // 2 + 1]
    field = solve_periodic(
        0.5 * ripples(rng, shape, round(period / 5)),
        [period] * len(axes),
        lambda *_: -laplacian - stiffness * laplacian**2,
        lambda u: fft.irfftn(laplacian * fft.rfftn(u * u * u), shape),
        interval=t[1],
        frames=len(t),
        substeps=40,
    )
    return {"t": t} | {axis: ring(period, points) for axis in axes} | {"u": field}
