"""What every way of fitting a problem needs at hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.methods.contract import Fitted, Progress
from pinnpoint.objective.unknowns import Unknowns

if TYPE_CHECKING:
    from pinnpoint.methods.collocation.training import Trained, Trainer

ODE_PRECISION = 2e-6
PDE_PRECISION = 1.5e-3  # the relative error that the networks may add to the answer


@dataclass(frozen=True)
class Job:
    unknowns: Unknowns
    raw: bool
    rng: np.random.Generator
    progress: Progress

    @property
    def may_skip_networks(self) -> bool:
        return self.unknowns.problem.training.method == "auto" and not self.raw

    @contextmanager
    def networks(self, is_last_word: bool) -> Iterator[tuple["Trainer", "Trained"]]:
        """Trained networks, and a trainer to go on with for as long as the context lasts."""
        from pinnpoint.methods.collocation.attempts import fit_by_networks
        from pinnpoint.methods.collocation.recipe import Follower, follow
        from pinnpoint.methods.collocation.training import Trainer
        from pinnpoint.networks.runtime import computing

        problem = self.unknowns.problem
        usual, precision = ("fbpinn", ODE_PRECISION) if problem.model.is_ode else ("xpinn", PDE_PRECISION)
        method = usual if problem.training.method == "auto" else problem.training.method
        kind, start = (Follower, follow) if problem.training.optimiser else (Trainer, fit_by_networks)
        trainer = kind(method, precision, self.rng, self.progress)
        with computing():
            yield trainer, start(problem, self.unknowns.scales, trainer, is_last_word)


def credited(finished: Fitted, by_networks: Fitted) -> Fitted:
    """A classical finish under the name of the networks that led to it, or their own answer if it failed."""
    if not np.isfinite(finished.estimate.end.cost):
        return by_networks
    return replace(finished, method=by_networks.method, training=by_networks.training, history=by_networks.history)
