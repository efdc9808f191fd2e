"""The networks of one fit as they stand, and the steps that change them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pinnpoint.data.observations import Profile, Series
from pinnpoint.networks.layout import within
from pinnpoint.networks.prescription import Prescription
from pinnpoint.networks.residuals import Collocation, NetworkSolution
from pinnpoint.networks.sampling import Sampler, data_term
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import data_blocks
from pinnpoint.optimise.levenberg import Iterate, minimise

Watcher = Callable[[Objective, Iterate], bool]  # sees each step, and says whether to stop


@dataclass(frozen=True, eq=False)
class Networks:
    solutions: tuple[NetworkSolution, ...]  # one for each experiment
    shared: Floats
    levels: Mapping[str, float]  # the noise of each measured quantity
    physics_weight: float = 0.0  # at zero the equations are left out
    damping: float = 1e-3
    data_per_weight: float = 3.0  # a dense field is thinned to so many observations in a patch
    robust_weights: Mapping[tuple[int, str], Profile] = field(default_factory=dict)  # by experiment and quantity
    seed: int = 0  # of a recipe's points, which never change

    @property
    def unknowns(self) -> Unknowns:
        return self.solutions[0].unknowns

    @property
    def patches(self) -> int:
        return sum(len(solution.weights) for solution in self.solutions)

    @property
    def x(self) -> Floats:
        return np.concatenate([*(solution.weights.ravel() for solution in self.solutions), self.shared])

    def with_unknowns(self, unknowns: Unknowns, shared: Floats) -> "Networks":
        solutions = []
        for index, solution in enumerate(self.solutions):
            experiment = unknowns.problem.experiments[index]
            if experiment is not self.unknowns.problem.experiments[index]:
                solution = replace(solution, experiment=within(experiment, solution.region))
            solutions.append(replace(solution, unknowns=unknowns, shared=shared[unknowns.columns(index)]))
        return replace(self, solutions=tuple(solutions), shared=shared)

    def objective(self, rng: np.random.Generator) -> Objective:
        """The loss on freshly drawn points. Every term is a mean square over a patch, summed over the patches."""
        problem = self.unknowns.problem
        parts = []
        if problem.training.optimiser:
            return self._prescribed()
        data = [
            [self._thinned(solution, series) for series in solution.experiment.series] for solution in self.solutions
        ]
        blocks = data_blocks(self.unknowns, data, self.levels, self.patches * len(problem.measured))
        for index, solution in enumerate(self.solutions):
            terms = [data_term(problem, block) for block in blocks[index]]
            for term in terms:
                factors = self.robust_weights.get((index, term.block.name))
                if factors:
                    term.block.weights *= factors.at(term.sides[0].points)
            if self.physics_weight:
                terms += Sampler(solution, rng, self.physics_weight).terms()
            parts.append(Collocation(solution, terms))
        return Objective(parts, self.unknowns)

    def trained(self, objective: Objective, steps: int, tolerance: float, enough: Watcher) -> "Stage":
        end = minimise(objective, self.x, steps, tolerance, self.damping, 3, lambda now: enough(objective, now))
        return Stage(replace(self.at(objective, end.x), damping=min(end.damping * 10, 1e-3)), objective, end)

    def at(self, objective: Objective, x: Floats) -> "Networks":
        solutions = (replace(s, weights=w) for s, w in zip(self.solutions, objective.weights(x), strict=True))
        return replace(self, solutions=tuple(solutions)).with_unknowns(self.unknowns, objective.shared(x))

    def _prescribed(self) -> Objective:
        parts = []
        for index, solution in enumerate(self.solutions):
            recipe = Prescription(solution, np.random.default_rng([self.seed, index]), 1.0)
            parts.append(Collocation(solution, [*recipe.data(), *(recipe.terms() if self.physics_weight else ())]))
        return Objective(parts, self.unknowns)

    def _thinned(self, solution: NetworkSolution, series: Series) -> Series:
        """The same choice at every stage, and a superset when more are wanted."""
        most = int(self.data_per_weight * solution.field.perceptron.size / len(solution.experiment.series) ** 0.5)
        if len(series) <= 3 * most or self.unknowns.problem.model.is_ode:
            return series
        order = np.random.default_rng(0).permutation(len(series))
        owners = solution.field.cover.owners(series.points)[order]
        return series.take(np.sort(np.concatenate([order[owners == p][:most] for p in range(len(solution.weights))])))


@dataclass(frozen=True, eq=False)
class Stage:
    """The networks at the end of some training, with the loss that they were trained on."""

    networks: Networks
    objective: Objective
    end: Iterate

    def cost(self, *kinds: str) -> float:
        return sum(cost for kind, cost in self.objective.costs(self.end.residual).items() if kind in kinds)
