"""What `solve` returns."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from pinnpoint.data.domain import Box
from pinnpoint.errors import InputError
from pinnpoint.numerics import Floats
from pinnpoint.results.cautions import predict_with_cautions
from pinnpoint.results.plain import Entry
from pinnpoint.results.prediction import Predictor
from pinnpoint.results.table import describe_checks


@dataclass(frozen=True, eq=False)
class Solution:
    status: str  # "ok" or "not_converged"
    message: str
    method: str | None
    error: float | None  # estimated: the relative L2 error of the state for which it is largest
    warnings: list[str]
    training: dict[str, Any] | None  # what the networks were like, if there are any
    checks: list[Entry]
    attempts: list[Entry]
    _predictor: Predictor | None = field(repr=False)  # None if the solve was stopped before it had any solution

    @property
    def domain(self) -> Box:
        """Where the solution is known. Its `contains` takes a row of coordinates for each point."""
        return self._solved().domain

    def predict(self, **coordinates: ArrayLike) -> dict[str, Floats]:
        """The states and derived quantities at some points, whose coordinates broadcast against each other."""
        return predict_with_cautions(self._solved(), coordinates, band=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __str__(self) -> str:
        work = ", {patches} patches, {steps} steps".format(**self.training) if self.training else ""
        lines = [f"{self.status}: {self.message}", f"Method: {self.method}{work.replace(' 1 patches', ' 1 patch')}."]
        return "\n".join([*lines, describe_checks(self.checks), *(f"warning: {text}" for text in self.warnings)])

    def _solved(self) -> Predictor:
        if self._predictor is None:
            raise InputError(self.message)
        return self._predictor
