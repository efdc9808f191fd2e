"""Putting formulas back into the equations, where a classical solution can be had."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.linearising import along_trajectories, through_polynomials, with_polynomials
from pinnpoint.formulas.proposing import Proposal
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.formulas.surrogate import Surrogate
from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.methods.contract import Fitted
from pinnpoint.methods.shooting.search import curves
from pinnpoint.methods.shooting.shooter import Shooter, solutions_of
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import data_blocks, first_levels, noise_cost
from pinnpoint.optimise.halting import halted
from pinnpoint.optimise.levenberg import Iterate
from pinnpoint.survey.scales import find_scales

REFITTED = 5
MOST_TRIED = 20  # candidates in each round


@dataclass(frozen=True, eq=False)
class Linearised:
    surrogate: Surrogate
    cost: float  # by the surrogate, of the functions about which it was taken
    criterion: Criterion
    about: Candidate | None


def with_formulas(free: Unknowns, constants: Floats, candidate: Candidate) -> tuple[Unknowns, Floats]:
    """The unknowns with a candidate's formulas in place, and where to start them."""
    problem = replace(free.problem, model=candidate.placed_in(free.problem.model))
    unknowns = Unknowns(problem, find_scales(problem, free.scales.surveys))
    new = [parameter.guess or 0.0 for parameter in problem.model.parameters[len(free.problem.model.parameters) :]]
    return unknowns, np.clip(np.append(constants, new), *unknowns.bounds)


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
        wanted = REFITTED if self.free.problem.model.is_ode else REFITTED // 2
        # A candidate that cannot be integrated gives up its place to the next.
        for score, candidate in proposal.ranking[:MOST_TRIED]:
            if wanted and ((score < 30 and not halted()) or not self._fits):
                if candidate.form not in self._tried:
                    self._shoot(candidate, proposal.surrogate.constants_for(candidate))
                wanted -= candidate.form in self._fits
        while self._fits and (best := self.ranking()[0][1].form) != before:
            try:
                return self._linearised(proposal.surrogate.samples)
            except np.linalg.LinAlgError:  # its solution is finite only at the data
                del self._fits[best]
        return None

    def from_quadratics(self, constants: Floats, curves: Mapping[str, tuple[Floats, Floats]]) -> Linearised | None:
        """A start from each function's rough values at some arguments. None if it cannot be integrated."""
        terms = tuple(Term(name, (power,)) for name in sorted(curves) for power in range(3))
        # Each starts as a constant, since a quadratic through rough values may turn a diffusivity negative.
        coefficients = tuple(float(np.median(curves[term.function][1])) * (not any(term.powers)) for term in terms)
        self._shoot(Candidate(terms, coefficients), constants)
        return self._linearised({name: at for name, (at, _) in curves.items()}) if self._fits else None

    def ranking(self) -> list[tuple[float, Candidate]]:
        if not self._fits:
            return []
        _, shooter, end = min(self._fits.values(), key=lambda fit: fit[2].cost)
        return self._criterion(shooter, end).rank(candidate for candidate, _, _ in self._fits.values())

    def finish(self) -> Fitted:
        _, shooter, end = self._fits[self.ranking()[0][1].form]
        return shooter.polish(end)

    def _linearised(self, samples: Mapping[str, Floats]) -> Linearised:
        best, shooter, end = self._fits[self.ranking()[0][1].form]
        levels = first_levels(shooter.unknowns)
        constants = end.x[: len(self.free)]
        criterion = self._criterion(shooter, end)
        if shooter.posed:
            widened, x = with_polynomials(self.free, constants, best, samples)
            nudged = Shooter.of(widened)
            assert nudged is not None  # it differs from `shooter` only by further terms
            objective = nudged.objective(levels)
            linear = objective.jacobian(x).shared, objective.residual(x)
            surrogate, cost = through_polynomials(self.free, constants, best, samples, *linear)
            # Laws are seen here only through a few polynomials, so small gains are not to be believed.
            criterion = replace(criterion, doubt=0.2 * cost)
        else:
            objective = shooter.objective(levels)
            paths = [solution.evaluate for solution in solutions_of(objective, end.x)]
            blocks = [block for block in objective.blocks if block.series]
            surrogate, cost = along_trajectories(self.free, constants, best, paths, blocks)
        return Linearised(surrogate, cost, criterion, best)

    def _shoot(self, candidate: Candidate, constants: Floats) -> None:
        self._tried.add(candidate.form)
        unknowns, start = with_formulas(self.free, constants, candidate)
        shooter = Shooter.of(unknowns)
        if shooter is None:
            return
        end = shooter.rough(start, 15)
        if not shooter.posed and not end.cost < max(3 * candidate.cost, 1e-3):
            end = min(end, shooter.creep(start), key=lambda iterate: iterate.cost)
        if np.isfinite(end.cost):
            self._fits[candidate.form] = candidate.refitted(end.x, end.cost), shooter, end

    @staticmethod
    def _criterion(shooter: Shooter, end: Iterate) -> Criterion:
        objective = shooter.objective(first_levels(shooter.unknowns))
        least = noise_cost(shooter.unknowns, objective.blocks) if not shooter.posed else 0
        return Criterion.of(measure_misfit(objective, end.residual), end.cost, least)
