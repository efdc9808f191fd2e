"""Run the studies through the Python API, and print a line for each. Exits 1 if a target is missed."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import erfc

import pinnpoint
from benchmarks.trust import odes
from benchmarks.trust.fields import logistic_field
from benchmarks.trust.manufactured import manufactured

Line = tuple[str, bool]


def pulses(seed: int) -> Iterator[Line]:
    """A dose of 5 at 100 random times, over 1e-2 to 1e-5 of the span."""
    rng = np.random.default_rng(seed)
    for shape in ("square", "Gaussian"):
        errors = []
        seconds = []
        for _ in range(100):
            start = rng.uniform(5, 90)
            width = 100 * 10 ** rng.uniform(-5, -2)
            if shape == "square":
                pulse = f"5/{width!r}*step(t - {start!r})*step({start + width!r} - t)"
                gain = 5 * np.expm1(0.05 * width) / (0.05 * width)
            else:
                pulse = f"5*exp(-((t - {start!r})/{width!r})^2)/({width!r}*sqrt(pi))"
                gain = 2.5 * np.exp((0.025 * width) ** 2) * erfc(-start / width - 0.025 * width)
            began = time.perf_counter()
            solution = pinnpoint.solve(f"u_t = -0.05*u + {pulse}", conditions="u(t=0) = 10", domain={"t": [0, 100]})
            exact = 10 * np.exp(-5) + gain * np.exp(-0.05 * (100 - start))
            errors.append(abs(solution.predict(t=100)["u"] / exact - 1))
            seconds.append(time.perf_counter() - began)
        yield f"{shape}: worst error {max(errors):.0e}, slowest {max(seconds):.2f} s", max(errors) <= 1e-5


def forward(seed: int) -> Iterator[Line]:
    rows = []
    for number in range(100 * seed, 100 * seed + 100):
        case = manufactured(number)
        began = time.perf_counter()
        solution = pinnpoint.solve(case.equation, conditions=case.conditions, domain={"x": [0, case.length]})
        seconds = time.perf_counter() - began
        error = case.error(solution.predict(x=case.points)["u"]) if solution.status == "ok" else np.nan
        rows.append((error, error / (solution.error or 1), seconds))
        if not rows[-1][1] <= 10 or seconds > 5:
            yield (
                f"problem {number}, {case.kind} of order {case.order}: error {error:.0e}, {seconds:.0f} s, {solution}",
                True,
            )
    errors, ratios, times = np.array(rows).T
    count = np.isfinite(errors).sum()
    text = (
        f"{count} of 100 ok; worst error {np.nanmax(errors):.0e}, at most {np.nanmax(ratios):.2g} times the estimate; "
        f"slowest {times.max():.1f} s"
    )
    yield text, count >= 90 and np.nanmax(ratios) <= 10


def cycles(seed: int) -> Iterator[Line]:
    spring = "u_tt + c*u_t + k*u = 0"
    cases = [(f"{n} cycles", spring, odes.ringing(n, seed), {"c": 1 / n, "k": 4 * np.pi**2}) for n in (80, 500)]
    for per_day in (24, 4):
        data = odes.daily_forcing(per_day, seed)
        cases.append((f"a year, {per_day} a day", "T_t = -k*(T - a - b*sin(2*pi*t))", data, {"k": 3, "a": 12, "b": 6}))
    for name, equation, data, truth in cases:
        began = time.perf_counter()
        result = pinnpoint.fit(equation, data)
        seconds = time.perf_counter() - began
        worst = max(
            abs(result.parameters[n].value - v) / (result.parameters[n].stderr or 1e-9) for n, v in truth.items()
        )
        text = f"{name}: {result.status}, within {worst:.1f} standard errors, {seconds:.1f} s"
        yield text, result.status == "ok" and worst < 4 and seconds < 30


def right(seed: int) -> Iterator[Line]:
    statuses = Counter(pinnpoint.fit(*odes.right(number)).status for number in range(200 * seed, 200 * seed + 200))
    yield f"200 fits of right ODEs: {dict(statuses)}", statuses["ok"] >= 190
    fields = (logistic_field((100, 2000), 0, noise, 10 * seed + k) for k, noise in enumerate([0, 0.01, 0.05, 0.2] * 3))
    statuses = Counter(pinnpoint.fit("u_t = D*u_xx + r*u*(1 - u)", field).status for field in fields)
    yield f"12 fits of a right PDE: {dict(statuses)}", statuses["ok"] >= 11


def wrong(seed: int) -> Iterator[Line]:
    draws = map(odes.second_order_decay, range(100 * seed, 100 * seed + 100))
    statuses = Counter(pinnpoint.fit("u_t = -k*u", data).status for data in draws)
    yield f"100 second-order decays as first-order: {dict(statuses)}", not statuses["ok"]
    for shape in ((100, 2000), (50, 64, 64), (300, 30_000), (100, 300, 300)):
        for noise in (0.01, 0.05):
            data = logistic_field(shape, 0.1, noise, seed)
            began = time.perf_counter()
            result = pinnpoint.fit("u_t = D*lap(u) + r*u*(1 - u)", data, axes=[*data][:-1])
            text = f"two regions on {shape}, noise {noise:.0%}, {time.perf_counter() - began:.1f} s: {result.status}"
            yield f"{text}. {result.message}", result.status == "approximate"


STUDIES: dict[str, Callable[[int], Iterator[Line]]] = {f.__name__: f for f in (pulses, forward, cycles, right, wrong)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trust", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)} (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.studies) - set(STUDIES):
        parser.error(f"There is no study '{unknown.pop()}'.")
    has_missed = False
    for name in options.studies or STUDIES:
        for text, is_met in STUDIES[name](options.seed):
            print(f"{name:<8} {'' if is_met else 'MISSED '}{text}", flush=True)
            has_missed |= not is_met
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
