"""Scorers for a discovered formula of one argument, u."""

import math

import numpy as np
import sympy as sp
from scipy.optimize import least_squares

from benchmarks.expressions import function, parse
from benchmarks.laws import Law, miss
from benchmarks.scoring import Check, Result, Scorer
from pinnpoint.numerics import Floats

SAME_FORM = 1e-4


def true_form(law: Law, low: float, high: float) -> Scorer:
    """However it is arranged, the formula has no more constants than the law, and the law can be refitted to it.

    They are compared over three times the data's range, where a look-alike has parted from the law.
    """
    u, form = _widened(low, high, 3), function(parse(law.form), ["u", *law.truth])

    def score(result: Result) -> list[Check]:
        values, mismatch = _values(result, u), math.inf
        if np.isfinite(values).all() and values.any():
            fit = least_squares(lambda constants: form(u, *constants) - values, list(law.truth.values()))
            mismatch = miss(form(u, *fit.x), values)
        extra = max(0, _count_constants(result["functions"]["F"]) - len(law.truth))
        return [Check("form mismatch", mismatch, SAME_FORM), Check("extra constants", extra, 0)]

    return score


def extrapolates(law: Law, low: float, high: float, limit: float) -> Scorer:
    """The error over a range 25% wider than the data's."""
    u = _widened(low, high, 1.25)
    return lambda result: [Check("error", miss(_values(result, u), law(u)), limit)]


def is_zero(result: Result) -> list[Check]:
    terms = sp.Add.make_args(sp.expand(parse(result["functions"]["F"]["formula"])))
    return [Check("wrong terms", sum(not term.is_zero for term in terms), 0)]


def _values(result: Result, u: Floats) -> Floats:
    return function(parse(result["functions"]["F"]["formula"]), ["u"])(u)


def _count_constants(found: Result) -> int:
    # One constant may be written as several numbers, and a reported one may have cancelled.
    written = len({abs(number) for number in parse(found["formula"]).atoms(sp.Float)})
    return min(written, len(found.get("constants", ())) or written)


def _widened(low: float, high: float, factor: float) -> Floats:
    """Wider on both sides, or only upwards where that would cross zero: most laws end there."""
    span = factor * (high - low)
    start = (low + high - span) / 2
    start = start if start > 0 else low
    return np.linspace(start, start + span, 400)
