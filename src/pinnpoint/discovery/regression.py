"""A formula for each free function, fitted to its values afterwards as the X-PINN paper does."""

import numpy as np

from pinnpoint.discovery.rounds import ranges_of
from pinnpoint.formulas.formula import Discovery
from pinnpoint.formulas.regression import regress
from pinnpoint.inference.fit import Trial
from pinnpoint.methods.contract import Job

SAMPLES = 300


def regressed(job: Job, networks: Trial) -> Discovery:
    free = networks.unknowns
    formulas = {}
    for name, function in free.problem.model.functions.items():
        job.progress(f"Fitting a formula to {name}")
        at = job.rng.permutation(networks.arguments[name])[:SAMPLES]
        values = free.networks[name](np, networks.values[len(free.entries) :], (0,) * at.shape[1], *at.T)
        formulas[name] = regress(free.problem.searches[name], function.variables, at, values, job.rng)
    return Discovery([], ranges_of(networks.arguments), regressed=formulas)
