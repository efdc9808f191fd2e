"""One result from those of a study's groups."""

from collections import Counter
from dataclasses import replace

from pinnpoint.inference.check import STATUSES
from pinnpoint.problem.assembly import Study
from pinnpoint.problem.problem import describe_label
from pinnpoint.results.plain import Entry
from pinnpoint.results.result import Result
from pinnpoint.results.table import tally


def joined(study: Study, results: list[Result]) -> Result:
    labels = [label for label, _ in study.groups]
    members = [replace(result, group=label) for result, label in zip(results, labels, strict=True)]
    result = _gathered(members) if labels[0] else results[0]
    return replace(result, model=study.reading, warnings=[*study.warnings, *result.warnings])


def _gathered(groups: list[Result]) -> Result:
    counts = Counter(group.status for group in groups)
    status = max(counts, key=STATUSES.index)
    worst = next(group for group in groups if group.status == status)
    example = "" if status == "ok" else f" For {describe_label(worst.group or {})}: {worst.message}"
    methods = Counter(group.method for group in groups if group.method)
    warned = sum(any(text not in group.message for text in group.warnings) for group in groups)
    warning = f"{warned} of the groups have warnings of their own, which the report and the JSON result list."
    names = dict.fromkeys(check.name for group in groups for check in group.checks)
    return Result(
        status,
        f"Of {len(groups)} groups, {tally(counts)}.{example}",
        method=max(methods, key=methods.__getitem__, default=None),
        rss=sum(group.rss or 0.0 for group in groups),
        noise_model={name: _commonest(name, groups) for group in groups for name in group.noise_model},
        outliers=[Entry(own, group={**(g.group or {}), **own.get("group", {})}) for g in groups for own in g.outliers],
        log_likelihood=_total([group.log_likelihood for group in groups]),
        aic=_total([group.aic for group in groups]),
        bic=_total([group.bic for group in groups]),
        observations={key: sum(group.observations.get(key, 0) for group in groups) for key in ("given", "used")},
        warnings=[warning] if warned else [],
        checks=[_worst(name, groups) for name in names],
        interrupted=any(group.interrupted for group in groups),
        groups=groups,
    )


def _commonest(name: str, groups: list[Result]) -> str:
    counts = Counter(group.noise_model[name] for group in groups if name in group.noise_model)
    [(text, count)] = counts.most_common(1)
    return text if len(counts) == 1 else f"{text} in {count} of the {len(groups)} groups"


def _total(values: list[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values), 0.0)


def _worst(name: str, groups: list[Result]) -> Entry:
    counts = Counter(check.outcome for group in groups for check in group.checks if check.name == name)
    outcome = next(outcome for outcome in ("failed", "not_assessed", "passed") if outcome in counts)
    detail = f"{outcome.replace('_', ' ').capitalize()} in {counts[outcome]} of the {len(groups)} groups."
    return Entry(name=name, outcome=outcome, detail=detail)
