"""What the weak form and the stations share: rows that depend on the constants alone, on a grid of all the states."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.linearising import through_polynomials, with_formulas, with_polynomials
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.inference.check import CONVERGED
from pinnpoint.inference.fit import Fit, Trial
from pinnpoint.inference.propagated import unbiased
from pinnpoint.methods.contract import Method
from pinnpoint.methods.starts import match_derivatives
from pinnpoint.model.calculus import symbol
from pinnpoint.numerics import Floats, triangle
from pinnpoint.objective.gridded import NO_WEIGHTS, Rows
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import minimise
from pinnpoint.problem.traits import Trait
from pinnpoint.survey.grids import Grid

SAMPLES = 300


class GridMethod(Method):
    supports = frozenset({Trait.DATA, Trait.PDE, Trait.FUNCTIONS})

    @cached_property
    def _grid(self) -> Grid | None:
        problem = self.job.unknowns.problem
        series = {own.name: own for own in problem.experiments[0].series}
        return Grid.of([series[state] for state in problem.model.states])

    @property
    @abstractmethod
    def _fields(self) -> Floats:
        """The states on the grid, as free of noise as they can be had."""

    @abstractmethod
    def _rows(self, unknowns: Unknowns) -> Rows | None: ...

    @abstractmethod
    def _concluded(self, rows: Rows, optimum: Floats) -> Fit: ...

    def _reweigh(self, rows: Rows, values: Floats) -> None:
        """Let the rows count by how well these values meet them."""

    def _obstacle(self, unknowns: Unknowns) -> str:
        states = set(map(symbol, unknowns.problem.model.states))
        calls = [call for function in unknowns.problem.model.functions.values() for call in function.calls]
        if any(len(call) > 1 or call[0] not in states for call in calls):
            return "It takes only unknown functions of one state."
        return "" if self._grid else "The data do not fill a grid."

    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        trial = earlier if earlier and earlier.method == self.name else self.trial(unknowns, None)
        if trial is None:
            checks = (CONVERGED.failed("The equations have no finite value on these data."),)
            return Fit(method=self.name, unknowns=unknowns, solutions=(), checks=checks, error=np.inf)
        return self._concluded(trial.state, trial.values)

    def trial(
        self, unknowns: Unknowns, start: Floats | None, earlier: Trial | None = None, expected: float = 0.0
    ) -> Trial | None:
        rows = self._rows(unknowns)
        if rows is None:
            return None
        objective = Objective([rows], unknowns)
        if start is None:
            self.job.progress("Fitting the equations to the grid")
            start = match_derivatives([rows], unknowns, self.job.rng)[0]
            self._reweigh(rows, start)
            start = minimise(objective, start, 30, 1e-7, 1e-9, patience=1).x
            self._reweigh(rows, start)
        end = minimise(objective, start, 30, 1e-7, 1e-9, patience=1)
        self.job.progress.step("Fitting the equations to the grid: done", objective, end)
        return (
            Trial(self.name, objective, end, (), rows) if np.isfinite(rows.residual(NO_WEIGHTS, end.x)).all() else None
        )

    def linearise(
        self, about: Candidate | None, trial: Trial | None, samples: Mapping[str, Floats]
    ) -> Linearised | None:
        """The first is about cubics. That knows every other polynomial, so only a law is worth another."""
        free = self.job.unknowns
        model = free.problem.model
        if trial is None or about is None:
            trial = self.trial(self._with_cubics(free), None)
            if trial is None:
                return None
            about = _cubics(free).refitted(trial.values, 0)
        elif not any(term.law for term in about.terms):
            return None
        fields = dict(zip(map(symbol, model.states), self._fields, strict=True))
        samples = {
            name: _samples(np.concatenate([fields[call[0]].ravel() for call in function.calls]))
            for name, function in model.functions.items()
        }
        constants = trial.values[: len(free)]
        widened, x = with_polynomials(free, constants, about, samples)
        rows = self._rows(widened)
        assert rows is not None  # polynomials were fitted before
        design, residual, effect = unbiased(rows, x)
        few = triangle(np.column_stack([design, residual]))
        surrogate, cost = through_polynomials(free, constants, about, samples, few[:, :-1], few[:, -1])
        unexplained = max(cost - 1.2 * effect.expected, 0) + float(effect.doubt @ effect.doubt)
        count = self._fields.size
        variance = float(np.diag(effect.covariance).mean())
        return Linearised(surrogate, cost, Criterion(count, count * variance, unexplained), about)

    @staticmethod
    def _with_cubics(free: Unknowns) -> Unknowns:
        return with_formulas(free, free.natural, _cubics(free))[0] if free.problem.model.functions else free

    def _closed(self, grid: Grid) -> tuple[tuple[Floats, ...], Floats]:
        """The axes and values, with the first slice repeated at the end of any period that the grid fills."""
        problem = self.job.unknowns.problem
        axes = list(grid.axes)
        values = grid.values
        for index in map(problem.model.coordinates.index, problem.model.periodic):
            end = axes[index][0] + problem.experiments[0].domain.size[index]
            if 0.5 < (end - axes[index][-1]) / grid.steps[index] < 1.5:
                axes[index] = np.append(axes[index], end)
                values = np.concatenate([values, values.take([0], axis=index + 1)], axis=index + 1)
        return tuple(axes), values


def _cubics(free: Unknowns) -> Candidate:
    terms = tuple(Term(name, (power,)) for name in sorted(free.problem.model.functions) for power in range(4))
    return Candidate(terms, (0.0,) * len(terms))


def _samples(values: Floats) -> Floats:
    """Arguments as the data have them, and as many again evenly over their range."""
    typical = np.quantile(values[:: 1 + len(values) // 20_011], np.linspace(0.001, 0.999, SAMPLES // 2))
    return np.append(typical, np.linspace(typical[0], typical[-1], SAMPLES // 2))[None]
