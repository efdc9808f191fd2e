"""What the fit would cost with other functions in place, to second order.

Near a fit, the residual is linear in the functions' values at some sample arguments. So each candidate is judged
against the data, not against a network, for the price of one small matrix product.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.ranking import Criterion
from pinnpoint.numerics import Floats, Mask, triangle

MOST_ROWS = 120
MOST_KEPT = 20_000


@dataclass(frozen=True, eq=False)
class Surrogate:
    """With values v at the samples, the cost is |Σ response·v - target|², and the constants follow."""

    samples: Mapping[str, Floats]  # each function's arguments, a row for each argument
    responses: Mapping[str, Floats]
    target: Floats
    pulls: Mapping[str, Floats]  # the constants are base + Σ pull·v
    base: Floats
    by_constants: Floats  # a matrix that gives a change of the constants the length of its effect
    _columns: dict[Any, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        residual: Floats,
        constants: Floats,
        by_constants: Floats,
        held: Mask,
        functions: Mapping[str, tuple[Floats, Floats, Floats]],
    ) -> "Surrogate":
        """Each function comes as its samples, its present values there, and the residual's derivatives by those."""
        norms = np.linalg.norm(by_constants, axis=0) + 1e-300
        by_constants = by_constants * ~held
        inverse = np.linalg.pinv(by_constants / norms, rcond=1e-7) / norms[:, None]
        offset = residual - sum(response @ values for _, values, response in functions.values())
        pulls = {name: -inverse @ response for name, (_, _, response) in functions.items()}
        responses = {name: response + by_constants @ pulls[name] for name, (_, _, response) in functions.items()}
        samples = {name: entry[0] for name, entry in functions.items()}
        change = -inverse @ offset
        target = -offset - by_constants @ change
        lengths = triangle(by_constants)
        return cls(samples, responses, target, pulls, constants + change, lengths)

    def values(self, term: Term) -> Floats:
        return term.values(self.samples[term.function])

    def column(self, term: Term) -> Floats:
        """A search asks for the same terms again and again."""
        key = (term.form, term.inner)
        if key not in self._columns:
            if len(self._columns) > MOST_KEPT:
                self._columns.clear()
            self._columns[key] = self.responses[term.function] @ self.values(term)
        return self._columns[key]

    def columns(self, terms: Sequence[Term]) -> Floats:
        """For terms of one function."""
        return self.responses[terms[0].function] @ np.array([self.values(term) for term in terms]).T

    def constants_for(self, candidate: Candidate) -> Floats:
        return self.base + sum(pull @ candidate.values(name, self.samples[name]) for name, pull in self.pulls.items())

    def compressed(self, columns: Floats) -> "Surrogate":
        """The same in few rows: those that span the target and such columns as these."""
        if len(self.target) <= (rows := MOST_ROWS * len(self.samples)):
            return self
        # A random mixture of many columns spans what they span.
        mixed = columns @ np.random.default_rng(0).normal(size=(columns.shape[1], rows - 1))
        basis = np.linalg.qr(np.column_stack([self.target, mixed]))[0].T
        responses = {name: basis @ response for name, response in self.responses.items()}
        return replace(self, responses=responses, target=basis @ self.target)


@dataclass(frozen=True, eq=False)
class Linearised:
    surrogate: Surrogate
    cost: float  # by the surrogate, of the functions about which it was taken
    criterion: Criterion
    about: Candidate | None
