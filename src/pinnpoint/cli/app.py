"""The `pinnpoint` command."""

import json
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pinnpoint import examples
from pinnpoint.cli.progress import progress_bar
from pinnpoint.errors import InputError
from pinnpoint.inference.check import MEANINGFUL
from pinnpoint.methods.registry import METHODS

if TYPE_CHECKING:
    from pinnpoint.results.result import Result
    from pinnpoint.results.solution import Solution

_AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
_Method = Annotated[str | None, typer.Option(help=f"auto (the default), {', '.join(METHODS)}.")]
_TimeLimit = Annotated[float | None, typer.Option(metavar="SECONDS", help="Then give the best answer so far.")]
_Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same answer.")]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"pinnpoint {version('pinnpoint')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Parameters and missing terms of ODEs and PDEs, from noisy data."""


@app.command()
def fit(
    problem: Annotated[Path | None, typer.Argument(help="A problem file.", metavar="[PROBLEM.toml]")] = None,
    equation: Annotated[list[str] | None, typer.Option("--equation", "-e", help="An equation; repeatable.")] = None,
    condition: Annotated[list[str] | None, typer.Option("--condition", "-c", help="A condition; repeatable.")] = None,
    data: Annotated[Path | None, typer.Option(help="The data file.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="Where a name is measured, as t=day; repeatable.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    method: _Method = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Report what the networks found, with no classical finish.")
    ] = False,
    seed: _Seed = 0,
    time_limit: _TimeLimit = None,
    as_json: _AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the result and its report here. A rerun resumes.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit the groups on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Estimate the parameters, and find a formula for each unknown function.

    Exits 0 for ok, undetermined and approximate, 1 for poor_fit and not_converged, and 2 for bad input.
    """
    with _explained():
        if (problem is None) == (not equation):
            raise InputError('Give either a problem file or equations with -e, as in -e "u_t = -k*u" --data decay.csv.')
        if problem and (condition or column):
            raise InputError("-c and --column go with -e. Put conditions and columns in the problem file.")
        if equation and not data:
            raise InputError("Name the data file with --data.")
        started = time.time()
        from pinnpoint.api.fitting import request, run
        from pinnpoint.api.keywords import deadline_after
        from pinnpoint.results.saved.folder import claim

        deadline = deadline_after(time_limit, started)
        keys = {"conditions": condition or None, "columns": _columns(column), "sheet": sheet, "method": method}
        wanted = request(problem or equation or [], data, raw=raw, seed=seed, **keys)
        checkpoint = None if out is None else claim(out)
        from pinnpoint.cli.cluster import executor_at
        from pinnpoint.results.table import describe_reading

        study = wanted.study
        typer.echo(
            "\n".join([describe_reading(study.reading), *(f"warning: {w}" for w in study.warnings), ""]), err=True
        )
        with executor_at(scheduler) as executor, progress_bar() as progress:
            [result] = run([wanted], progress, executor, checkpoint, deadline)
        # Each of the two survives the other's failure: a closed pipe, or a full disk.
        try:
            _print(result, as_json)
        finally:
            if out is not None:
                result.save(out)
                resuming = "" if result._is_finished else " The same command carries on from here."
                typer.echo(f"Saved in {out}. The report is {out / 'report.html'}.{resuming}", err=True)
    raise _exit_for(result)


@app.command()
def solve(
    problem: Annotated[
        Path, typer.Argument(help="A problem file in which nothing is unknown.", metavar="PROBLEM.toml")
    ],
    at: Annotated[Path, typer.Option(metavar="POINTS.csv", help="A table with a column for each coordinate.")],
    out: Annotated[Path, typer.Option(metavar="VALUES.csv", help="Write the points here, with the states at each.")],
    method: _Method = None,
    raw: Annotated[bool, typer.Option("--raw", help="Solve by networks, even where an integrator could.")] = False,
    seed: _Seed = 0,
    time_limit: _TimeLimit = None,
    as_json: _AsJson = False,
) -> None:
    """Solve the equations, and estimate the error.

    Exits 0 for ok, 1 for not_converged, and 2 for bad input.
    """
    started = time.time()
    from pinnpoint.api.keywords import deadline_after
    from pinnpoint.cli.solving import solve_to_file

    with _explained():
        solution = solve_to_file(problem, at, out, method, raw, seed, deadline_after(time_limit, started))
    _print(solution, as_json)
    raise _exit_for(solution)


@app.command()
def show(
    folder: Annotated[Path, typer.Argument(help="A folder that fit --out wrote.", metavar="DIR")],
    as_json: _AsJson = False,
) -> None:
    """Print a saved result. Exits as the fit did."""
    from pinnpoint.results.result import load

    with _explained():
        result = load(folder)
    _print(result, as_json)
    raise _exit_for(result)


@app.command()
def example(
    name: Annotated[str | None, typer.Argument(help="Leave it out for a list.")] = None,
    folder: Annotated[Path | None, typer.Argument(help="Where to write; by default a folder of that name.")] = None,
) -> None:
    """Write an example's problem file and its data."""
    if name is None:
        typer.echo("\n".join(f"{key:<14} {entry.summary}" for key, entry in examples.EXAMPLES.items()))
        return
    with _explained():
        path = examples.write(name, folder or Path(name))
    typer.echo(f"Wrote {path}. Fit it with:\n  pinnpoint fit {shlex.quote(str(path))}")


def _print(result: "Result | Solution", as_json: bool) -> None:
    typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result))


def _exit_for(result: "Result | Solution") -> typer.Exit:
    return typer.Exit(0 if result.status in MEANINGFUL else 1)


def _columns(pairs: list[str] | None) -> dict[str, Any] | None:
    """A number is a position, and a name given again adds a replicate."""
    found: dict[str, list[str | int]] = {}
    for pair in pairs or ():
        name, _, key = (part.strip() for part in pair.partition("="))
        if not name or not key:
            raise InputError(f"--column takes a name and its column, as in t=day, not '{pair}'.")
        found.setdefault(name, []).append(int(key) if key.isdecimal() and len(key) < 10 else key)
    return {name: keys if keys[1:] else keys[0] for name, keys in found.items()} or None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        typer.echo(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    except MemoryError:
        typer.echo("error: There is not enough memory. Use less data: narrow [domain] or where.", file=sys.stderr)
        raise typer.Exit(2) from None
