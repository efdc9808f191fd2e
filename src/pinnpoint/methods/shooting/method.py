"""The methods that rest on an integration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.linearising import (
    along_trajectories,
    is_traceable,
    through_polynomials,
    with_polynomials,
)
from pinnpoint.formulas.proposing import Proposer
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.inference.fit import Fit, Trial
from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.integrators.lines import pose
from pinnpoint.methods.contract import Method
from pinnpoint.methods.shooting.forward import by_integration
from pinnpoint.methods.shooting.search import curves, search
from pinnpoint.methods.shooting.shooter import Shooter
from pinnpoint.model.first_order import first_order
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import data_blocks, first_levels, noise_cost
from pinnpoint.problem.posedness import is_initial_value_problem
from pinnpoint.problem.traits import Trait

MOST_VALUES = 100_000  # of a field that `auto` gives to the method of lines
IMPLICIT = "The equations cannot be solved for their highest derivatives."

_OF_FITS = frozenset(
    {
        Trait.DATA,
        Trait.FUNCTIONS,
        Trait.EXPERIMENTS,
        Trait.HIDDEN,
        Trait.STATED_NOISE,
        Trait.TRANSFORMED_NOISE,
        Trait.CENSORED,
        Trait.PRIORS,
        Trait.UNKNOWN_CONDITIONS,
        Trait.PER_PATCH,
    }
)


class Integration(Method):
    supports = frozenset({Trait.FORWARD, Trait.ODE})
    integrates = True

    def _obstacle(self, unknowns: Unknowns) -> str:
        if not is_initial_value_problem(unknowns.problem.model, unknowns.problem.experiments[0]):
            return "The conditions are not all at one place."
        return "" if first_order(unknowns.problem.model) else IMPLICIT

    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        return by_integration(self.name, unknowns, self.job.progress)


class Shooting(Method):
    supports = _OF_FITS | {Trait.ODE}
    integrates = True
    refits = 5

    def _obstacle(self, unknowns: Unknowns) -> str:
        model = unknowns.problem.model
        if model.functions:
            return "" if is_traceable(model) else "An unknown function is differentiated, nested or in a condition."
        return "" if first_order(model) else IMPLICIT

    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        if earlier and isinstance(earlier.state, Shooter):
            return earlier.state.finish(earlier.end)
        return search(self._shooter(unknowns), self.job.rng, [earlier.values] if earlier else [])

    def trial(
        self, unknowns: Unknowns, start: Floats | None, earlier: Trial | None = None, expected: float = 0.0
    ) -> Trial | None:
        if start is None or self.declines(unknowns):
            return None
        shooter = self._shooter(unknowns)
        shooter.stage = "Refitting:"
        end = shooter.coarse(start, 15)
        if not shooter.posed and not end.cost < max(3 * expected, 1e-3):
            end = min(end, shooter.continuation(start), key=lambda iterate: iterate.cost)
        return shooter.trial(end) if np.isfinite(end.cost) else None

    def linearise(
        self, about: Candidate | None, trial: Trial | None, samples: Mapping[str, Floats]
    ) -> Linearised | None:
        free = self.job.unknowns
        if trial is None or about is None:
            is_measured = all(set(free.problem.model.states) <= set(surveys) for surveys in free.scales.surveys)
            return self._from_curves() if is_measured else None
        paths = [solution.evaluate for solution in trial.solutions]
        blocks = [block for block in trial.objective.blocks if block.series]
        surrogate, cost = along_trajectories(free, trial.values[: len(free)], about, paths, blocks)
        return Linearised(surrogate, cost, self.criterion(trial), about)

    def criterion(self, trial: Trial) -> Criterion:
        """A formula that follows the noise would understate it, so that found without the equations is the least."""
        least = noise_cost(trial.unknowns, trial.objective.blocks)
        return Criterion.of(measure_misfit(trial.objective, trial.end.residual), trial.end.cost, least)

    def _from_curves(self) -> Linearised:
        """About smooth curves through the data. The second pass knows how the formulas vary with the states."""
        free = self.job.unknowns
        data = data_blocks(free, [experiment.series for experiment in free.problem.experiments], first_levels(free))
        blocks = [block for own in data for block in own]
        paths = [curves(free, index) for index in range(len(data))]
        noise = noise_cost(free, blocks)

        def about(constants: Floats, candidate: Candidate | None) -> Linearised:
            surrogate, cost = along_trajectories(free, constants, candidate or Candidate(), paths, blocks, pull=0.5)
            criterion = Criterion(sum(len(block.weights) for block in blocks), noise, max(cost - noise, 0))
            return Linearised(surrogate, cost, criterion, candidate)

        first = about(free.draw(np.random.default_rng(0), 0), None)
        proposal = Proposer(free.problem).propose(first)
        best = proposal.ranking[0][1]
        return about(np.clip(proposal.surrogate.constants_for(best), *free.bounds), best)

    def _shooter(self, unknowns: Unknowns) -> Shooter:
        model = unknowns.problem.model
        system = first_order(model)
        assert system is not None
        posed = filter(None, (pose(model, system, experiment) for experiment in unknowns.problem.experiments))
        return Shooter(self.name, unknowns, system, tuple(posed), self.job.progress)


class MethodOfLines(Shooting):
    supports = _OF_FITS | {Trait.PDE, Trait.FORWARD}
    refits = 2

    def _obstacle(self, unknowns: Unknowns) -> str:
        problem = unknowns.problem
        model = _with_lines_for_functions(problem.model)
        if len(model.coordinates) > 2:
            return "It takes only one coordinate in space."
        if any(len(function.names) > 1 for function in problem.model.functions.values()):
            return "It takes only unknown functions of one argument."
        system = first_order(model)
        if system is None:
            return IMPLICIT
        if not all(pose(model, system, experiment) for experiment in problem.experiments):
            return "It needs equations of first order in time and second in space, with all their conditions stated."
        series = [own for experiment in problem.experiments for own in experiment.series]
        if problem.training.method != self.name and (
            problem.given > MOST_VALUES
            or any(len(np.unique(own.points[:, 0])) * len(model.parameters) > MOST_VALUES / 4 for own in series)
        ):
            return "There are so many observations that another method is quicker."
        return ""

    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        if not unknowns.problem.measured:
            return by_integration(self.name, unknowns, self.job.progress)
        return super().fit(unknowns, earlier)

    def linearise(
        self, about: Candidate | None, trial: Trial | None, samples: Mapping[str, Floats]
    ) -> Linearised | None:
        if trial is None or about is None:
            return None
        free = self.job.unknowns
        constants = trial.values[: len(free)]
        widened, x = with_polynomials(free, constants, about, samples)
        objective = self._shooter(widened).objective(first_levels(trial.unknowns))
        design = objective.jacobian(x).shared
        surrogate, cost = through_polynomials(free, constants, about, samples, design, objective.residual(x))
        # Laws are seen here only through a few polynomials, so small gains are not to be believed.
        return Linearised(surrogate, cost, replace(self.criterion(trial), doubt=0.2 * cost), about)

    def criterion(self, trial: Trial) -> Criterion:
        return Criterion.of(measure_misfit(trial.objective, trial.end.residual), trial.end.cost)


def _with_lines_for_functions(model: Model) -> Model:
    """Which conditions a problem needs does not depend on the formulas."""
    return model.with_formulas({name: 1 + function.variables[0] for name, function in model.functions.items()}, ())
