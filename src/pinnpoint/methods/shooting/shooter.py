"""Local least squares on a classical solution: an ODE's trajectory, or the method of lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.halting import halted
from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, CONVERGED
from pinnpoint.inference.convergence import check_stationary
from pinnpoint.inference.estimate import Estimate, estimate, with_observed_information
from pinnpoint.inference.fit import Fit, Trial, residuals_of
from pinnpoint.inference.measured_conditions import with_condition_noise
from pinnpoint.integrators.contract import IntegratedSolution, Integrator
from pinnpoint.integrators.grid import COARSEST
from pinnpoint.integrators.lines import Lines, Posed
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.methods.progress import Progress
from pinnpoint.methods.shooting.residuals import Misses
from pinnpoint.model.first_order import FirstOrder
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import data_blocks, first_levels
from pinnpoint.optimise.levenberg import Iterate, minimise
from pinnpoint.problem.problem import Experiment

COARSE = 1e-6  # the integrator's tolerance while searching
TIGHTEST = 1e-12
FINEST = 2048  # intervals in space
NOT_INTEGRATED = "The equations could not be integrated from any start that was tried. Give guesses or bounds."


@dataclass(eq=False)
class Shooter:
    method: str
    unknowns: Unknowns
    system: FirstOrder
    posed: tuple[Posed, ...]  # empty for ODEs
    progress: Progress
    stage: str = "Integrating:"
    _least: float = np.inf  # of the costs on all the data

    @property
    def lengths(self) -> float:
        """How many lengths of the data the longest experiment spans."""
        pairs = zip(self.unknowns.problem.experiments, self.unknowns.scales.lengths, strict=True)
        return max(float(experiment.domain.size[0] / lengths[0]) for experiment, lengths in pairs)

    def coarse(self, start: Floats, steps: int = 40, share: float = 1.0) -> Iterate:
        """An optimum for the first `share` of each experiment's times."""
        objective = self.objective(first_levels(self.unknowns), share=share)
        return minimise(objective, start, steps, 2e-4, 1e-4, enough=lambda now: self._watch(objective, now, share))

    def continuation(self, start: Floats) -> Iterate:
        """Fit ever longer stretches. A short one has few false optima, even if the solution oscillates."""
        shortest = min(max(2 / self.lengths, 1.5 * len(start) / self.unknowns.problem.given, 1e-4), 0.3)
        for share in np.geomspace(shortest, 1, 2 + int(-np.log2(shortest)))[:-1]:
            start = self.coarse(start, 8, share).x
        return self.coarse(start)

    def trial(self, end: Iterate, objective: Objective | None = None) -> Trial:
        objective = objective or self.objective(first_levels(self.unknowns))
        return Trial(self.method, objective, end, solutions_of(objective, end.x), self)

    def finish(self, coarse: Iterate) -> Fit:
        """The optimum to full accuracy, with each quantity weighted by its own noise if that was asked for."""
        self.stage = "Finishing on an accurate integration:"
        if not np.isfinite(coarse.cost):
            return self._failed(coarse)
        levels = first_levels(self.unknowns)
        intervals = COARSEST
        # The integration's error must be small against the misfit, and need be no smaller.
        tolerance = float(np.clip(1e-6 * np.sqrt(coarse.cost), 1e-8 if self.posed else 1e-11, 1e-7))
        end = coarse
        for _ in range(12):
            objective = self.objective(levels, tolerance, intervals)
            end = self._descended(objective, end.x)
            if not np.isfinite(end.cost):
                return self._failed(end)
            found = estimate(objective, end)
            change = self.objective(levels, tolerance / 10, 2 * intervals).residual(end.x) - end.residual
            error = float(np.nan_to_num(change @ change, nan=np.inf))
            is_accurate = error < max(3e-4 * end.cost, 1e-11)
            better = _floored(found)
            if halted():
                break
            if not is_accurate and self.posed and intervals < FINEST:
                intervals *= 2
            elif not is_accurate and not self.posed and tolerance > TIGHTEST:
                tolerance = max(tolerance / 100, TIGHTEST)
            elif _differ(objective, better):
                levels = better
            else:
                break
        accurate = ACCURATE.judged(
            error < max(end.cost, limits.RESOLUTION**2),
            f"A finer integration changes the solution by {np.sqrt(error):.1e} of its spread.",
            "That is more than the misfit, so the answer cannot be trusted.",
        )
        converged = check_stationary(found, end.residual, error)
        if not all(noise.has_level for noise in self.unknowns.problem.noise.values()):
            found = with_observed_information(found)

        def change_with(experiments: tuple[Experiment, ...]) -> Floats:
            unknowns = replace(self.unknowns, problem=replace(self.unknowns.problem, experiments=experiments))
            return (
                replace(self, unknowns=unknowns).objective(levels, tolerance, intervals).residual(end.x) - end.residual
            )

        # What a finer integration would change in the answer is counted as its error.
        found = with_condition_noise(found.with_systematic_error(found.pseudo_inverse @ change), change_with)
        trial = self.trial(end, objective)
        return Fit(
            method=self.method,
            unknowns=self.unknowns,
            solutions=trial.solutions,
            checks=(converged, accurate),
            error=3 * float(np.sqrt(error)),
            estimate=found,
            residuals=residuals_of(found),
            trial=trial,
        )

    def objective(
        self, levels: Mapping[str, float], tolerance: float = COARSE, intervals: int = COARSEST, share: float = 1.0
    ) -> Objective:
        data = [_early(experiment.series, share) for experiment in self.unknowns.problem.experiments]
        parts = []
        for index, blocks in enumerate(data_blocks(self.unknowns, data, levels)):
            integrator: Integrator = (
                Lines(self.unknowns, index, self.system, self.posed[index], intervals, tolerance)
                if self.posed
                else Trajectory(self.unknowns, index, self.system, tolerance)
            )
            parts.append(Misses(integrator, blocks, self.unknowns))
        return Objective(parts, self.unknowns)

    def _descended(self, objective: Objective, start: Floats) -> Iterate:
        least_gain = 1e-6 if self.posed else 1e-8  # less is lost in the noise of the integration
        return minimise(
            objective, start, 60, least_gain, 1e-7, patience=1, enough=lambda now: self._watch(objective, now, 1)
        )

    def _watch(self, objective: Objective, now: Iterate, share: float) -> bool:
        stretch = "" if share == 1 else f" on the first {100 * share:.2g}%"
        self.progress.step(f"{self.stage} step {now.steps}{stretch}", objective, now)
        if self._least == np.inf or (share == 1 and now.cost < self._least):
            self._least = now.cost if share == 1 else np.inf
            self.progress.best = lambda: self.trial(now, objective)
        return False

    def _failed(self, end: Iterate) -> Fit:
        checks = (CONVERGED.failed(NOT_INTEGRATED),)
        return Fit(method=self.method, unknowns=self.unknowns, solutions=(), checks=checks, error=np.inf)


def solutions_of(objective: Objective, x: Floats) -> tuple[IntegratedSolution, ...]:
    pairs = zip(objective.parts, objective.views(x), strict=True)
    return tuple(IntegratedSolution(part.integrator, shared) for part, (_, shared) in pairs if isinstance(part, Misses))


def _early(series: Sequence[Series], share: float) -> list[Series]:
    if share == 1:
        return list(series)
    horizon = np.quantile(np.concatenate([own.points[:, 0] for own in series]), share, method="higher")
    return list(filter(len, (own.take(own.points[:, 0] <= horizon) for own in series)))


def _floored(found: Estimate) -> dict[str, float]:
    """The noise levels, with none so small against the others that its quantity would take all the weight."""
    shares = {name: level / found.misfits[name].signal for name, level in found.levels.items()}
    least = max(1e-4 * max(shares.values()), 1e-7)
    return {name: max(share, least) * found.misfits[name].signal for name, share in shares.items()}


def _differ(objective: Objective, levels: Mapping[str, float]) -> bool:
    """Whether these levels would move the optimum. Only their ratios matter, unless some rows have a known size."""
    changes = [0.0 if own.is_known else np.log(levels[block.name] / own.level) for block, own in objective.data]
    if objective.blocks[-1].kind == "prior" or any(own.series.censoring is not None for _, own in objective.data):
        changes.append(0.0)
    return bool(np.ptp(changes) > 2e-3)
