"""How often the default 95% intervals hold the truth under the kinds of noise that instruments make.

Each draw is also fitted by generalised least squares that is told the true covariance and which rows are bad,
linearised at the truth. Exits 1 if a target is missed.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from loky import get_reusable_executor
from numpy.random import Generator, default_rng
from scipy.integrate import solve_ivp

import pinnpoint
from pinnpoint.numerics import Floats, Mask, differences, rms


@dataclass(frozen=True, eq=False)
class Model:
    equations: list[str]
    conditions: list[str]
    truth: dict[str, float]
    span: float
    solution: Callable[..., Floats]  # of the times, and then the constants

    def linearised(self, times: Floats) -> tuple[Floats, Floats]:
        values = np.array([*self.truth.values()])
        return self.solution(times, *values), differences(lambda x: self.solution(times, *x), values, 1e-5 * values)


def _epidemic(times: Floats, beta: float, gamma: float) -> Floats:
    def rates(_: float, y: Floats) -> list[float]:
        return [-beta * y[0] * y[1] / 1000, beta * y[0] * y[1] / 1000 - gamma * y[1]]

    return solve_ivp(rates, (0, times[-1]), [995, 5], t_eval=times, rtol=1e-11, atol=1e-11, method="DOP853").y[1]


MODELS = {
    "growth": Model(
        ["u_t = r*u*(1 - u/K)"],
        ["u(t=0) = u0"],
        {"r": 0.8, "K": 200, "u0": 8},
        12,
        lambda t, rate, top, start: top / (1 + (top / start - 1) * np.exp(-rate * t)),
    ),
    "decay": Model(
        ["u_t = -k*u"], ["u(t=0) = u0"], {"k": 0.7, "u0": 100}, 6, lambda t, rate, start: start * np.exp(-rate * t)
    ),
    "epidemic": Model(
        ["S_t = -beta*S*u/1000", "u_t = beta*S*u/1000 - gamma*u"],
        ["S(t=0) = 995", "u(t=0) = 5"],
        {"beta": 0.5, "gamma": 0.2},
        50,
        _epidemic,
    ),
}


@dataclass(frozen=True)
class Draw:
    values: Floats  # a row for each replicate
    covariance: Floats  # of all of them in turn, or only its diagonal
    is_good: Mask | None = None
    errors: Floats | None = None  # as stated


def _level(signal: Floats) -> float:
    return 0.02 * float(signal.max())


def clean(rng: Generator, signal: Floats) -> Draw:
    return Draw(rng.normal(signal, _level(signal)), np.ones(len(signal)))


def proportional(rng: Generator, signal: Floats) -> Draw:
    return Draw(signal * rng.normal(1, 0.05, len(signal)), signal**2)


def poisson(rng: Generator, signal: Floats) -> Draw:
    return Draw(rng.poisson(signal).astype(float), signal)


def _autoregressive(coefficient: float) -> Callable[[Generator, Floats], Draw]:
    def draw(rng: Generator, signal: Floats) -> Draw:
        covariance = coefficient ** np.abs(np.subtract.outer(*[np.arange(len(signal))] * 2))
        return Draw(signal + _level(signal) * np.linalg.cholesky(covariance) @ rng.normal(size=len(signal)), covariance)

    return draw


def _spoiled(rng: Generator, signal: Floats, count: int, change: Callable[[Floats], Any]) -> Draw:
    values = clean(rng, signal).values
    is_good = rng.permutation(len(signal)) >= count
    return Draw(np.where(is_good, values, change(values)), np.ones(len(signal)), is_good)


def clipped(rng: Generator, signal: Floats) -> Draw:
    """The reference has the rows whose signal is below the ceiling, unclipped."""
    ceiling = 0.9 * signal.max()
    return Draw(np.minimum(clean(rng, signal).values, ceiling), np.ones(len(signal)), signal < ceiling - _level(signal))


def wells(rng: Generator, signal: Floats) -> Draw:
    level = _level(signal) / 2
    values = rng.normal(signal * rng.normal(1, 0.03, (3, 1)), level)
    return Draw(values, np.kron(np.eye(3), 0.03**2 * np.outer(signal, signal) + level**2 * np.eye(len(signal))))


def means(rng: Generator, signal: Floats) -> Draw:
    values = rng.normal(signal, _level(signal), (3, len(signal)))
    return Draw(values.mean(axis=0), np.ones(len(signal)), errors=values.std(axis=0, ddof=1) / 3**0.5)


def drift(rng: Generator, signal: Floats) -> Draw:
    steps = np.arange(1, len(signal) + 1)
    return Draw(signal + _level(signal) * np.cumsum(rng.normal(0, 0.3, len(signal))), np.minimum.outer(steps, steps))


def buried_drift(rng: Generator, signal: Floats) -> Draw:
    """The same under white noise."""
    walk = np.cumsum(rng.normal(0, 0.3, len(signal)))
    steps = np.arange(1, len(signal) + 1)
    return Draw(
        clean(rng, signal).values + _level(signal) * walk, np.eye(len(signal)) + 0.09 * np.minimum.outer(steps, steps)
    )


def offset(rng: Generator, signal: Floats) -> Draw:
    return Draw(clean(rng, signal).values + 5 * _level(signal), np.eye(len(signal)) + 25)


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Generator, Floats], Draw]
    points: int = 40
    coverage: tuple[float, float] | None = (0.88, 1)  # None where most draws need only hold the truth or not be ok


KINDS = {
    "clean": Kind(clean, coverage=(0.93, 0.97)),
    "proportional": Kind(proportional),
    "poisson": Kind(poisson),
    "ar-0.5": Kind(_autoregressive(0.5), 120),
    "ar-0.8": Kind(_autoregressive(0.8), 120),
    "typo": Kind(lambda rng, signal: _spoiled(rng, signal, 1, lambda values: values * rng.choice([10, 0.1]))),
    "zeros": Kind(lambda rng, signal: _spoiled(rng, signal, round(0.07 * len(signal)), np.zeros_like), 60),
    "minus-999": Kind(lambda rng, signal: _spoiled(rng, signal, 1, lambda _: -999)),
    "clipped": Kind(clipped),
    "wells": Kind(wells, 25),
    "means": Kind(means, 20),
    "drift": Kind(drift, 60, None),
    "buried-drift": Kind(buried_drift, 60, (0, 1)),
    "offset": Kind(offset, 40, None),
}


@dataclass
class Outcome:
    status: str
    noise_model: str
    left_out: int
    seconds: float
    held: list[bool] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    ideal: list[float] = field(default_factory=list)  # the errors of the fit that was told the noise


@cache
def _truth(model: str, points: int) -> tuple[Floats, Floats, Floats]:
    times = np.linspace(0, MODELS[model].span, points)
    return times, *MODELS[model].linearised(times)


def drawn(kind: str, name: str, seed: int, points: int | None = None) -> tuple[dict[str, Any], Floats]:
    """The arguments of `fit`, and the errors of the fit that is told the noise."""
    model = MODELS[name]
    times, signal, jacobian = _truth(name, points or KINDS[kind].points)
    draw = KINDS[kind].draw(default_rng([seed, list(MODELS).index(name)]), signal)
    values = np.atleast_2d(draw.values)
    columns = {f"well {number}": row for number, row in enumerate(values)}
    keys = {"equations": model.equations, "conditions": model.conditions, "columns": {"u": list(columns)}}
    keys["data"] = {"t": times, **columns}
    if draw.errors is not None:
        keys["data"]["se"] = draw.errors
        keys["noise"] = {"u": "se"}
    covariance = draw.covariance if draw.covariance.ndim == 2 else np.diag(draw.covariance)
    table = np.column_stack([np.tile(jacobian, (len(values), 1)), (values - signal).ravel()])
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), table)[
        slice(None) if draw.is_good is None else draw.is_good
    ]
    return keys, np.linalg.lstsq(whitened[:, :-1], whitened[:, -1])[0]


def _outcome(kind: str, name: str, seed: int, points: int | None) -> Outcome:
    keys, ideal = drawn(kind, name, seed, points)
    began = time.perf_counter()
    result = pinnpoint.fit(**keys)
    left_out = result.observations["given"] - result.observations["used"]
    outcome = Outcome(
        result.status, result.noise_model["u"], left_out, time.perf_counter() - began, ideal=ideal.tolist()
    )
    for parameter, truth in MODELS[name].truth.items():
        found = result.parameters[parameter]
        low, high = found.interval or (None, None)
        outcome.held.append((low is None or low <= truth) and (high is None or truth <= high) and bool(found.interval))
        outcome.errors.append(found.value - truth)
    return outcome


def _report(kind: str, name: str, outcomes: list[Outcome]) -> bool:
    held, errors, ideal = (np.array([getattr(o, key) for o in outcomes]) for key in ("held", "errors", "ideal"))
    ratio = max(rms(ours) / rms(theirs) for ours, theirs in zip(errors.T, ideal.T, strict=True))
    is_ok = np.array([outcome.status == "ok" for outcome in outcomes])
    losing = np.mean([outcome.left_out > 0 for outcome in outcomes])
    honest = np.mean(held.all(axis=1) | ~is_ok)
    limits = KINDS[kind].coverage
    is_met = honest > 0.5
    if limits:
        is_met = limits[0] <= (held.mean() if kind == "clean" else held.mean(axis=0).min()) and held.mean() <= limits[1]
        is_met &= (ratio < 1.5 or not limits[0]) and (kind != "clean" or losing < 0.02)
    [(commonest, count)] = Counter(o.noise_model.split(" (")[0].strip("0123456789") for o in outcomes).most_common(1)
    print(
        f"{kind:<13}{name:<9} held {' '.join(f'{share:5.1%}' for share in held.mean(axis=0)):<19} error {ratio:4.2f} "
        f"ok {is_ok.mean():4.0%} held or not ok {honest:4.0%} rows lost {losing:4.0%} "
        f"{np.median([o.seconds for o in outcomes]):.3f} s {'' if is_met else 'MISSED '}"
        f"{commonest} ({count / len(outcomes):.0%})",
        flush=True,
    )
    return bool(is_met)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.noise", description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)} (default: all)")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--points", type=int, help="in place of each kind's own number")
    options = parser.parse_args()
    if set(options.kinds) - set(KINDS):
        parser.error(f"The kinds are {', '.join(KINDS)}.")
    seeds = range(options.first_seed, options.first_seed + options.draws)
    pool = get_reusable_executor()
    verdicts = []
    for kind in options.kinds or KINDS:
        for name in MODELS:
            futures = [pool.submit(_outcome, kind, name, seed, options.points) for seed in seeds]
            verdicts.append(_report(kind, name, [future.result() for future in futures]))
    return int(not all(verdicts))


if __name__ == "__main__":
    from benchmarks.noise import main as importable  # so that workers can find its functions

    sys.exit(importable())
