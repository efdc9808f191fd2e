"""Each example's files, by name."""

import json
from collections.abc import Mapping

from numpy.random import default_rng

from pinnpoint.examples import datasets

Files = dict[str, bytes]


def growth() -> Files:
    problem = f"""\
# Saturated growth of one population, measured without noise at 100 random times.
# True value: {_listed(datasets.GROWTH)}

# u_t is du/dt. C is neither a state nor a column of the data, so it is estimated. It needs no guess.
equations = {json.dumps(datasets.GROWTH_EQUATIONS)}

# Leave this out, and the initial value is estimated too.
conditions = {json.dumps(datasets.initial_conditions(datasets.GROWTH_START))}

[data]
file = "growth.csv"  # columns t and u
"""
    data = datasets.growth(default_rng(0), datasets.GROWTH)
    return {"problem.toml": problem.encode(), "growth.csv": datasets.as_csv(data)}


def competition() -> Files:
    problem = f"""\
# Two species that compete and coexist, measured without noise at 100 random times.
# True values: {_listed(datasets.COEXISTENCE)}

equations = {json.dumps(datasets.COMPETITION_EQUATIONS, indent=2)}
conditions = {json.dumps(datasets.initial_conditions(datasets.COMPETITION_START))}

[data]
file = "competition.csv"  # columns t, u and v

[training]
method = "fbpinn"  # small networks on overlapping stretches of time
"""
    data = datasets.competition(default_rng(0), datasets.COEXISTENCE)
    return {"problem.toml": problem.encode(), "competition.csv": datasets.as_csv(data)}


def allen_cahn() -> Files:
    side = datasets.ALLEN_CAHN_SIDE
    problem = f"""\
# Phase separation on a periodic square: {datasets.ALLEN_CAHN_FRAMES} noise-free snapshots of {side} x {side} points.
# True term: F(u) = u - u^3

# F is an unknown function. The fit learns it and then finds its formula.
equations = ["u_t = lap(u) + F(u)"]
conditions = ["periodic(x)", "periodic(y)"]

[data]
file = "field.npz"      # arrays t, x, y and u
axes = ["t", "x", "y"]  # x and y are equally long, so the shape of u cannot tell their order

[domain]  # the periods: one step longer than the grid
x = [0, {side}]
y = [0, {side}]

[training]
method = "xpinn"  # small networks on patches that touch, tied at their interfaces
"""
    return {"problem.toml": problem.encode(), "field.npz": datasets.as_npz(datasets.allen_cahn(default_rng(0)))}


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in values.items())
