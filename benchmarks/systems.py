"""ODE systems with known constants: their data, and the optimum that SciPy finds from the truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.random import Generator
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from benchmarks.expressions import parse
from pinnpoint.examples.datasets import Arrays
from pinnpoint.examples.simulate import sample_ode
from pinnpoint.numerics import Floats


@dataclass(frozen=True)
class System:
    rates: Mapping[str, str]  # each state's right-hand side
    truth: Mapping[str, float]
    is_stiff: bool = False

    @property
    def equations(self) -> list[str]:
        return [f"{state}_t = {rate}" for state, rate in self.rates.items()]

    @cached_property
    def rate(self) -> Callable[..., list[Floats]]:
        """The right-hand sides, given the states and then the constants."""
        return sp.lambdify(sp.symbols([*self.rates, *self.truth]), [*map(parse, self.rates.values())], "numpy")

    def solve(self, start: Sequence[float], times: Floats, constants: Sequence[float] | None = None) -> Arrays:
        """The states, from `start` at t = 0."""
        values = tuple(self.truth.values() if constants is None else constants)

        def rate(_: float, states: Floats) -> list[Floats]:
            return self.rate(*states, *values)

        if self.is_stiff:
            states = solve_ivp(rate, (0, times[-1]), start, "LSODA", times, rtol=1e-11, atol=1e-20).y
        else:
            states = sample_ode(rate, start, times)
        return dict(zip(self.rates, states, strict=True))

    def optimum(
        self, start: Sequence[float], data: Arrays, *, fit_start: bool, relative: bool
    ) -> tuple[dict[str, float], float]:
        """The least-squares constants nearest the truth, and their RSS, of logarithms if `relative`."""
        weigh = np.log if relative else np.asarray
        first = np.array([*self.truth.values(), *(start if fit_start else ())], float)

        def residuals(factors: Floats) -> Floats:
            constants, fitted = np.split(factors * first, [len(self.truth)])
            states = self.solve(fitted if fit_start else start, data["t"], constants)
            return np.concatenate([weigh(states[name]) - weigh(data[name]) for name in self.rates if name in data])

        fit = least_squares(residuals, np.ones(len(first)), diff_step=1e-6, ftol=1e-10)
        if not fit.success:
            raise ArithmeticError(fit.message)
        return dict(zip(self.truth, (fit.x * first).tolist(), strict=False)), float(2 * fit.cost)


def noisy(rng: Generator, columns: Arrays, share: float) -> Arrays:
    """Add Gaussian noise to each column, as a share of its standard deviation."""
    return {name: values + rng.normal(0, share * values.std(), values.shape) for name, values in columns.items()}


def stacked(times: Floats, runs: Sequence[Arrays]) -> Arrays:
    """Several experiments at the same times as one table, numbered in the column `run`."""
    labels = {"run": np.repeat(np.arange(1.0, len(runs) + 1), len(times)), "t": np.tile(times, len(runs))}
    return labels | {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
