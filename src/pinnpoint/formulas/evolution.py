"""The open-ended search: genetic programming by Operon, for forms that no list holds.

It only proposes. Its expressions are cut into terms, which then compete with the listed ones on the data.
"""

from collections.abc import Collection, Iterator
from importlib.util import find_spec
from itertools import combinations

import numpy as np
import sympy as sp

from pinnpoint.errors import InputError
from pinnpoint.formulas.formula import Law, Term
from pinnpoint.halting import halted
from pinnpoint.model.formula_text import read_formula
from pinnpoint.numerics import Floats

# Operon's name for each operator that a user may allow.
SYMBOLS = {"+": "add,sub", "*": "mul", "/": "div", "^": "square", "exp": "exp", "log": "log", "sqrt": "sqrt"}
SYMBOLS |= {name: name for name in ("sin", "cos", "tanh")}
RUNS = 4
POINTS = 120


def is_available() -> bool:
    """Operon has no wheel for some platforms, and pinnpoint installs without it there."""
    return find_spec("pyoperon") is not None


def evolve(
    function: str, samples: Floats, values: Floats, operators: Collection[str], rng: np.random.Generator
) -> list[Term]:
    from pyoperon.sklearn import SymbolicRegressor

    chosen = rng.permutation(len(values))[: POINTS * len(samples)]
    scales = np.abs(samples).max(axis=1) / 3 + 1e-300
    names = [f"X{i + 1}" for i in range(len(samples))]
    allowed = ",".join(
        [*(SYMBOLS[name] for name in dict.fromkeys(["+", "*", *operators]) if name in SYMBOLS), "constant", "variable"]
    )
    terms: dict[object, Term] = {}
    for run in range(RUNS):
        if halted():
            break
        regressor = SymbolicRegressor(
            allowed_symbols=allowed,
            objectives=["r2", "length"],
            max_length=7 + 2 * run + 2 * len(samples),
            population_size=300,
            max_evaluations=150_000,
            optimizer_iterations=5,
            random_state=int(rng.integers(2**31)),
        )
        regressor.fit(np.asfortranarray(samples[:, chosen].T / scales), values[chosen] / (values.std() or 1))
        for member in regressor.pareto_front_:
            try:
                expression, variables = read_formula(member["model"], "an evolved formula", names)
            except InputError:  # it overflowed
                continue
            unscaled = expression.subs(
                {v: v / s for v, s in zip(variables, scales.tolist(), strict=True)}, simultaneous=True
            )
            terms |= {(term.form, run): term for term in _terms(function, unscaled, variables)}
    return list(terms.values())


def _terms(function: str, expression: sp.Expr, variables: tuple[sp.Symbol, ...]) -> Iterator[Term]:
    """The whole and its summands, each also with constants near zero or one taken as exactly that."""
    for part in sp.Add.make_args(expression):
        part = _without_spare_constants(part).as_coeff_Mul()[1]
        if part.is_polynomial(*variables) or not part.free_symbols:
            continue
        numbers = sorted(part.atoms(sp.Float), key=float)
        round_ones = {
            n: sp.Integer(round(float(n))) for n in numbers if abs(n - round(float(n))) < 0.08 and abs(n) < 2.5
        }
        for count in range(min(len(round_ones), 2) + 1):
            for snapped in combinations(round_ones.items(), count):
                shape = part.xreplace(dict(snapped)).as_coeff_Mul()[1]
                left = sorted(shape.atoms(sp.Float), key=lambda number: str(shape).find(str(abs(number))[:6]))
                if shape.free_symbols and len(left) <= 4 and not shape.has(sp.zoo, sp.nan, sp.I):
                    inner = tuple(sp.Symbol(letter, real=True) for letter in "abcd"[: len(left)])
                    law = Law(shape.xreplace(dict(zip(left, inner, strict=True))), variables, inner, _rarity(shape))
                    yield Term(
                        function, (0,) * len(variables), law, tuple(range(len(variables))), tuple(map(float, left))
                    )


def _without_spare_constants(expression: sp.Expr) -> sp.Expr:
    """Take a common factor out of each sum that is multiplied or divided by, since the coefficient can carry it."""
    factors = []
    for factor in sp.Mul.make_args(expression):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_number:
            lead = base.as_ordered_terms()[0].as_coeff_Mul()[0]
            base = sp.Add(
                *(
                    sp.nsimplify(c / lead) * t if c == lead else c / lead * t
                    for c, t in (a.as_coeff_Mul() for a in base.args)
                )
            )
        factors.append(base**exponent if base.is_Add and exponent.is_Integer else factor)
    return sp.Mul(*factors)


def _rarity(shape: sp.Expr) -> float:
    """Any listed law is likelier than an evolved one, which grows less likely with each operation in it."""
    return 0.5 + sum(0.35 for node in sp.preorder_traversal(shape) if node.is_Function or node.is_Pow or node.is_Add)
