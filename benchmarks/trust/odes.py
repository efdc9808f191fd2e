"""Data from ODEs, each with the equations that made them."""

import numpy as np
from scipy.integrate import solve_ivp

# The equations, the rates that make the data, the start, the end of time, and which states are measured.
RIGHT = {
    "decay": (["u_t = -k*u"], lambda t, y: -0.7 * y, [5.0], 6, "u"),
    "growth": (["u_t = r*u*(1 - u/K)"], lambda t, y: 0.8 * y * (1 - y / 50), [2.0], 12, "u"),
    "cooling": (["u_t = -k*(u - a)"], lambda t, y: -0.1 * (y - 293), [360.0], 40, "u"),
    "spring": (["u_tt + c*u_t + k*u = 0"], lambda t, y: [y[1], -0.3 * y[1] - 4 * y[0]], [1.0, 0.5], 10, "u"),
    "predation": (
        ["u_t = a*u - b*u*v", "v_t = -c*v + d*u*v"],
        lambda t, y: [y[0] - 0.5 * y[0] * y[1], -0.8 * y[1] + 0.3 * y[0] * y[1]],
        [5.0, 1.5],
        12,
        "uv",
    ),
}


def right(seed: int) -> tuple[list[str], dict]:
    """12 to 300 times, even or scattered, some in triplicate, with 0.3% to 5% of noise."""
    rng = np.random.default_rng(seed)
    equations, rates, start, end, measured = list(RIGHT.values())[seed % len(RIGHT)]
    count = int(np.exp(rng.uniform(np.log(12 if len(start) == 1 else 25), np.log(300))))
    times = np.linspace(0, end, count) if rng.random() < 0.6 else np.sort(rng.uniform(0, end, count))
    path = solve_ivp(rates, (0, end), start, t_eval=times, method="DOP853", rtol=1e-11, atol=1e-12).y
    repeats = 3 if rng.random() < 0.2 else 1
    share = 10 ** rng.uniform(-2.5, -1.3)
    data = {name: rng.normal(row.repeat(repeats), share * row.std()) for name, row in zip(measured, path, strict=False)}
    return equations, {"t": times.repeat(repeats), **data}


def second_order_decay(seed: int) -> dict:
    """To a tenth of its start or less, at 15 to 100 times, with noise of 0.3% to 1.5% of that start."""
    rng = np.random.default_rng(seed)
    times = np.linspace(0, rng.uniform(10, 20), int(rng.integers(15, 101)))
    return {"t": times, "u": rng.normal(1 / (1 + times), rng.uniform(0.003, 0.015))}


def ringing(cycles: int, seed: int) -> dict:
    """u_tt + c u_t + 4 pi² u = 0 with c = 1/cycles, at twelve points a cycle."""
    times = np.arange(12 * cycles) / 12
    clean = np.exp(-times / cycles / 2) * np.cos(np.sqrt(4 * np.pi**2 - 0.25 / cycles**2) * times + 0.4)
    return {"t": times, "u": np.random.default_rng(seed).normal(clean, 0.02)}


def daily_forcing(per_day: int, seed: int) -> dict:
    """A year of T_t = -k (T - a - b sin 2πt), with k = 3, a = 12 and b = 6, from T = 20."""
    times = np.arange(365 * per_day + 1) / per_day
    wave = 18 * (3 * np.sin(2 * np.pi * times) - 2 * np.pi * np.cos(2 * np.pi * times)) / (9 + 4 * np.pi**2)
    return {"t": times, "T": np.random.default_rng(seed).normal(12 + wave + (8 - wave[0]) * np.exp(-3 * times), 0.2)}
