"""Where fits run: in this process, in workers beside it, or on an executor. Who fits one cannot change its answer."""

import signal
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pinnpoint.engine.task import Task, unfitted
from pinnpoint.errors import InputError
from pinnpoint.halting import GRACE, halted, interruptible, time_limited
from pinnpoint.results.result import Result
from pinnpoint.threads import CORES

WORTH_WORKERS = 3.0  # seconds of work left
POLL = 0.2  # seconds between looks at whether Ctrl-C was pressed

Finish = Callable[[Task, Result], None]


def fit_all(
    tasks: Sequence[Task], progress: Callable[[str], None], executor: Executor | None, checkpoint: Path | None
) -> list[Result]:
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError("executor must be a concurrent.futures executor. For Dask, pass client.get_executor().")
    results = {task: result for task in tasks if checkpoint and (result := task.recall(checkpoint))}
    if results:
        progress(f"Resuming with {len(results)} of {len(tasks)} fits done")
    waiting = deque(task for task in tasks if task not in results)

    def finish(task: Task, result: Result) -> None:
        results[task] = result
        if checkpoint:
            task.keep(checkpoint, result)
        if len(tasks) > 1:
            values = (f"{name} = {found.value:.4g}" for name, found in result.parameters.items() if found.value)
            progress(
                ", ".join([f"Fitting: {len(results)} of {len(tasks)}", f"the last {result.status}", *islice(values, 6)])
            )

    # At the time limit each fit stops by itself, and is given a little longer to hand on what it has.
    with interruptible(), time_limited(max((task.deadline for task in tasks), default=0) + 2 * GRACE):
        if executor is not None:
            _on_executor(waiting, finish, executor)
        elif len(tasks) > 1:
            _on_this_machine(waiting, finish, checkpoint)
        elif waiting:
            finish(tasks[0], tasks[0].fit(progress, checkpoint))
        return [results.get(task) or unfitted() for task in tasks]


def _fit_quietly(task: Task, checkpoint: Path | None = None) -> Result:
    return replace(task.fit(lambda _: None, checkpoint), _optimum=None)


def _on_executor(waiting: deque[Task], finish: Finish, executor: Executor) -> None:
    pending = {executor.submit(_fit_quietly, task): task for task in waiting}
    try:
        while pending and not halted():
            for future in wait(pending, POLL, "FIRST_COMPLETED").done:
                # Ctrl-C also reaches any workers that share this terminal.
                if not (halted() and future.exception()):
                    finish(pending.pop(future), future.result())
    finally:
        for future in pending:
            future.cancel()


def _on_this_machine(waiting: deque[Task], finish: Finish, checkpoint: Path | None) -> None:
    """This process starts at once, and is joined by workers if the first fit shows that they will pay."""

    def work(fit: Callable[[Task, Path | None], Result], most: int) -> Result | None:
        result = None
        for _ in range(most):
            try:
                task = waiting.popleft()
            except IndexError:
                break
            if not halted():
                result = fit(task, checkpoint)
                finish(task, result)
        return result

    started = time.perf_counter()
    first = work(_fit_quietly, 1)
    # Networks use every core already, and a worker takes about a second to start.
    is_long = (time.perf_counter() - started) * len(waiting) > WORTH_WORKERS and not (first and first.training)
    if is_long and not halted() and (helpers := min(CORES - 1, len(waiting) - 1)) > 0:
        from loky import ProcessPoolExecutor  # unlike the standard pool, it never runs the user's script again

        processes = ProcessPoolExecutor(helpers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
        with ThreadPoolExecutor(helpers) as threads:
            remote = [
                threads.submit(work, lambda *task: processes.submit(_fit_quietly, *task).result(), len(waiting))
                for _ in range(helpers)
            ]
            try:
                work(_fit_quietly, len(waiting))
                while not halted() and wait(remote, POLL).not_done:
                    pass
            finally:
                waiting.clear()
                processes.shutdown(kill_workers=True)
        for future in () if halted() else remote:
            future.result()
    work(_fit_quietly, len(waiting))
