"""Formulas as sums of terms. A term is a coefficient times a monomial, perhaps times a law with constants inside."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import compile_expressions
from pinnpoint.model.model import Model, Parameter
from pinnpoint.numerics import Floats


@dataclass(frozen=True)
class Law:
    expression: sp.Expr
    variables: tuple[sp.Symbol, ...]
    inner: tuple[sp.Symbol, ...] = ()  # its constants; those declared positive stay so
    rarity: float = 0.5  # what it costs beyond its constants, as a share of one

    @cached_property
    def text(self) -> str:
        return str(self.expression)

    @cached_property
    def is_positive(self) -> tuple[bool, ...]:
        return tuple(bool(inner.is_positive) for inner in self.inner)

    @cached_property
    def function(self) -> Callable[..., list[Any]]:
        return compile_expressions([self.expression], [self.variables, self.inner], "numpy")


@dataclass(frozen=True)
class Term:
    function: str
    powers: tuple[int, ...]
    law: Law | None = None
    axes: tuple[int, ...] = ()  # the arguments that the law takes
    inner: tuple[float, ...] = ()

    @cached_property
    def form(self) -> tuple[Any, ...]:
        """All but the constants' values, in an order that reads well."""
        law = (self.law.text, self.axes) if self.law else ("", ())
        return self.function, law, sum(self.powers), tuple(-power for power in self.powers)

    @cached_property
    def complexity(self) -> float:
        """The number of constants, and a little for each thing that makes the term less usual."""
        degree = sum(self.powers)
        plain = 1 + 0.06 * degree + 0.25 * max(degree - 3, 0)
        if self.law is None:
            return plain
        # With several arguments there are many more ways to place a law, and so more chances of a lucky fit.
        return plain + len(self.inner) + self.law.rarity + 0.1 * max(degree - 1, 0) + 0.4 * (len(self.powers) > 1)

    def values(self, arguments: Floats) -> Floats:
        """At arguments given as a row for each."""
        values = np.ones(arguments.shape[1])
        for row, power in zip(arguments, self.powers, strict=True):
            for _ in range(power):
                values = values * row
        return values * self.law.function([arguments[i] for i in self.axes], self.inner)[0] if self.law else values

    def expression(self, variables: Sequence[sp.Expr], inner: Sequence[sp.Expr]) -> sp.Expr:
        monomial = sp.Mul(*(variable**power for variable, power in zip(variables, self.powers, strict=True)))
        if self.law is None:
            return monomial
        new = [*(variables[i] for i in self.axes), *inner]
        return monomial * self.law.expression.xreplace(dict(zip(self.law.variables + self.law.inner, new, strict=True)))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A formula for every unknown function of a model."""

    terms: tuple[Term, ...] = ()
    coefficients: tuple[float, ...] = ()
    cost: float = np.inf  # of the fit with these formulas in place

    @property
    def form(self) -> tuple[Any, ...]:
        return tuple(term.form for term in self.terms)

    @cached_property
    def complexity(self) -> float:
        return sum(term.complexity for term in self.terms)

    def of(self, function: str) -> "Candidate":
        own = [i for i, term in enumerate(self.terms) if term.function == function]
        return Candidate(tuple(self.terms[i] for i in own), tuple(self.coefficients[i] for i in own))

    def values(self, function: str, arguments: Floats) -> Floats:
        own = self.of(function)
        parts = (c * term.values(arguments) for term, c in zip(own.terms, own.coefficients, strict=True))
        return sum(parts, np.zeros(arguments.shape[1]))

    def spelled(self, model: Model) -> tuple[dict[str, list[sp.Expr]], list[Parameter]]:
        """Each function's terms with symbols for the constants, and those constants, with their values as guesses.

        A coefficient is named for its term, as in `F[u/(K + u)]`, and an inner constant as in `F[K]`.
        """
        formulas: dict[str, list[sp.Expr]] = {name: [] for name in model.functions}
        taken = {name: set(function.names) for name, function in model.functions.items()}
        constants = []
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            variables = model.functions[term.function].variables
            letters = []
            for inner in term.law.inner if term.law else ():
                spellings = (f"{inner.name}{k if k > 1 else ''}" for k in count(1))
                letters.append(next(letter for letter in spellings if letter not in taken[term.function]))
                taken[term.function].add(letters[-1])
            text = str(term.expression(variables, [sp.Symbol(letter) for letter in letters])).replace("**", "^")
            own, *inside = (f"{term.function}[{name}]" for name in (text, *letters))
            constants.append(Parameter(own, guess=float(coefficient)))
            for name, value, inner in zip(inside, term.inner, term.law.inner if term.law else (), strict=True):
                constants.append(Parameter(name, 1e-6 * value if inner.is_positive else -np.inf, guess=value))
            formulas[term.function].append(symbol(own) * term.expression(variables, [*map(symbol, inside)]))
        return formulas, constants

    def placed_in(self, model: Model) -> Model:
        formulas, constants = self.spelled(model)
        return model.with_formulas({name: sp.Add(*terms) for name, terms in formulas.items()}, constants)

    def numeric(self, model: Model) -> dict[str, sp.Expr]:
        formulas, constants = self.spelled(model)
        numbers = {symbol(constant.name): sp.Float(constant.guess) for constant in constants}
        return {name: sp.Add(*terms).xreplace(numbers) for name, terms in formulas.items()}

    def refitted(self, values: Floats, cost: float) -> "Candidate":
        """With the constants that end a vector of unknowns, in the order of `spelled`."""
        rest = iter(values[len(values) - sum(1 + len(term.inner) for term in self.terms) :].tolist())
        pairs = [(next(rest), replace(term, inner=tuple(next(rest) for _ in term.inner))) for term in self.terms]
        return Candidate(tuple(term for _, term in pairs), tuple(coefficient for coefficient, _ in pairs), cost)


@dataclass(frozen=True, eq=False)
class Discovery:
    ranking: list[tuple[float, Candidate]]  # scores and formulas, the chosen one first
    ranges: dict[str, Floats]  # the least and greatest arguments that the data cover
    mimicked: dict[str, str] = field(default_factory=dict)  # constants that a term could stand in for, with its name
    warnings: list[str] = field(default_factory=list)
    unwieldy: list[str] = field(default_factory=list)  # functions whose formula is too long to be more than a curve fit
    regressed: dict[str, sp.Expr] = field(default_factory=dict)  # formulas that were only fitted to free functions


def write_out(terms: Sequence[sp.Expr], constants: Mapping[str, float], digits: int) -> str:
    """The sum as text that SymPy reads, in the order given."""
    numbers = {symbol(name): sp.Float(f"{value:.{digits}g}", digits) for name, value in constants.items()}
    return " + ".join(_written(term, numbers) for term in terms).replace("+ -", "- ") or "0"


def _written(term: sp.Expr, numbers: Mapping[sp.Symbol, sp.Float]) -> str:
    # SymPy would multiply the numbers out and hide the law, so they go in as symbols that print as numbers.
    stand_ins = {
        name: (-1 if number < 0 else 1) * sp.Symbol(sp.sstr(abs(number), full_prec=False, min=-5, max=7))
        for name, number in numbers.items()
        if term.has(name)
    }
    return str(term.xreplace(stand_ins))
