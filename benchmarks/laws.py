"""The unknown terms that the discovery cases hide, with their constants and the data that show them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benchmarks.expressions import function, parse
from benchmarks.systems import System
from pinnpoint.numerics import Floats


@dataclass(frozen=True)
class Law:
    """The term F of u_t = drive + F(u)."""

    form: str
    truth: Mapping[str, float]
    starts: tuple[float, ...]  # one for each experiment
    duration: float
    drive: float = 0  # a known source, which carries u past the term's zeros

    def rate(self, term: str) -> str:
        return f"{self.drive:g} + {term}" if self.drive else term

    @property
    def system(self) -> System:
        return System({"u": self.rate(self.form)}, self.truth)

    def __call__(self, u: Floats) -> Floats:
        return function(parse(self.form).subs(self.truth), ["u"])(u)


LAWS = {
    "michaelis-menten": Law("-V*u/(K + u)", {"V": 1.2, "K": 0.4}, (5.0,), 6),
    "hill": Law("-V*u^n/(K^n + u^n)", {"V": 1.5, "K": 0.8, "n": 3}, (7.0,), 9),
    "gompertz": Law("r*u*log(K/u)", {"r": 0.6, "K": 4.0}, (0.01, 5.0), 10),
    "sine": Law("a*sin(b*u)", {"a": 0.8, "b": 1.3}, (0.0,), 7, drive=1.5),
    "arrhenius": Law("A*exp(-B/u)", {"A": 2.5, "B": 3.0}, (0.8,), 22),
    "allee": Law("r*u*(u/A - 1)*(1 - u/K)", {"r": 0.7, "A": 0.6, "K": 2.0}, (0.52, 0.68, 2.6), 8),
    "power": Law("k*u^p", {"k": 0.8, "p": 0.4}, (0.002,), 8),
}

# No sum of monomials times a standard rate law gives these.
EXOTIC = {
    "chirp": Law("a*sin(b*u^2)", {"a": 0.7, "b": 0.45}, (0.0,), 4, drive=1.2),
    "exp-sine": Law("a*exp(sin(b*u))", {"a": 0.8, "b": 1.4}, (0.0,), 13),
    "damped-wave": Law("a*exp(-b*u)*cos(c*u)", {"a": 1.1, "b": 0.25, "c": 1.7}, (0.0,), 6, drive=1.3),
}


def miss(found: Floats, true: Floats) -> float:
    """The worst difference, as a share of the true function's largest size."""
    return float(np.abs(found - true).max() / np.abs(true).max()) if np.isfinite(found).all() else np.inf


def cubic_miss(law: Law, low: float, high: float) -> float:
    """How far the least-squares cubic is from the law over a range."""
    u = np.linspace(low, high, 400)
    return miss(np.polynomial.Polynomial.fit(u, law(u), 3)(u), law(u))
