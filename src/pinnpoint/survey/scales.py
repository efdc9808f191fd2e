"""The sizes by which everything is made of order one, all taken from the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import symbol, unpack
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.model.magnitudes import Magnitudes
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats, rms
from pinnpoint.problem.problem import Problem
from pinnpoint.survey.series import Survey, survey


class Level(NamedTuple):
    """Found without the equations, on the scale on which the noise model makes the noise even."""

    noise: float
    spread: float
    degrees_of_freedom: float  # behind the noise


@dataclass(frozen=True, eq=False)
class Scales:
    surveys: tuple[dict[str, Survey], ...]  # for each experiment, by measured quantity
    lengths: tuple[Floats, ...]  # for each experiment, along each coordinate
    spreads: dict[str, float]  # by measured quantity
    stabilised: dict[str, Level]  # by measured quantity
    states: tuple[str, ...]
    of: Magnitudes  # the natural size of any name or expression

    def variation(self, expression: sp.Expr) -> float:
        """How much an expression may change across the data. A temperature near 300 K may vary by only one."""
        states = [s for s in expression.free_symbols if unpack(s)[0] in self.states]
        derivatives = [s for s in states if unpack(s)[1]]
        if derivatives:
            states = [max(derivatives, key=lambda s: (unpack(s)[1].count("t"), len(unpack(s)[1]), s.name))]
        sizes = [self.of(partial_derivative(expression, s)) * self.spreads.get(s.name, self.of(s)) for s in states]
        return max(sizes, default=self.of(expression))


def _surveys(problem: Problem) -> tuple[dict[str, Survey], ...]:
    return tuple({series.name: survey(series, e.domain) for series in e.series} for e in problem.experiments)


def _levels(problem: Problem, surveys: tuple[dict[str, Survey], ...]) -> dict[str, Level]:
    found: dict[str, list[Survey]] = {name: [] for name in problem.measured}
    for experiment, plain in zip(problem.experiments, surveys, strict=True):
        for series in experiment.series:
            noise = problem.noise[series.name]
            own = plain[series.name]
            if not noise.is_additive or series.censoring is not None:
                exact = series if series.is_censored.all() else series.take(~series.is_censored)
                own = survey(replace(exact, values=noise.stabilised(exact.values)), experiment.domain)
                if exact is not series:
                    own = replace(own, spread=max(own.spread, float(noise.stabilised(series.values).std())))
            found[series.name].append(own)
    levels = {}
    for name, every in found.items():
        sizes, spreads, left = np.array([(own.noise, own.spread, own.degrees_of_freedom) for own in every]).T
        levels[name] = Level(rms(sizes), rms(spreads), float(left.sum()))
    return levels


def find_scales(problem: Problem, earlier: Scales | None = None) -> Scales:
    """`earlier` are those of another model for the same data."""
    model = problem.model
    experiments = problem.experiments
    surveys = earlier.surveys if earlier else _surveys(problem)
    lengths = tuple(
        np.mean([found.lengths(experiment.domain) ** -2.0 for found in by_name.values()], axis=0) ** -0.5
        if by_name
        else experiment.domain.size / 2
        for experiment, by_name in zip(experiments, surveys, strict=True)
    )
    sizes, spreads = (
        {name: rms(np.array([getattr(s[name], key) for s in surveys if name in s])) for name in problem.measured}
        for key in ("size", "spread")
    )
    stabilised = earlier.stabilised if earlier else _levels(problem, surveys)
    for state in model.states:
        # Sensors that read a state at some places tell how much it varies.
        readings = [
            s.values for e in experiments for s in e.series if model.quantities[s.name].expression == symbol(state)
        ]
        if readings and state not in spreads:
            spreads[state] = float(np.concatenate(readings).std()) or 1.0
    known = sizes | {name: rms(np.concatenate([e.profiles[name].values for e in experiments])) for name in model.inputs}
    known |= {axis: float(experiments[0].domain.size[i]) / 2 for i, axis in enumerate(model.coordinates)}
    known |= {parameter.name: parameter.guess for parameter in model.parameters if parameter.guess}
    changes = dict(spreads)
    for name, value in _stated_values(model):
        # The data may begin long after the start, when all is quiet.
        if name in sizes:
            mean = np.mean([s.values.mean() for e in experiments for s in e.series if s.name == name])
            known[name] = max(known[name], abs(value) / 3)
            changes[name] = max(changes[name], abs(value - mean) / 4)
    names = [*model.states, *(parameter.name for parameter in model.parameters), *model.functions]
    balances = [
        *model.equations,
        *(condition.expression for condition in model.conditions),
        *(model.quantities[name].expression - size for name, size in sizes.items() if name not in model.states),
    ]
    typical = dict(zip(model.coordinates, np.exp(np.log(lengths).mean(axis=0)), strict=True))
    magnitudes = Magnitudes(balances, known, changes, typical, [name for name in names if name not in known])
    return Scales(surveys, lengths, spreads, stabilised, model.states, magnitudes)


def _stated_values(model: Model) -> Iterator[tuple[str, float]]:
    """The conditions that set a state to a number."""
    for condition in model.conditions:
        for state in model.states:
            value = symbol(state) - condition.expression
            if value.is_number:
                yield state, float(value)
