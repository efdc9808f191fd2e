"""Training as a recipe prescribes it: one loss on fixed points, and the named optimisers in turn. Nothing adapts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pinnpoint.errors import InputError
from pinnpoint.halting import halted
from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, CONVERGED
from pinnpoint.inference.estimate import estimate
from pinnpoint.methods.collocation.trained import Trained
from pinnpoint.methods.collocation.training import Trainer
from pinnpoint.methods.starts import match_derivatives
from pinnpoint.networks.prescription import in_turn
from pinnpoint.networks.residuals import Collocation, NetworkSolution
from pinnpoint.networks.sampling import Sampler
from pinnpoint.networks.starting import glorot, matching, sharpened, smoothed, untrained, with_function_networks
from pinnpoint.networks.state import Networks
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.objective import Objective
from pinnpoint.optimise.jacobian import Piece
from pinnpoint.optimise.levenberg import Iterate, minimise
from pinnpoint.problem.placement import region_of
from pinnpoint.problem.problem import Problem
from pinnpoint.problem.settings import OPTIMISERS
from pinnpoint.survey.scales import Scales

SMOOTHING = 30  # steps at most
LEAST_GAIN = 1e-6  # a share of the loss; three steps of Levenberg-Marquardt that gain less end its turn


def follow(problem: Problem, scales: Scales, trainer: Trainer, is_last_word: bool = True) -> Trained:
    rng = trainer.rng
    networks = replace(untrained(problem, scales, trainer.method, rng), seed=int(rng.integers(2**62)))
    networks = replace(networks, solutions=tuple(_held_out(solution, rng) for solution in networks.solutions))
    if problem.training.start == "glorot":
        networks = glorot(networks, rng)
    elif problem.measured:
        networks = smoothed(
            sharpened(networks, rng), rng, trainer.watch(networks, "Smoothing the data"), SMOOTHING
        ).networks
        networks = with_function_networks(networks, rng)
        guess = match_derivatives(matching(networks), networks.unknowns, rng)[0]
        networks = networks.with_unknowns(networks.unknowns, guess)
    return trainer.train(replace(networks, physics_weight=1.0))


class Follower(Trainer):
    def train(self, networks: Networks, is_last_word: bool = True) -> Trained:
        training = networks.unknowns.problem.training
        whole = networks.objective(self.rng)
        x = networks.x
        for objective, bounds in _turns(networks, whole):
            for name, steps in training.schedule:
                x = x if halted() else self._descend(name, steps or OPTIMISERS[name], networks, objective, x, bounds(x))

        networks = _with_hidden_layers_held(networks.at(whole, x))
        whole = networks.objective(self.rng)
        end = Iterate(networks.x, whole.residual(networks.x))
        found = estimate(whole, end)
        defect = self._defect(networks)
        # One more Gauss-Newton step shows how far the recipe ended from its optimum.
        left = found.pseudo_inverse @ end.residual
        count = len(networks.unknowns.entries)
        allowed = np.maximum(limits.NETWORK_DRIFT * whole.scale(end.x), found.errors)
        share = float(np.max(np.abs(left / allowed)[:count], initial=0))
        advice = "Give the recipe more steps or more weight on the equations, or remove optimiser."
        checks = (
            CONVERGED.judged(
                share <= 1, f"A further step would move the constants by {share:.2g} times what is allowed.", advice
            ),
            ACCURATE.judged(
                defect <= limits.NETWORK_DEFECT,
                f"The recipe ended with the equations off by {defect:.1%} of their terms.",
                advice,
            ),
        )
        record = self._record(networks, defect) | {"physics_weight": None, "loss": end.cost}
        if training.hold_out:
            record["held_out"] = _held_out_misfit(networks)
        return Trained(networks, found.with_systematic_error(left), checks, record, self.history)

    def _descend(
        self, name: str, steps: int, networks: Networks, objective: Objective, x: Floats, bounds: Floats
    ) -> Floats:
        training = objective.unknowns.problem.training
        before = self.steps

        def report(done: int, at: Floats, residual: Floats) -> bool:
            self.steps = before + done
            self.record(self.steps, objective.costs(residual))
            text = f"Training by {name}: step {done} of {steps}, loss {residual @ residual:.2e}"
            self.show(text, networks, objective, Iterate(at, residual))
            return bool(residual @ residual <= training.stop)

        if name == "lm":
            confined = objective.confined(*map(objective.shared, bounds))
            end = minimise(
                confined, x, steps, LEAST_GAIN, patience=3, enough=lambda now: report(now.steps, now.x, now.residual)
            )
            if before + end.steps > self.steps:
                report(end.steps, end.x, end.residual)
            return end.x

        from pinnpoint.networks.tracing import traced_loss
        from pinnpoint.optimise import descent

        # These optimisers take steps of one size, so each constant is counted in its own power of ten.
        unit = np.ones(len(x))
        loss = traced_loss(objective)
        objective.shared(unit)[:] = 10 ** np.round(np.log10(objective.scale(x)))
        report(0, x, objective.residual(x))
        descend: Any = partial(descent.adam, rate=training.learning_rate) if name == "adam" else descent.lbfgs

        def scaled_report(done: int, y: Floats) -> None:
            report(done, y * unit, objective.residual(y * unit))

        y = descend(lambda y: loss(y * unit), x / unit, bounds / unit, steps, training.stop, scaled_report)
        return np.clip(y * unit, *bounds)

    def _defect(self, networks: Networks) -> float:
        """The equations' residual against the size of their terms, at points that the recipe did not use."""
        terms = [(s, Sampler(s, self.rng, 1.0).equations()) for s in networks.solutions]
        rows = [t.block.weights * s.evaluate(t.expressions, t.sides[0].points).ravel() for s, t in terms]
        count = networks.patches * len(networks.unknowns.problem.model.equations)
        return float(np.sqrt(sum(row @ row for row in rows) / count))


@dataclass(frozen=True, eq=False)
class _Bounds:
    """On the whole vector, in two rows. What is not free is held where it is."""

    ends: Floats
    is_free: Any = True

    def __call__(self, x: Floats) -> Floats:
        return np.where(self.is_free, self.ends, x)


class _OnePatch(Collocation):
    """Only one patch's weights count as unknowns."""

    patch: int

    def jacobian(self, weights: Floats, shared: Floats, damping: float) -> tuple[Floats, list[Piece]]:
        dense, pieces = super().jacobian(weights, shared, damping)
        return dense, [piece for piece in pieces if piece.patch == self.patch]


def _turns(networks: Networks, whole: Objective) -> Iterator[tuple[Objective, _Bounds]]:
    """What is minimised, one after another: the whole loss, or each subdomain's share of it."""
    unknowns = networks.unknowns
    first = networks.solutions[0]
    training = unknowns.problem.training
    ends = np.outer([-np.inf, np.inf], np.ones(len(networks.x)))
    if training.weights.bounds is None:
        ends[:, len(networks.x) - len(unknowns) :] = unknowns.bounds
    if not training.turns:
        yield whole, _Bounds(ends)
        return
    if len(networks.solutions) > 1:
        raise InputError("training.turns applies to a single experiment.")
    [everything] = whole.parts
    assert isinstance(everything, Collocation)
    cells = first.field.cover.cells
    for turn in range(training.turns * len(cells)):
        patch = turn % len(cells)
        is_free = np.ones(len(networks.x), bool)
        part = _OnePatch(first, in_turn(everything.terms, patch, range(turn)))
        part.patch = patch
        whole.weights(is_free)[0][np.arange(len(cells)) != patch] = False
        for name, network in unknowns.networks.items():
            is_own = region_of(unknowns.problem, name).contains(cells[patch].centre)
            whole.shared(is_free)[len(unknowns.entries) :][network.weights] = is_own
        yield Objective([part], unknowns), _Bounds(ends, is_free)


def _with_hidden_layers_held(networks: Networks) -> Networks:
    """A covariance over thousands of weights would cost more than the training, so that of the last layer serves."""
    unknowns = networks.unknowns
    count = len(networks.unknowns.entries)
    functions = dict(unknowns.networks)
    weights = [networks.shared[:count]]
    for name, network in functions.items():
        start = sum(map(len, weights[1:]))
        search = unknowns.problem.searches.get(name)
        own = replace(network, start=start), networks.shared[count:][network.weights]
        is_large = search and search.layers and not network.held
        functions[name], kept = network.holding(networks.shared[count:], start) if is_large else own
        weights.append(kept)
    return networks.with_unknowns(replace(unknowns, networks=functions), np.concatenate(weights))


def _held_out(solution: NetworkSolution, rng: np.random.Generator) -> NetworkSolution:
    """Without a random share of the snapshots: the distinct values of the first coordinate."""
    experiment = solution.experiment
    share = solution.unknowns.problem.training.hold_out
    if not share:
        return solution
    times = np.unique(np.concatenate([[], *(series.points[:, 0] for series in experiment.series)]))
    unseen = rng.permutation(times)[: round(share * len(times))]
    kept = tuple(series.take(~np.isin(series.points[:, 0], unseen)) for series in experiment.series)
    if not len(unseen) or not all(map(len, kept)):
        raise InputError(f"training.hold_out = {share:g} of {len(times)} snapshots leaves nothing on one side.")
    return replace(solution, experiment=replace(experiment, series=kept))


def _held_out_misfit(networks: Networks) -> dict[str, float]:
    """For each measured quantity, the root mean square misfit of the snapshots that training never saw."""
    problem = networks.unknowns.problem
    misfits = dict[str, list[Floats]]()
    for solution, experiment in zip(networks.solutions, problem.experiments, strict=True):
        for series, seen in zip(experiment.series, solution.experiment.series, strict=True):
            unseen = series.take(~np.isin(series.points[:, 0], seen.points[:, 0]))
            if len(unseen):
                predicted = solution.evaluate([problem.model.quantities[series.name].expression], unseen.points)
                misfits.setdefault(series.name, []).append(predicted[:, 0] - unseen.values)
    return {name: rms(np.concatenate(own)) for name, own in misfits.items()}
