"""A field on a grid that is too coarse in space, by the steps in time at its stations."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, Check, Test
from pinnpoint.inference.checks.quantities import describe_region
from pinnpoint.inference.convergence import check_stationary
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.misfit import Misfit
from pinnpoint.inference.propagated import estimate_from_rows
from pinnpoint.methods.gridded.common import GridMethod
from pinnpoint.methods.gridded.steps import Stations, Steps
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.gridded import NO_WEIGHTS, GridSolution, Rows
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import minimise
from pinnpoint.survey.grids import Grid

FEWEST, MOST = 30, 400  # stations
MOST_TIMES = 200
IGNORANCE = 0.3  # the share of the field's variance that is unknown between the stations of a coarse grid
PRECISION = 0.35  # the relative error that is accepted, as networks cannot see such a field at all
ELSEWHERE = Test("elsewhere", "approximate")
UNRESOLVED = (
    "The samples do not resolve the field in space. Its derivatives there were replaced by their expected values, "
    "which assumes that the field is statistically alike everywhere. Predictions between the samples are only guesses."
)


class KrigedStations(GridMethod):
    @cached_property
    def _form(self) -> Stations:
        return Stations(self._part(0.5))

    @property
    def _fields(self) -> Floats:
        return self._form.grid.values

    def _part(self, position: float) -> Grid:
        """As many stations as can be kriged, at this share of the way across the grid."""
        assert self._grid is not None
        times, *space = map(len, self._grid.axes)
        side = max(n for n in range(1, MOST + 1) if np.prod(np.minimum(space, n)) <= MOST)
        firsts = [round(position * max(count - side, 0)) for count in space]
        kept = slice(None, None, -(-times // MOST_TIMES)), *(slice(first, first + side) for first in firsts)
        axes = tuple(axis[own] for axis, own in zip(self._grid.axes, kept, strict=True))
        return Grid(axes, self._grid.values[:, *kept])

    def _obstacle(self, unknowns: Unknowns) -> str:
        obstacle = super()._obstacle(unknowns)
        if obstacle or self._grid is None:
            return obstacle
        model = unknowns.problem.model
        if model.coordinates[0] != "t" or any(model.order(state, "t") != 1 for state in model.states):
            return "It needs equations of first order in time."
        if min(map(len, self._grid.axes)) < 4 or self._grid.values[0, 0].size < FEWEST:
            return f"It needs {FEWEST} stations, and four points along each axis."
        if unknowns.problem.training.method != self.name:
            if any("t" in condition.place for condition in model.conditions):
                return "An initial condition lets the equations fill in the field."
            is_fine = np.all(self._grid.steps[1:] < 0.4 * unknowns.scales.lengths[0][1:])
            if is_fine or self._form.ignorance < IGNORANCE:
                return "The grid resolves the field."
        return "" if self._rows(self._with_cubics(unknowns)) else "The rates are not linear in the derivatives."

    def _rows(self, unknowns: Unknowns) -> Steps | None:
        return self._form.rows(unknowns)

    def _reweigh(self, rows: Rows, values: Floats) -> None:
        self._form.reweigh(rows.residual(NO_WEIGHTS, values))

    def _concluded(self, rows: Rows, optimum: Floats) -> Fit:
        form = self._form
        unknowns = rows.unknowns
        states = unknowns.problem.model.states
        fitted = form.predicted(rows.residual(NO_WEIGHTS, optimum))
        misfits = {
            state: Misfit.without_pattern(given.size, rms(given - own), np.nan, unknowns.scales.spreads[state])
            for state, given, own in zip(states, form.grid.values, fitted, strict=True)
        }
        found, defect = estimate_from_rows(rows, optimum, misfits, form.errors)
        axes, values = self._closed(Grid(form.grid.axes, fitted))
        left = float(found.end.residual @ found.end.residual) / rows.size(optimum) ** 2
        accurate = ACCURATE.judged(
            defect < limits.WEAK_DEFECT,
            f"The equations explain {1 - left:.0%} of the change between snapshots; {1 - limits.UNRESOLVED_CHANGE:.0%} "
            "is needed.",
        )
        return Fit(
            method=self.name,
            unknowns=unknowns,
            solutions=(GridSolution(unknowns, axes, values, np.zeros(len(states)), found.values),),
            checks=(check_stationary(found, found.end.residual), accurate, *self._checked_elsewhere(found)),
            error=max(misfit.size / misfit.signal for misfit in misfits.values()),
            estimate=found,
            is_exhaustive=False,
            is_imprecise=not np.all(~found.is_flat & (found.errors < PRECISION * np.abs(found.values))),
            remarks=(UNRESOLVED,),
        )

    def _checked_elsewhere(self, found: Estimate) -> list[Check]:
        """Where only some stations were used, the constants are fitted again at both ends of the grid."""
        assert self._grid is not None
        if self._form.grid.values[0, 0].size == self._grid.values[0, 0].size:
            return []
        limit = -ndtri(limits.FALSE_ALARMS / 4 / len(found.values))
        for position in (0, 1):
            form = Stations(self._part(position))
            rows = form.rows(found.unknowns)
            assert rows is not None
            form.reweigh(rows.residual(NO_WEIGHTS, found.values))
            end = minimise(Objective([rows], found.unknowns), found.values, 10, 1e-4, 1e-9, patience=1)
            other = estimate_from_rows(rows, end.x, {}, form.errors)[0]
            scores = np.abs(other.values - found.values) / np.sqrt(np.diag(other.statistical + found.statistical))
            if np.nanmax(scores, initial=0) > limit:
                index = int(np.nanargmax(scores))
                low, high = np.array([axis[[0, -1]] for axis in form.grid.axes]).T
                place = describe_region(low, high, found.unknowns.problem.model.coordinates)
                name = found.unknowns.names[index]
                return [
                    ELSEWHERE.failed(
                        f"For {place}, {name} is {other.values[index]:.3g}, not {found.values[index]:.3g}."
                    )
                ]
        return [ELSEWHERE.passed("Stations that were not fitted give the same constants, within their errors.")]
