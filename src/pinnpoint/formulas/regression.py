"""Formulas fitted to a function's values alone, as the X-PINN paper does. Nothing is checked against the data."""

from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.formulas.laws import highest_degree
from pinnpoint.halting import halted
from pinnpoint.model.elementary import BUILT_IN
from pinnpoint.numerics import Floats, monomials
from pinnpoint.problem.settings import Search

POPULATION = 5000
GENERATIONS = 20
CLOSE_ENOUGH = 0.01  # the mean absolute error, as a share of the mean absolute value, at which evolution stops
# gplearn's name for each operator that a user may allow.
SYMBOLS = {"+": ["add", "sub"], "*": ["mul"], "/": ["div"]} | {n: [n] for n in ("log", "sqrt", "sin", "cos", "abs")}
_MEANINGS = {
    "add": sp.Add,
    "sub": lambda a, b: a - b,
    "mul": sp.Mul,
    "div": lambda a, b: a / b if b != 0 else sp.S.One,
    "log": lambda a: sp.log(abs(a)) if a != 0 else sp.S.Zero,
    "sqrt": lambda a: sp.sqrt(abs(a)),
    "abs": abs,
}


def regress(
    search: Search, variables: tuple[sp.Symbol, ...], arguments: Floats, values: Floats, rng: np.random.Generator
) -> sp.Expr:
    """`arguments` has a row for each value."""
    if search.regression == "gplearn" and not halted():
        return _evolved(search, variables, arguments, values, rng)
    powers = monomials(len(variables), max(highest_degree(len(variables), search.degree), 1))
    columns = np.prod(arguments[:, None] ** np.array(powers), axis=-1)
    norms = np.linalg.norm(columns, axis=0) + 1e-300
    fits = []
    for pair in map(list, combinations(range(len(powers)), 2)):
        coefficients = np.linalg.lstsq(columns[:, pair] / norms[pair], values)[0] / norms[pair]
        fits.append((np.linalg.norm(columns[:, pair] @ coefficients - values), pair, coefficients.tolist()))
    _, pair, best = min(fits)
    return sp.Add(*(c * sp.Mul(*map(pow, variables, powers[k])) for k, c in zip(pair, best, strict=True)))


def _evolved(
    search: Search, variables: tuple[sp.Symbol, ...], arguments: Floats, values: Floats, rng: np.random.Generator
) -> sp.Expr:
    from gplearn.genetic import SymbolicRegressor

    # gplearn's constants lie in [-1, 1] and its price of length is absolute, so all is made of order one.
    sizes = np.abs(arguments).max(axis=0) + 1e-300
    size = float(np.abs(values).max()) or 1.0
    regressor = SymbolicRegressor(
        population_size=search.population or POPULATION,
        warm_start=True,
        stopping_criteria=CLOSE_ENOUGH * float(np.abs(values).mean()) / size,
        function_set=[name for o in dict.fromkeys(["+", "*", *search.operators]) for name in SYMBOLS.get(o, ())],
        low_memory=True,
        random_state=int(rng.integers(2**31)),
    )
    for generations in range(1, (search.generations or GENERATIONS) + 1):  # one at a time, so that it can be halted
        regressor.set_params(generations=generations).fit(arguments / sizes, values / size)
        if halted() or regressor.run_details_["best_fitness"][-1] <= regressor.stopping_criteria:
            break
    stack: list[Any] = []
    for node in reversed(regressor._program.program):  # in prefix order; gplearn's own manual reads this attribute
        if isinstance(node, int):
            stack.append(variables[node] / float(sizes[node]))
        elif isinstance(node, float):
            stack.append(sp.Float(node))
        else:
            stack.append((BUILT_IN | _MEANINGS)[node.name](*(stack.pop() for _ in range(node.arity))))
    formula = size * stack[0]
    return sp.expand(formula) if formula.is_polynomial(*variables) else formula
