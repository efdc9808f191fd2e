"""Manufactured data, and small networks on them."""

from dataclasses import replace

import numpy as np
from scipy.integrate import solve_ivp

from pinnpoint.api.fitting import prepare
from pinnpoint.networks.starting import untrained
from pinnpoint.survey.scales import find_scales


def simulate(rates, start, times):
    return solve_ivp(rates, (0, times[-1]), start, t_eval=times, method="LSODA", rtol=1e-11, atol=1e-13).y


def logistic(times, rate=0.8, capacity=50.0, start=2.0):
    return capacity / (1 + (capacity / start - 1) * np.exp(-rate * times))


def noisy(values, share, seed=0):
    return values + share * np.std(values) * np.random.default_rng(seed).normal(size=np.shape(values))


def heat(count=400, diffusivity=0.3, loss=0.0, seed=0):
    """Scattered points of a solution of u_t = D u_xx - k u that has period 2π."""
    t, x = np.random.default_rng(seed).uniform([0, 0], [2, 2 * np.pi], (count, 2)).T
    waves = np.exp(-diffusivity * t) * np.sin(x) + 0.5 * np.exp(-4 * diffusivity * t) * np.cos(2 * x)
    return {"t": t, "x": x, "u": np.exp(-loss * t) * waves}


def values_of(result):
    return {name: found.value for name, found in result.parameters.items()}


def random_networks(equations, method, conditions=(), hard=False, **training):
    """Untrained networks with weights large enough that every term of the loss is alive."""
    data, rng = heat(60), np.random.default_rng(1)
    study = prepare(
        equations,
        data,
        conditions=list(conditions),
        domain={"t": [0, 2], "x": [0, 2 * np.pi]},
        training={"method": method, "layers": [4, 3], "conditions": "hard" if hard else "soft", **training},
    )
    problem = study.groups[0][1]
    networks = untrained(problem, find_scales(problem), method, rng)
    solution = networks.solutions[0]
    solution = replace(solution, weights=solution.weights + 0.5 * rng.normal(size=solution.weights.shape))
    return replace(networks, solutions=(solution,), physics_weight=0.7)
