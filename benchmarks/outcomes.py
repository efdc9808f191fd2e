"""Whether a case, or a family of cases, met its targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.case import Family
from benchmarks.runs import Run


@dataclass
class Outcome:
    """A case's runs, one for each seed."""

    case: str
    runs: list[Run] = field(default_factory=list)
    peers: dict[str, list[Run]] = field(default_factory=dict)
    skipped: str = ""
    family: Family | None = None
    by_median: bool = False

    @property
    def passed(self) -> bool:
        if not self.by_median:
            return all(run.passed for run in self.runs)
        # A median is within its limit when most values are. A run that failed counts against every check.
        names = {check.name for run in self.runs for check in run.checks}
        counts = [sum(c.passed for run in self.runs for c in run.checks if c.name == name) for name in names]
        return 2 * min(counts, default=0) > len(self.runs)

    @property
    def pace(self) -> float:
        return median([run.pace for run in self.runs if run.pace is not None] or [0])

    @property
    def failed(self) -> bool:
        """A family excuses a member's wrong answer, but not its time."""
        return self.pace > 1 or not (self.skipped or self.family or self.passed)


@dataclass(frozen=True)
class Tally:
    family: Family
    passes: int
    ran: int

    @property
    def failed(self) -> bool:
        """Part of a family fails only if the rest could not make up for it."""
        return self.ran - self.passes > self.family.size - self.family.needed


def tallies(outcomes: Sequence[Outcome]) -> list[Tally]:
    families: dict[Family, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.family and not outcome.skipped:
            families.setdefault(outcome.family, []).append(outcome)
    return [Tally(family, _passes(members), len(members)) for family, members in families.items()]


def _passes(members: Sequence[Outcome]) -> int:
    """How many members pass on their medians, or else on the family's worst seed."""
    if members[0].by_median:
        return sum(member.passed for member in members)
    return min(sum(run.passed for run in runs) for runs in zip(*(member.runs for member in members), strict=True))
