"""The checks that are made of every fit, whichever method gave it. One that has no bearing on a fit gives None."""

from collections.abc import Callable

from pinnpoint.inference.check import Check
from pinnpoint.inference.checks.balance import check_balance
from pinnpoint.inference.checks.defined import check_defined
from pinnpoint.inference.checks.level import check_follows_data, check_noise
from pinnpoint.inference.checks.pattern import check_pattern
from pinnpoint.inference.fit import Fit

CHECKS: dict[str, Callable[[Fit], Check | None]] = {
    "defined": check_defined,
    "follows_data": check_follows_data,
    "noise": check_noise,
    "pattern": check_pattern,
    "balance": check_balance,
}
