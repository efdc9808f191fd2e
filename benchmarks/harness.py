"""Run pinnpoint and its peers on the same files."""

import shutil
import sys
import sysconfig
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Lock

from benchmarks.case import Case, Draw, PerDraw, Unavailable, shared_file
from benchmarks.outcomes import Outcome
from benchmarks.peers import Peer, peers_for
from benchmarks.runs import Run, measure
from benchmarks.scoring import Check, Result, Scorer

PROTOTYPE = "spike/patch_gauss_newton.py"
MOST_TIMES_PROTOTYPE = 5
MOST_MEGABYTES = 2000
MOST_TIMES_TRUE_FORM, FREE_SECONDS = 3, 30  # a discovery may take the longer of the two
INSTALLING = Lock()  # concurrent cases share each peer's environment


@dataclass(frozen=True)
class Setup:
    command: str
    seeds: range
    shared: Path
    with_peers: bool
    is_timed: bool  # concurrent cases slow each other, so their time targets are not judged


def installed_command() -> str | None:
    """The command beside this interpreter, so that its environment need not be active, or else on the PATH."""
    return shutil.which("pinnpoint", path=sysconfig.get_path("scripts")) or shutil.which("pinnpoint")


def run_case(case: Case, setup: Setup) -> Outcome:
    outcome = Outcome(case.name, family=case.family, by_median=case.by_median)
    for seed in setup.seeds:
        with TemporaryDirectory() as scratch:
            try:
                folder = case.write(Path(scratch), seed, setup.shared).parent
                score = _scorer(case, seed, setup)
            except Unavailable as reason:
                return Outcome(case.name, skipped=str(reason), family=case.family)
            except ArithmeticError as reason:
                outcome.runs.append(Run(failure=f"no reference: {reason}"))
                continue
            outcome.runs.append(measure([setup.command, *case.arguments(seed)], folder, score))
            if case.true_form and setup.is_timed:
                outcome.runs[-1].pace = _pace(outcome.runs[-1], case.true_form, seed, setup)
            for peer in peers_for(case.name, seed) if setup.with_peers else ():
                outcome.peers.setdefault(peer.name, []).append(_run_peer(peer, score, folder))
    if case.share_of_peer:
        _aim_at_peer(outcome, case.share_of_peer)
    if case.budgeted:
        reference = _time_prototype(setup.shared) if setup.with_peers and setup.is_timed else None
        if reference:
            outcome.peers["prototype"] = [reference]
        for run in outcome.runs:
            run.checks += _budget(run, reference)
    return outcome


def _scorer(case: Case, seed: int, setup: Setup) -> Scorer:
    def fit(other: Case) -> Result:
        results: list[Result] = []
        run = _run_aside(other, seed, setup, lambda result: results.append(result) or [])
        if run.failure:
            raise ArithmeticError(f"{other.name}: {run.failure}")
        return results[0]

    return case.score.scorer(Draw(seed, setup.shared, fit)) if isinstance(case.score, PerDraw) else case.score


def _run_aside(case: Case, seed: int, setup: Setup, score: Scorer | None) -> Run:
    """A run that another case is compared with."""
    with TemporaryDirectory() as scratch:
        folder = case.write(Path(scratch), seed, setup.shared).parent
        return measure([setup.command, *case.arguments(seed)], folder, score)


def _pace(run: Run, true_form: Case, seed: int, setup: Setup) -> float | None:
    if run.failure or run.seconds is None:
        return None
    # The true form is fitted only where its time can change the verdict.
    reference = _run_aside(true_form, seed, setup, None).seconds if run.seconds > FREE_SECONDS else None
    return run.seconds / max(FREE_SECONDS, MOST_TIMES_TRUE_FORM * (reference or 0))


def _aim_at_peer(outcome: Outcome, share: float) -> None:
    """The peer's median error replaces the recorded one that the case's target came from."""
    if errors := [run.checks[0].value for runs in outcome.peers.values() for run in runs if run.checks]:
        for run in outcome.runs:
            run.checks[:1] = [replace(check, limit=share * median(errors)) for check in run.checks[:1]]


def _run_peer(peer: Peer, score: Scorer, folder: Path) -> Run:
    try:
        with INSTALLING:
            command = peer.command()
    except Unavailable as reason:
        return Run(failure=str(reason))
    return measure(command, folder, score)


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
