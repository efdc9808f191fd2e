"""Networks on one slab of time, or on a whole domain, trained and refined until their residual is small enough."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from pinnpoint.halting import halted
from pinnpoint.methods.progress import Progress
from pinnpoint.model.calculus import symbol
from pinnpoint.model.first_order import phase_variables
from pinnpoint.networks.balance import BalancedSampler
from pinnpoint.networks.refinement import MOST_WEIGHTS, halved, widened, wider_layers
from pinnpoint.networks.residuals import Collocation, LossTerm, NetworkSolution
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective, StateFunction
from pinnpoint.optimise.levenberg import Iterate, minimise

log = logging.getLogger(__name__)

STAGE = 10  # steps on one draw of points
PATIENCE = 40  # a slab that would need more steps than this, at its present rate, is refined
FUTILE = 3  # refinements in a row that fail to halve the defect
DEGREE = 6  # a patch is cut across the axis along which polynomials of this degree follow it least well
# Work is counted in steps of a typical patch, not timed, so that a seed gives one answer.
BUDGET = 7500.0


@dataclass(frozen=True, eq=False)
class Slab:
    solution: NetworkSolution
    damping: float = 1e-3
    # The mean square residual of each patch, on points that it was not trained on.
    squares: Floats = field(default_factory=lambda: np.full(1, np.inf))

    @property
    def shares(self) -> Floats:
        cover = self.solution.field.cover
        return np.array([np.prod(cell.size / cover.domain.size) for cell in cover.cells])

    @property
    def costs(self) -> Floats:
        """Small patches count for less, or a singular corner would be refined for ever."""
        return self.squares * np.sqrt(self.shares)

    @property
    def defect(self) -> float:
        """The residual, as a share of the states' size."""
        return float(np.sqrt(self.costs.sum()))

    @property
    def worst(self) -> list[int]:
        """The patches that most need refining, the very worst first."""
        costs = self.costs
        return np.argsort(-costs)[: max(1, np.sum(costs >= max(costs.mean(), 0.3 * costs.max())))].tolist()


@dataclass(eq=False)
class SlabTrainer:
    rng: np.random.Generator
    progress: Progress
    widens: bool = False  # the patches are fixed, so the networks grow instead
    doing: str = "Solving:"
    budget: float = BUDGET
    spent: float = 0.0
    steps: int = 0

    @property
    def is_spent(self) -> bool:
        return self.spent > self.budget or halted()

    def settle(self, slab: Slab, earlier: StateFunction | None, target: float) -> Slab:
        """Train and refine down to a defect of `target`, or as far as pays. `earlier` gives the values at the start."""
        best = None
        marked = np.inf
        futile = 0
        while True:
            slab = self.train(slab, earlier, target)
            best = slab if best is None or slab.defect < best.defect else best
            marked, futile = (slab.defect, 0) if slab.defect < marked / 2 else (marked, futile + 1)
            if slab.defect <= target or self.is_spent or futile >= FUTILE or not (finer := self.refine(slab)):
                return best
            slab = finer

    def train(self, slab: Slab, earlier: StateFunction | None, target: float) -> Slab:
        """Stages on fresh points, for as long as they promise to reach the target."""
        before = np.inf
        while True:
            terms = self._terms(slab.solution, earlier)
            objective = Objective([Collocation(slab.solution, terms)], slab.solution.unknowns)
            residual = objective.residual(slab.solution.weights.ravel())
            slab = replace(slab, squares=_by_patch(slab.solution, terms, objective, residual))
            log.debug(
                "%s to %s, %d patches, step %d, work %.0f, damping %.0e: defect %.1e of %.1e %s",
                *(slab.solution.region.low[0], slab.solution.region.high[0], len(slab.solution.weights), self.steps),
                *(self.spent, slab.damping, slab.defect, target),
                {k: f"{v**0.5:.0e}" for k, v in objective.costs(residual).items()},
            )
            gain = before / slab.defect
            is_slow = not (gain > 2 or gain ** (PATIENCE / STAGE) > slab.defect / target)
            if slab.defect <= target or is_slow or self.is_spent:
                return slab
            before = slab.defect
            enough = float(residual @ residual) * (0.7 * target / slab.defect) ** 2
            slab = self._stepped(slab, objective, STAGE, enough)

    def imitate(self, slab: Slab, other: StateFunction, target: float) -> Slab:
        """Fit another solution's values, which puts the networks near the right minimum."""
        solution = slab.solution
        sampler = BalancedSampler(slab.solution, self.rng, 1.0)
        states = list(map(symbol, solution.unknowns.problem.model.states))
        terms = list(sampler.agreement(other, states, solution.region))
        objective = Objective([Collocation(solution, terms)], solution.unknowns)
        return self._stepped(slab, objective, 3 * STAGE, len(solution.weights) * target**2)

    def refine(self, slab: Slab) -> Slab | None:
        """More capacity, if any is left."""
        solution = slab.solution
        if not np.isfinite(slab.defect):
            return None
        if self.widens:
            wider = wider_layers(solution)
            if not wider:
                return None
            solution = widened(solution, wider, self.rng)
        else:
            solution = halved(solution, slab.worst, self.rng, DEGREE)
        return Slab(solution, max(slab.damping, 1e-7)) if solution.weights.size <= MOST_WEIGHTS else None

    def _terms(self, solution: NetworkSolution, earlier: StateFunction | None) -> list[LossTerm]:
        sampler = BalancedSampler(solution, self.rng, 1.0)
        region = solution.region
        if earlier is None:
            return sampler.terms()
        variables = phase_variables(solution.unknowns.problem.model)
        start = region.between(0, region.low[0], region.low[0])
        return [*sampler.terms(), *sampler.agreement(earlier, variables, start)]

    def _stepped(self, slab: Slab, objective: Objective, steps: int, enough: float) -> Slab:
        weights = slab.solution.weights

        def watch(now: Iterate) -> bool:
            self.progress(f"{self.doing} step {self.steps + now.steps}, loss {now.cost:.2e}")
            return now.cost < enough

        end = minimise(objective, weights.ravel(), steps, 1e-3, slab.damping, 3, watch)
        self.steps += end.steps
        # Each interface couples two patches, and costs about half of one.
        count = len(weights) + len(list(slab.solution.field.cover.interfaces())) / 2
        self.spent += max(end.steps, 1) * (0.25 + count * (0.1 + (weights.shape[1] / 350) ** 2))
        return Slab(replace(slab.solution, weights=end.x.reshape(weights.shape)), min(3 * end.damping, 1e-3))


def _by_patch(solution: NetworkSolution, terms: list[LossTerm], objective: Objective, residual: Floats) -> Floats:
    cover = solution.field.cover
    sums = np.zeros(len(cover))
    for term, (_, rows) in zip(terms, objective.split(residual), strict=True):
        for side in term.sides:
            owners = cover.owners(side.points) if side.owners is None or cover.overlap > 1 else side.owners
            np.add.at(sums, owners, np.sum(rows.reshape(len(owners), -1) ** 2, axis=1) / len(term.sides))
    return np.where(np.isnan(sums), np.inf, sums)
