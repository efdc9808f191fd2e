"""One training step on a grid of coupled patches. Usage: python -m benchmarks.speed.step NX NY

Prints its time, the memory that it takes, and its arithmetic as a share of this machine's matrix-multiply rate in the
same precision. Only the products that form and factor the normal equations are counted, and symmetric ones once.
"""

import json
import sys
import time
import tracemalloc
from dataclasses import replace
from statistics import median
from unittest.mock import patch

import numpy as np

from pinnpoint.api.fitting import prepare
from pinnpoint.networks.runtime import computing
from pinnpoint.networks.starting import untrained
from pinnpoint.optimise import levenberg
from pinnpoint.optimise.cholesky import Factor
from pinnpoint.survey.scales import find_scales
from pinnpoint.threads import single_threaded_blas

STEPS = 7


def measure(nx: int, ny: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    t, x, y = (rng.random((1000 * nx * ny, 3)) * [1, 2 * nx, 2 * ny]).T
    data = {"t": t, "x": x, "y": y, "u": np.exp(-0.6 * t) * np.sin(x) * np.cos(y) + rng.normal(0, 0.02, len(t))}
    settings = {"method": "xpinn", "patches": {"x": nx, "y": ny}, "layers": [16, 16], "whole_field": True}
    problem = prepare(["u_t = D*lap(u)"], data, **settings).groups[0][1]
    seconds, shares, factors = [], [], []

    def counted(*arguments):
        factors.append(factor := Factor(*arguments))
        return factor

    with computing(), single_threaded_blas():
        networks = replace(untrained(problem, find_scales(problem), "xpinn", rng), physics_weight=1.0)
        objective = networks.objective(rng)
        tracemalloc.start()
        now = levenberg.minimise(objective, networks.x, 1, 0, 1.0)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        jacobian = objective.jacobian(now.x, now.damping)
        size, precision = jacobian.size, jacobian.precision
        rows = sum(len(piece.rows) for piece in jacobian.pieces) + 2 * sum(len(o.in_first) for o in jacobian.overlaps)
        del jacobian
        for _ in range(STEPS):
            started = time.perf_counter()
            with patch.object(levenberg, "Factor", counted):
                now = levenberg.step(objective, now)
            seconds.append(time.perf_counter() - started)
            neighbours = [len(later) - 1 for factor in factors for _, later in factor._order[:-1]]
            shares.append((rows * size**2 + sum(n * n + n + 1 / 3 for n in neighbours) * size**3) / seconds[-1])
            factors.clear()
    return {"seconds": median(seconds), "megabytes": megabytes, "share": median(shares) / _rate(precision)}


def _rate(precision: type) -> float:
    matrix, seconds = np.ones((2000, 2000), precision), []
    other = matrix.copy()
    for _ in range(5):
        started = time.perf_counter()
        matrix @ other
        seconds.append(time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / min(seconds)


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:]))))
