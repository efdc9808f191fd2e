"""The networks' cost as a function of the unknown functions' values."""

from dataclasses import replace

import numpy as np

from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.linearising import through_networks
from pinnpoint.formulas.proposing import Proposer
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.inference.estimate import reduce
from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.model.calculus import Call
from pinnpoint.model.model import UnknownFunction
from pinnpoint.networks.starting import arguments_of
from pinnpoint.networks.state import Networks
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import Iterate

SAMPLES = 600


def linearised(free: Unknowns, networks: Networks, formulas: Candidate | None, rng: np.random.Generator) -> Linearised:
    """Each function becomes what it is now, plus a flexible part that is zero and is only differentiated by."""
    model = free.problem.model
    count = len(free.entries)
    samples = {name: _samples(networks, function, rng) for name, function in model.functions.items()}
    flexible = {}
    weights: list[Floats] = []
    for name, at in samples.items():
        old = free.networks[name]
        start = sum(map(len, weights))
        plain = FunctionNetwork.over(at.T, old.size, start) if formulas else replace(old, start=start)
        new = flexible[name] = replace(plain, degree=Proposer(free.problem).degree(name))
        weights.append(new.initial(rng, 1e-6) if formulas else new.extended(networks.shared[count:][old.weights]))
    if formulas:
        calls = {name: Call(name, (0,) * len(f.names), *f.variables) for name, f in model.functions.items()}
        both = {name: formula + calls[name] for name, formula in formulas.numeric(model).items()}
        model = replace(model.with_formulas(both, ()), functions=model.functions)
    unknowns = Unknowns(replace(free.problem, model=model), free.scales, flexible)
    networks = networks.with_unknowns(unknowns, np.concatenate([networks.shared[:count], *weights]))
    objective = networks.objective(rng)
    design, residual = reduce(objective, Iterate(networks.x, objective.residual(networks.x), networks.damping))
    surrogate, cost = through_networks(unknowns, networks.shared, design, residual, samples, formulas or Candidate())
    return Linearised(surrogate, cost, Criterion.of(measure_misfit(objective, residual), cost), formulas)


def _samples(networks: Networks, function: UnknownFunction, rng: np.random.Generator) -> Floats:
    """Arguments from where the data are, and from wherever else the equations are imposed."""
    count = SAMPLES * len(function.names) // 2
    anywhere = [
        s.evaluate(call, s.region.sample(count, rng, 0.5)) for s in networks.solutions for call in function.calls
    ]
    parts = arguments_of(networks, function), np.concatenate(anywhere)
    return np.concatenate([rng.permutation(part)[:count] for part in parts]).T.copy()
