"""One problem to fit, in whichever process, and what a checkpoint keeps of it."""

import hashlib
import json
import logging
import math
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pinnpoint.engine.judging import conclude
from pinnpoint.errors import InputError
from pinnpoint.files import UNREADABLE, packed, unpacked, write_atomically
from pinnpoint.halting import halted, interrupted, time_limited
from pinnpoint.inference.check import CONVERGED, FINISHED
from pinnpoint.optimise.journal import journal_in
from pinnpoint.problem.problem import Problem
from pinnpoint.results.building import as_result, failure
from pinnpoint.results.result import Result
from pinnpoint.results.saved.schema import versions

log = logging.getLogger(__name__)

# A fit sets the whole process's warning filters and BLAS threads, so an executor's threads must take turns.
_turn = threading.RLock()


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem | InputError
    keys: dict[str, Any]  # as given
    raw: bool
    seed: int
    deadline: float = math.inf  # as `time.time()` reads it
    is_one_of_many: bool = False

    def fit(self, progress: Callable[[str], None], checkpoint: Path | None) -> Result:
        if isinstance(self.problem, InputError):
            return failure(CONVERGED.failed(str(self.problem)))
        with _turn, time_limited(self.deadline), journal_in(checkpoint and checkpoint / self._name):
            if halted() and self.is_one_of_many:
                return unfitted()
            try:
                result = as_result(conclude(self.problem, self.raw, self.seed, progress))
            except Exception as error:
                if not self.is_one_of_many:
                    raise
                log.debug("One of the fits failed.", exc_info=True)
                cause = str(error) if isinstance(error, InputError) else f"The fit failed with {error!r}."
                return failure(CONVERGED.failed(cause))
        return replace(result, interrupted=interrupted() and not result._is_finished)

    def recall(self, checkpoint: Path) -> Result | None:
        from pinnpoint.results.saved.reading import restore

        with suppress(*UNREADABLE):
            arrays = unpacked(checkpoint / f"{self._name}.npz")
            return restore(json.loads(arrays["summary"].tobytes()), arrays, Result)
        return None

    def keep(self, checkpoint: Path, result: Result) -> None:
        """The finished fit takes the place of its journal."""
        from pinnpoint.results.saved.writing import archive

        if not result._is_finished or not any(r._predictor for r in (result, *result.groups)):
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
                every = [*experiment.series, *(s for tile in experiment.elsewhere for s in tile)]
                arrays = [array for series in every for array in series.arrays.values()]
                arrays += [a for profile in experiment.profiles.values() for a in (profile.nodes, profile.values)]
                names = [*(series.name for series in experiment.series), *experiment.profiles]
                digest.update(repr((experiment.label, names, [array.shape for array in arrays])).encode())
                for array in arrays:
                    digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:24]


def unfitted() -> Result:
    cause = "The run was interrupted" if interrupted() else "The time limit was reached"
    return replace(failure(FINISHED.failed(f"{cause} before this was fitted.")), interrupted=interrupted())
