"""Least squares on a classical solution: an ODE's trajectory, or the method of lines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.inference.estimate import Estimate, estimate
from pinnpoint.integrators.lines import Lines, Posed, pose
from pinnpoint.integrators.stepping import IntegratedSolution, Integrator
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.methods.contract import Fitted
from pinnpoint.methods.shooting.regularising import regularised
from pinnpoint.methods.shooting.residuals import Shooting
from pinnpoint.model.first_order import FirstOrder, first_order
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import data_blocks, first_levels
from pinnpoint.optimise.halting import halted
from pinnpoint.optimise.levenberg import Iterate, minimise

ROUGH = 1e-6  # the integrator's tolerance while searching
REDRAWS = 24
COARSEST = 64
FINEST = 2048  # intervals in space
MOST_VALUES = 100_000  # of a field that the method of lines takes on


@dataclass(frozen=True, eq=False)
class Shooter:
    unknowns: Unknowns
    system: FirstOrder
    posed: tuple[Posed, ...]  # empty for ODEs

    @classmethod
    def of(cls, unknowns: Unknowns) -> "Shooter | None":
        """None where no classical solution is at hand."""
        problem = unknowns.problem
        model = unknowns.problem.model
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
        return minimise(self.objective(first_levels(self.unknowns), share=share), start, steps, 2e-4, 1e-4)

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

    def polish(self, rough: Iterate) -> Fitted:
        """The optimum to full accuracy, with each quantity weighted by its own noise if that was asked for."""
        levels = first_levels(self.unknowns)
        intervals = COARSEST
        start = rough.x
        # The integration's error must be small against the misfit, and need be no smaller.
        tolerance = float(np.clip(1e-6 * np.sqrt(rough.cost), 1e-8 if self.posed else 1e-11, 1e-7))
        for _ in range(12):
            objective = self.objective(levels, tolerance, intervals)
            end = minimise(objective, start, 60, 1e-8, 1e-7, patience=1)
            found = estimate(objective, end)
            start = end.x
            change = self.objective(levels, tolerance / 10, 2 * intervals).residual(start) - end.residual
            error = change @ change
            better = _floored(found)
            if halted():
                break
            if self.posed and intervals < FINEST and end.cost < np.inf and not error < max(3e-4 * end.cost, 1e-11):
                intervals *= 2
            elif (
                self.unknowns.problem.noise == "separate"
                and np.ptp([np.log(better[n] / levels[n]) for n in better]) > 2e-3
            ):
                levels = better
            else:
                break
        shortfall = ""
        if not np.isfinite(end.cost):
            shortfall = "The equations could not be integrated from any start that was tried. Give guesses or bounds."
        elif not end.converged and not _is_stationary(found):
            shortfall = "The fit was still improving when it was stopped. Give guesses or bounds."
        elif not error < max(end.cost, 1e-6):
            shortfall = "A more accurate integration gives another solution, so this one cannot be trusted."
        moderate = regularised(found, np.random.default_rng(0)) if np.isfinite(end.cost) else None
        if moderate is not None:
            end = minimise(objective, moderate, 0, 0)
            found = estimate(objective, end)
            shortfall = ""
        # What a finer integration would change in the answer is counted as its error.
        found = found.with_systematic_error(np.nan_to_num(found.pseudo_inverse @ change))
        redrawn = self._profile_noise(found, lambda shooter: shooter.objective(levels, tolerance, intervals))
        return Fitted(
            self.method,
            found.with_systematic_error(redrawn),
            solutions_of(objective, end.x),
            shortfall,
            is_regularised=moderate is not None,
        )

    def objective(
        self, levels: Mapping[str, float], tolerance: float = ROUGH, intervals: int = COARSEST, share: float = 1.0
    ) -> Objective:
        data = [_early(experiment.series, share) for experiment in self.unknowns.problem.experiments]
        parts = []
        for index, blocks in enumerate(data_blocks(self.unknowns, data, levels)):
            integrator: Integrator = (
                Lines(self.unknowns, index, self.system, self.posed[index], intervals, tolerance)
                if self.posed
                else Trajectory(self.unknowns, index, self.system, tolerance)
            )
            parts.append(Shooting(integrator, blocks, self.unknowns))
        return Objective(parts, self.unknowns)

    def _profile_noise(self, found: Estimate, objective_of: Callable[["Shooter"], Objective]) -> Floats:
        """`u(t=0) = data` takes noisy values as exact. Gives systematic_errors of the answer from redrawing their noise."""
        problem = self.unknowns.problem
        rng = np.random.default_rng(0)
        systematic_errors = []
        measured = {c.profile: c.measured for c in problem.model.conditions if c.measured}
        for _ in range(REDRAWS if measured and np.isfinite(found.end.cost) else 0):
            experiments = []
            for experiment in problem.experiments:
                profiles = dict(experiment.profiles)
                for name, quantity in measured.items():
                    values = profiles[name].values
                    noise = _noise_near(found, quantity, values) * rng.choice([-1, 1], len(values))
                    profiles[name] = replace(profiles[name], values=values + 0.1 * noise)
                experiments.append(replace(experiment, profiles=profiles))
            unknowns = replace(self.unknowns, problem=replace(problem, experiments=tuple(experiments)))
            change = objective_of(replace(self, unknowns=unknowns)).residual(found.values) - found.end.residual
            systematic_errors.append(np.nan_to_num(found.pseudo_inverse @ change) / 0.1 / REDRAWS**0.5)
        return np.reshape(systematic_errors, (len(systematic_errors), len(found.values)))


def solutions_of(objective: Objective, x: Floats) -> tuple[IntegratedSolution, ...]:
    pairs = zip(objective.parts, objective.views(x), strict=True)
    return tuple(
        IntegratedSolution(part.integrator, shared) for part, (_, shared) in pairs if isinstance(part, Shooting)
    )


def _noise_near(found: Estimate, quantity: str, values: Floats) -> Floats:
    """The misfit of the observations whose values are nearest, since noise often grows with the value."""
    own = [
        (b.series.values, rows / b.weights)
        for b, rows in found.objective.split(found.end.residual)
        if b.series and b.name == quantity
    ]
    observed, misfit = np.concatenate(own, axis=1)
    nearest = np.argsort(np.abs(values[:, None] - observed), axis=1)[:, : max(len(observed) // 5, 10)]
    return np.sqrt(np.mean(misfit[nearest] ** 2, axis=1)) * (
        values if found.unknowns.problem.noise == "relative" else 1
    )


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
    rounding = 1e-7 * found.objective.scale(found.end.x)
    return bool(np.all(np.abs(found.pseudo_inverse @ found.end.residual) <= found.errors + rounding))
