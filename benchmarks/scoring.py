"""From the command's JSON result to numbers with targets."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Result = Mapping[str, Any]


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.value <= self.limit


Scorer = Callable[[Result], list[Check]]


def _relative_error(found: float | None, truth: float) -> float:
    return math.inf if found is None or math.isnan(found) else abs(found / truth - 1)


def parameters(truth: Mapping[str, float], limit: float, name: str = "error") -> Scorer:
    """The worst relative error of the named parameters."""

    def score(result: Result) -> list[Check]:
        errors = [_relative_error(result["parameters"][key]["value"], value) for key, value in truth.items()]
        return [Check(name, max(errors), limit)]

    return score


def rss(reference: float, limit: float) -> Scorer:
    return lambda result: [Check("RSS error", _relative_error(result["rss"], reference), limit)]


def formula(function: str, truth: str, limit: float) -> Scorer:
    """The worst relative error of the true terms' coefficients, and how many terms are extra or missing."""

    def score(result: Result) -> list[Check]:
        found, true = _terms(result["functions"][function]["formula"]), _terms(truth)
        errors = [_relative_error(found.get(term, 0.0), value) for term, value in true.items()]
        return [Check("error", max(errors), limit), Check("wrong terms", len(found.keys() ^ true.keys()), 0)]

    return score


def _terms(text: str) -> dict[str, float]:
    import sympy  # slow to load, and only formulas need it

    return {str(term): float(factor) for term, factor in sympy.expand(text).as_coefficients_dict().items() if factor}


def interfaces(patches: int, limit: float) -> Scorer:
    """The RMS jump between patches over the field's standard deviation, on at least this many patches."""

    def score(result: Result) -> list[Check]:
        training = result["training"]
        return [
            Check("jump", float(training["interface_jump"]), limit),
            Check("missing patches", max(0, patches - training["patches"]), 0),
        ]

    return score


def all_of(*scorers: Scorer) -> Scorer:
    return lambda result: [check for score in scorers for check in score(result)]
