"""PINN, FBPINN and X-PINN as a method."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.inference.fit import Fit, Trial
from pinnpoint.methods.collocation.attempts import fit_by_networks
from pinnpoint.methods.collocation.forward.passes import by_networks
from pinnpoint.methods.collocation.linearising import linearised
from pinnpoint.methods.collocation.recipe import Follower, follow
from pinnpoint.methods.collocation.trained import Trained
from pinnpoint.methods.collocation.training import Trainer
from pinnpoint.methods.contract import Method
from pinnpoint.networks.runtime import WORTH_COMPILING, computing
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.traits import Trait

ODE_PRECISION, PDE_PRECISION = 2e-6, 1.5e-3  # the relative error that the networks may add to the answer
LARGE = 0.01  # of what the functions explain


class Collocating(Method):
    supports = frozenset(
        {
            Trait.DATA,
            Trait.FORWARD,
            Trait.ODE,
            Trait.PDE,
            Trait.FUNCTIONS,
            Trait.EXPERIMENTS,
            Trait.CARVED,
            Trait.HIDDEN,
            Trait.STATED_NOISE,
            Trait.TRANSFORMED_NOISE,
            Trait.CENSORED,
            Trait.PRIORS,
            Trait.UNKNOWN_CONDITIONS,
            Trait.PER_PATCH,
        }
    )

    _free: Unknowns  # with a network for each unknown function, as they were first trained

    @cached_property
    def _trainer(self) -> Trainer:
        problem = self.job.unknowns.problem
        kind = Follower if problem.training.optimiser else Trainer
        return kind(
            self.name, ODE_PRECISION if problem.model.is_ode else PDE_PRECISION, self.job.rng, self.job.progress
        )

    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        if not unknowns.problem.measured:
            # Marching takes hundreds of steps, which repay compiling even for a few patches.
            with computing(WORTH_COMPILING // (4 if unknowns.problem.model.coordinates[0] == "t" else 1)):
                return by_networks(self.name, unknowns, self.job.rng, self.job.progress)
        with computing():
            if earlier is None or not isinstance(earlier.state, Trained):
                trained = self._afresh(unknowns, is_last_word=True)
            elif earlier.state.is_final:
                trained = earlier.state
            else:
                trained = self._trainer.train(earlier.state.networks)
            return trained.concluded(self.name)

    def trial(
        self, unknowns: Unknowns, start: Floats | None, earlier: Trial | None = None, expected: float = 0.0
    ) -> Trial:
        """From nothing, only near enough for another method or a formula to take over. A refit goes all the way."""
        with computing():
            if earlier is None or start is None:
                return self._afresh(unknowns, is_last_word=False).trial(self.name)
            return self._trainer.train(earlier.state.networks.with_unknowns(unknowns, start)).trial(self.name)

    def linearise(
        self, about: Candidate | None, trial: Trial | None, samples: Mapping[str, Floats]
    ) -> Linearised | None:
        if trial is None:
            return None
        if about is None:
            self._free = trial.unknowns
        free = self._free
        with computing():
            found = linearised(free, trial.state.networks, about, self.job.rng)
        if about is not None or all(len(function.names) == 1 for function in free.problem.model.functions.values()):
            return found
        # The data lie on a thin set of the arguments, and off it a free function is arbitrary. A linearisation about
        # it then misjudges small terms, so the first formula takes only the large ones. Later rounds add the rest.
        doubt = LARGE * float(np.sum(found.surrogate.target**2))
        return replace(found, criterion=replace(found.criterion, doubt=doubt))

    def _afresh(self, unknowns: Unknowns, is_last_word: bool) -> Trained:
        begin = follow if unknowns.problem.training.optimiser else fit_by_networks
        return begin(unknowns.problem, unknowns.scales, self._trainer, is_last_word)
