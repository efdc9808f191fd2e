"""What the integrators have in common: their interface, and the time stepping."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns

MOST_EVALUATIONS = 20_000  # for every ten lengths of the data; a wild trial is given up
RUNAWAY = 1e8  # times a variable's natural size

Target = tuple[sp.Expr, Floats]  # an expression, and the points at which it is wanted


class Integrator(Protocol):
    """One experiment's solution by a classical method, as a function of the constants."""

    @property
    def region(self) -> Box: ...

    @property
    def constraints(self) -> list[tuple[Target, str]]:
        """Conditions that the integration does not meet by itself, with their text."""

    def predict(self, targets: Sequence[Target], constants: Floats, sensitivities: bool) -> list[Floats]:
        """For each target, a row for each point: the value and, with `sensitivities`, its derivative by each constant."""


@dataclass(frozen=True, eq=False)
class IntegratedSolution:
    integrator: Integrator
    shared: Floats

    @property
    def region(self) -> Box:
        return self.integrator.region

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        return np.hstack(self.integrator.predict([(e, points) for e in expressions], self.shared, sensitivities=False))

    def moved(self, weights: Floats, shared: Floats) -> "IntegratedSolution":
        return replace(self, shared=self.shared + shared)


class Stepper:
    """LSODA, which turns to a stiff method when it must, with limits that suit one experiment."""

    def __init__(self, unknowns: Unknowns, index: int, driving: Sequence[sp.Expr], sizes: Floats) -> None:
        model = unknowns.problem.model
        experiment = unknowns.problem.experiments[index]
        self.start = experiment.start
        span = experiment.domain.size[0]
        self._sizes = sizes
        self._budget = MOST_EVALUATIONS * max(1, span / unknowns.scales.lengths[index][0] / 10)
        profiles = [experiment.profiles[unpack(s)[0]] for s in partials(driving, model.inputs)]
        gaps = [np.diff(np.unique(p.nodes[:, 0])).min() for p in profiles if p.axes[:1] == (0,) and len(p.values) > 1]
        is_driven = any(expression.has(symbol(model.coordinates[0])) for expression in driving)
        # An integrator that strides through a quiet stretch would step over a pulse.
        self._longest_step = max(min([*gaps, span / 200]), span / 5000) if gaps or is_driven else 0.0

    def run(self, rates: Callable[[Floats, float], Any], first: Floats, times: Floats, **options: Any) -> Floats:
        """The values at `times`, which lead away from the start. All are NaN if the integration fails.

        The first row of `first` is the solution itself; any others ride along.
        """
        from scipy.integrate import ODEintWarning, odeint

        calls = 0
        ceiling = (RUNAWAY * np.maximum(self._sizes, np.abs(first[0]))).ravel()
        start = self.start

        def counted(values: Floats, elapsed: float) -> Any:
            nonlocal calls
            calls += 1
            if not calls % 32 and (calls > self._budget or not np.all(np.abs(values[: len(ceiling)]) < ceiling)):
                raise OverflowError
            return rates(values, start + elapsed)

        if len(times) and np.isfinite(first).all():
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", ODEintWarning)
                try:
                    elapsed = np.append(0.0, times - self.start)
                    path = odeint(counted, first.ravel(), elapsed, hmax=self._longest_step, mxstep=10**6, **options)
                    return np.reshape(path[1:], (len(times), *first.shape))
                except (ArithmeticError, ValueError, ODEintWarning):
                    pass
        return np.full((len(times), *first.shape), np.nan)
