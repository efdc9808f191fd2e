"""What any method hands on: an optimum, and the solutions that go with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pinnpoint.formulas.formula import Candidate
from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import StateFunction

Progress = Callable[[str], None]  # told what is being done, at every step


@dataclass(frozen=True, eq=False)
class Fitted:
    method: str
    estimate: Estimate
    solutions: tuple[StateFunction, ...]
    shortfall: str = ""  # why it has not converged, if it has not
    remarks: tuple[str, ...] = field(default=(), kw_only=True)
    is_regularised: bool = False  # moderate values were preferred to the very best
    others: tuple[Floats, ...] = ()  # where other starts ended, if nearly as well
    training: dict[str, Any] = field(default_factory=dict)  # what the networks were like, for the record
    history: dict[str, list[float]] = field(default_factory=dict)  # of the training: "step", and each kind of term


@dataclass(frozen=True, eq=False)
class Discovery:
    ranking: list[tuple[float, Candidate]]  # scores and formulas, the chosen one first
    ranges: dict[str, Floats]  # the least and greatest arguments that the data cover
    mimicked: dict[str, str]  # constants that a term of a function could stand in for, with that term's name
    warnings: list[str]
    unwieldy: list[str]  # functions whose formula is too long to be more than a curve fit
