"""Formulas as sums of terms, each with a coefficient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import comb

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import symbol
from pinnpoint.model.model import Model, Parameter, UnknownFunction
from pinnpoint.numerics import Floats

MOST_MONOMIALS = 60


@dataclass(frozen=True, order=True)
class Term:
    function: str
    degree: int
    powers: tuple[int, ...]

    def values(self, arguments: Floats) -> Floats:
        return np.prod(arguments**self.powers, axis=1)

    def expression(self, variables: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Mul(*(variable**power for variable, power in zip(variables, self.powers, strict=True)))


def monomials(function: UnknownFunction, degree: int | None) -> list[Term]:
    """Up to the fifth degree or, with many arguments, as high as a list of modest length allows."""
    count = len(function.names)
    if degree is None:
        degree = max([2, *(d for d in range(6) if comb(count + d, d) <= MOST_MONOMIALS)])
    return sorted(Term(function.name, sum(p), p) for p in product(range(degree + 1), repeat=count) if sum(p) <= degree)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A formula for every unknown function of a model."""

    terms: tuple[Term, ...]
    coefficients: Floats
    cost: float  # of the fit with these formulas in place

    @property
    def complexity(self) -> float:
        """The number of constants, and a little for high powers, so that of equals the plainer wins."""
        return sum(1 + 0.05 * term.degree for term in self.terms)

    def names(self, model: Model) -> list[str]:
        """A name for each coefficient, such as `F[u^3]`."""
        texts = (str(term.expression(model.functions[term.function].variables)) for term in self.terms)
        return [f"{term.function}[{text.replace('**', '^')}]" for term, text in zip(self.terms, texts, strict=True)]

    def formulas(self, model: Model) -> dict[str, list[sp.Expr]]:
        """Each function's terms, with symbols for the constants."""
        found: dict[str, list[sp.Expr]] = {name: [] for name in model.functions}
        for term, name in zip(self.terms, self.names(model), strict=True):
            found[term.function].append(symbol(name) * term.expression(model.functions[term.function].variables))
        return found

    def constants(self, model: Model) -> dict[str, float]:
        return dict(zip(self.names(model), self.coefficients.tolist(), strict=True))

    def placed_in(self, model: Model) -> Model:
        formulas = {name: sp.Add(*terms) for name, terms in self.formulas(model).items()}
        return model.with_formulas(formulas, [Parameter(name, guess=v) for name, v in self.constants(model).items()])


def write_out(terms: Sequence[sp.Expr], constants: Mapping[str, float], digits: int) -> str:
    """The sum as text that SymPy reads, in the order given."""
    numbers = {symbol(name): sp.Float(f"{value:.{digits}g}", digits) for name, value in constants.items()}
    texts = [sp.sstr(term.xreplace(numbers), full_prec=False, min=-5, max=7) for term in terms]
    return " + ".join(texts).replace("+ -", "- ") or "0"
