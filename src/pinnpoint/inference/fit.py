"""What every method hands on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.inference.check import Check
from pinnpoint.inference.estimate import Estimate
from pinnpoint.noise.censoring import scores
from pinnpoint.numerics import Floats
from pinnpoint.objective.likelihood import Likelihood
from pinnpoint.objective.objective import Objective, StateFunction
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.levenberg import Iterate


@dataclass(frozen=True, eq=False)
class Trial:
    """An optimum, or a point on the way to one, with no errors or checks yet."""

    method: str
    objective: Objective
    end: Iterate
    solutions: tuple[StateFunction, ...]  # one for each experiment
    state: Any = None  # what its own method needs to carry on from here
    training: dict[str, Any] = field(default_factory=dict)  # as in `Fit`
    history: dict[str, list[float]] = field(default_factory=dict)
    arguments: dict[str, Floats] = field(default_factory=dict)  # of each free function, a row for each observation

    @property
    def unknowns(self) -> Unknowns:
        return self.objective.unknowns

    @property
    def values(self) -> Floats:
        return self.objective.shared(self.end.x)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of one series against a solution of the equations. The method's own weights play no part in them."""

    series: Series
    experiment: int
    fitted: Floats
    values: Floats  # the fit less the data, on the noise model's scale. For a count or a censored value, a draw of that
    weights: Floats  # one over the size of each one's noise: as stated, or against the level
    standardised: Floats  # independent and of one size, if the noise model is right
    basis: Floats  # the rows here of an orthonormal basis of all that the unknowns can do

    @classmethod
    def of(cls, likelihood: Likelihood, fitted: Floats, basis: Floats) -> "Residuals":
        series = likelihood.series
        values = scores(likelihood.noise, series, fitted, likelihood.deviations())
        weights = 1 / likelihood.deviations(1.0)
        standardised = likelihood.whitened((values * weights)[:, None])[:, 0]
        return cls(series, likelihood.experiment, fitted, values, weights, standardised, basis)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    method: str
    unknowns: Unknowns
    solutions: tuple[StateFunction, ...]
    checks: tuple[Check, ...]  # the method's own at first, and all of them once the plan has judged it
    error: float  # of the solution, against the states' variation or, with nothing unknown, their size
    estimate: Estimate | None = None  # None where nothing is unknown
    residuals: Sequence[Residuals] = ()  # none where the method solves no equation
    is_exhaustive: bool = True  # a solution was held against every observation, with the equations met exactly
    is_imprecise: bool = False  # another method may get more from these data
    is_conclusive: bool = False  # it failed for a reason that no other method could mend
    others: tuple[Floats, ...] = ()  # where other starts ended, if nearly as well
    remarks: tuple[str, ...] = ()
    training: dict[str, Any] = field(default_factory=dict)  # what the networks were like, for the record
    history: dict[str, list[float]] = field(default_factory=dict)  # of the training: "step", and each kind of term
    trial: Trial | None = None  # from which to carry on

    @property
    def values(self) -> Floats:
        return self.estimate.values if self.estimate else np.zeros(0)


def residuals_of(found: Estimate) -> list[Residuals]:
    """From an objective whose rows are all the observations, with no weight but that of their noise."""
    # The design of counts varies with their noise. Its expectation does not, and spans what the pseudo-inverse does.
    norms = np.linalg.norm(found.pseudo_inverse, axis=1) + 1e-300
    left, singular, _ = np.linalg.svd(found.pseudo_inverse.T / norms, full_matrices=False)
    bases = [basis for block, basis in found.objective.split(left[:, singular > 1e-9]) if block.likelihood]
    return [
        Residuals.of(likelihood, fitted, basis)
        for (_, likelihood), fitted, basis in zip(found.objective.data, found.fitted, bases, strict=True)
    ]
