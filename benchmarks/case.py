"""What a benchmark case is, and how it becomes files."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.random import Generator, default_rng

from benchmarks.scoring import Scorer


class Unavailable(Exception):
    """Something that a case or a peer needs is missing. The message says what."""


def shared_file(shared: Path, name: str) -> Path:
    if not (path := shared / name).is_file():
        raise Unavailable(f"{path} is absent")
    return path


@dataclass(frozen=True)
class Case:
    name: str
    problem: Mapping[str, Any]  # the problem file's keys
    data: Callable[[Generator, Path], bytes]  # the data file, given the random draw and the shared folder
    score: Scorer
    flags: tuple[str, ...] = ()
    budgeted: bool = False  # whether wall time and memory have targets too

    def write(self, folder: Path, seed: int, shared: Path) -> Path:
        """Write the problem file and its data, and return the path of the former."""
        content = self.data(default_rng(seed), shared)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.problem["data"]["file"]).write_bytes(content)
        path = folder / "problem.toml"
        path.write_text(f"# pinnpoint {' '.join(self.arguments(seed))}\n{_toml(self.problem)}")
        return path

    def arguments(self, seed: int) -> list[str]:
        return ["fit", "problem.toml", "--json", "--seed", str(seed), *self.flags]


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
