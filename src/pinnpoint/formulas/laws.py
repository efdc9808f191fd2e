"""The terms that the search starts from: monomials, and the laws that scientists commonly write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import comb

import numpy as np
import sympy as sp

from pinnpoint.formulas.formula import Law, Term
from pinnpoint.numerics import Floats, monomials

MOST_MONOMIALS = 60

X, Y = sp.symbols("X Y", real=True)
a, b = sp.symbols("a b", real=True)
K, L, n, w = sp.symbols("K L n w", positive=True)


@dataclass(frozen=True)
class ArgumentRange:
    """Of one argument. The inner constants' first values are spread over what it allows."""

    low: float
    high: float

    @property
    def size(self) -> float:
        return max(abs(self.low), abs(self.high))

    @property
    def width(self) -> float:
        return max(self.high - self.low, 1e-6 * self.size, 1e-300)

    @property
    def is_positive(self) -> bool:
        """But for a little noise."""
        return self.low > -0.02 * self.width

    @property
    def is_plain(self) -> bool:
        """Whether the argument could be an angle, or stand in an exponent as it is."""
        return 0.5 < self.width < 40 and self.size < 100

    @property
    def levels(self) -> Floats:
        return self.size * np.geomspace(0.01, 3, 6)

    @property
    def rates(self) -> Floats:
        return np.outer([-1, 1], np.geomspace(0.7, 20, 4)).ravel() / self.width

    @property
    def frequencies(self) -> Floats:
        return np.pi / self.width * np.arange(0.75, 10, 0.5)

    @property
    def places(self) -> Floats:
        return np.linspace(self.low, self.high, 7)[1:-1]


Starts = Callable[[ArgumentRange], Iterable[Sequence[float]]]


def _law(expression: sp.Expr, rarity: float, *inner: sp.Symbol) -> Law:
    return Law(expression, tuple(v for v in (X, Y) if expression.has(v)), inner, rarity)


# Each comes with the highest degree of monomial that may multiply it.
_ANYWHERE: list[tuple[Law, int, Starts]] = [
    (_law(sp.exp(a * X), 0.5, a), 2, lambda r: product(r.rates)),
    (_law(sp.sin(w * X), 1.2, w), 1, lambda r: product(r.frequencies)),
    (_law(sp.cos(w * X), 1.2, w), 1, lambda r: product(r.frequencies)),
    (_law(sp.sin(w * X + a), 1.2, w, a), 0, lambda r: product(r.frequencies, [0.8, -0.8])),
    (_law(sp.tanh(w * X), 0.9, w), 1, lambda r: product(1 / r.levels[1:-1])),
    (_law(1 / (K**2 + X**2), 0.6, K), 2, lambda r: product(r.levels)),
    (_law(1 / (1 + sp.exp(a * (X - b))), 0.6, a, b), 1, lambda r: product(3 * r.rates, r.places)),
    (_law(sp.exp(-((X - a) ** 2) / w**2), 0.8, a, w), 0, lambda r: product(r.places, r.width * np.array([0.1, 0.3]))),
]
_POSITIVE: list[tuple[Law, int, Starts]] = [
    (_law(1 / (K + X), 0.2, K), 2, lambda r: product(r.levels)),  # Michaelis-Menten, Monod, Holling
    (_law(X**n / (K**n + X**n), 0.2, K, n), 1, lambda r: product(r.levels[1:-1], [1.5, 3, 6])),  # Hill
    (_law(1 / (1 + (X / K) ** n), 0.3, K, n), 1, lambda r: product(r.levels[1:-1], [1.5, 3, 6])),
    (_law(1 / (K + X + X**2 / L), 0.4, K, L), 2, lambda r: product(r.levels[1:-1], r.levels[2:])),  # Haldane
    (_law(sp.log(K / X), 0.2, K), 2, lambda r: product(r.levels[3:])),  # Gompertz
    (_law(sp.log(1 + X / K), 0.5, K), 1, lambda r: product(r.levels)),
    (_law(sp.exp(-K / X), 0.3, K), 1, lambda r: product(r.size * np.geomspace(0.1, 30, 6))),  # Arrhenius
    (_law(X**a, 0.3, a), 1, lambda r: product([-1.5, -0.5, 0.3, 0.7, 1.5, 2.5])),
    (_law(sp.sqrt(X), 0.6), 1, lambda r: [()]),
    (_law(sp.log(X), 0.6), 1, lambda r: [()]),
]
_SIGNED = _law(sp.Abs(X), 1.0)
_RECIPROCAL = _law(1 / X, 0.5)
_PLAIN = [_law(e, 0.8) for e in (sp.sin(X), sp.cos(X))] + [_law(e, 1.0) for e in (sp.exp(-X), sp.exp(X), sp.sin(2 * X))]
_ANGLES = (sp.sin(X), sp.cos(X))
_PAIRS = [
    *(_law(f * g.subs(X, Y), 1.2) for f, g in product(_ANGLES, repeat=2)),
    *(_law(f.subs(X, X - Y), 1.2) for f in _ANGLES),
]


def highest_degree(arguments: int, asked: int | None) -> int:
    """The fifth or, with many arguments, as high as a list of modest length allows."""
    return max([2, *(d for d in range(6) if comb(arguments + d, d) <= MOST_MONOMIALS)]) if asked is None else asked


def listed_terms(function: str, samples: Floats, degree: int, bendable: Sequence[int]) -> Iterator[Term]:
    """`samples` has a row for each argument. Laws apply to the `bendable` ones; derivatives enter as powers only."""
    count = len(samples)
    ranges = [ArgumentRange(float(row.min()), float(row.max())) for row in samples]
    yield from (Term(function, powers) for powers in monomials(count, degree))
    for axis in bendable:
        covered = ranges[axis]
        options = [*_ANYWHERE, *(_POSITIVE if covered.is_positive else [(_SIGNED, 1, lambda _: [()])])]
        options += [
            (law, 1, lambda _: [()])
            for law in _PLAIN
            if covered.is_plain and (covered.size < 15 or not law.expression.has(sp.exp))
        ]
        if covered.low * covered.high > 0:
            options.append((_RECIPROCAL, 2, lambda _: [()]))
        for law, most, starts in options:
            for powers in monomials(count, min(most, 1 if count > 3 else 2)):
                # A power of the same argument would only repeat these two laws.
                if not (powers[axis] and (law is _RECIPROCAL or law.expression == X**a)):
                    yield from (Term(function, powers, law, (axis,), tuple(map(float, s))) for s in starts(covered))
    for axes in combinations([axis for axis in bendable if ranges[axis].is_plain], 2):
        yield from (Term(function, (0,) * count, law, axes) for law in _PAIRS)
    for below, other in product(bendable, repeat=2):
        if below != other and ranges[below].low * ranges[below].high > 0 and ranges[other].is_plain:
            yield from (Term(function, (0,) * count, _law(f / Y, 1.3), (other, below)) for f in _ANGLES)


def own_terms(function: str, expression: sp.Expr, variables: tuple[sp.Symbol, ...], samples: Floats) -> Iterator[Term]:
    """A term that the user wrote. Names other than the arguments are its inner constants."""
    inner = tuple(sorted(expression.free_symbols - set(variables), key=str))
    law = Law(expression, variables, inner, 0.0)
    rng = np.random.default_rng(0)
    # A constant may have the units of an argument, of its reciprocal, or none.
    sizes = np.abs(samples).max(axis=1) + 1e-300
    units = rng.choice([1.0, *sizes, *(1 / sizes)], (60 * len(inner) or 1, len(inner)))
    for start in units * 10 ** rng.uniform(-1.3, 0.8, units.shape) * rng.choice([1, -1], units.shape, p=[0.8, 0.2]):
        yield Term(function, (0,) * len(variables), law, tuple(range(len(variables))), tuple(start.tolist()))
