"""A field on a dense, even grid, by the weak form."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, Check
from pinnpoint.inference.checks.balance import check_balance
from pinnpoint.inference.convergence import check_stationary
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.misfit import Misfit
from pinnpoint.inference.propagated import estimate_from_rows
from pinnpoint.integrators.contract import IntegratedSolution
from pinnpoint.integrators.lines import Lines, pose
from pinnpoint.methods.gridded.common import GridMethod
from pinnpoint.model.by_parts import by_parts
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.first_order import first_order
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.gridded import NO_WEIGHTS, GridSolution, Rows
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weak import TestFunctions, Weak, WeakForm, along_axes
from pinnpoint.problem.features import meshes
from pinnpoint.survey.grids import Grid

# The relative error that is accepted. Networks get more out of each observation, but use only so many.
PRECISION, NETWORKS_USE = 0.004, 150_000
MEMORY = 3.0  # lengths of the data in time, over which the field's correction is forgotten
LINES_INTERVALS, LINES_TOLERANCE = 256, 1e-6


class WeakMethod(GridMethod):
    outranks_networks = False

    @cached_property
    def _form(self) -> WeakForm:
        assert self._grid is not None
        return WeakForm(self.job.unknowns, self._grid)

    @property
    def _fields(self) -> Floats:
        return self._form.smooth

    def _obstacle(self, unknowns: Unknowns) -> str:
        obstacle = super()._obstacle(unknowns)
        if obstacle or self._grid is None:
            return obstacle
        problem = self._with_cubics(unknowns).problem
        experiment = problem.experiments[0]
        box = experiment.block or experiment.domain
        if not TestFunctions.fit_on(self._grid):
            return "It needs an evenly spaced grid with 25 points or more along each axis."
        if problem.training.method == "auto" and np.any(
            box.size - [*map(np.ptp, self._grid.axes)] > 2.5 * self._grid.steps
        ):
            return "The domain reaches beyond the grid, where only networks can give the field."
        if any(by_parts(equation, problem.model) is None for equation in problem.model.equations):
            return "Not every term is a derivative of something free of derivatives."
        guesses = self._with_cubics(unknowns).draw(np.random.default_rng(0), 0)
        found = meshes(problem.model.equations, problem.model, experiment, guesses, box)
        is_narrow = np.any([mesh.finest for mesh in found] < self._grid.steps)
        return "The equations have a feature narrower than the grid." if is_narrow else ""

    def _rows(self, unknowns: Unknowns) -> Weak | None:
        return self._form.rows(unknowns)

    def _concluded(self, rows: Rows, optimum: Floats) -> Fit:
        form = self._form
        states = rows.unknowns.problem.model.states
        noise = rows.unknowns.problem.noise
        noise = {s: replace(noise[s], structure=Structure(g)) for s, g in zip(states, form.growths, strict=True)}
        unknowns = replace(rows.unknowns, problem=replace(rows.unknowns.problem, noise=noise))
        rows = copy(rows)
        rows.unknowns = unknowns
        found, defect = estimate_from_rows(rows, optimum, {}, form.errors)
        solution: GridSolution | IntegratedSolution
        integrated = self._integrated(unknowns, found.values)
        if integrated:
            solution, fitted = integrated
        else:
            fitted = form.smooth - self._correction(rows, found.values)
            axes, values = self._closed(Grid(form.grid.axes, fitted))
            solution = GridSolution(unknowns, axes, values, np.zeros(len(states)), found.values)
        misfits = {
            state: Misfit.without_pattern(given.size, rms(given - own), level, unknowns.scales.spreads[state])
            for state, given, own, level in zip(states, form.grid.values, fitted, form.noise, strict=True)
        }
        found = replace(found, misfits=misfits, levels=dict(zip(states, form.noise.tolist(), strict=True)))
        precision = PRECISION * np.clip(form.grid.values.size / NETWORKS_USE, 1, 10)
        fit = Fit(
            method=self.name,
            unknowns=unknowns,
            solutions=(solution,),
            checks=(check_stationary(found, found.end.residual),),
            error=max(rms(form.errors / [unknowns.scales.spreads[state] for state in states]), limits.RESOLUTION),
            estimate=found,
            is_exhaustive=False,
        )
        balance = check_balance(fit)
        assert balance is not None
        # Networks cannot mend equations that the data contradict. They may find a better formula, though.
        is_contradicted = balance.outcome == "failed" and not self.job.unknowns.problem.model.functions
        is_precise = not found.is_flat.any() and np.all(found.errors < precision * np.abs(found.values))
        checks = (*fit.checks, _check_quadrature(defect, is_contradicted), balance)
        return replace(fit, checks=checks, is_imprecise=not (is_precise or is_contradicted))

    def _integrated(self, unknowns: Unknowns, values: Floats) -> tuple[IntegratedSolution, Floats] | None:
        """The solution of the fitted equations, and its values on the grid, where all their conditions are stated."""
        model = unknowns.problem.model
        experiment = unknowns.problem.experiments[0]
        system = first_order(model) if len(model.coordinates) == 2 and experiment.block is None else None
        posed = pose(model, system, experiment) if system else None
        if system is None or posed is None:
            return None
        intervals = int(np.clip(2 * len(self._form.grid.axes[1]), LINES_INTERVALS, 4 * LINES_INTERVALS))
        solution = IntegratedSolution(Lines(unknowns, 0, system, posed, intervals, LINES_TOLERANCE), values)
        fitted = solution.evaluate(list(map(symbol, model.states)), experiment.series[0].points)
        return (solution, fitted.T.reshape(self._form.smooth.shape)) if np.isfinite(fitted).all() else None

    def _correction(self, rows: Rows, values: Floats) -> Floats:
        """What the filtered data must lose to obey the equations, to first order in the equations' residual r.

        For an equation in a rate u_t, the correction e follows e_t = r - e/τ: the field runs by the equation, and is
        drawn back to the data over a time τ. For any other, it is what r does to a state over one length of the data.
        """
        form = self._form
        model = rows.unknowns.problem.model
        scales = rows.unknowns.scales
        spreading = [_interpolation(*pair) for pair in zip(form.grid.axes, form.tests.axes, strict=True)]
        accumulating = np.zeros_like(spreading[0])
        decay = np.exp(-form.grid.steps[0] / (MEMORY * scales.lengths[0][0]))
        for row in range(1, len(accumulating)):
            accumulating[row] = decay * accumulating[row - 1] + form.grid.steps[0] * spreading[0][row]
        correction = np.zeros_like(form.smooth)
        residuals = np.split(rows.residual(NO_WEIGHTS, values), len(model.equations))
        for equation, residual, weight in zip(model.equations, residuals, form.weights, strict=True):
            leading = max(
                partials([equation], model.states), key=lambda p: (unpack(p)[1].count("t"), len(unpack(p)[1]))
            )
            state, axes = unpack(leading)
            factor = equation.diff(leading)
            averages = (residual / weight).reshape([len(own) for own in form.tests.axes])
            if axes == "t" and factor.is_number:
                change = along_axes(averages / float(factor), [accumulating, *spreading[1:]])
            else:
                sign = (-1) ** (len(axes) // 2) * (-1 if factor.could_extract_minus_sign() else 1)
                change = along_axes(sign * averages * scales.spreads[state] / scales.variation(equation), spreading)
            correction[model.states.index(state)] += change
        return correction


def _check_quadrature(defect: float, is_contradicted: bool) -> Check:
    detail = f"Beyond the noise, {defect:.2%} of the equations' largest term is left"
    if defect >= limits.WEAK_DEFECT and is_contradicted:
        return ACCURATE.passed(f"{detail}, which the grid is too fine to be blamed for.")
    advice = "The grid may not resolve the field."
    return ACCURATE.judged(defect < limits.WEAK_DEFECT, f"{detail}; the limit is {limits.WEAK_DEFECT:.0%}.", advice)


def _interpolation(places: Floats, nodes: Floats) -> Floats:
    """The matrix from values at the nodes to those at the places."""
    return np.column_stack([np.interp(places, nodes, unit) for unit in np.eye(len(nodes))])
