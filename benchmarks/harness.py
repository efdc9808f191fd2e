"""Run pinnpoint and its peers on the same files."""

import shutil
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.case import Case, Unavailable, shared_file
from benchmarks.peers import Peer, peers_for
from benchmarks.runs import Run, measure
from benchmarks.scoring import Check

PROTOTYPE = "spike/patch_gauss_newton.py"
MOST_TIMES_PROTOTYPE = 5
MOST_MEGABYTES = 2000


@dataclass
class Outcome:
    """A case's runs, one for each seed."""

    case: str
    runs: list[Run] = field(default_factory=list)
    peers: dict[str, list[Run]] = field(default_factory=dict)
    skipped: str = ""


def installed_command() -> str | None:
    """The command beside this interpreter, so that its environment need not be active, or else on the PATH."""
    return shutil.which("pinnpoint", path=sysconfig.get_path("scripts")) or shutil.which("pinnpoint")


def run_case(case: Case, command: str, seeds: Iterable[int], shared: Path, with_peers: bool) -> Outcome:
    outcome = Outcome(case.name)
    for seed in seeds:
        with TemporaryDirectory() as scratch:
            try:
                folder = case.write(Path(scratch), seed, shared).parent
            except Unavailable as reason:
                return Outcome(case.name, skipped=str(reason))
            outcome.runs.append(measure([command, *case.arguments(seed)], folder, case.score))
            for peer in peers_for(case.name, seed) if with_peers else ():
                outcome.peers.setdefault(peer.name, []).append(_run_peer(peer, case, folder))
    if case.budgeted:
        reference = _time_prototype(shared) if with_peers else None
        if reference:
            outcome.peers["prototype"] = [reference]
        for run in outcome.runs:
            run.checks += _budget(run, reference)
    return outcome


def _run_peer(peer: Peer, case: Case, folder: Path) -> Run:
    try:
        return measure(peer.command(), folder, case.score)
    except Unavailable as reason:
        return Run(failure=str(reason))


@cache
def _time_prototype(shared: Path) -> Run:
    """The hand-tuned prototype makes its own data and takes a fixed number of steps, so one run serves every case."""
    try:
        return measure([sys.executable, str(shared_file(shared, PROTOTYPE))], shared, None)
    except Unavailable as reason:
        return Run(failure=f"skipped: {reason}")


def _budget(run: Run, reference: Run | None) -> list[Check]:
    if run.failure or run.seconds is None or run.megabytes is None:
        return []
    checks = [Check("MB", run.megabytes, MOST_MEGABYTES)]
    if reference and reference.seconds and not reference.failure:
        checks.append(Check("time / prototype's", run.seconds / reference.seconds, MOST_TIMES_PROTOTYPE))
    return checks
