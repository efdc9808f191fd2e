"""One measured and scored run of a whole process."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scoring import Check, Scorer

STOPWATCH = Path(__file__).with_name("stopwatch.py")
STOPPED = "stopped unfinished"


@dataclass
class Run:
    seconds: float | None = None
    megabytes: float | None = None
    checks: list[Check] = field(default_factory=list)
    status: str = ""  # the result's own verdict on itself
    failure: str = ""  # why there is nothing to score
    pace: float | None = None  # a discovery's time, over the time that it is allowed

    @property
    def passed(self) -> bool:
        return not self.failure and all(check.passed for check in self.checks)


def measure(
    command: Sequence[str], folder: Path, score: Scorer | None, most_seconds: float = 3600, cache: Path | None = None
) -> Run:
    """Run `command` in `folder`, and score the JSON that it prints. Without `score` it is only timed.

    With `cache`, that folder is the user's cache, and JAX has no other.
    """
    environment = dict(os.environ)
    if cache:
        environment |= {"XDG_CACHE_HOME": str(cache)}
        environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    with TemporaryDirectory() as scratch:
        record = Path(scratch, "record.json")
        timed = [sys.executable, "-S", str(STOPWATCH), str(record), str(most_seconds), *command]
        done = subprocess.run(timed, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
        last_words = done.stderr.strip().rpartition("\n")[2]
        if not record.exists():
            return Run(failure=f"did not start: {last_words}")
        code, seconds, megabytes = json.loads(record.read_text())

    run = Run(seconds, megabytes)
    if seconds >= most_seconds:
        run.failure = STOPPED
    elif code and not (score and done.stdout.strip()):  # a poor fit exits with 1, and still prints its result
        run.failure = f"exit status {code}: {last_words}"
    elif score:
        try:
            result = json.loads(done.stdout) | {"exit status": code, "folder": folder}
            run.checks, run.status = score(result), result.get("status", "")
        except (KeyError, NameError, TypeError, ValueError) as error:
            run.failure = f"unreadable result: {type(error).__name__}: {error}"
    return run
