"""`solve`, as Python programs call it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pinnpoint.api.keywords import Equations, check_seed, checked, deadline_after, merged_keys
from pinnpoint.halting import interruptible, time_limited
from pinnpoint.problem.forward import assemble_forward
from pinnpoint.problem.problem import Problem

if TYPE_CHECKING:
    from pinnpoint.results.solution import Solution


def solve(
    equations: Equations,
    *,
    raw: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    time_limit: float | None = None,
    **keys: Any,
) -> "Solution":
    """Solve equations in which nothing is unknown, and estimate the solution's error.

    `equations` may also be the path of a problem file, or a result of `fit`, whose fitted equations are then solved.
    Every other key of a problem file is a keyword, as for `fit`: `conditions`, `parameters`, `domain`, `inside`,
    `method` and `tolerance` are the usual ones. With `raw` the networks solve the problem even where an integrator
    could.
    """
    deadline = deadline_after(time_limit)
    check_seed(seed)
    problem, _ = assemble_forward(checked(merged_keys(equations, None, keys)))
    return solve_problem(problem, raw, int(seed), progress or (lambda _: None), deadline)


def solve_problem(
    problem: Problem, raw: bool, seed: int, progress: Callable[[str], None], deadline: float
) -> "Solution":
    from pinnpoint.engine.judging import conclude
    from pinnpoint.results.building import as_solution

    with interruptible(), time_limited(deadline):
        return as_solution(conclude(problem, raw, seed, progress))
