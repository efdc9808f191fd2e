"""The `pinnpoint` command."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from pinnpoint import examples
from pinnpoint.cli.progress import progress_bar
from pinnpoint.errors import InputError

_KEEPING = "To keep a result, run: pinnpoint fit PROBLEM.toml --json > result.json"
_ANY_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    help="Parameters and missing terms of ODEs and PDEs, from noisy data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def fit(
    problem: Annotated[Path | None, typer.Argument(help="A problem file.", metavar="[PROBLEM.toml]")] = None,
    equation: Annotated[list[str] | None, typer.Option("--equation", "-e", help="An equation; repeatable.")] = None,
    condition: Annotated[list[str] | None, typer.Option("--condition", "-c", help="A condition; repeatable.")] = None,
    data: Annotated[Path | None, typer.Option(help="The data file.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="Where a name is measured, as t=day; repeatable.")] = None,
    method: Annotated[str | None, typer.Option(help="auto (the default), pinn, fbpinn or xpinn.")] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Report what the networks found, with no classical finish.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same answer.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")] = False,
    out: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Estimate the parameters, and find a formula for each unknown function.

    Exits 0 for ok and undetermined, 1 for poor_fit and not_converged, and 2 for bad input.
    """
    with _explained():
        if out is not None:
            raise InputError(f"--out is not supported. {_KEEPING}")
        if (problem is None) == (not equation):
            raise InputError('Give either a problem file or equations with -e, as in -e "u_t = -k*u" --data decay.csv.')
        if problem and (condition or column):
            raise InputError("-c and --column go with -e. Put conditions and columns in the problem file.")
        if equation and not data:
            raise InputError("Name the data file with --data.")
        from pinnpoint.workflow.api import prepare, run

        study = prepare(
            problem or equation or [], data, conditions=condition or None, columns=_columns(column), method=method
        )
        from pinnpoint.results.table import describe_reading

        typer.echo(
            "\n".join([describe_reading(study.reading), *(f"warning: {w}" for w in study.warnings), ""]), err=True
        )
        with progress_bar() as progress:
            result = run(study, raw, seed, progress)
    typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result))
    raise typer.Exit(0 if result.status in ("ok", "undetermined") else 1)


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


@app.command(hidden=True, context_settings=_ANY_ARGUMENTS)
def solve() -> None:
    """Not supported."""
    with _explained():
        raise InputError("solve is not supported: pinnpoint fits equations to data. See: pinnpoint fit --help")


@app.command(hidden=True, context_settings=_ANY_ARGUMENTS)
def show() -> None:
    """Not supported."""
    with _explained():
        raise InputError(f"show is not supported. {_KEEPING}")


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
