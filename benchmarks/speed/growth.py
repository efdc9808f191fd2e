"""How time and memory grow with the observations, the groups and the patches."""

import json
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.case import Case
from benchmarks.runs import Run
from benchmarks.scoring import Check
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench, Ratio


def observations(bench: Bench) -> Iterator[Ratio]:
    yield from _both("An ODE's rows, 100,000 over 10,000", *(_fit(bench, inputs.spring(n)) for n in (10**5, 10**4)), 12)
    yield from _both("A PDE's points, 50,000 over 5,000", *(_fit(bench, inputs.fisher(n)) for n in (50_000, 5000)), 12)


def groups(bench: Bench) -> Iterator[Ratio]:
    yield from _both("Groups, 300 over 30", *(_fit(bench, inputs.cooling(n)) for n in (300, 30)), 12)


def large_field(bench: Bench) -> Iterator[Ratio]:
    large, small = (_fit(bench, inputs.mosaic(tiles)) for tiles in (10, 1))
    large.checks.append(Check("MB", large.megabytes or 0, 2000))
    yield Ratio("A field on disk, 1e8 values over 1e6", large, small, 3)


def patches(bench: Bench) -> Iterator[Ratio]:
    yield from _both("A step on a chain, 80 patches over 8", _step(80, 1)[0], _step(8, 1)[0], 12)
    yield from _both("A step on a grid, 90 patches over 9", _step(10, 9)[0], _step(3, 3)[0], 20)
    step, share = _step(8, 8)
    products = Run(step.seconds * share, step.megabytes)
    yield Ratio("A step on 64 patches, over its products at the machine's full rate", step, products, 2)


def _both(name: str, large: Run, small: Run, most: float) -> Iterator[Ratio]:
    yield Ratio(f"{name}: time", large, small, most)
    yield Ratio(f"{name}: memory", large, small, 12, "megabytes")


def _fit(bench: Bench, case: Case) -> Run:
    return bench.pinnpoint(bench.written(case), *case.arguments(bench.seed), score=case.score)


def _step(nx: int, ny: int) -> tuple[Run, float]:
    command = [sys.executable, "-m", "benchmarks.speed.step", str(nx), str(ny)]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return Run(found["seconds"], found["megabytes"]), found["share"]
