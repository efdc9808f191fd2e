"""What `solve` returns."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from pinnpoint.data.domain import Box
from pinnpoint.numerics import Floats
from pinnpoint.results.prediction import Predictor


@dataclass(frozen=True, eq=False)
class Solution:
    status: str  # "ok" or "not_converged"
    message: str
    method: str
    error: float | None  # estimated: the relative L2 error of the state for which it is largest
    warnings: list[str]
    training: dict[str, Any] | None  # what the networks were like, if there are any
    _predictor: Predictor = field(repr=False)

    @property
    def domain(self) -> Box:
        """Where the solution is known. Its `contains` takes a row of coordinates for each point."""
        return self._predictor.domain

    def predict(self, **coordinates: ArrayLike) -> dict[str, Floats]:
        """The states and derived quantities at some points, whose coordinates broadcast against each other."""
        return self._predictor.states(coordinates, band=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __str__(self) -> str:
        work = ", {patches} patches, {steps} steps".format(**self.training) if self.training else ""
        lines = [f"{self.status}: {self.message}", f"Method: {self.method}{work.replace(' 1 patches', ' 1 patch')}."]
        return "\n".join([*lines, *(f"warning: {text}" for text in self.warnings)])
