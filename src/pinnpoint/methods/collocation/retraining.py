"""Putting formulas back into the equations where only networks can solve them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.discovery.refitting import Linearised, with_formulas
from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.linearising import through_networks
from pinnpoint.formulas.proposing import Proposal, Proposer
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.inference.estimate import reduce
from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.methods.collocation.training import Trained, Trainer
from pinnpoint.methods.contract import Fitted
from pinnpoint.model.calculus import Call
from pinnpoint.networks.starting import arguments_of
from pinnpoint.networks.state import Networks
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import Iterate

SAMPLES = 600
LARGE = 0.01  # of what the functions explain


@dataclass
class ByTraining:
    """A refit is dear here, so only the best candidate gets one, and the surrogate about it ranks the rest."""

    free: Unknowns
    trained: Trained
    trainer: Trainer
    proposer: Proposer
    _ranking: list[tuple[float, Candidate]] = field(default_factory=list)
    _fits: dict[Any, Trained] = field(default_factory=dict)

    def start(self) -> Linearised:
        first = self._linearised(self.trained.networks, None)
        if all(len(function.names) == 1 for function in self.free.problem.model.functions.values()):
            return first
        # The data lie on a thin set of the arguments, and off it a free function is arbitrary. A linearisation about
        # it then misjudges small terms, so the first formula takes only the large ones. Later rounds add the rest.
        return replace(
            first,
            criterion=replace(first.criterion, doubt=LARGE * float(first.surrogate.target @ first.surrogate.target)),
        )

    def curves(self) -> dict[str, tuple[Floats, Floats]]:
        """Each free function's arguments where there are data, and its values there."""
        networks = self.trained.networks
        found = {}
        for name, function in self.free.problem.model.functions.items():
            at = arguments_of(networks, function).T
            weights = networks.shared[len(self.free.entries) :]
            found[name] = at, self.free.networks[name](np, weights, (0,) * len(at), *at)
        return found

    def refit(self, proposal: Proposal) -> Linearised | None:
        """The linearisation about a new best fit. None if the best candidate has been fitted already."""
        self._ranking = proposal.ranking
        best = proposal.ranking[0][1]
        if best.form in self._fits:
            self.trained = self._fits[best.form]
            return None
        networks = self.trained.networks.with_unknowns(
            *with_formulas(self.free, proposal.surrogate.constants_for(best), best)
        )
        self.trained = self._fits[best.form] = self.trainer.train(networks)
        return self._linearised(self.trained.networks, best.refitted(self.trained.networks.shared, 0))

    def ranking(self) -> list[tuple[float, Candidate]]:
        return self._ranking

    def finish(self) -> Fitted:
        return self.trained.fitted

    def _linearised(self, networks: Networks, formulas: Candidate | None) -> Linearised:
        """Each function becomes what it is now, plus a flexible part that is zero and is only differentiated by."""
        model = self.free.problem.model
        rng = self.trainer.rng
        count = len(self.free.entries)
        samples = {name: self._samples(networks, name) for name in model.functions}
        flexible = {}
        weights = []
        start = 0
        for name, at in samples.items():
            old = self.free.networks[name]
            plain = FunctionNetwork.over(at.T, old.size, start) if formulas else replace(old, start=start)
            flexible[name] = new = replace(plain, degree=self.proposer.degree(name))
            weights.append(new.initial(rng, 1e-6) if formulas else new.extended(networks.shared[count:][old.weights]))
            start += len(weights[-1])
        if formulas:
            calls = {name: Call(name, (0,) * len(f.names), *f.variables) for name, f in model.functions.items()}
            both = {name: formula + calls[name] for name, formula in formulas.numeric(model).items()}
            model = replace(model.with_formulas(both, ()), functions=model.functions)
        unknowns = Unknowns(replace(self.free.problem, model=model), self.free.scales, flexible)
        networks = networks.with_unknowns(unknowns, np.concatenate([networks.shared[:count], *weights]))
        objective = networks.objective(rng)
        end = Iterate(networks.x, objective.residual(networks.x), networks.damping)
        design, residual = reduce(objective, end)
        surrogate, cost = through_networks(
            unknowns, networks.shared, design, residual, samples, formulas or Candidate()
        )
        return Linearised(surrogate, cost, Criterion.of(measure_misfit(objective, residual), cost), formulas)

    def _samples(self, networks: Networks, name: str) -> Floats:
        """Arguments from where the data are, and from wherever else the equations are imposed."""
        rng = self.trainer.rng
        function = self.free.problem.model.functions[name]
        count = SAMPLES * len(function.names) // 2
        anywhere = [
            s.evaluate(call, s.region.sample(count, rng, 0.5)) for s in networks.solutions for call in function.calls
        ]
        parts = arguments_of(networks, function), np.concatenate(anywhere)
        return np.concatenate([rng.permutation(part)[:count] for part in parts]).T.copy()
