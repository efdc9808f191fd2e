"""What the data say about each constant: its interval, and the checks of whether it is determined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pinnpoint.inference.check import MEANINGFUL, Check, Test, status_of
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.identifiability import combinations, determined, rival_optima
from pinnpoint.inference.profiles import intervals
from pinnpoint.numerics import Floats, known

DETERMINED = Test("determined", "undetermined")
UNIQUE = Test("unique", "undetermined")
REGULARISED = "Several constants are wide open. Of the values that fit within the noise, moderate ones are shown."


@dataclass(frozen=True)
class Value:
    """An estimated constant. What cannot be known is None."""

    value: float | None
    stderr: float | None
    interval: tuple[float | None, float | None] | None  # at 95%
    identifiable: bool


@dataclass(frozen=True)
class Findings:
    values: list[Value]  # for each entry of the unknowns
    combinations: dict[str, Value]
    rivals: list[dict[str, float]]
    checks: list[Check]
    remarks: list[str]


def examine(fit: Fit, mimicked: Mapping[str, str], is_hurried: bool = False) -> Findings:
    """`mimicked` are constants that a term of a function could stand in for. In a hurry, nothing is solved again."""
    found = fit.estimate
    assert found is not None
    names = fit.unknowns.names
    count = len(names)
    is_searched = status_of(fit.checks) in MEANINGFUL and not fit.is_regularised and not is_hurried
    ends = intervals(found, profile=is_searched)
    is_determined = determined(found, ends, () if is_hurried else fit.solutions)
    is_initial = np.array([parameter.initial for parameter, _ in found.unknowns.entries], bool)
    is_harmless = found.is_idle[:count] & is_initial
    remarks = [f"{name} affects no measurement, so its value is arbitrary." for name in compress(names, is_harmless)]
    if fit.is_regularised:
        remarks.append(REGULARISED)
    loose = list(compress(names, ~is_determined & ~is_harmless))
    doubts = [f"The data cannot pin down {_listing(loose)}."] if loose else []

    joint = {}
    for combination in () if is_hurried else combinations(found):
        reach = found.quantile * combination.error
        own_ends = combination.value + np.array([-reach, reach])
        joint[combination.text(names)] = _value(combination.value, combination.error, own_ends, True)
    if joint:
        doubts.append(f"Of these, only {_listing(list(joint))} {'are' if len(joint) > 1 else 'is'} determined.")
    for name, term in mimicked.items():
        is_determined = is_determined & [parameter.name != name for parameter, _ in found.unknowns.entries]
        doubts.append(f"{name} cannot be separated from the term {term}; the values given assume that term is absent.")
    checks = [DETERMINED.judged(not doubts, " ".join(doubts) or "The data pin down every constant.")]
    if is_hurried and found.is_flat.all():
        checks = [DETERMINED.not_assessed("There was no time left to work out the errors.")]

    rivals = []
    descriptions = []
    for rival in rival_optima(found, fit.others, ends)[:3] if is_searched else ():
        differs = (rival < ends[:, 0]) | (rival > ends[:, 1])
        differs &= ~found.is_flat & ~np.isclose(rival, found.values, rtol=0.05, atol=0)
        if (differs & is_determined).any():
            is_determined = is_determined & ~differs
            rivals.append(dict(zip(names, rival.tolist(), strict=True)))
            descriptions.append(_describe_rival([*compress(names, differs)], found.values[differs], rival[differs]))
    if is_searched and fit.is_exhaustive:
        checks.append(
            UNIQUE.judged(not rivals, " ".join(descriptions) or "No other optimum that was found fits as well.")
        )
    else:
        checks.append(UNIQUE.not_assessed("Other optima are sought only around the optimum of an integration."))

    lower, upper = found.unknowns.bounds
    at_bound = np.flatnonzero((found.values <= lower) | (found.values >= upper)).tolist()
    remarks += [f"{names[i]} rests on its bound, {found.values[i]:g}." for i in at_bound]
    errors = np.where(found.is_flat | (found.degrees_of_freedom < 0.5), np.inf, found.errors)
    rows = zip(found.values[:count], errors[:count], ends, is_determined.tolist(), strict=True)
    return Findings([_value(*row) for row in rows], joint, rivals, checks, remarks)


def _value(value: float, error: float, ends: Floats, is_determined: bool) -> Value:
    interval = (known(ends[0]), known(ends[1])) if np.isfinite(error) and np.isfinite(ends).any() else None
    return Value(known(value), known(error), interval, is_determined)


def _describe_rival(names: Sequence[str], best: Floats, rival: Floats) -> str:
    is_swap = len(names) == 2 and np.allclose(best, rival[::-1], rtol=1e-2, atol=0)
    values = _listing([f"{name} = {value:.4g}" for name, value in zip(names, rival, strict=True)])
    swap = f", in which {_listing(names)} swap" if is_swap else ""
    return f"A second optimum fits as well{swap}: {values}. Bounds can rule one out."


def _listing(items: Sequence[str]) -> str:
    items = [*items[:11], f"{len(items) - 11} more"] if len(items) > 12 else items
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
