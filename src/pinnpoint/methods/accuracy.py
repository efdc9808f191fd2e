"""The error of a solution with nothing unknown: what is aimed at, how it is measured, and its check."""

from typing import Any, NamedTuple

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, CONVERGED
from pinnpoint.inference.fit import Fit
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.problem import Problem

# Relative errors, where the user names no tolerance.
ODE_AIM, STEADY_AIM, EVOLVING_AIM = 1e-6, 5e-6, 2e-4
LEAST_CLAIMED = 1e-3  # of the aim. Two solutions may agree far better than the numbers in the equations are rounded


class Tolerance(NamedTuple):
    aim: float  # the error to work down to
    limit: float  # the most that counts as converged

    @classmethod
    def of(cls, problem: Problem) -> "Tolerance":
        model = problem.model
        aim = ODE_AIM if model.is_ode else EVOLVING_AIM if model.coordinates[0] == "t" else STEADY_AIM
        return cls(problem.training.tolerance or aim, problem.training.tolerance or limits.SOLVE_ERROR)


def solved(
    method: str, unknowns: Unknowns, solution: StateFunction, error: float, failure: str = "", **record: Any
) -> Fit:
    """`error` is estimated, as `difference` measures it. `failure` says why there is no solution throughout."""
    tolerance = Tolerance.of(unknowns.problem)
    error = np.inf if failure else max(error, LEAST_CLAIMED * tolerance.aim)
    estimate = f"The relative error is estimated at {error:.1e}." if np.isfinite(error) else ""
    remarks: tuple[str, ...] = ()
    if failure:
        accurate = ACCURATE.not_assessed("Without a whole solution there is no error to estimate.")
    elif error <= tolerance.limit:
        accurate = ACCURATE.passed(estimate)
        if error > tolerance.aim:
            remarks = (f"The aim of {tolerance.aim:g} was not reached. A corner, a jump or a front may be the cause.",)
    else:
        accurate = ACCURATE.failed(f"The error could not be brought below {tolerance.limit:g}. {estimate}".strip())
    converged = CONVERGED.failed(failure) if failure else CONVERGED.passed("A solution was found on the whole domain.")
    return Fit(
        method=method,
        unknowns=unknowns,
        solutions=(solution,),
        checks=(converged, accurate),
        error=error,
        remarks=remarks,
        training=record,
    )


def probes(domain: Box) -> Floats:
    return domain.sample(2000 if len(domain.low) == 1 else 20_000, np.random.default_rng(0))


def quadrature(nodes: Floats, count: int = 4) -> tuple[Floats, Floats]:
    """Gauss's points and weights on each cell."""
    places, weights = np.polynomial.legendre.leggauss(count)
    halves = np.diff(nodes)[:, None] / 2
    return (nodes[:-1, None] + halves * (places + 1)).ravel(), (halves * weights).ravel()


def difference(values: Floats, others: Floats, weights: Floats | None = None) -> float:
    """The relative L2 difference of the state for which it is largest."""
    roots = 1.0 if weights is None else np.sqrt(weights)[:, None]
    sizes = np.linalg.norm(values * roots, axis=0)
    # A state that is zero throughout has no size of its own.
    shares = np.linalg.norm((values - others) * roots, axis=0) / np.maximum(sizes, 1e-9 * sizes.max() + 1e-300)
    return float(np.nan_to_num(shares, nan=np.inf, posinf=np.inf).max())
