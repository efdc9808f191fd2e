"""A SciPy loop over the bacterial growth curves: five starts for each, and standard errors from the best."""

import csv
import json
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

STARTS = 5

curves: dict[tuple[str, float, int], list[tuple[float, float]]] = {}
for row in csv.DictReader(Path("data.txt").read_text().splitlines(), delimiter="\t"):
    key = row["strain"], float(row["conc"]), int(row["replicate"])
    curves.setdefault(key, []).append((float(row["time"]), float(row["value"])))


def residuals(unknowns: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    rate, capacity, start = unknowns
    solution = solve_ivp(
        lambda _, n: rate * n * (1 - n / capacity), times[[0, -1]], [start], "LSODA", times, rtol=1e-6, atol=1e-9
    )
    return solution.y[0] - values if solution.success else np.full(len(times), np.inf)


rng, groups = np.random.default_rng(0), []
for key, rows in curves.items():
    times, values = np.array(sorted(rows)).T
    starts = [0.2, values.max(), values[0]] * np.exp(rng.normal(0, 0.5, (STARTS, 3)))
    fits = (least_squares(residuals, x, bounds=(0, np.inf), x_scale=x, args=(times, values)) for x in starts)
    best = min(fits, key=lambda fit: fit.cost)
    errors = np.sqrt(np.diag(np.linalg.pinv(best.jac.T @ best.jac)) * 2 * best.cost / (len(times) - 3))
    found = {name: {"value": best.x[i], "stderr": errors[i]} for i, name in enumerate(("r", "K"))}
    groups.append({"group": dict(zip(("strain", "conc", "replicate"), key, strict=True)), "parameters": found})
print(json.dumps({"status": "ok", "groups": groups}))
