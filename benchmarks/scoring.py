"""From the command's JSON result to numbers with targets."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from benchmarks.expressions import parse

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


def parameters(truth: Mapping[str, float], limit: float, name: str = "error", field: str = "value") -> Scorer:
    """The worst relative error of the named parameters."""

    def score(result: Result) -> list[Check]:
        errors = [_relative_error(result["parameters"][key][field], value) for key, value in truth.items()]
        return [Check(name, max(errors), limit)]

    return score


def standard_errors(reference: Mapping[str, float], limit: float) -> Scorer:
    return parameters(reference, limit, "stderr error", "stderr")


def deviations(truth: Mapping[str, float], limit: float) -> Scorer:
    """The worst distance from the truth, in the result's own standard errors."""

    def score(result: Result) -> list[Check]:
        found = [(result["parameters"][key], value) for key, value in truth.items()]
        distances = [abs(p["value"] - value) / p["stderr"] if p["stderr"] else math.inf for p, value in found]
        return [Check("standard errors", max(distances), limit)]

    return score


def holds(estimate: Result, truth: float) -> bool:
    """Whether the interval holds the truth. An end that is null is open; no interval at all is a miss."""
    if not estimate["interval"]:
        return False
    low, high = estimate["interval"]
    return (low is None or low <= truth) and (high is None or truth <= high)


def intervals(function: str, truth: Mapping[str, float]) -> Scorer:
    """How many of the terms' true coefficients lie outside their intervals."""

    def score(result: Result) -> list[Check]:
        constants = result["functions"][function].get("constants", {})
        found = [(constants.get(f"{function}[{term}]"), value) for term, value in truth.items()]
        return [
            Check("intervals missed", sum(not (estimate and holds(estimate, value)) for estimate, value in found), 0)
        ]

    return score


def status(*allowed: str, exit_status: int = 0) -> Scorer:
    return lambda result: [
        Check("wrong status", int(result["status"] not in allowed or result["exit status"] != exit_status), 0)
    ]


accepted = status("ok", "undetermined", "approximate")


def identifiable(expected: Mapping[str, bool]) -> Scorer:
    def score(result: Result) -> list[Check]:
        wrong = [key for key, flag in expected.items() if result["parameters"][key]["identifiable"] != flag]
        return [Check("wrongly marked", len(wrong), 0)]

    return score


def message_names(phrases: Iterable[str]) -> Scorer:
    patterns = [rf"\b{re.escape(phrase)}\b" for phrase in phrases]
    return lambda result: [Check("unnamed", sum(not re.search(p, result["message"]) for p in patterns), 0)]


def rss(reference: float, limit: float) -> Scorer:
    return lambda result: [Check("RSS error", _relative_error(result["rss"], reference), limit)]


def formula(function: str, truth: str, limit: float, up_to_a_constant: bool = False) -> Scorer:
    """The worst relative error of the true terms' coefficients, and how many terms are extra or missing."""

    def score(result: Result) -> list[Check]:
        found, true = _terms(result["functions"][function]["formula"]), _terms(truth)
        if up_to_a_constant:
            found.pop("1", None)
        errors = [_relative_error(found.get(term, 0.0), value) for term, value in true.items()]
        return [Check("error", max(errors), limit), Check("wrong terms", len(found.keys() ^ true.keys()), 0)]

    return score


def _terms(text: str) -> dict[str, float]:
    return {str(term): float(factor) for term, factor in parse(text).expand().as_coefficients_dict().items() if factor}


def interfaces(patches: int, limit: float) -> Scorer:
    """The RMS jump between patches over the field's standard deviation, on at least this many patches."""

    def score(result: Result) -> list[Check]:
        training = result["training"]
        return [
            Check("jump", float(training["interface_jump"]), limit),
            Check("missing patches", max(0, patches - training["patches"]), 0),
        ]

    return score


def published(
    reference: Mapping[str, tuple[float, float]], limit: float, stderr_limit: float, verdict: Scorer = accepted
) -> Scorer:
    """Against values that are given with their standard errors."""
    values, errors = ({key: pair[i] for key, pair in reference.items()} for i in (0, 1))
    return all_of(parameters(values, limit), standard_errors(errors, stderr_limit), verdict)


def all_of(*scorers: Scorer) -> Scorer:
    return lambda result: [check for score in scorers for check in score(result)]
