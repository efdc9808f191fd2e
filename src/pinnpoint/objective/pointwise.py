"""Expressions of the model, evaluated point by point from the states' derivatives there."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import Call, partials, symbol
from pinnpoint.model.compiler import Backend, compile_expressions, partial_derivative
from pinnpoint.numerics import Floats, cut, stack
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.problem import Experiment

OBSERVED = symbol("observed|value")


class Pointwise:
    def __init__(self, expressions: Sequence[sp.Expr], unknowns: Unknowns) -> None:
        self.model = model = unknowns.problem.model
        self.partials = partials(expressions, model.states)
        self._inputs = partials(expressions, model.inputs)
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

    def jacobians(self, derivatives: Floats, known: Floats, shared: Floats) -> tuple[Floats, Floats]:
        """The expressions' derivatives by the partials and by the shared unknowns, as (points, expressions, those)."""
        expressions, groups, networks = self.key
        count = len(self.partials) + self.constants
        function, calls = _compiled_jacobians(expressions, groups, networks)
        with np.errstate(all="ignore"):
            found = stack(function(derivatives.T, known.T, *np.split(shared, [self.constants])), len(known))
        width = (count + len(calls)) * len(expressions)
        table = found[:width].reshape(count + len(calls), len(expressions), len(known)).T
        by_shared = np.zeros((len(known), len(expressions), len(shared)))
        by_shared[..., : self.constants] = table[..., len(self.partials) : count]
        for index, (call, at) in enumerate(
            zip(calls, cut(found[width:], (len(c.arguments) for c in calls)), strict=True)
        ):
            network = dict(networks)[call.name]
            own = network.jacobian(shared[self.constants :], call.orders, at.T)
            by_shared[..., self.constants :][..., network.weights] += table[..., count + index, None] * own[:, None]
        return table[..., : len(self.partials)], by_shared

    @cached_property
    def function(self) -> Callable[..., list[Any]]:
        return compiled(*self.key, "numpy")


@lru_cache(maxsize=256)
def compiled(expressions: Any, groups: Any, networks: Mapping[str, Any], backend: Backend) -> Callable[..., list[Any]]:
    return compile_expressions(expressions, groups, backend, dict(networks))


@lru_cache(maxsize=256)
def _compiled_jacobians(expressions: Any, groups: Any, networks: Any) -> tuple[Callable[..., list[Any]], list[Call]]:
    """By each partial, each constant and each use of an unknown function; and then the arguments of those uses."""
    calls = sorted({call for e in expressions for call in e.atoms(Call)}, key=str)
    nudge = symbol("nudge|call")
    rows = [partial_derivative(e, variable) for variable in (*groups[0], *groups[-1]) for e in expressions]
    rows += [
        partial_derivative(e.xreplace({c: c + nudge}), nudge).xreplace({nudge: sp.S.Zero})
        for c in calls
        for e in expressions
    ]
    return compiled((*rows, *(a for call in calls for a in call.arguments)), groups, networks, "numpy"), calls
