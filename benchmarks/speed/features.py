"""Every feature through the command and through Python, on a small and a large input."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.case import Case
from benchmarks.runs import Run
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench, describe, row
from pinnpoint.examples.datasets import as_csv

FIT = "import json, numpy, pinnpoint; result = pinnpoint.fit('problem.toml'); print(json.dumps(result.to_dict()))"
FORWARD = {
    "Forward ODE": 'equations = ["u_tt = -sin(u)"]\nconditions = ["u(0) = 2", "u_t(0) = 0"]\n[domain]\nt = [0, 1]',
    "Forward PDE, steady": 'equations = ["lap(u) = u^3 - 1"]\nconditions = ["u(boundary) = x*y"]\n'
    "[domain]\nx = [0, 1]\ny = [0, 1]",
}


@dataclass(frozen=True)
class Timing:
    name: str
    command: Run | None
    python: Run

    @property
    def passed(self) -> bool:
        return all(run.passed for run in (self.command, self.python) if run)

    def __str__(self) -> str:
        command = describe(self.command) if self.command else "none"
        return row(self.name, command, describe(self.python), "pass" if self.passed else "MISS")


def fits(bench: Bench) -> Iterator[Timing]:
    yield _fit(bench, "Parameters of an ODE, 100 rows", inputs.spring(100))
    yield _fit(bench, "The same, from a CSV of a million rows", inputs.spring(10**6))
    yield _fit(bench, "Parameters of a PDE, 2,000 scattered points", inputs.fisher(2000))
    yield _fit(bench, "A formula in an ODE, 300 rows", inputs.spring_law(300))
    yield _fit(bench, "A formula in a PDE, a million values", inputs.mosaic(1))
    yield _fit(bench, "100 groups", inputs.cooling(100))


def solves(bench: Bench) -> Iterator[Timing]:
    for (name, text), axes, count in zip(FORWARD.items(), ("t", "xy"), (100, 100_000), strict=True):
        folder, rng = bench.folder(), np.random.default_rng(bench.seed)
        (folder / "problem.toml").write_text(text)
        (folder / "at.csv").write_bytes(as_csv({axis: rng.random(count) for axis in axes}))
        command = bench.pinnpoint(folder, "solve", "problem.toml", "--at", "at.csv", "--out", "values.csv")
        points = f"dict(zip({axes!r}, numpy.random.default_rng(0).random(({len(axes)}, {count}))))"
        python = bench.python(folder, f"import numpy, pinnpoint; pinnpoint.solve('problem.toml').predict(**{points})")
        yield Timing(f"{name}, at {count:,} points", command, python)


def saved_results(bench: Bench) -> Iterator[Timing]:
    for name, case, points in (
        ("an ODE", inputs.spring(100), "t=numpy.linspace(0, 15, 100)"),
        (
            "a million values",
            inputs.mosaic(1),
            "t=3, x=numpy.linspace(0, 49, 300)[:, None], y=numpy.linspace(0, 49, 300)",
        ),
    ):
        folder = bench.written(case)
        saving = bench.pinnpoint(folder, "fit", "problem.toml", "--out", "out")
        yield Timing(f"Fit, save and report {name}", saving, bench.python(folder, f"{FIT}; result.save('again')"))
        load = "import numpy, pinnpoint; result = pinnpoint.load('out')"
        yield Timing("Open it", bench.pinnpoint(folder, "show", "out"), bench.python(folder, load))
        yield Timing(
            "Open it and predict with bands", None, bench.python(folder, f"{load}; result.predict(band=True, {points})")
        )


def _fit(bench: Bench, name: str, case: Case) -> Timing:
    folder = bench.written(case)
    command = bench.pinnpoint(folder, "fit", "problem.toml", "--json", score=case.score)
    return Timing(name, command, bench.python(folder, FIT, case.score))
