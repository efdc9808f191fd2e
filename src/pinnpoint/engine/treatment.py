"""How each quantity's observations enter a fit, and the problem that results from that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.numerics import Floats, Ints, Mask, cut
from pinnpoint.problem.experiments import with_series
from pinnpoint.problem.problem import Problem
from pinnpoint.survey.grids import Grid
from pinnpoint.survey.spikes import despiked

SAME_SIZES = 0.1  # the root mean square change of the noise's logarithm that is not worth another fit


@dataclass(frozen=True, eq=False)
class Treatment:
    """Each array has a row for each observation, experiment after experiment."""

    noise: NoiseModel
    is_left_out: Mask
    stuck: Ints  # 1 where a reading counts as censored above, -1 below, and else 0
    fillers: Floats | None = None  # that take the place of rows that are left out, so that a grid stays whole
    expected: Floats | None = None  # where the noise depends on the signal
    deviations: Floats | None = None  # in place of the stated ones

    @property
    def has_all_rows(self) -> bool:
        return not self.is_left_out.any() and not self.stuck.any()

    def has_rows_of(self, other: "Treatment") -> bool:
        return np.array_equal(self.is_left_out, other.is_left_out) and np.array_equal(self.stuck, other.stuck)

    def is_like(self, other: "Treatment") -> bool:
        """Whether the two would give the same fit, but for a small part of its errors."""
        if not self.has_rows_of(other) or any(
            (getattr(self, name) is None) != (getattr(other, name) is None)
            for name in ("fillers", "expected", "deviations")
        ):
            return False
        if self.noise.name != other.noise.name:
            return False
        if not np.isclose(self.noise.dispersion, other.noise.dispersion, rtol=2e-3, atol=2e-6):
            return False
        if self.expected is None or other.expected is None:
            return True
        ours = self.noise.structure
        theirs = other.noise.structure
        change = np.log(ours.sizes(self.expected, 0) / theirs.sizes(other.expected, 0)).std()
        strengths = [
            (bool(own.levels), own.correlation and own.correlation.memory, own.sharing and own.sharing.weight)
            for own in (ours, theirs)
        ]
        first, second = np.array(strengths, float)
        return bool(change < SAME_SIZES and np.allclose(first, second, rtol=0.6, atol=0, equal_nan=True))


Treatments = Mapping[str, Treatment]


def series_of(problem: Problem, name: str) -> list[tuple[int, Series]]:
    """A quantity's observations in each experiment that has any."""
    return [(index, own) for index, e in enumerate(problem.experiments) for own in e.series if own.name == name]


def untreated(problem: Problem) -> dict[str, Treatment]:
    counts = {name: sum(len(own) for _, own in series_of(problem, name)) for name in problem.measured}
    return {name: Treatment(problem.noise[name], np.zeros(n, bool), np.zeros(n, np.int8)) for name, n in counts.items()}


def screened(problem: Problem) -> dict[str, Treatment]:
    """With flagrant spikes set aside, as those would wreck a first fit."""
    treatments = untreated(problem)
    for name, treatment in treatments.items():
        parts = [own for _, own in series_of(problem, name)]
        cleaned = [despiked(own) for own in parts]
        if any(values is not own.values for values, own in zip(cleaned, parts, strict=True)):
            fillers = np.concatenate(cleaned)
            is_spike = fillers != np.concatenate([own.values for own in parts])
            is_gridded = not problem.model.is_ode and all(Grid.of([own]) for own in parts)
            treatments[name] = replace(treatment, is_left_out=is_spike, fillers=fillers if is_gridded else None)
    return treatments


def treated(problem: Problem, treatments: Treatments) -> Problem:
    changed: dict[tuple[int, str], Series] = {}
    for name, treatment in treatments.items():
        if treatment.has_all_rows and treatment.expected is None and treatment.deviations is None:
            continue
        parts = series_of(problem, name)
        rows = cut(np.arange(len(treatment.stuck)), (len(own) for _, own in parts))
        changed |= {(index, name): _treated(own, treatment, at) for (index, own), at in zip(parts, rows, strict=True)}
    experiments = list(problem.experiments)
    for index in {index for index, _ in changed}:
        experiment = experiments[index]
        series = filter(len, (changed.get((index, own.name), own) for own in experiment.series))
        elsewhere = tuple(tuple(replace(s, values=despiked(s)) for s in tile) for tile in experiment.elsewhere)
        experiments[index] = replace(with_series(problem.model, experiment, list(series)), elsewhere=elsewhere)
    noise = {name: treatment.noise for name, treatment in treatments.items()}
    return replace(problem, experiments=tuple(experiments), noise=noise)


def _treated(series: Series, treatment: Treatment, rows: Ints) -> Series:
    if treatment.stuck[rows].any():
        stated = 0 if series.censoring is None else series.censoring
        series = replace(series, censoring=stated + treatment.stuck[rows])
    if treatment.expected is not None:
        series = replace(series, expected=treatment.expected[rows])
    if treatment.deviations is not None:
        series = replace(series, deviations=treatment.deviations[rows])
    if treatment.fillers is not None:
        return replace(series, values=np.where(treatment.is_left_out[rows], treatment.fillers[rows], series.values))
    return series.take(~treatment.is_left_out[rows])
