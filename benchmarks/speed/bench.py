"""Whole processes, each with a compilation cache that is empty unless it is said to be warm."""

import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.case import Case
from benchmarks.runs import STOPPED, Run, measure
from benchmarks.scoring import Scorer


@dataclass(frozen=True)
class Bench:
    command: str
    scratch: Path
    shared: Path
    seed: int
    is_patient: bool  # whether a peer may finish once it has clearly lost

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def written(self, case: Case) -> Path:
        return case.write(self.folder(), self.seed, self.shared).parent

    def pinnpoint(self, folder: Path, *arguments: str, score: Scorer | None = None, cache: Path | None = None) -> Run:
        return measure([self.command, *arguments], folder, score, cache=cache or self.folder())

    def python(self, folder: Path, code: str, score: Scorer | None = None) -> Run:
        return measure([sys.executable, "-c", code], folder, score, cache=self.folder())


@dataclass(frozen=True)
class Ratio:
    """A target for one figure over another."""

    name: str
    ours: Run
    other: Run
    most: float
    figure: str = "seconds"

    @property
    def value(self) -> float:
        return (getattr(self.ours, self.figure) or float("inf")) / (getattr(self.other, self.figure) or 1e-300)

    @property
    def passed(self) -> bool:
        return self.ours.passed and self.other.failure in ("", STOPPED) and self.value <= self.most

    def __str__(self) -> str:
        bound = "under " * (self.other.failure == STOPPED)
        cells = self.name, describe(self.ours), describe(self.other), f"{bound}{self.value:.2g}", f"{self.most:.2g}"
        return row(*cells, "pass" if self.passed else "MISS")


def describe(run: Run) -> str:
    figures = [f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"] if run.seconds else []
    return ", ".join(
        [*figures, *(f"error {check.value:.1e}" for check in run.checks[:1]), *filter(None, [run.failure])]
    )


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
