"""`solve`, as Python programs call it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pinnpoint.api.keywords import Equations, check_seed, merged_keys
from pinnpoint.problem.forward import assemble_forward
from pinnpoint.problem.spec import check

if TYPE_CHECKING:
    from pinnpoint.results.solution import Solution


def solve(
    equations: Equations,
    *,
    raw: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    **keys: Any,
) -> "Solution":
    """Solve equations in which nothing is unknown, and estimate the solution's error.

    `equations` may also be the path of a problem file, or a result of `fit`, whose fitted equations are then solved.
    Every other key of a problem file is a keyword, as for `fit`: `conditions`, `parameters`, `domain`, `inside`,
    `method` and `tolerance` are the usual ones. With `raw` the networks solve the problem even where an integrator
    could.
    """
    check_seed(seed)
    problem, _ = assemble_forward(check(merged_keys(equations, None, keys)))
    from pinnpoint.engine.solver import solve_problem

    return solve_problem(problem, raw, int(seed), progress or (lambda _: None))
