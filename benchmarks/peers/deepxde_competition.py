"""DeepXDE on the competition model: Adam, then L-BFGS. Usage: deepxde_competition.py SEED"""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import competition_model as model
import numpy as np

os.environ["DDE_BACKEND"] = "pytorch"  # read when DeepXDE is imported
import deepxde as dde

dde.config.set_random_seed(int(sys.argv[1]))
with redirect_stdout(sys.stderr):
    dde.config.set_default_float("float64")  # L-BFGS stalls in single precision
unknowns = [dde.Variable(model.GUESS) for _ in model.NAMES]


def defects(t: Any, y: Any) -> list[Any]:
    return [dde.grad.jacobian(y, t, i=i) - rate for i, rate in enumerate(model.rates(y[:, :1], y[:, 1:], unknowns))]


span = dde.geometry.TimeDomain(0, model.END)
times, states = model.load()
constraints = []
for i, start in enumerate(model.START):
    constraints.append(dde.icbc.PointSetBC(np.zeros((1, 1)), np.full((1, 1), start), component=i))
    constraints.append(dde.icbc.PointSetBC(times, states[:, i : i + 1], component=i))
network = dde.nn.FNN(list(model.LAYERS), "tanh", "Glorot uniform")
network.apply_feature_transform(model.scaled)
pinn = dde.Model(dde.data.PDE(span, defects, constraints, num_domain=model.COLLOCATION, num_boundary=2), network)

with redirect_stdout(sys.stderr):
    pinn.compile("adam", lr=1e-3, external_trainable_variables=unknowns)
    pinn.train(iterations=20_000)
    pinn.compile("L-BFGS", external_trainable_variables=unknowns)
    pinn.train()
model.report(unknowns)
