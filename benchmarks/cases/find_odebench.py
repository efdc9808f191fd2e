"""ODEBench's systems of one or two states, with their whole right-hand sides unknown."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import default_rng

from benchmarks.case import Case, Draw, Family, Keys, PerDraw
from benchmarks.cases import odebench
from benchmarks.expressions import function, parse
from benchmarks.scoring import Check, Result, Scorer
from pinnpoint.numerics import rms

FAMILY = Family("odebench-find", 21, len(odebench.NUMBERS))
OFFSET, COPIES, LIMIT = 0.2, 10, 0.05


def cases() -> Iterator[Case]:
    return map(_case, odebench.NUMBERS)


def _case(number: int) -> Case:
    def problem(shared: Path) -> Keys:
        states = odebench.read(shared, number).system.rates
        equations = [f"{state}_t = F{i}({', '.join(states)})" for i, state in enumerate(states)]
        return {"equations": equations, "data": {"file": "data.csv", "experiments": "run"}}

    def scorer(draw: Draw) -> Scorer:
        return _right_hand_sides(odebench.read(draw.shared, number))

    fit = odebench.fit_case(number)
    name = f"odebench-find-{number:02}"
    return replace(fit, name=name, problem=problem, score=PerDraw(scorer), family=FAMILY, by_median=True, true_form=fit)


def _right_hand_sides(entry: odebench.Entry) -> Scorer:
    """The worst right-hand side's relative RMS error, at states up to 20% off the trajectories."""
    system, clean, rng = entry.system, entry.clean(), default_rng(0)
    states = [clean[s] * rng.uniform(1 - OFFSET, 1 + OFFSET, (COPIES, len(clean[s]))) for s in system.rates]
    true = system.rate(*states, *system.truth.values())

    def score(result: Result) -> list[Check]:
        formulas = [parse(result["functions"][f"F{i}"]["formula"]) for i in range(len(true))]
        found = [function(formula, list(system.rates))(*states) for formula in formulas]
        with np.errstate(all="ignore"):
            worst = np.max([rms(values - rate) / rms(rate) for values, rate in zip(found, true, strict=True)])
        return [Check("error", float(worst) if np.isfinite(worst) else np.inf, LIMIT)]

    return score
