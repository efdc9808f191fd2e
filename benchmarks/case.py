"""What a benchmark case is, and how it becomes files."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.random import Generator, default_rng

from benchmarks.scoring import Result, Scorer


class Unavailable(Exception):
    """Something that a case or a peer needs is missing. The message says what."""


def shared_file(shared: Path, name: str) -> Path:
    if not (path := shared / name).is_file():
        raise Unavailable(f"{path} is absent")
    return path


Keys = Mapping[str, Any]

POINTS, VALUES = "points.csv", "values.csv"  # what solve reads and writes


@dataclass(frozen=True)
class Family:
    """Cases that are judged together, by how many of them pass."""

    name: str
    needed: int
    size: int


@dataclass(frozen=True)
class Draw:
    """What a reference answer may depend on."""

    seed: int
    shared: Path
    fit: Callable[["Case"], Result]  # the command's result for another case, with the same seed

    def rng(self) -> Generator:
        """A generator that repeats the case's own data."""
        return default_rng(self.seed)


@dataclass(frozen=True)
class PerDraw:
    """A scorer whose reference is worked out anew for each draw."""

    scorer: Callable[[Draw], Scorer]


@dataclass(frozen=True)
class Case:
    name: str
    problem: Keys | Callable[[Path], Keys]  # the problem file's keys, or how to read them from the shared folder
    data: Callable[[Generator, Path], bytes]  # the data file, given the random draw and the shared folder
    score: Scorer | PerDraw
    flags: tuple[str, ...] = ()
    budgeted: bool = False  # whether wall time and memory have targets too
    family: Family | None = None
    by_median: bool = False  # whether the median over the seeds is judged, and not every seed
    share_of_peer: float | None = None  # where a peer runs too, the error's target is this share of the peer's
    true_form: "Case | None" = None  # the fit of known terms that a discovery's time is compared with
    verb: str = "fit"  # for "solve", the data file holds the points

    def discovering(self, true_equations: list[str]) -> "Case":
        """This case as a discovery: judged on the median, and timed against a fit of the true equations."""
        true_form = replace(self, problem={**self.problem, "equations": true_equations})
        return replace(self, by_median=True, true_form=true_form)

    def write(self, folder: Path, seed: int, shared: Path) -> Path:
        """Write the problem file and its data, and return the path of the former."""
        content = self.data(default_rng(seed), shared)
        problem = self.problem(shared) if callable(self.problem) else self.problem
        folder.mkdir(parents=True, exist_ok=True)
        (folder / (POINTS if self.verb == "solve" else problem["data"]["file"])).write_bytes(content)
        path = folder / "problem.toml"
        path.write_text(f"# pinnpoint {' '.join(self.arguments(seed))}\n{_toml(problem)}")
        return path

    def arguments(self, seed: int) -> list[str]:
        files = ["--at", POINTS, "--out", VALUES] * (self.verb == "solve")
        return [self.verb, "problem.toml", *files, "--json", "--seed", str(seed), *self.flags]


def _toml(problem: Mapping[str, Any]) -> str:
    tables = {key: value for key, value in problem.items() if isinstance(value, Mapping)}
    lines = _assignments({key: value for key, value in problem.items() if key not in tables})
    for name, table in tables.items():
        lines += ["", f"[{name}]", *_assignments(table)]
    return "\n".join(lines) + "\n"


def _assignments(table: Mapping[str, Any]) -> list[str]:
    def written(value: Any) -> str:
        return f"{{ {', '.join(_assignments(value))} }}" if isinstance(value, Mapping) else json.dumps(value)

    return [f"{key} = {written(value)}" for key, value in table.items()]
