"""Real measurements with a separate fit for each subject or curve."""

import math
from collections.abc import Iterator

import numpy as np

from benchmarks import scoring
from benchmarks.case import Case, Draw, PerDraw, shared_file
from benchmarks.cases.measured import copied
from benchmarks.scoring import Check, Result, Scorer

CURVES = 72
REFERENCE_CURVE = {"strain": "D", "conc": 0, "replicate": 1}
REFERENCE_GROWTH = {"r": 0.20007, "K": 0.099626}
LOG_LIMIT = 0.006  # theophylline's references are logarithms, rounded to two decimals


def cases() -> Iterator[Case]:
    yield copied(
        "theophylline",
        "theophylline/Theoph.csv",
        PerDraw(_theophylline),
        equations=["A_t = -ka*A", "C_t = ka*ke*A/Cl - ke*C"],
        conditions=["A(t=0) = Dose", "C(t=0) = 0"],
        data={"columns": {"t": "Time", "C": "conc"}, "each": "Subject"},
    )
    yield copied(
        "bacterial-growth",
        "bacterial_growth/bactgrowth.txt",
        scoring.all_of(_bacterial_growth, scoring.accepted),
        equations=["N_t = r*N*(1 - N/K)"],
        data={"file": "data.txt", "columns": {"t": "time", "N": "value"}, "each": list(REFERENCE_CURVE)},
    )


def _theophylline(draw: Draw) -> Scorer:
    table = np.loadtxt(shared_file(draw.shared, "data/theophylline/reference_nlsList.csv"), delimiter=",", skiprows=1)

    def score(result: Result) -> list[Check]:
        groups = [_group(result, {"Subject": int(subject)}) for subject in table[:, 0]]
        errors = [_log_error(group, *logs) for group, logs in zip(groups, table[:, 1:].tolist(), strict=True)]
        silent = sum("swap" not in " ".join([group["message"], *group["warnings"]]) for group in groups)
        return [Check("error", max(errors), LOG_LIMIT), Check("swap unmentioned", silent, 0)]

    return scoring.all_of(score, scoring.accepted)


def _log_error(group: Result, ke: float, ka: float, clearance: float) -> float:
    found = [group["parameters"][name]["value"] for name in ("ke", "ka", "Cl")]
    if not all(value and value > 0 for value in found):
        return math.inf
    return min(float(np.abs(np.log(found) - [*rates, clearance]).max()) for rates in ((ke, ka), (ka, ke)))


def _bacterial_growth(result: Result) -> list[Check]:
    errors = scoring.parameters(REFERENCE_GROWTH, 1e-3)(_group(result, REFERENCE_CURVE))
    return [*errors, Check("missing curves", abs(CURVES - len(result["groups"])), 0)]


def _group(result: Result, label: Result) -> Result:
    for group in result["groups"]:
        if group["group"] == label:
            return group
    raise KeyError(f"no group {label}")
