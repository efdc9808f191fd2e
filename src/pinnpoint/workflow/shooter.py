"""Least squares on a classical solution: an ODE's trajectory, or the method of lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.inference.estimate import Estimate, estimate
from pinnpoint.model.first_order import FirstOrder, first_order
from pinnpoint.numerics import Floats
from pinnpoint.objectives.lines import Lines, Posed, pose
from pinnpoint.objectives.noise import data_weights, first_levels
from pinnpoint.objectives.objective import Block, Objective
from pinnpoint.objectives.shooting import Shooting
from pinnpoint.objectives.stepping import IntegratedSolution, Integrator
from pinnpoint.objectives.trajectory import Trajectory
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.optimise.levenberg import Iterate, minimise
from pinnpoint.workflow.fitted import Fitted

ROUGH, ACCURATE = 1e-6, 1e-10  # the integrator's tolerance while searching, and for the answer
COARSEST, FINEST = 64, 2048  # intervals in space
MOST_VALUES = 100_000  # of a field that the method of lines takes on


@dataclass(frozen=True, eq=False)
class Shooter:
    unknowns: Unknowns
    system: FirstOrder
    posed: tuple[Posed, ...]  # empty for ODEs

    @classmethod
    def of(cls, unknowns: Unknowns) -> "Shooter | None":
        """None where no classical solution is at hand."""
        problem, model = unknowns.problem, unknowns.problem.model
        if model.functions or len(model.coordinates) > 2 or (system := first_order(model)) is None:
            return None
        if model.is_ode:
            return cls(unknowns, system, ())
        posed = tuple(found for experiment in problem.experiments if (found := pose(model, system, experiment)))
        times = max(len(np.unique(series.points[:, 0])) for e in problem.experiments for series in e.series)
        is_small = problem.given <= MOST_VALUES and times * len(model.parameters) <= MOST_VALUES / 4
        return cls(unknowns, system, posed) if is_small and len(posed) == len(problem.experiments) else None

    @property
    def method(self) -> str:
        return "lines" if self.posed else "shooting"

    def rough(self, start: Floats, steps: int = 40, share: float = 1.0) -> Iterate:
        """An optimum for the first `share` of each experiment's times."""
        return minimise(self.objective(first_levels(self.unknowns), share=share), start, steps, 1e-4)

    def creep(self, start: Floats) -> Iterate:
        """Fit ever longer stretches. A short one has few false optima, even if the solution oscillates."""
        cycles = max(
            e.domain.size[0] / lengths[0]
            for e, lengths in zip(self.unknowns.problem.experiments, self.unknowns.scales.lengths, strict=True)
        )
        shortest = min(max(2 / cycles, 1.5 * len(start) / self.unknowns.problem.given, 1e-3), 0.3)
        for share in np.geomspace(shortest, 1, 2 + int(-np.log2(shortest)))[:-1]:
            start = self.rough(start, 8, share).x
        return self.rough(start)

    def polish(self, start: Floats) -> Fitted:
        """The optimum to full accuracy, with each quantity weighted by its own noise if that was asked for."""
        levels, intervals, shortfall = first_levels(self.unknowns), COARSEST, ""
        for _ in range(12):
            objective = self.objective(levels, ROUGH / 100 if self.posed else ACCURATE, intervals)
            end = minimise(objective, start, 60, 1e-9, damping=1e-7, patience=1)
            found, start = estimate(objective, end), end.x
            if self.posed and np.isfinite(end.cost):
                # What a grid twice as fine would change in the answer is the grid's error.
                change = self.objective(levels, ROUGH / 100, 2 * intervals).residual(start) - end.residual
                shift = found.influence @ change
                is_coarse = change @ change > max(1e-3 * end.cost, 1e-11) or not np.isfinite(change).all()
                if is_coarse and intervals < FINEST:
                    intervals *= 2
                    continue
                found = found.shifted(np.nan_to_num(shift))
                shortfall = "The grid in space is too coarse for this solution." * bool(
                    not change @ change < max(end.cost, 1e-6)
                )
            ratios = np.array([found.levels[name] / levels[name] for name in found.levels])
            if self.unknowns.problem.noise != "separate" or not np.ptp(np.log(ratios)) > 2e-3:
                break
            levels = _floored(found)
            if not np.ptp(np.log(ratios * [levels[name] / found.levels[name] for name in found.levels])) > 2e-3:
                break
        if not np.isfinite(end.cost):
            shortfall = "The equations could not be integrated for any start that was tried. Give guesses or bounds."
        elif not end.settled and not _is_stationary(found):
            shortfall = "The fit was still improving when it was stopped. Give guesses or bounds."
        solutions = tuple(
            IntegratedSolution(part.integrator, shared)
            for part, (_, shared) in zip(objective.parts, objective.views(end.x), strict=True)
            if isinstance(part, Shooting)
        )
        return Fitted(self.method, self._with_profile_noise(found, levels, intervals), solutions, shortfall)

    def objective(
        self, levels: Mapping[str, float], tolerance: float = ROUGH, intervals: int = COARSEST, share: float = 1.0
    ) -> Objective:
        data = [_early(experiment.series, share) for experiment in self.unknowns.problem.experiments]
        parts = []
        for index, (series, weights) in enumerate(zip(data, data_weights(self.unknowns, data, levels), strict=True)):
            integrator: Integrator = (
                Lines(self.unknowns, index, self.system, self.posed[index], intervals, tolerance)
                if self.posed
                else Trajectory(self.unknowns, index, self.system, tolerance)
            )
            blocks = [Block("data", own.name, weight, own) for own, weight in zip(series, weights, strict=True)]
            parts.append(Shooting(integrator, blocks, self.unknowns))
        return Objective(parts, self.unknowns)

    def _with_profile_noise(
        self, found: Estimate, levels: Mapping[str, float], intervals: int, draws: int = 16
    ) -> Estimate:
        """`u(t=0) = data` takes noisy values as exact. Redraw their noise to see what that does to the answer."""
        problem, rng = self.unknowns.problem, np.random.default_rng(0)
        measured = {c.profile: c.measured for c in problem.model.conditions if c.measured}
        for _ in range(draws if measured and np.isfinite(found.end.cost) else 0):
            experiments = []
            for experiment in problem.experiments:
                profiles = dict(experiment.profiles)
                for name, quantity in measured.items():
                    values = profiles[name].values
                    noise = found.levels[quantity] * (values if problem.noise == "relative" else 1)
                    profiles[name] = replace(
                        profiles[name], values=values + 0.1 * noise * rng.choice([-1, 1], len(values))
                    )
                experiments.append(replace(experiment, profiles=profiles))
            redrawn = replace(
                self, unknowns=replace(self.unknowns, problem=replace(problem, experiments=tuple(experiments)))
            )
            change = redrawn.objective(levels, ROUGH / 100, intervals).residual(found.values) - found.end.residual
            found = found.shifted(np.nan_to_num(found.influence @ change) * 10 / draws**0.5)
        return found


def _early(series: Sequence[Series], share: float) -> list[Series]:
    if share == 1:
        return list(series)
    horizon = np.quantile(np.concatenate([own.points[:, 0] for own in series]), share, method="higher")
    return [kept for own in series if len(kept := own.take(own.points[:, 0] <= horizon))]


def _floored(found: Estimate) -> dict[str, float]:
    """The noise levels, with none so small against the others that its quantity would take all the weight."""
    shares = {name: level / found.misfits[name].signal for name, level in found.levels.items()}
    return {
        name: max(share, 1e-4 * max(shares.values()), 1e-7) * found.misfits[name].signal
        for name, share in shares.items()
    }


def _is_stationary(found: Estimate) -> bool:
    """Whether a further step would be lost in the uncertainty, as along a valley that the data leave open."""
    return bool(np.all(np.abs(found.influence @ found.end.residual) <= found.errors + 1e-7 * np.abs(found.values)))
