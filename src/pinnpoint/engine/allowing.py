"""What the residuals show and the fit did not take in: it widens the intervals, or fails a check."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import chdtr, chdtrc

from pinnpoint.engine.readings import Reading
from pinnpoint.inference import limits
from pinnpoint.inference.check import Check, Test
from pinnpoint.inference.checks.quantities import describe_region
from pinnpoint.inference.diagnosis import credibility
from pinnpoint.inference.diagnosis.allowance import Shown, for_structure
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.inference.fit import Fit
from pinnpoint.noise.structure import Structure
from pinnpoint.numerics import Floats, rms
from pinnpoint.problem.problem import describe_label

RUNS = Test("runs", "approximate")
ALLOWED = "The intervals allow for that, and the standard errors do not."


def with_allowance(fit: Fit, readings: Mapping[str, Reading], robust: Fit) -> Fit:
    """`robust` is the fit without the outliers. The intervals reach to its own."""
    found = fit.estimate
    if found is None:
        return fit
    rows: list[Floats] = []
    if robust is not fit and robust.estimate and fit.unknowns.names == robust.unknowns.names:
        change = np.zeros(len(fit.values))
        count = len(fit.unknowns.names)
        change[:count] = robust.values[:count] - fit.values[:count]
        change[:count] += np.sign(change[:count]) * 2 * robust.estimate.errors[:count]
        rows.append(change[None] / min(found.quantile, 2))
    shown = {}
    remarks = list(fit.remarks)
    for name, reading in readings.items():
        own, remark = _shown(fit, name, reading)
        if own:
            shown[name] = own
        if remark:
            remarks.append(remark)
    if shown and len(fit.values):
        rows.append(for_structure(found, shown))
    return replace(
        fit,
        estimate=replace(found, allowance=np.vstack(rows)) if rows else found,
        remarks=tuple(remarks),
        checks=(*fit.checks, _check_runs(fit, readings)) if fit.is_exhaustive and readings else fit.checks,
    )


def _shown(fit: Fit, name: str, reading: Reading) -> tuple[Shown | None, str]:
    """What the intervals must allow for, if anything, and what to say of it."""
    assert fit.estimate is not None
    structure = reading.diagnosis.structure
    used = fit.unknowns.problem.noise[name]
    if name not in fit.estimate.levels or len(reading.sample) < 3:
        return None, ""
    is_known = reading.sample.parts[0].deviations is not None or not used.has_level
    if not (structure.size or is_known or used.shares_level):
        return None, ""
    regression = reading.sample.thinned().regression(structure)
    ratio = regression.level / (1 if is_known else fit.estimate.levels[name])
    squares = regression.left * ratio**2
    words = structure.without(*used.structure.features).words
    if not structure.size and regression.left >= 1:
        is_small = ratio < 1 / limits.WELL_ABOVE and chdtr(regression.left, squares) < limits.FALSE_ALARMS
        if is_small and is_known and used.has_level:
            return (
                None,
                f"The residuals of {name} are only {ratio:.2g} times its stated errors, which set the intervals.",
            )
        if chdtrc(regression.left, squares) < limits.FALSE_FEATURE:
            words = [f"{ratio:.2g} times as large as assumed"]
    if reading.has_doubtful_errors and not words:
        words = ["too few to vouch for stated errors that scatter so widely"]
    if not words and structure.is_independent:
        return None, ""
    level = max(regression.level, 1) if is_known else regression.level
    if not structure.is_independent and used.structure.is_independent:
        structure, level = _bounded(reading.sample, structure, level)
    shown = Shown(
        structure, level, credibility.independent_stretches(reading.sample, structure), reading.has_doubtful_errors
    )
    return shown, f"The residuals of {name} are {', and '.join(words)}. {ALLOWED}" if words else ""


def _bounded(sample: Sample, structure: Structure, level: float) -> tuple[Structure, float]:
    """The likelihood would explain a misfit as a small part of a huge, slow drift. Only what is seen is allowed for."""
    while structure.correlation and credibility.independent_stretches(sample, structure) < limits.FEWEST_STRETCHES:
        if structure.correlation.memory < structure.correlation.step:
            break
        structure = replace(
            structure, correlation=replace(structure.correlation, memory=structure.correlation.memory / 1.3)
        )
    sizes = np.hypot(sample.sizes(structure), structure.loadings(sample.fitted))
    return structure, min(level, 2**0.5 * rms(sample.table[:, -1] / sizes))


def _check_runs(fit: Fit, readings: Mapping[str, Reading]) -> Check:
    problem = fit.unknowns.problem
    for name, reading in readings.items():
        if len(reading.runs):
            points = reading.runs.parts[0].points
            place = describe_region(points.min(axis=0), points.max(axis=0), problem.model.coordinates)
            if len(problem.experiments) > 1:
                place += f" ({describe_label(problem.experiments[reading.runs.experiments[0]].label)})"
            return RUNS.failed(f"The equations miss {name} grossly for {place}. A run of misses is never left out.")
    if all(len(own.sample) - own.sample.table.shape[1] < limits.FEWEST_LEFT for own in readings.values()):
        return RUNS.not_assessed("The data are too few to show a run of misses.")
    return RUNS.passed("No run of readings is missed grossly.")
