"""The checked problem."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Profile, Series
from pinnpoint.model.calculus import orders_of, partials, unpack
from pinnpoint.model.grammar import Line
from pinnpoint.model.model import Condition, Model, Parameter
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.numerics import Floats
from pinnpoint.problem.geometry import Located, boundary, locate
from pinnpoint.problem.settings import Search, Training

START = math.inf  # as a condition's time: whenever its experiment starts

Label = dict[str, Any]  # the values of the columns that define a group


@dataclass(frozen=True, eq=False)
class Experiment:
    """One solution of the equations, and what was measured of it."""

    series: tuple[Series, ...]
    domain: Box
    start: float  # along the first coordinate: where the data or the conditions begin
    profiles: dict[str, Profile] = field(default_factory=dict)
    label: Label = field(default_factory=dict)
    block: Box | None = None  # the part of the domain whose observations were read, where a grid was too large
    elsewhere: tuple[tuple[Series, ...], ...] = ()  # tiles from the rest of such a grid, on which to check the answer

    def name_of(self, parameter: Parameter) -> str:
        return parameter.name.replace("=start)", f"={self.start:.10g})")

    def inputs_at(self, symbols: list[sp.Symbol], points: Floats, model: Model) -> list[Floats]:
        return [self.profiles[unpack(s)[0]].at(points, orders_of(s, model.coordinates)) for s in symbols]

    def conditions(self, model: Model) -> list[tuple[sp.Expr, Box, Condition]]:
        """Each condition with the face, curve or point on which it holds, and with its normal written out."""
        return [
            (condition.expression.xreplace(outward or {}), face, condition)
            for condition in model.conditions
            for face, outward in self.places(model, condition.place, condition.curve)
        ]

    def places(self, model: Model, place: dict[str, float], curve: sp.Expr | None = None) -> list[Located]:
        """What a condition's place comes to in this domain. Kept, since curves are found by a search."""
        key = (*place.items(), curve)
        if key not in self._located:
            place = {axis: self.start if value == START else value for axis, value in place.items()}
            is_named = place or curve is not None
            self._located[key] = (
                [locate(self.domain, model, place, curve)] if is_named else boundary(self.domain, model)
            )
        return self._located[key]

    @cached_property
    def _located(self) -> dict[object, list[Located]]:
        return {}


@dataclass(frozen=True, eq=False)
class Problem:
    model: Model
    experiments: tuple[Experiment, ...]
    noise: Mapping[str, NoiseModel] = field(default_factory=dict)  # by quantity. A series may carry known deviations
    training: Training = Training()  # noqa: RUF009 (frozen)
    searches: dict[str, Search] = field(default_factory=dict)
    lines: tuple[Line, ...] = ()  # the equations as typed
    given: int = 0  # observations in the data, used or not
    warnings: tuple[str, ...] = ()

    @property
    def measured(self) -> list[str]:
        return list(dict.fromkeys(series.name for e in self.experiments for series in e.series))

    def inputs_in(self, expressions: list[sp.Expr]) -> list[sp.Symbol]:
        return partials(expressions, self.model.inputs)


def describe_label(label: Label) -> str:
    return ", ".join(f"{name} = {value}" for name, value in label.items())
