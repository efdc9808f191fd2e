"""Fields measured on a grid, with no networks: by the weak form if it is dense, by its stations if it is too coarse."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pinnpoint.discovery.refitting import Linearised, with_formulas
from pinnpoint.discovery.rounds import discover
from pinnpoint.engine.job import Job
from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.linearising import through_polynomials, with_polynomials
from pinnpoint.formulas.proposing import Proposal, Proposer
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.inference.audited import NO_WEIGHTS, audited, unbiased
from pinnpoint.inference.misfit import Misfit
from pinnpoint.methods.contract import Discovery, Fitted
from pinnpoint.methods.gridded.stations import Stations
from pinnpoint.methods.gridded.weak import WeakForm
from pinnpoint.methods.starts import match_derivatives
from pinnpoint.model.calculus import Call, symbol
from pinnpoint.numerics import Floats, rms, triangle
from pinnpoint.objective.gridded import GridSolution, Rows
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import minimise
from pinnpoint.survey.grids import Grid

log = logging.getLogger(__name__)

Form = WeakForm | Stations

DEFECT = 0.02  # what may be left of the equations beyond noise, against their largest term
# Relative errors that are accepted. Networks get more out of each observation, but use only so many.
PRECISION = 0.004
NETWORKS_USE = 150_000
ROUGH = 0.35  # where they cannot see the field at all
SAMPLES = 300
UNRESOLVED = (
    "The samples do not resolve the field in space. Its derivatives there were replaced by their expected values, "
    "which assumes that the field is statistically alike everywhere. Predictions between the samples are only guesses."
)


def by_shortcut(job: Job) -> tuple[Fitted, Discovery | None] | None:
    """None unless the data allow one, and its answer passes the checks."""
    free = job.unknowns
    model = job.unknowns.problem.model
    is_recipe = free.problem.training.optimiser or any(search.per_patch for search in free.problem.searches.values())
    if job.raw or is_recipe or (grid := _grid(free)) is None:
        return None
    # Networks make their own guess at constants, and only they can say what lies beyond the data.
    experiment = free.problem.experiments[0]
    beyond = (experiment.block or experiment.domain).size - [np.ptp(axis) for axis in grid.axes]
    wants_weak = np.all(beyond < 2.5 * grid.steps) if job.may_skip_networks else bool(model.functions)
    form = Stations.of(free, grid) or (WeakForm.of(free, grid) if wants_weak else None)
    if form is None:
        return None
    job.progress("Fitting the equations to the grid")
    refitter = ByRows(free, form, job.rng)
    discovery = None
    cubics = tuple(Term(name, (power,)) for name in sorted(model.functions) for power in range(4))
    first = refitter.begin(Candidate(cubics, (0.0,) * len(cubics)))
    if first is None:
        return None
    if model.functions:
        found = discover(refitter.linearised(first), refitter, Proposer(free.problem), job)
        if found is None or (discovery := found[1]).unwieldy or discovery.mimicked:
            return None
    fitted, defect = refitter.checked
    values = fitted.estimate.values
    errors = np.where(fitted.estimate.is_flat, np.inf, fitted.estimate.errors)
    log.debug("%s: defect %.1e, constants %s, errors %s", form.method, defect, values, errors)
    precision = ROUGH if isinstance(form, Stations) else PRECISION * np.clip(grid.values.size / NETWORKS_USE, 1, 10)
    is_sound = defect < DEFECT and np.all(errors < precision * np.abs(values))
    return (fitted, discovery) if is_sound else None


def _grid(unknowns: Unknowns) -> Grid | None:
    """The states on a grid, if that is all there is to fit: no unknown lies in a condition, and none is hidden."""
    problem = unknowns.problem
    model = unknowns.problem.model
    series = {s.name: s for s in problem.experiments[0].series}
    states = set(map(symbol, model.states))
    if (
        model.is_ode
        or len(problem.experiments) > 1
        or problem.noise == "relative"
        or model.inside is not None
        or set(series) != set(model.states)
        or any(own.deviations is not None for own in series.values())
        or any(condition.expression.has(*model.constants, Call) for condition in model.conditions)
        or any(len(call) > 1 or call[0] not in states for f in model.functions.values() for call in f.calls)
    ):
        return None
    return Grid.of([series[state] for state in model.states])


@dataclass
class ByRows:
    """The best candidate is refitted, and the surrogate about it ranks the rest."""

    free: Unknowns
    form: Form
    rng: np.random.Generator
    _ranking: list[tuple[float, Candidate]] = field(default_factory=list)
    _latest: tuple[Rows, Floats] = field(init=False)
    _fits: dict[Any, tuple[Rows, Floats]] = field(default_factory=dict)

    def begin(self, flexible: Candidate) -> Candidate | None:
        unknowns = with_formulas(self.free, self.free.natural, flexible)[0] if flexible.terms else self.free
        rows = self.form.rows(unknowns)
        if rows is None:
            return None
        values = match_derivatives([rows], unknowns, self.rng)[0]
        for _ in range(2):
            if isinstance(self.form, Stations):
                self.form.reweigh(rows.residual(NO_WEIGHTS, values))
            values = _optimum(rows, values)
        self._latest = self._fits[flexible.form] = rows, values
        return flexible.refitted(values, 0) if np.isfinite(rows.residual(NO_WEIGHTS, values)).all() else None

    def refit(self, proposal: Proposal) -> Linearised | None:
        """None where there is nothing more to learn: the surrogate about a polynomial knows every other."""
        self._ranking = proposal.ranking
        best = proposal.ranking[0][1]
        if best.form in self._fits:
            self._latest = self._fits[best.form]
            return None
        unknowns, start = with_formulas(self.free, proposal.surrogate.constants_for(best), best)
        rows = self.form.rows(unknowns)
        if rows is None or not np.isfinite(rows.residual(NO_WEIGHTS, start)).all():
            self._ranking = []  # a lesser formula must not win by default
            return None
        self._latest = self._fits[best.form] = rows, _optimum(rows, start)
        return self.linearised(best.refitted(self._latest[1], 0)) if any(term.law for term in best.terms) else None

    def ranking(self) -> list[tuple[float, Candidate]]:
        return self._ranking

    def finish(self) -> Fitted:
        return self.checked[0]

    def linearised(self, about: Candidate) -> Linearised:
        model = self.free.problem.model
        constants = self._latest[1][: len(self.free)]
        fields = dict(zip(map(symbol, model.states), self.form.smooth, strict=True))
        samples = {
            name: _samples(np.concatenate([fields[call[0]].ravel() for call in function.calls]))
            for name, function in model.functions.items()
        }
        widened, x = with_polynomials(self.free, constants, about, samples)
        rows = self.form.rows(widened)
        assert rows is not None  # polynomials were fitted before
        design, residual, audit = unbiased(rows, x)
        few = triangle(np.column_stack([design, residual]))
        surrogate, cost = through_polynomials(self.free, constants, about, samples, few[:, :-1], few[:, -1])
        unexplained = max(cost - 1.2 * audit.expected, 0) + float(audit.doubt @ audit.doubt)
        count = self.form.grid.values.size
        variance = float(np.diag(audit.covariance).mean())
        return Linearised(surrogate, cost, Criterion(count, count * variance, unexplained), about)

    @cached_property
    def checked(self) -> tuple[Fitted, float]:
        """The last fit with its errors, and what it leaves of the equations."""
        rows, optimum = self._latest
        form = self.form
        misfits = {}
        scales = self.free.scales
        model = self.free.problem.model
        for state, given, smooth, noise in zip(model.states, form.grid.values, form.smooth, form.noise, strict=True):
            size = rms(given - smooth)
            count = given.size
            misfits[state] = Misfit(count, count * size**2, size, noise, scales.spreads[state], scales.of(state), 0, 0)
        found, defect = audited(rows, optimum, misfits, form.errors)
        solution = GridSolution(rows.unknowns, *self._closed(), np.zeros(len(misfits)), found.values)
        remarks = (UNRESOLVED,) * isinstance(form, Stations)
        return Fitted(form.method, found, (solution,), remarks=remarks), defect

    def _closed(self) -> tuple[tuple[Floats, ...], Floats]:
        """The grid, with its first slice repeated at the end of any period that it fills."""
        axes = list(self.form.grid.axes)
        values = self.form.smooth
        problem = self.free.problem
        for index in map(problem.model.coordinates.index, problem.model.periodic):
            end = axes[index][0] + problem.experiments[0].domain.size[index]
            if 0.5 < (end - axes[index][-1]) / self.form.grid.steps[index] < 1.5:
                axes[index] = np.append(axes[index], end)
                values = np.concatenate([values, values.take([0], axis=index + 1)], axis=index + 1)
        return tuple(axes), values


def _optimum(rows: Rows, start: Floats) -> Floats:
    return minimise(Objective([rows], rows.unknowns), start, 30, 1e-7, 1e-9, patience=1).x


def _samples(values: Floats) -> Floats:
    """Arguments as the data have them, and as many again evenly over their range."""
    typical = np.quantile(values[:: 1 + len(values) // 20_011], np.linspace(0.001, 0.999, SAMPLES // 2))
    return np.append(typical, np.linspace(typical[0], typical[-1], SAMPLES // 2))[None]
