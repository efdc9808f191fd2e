"""Classical solvers that make reference data. They share no code with the fitting, so they can check it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.integrate import solve_ivp

from pinnpoint.numerics import Floats

Spectrum = NDArray[np.inexact[Any]]


def sample_ode(rate: Callable[[float, Floats], ArrayLike], start: Sequence[float], times: Floats) -> Floats:
    """The solution from `start` at t = 0, as [state, time], to about ten digits."""
    solution = solve_ivp(rate, (0, times[-1]), start, method="DOP853", t_eval=times, rtol=1e-12, atol=1e-14)
    if not solution.success:
        raise ArithmeticError(solution.message)
    return solution.y


def solve_periodic(
    start: Floats,
    periods: Sequence[float],
    linear: Callable[..., Spectrum],
    reaction: Callable[[Floats], Floats],
    *,
    interval: float,
    frames: int,
    substeps: int,
) -> Floats:
    """Solve u_t = L u + reaction(u) on a periodic box by ETDRK4 (Cox and Matthews 2002).

    The last axes of `start` are space, one for each period; a system has its states on the axis before them.
    `linear` maps one wavenumber array for each space axis to the Fourier symbol of L.
    Returns `frames` snapshots, `interval` apart, along a new first axis.
    """
    axes = tuple(range(-len(periods), 0))
    shape = start.shape[axes[0] :]

    def to_field(spectrum: Spectrum) -> Floats:
        return fft.irfftn(spectrum, shape, axes)

    def forcing(spectrum: Spectrum) -> Spectrum:
        return fft.rfftn(reaction(to_field(spectrum)), axes=axes)

    step = interval / substeps
    exponent = step * linear(*_wavenumbers(shape, periods))
    decay = np.exp(exponent)
    half_decay = np.exp(exponent / 2)
    half, first, middle, last = step * _stage_weights(exponent)

    snapshots = [start]
    now = fft.rfftn(start, axes=axes)
    for _ in range(frames - 1):
        for _ in range(substeps):
            at_now = forcing(now)
            a = half_decay * now + half * at_now
            at_a = forcing(a)
            at_b = forcing(half_decay * now + half * at_a)
            at_c = forcing(half_decay * a + half * (2 * at_b - at_now))
            now = decay * now + first * at_now + middle * (at_a + at_b) + last * at_c
        snapshots.append(to_field(now))
    return np.stack(snapshots)


def _wavenumbers(shape: Sequence[int], periods: Sequence[float]) -> Sequence[Floats]:
    cycles = [fft.fftfreq(size, period / size) for size, period in zip(shape, periods, strict=True)]
    cycles[-1] = fft.rfftfreq(shape[-1], periods[-1] / shape[-1])
    return np.meshgrid(*(2 * np.pi * axis for axis in cycles), indexing="ij", sparse=True)


def _stage_weights(exponent: Spectrum, nodes: int = 16) -> Spectrum:
    # The closed forms cancel badly near zero; their mean over a circle does not (Kassam and Trefethen 2005).
    z = exponent[..., None] + np.exp(2j * np.pi * (np.arange(nodes) + 0.5) / nodes)
    growth = np.exp(z)
    cube = z * z * z
    forms = [
        (np.exp(z / 2) - 1) / z,
        (growth * (4 - 3 * z + z * z) - 4 - z) / cube,
        2 * (growth * (z - 2) + 2 + z) / cube,
        (growth * (4 - z) - 4 - 3 * z - z * z) / cube,
    ]
    return np.mean(forms, axis=-1)
