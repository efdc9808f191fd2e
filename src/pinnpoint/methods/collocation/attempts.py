"""A whole fit by networks: smooth the data, guess, train, and start again elsewhere if the data are not explained."""

from dataclasses import replace
from itertools import chain, count

import numpy as np

from pinnpoint.halting import halted
from pinnpoint.methods.collocation.trained import Trained
from pinnpoint.methods.collocation.training import BUDGET, Trainer, first_weight
from pinnpoint.methods.starts import match_derivatives
from pinnpoint.networks.robust import robust_weights
from pinnpoint.networks.starting import matching, smoothed, untrained, with_function_networks
from pinnpoint.networks.state import Networks
from pinnpoint.numerics import Floats
from pinnpoint.optimise.multistart import multistart
from pinnpoint.problem.problem import Problem
from pinnpoint.survey.scales import Scales

ATTEMPTS = 4
RUN_OFF = 10.0  # times a constant's natural size


def fit_by_networks(problem: Problem, scales: Scales, trainer: Trainer, is_last_word: bool) -> Trained:
    """Where a classical search or a formula will follow, one short attempt is enough."""
    rng = trainer.rng
    networks = untrained(problem, scales, trainer.method, rng)
    smooth = smoothed(networks, rng, trainer.watch(networks, "Smoothing the data"))
    networks = replace(
        smooth.networks, physics_weight=first_weight(smooth), robust_weights=robust_weights(smooth), damping=1e-4
    )
    networks = with_function_networks(networks, rng)
    guesses = match_derivatives(matching(networks), networks.unknowns, rng)
    # With every state measured, matching derivatives has already searched widely, and random starts add little.
    is_blind = problem.model.is_ode or not set(problem.model.states) <= set(problem.measured)
    scattered = (networks.unknowns.draw(rng, 0.7) for _ in count()) if is_blind else ()

    def train(start: Floats) -> Trained:
        begun = networks.with_unknowns(networks.unknowns, start)
        return trainer.train(begun if is_blind else trainer.warm_up(begun), is_last_word)

    def is_enough(results: list[Trained]) -> bool:
        return (_misfit(results[-1]) < 0.02 and results[-1].is_sound) or trainer.spent > BUDGET

    best = min(
        multistart(chain(guesses[:2], scattered), train, ATTEMPTS if is_last_word else 1, is_enough), key=_misfit
    )
    beyond = _beyond_zero(best) if is_blind and is_last_word else None
    if beyond and trainer.spent < BUDGET and not halted():
        trial = trainer.train(beyond, is_last_word=False)
        if _deviance(trial) < _deviance(best) - 0.5 and _misfit(trial) < max(_misfit(best), 0.02):
            again = trainer.train(trial.networks)
            return again if again.is_sound else best
    return best


def _deviance(trained: Trained) -> float:
    return float(sum(misfit.count * np.log(misfit.rss) for misfit in trained.estimate.misfits.values()))


def _beyond_zero(trained: Trained) -> Networks | None:
    """A factor of the wrong sign cannot pass through zero, as the constants that it multiplies grow without end.

    Where that has happened, gives the same field with those constants at their natural sizes on the other side.
    """
    found = trained.estimate
    unknowns = found.unknowns
    is_open = (found.is_flat | (found.errors > np.abs(found.values))) & (
        np.arange(len(unknowns)) < len(unknowns.entries)
    )
    if not np.any(is_open & (np.abs(found.values) > RUN_OFF * unknowns.natural)):
        return None
    values = np.where(is_open, -np.sign(found.values) * unknowns.natural, found.values)
    return trained.networks.with_unknowns(unknowns, np.clip(values, *unknowns.bounds))


def _misfit(trained: Trained) -> float:
    misfits = trained.estimate.misfits.values()
    beyond_noise = max(0 if misfit.size < 1.3 * misfit.noise else misfit.share for misfit in misfits)
    return float(beyond_noise + trained.defect)
