"""A study's groups, each fitted alone."""

from collections import Counter
from dataclasses import replace

from pinnpoint.errors import InputError
from pinnpoint.problem.assembly import Study
from pinnpoint.problem.problem import Problem, describe_label
from pinnpoint.results.result import STATUSES, Result
from pinnpoint.workflow.fitted import Progress
from pinnpoint.workflow.solving import fit_problem


def fit_study(study: Study, raw: bool, seed: int, progress: Progress) -> Result:
    label, first = study.groups[0]
    if not label and isinstance(first, Problem):
        result = fit_problem(first, raw, seed, progress)
    else:
        result = _gathered(
            [
                replace(r, group=label)
                for r, (label, _) in zip(_fit_groups(study, raw, seed, progress), study.groups, strict=True)
            ]
        )
    return replace(result, model=study.reading, seed=seed, warnings=[*study.warnings, *result.warnings])


def _fit_groups(study: Study, raw: bool, seed: int, progress: Progress) -> list[Result]:
    results = []
    for number, (_, problem) in enumerate(study.groups, 1):
        progress(f"Group {number} of {len(study.groups)}")
        results.append(_fit_group(problem, raw, seed))
    return results


def _fit_group(problem: Problem | InputError, raw: bool, seed: int) -> Result:
    if isinstance(problem, InputError):
        return Result("not_converged", str(problem), warnings=[str(problem)])
    return fit_problem(problem, raw, seed, lambda _: None)


def _gathered(groups: list[Result]) -> Result:
    counts = Counter(group.status for group in groups)
    status = max(counts, key=STATUSES.index)
    tally = ", ".join(f"{counts[name]} {name}" for name in STATUSES if name in counts)
    worst = next(group for group in groups if group.status == status)
    example = f" For {describe_label(worst.group or {})}: {worst.message}" * (status != "ok")
    methods = Counter(group.method for group in groups if group.method)
    warned = sum(any(text not in group.message for text in group.warnings) for group in groups)
    return Result(
        status,
        f"Of {len(groups)} groups, {tally}.{example}",
        method=max(methods, key=methods.__getitem__, default=None),
        rss=sum(group.rss or 0.0 for group in groups),
        observations={key: sum(group.observations.get(key, 0) for group in groups) for key in ("given", "used")},
        warnings=[f"{warned} of the groups have warnings of their own, under `groups` in the JSON result."]
        * bool(warned),
        groups=groups,
    )
