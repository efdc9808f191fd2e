"""Networks at the end of some training, and the fit that they give."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, Check
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.fit import Fit, Residuals, Trial, residuals_of
from pinnpoint.inference.measured_conditions import with_condition_noise
from pinnpoint.methods.collocation.narrow import missed_share
from pinnpoint.model.calculus import partials
from pinnpoint.networks.residuals import Collocation
from pinnpoint.networks.starting import arguments_of
from pinnpoint.networks.state import Networks
from pinnpoint.numerics import Floats, cut
from pinnpoint.objective.likelihood import Likelihood
from pinnpoint.problem.problem import Experiment

MOST_COMPARED = 20_000  # observations of a field, in each series


@dataclass(frozen=True, eq=False)
class Trained:
    networks: Networks
    estimate: Estimate
    checks: tuple[Check, ...]
    record: dict[str, Any]
    history: dict[str, list[float]]
    is_final: bool = True

    @property
    def defect(self) -> float:
        return float(self.record["equation_residual"])

    @property
    def is_sound(self) -> bool:
        return all(check.status != "not_converged" for check in self.checks)

    def trial(self, method: str) -> Trial:
        networks = self.networks
        functions = networks.unknowns.problem.model.functions
        return Trial(
            method,
            self.estimate.objective,
            self.estimate.end,
            networks.solutions,
            state=self,
            training=self.record,
            history=self.history,
            arguments={name: arguments_of(networks, function) for name, function in functions.items()},
        )

    def concluded(self, method: str) -> Fit:
        solutions = self.networks.solutions
        is_ode = self.networks.unknowns.problem.model.is_ode
        checks = list(self.checks)
        missed = max(missed_share(solution) for solution in solutions)
        if not missed <= limits.NETWORK_DEFECT:
            checks = [check for check in checks if check.name != ACCURATE.name]
            checks.append(
                ACCURATE.failed(f"The networks miss {missed:.0%} of a jump or a narrow pulse in the equations.")
            )
        return Fit(
            method=method,
            unknowns=self.networks.unknowns,
            solutions=solutions,
            checks=tuple(checks),
            error=min(self.defect, limits.NETWORK_DEFECT),
            estimate=with_condition_noise(self.estimate, self._change_with),
            residuals=residuals_of(self.estimate) if is_ode else self._residuals(),
            is_exhaustive=False,
            training=self.record,
            history=self.history,
            trial=self.trial(method),
        )

    def _residuals(self) -> list[Residuals]:
        """Of any observation in the region fitted, whether training used it or not."""
        problem = self.networks.unknowns.problem
        found = []
        for index, (solution, experiment) in enumerate(zip(self.networks.solutions, problem.experiments, strict=True)):
            for series in experiment.series:
                inside = np.flatnonzero(solution.region.contains(series.points))
                series = series.take(np.sort(np.random.default_rng(0).permutation(inside)[:MOST_COMPARED]))
                if len(series):
                    fitted = solution.evaluate([problem.model.quantities[series.name].expression], series.points)[:, 0]
                    likelihood = Likelihood(
                        series, problem.noise[series.name], self.estimate.levels[series.name], index
                    )
                    found.append(Residuals.of(likelihood, fitted, np.zeros((len(series), 0))))
        return found

    def _change_with(self, experiments: tuple[Experiment, ...]) -> Floats:
        """Of the residual. Only the rows of conditions that take their values from the data change."""
        objective = self.estimate.objective
        profiles = [c.profile for c in objective.unknowns.problem.model.conditions if c.measured]
        change = np.zeros(len(self.estimate.end.residual))
        changes = iter(cut(change, (len(block.weights) for block in objective.blocks)))
        olds = (rows for _, rows in objective.split(self.estimate.end.residual))
        views = objective.views(self.estimate.end.x)
        for part, solution, experiment, view in zip(
            objective.parts, self.networks.solutions, experiments, views, strict=True
        ):
            assert isinstance(part, Collocation)
            for term, rows, old in zip(part.terms, changes, olds, strict=False):
                if partials(term.expressions, profiles):
                    rows[:] = Collocation(replace(solution, experiment=experiment), [term]).residual(*view) - old
        return change
