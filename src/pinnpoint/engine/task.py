"""One problem to fit, in whichever process, and what a checkpoint keeps of it."""

import hashlib
import json
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pinnpoint.engine.conclusion import INTERRUPTED
from pinnpoint.engine.plan import fit_problem
from pinnpoint.errors import InputError
from pinnpoint.files import UNREADABLE, packed, unpacked, write_atomically
from pinnpoint.methods.contract import Progress
from pinnpoint.optimise.halting import halted
from pinnpoint.optimise.journal import journal_in
from pinnpoint.problem.problem import Problem
from pinnpoint.results.result import Result
from pinnpoint.results.saved.schema import versions

UNFITTED = Result("not_converged", "The run was interrupted before this was fitted.", interrupted=True)

# A fit sets the whole process's warning filters and BLAS threads, so an executor's threads must take turns.
_turn = threading.RLock()


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem | InputError
    keys: dict[str, Any]  # as given
    raw: bool
    seed: int

    def fit(self, progress: Progress, checkpoint: Path | None) -> Result:
        if isinstance(self.problem, InputError):
            return Result("not_converged", str(self.problem), warnings=[str(self.problem)])
        with _turn, journal_in(checkpoint and checkpoint / self._name):
            result = fit_problem(self.problem, self.raw, self.seed, progress)
        if halted() and result.status == "not_converged":
            return replace(result if result.message == INTERRUPTED else UNFITTED, interrupted=True)
        return result

    def recall(self, checkpoint: Path) -> Result | None:
        from pinnpoint.results.saved.reading import restore

        with suppress(*UNREADABLE):
            arrays = unpacked(checkpoint / f"{self._name}.npz")
            return restore(json.loads(arrays["summary"].tobytes()), arrays)
        return None

    def keep(self, checkpoint: Path, result: Result) -> None:
        """The finished fit takes the place of its journal."""
        from pinnpoint.results.saved.writing import archive

        if result.interrupted or isinstance(self.problem, InputError):
            return
        summary = np.frombuffer(json.dumps(result.to_dict()).encode(), np.uint8)
        with suppress(OSError):  # a full disk must not end the run
            write_atomically(checkpoint / f"{self._name}.npz", packed({**archive(result), "summary": summary}))
            shutil.rmtree(checkpoint / self._name)

    @cached_property
    def _name(self) -> str:
        """A digest of all that decides the answer."""
        digest = hashlib.sha256(repr((self.keys, self.raw, self.seed, versions())).encode())
        if isinstance(self.problem, Problem):
            digest.update(repr((self.problem.model.constants, self.problem.given, self.problem.warnings)).encode())
            for experiment in self.problem.experiments:
                arrays = [a for s in experiment.series for a in (s.points, s.values, s.deviations) if a is not None]
                arrays += [a for profile in experiment.profiles.values() for a in (profile.nodes, profile.values)]
                names = [*(series.name for series in experiment.series), *experiment.profiles]
                digest.update(repr((experiment.label, names, [array.shape for array in arrays])).encode())
                for array in arrays:
                    digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:24]
