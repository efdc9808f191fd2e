"""Beside the peers, on the same files."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.case import Case, Unavailable, shared_file
from benchmarks.cases import CASES
from benchmarks.harness import PROTOTYPE
from benchmarks.peers import Peer, peers_for
from benchmarks.runs import Run, measure
from benchmarks.speed.bench import Bench, Ratio


def competition(bench: Bench) -> Iterator[Ratio]:
    case, raw, cache = CASES["competition"], CASES["coexistence-fbpinn"], bench.folder()
    folder = bench.written(case)
    ours, jinns = _ours(bench, case, folder, 1e-6), _peer(bench, case, folder, "jinns")
    yield Ratio("Competition, beside jinns", ours, jinns, 1 / 5)
    yield Ratio("The same, beside DeepXDE", ours, _peer(bench, case, folder, "DeepXDE", 20 * ours.seconds), 1 / 20)
    for state, most in (("cold", 1 / 2), ("warm", 1 / 4)):
        yield Ratio(f"By FBPINN alone, {state}, beside jinns", _ours(bench, raw, folder, 1e-5, cache), jinns, most)


def growth_curves(bench: Bench) -> Iterator[Ratio]:
    folder = bench.written(case := CASES["bacterial-growth"])
    loop = measure(Peer("SciPy", "scipy_growth.py", ()).command(), folder, case.score)
    yield Ratio("72 growth curves, beside SciPy", _ours(bench, case, folder), loop, 1)


def allen_cahn(bench: Bench) -> Iterator[Ratio]:
    for name, title, enough in (("allen-cahn", "clean", 2e-4), ("allen-cahn-noisy", "9% noise", 0)):
        folder = bench.written(case := CASES[name])
        peer = _peer(bench, case, folder, "PySINDy")
        limit = max([enough, *(check.value for check in peer.checks[:1])])
        yield Ratio(
            f"Allen-Cahn, {title}, beside PySINDy", _ours(bench, replace(case, flags=()), folder, limit), peer, 1
        )
    prototype = measure([sys.executable, str(shared_file(bench.shared, PROTOTYPE))], folder, None, cache=bench.folder())
    yield Ratio("By X-PINN, 9% noise, beside the prototype", _ours(bench, case, folder, 0.01), prototype, 1.5)


def forward_burgers(bench: Bench) -> Iterator[Ratio]:
    folder = bench.written(case := CASES["solve-burgers"])
    ours = _ours(bench, case, folder)
    yield Ratio("Forward Burgers, beside DeepXDE", ours, _peer(bench, case, folder, "DeepXDE", 5 * ours.seconds), 1 / 5)


def start_up(bench: Bench) -> Iterator[Ratio]:
    def quickest(runs: Iterator[Run]) -> Run:
        return min(runs, key=lambda run: run.seconds or 0)

    ours = quickest(bench.pinnpoint(bench.scratch, "--help") for _ in range(3))
    yield Ratio(
        "`--help`, beside `import jax`",
        ours,
        quickest(bench.python(bench.scratch, "import jax") for _ in range(3)),
        1 / 2,
    )


def _ours(bench: Bench, case: Case, folder: Path, limit: float | None = None, cache: Path | None = None) -> Run:
    run = bench.pinnpoint(folder, *case.arguments(bench.seed), score=case.score, cache=cache)
    run.checks[:1] = [replace(check, limit=limit or check.limit) for check in run.checks[:1]]
    return run


def _peer(bench: Bench, case: Case, folder: Path, name: str, lost_after: float | None = None) -> Run:
    [peer] = (peer for peer in peers_for(case.name, bench.seed) if peer.name == name)
    try:
        most_seconds = 3600 if bench.is_patient or not lost_after else 1.1 * lost_after
        return measure(peer.command(), folder, case.score, most_seconds, bench.folder())
    except Unavailable as reason:
        return Run(failure=str(reason))
