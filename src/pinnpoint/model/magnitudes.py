"""Natural sizes of the unknowns, from the data's sizes.

Terms that are added have like sizes, and what stands inside exp or sin is of order one. In logarithms these rules are
linear, so least squares solves them. A change of units changes the answer as it should.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from pinnpoint.model.calculus import Call, symbol, unpack
from pinnpoint.model.elementary import Grouped
from pinnpoint.numerics import Floats


class Magnitudes:
    def __init__(
        self,
        balances: Sequence[sp.Expr],
        known: Mapping[str, float],
        spreads: Mapping[str, float],
        lengths: Mapping[str, float],
        unknown: Sequence[str],
    ) -> None:
        """`balances` are sums that vanish. A field's derivative has the size of its spread over a length."""
        self._known = known
        self._spreads = spreads
        self._lengths = lengths
        self._basis = dict(zip(unknown, np.eye(len(unknown), len(unknown) + 1), strict=True))
        self._one = np.zeros(len(unknown) + 1)
        self._rules: list[Floats] = [self._one]
        for balance in balances:
            self._form(balance)
        rules = np.array(self._rules)
        self._solution = np.append(np.linalg.lstsq(rules[:, :-1], -rules[:, -1], rcond=1e-9)[0], 1)

    def __call__(self, expression: sp.Expr | str) -> float:
        form = self._form(symbol(expression) if isinstance(expression, str) else expression)
        return float(np.exp(np.clip(form @ self._solution, -300, 300)))

    def _number(self, value: float) -> Floats:
        return np.append(self._one[:-1], np.log(abs(value) or 1.0))

    def _named(self, name: str, sizes: Mapping[str, float]) -> Floats:
        return self._basis[name] if name in self._basis else self._number(sizes.get(name, self._known.get(name, 1.0)))

    def _form(self, node: sp.Expr) -> Floats:
        """The logarithm of a size, as coefficients of the unknown logarithms and a constant."""
        if node.is_number:
            return self._number(float(node))
        if node.is_Symbol:
            name, axes = unpack(node)
            steps = (self._number(self._lengths.get(axis, 1.0)) for axis in axes)
            return self._named(name, self._spreads if axes else self._known) - sum(steps)
        if isinstance(node, Call):
            steps = (order * self._form(a) for order, a in zip(node.orders, node.arguments, strict=True))
            return self._named(node.name, self._known) - sum(steps)
        forms = [self._form(argument) for argument in node.args if argument != 0]
        if node.is_Mul or isinstance(node, Grouped):
            return np.sum(forms, axis=0)
        if node.is_Add or isinstance(node, sp.Abs | sp.Min | sp.Max):
            # Terms of known size set the size of the others.
            known = [form for form in forms if not form[:-1].any()]
            size = max(known, key=lambda form: form[-1]) if known else np.mean(forms, axis=0)
            self._rules += [form - size for form in forms]
            return size
        if node.is_Pow and node.exp.is_number:
            return float(node.exp) * forms[0]
        if node.is_Pow:
            self._rules.append(forms[-1])
            return forms[0]
        if not isinstance(node, sp.Heaviside | sp.sign):
            self._rules.append(forms[0])
        return self._one
