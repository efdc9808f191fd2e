"""One result from those of a study's groups."""

from collections import Counter
from dataclasses import replace

from pinnpoint.problem.assembly import Study
from pinnpoint.problem.problem import describe_label
from pinnpoint.results.result import STATUSES, Result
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
    example = f" For {describe_label(worst.group or {})}: {worst.message}" * (status != "ok")
    methods = Counter(group.method for group in groups if group.method)
    warned = sum(any(text not in group.message for text in group.warnings) for group in groups)
    return Result(
        status,
        f"Of {len(groups)} groups, {tally(counts)}.{example}",
        method=max(methods, key=methods.__getitem__, default=None),
        rss=sum(group.rss or 0.0 for group in groups),
        observations={key: sum(group.observations.get(key, 0) for group in groups) for key in ("given", "used")},
        warnings=[f"{warned} of the groups have warnings of their own, which the report and the JSON result list."]
        * bool(warned),
        interrupted=any(group.interrupted for group in groups),
        groups=groups,
    )
