"""A study's groups, each fitted alone."""

import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pinnpoint.errors import InputError
from pinnpoint.problem.assembly import Study
from pinnpoint.problem.problem import Problem, describe_label
from pinnpoint.results.result import STATUSES, Result
from pinnpoint.threads import CORES
from pinnpoint.workflow.fitted import Progress
from pinnpoint.workflow.solving import fit_problem

WORTH_WORKERS = 3.0  # seconds of work left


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
    """This process and any workers take groups from one queue. Who fits a group cannot change its answer."""
    waiting, results = deque(enumerate(problem for _, problem in study.groups)), dict[int, Result]()

    def work(fit: Callable[..., Result], most: int) -> None:
        for _ in range(most):
            try:
                index, problem = waiting.popleft()
            except IndexError:
                return
            results[index] = fit(problem, raw, seed)
            progress(f"Fitting groups: {len(results)} of {len(study.groups)}")

    started = time.perf_counter()
    work(_fit_group, 1)
    # Networks use every core already, and a worker takes about a second to start.
    is_long = (time.perf_counter() - started) * len(waiting) > WORTH_WORKERS and not results[0].training
    if is_long and (helpers := min(CORES - 1, len(waiting) - 1)) > 0:
        from loky import ProcessPoolExecutor  # unlike the standard pool, it never runs the user's script again

        with ProcessPoolExecutor(helpers) as processes, ThreadPoolExecutor(helpers) as threads:
            remote = [
                threads.submit(work, lambda *task: processes.submit(_fit_group, *task).result(), len(waiting))
                for _ in range(helpers)
            ]
            try:
                work(_fit_group, len(waiting))
            finally:
                waiting.clear()
            for future in remote:
                future.result()
    work(_fit_group, len(waiting))
    return [results[index] for index in range(len(study.groups))]


def _fit_group(problem: Problem | InputError, raw: bool, seed: int) -> Result:
    if isinstance(problem, InputError):
        return Result("not_converged", str(problem), warnings=[str(problem)])
    return replace(fit_problem(problem, raw, seed, lambda _: None), _optimum=None)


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
