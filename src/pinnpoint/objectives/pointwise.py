"""Expressions of the model, evaluated point by point from the states' derivatives there."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import partials, symbol
from pinnpoint.model.compiler import Backend, compile_expressions
from pinnpoint.numerics import Floats, stack
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.problem.problem import Experiment

OBSERVED = symbol("observed|value")


class Pointwise:
    def __init__(self, expressions: Sequence[sp.Expr], unknowns: Unknowns) -> None:
        self.model = model = unknowns.problem.model
        self.partials, self._inputs = partials(expressions, model.states), partials(expressions, model.inputs)
        self.constants = len(model.parameters)
        known = (*map(symbol, model.coordinates), *self._inputs, OBSERVED)
        self.key = tuple(expressions), (tuple(self.partials), known, model.constants), tuple(unknowns.networks.items())

    def known(self, experiment: Experiment, points: Floats, observed: Floats | None = None) -> Floats:
        """The columns that no unknown affects."""
        inputs = experiment.inputs_at(self._inputs, points, self.model)
        return np.column_stack([points, *inputs, np.zeros(len(points)) if observed is None else observed])

    def __call__(self, derivatives: Floats, known: Floats, shared: Floats) -> Floats:
        """A column for each expression. `derivatives` has a column for each of `self.partials`."""
        with np.errstate(all="ignore"):
            return stack(
                self.function(derivatives.T, known.T, shared[: self.constants], shared[self.constants :]), len(known)
            ).T

    @cached_property
    def function(self) -> Callable[..., list[Any]]:
        return compiled(*self.key, "numpy")


@lru_cache(maxsize=256)
def compiled(expressions: Any, groups: Any, networks: Mapping[str, Any], backend: Backend) -> Callable[..., list[Any]]:
    return compile_expressions(expressions, groups, backend, dict(networks))
