"""Functions of the constants: those that the user names, and those that the data pin down in their stead."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import sympy as sp

from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.profiles import Formula
from pinnpoint.model.calculus import Call, partials, spell, symbol
from pinnpoint.model.compiler import compile_expressions, partial_derivative
from pinnpoint.model.first_order import first_order
from pinnpoint.numerics import Floats, Mask, stack
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.unknowns import Unknowns

STEADY = 0.3  # of its value: how far a combination may move while its constants wander
MOST_PAIRED = 8  # constants


class Derived(NamedTuple):
    name: str
    formula: Formula
    owner: int | None = None  # the experiment whose own it is
    meaning: str = ""


def named(unknowns: Unknowns) -> Iterator[Derived]:
    """Derived quantities that hold constants alone, such as half_life = log(2)/k."""
    model = unknowns.problem.model
    own = {symbol(parameter.name) for parameter in model.parameters if parameter.each}
    for name, quantity in model.quantities.items():
        symbols = quantity.expression.free_symbols
        if symbols and symbols <= set(model.constants) and not quantity.expression.has(Call):
            count = len(unknowns.problem.experiments)
            for owner in range(count) if symbols & own and count > 1 else [None]:
                yield Derived(name, _formula(quantity.expression, unknowns, owner or 0), owner)


def pinned(found: Estimate, is_loose: Mask, visited: Sequence[Floats], solution: StateFunction) -> list[Derived]:
    """Simple combinations of loose constants that hardly change among all the values that fit."""
    unknowns = found.unknowns
    pairs = zip(unknowns.entries, is_loose, strict=True)
    loose = [symbol(parameter.name) for (parameter, owner), is_own in pairs if is_own and owner is None]
    if not 2 <= len(loose) <= MOST_PAIRED or not visited:
        return []
    candidates = list(_growth_rates(unknowns, solution, loose))
    for first, second in combinations(loose, 2):
        for expression in (first / second, first * second, first - second, first + second):
            candidates.append(Derived(_text(expression), _formula(expression, unknowns, 0)))
    chosen: list[Derived] = []
    gradients: list[Floats] = []
    for candidate in candidates:
        value, gradient = candidate.formula(found.values)
        others = [candidate.formula(x)[0] for x in visited]
        error = np.linalg.norm(found.interval_factor @ np.nan_to_num(gradient))
        is_sharp = max(2 * error, *np.abs(np.subtract(others, value))) < STEADY * abs(value)
        # Each of its constants must matter, and must have moved far on the way.
        swings = np.abs(np.subtract(visited, found.values)).max(axis=0) * np.abs(gradient)
        row = gradient * unknowns.scale(found.values) / value
        is_new = is_sharp and np.linalg.matrix_rank(np.array([*gradients, row]), rtol=0.05) > len(gradients)
        if is_new and np.count_nonzero(swings > STEADY * abs(value)) > 1 and len(chosen) < len(loose) - 1:
            chosen.append(candidate)
            gradients.append(row)
    return chosen


def _growth_rates(unknowns: Unknowns, solution: StateFunction, loose: Sequence[sp.Symbol]) -> Iterator[Derived]:
    """Each rate's derivative by its own state, at the start. A state that starts at a named size takes that name."""
    model = unknowns.problem.model
    system = first_order(model) if model.is_ode and len(unknowns.problem.experiments) == 1 else None
    if system is None:
        return
    start = unknowns.problem.experiments[0].start
    values = dict(zip(system.variables, solution.evaluate(system.variables, np.array([[start]]))[0], strict=True))
    names = {}
    for variable, value in values.items():
        alike = (name for name, fixed in model.fixed.items() if np.isclose(fixed, value, rtol=1e-4, atol=0))
        names[variable] = sp.Symbol(next(alike, f"{spell(variable)}({system.axis}={start:g})"))
    for variable, rate in zip(system.variables, system.rates, strict=True):
        growth = partial_derivative(rate, variable)
        is_plain = not partials([growth], (*model.inputs, system.axis)) and not growth.has(Call, sp.DiracDelta)
        if is_plain and growth.is_Add and growth.is_polynomial() and len(growth.free_symbols & set(loose)) > 1:
            formula = _formula(growth.xreplace({v: sp.Float(value) for v, value in values.items()}), unknowns, 0)
            yield Derived(_text(growth.xreplace(names)), formula, meaning=f"the growth rate of {spell(variable)}")


def _formula(expression: sp.Expr, unknowns: Unknowns, experiment: int) -> Formula:
    constants = unknowns.problem.model.constants
    columns = unknowns.columns(experiment)[: len(constants)]
    function = compile_expressions(
        [expression, *(partial_derivative(expression, c) for c in constants)], [constants], "numpy"
    )

    def formula(values: Floats) -> tuple[float, Floats]:
        row = stack(function(values[columns]), 1)[:, 0]
        gradient = np.zeros(len(values))
        gradient[columns] = row[1:]
        return float(row[0]), gradient

    return formula


def _text(expression: sp.Expr) -> str:
    """In a plain product, a rate goes before the size that it multiplies, as in beta*N."""
    text = str(sp.sstr(expression.xreplace({n: n.evalf(6) for n in expression.atoms(sp.Float)}), full_prec=False))
    return re.sub(r"(?<![\w*/)])([A-Z]\w*(?:\([^()]*\))?)\*([a-z]\w*)(?![\w*(])", r"\2*\1", text).replace("**", "^")
