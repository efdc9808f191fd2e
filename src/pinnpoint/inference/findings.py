"""What the data say about each constant, in numbers and in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pinnpoint.inference.identifiability import combinations, determined, rival_optima
from pinnpoint.inference.profiles import intervals
from pinnpoint.inference.verdict import unexplained
from pinnpoint.methods.contract import Fitted
from pinnpoint.numerics import Floats
from pinnpoint.results.result import Value, known


@dataclass(frozen=True)
class Findings:
    values: list[Value]  # for each entry of the unknowns
    combinations: dict[str, Value]
    rivals: list[dict[str, float]]
    doubts: list[str]  # why the status is `undetermined`
    remarks: list[str]


def examine(fitted: Fitted, names: Sequence[str], mimicked: dict[str, str]) -> Findings:
    found = fitted.estimate
    count = len(names)
    is_sound = not fitted.shortfall and not fitted.is_regularised and not unexplained(found)
    ends = intervals(found, profile=is_sound)
    is_determined = determined(found, ends, fitted.solutions)
    is_harmless = found.is_idle[:count] & np.array([parameter.initial for parameter, _ in found.unknowns.entries], bool)
    remarks = [f"{name} affects no measurement, so its value is arbitrary." for name in compress(names, is_harmless)]
    remarks += [
        "Several constants are wide open. Of the values that fit within the noise, moderate ones are shown."
    ] * fitted.is_regularised
    doubts = []
    remarks = [*fitted.remarks, *remarks]
    is_loose = ~is_determined & ~is_harmless
    if is_loose.any():
        doubts.append(f"The data cannot pin down {_listing([*compress(names, is_loose)])}.")

    joint = {}
    for combination in combinations(found):
        text = combination.text(names)
        reach = found.quantile * combination.error
        joint[text] = _value(combination.value, combination.error, np.array([-reach, reach]) + combination.value, True)
    if joint:
        doubts.append(f"Of these, only {_listing(list(joint))} {'are' if len(joint) > 1 else 'is'} determined.")
    for name, term in mimicked.items():
        is_determined = is_determined & [parameter.name != name for parameter, _ in found.unknowns.entries]
        doubts.append(f"{name} cannot be separated from the term {term}; the values given assume that term is absent.")

    rivals = []
    for rival in rival_optima(found, fitted.others, ends)[:3] if is_sound else ():
        differs = (rival < ends[:, 0]) | (rival > ends[:, 1])
        differs &= ~found.is_flat & ~np.isclose(rival, found.values, rtol=0.05, atol=0)
        if (differs & is_determined).any():
            is_determined = is_determined & ~differs
            rivals.append(dict(zip(names, rival.tolist(), strict=True)))
            doubts.append(_describe_rival([*compress(names, differs)], found.values[differs], rival[differs]))
    lower, upper = found.unknowns.bounds
    at_bound = np.flatnonzero((found.values <= lower) | (found.values >= upper)).tolist()
    remarks += [f"{names[i]} rests on its bound, {found.values[i]:g}." for i in at_bound]
    errors = np.where(found.is_flat | (found.degrees_of_freedom < 0.5), np.inf, found.errors)
    values = [
        _value(*row) for row in zip(found.values[:count], errors[:count], ends, is_determined.tolist(), strict=True)
    ]
    return Findings(values, joint, rivals, doubts, remarks)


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
