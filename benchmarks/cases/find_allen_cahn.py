"""Allen-Cahn's reaction term from noisy and from thinned data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks import fields, scoring
from benchmarks.case import Case
from benchmarks.cases.pdes import allen_cahn_case
from pinnpoint.examples import datasets

# By percentage of noise. They stand in where PySINDy is not run beside us.
PYSINDY_ERRORS = {9: 0.009, 20: 0.04, 50: 0.23}
# By percentage of each axis.
THINNED_LIMITS = {60: 0.01, 50: 0.01, 30: 0.01, 10: 0.25}
TRUE_FORM = ["u_t = lap(u) + a*u - b*u^3"]


def cases() -> Iterator[Case]:
    for suffix, flags, slack in (("", (), 1), ("-xpinn", ("--method", "xpinn"), 2)):
        for percent, error in PYSINDY_ERRORS.items():
            case = _case(f"noise-{percent}{suffix}", partial(_noisy, percent / 100), slack * error / 2, flags)
            yield replace(case, share_of_peer=slack / 2)
        for percent, limit in THINNED_LIMITS.items():
            case = _case(f"keep-{percent}{suffix}", partial(_thinned, percent / 100), slack * limit, flags)
            if percent == 10 and not flags:
                case = replace(case, score=scoring.all_of(case.score, scoring.intervals("F", {"u": 1, "u^3": -1})))
            yield case


def _case(name: str, simulate: Callable[[Generator], datasets.Arrays], limit: float, flags: tuple[str, ...]) -> Case:
    case = replace(allen_cahn_case(f"allen-cahn-{name}", simulate, limit), flags=flags, budgeted=False)
    return case.discovering(TRUE_FORM)


def _noisy(share: float, rng: Generator) -> datasets.Arrays:
    return fields.with_noise(rng, datasets.allen_cahn(rng), share)


def _thinned(share: float, rng: Generator) -> datasets.Arrays:
    """A random share of the positions along each axis."""
    full = datasets.allen_cahn(rng)
    kept = [np.sort(rng.choice(size, round(share * size), replace=False)) for size in full["u"].shape]
    return {axis: full[axis][at] for axis, at in zip("txy", kept, strict=True)} | {"u": full["u"][np.ix_(*kept)]}
