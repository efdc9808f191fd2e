"""DeepXDE on Burgers' equation, with the settings of its own example. Usage: deepxde_burgers.py SEED

Those are 3 layers of 20, 2,540 + 80 + 160 points, and 15,000 steps of Adam before L-BFGS, in its default precision.
"""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np

os.environ["DDE_BACKEND"] = "pytorch"  # read when DeepXDE is imported
import deepxde as dde

VISCOSITY = 0.01 / np.pi


def defect(points: Any, u: Any) -> Any:
    slope, rate = (dde.grad.jacobian(u, points, j=axis) for axis in range(2))
    return rate + u * slope - VISCOSITY * dde.grad.hessian(u, points, i=0, j=0)


dde.config.set_random_seed(int(sys.argv[1]))
strip = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
conditions = [
    dde.icbc.DirichletBC(strip, lambda _: 0, lambda _, is_there: is_there),
    dde.icbc.IC(strip, lambda points: -np.sin(np.pi * points[:, :1]), lambda _, is_there: is_there),
]
wanted = np.loadtxt("points.csv", delimiter=",", skiprows=1)  # t, then x; DeepXDE has time last
with redirect_stdout(sys.stderr):
    problem = dde.data.TimePDE(strip, defect, conditions, num_domain=2540, num_boundary=80, num_initial=160)
    pinn = dde.Model(problem, dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))
    pinn.compile("adam", lr=1e-3)
    pinn.train(iterations=15_000)
    pinn.compile("L-BFGS")
    pinn.train()
    found = pinn.predict(wanted[:, ::-1].copy())
np.savetxt("values.csv", np.hstack([wanted, found]), delimiter=",", header="t,x,u", comments="")
print("{}")
