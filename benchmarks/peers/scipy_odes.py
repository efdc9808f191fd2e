"""SciPy's least_squares over solve_ivp, on an ODE problem file. Usage: scipy_odes.py NAME=GUESS ..."""

import csv
import json
import re
import sys
import tomllib
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

problem = tomllib.loads(Path("problem.toml").read_text())
guess = {name: float(value) for name, value in (argument.split("=") for argument in sys.argv[1:])}
rates = dict(equation.replace("^", "**").split("_t = ") for equation in problem["equations"])
# The equations are the benchmark's own text. As Python, they run as fast as a hand-written function.
rate = eval(
    f"lambda t, states, {', '.join(guess)}: (lambda {', '.join(rates)}: [{', '.join(rates.values())}])(*states)"
)

data = problem["data"]
lines = [line for line in Path(data["file"]).read_text().splitlines() if not line.startswith("#")]
rows = [row for row in csv.DictReader(lines, skipinitialspace=True) if data.get("where", {}).items() <= row.items()]
table = np.array([[float(row[data.get("columns", {}).get(name, name)]) for row in rows] for name in ["t", *rates]])
times, observed = table[0], table[1:]

given = dict(re.findall(r"(\w+)\(t=0\) = (\S+)", " ".join(problem.get("conditions", []))))
origin = 0 if given else times[0]
first = np.r_[list(guess.values()), [] if given else observed[:, 0]]


def residuals(unknowns: np.ndarray) -> np.ndarray:
    values, fitted_start = np.split(unknowns, [len(guess)])
    start = [float(given[state]) for state in rates] if given else fitted_start
    solution = solve_ivp(rate, (origin, times[-1]), start, t_eval=times, args=tuple(values), rtol=1e-8, atol=1e-10)
    # An infinite residual makes the optimiser shorten a step on which the solution blew up.
    return (solution.y - observed).ravel() if solution.success else np.full(observed.size, np.inf)


fit = least_squares(residuals, first, x_scale=np.abs(first))
found = {name: {"value": value} for name, value in zip(guess, fit.x, strict=False)}
print(json.dumps({"parameters": found, "rss": 2 * fit.cost}))
