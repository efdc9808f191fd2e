"""What the data say about each constant: its interval, and the checks of whether it is determined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pinnpoint.inference import derived
from pinnpoint.inference.check import MEANINGFUL, Check, Test, status_of
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.identifiability import combinations, determined, has_known_size, rival_optima
from pinnpoint.inference.profiles import Profiler
from pinnpoint.numerics import Floats, known

DETERMINED = Test("determined", "undetermined")
UNIQUE = Test("unique", "undetermined")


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
    derived: dict[tuple[str, int | None], Value]  # by name, and the experiment whose own it is
    profiles: dict[str, Floats]  # as `Interval.trace`


def examine(fit: Fit, mimicked: Mapping[str, str], is_hurried: bool = False) -> Findings:
    """`mimicked` are constants that a term of a function could stand in for. In a hurry, nothing is solved again."""
    found = fit.estimate
    assert found is not None
    names = fit.unknowns.names
    count = len(names)
    is_searched = status_of(fit.checks) in MEANINGFUL and not is_hurried
    profiler = Profiler(found, is_searched and fit.is_exhaustive)
    intervals = profiler.of_constants()
    ends = np.array([own.ends for own in intervals]).reshape(count, 2)
    profiles = {name: own.trace for name, own in zip(names, intervals, strict=True) if profiler.may_refit}
    is_determined = determined(found, ends, () if is_hurried else fit.solutions)
    is_initial = np.array([parameter.initial for parameter, _ in found.unknowns.entries], bool)
    is_harmless = found.is_idle[:count] & is_initial
    remarks = [f"{name} affects no measurement, so its value is arbitrary." for name in compress(names, is_harmless)]
    loose = list(compress(names, ~is_determined & ~is_harmless))
    doubts = [f"The data cannot pin down {_listing(loose)}."] if loose else []

    joint = {}
    for combination in () if is_hurried else combinations(found):
        reach = found.quantile * combination.wide_error
        own_ends = combination.value + np.array([-reach, reach])
        joint[combination.text(names)] = _value(combination.value, combination.error, own_ends, True)
    described = list(joint)
    for pinned in () if joint else derived.pinned(found, ~is_determined, profiler.visited, fit.solutions[0]):
        own = profiler.of_formula(pinned.formula)
        if has_known_size(own.ends):
            joint[pinned.name] = _value(pinned.formula(found.values)[0], own.error, own.ends, True)
            described.append(f"{pinned.name} ({pinned.meaning})" if pinned.meaning else pinned.name)
    if joint:
        doubts.append(f"Of these, only {_listing(described)} {'are' if len(joint) > 1 else 'is'} determined.")
    for name, term in mimicked.items():
        is_determined = is_determined & [parameter.name != name for parameter, _ in found.unknowns.entries]
        doubts.append(f"{name} cannot be separated from the term {term}; the values given assume that term is absent.")
    checks = [DETERMINED.judged(not doubts, " ".join(doubts) or "The data pin down every constant.")]
    if is_hurried and count and found.is_flat.all():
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
    rows = zip(found.values[:count], (own.error for own in intervals), ends, is_determined.tolist(), strict=True)
    named = {}
    for constant in derived.named(found.unknowns):
        value, gradient = constant.formula(found.values)
        own = profiler.of_formula(constant.formula)
        others = (constant.formula(np.array([*rival.values()]))[0] for rival in rivals)
        is_unique = all(own.ends[0] <= other <= own.ends[1] for other in others)
        is_clear = has_known_size(own.ends) or (
            np.isfinite(own.ends).all() and is_determined[gradient[:count] != 0].all()
        )
        named[constant.name, constant.owner] = _value(value, own.error, own.ends, bool(is_clear and is_unique))
    checks = checks if len(found.values) else []
    return Findings([_value(*row) for row in rows], joint, rivals, checks, remarks, named, profiles)


def _value(value: float, error: float, ends: Floats, is_determined: bool) -> Value:
    interval = (known(ends[0]), known(ends[1])) if np.isfinite(ends).any() else None
    return Value(known(value), known(error), interval, is_determined)


def _describe_rival(names: Sequence[str], best: Floats, rival: Floats) -> str:
    is_swap = len(names) == 2 and np.allclose(best, rival[::-1], rtol=1e-2, atol=0)
    values = _listing([f"{name} = {value:.4g}" for name, value in zip(names, rival, strict=True)])
    swap = f", in which {_listing(names)} swap" if is_swap else ""
    return f"A second optimum fits as well{swap}: {values}. Bounds can rule one out."


def _listing(items: Sequence[str]) -> str:
    items = [*items[:11], f"{len(items) - 11} more"] if len(items) > 12 else items
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
