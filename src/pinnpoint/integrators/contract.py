"""What every integrator offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.numerics import Floats

Target = tuple[sp.Expr, Floats]  # an expression, and the points at which it is wanted


class Prediction(NamedTuple):
    # For each target, a row for each point: the value and then any sensitivities. NaN where the integration failed.
    tables: list[Floats]
    failure: str = ""  # why it did


class Integrator(Protocol):
    """One experiment's solution by a classical method, as a function of the constants."""

    @property
    def region(self) -> Box: ...

    @property
    def constraints(self) -> list[tuple[Target, str]]:
        """Conditions that the integration does not meet by itself, with their text."""

    def predict(
        self, targets: Sequence[Target], constants: Floats, *, sensitivities: bool = False, is_trial: bool = False
    ) -> Prediction:
        """A trial of a search is given up early if it runs wild. Any other goes as far as it can."""


@dataclass(frozen=True, eq=False)
class IntegratedSolution:
    integrator: Integrator
    shared: Floats

    @property
    def region(self) -> Box:
        return self.integrator.region

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        return np.hstack(self.predict(expressions, points).tables)

    def predict(self, expressions: Sequence[sp.Expr], points: Floats) -> Prediction:
        return self.integrator.predict([(expression, points) for expression in expressions], self.shared)

    def moved(self, weights: Floats, shared: Floats) -> "IntegratedSolution":
        return replace(self, shared=self.shared + shared)
