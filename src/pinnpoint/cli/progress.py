"""Progress on stderr: a bar on a terminal, and a line for each phase in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        phases: set[str] = set()

        def log(text: str) -> None:
            phase = text.partition(":")[0]
            if phase not in phases:
                phases.add(phase)
                print(phase, file=sys.stderr, flush=True)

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
