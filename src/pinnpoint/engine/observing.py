"""A fit held against all the observations, also those that it left out."""

from dataclasses import dataclass

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.engine.treatment import Treatments, series_of
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.inference.estimate import FLAT
from pinnpoint.inference.fit import Fit
from pinnpoint.integrators.contract import IntegratedSolution
from pinnpoint.methods.shooting.residuals import Misses
from pinnpoint.numerics import Floats, Mask, cut, triangle
from pinnpoint.problem.problem import Problem

MOST_SEEN = 30_000  # observations of a field that networks have fitted


@dataclass(frozen=True, eq=False)
class Observed:
    sample: Sample  # in stated standard deviations, where there are any
    is_seen: Mask  # which of the quantity's rows are in it


def observe(problem: Problem, fit: Fit, treatments: Treatments) -> dict[str, Observed]:
    assert fit.estimate is not None
    seen = {name: _seen(problem, fit, name, treatments[name].is_left_out) for name in treatments}
    parts = {}
    for name, is_seen in seen.items():
        whole = series_of(problem, name)
        masks = cut(is_seen, (len(own) for _, own in whole))
        parts[name] = [(index, own.take(at)) for (index, own), at in zip(whole, masks, strict=True) if at.any()]
    linear = _linearised(fit, [pair for own in parts.values() for pair in own])
    samples = {}
    standardised = {}
    for name, own in parts.items():
        if not own or name not in fit.estimate.levels:
            continue
        treatment = treatments[name]
        noise = problem.noise[name] if treatment.noise.has_level else treatment.noise
        table = np.concatenate([linear[series] for _, series in own])
        fitted = table[:, 0].copy()
        values = np.concatenate([series.values for _, series in own])
        rows = np.column_stack(
            [
                table[:, 1:] * noise.miss(fitted, values).information[:, None],
                noise.scores(fitted, values),
            ]
        )
        experiments = np.repeat([index for index, _ in own], [len(series) for _, series in own])
        sizes = treatment.noise.structure.sizes(fitted, experiments) * fit.estimate.levels[name]
        if own[0][1].deviations is not None:
            rows /= np.concatenate([series.deviations for _, series in own])[:, None]
            sizes = np.ones(len(rows))
        is_used = ~treatment.is_left_out[seen[name]] & (treatment.stuck[seen[name]] == 0)
        is_used &= ~np.concatenate([series.is_censored for _, series in own])
        samples[name] = [series for _, series in own], experiments, fitted, rows
        standardised[name] = triangle(np.nan_to_num(rows[is_used] / sizes[is_used, None]))
    basis = _basis(np.vstack(list(standardised.values())))
    found = {}
    for name, (series, experiments, fitted, rows) in samples.items():
        others = [own for other, own in standardised.items() if other != name and len(basis) > 1]
        prior = triangle(np.vstack(others) @ basis) if others else np.zeros((0, basis.shape[1]))
        if np.isfinite(rows).all():
            found[name] = Observed(Sample(series, experiments, fitted, rows @ basis, prior), seen[name])
    return found


def fitted_values(problem: Problem, fit: Fit, name: str, rows: Mask) -> Floats:
    """At some of a quantity's rows. NaN where the solution is not known."""
    if not rows.any():
        return np.zeros(0)
    expression = fit.unknowns.problem.model.quantities[name].expression
    whole = series_of(problem, name)
    found = []
    for (index, series), at in zip(whole, cut(rows, (len(own) for _, own in whole)), strict=True):
        points = series.points[at]
        values = np.full(len(points), np.nan)
        is_known = fit.solutions[index].region.contains(points)
        if is_known.any():
            values[is_known] = fit.solutions[index].evaluate([expression], points[is_known])[:, 0]
        found.append(values)
    return np.concatenate(found)


def _seen(problem: Problem, fit: Fit, name: str, is_left_out: Mask) -> Mask:
    if fit.is_exhaustive:
        return np.ones(len(is_left_out), bool)
    inside = np.concatenate([fit.solutions[index].region.contains(s.points) for index, s in series_of(problem, name)])
    is_drawn = np.random.default_rng(0).random(len(inside)) * np.count_nonzero(inside) < MOST_SEEN
    return inside & (is_drawn | is_left_out)


def _linearised(fit: Fit, parts: list[tuple[int, Series]]) -> dict[Series, Floats]:
    """The fitted values and, where an integration gave them, their derivatives by the unknowns."""
    quantities = fit.unknowns.problem.model.quantities
    tables: dict[Series, Floats] = {}
    for index, solution in enumerate(fit.solutions):
        own = [series for experiment, series in parts if experiment == index]
        targets = [(quantities[series.name].expression, series.points) for series in own]
        if fit.is_exhaustive and isinstance(solution, IntegratedSolution) and own:
            part = fit.estimate and fit.estimate.objective.parts[index]
            if isinstance(part, Misses) and [block.series for block in part.blocks if block.series] == own:
                found = part.linearised(solution.shared)
            else:
                found = solution.integrator.predict(targets, solution.shared, sensitivities=True).tables
            for series, table in zip(own, found, strict=True):
                tables[series] = np.zeros((len(series), 1 + len(fit.unknowns)))
                tables[series][:, np.append(0, 1 + fit.unknowns.columns(index))] = table
        else:
            tables |= {s: solution.evaluate([target], at) for s, (target, at) in zip(own, targets, strict=True)}
    return tables


def _basis(table: Floats) -> Floats:
    """The change of columns that makes the derivatives orthonormal, drops flat directions, and keeps the residual."""
    norms = np.linalg.norm(table[:, :-1], axis=0) + 1e-300
    _, singular, right = np.linalg.svd(table[:, :-1] / norms, full_matrices=False)
    is_kept = singular > FLAT
    basis = np.zeros((table.shape[1], np.count_nonzero(is_kept) + 1))
    basis[:-1, :-1] = right[is_kept].T / singular[is_kept] / norms[:, None]
    basis[-1, -1] = 1
    return basis
