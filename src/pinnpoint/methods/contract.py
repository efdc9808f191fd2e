"""What the plan asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.inference.fit import Fit, Trial
from pinnpoint.methods.progress import Progress
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.traits import Trait, traits_of


@dataclass(frozen=True)
class Job:
    """What every method that works on one problem shares."""

    unknowns: Unknowns
    rng: np.random.Generator
    progress: Progress


class Method(ABC):
    """One instance serves one job, so it may keep what it has worked out."""

    supports: ClassVar[frozenset[Trait]]  # a problem with any other trait is declined
    integrates: ClassVar[bool] = False  # it solves the equations exactly, so it can finish what networks began
    outranks_networks: ClassVar[bool] = True  # its numbers are shown even where networks were asked for
    refits: ClassVar[int] = 1  # candidate formulas in a round

    def __init__(self, name: str, job: Job) -> None:
        self.name = name
        self.job = job

    def declines(self, unknowns: Unknowns) -> str:
        """Why it cannot take this problem, or nothing if it can."""
        unsupported = [trait.value for trait in traits_of(unknowns.problem) if trait not in self.supports]
        return f"It does not take {unsupported[0]}." if unsupported else self._obstacle(unknowns)

    def _obstacle(self, unknowns: Unknowns) -> str:
        return ""

    @abstractmethod
    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        """With nothing unknown, this solves. It finishes a trial of its own, and takes any other as a first guess."""

    def trial(
        self, unknowns: Unknowns, start: Floats | None, earlier: Trial | None = None, expected: float = 0.0
    ) -> Trial | None:
        """A local optimum, found cheaply. `expected` is the cost that it should reach. None if it fails."""
        return None

    def linearise(
        self, about: Candidate | None, trial: Trial | None, samples: Mapping[str, Floats]
    ) -> Linearised | None:
        """The cost near a trial, as a function of the unknown functions' values. This is all that discovery needs.

        With no trial it is a first one, from the data alone. None where there is nothing, or nothing new, to give.
        `samples` are arguments of the functions, for a method that does not choose its own.
        """
        return None

    def criterion(self, trial: Trial) -> Criterion | None:
        """By which to rank trials on their own costs, given the best. Without one, the linearisation ranks them."""
        return None
