"""A result as text for a terminal."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from pinnpoint.inference.check import STATUSES, Status
from pinnpoint.inference.findings import Value
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.problem.problem import describe_label
from pinnpoint.problem.settings import NETWORKS
from pinnpoint.results.plain import Entry, PlainResult

WIDTH = 100
PLAIN = NoiseModel.words


def as_text(result: PlainResult) -> str:
    sections = [_wrapped(f"{result.status}: {result.message}"), "\n".join(f"  {text}" for text in result.equations)]
    sections.append(_constants(result))
    for name, function in result.functions.items():
        covered = ", ".join(
            f"{low:.3g} <= {argument} <= {high:.3g}" for argument, (low, high) in function.range.items()
        )
        rivals = "".join(f"\n    score +{rival.score:.1f}: {rival.formula}" for rival in function.alternatives[:3])
        sections.append(f"  {name} is known for {covered}." + (f" Runners-up:{rivals}" if rivals else ""))
    if result.groups:
        sections.append(aligned(group_rows(result.groups)))
    sections.append("\n".join(filter(None, [_facts(result), describe_checks(result.checks)])))
    sections.append("\n".join(_wrapped(f"warning: {text}") for text in result.warnings if text not in result.message))
    return "\n\n".join(filter(None, sections))


def describe_reading(reading: Mapping[str, Any]) -> str:
    """How the model was read, so that a slip is seen before the training."""
    lines = [f"{title:<12} {', '.join(items)}" for title, items in reading_rows(reading).items()]
    return "\n".join([*lines, *(f"{'note':<12} {note}" for note in reading["notes"])])


def reading_rows(reading: Mapping[str, Any]) -> dict[str, list[str]]:
    def sourced(name: str, columns: Any) -> str:
        columns = [columns] if isinstance(columns, str) else columns or [name]
        return name if columns == [name] else f"{name} (from {', '.join(columns)})"

    functions = [f"{name}({', '.join(arguments)})" for name, arguments in reading["functions"].items()]
    rows = {
        "coordinates": [sourced(*pair) for pair in reading["coordinates"].items()],
        "states": reading["states"],
        "measured": [sourced(*pair) for pair in reading["measured"].items()],
        "inputs": [sourced(*pair) for pair in reading["inputs"].items()],
        "fixed": [f"{name} = {value:g}" for name, value in reading["fixed"].items()],
        "unknowns": [*reading["parameters"], *functions],
    }
    return {title: items for title, items in rows.items() if items}


def describe_checks(checks: Sequence[Entry]) -> str:
    """Their names by outcome. The details of those that failed are in the message and the warnings."""
    lines = []
    for outcome in ("passed", "not_assessed", "failed"):
        names = [check.name for check in checks if check.outcome == outcome]
        if names:
            lines.append(_wrapped(f"checks {outcome.replace('_', ' ')}: {', '.join(names)}"))
    return "\n".join(lines)


def tally(counts: Mapping[Status, int]) -> str:
    return ", ".join(f"{counts[name]} {name}" for name in STATUSES if name in counts)


def _constants(result: PlainResult) -> str:
    rows = constant_rows(result)
    return aligned([("", "value", "std. error", "95% interval", ""), *rows]) if rows else ""


def constant_rows(result: PlainResult) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for name, found in (result._constants | result.combinations).items():
        low, high = found.interval or (None, None)
        interval = f"{_number(low, found, 'open')} to {_number(high, found, 'open')}" if found.interval else "-"
        error = "-" if found.stderr is None else f"{found.stderr:.2g}"
        rows.append(
            (name, _number(found.value, found), error, interval, "" if found.identifiable else "not determined")
        )
    return rows


def group_rows(groups: Sequence[PlainResult]) -> list[tuple[str, ...]]:
    """The header comes first."""
    names = list(dict.fromkeys(name for group in groups for name in group.parameters))
    rows = [("", *names, *(name for name in groups[0].functions), "status")]
    for group in groups:
        cells = [_brief(group.parameters[name]) if name in group.parameters else "-" for name in names]
        formulas = [
            (group.functions[name].formula or "a curve") if group.functions else "-" for name in groups[0].functions
        ]
        rows.append((describe_label(group.group or {}), *cells, *formulas, group.status))
    return rows


def networks_of(result: PlainResult) -> str | None:
    """The kind of networks that were trained, which need not be the method that gave the numbers."""
    return next((attempt.method for attempt in result.attempts if attempt.method in NETWORKS), result.method)


def _facts(result: PlainResult) -> str:
    if result.rss is None:
        return ""
    facts = [f"method {result.method}"]
    if result.training:
        patches = f"{result.training['patches']} {'patches' if result.training['patches'] > 1 else 'patch'}"
        networks = networks_of(result)
        facts[0] += f" on {patches}" if networks == result.method else f", after {networks} on {patches}"
    facts += [
        f"{result.observations['used']:,} of {result.observations['given']:,} observations",
        f"RSS {result.rss:.6g}",
    ]
    for name, level in result.noise.items():
        model = result.noise_model.get(name, PLAIN)
        if level is not None:
            facts.append(f"noise of {name} {level:.2g}" + ("" if model == PLAIN else f" ({model})"))
    lines = [_wrapped("; ".join(facts))]
    if result.log_likelihood is not None:
        lines.append(f"log-likelihood {result.log_likelihood:.2f}; AIC {result.aic:.2f}; BIC {result.bic:.2f}")
    return "\n".join(lines)


def _brief(found: Value) -> str:
    error = "" if found.stderr is None else f" +- {found.stderr:.2g}"
    return _number(found.value, found) + error + ("" if found.identifiable else " ?")


def _number(number: float | None, found: Value, missing: str = "-") -> str:
    """To about the second digit of the error."""
    if number is None:
        return missing
    digits = 2 + math.log10(abs(number) / found.stderr) if number and found.stderr else 4
    return f"{number:.{min(max(math.ceil(digits), 4), 10)}g}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
