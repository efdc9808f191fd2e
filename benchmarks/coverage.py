"""How often the 95% intervals hold the truth over many noise draws, and how wide they are.

A fit that gives no interval counts as a miss. Exits 1 if a target is missed.
"""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.random import Generator, default_rng

import pinnpoint
from benchmarks import fields, scoring, table
from benchmarks.case import Keys
from benchmarks.scoring import Result
from pinnpoint.errors import suggest
from pinnpoint.examples import datasets
from pinnpoint.examples.datasets import Arrays

COLUMNS = ("study", "parameter", "coverage", "target", "median half-width / RMS error", "target", "result")
FISHER, PERIOD, FISHER_NOISE = {"D": 0.5, "r": 1.0}, 10, 0.05
FISHER_EQUATIONS = ["u_t = D*u_xx + r*u*(1 - u)"]


@dataclass(frozen=True)
class Study:
    keys: Keys
    data: Callable[[Generator], Arrays]
    truth: Mapping[str, float]
    draws: int
    coverage: tuple[float, float]
    widest: float = math.inf  # the median half-width over the RMS error


def _competition(rng: Generator) -> Arrays:
    clean = datasets.competition(rng, datasets.COEXISTENCE)
    return clean | {state: rng.normal(clean[state], 0.05) for state in datasets.COMPETITION_START}


def _fisher() -> Arrays:
    start = 0.4 * np.exp(2 * np.cos(2 * np.pi * fields.ring(PERIOD, 256) / PERIOD) - 2)
    times = np.linspace(0, 4, 201)
    return fields.reaction_diffusion(start, PERIOD, FISHER["D"], lambda u: FISHER["r"] * u * (1 - u), times)


def _fisher_grid(rng: Generator) -> Arrays:
    fine = _fisher()
    return fields.with_noise(rng, {"t": fine["t"][::20], "x": fine["x"][::8], "u": fine["u"][::8, ::20]}, FISHER_NOISE)


def _fisher_points(rng: Generator) -> Arrays:
    return fields.with_noise(rng, fields.scattered(rng, _fisher(), 1000), FISHER_NOISE)


STUDIES = {
    "ode": Study(
        {
            "equations": datasets.COMPETITION_EQUATIONS,
            "conditions": datasets.initial_conditions(datasets.COMPETITION_START),
        },
        _competition,
        datasets.COEXISTENCE,
        200,
        (0.91, 0.98),
    ),
    "pde": Study(
        {
            "equations": FISHER_EQUATIONS,
            "conditions": [f"u(t=0) = 0.4*exp(2*cos(2*pi*x/{PERIOD}) - 2)", "periodic(x)"],
            "domain": {"x": [0, PERIOD]},
        },
        _fisher_grid,
        FISHER,
        40,
        (0.85, 1),
        3,
    ),
    "pde-networks": Study({"equations": FISHER_EQUATIONS}, _fisher_points, FISHER, 40, (0.85, 1), 3),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    add = parser.add_argument
    add("studies", nargs="*", default=list(STUDIES), metavar="STUDY", help=f"{', '.join(STUDIES)} (default: all)")
    add("--draws", type=int, metavar="N", help="how many draws (default: 200 for the ODE, 40 for a PDE)")
    add("--first-seed", type=int, default=0, metavar="K", help="the first draw's seed (default: 0)")
    options = parser.parse_intermixed_args()
    for name in options.studies:
        if name not in STUDIES:
            parser.error(f"There is no study '{name}'. {suggest(name, STUDIES, 'studies')}")
    if (options.draws is not None and options.draws < 1) or options.first_seed < 0:
        parser.error("--draws must be at least 1, and the first seed at least 0.")

    verdicts, endings = [], []
    print(table.header(COLUMNS), flush=True)
    for name in options.studies:
        study = STUDIES[name]
        seeds = range(options.first_seed, options.first_seed + (options.draws or study.draws))
        results = [pinnpoint.fit(data=study.data(default_rng(s)), seed=s, **study.keys).to_dict() for s in seeds]
        verdicts += [_report(name, parameter, results) for parameter in study.truth]
        counts = Counter(f"{result['status']} by {result['method']}" for result in results)
        endings.append(f"{name}: {', '.join(f'{count} {ending}' for ending, count in counts.items())}")
    print("", *endings, sep="\n")
    return int(not all(verdicts))


def _report(name: str, parameter: str, results: Sequence[Result]) -> bool:
    """Print a parameter's row, and return whether it meets the targets."""
    study = STUDIES[name]
    truth, (least, most) = study.truth[parameter], study.coverage
    estimates = [result["parameters"][parameter] for result in results if parameter in result["parameters"]]
    held = sum(scoring.holds(estimate, truth) for estimate in estimates)
    errors = [estimate["value"] - truth for estimate in estimates if estimate["value"] is not None]
    width = median(map(_half_width, estimates)) / math.sqrt(np.mean(np.square(errors))) if errors else math.inf
    passed = least <= held / len(results) <= most and width <= study.widest
    cells = (
        f"{held / len(results):.1%} of {len(results)}",
        f"{least:.0%} to {most:.0%}",
        f"{width:.2f}",
        f"{study.widest:g}" if math.isfinite(study.widest) else "",
    )
    print(table.line([name, parameter, *cells, "pass" if passed else "FAIL"]), flush=True)
    return passed


def _half_width(estimate: Result) -> float:
    ends = estimate["interval"]
    return math.inf if not ends or None in ends else (ends[1] - ends[0]) / 2


if __name__ == "__main__":
    sys.exit(main())
