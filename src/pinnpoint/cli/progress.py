"""Progress on stderr: a bar on a terminal, and in a log a line for each stage and every few seconds."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERVAL = 2.0  # seconds


@contextmanager
def progress_bar() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        stages: set[str] = set()
        last = 0.0

        def log(text: str) -> None:
            nonlocal last
            stage = text.partition(":")[0]
            if stage not in stages or time.monotonic() - last > INTERVAL:
                stages.add(stage)
                last = time.monotonic()
                print(text, file=sys.stderr, flush=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    # The bar pulses, since training stops on evidence and not after a known number of steps.
    columns = TimeElapsedColumn(), BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda text: bar.update(task, description=text)
