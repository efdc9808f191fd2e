"""Putting formulas back into the equations: by integration for ODEs, and by training for all else."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.linearising import along_trajectories
from pinnpoint.formulas.proposing import Proposal
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.formulas.surrogate import Surrogate
from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.numerics import Floats
from pinnpoint.objectives.noise import data_blocks, first_levels, noise_cost
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.optimise.levenberg import Iterate
from pinnpoint.problem.scales import find_scales
from pinnpoint.workflow.fitted import Fitted
from pinnpoint.workflow.search import curves
from pinnpoint.workflow.shooter import Shooter, solutions_of

REFITTED = 5  # candidates in each round


@dataclass(frozen=True, eq=False)
class Linearised:
    surrogate: Surrogate
    cost: float  # by the surrogate, of the functions about which it was taken
    criterion: Criterion
    about: Candidate | None


def with_formulas(free: Unknowns, surrogate: Surrogate, candidate: Candidate) -> tuple[Unknowns, Floats]:
    """The unknowns with a candidate's formulas in place, and where to start them."""
    problem = replace(free.problem, model=candidate.placed_in(free.problem.model))
    unknowns = Unknowns(problem, find_scales(problem, free.scales.surveys))
    new = [parameter.guess or 0.0 for parameter in problem.model.parameters[len(free.problem.model.parameters) :]]
    return unknowns, np.clip(np.append(surrogate.constants_for(candidate), new), *unknowns.bounds)


def about_curves(free: Unknowns, constants: Floats, candidate: Candidate | None) -> Linearised:
    """The ODEs linearised about smooth curves through the data. No formula has to be integrable yet."""
    blocks = [
        block
        for own in data_blocks(free, [e.series for e in free.problem.experiments], first_levels(free))
        for block in own
    ]
    paths = [curves(free, index) for index in range(len(free.problem.experiments))]
    surrogate, cost = along_trajectories(free, constants, candidate or Candidate(), paths, blocks, pull=0.5)
    noise = noise_cost(free, blocks)
    criterion = Criterion(sum(len(block.weights) for block in blocks), noise, max(cost - noise, 0))
    return Linearised(surrogate, cost, criterion, candidate)


@dataclass
class ByShooting:
    """Refits are cheap here, so several candidates get one, and they are ranked by their true misfit."""

    free: Unknowns
    _fits: dict[Any, tuple[Candidate, Shooter, Iterate]] = field(default_factory=dict)
    _tried: set[Any] = field(default_factory=set)

    def refit(self, proposal: Proposal) -> Linearised | None:
        """The linearisation about a new best fit. None if these candidates bring none."""
        before = self.ranking()[0][1].form if self._fits else None
        for _, candidate in [pair for pair in proposal.ranking if pair[0] < 30 or not self._fits][
            : REFITTED * (1 if self._fits else 4)
        ]:
            if candidate.form not in self._tried and (before or len(self._fits) < REFITTED):
                self._tried.add(candidate.form)
                self._shoot(proposal.surrogate, candidate)
        if not self._fits or (best := self.ranking()[0][1]).form == before:
            return None
        _, shooter, end = self._fits[best.form]
        objective = shooter.objective(first_levels(shooter.unknowns))
        paths = [solution.evaluate for solution in solutions_of(objective, end.x)]
        blocks = [block for block in objective.blocks if block.series]
        surrogate, cost = along_trajectories(self.free, end.x[: len(self.free)], best, paths, blocks)
        return Linearised(surrogate, cost, self._criterion(shooter, end), best)

    def ranking(self) -> list[tuple[float, Candidate]]:
        if not self._fits:
            return []
        _, shooter, end = min(self._fits.values(), key=lambda fit: fit[2].cost)
        return self._criterion(shooter, end).rank(candidate for candidate, _, _ in self._fits.values())

    def finish(self) -> Fitted:
        _, shooter, end = self._fits[self.ranking()[0][1].form]
        return shooter.polish(end)

    def _shoot(self, surrogate: Surrogate, candidate: Candidate) -> None:
        unknowns, start = with_formulas(self.free, surrogate, candidate)
        if (shooter := Shooter.of(unknowns)) is None:
            return
        end = shooter.rough(start, 15)
        if not end.cost < max(3 * candidate.cost, 1e-3):
            end = min(end, shooter.creep(start), key=lambda iterate: iterate.cost)
        if np.isfinite(end.cost):
            self._fits[candidate.form] = candidate.refitted(end.x, end.cost), shooter, end

    @staticmethod
    def _criterion(shooter: Shooter, end: Iterate) -> Criterion:
        return Criterion.of(measure_misfit(shooter.objective(first_levels(shooter.unknowns)), end.residual), end.cost)
