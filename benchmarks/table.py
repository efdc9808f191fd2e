"""Outcomes as rows of a Markdown table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.outcomes import Outcome, Tally
from benchmarks.runs import Run
from benchmarks.scoring import Check

COLUMNS = ("case", "worst error", "median error", "target", "other targets (worst)", "result", "time", "peak", "peers")


def header(columns: Sequence[str] = COLUMNS) -> str:
    return f"{line(columns)}\n{line('---' for _ in columns)}"


def row(outcome: Outcome) -> str:
    if outcome.skipped:
        cells = {"result": f"skipped: {outcome.skipped}"}
    else:
        peers = "; ".join(f"{name}: {_peer(runs)}" for name, runs in outcome.peers.items())
        cells = _accuracy(outcome.runs) | _cost(outcome.runs) | {"result": _verdict(outcome), "peers": peers}
    cells["case"] = outcome.case
    return line(cells.get(column, "") for column in COLUMNS)


def family_row(tally: Tally) -> str:
    family = tally.family
    verdict = "FAIL" if tally.failed else "pass" if tally.passes >= family.needed else "undecided"
    left_out = f", {family.size - tally.ran} not run" * (tally.ran < family.size)
    cells = {
        "case": f"**{family.name}**",
        "target": f"{family.needed} of {family.size}",
        "result": f"{verdict} {tally.passes}/{tally.ran}{left_out}",
    }
    return line(cells.get(column, "") for column in COLUMNS)


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"


def _accuracy(runs: Sequence[Run]) -> dict[str, str]:
    """A case's first check is its error; the rest share a cell."""
    by_name: dict[str, list[Check]] = defaultdict(list)
    for run in runs:
        for check in run.checks:
            by_name[check.name].append(check)
    if not by_name:
        return {}
    errors, *others = by_name.values()
    worst, *worst_others = (max(checks, key=lambda check: check.value) for checks in (errors, *others))
    return {
        "worst error": f"{worst.value:.1e}",
        "median error": f"{median(check.value for check in errors):.1e}",
        "target": f"{worst.limit:g}" + ("" if worst.name == "error" else f" ({worst.name})"),
        "other targets (worst)": ", ".join(
            f"{check.name} {float(f'{check.value:.3g}'):g} {'<=' if check.passed else '>'} {check.limit:g}"
            for check in worst_others
        ),
    }


def _cost(runs: Sequence[Run]) -> dict[str, str]:
    """The median wall time and the highest peak memory."""
    costs = [(run.seconds, run.megabytes) for run in runs if run.seconds and run.megabytes and not run.failure]
    if not costs:
        return {}
    seconds, megabytes = zip(*costs, strict=True)
    return {"time": f"{median(seconds):.1f} s", "peak": f"{max(megabytes):.0f} MB"}


def _remarks(runs: Sequence[Run]) -> list[str]:
    counts = Counter(run.failure or run.status for run in runs if run.failure or run.status not in ("", "ok"))
    return [remark + (f" ({count} of {len(runs)})" if len(runs) > 1 else "") for remark, count in counts.items()]


def _verdict(outcome: Outcome) -> str:
    runs = outcome.runs
    word = "FAIL" if outcome.failed else "pass" if outcome.passed else "miss"
    basis = " on the median" * (outcome.by_median and len(runs) > 1)
    slow = [f"{outcome.pace:.1f} times the time allowed"] * (outcome.pace > 1)
    return ", ".join([f"{word} {sum(run.passed for run in runs)}/{len(runs)}{basis}", *slow, *_remarks(runs)])


def _peer(runs: Sequence[Run]) -> str:
    parts = []
    if accuracy := _accuracy(runs):
        parts.append(accuracy["worst error"] + (f" (median {accuracy['median error']})" if len(runs) > 1 else ""))
        parts += dict.fromkeys(check.name for run in runs for check in run.checks[1:] if not check.passed)
    return ", ".join([*parts, *_cost(runs).values(), *_remarks(runs)])
