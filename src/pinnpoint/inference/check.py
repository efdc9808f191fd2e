"""A check, and the status that follows from a list of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["passed", "failed", "not_assessed"]
Status = Literal["ok", "undetermined", "approximate", "poor_fit", "not_converged"]
STATUSES: tuple[Status, ...] = ("ok", "undetermined", "approximate", "poor_fit", "not_converged")  # from best to worst
MEANINGFUL: tuple[Status, ...] = STATUSES[:3]  # with the others, the numbers mean nothing


@dataclass(frozen=True)
class Check:
    name: str
    outcome: Outcome
    detail: str  # the statistic against its limit and, on a failure, where and what to do
    consequence: Status  # of a failure. The checks of the numerics are those with "not_converged"

    @property
    def status(self) -> Status:
        """The numerics must be shown to be sound. The equations and the unknowns need only not be shown wrong."""
        is_open = self.outcome == "not_assessed" and self.consequence == "not_converged"
        return self.consequence if self.outcome == "failed" or is_open else "ok"


@dataclass(frozen=True)
class Test:
    """A named check that is yet to be made."""

    name: str
    consequence: Status

    def passed(self, detail: str) -> Check:
        return Check(self.name, "passed", detail, self.consequence)

    def failed(self, detail: str) -> Check:
        return Check(self.name, "failed", detail, self.consequence)

    def not_assessed(self, detail: str) -> Check:
        return Check(self.name, "not_assessed", detail, self.consequence)

    def judged(self, is_passed: bool, detail: str, advice: str = "") -> Check:
        return self.passed(detail) if is_passed else self.failed(f"{detail} {advice}".strip())


FINISHED = Test("finished", "not_converged")
# Each method makes these two itself, as only it knows its optimiser and its discretisation.
CONVERGED = Test("converged", "not_converged")
ACCURATE = Test("accurate", "not_converged")


def status_of(checks: Iterable[Check]) -> Status:
    """With no checks, nothing has been earned."""
    return max((check.status for check in checks), key=STATUSES.index, default="not_converged")
