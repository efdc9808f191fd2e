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
method = "xpinn"  # small networks on patches. Without this table, the weak form answers sooner
"""
    return {"problem.toml": problem.encode(), "field.npz": datasets.as_npz(datasets.allen_cahn(default_rng(0)))}


def epidemic() -> Files:
    problem = f"""\
# An outbreak in a town. Only the infectious are counted, each day, with errors of 8%.
# True values: {_listed(datasets.EPIDEMIC)}

equations = [
  "S_t = -beta*S*I/N",
  "I_t = beta*S*I/N - gamma*I",
]
conditions = ["S(t=0) = N - I0", "I(t=0) = I0"]

[parameters]
N = {datasets.POPULATION}  # a number fixes it

[data]
file = "outbreak.csv"
columns = {{ t = "day", I = "infectious" }}
noise = "relative"  # the errors grow with the counts
"""
    return {"problem.toml": problem.encode(), "outbreak.csv": datasets.as_csv(datasets.epidemic(default_rng(1)))}


def drug() -> Files:
    truths = "\n".join(f"#   {name} = {', '.join(f'{v:g}' for v in values)}" for name, values in datasets.DRUG.items())
    problem = f"""\
# A drug taken by mouth (mg), and its concentration in plasma (mg/L), measured with errors of 4%.
# True values for each subject:
{truths}

equations = [
  "A_t = -ka*A",  # the amount still in the gut
  "C_t = ka*A/V - ke*C",
]
conditions = ["A(t=0) = dose", "C(t=0) = 0"]  # dose is a column, so it is known

# With ka and ke swapped, and another V, the curve is the same. These bounds say that absorption is the faster.
[parameters]
ka = {{ min = 0.4 }}
ke = {{ min = 0, max = 0.4 }}

[data]
file = "plasma.csv"
columns = {{ t = "hours", C = "conc" }}
each = "subject"  # a separate fit for each
noise = "relative"
"""
    return {"problem.toml": problem.encode(), "plasma.csv": datasets.as_csv(datasets.drug(default_rng(1)))}


def enzyme() -> Files:
    problem = f"""\
# An enzyme uses up its substrate (mmol/L), in four runs from different starts, measured to 0.02.
# True law: R(S) = Vmax*S/(Km + S), with {_listed(datasets.ENZYME)}

# R is an unknown function. The fit learns it and then finds its formula.
equations = ["S_t = -R(S)"]

[data]
file = "assay.csv"
columns = {{ t = "minutes", S = "substrate" }}
experiments = "run"  # one law for all runs, and a start of its own for each
"""
    return {"problem.toml": problem.encode(), "assay.csv": datasets.as_csv(datasets.enzyme(default_rng(1)))}


def heated_rod() -> Files:
    room = datasets.ROOM
    length = datasets.ROD_LENGTH
    problem = f"""\
# A metal rod, heated at one end, that loses heat to the room. Five thermocouples read to 0.3 degrees.
# True values: {_listed(datasets.ROD)}

equations = ["T_t = kappa*T_xx - h*(T - {room})"]
conditions = [
  "T(t=0) = {room}",
  "T(x=0) = {room + datasets.HEATER_RISE} - {datasets.HEATER_RISE}*exp(-t/{datasets.HEATER_LAG})",  # the heater
  "T_x(x={length}) = 0",  # the far end is insulated
]

[data]
file = "thermocouples.csv"
columns = {{ t = "seconds", x = "cm", T = "celsius" }}
"""
    return {"problem.toml": problem.encode(), "thermocouples.csv": datasets.as_csv(datasets.heated_rod(default_rng(1)))}


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in values.items())
