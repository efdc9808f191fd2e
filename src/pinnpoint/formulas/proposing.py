"""Candidate formulas for all of a model's unknown functions, from one surrogate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import sympy as sp

from pinnpoint.formulas import evolution
from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.laws import highest_degree, listed_terms, own_terms
from pinnpoint.formulas.sparse import Pool, search, tuned
from pinnpoint.formulas.surrogate import Linearised, Surrogate
from pinnpoint.model.formula_text import read_formula
from pinnpoint.numerics import Floats
from pinnpoint.problem.problem import Problem
from pinnpoint.problem.settings import OPERATORS, Search


@dataclass(frozen=True, eq=False)
class Proposal:
    surrogate: Surrogate
    ranking: list[tuple[float, Candidate]]
    closest: Candidate  # of least cost, however long
    mimicked: dict[int, Term]  # constants that a plain term could stand in for


@dataclass
class Proposer:
    problem: Problem
    evolved: dict[str, list[Term]] = field(default_factory=dict)

    def settings(self, name: str) -> Search:
        return self.problem.searches.get(name, Search())

    def degree(self, name: str) -> int:
        return highest_degree(len(self.problem.model.functions[name].names), self.settings(name).degree)

    def propose(self, now: Linearised) -> Proposal:
        surrogate = now.surrogate
        criterion = now.criterion
        cost = now.cost
        incumbent = now.about
        pools = {}
        mimicked = dict[int, Term]()
        for name in surrogate.samples:
            pools[name], own = self._pool(surrogate, name)
            mimicked |= own
        surrogate = surrogate.compressed(np.hstack([pool.columns for pool in pools.values()]))
        pools = {name: _pooled(surrogate, pool.terms) for name, pool in pools.items()}

        # What no formula can explain sets the price of a term, so first see what a generous one achieves.
        generous = [term for pool in pools.values() for term in pool.terms if _is_low_power(term)]
        gain = cost - tuned(surrogate, generous).cost
        # One function is searched at a time. The others keep their best terms so far, or at first the generous ones.
        terms = list(incumbent.terms) if incumbent else generous
        found = [tuned(surrogate, incumbent.terms if incumbent else ())]
        for sweep in range(1 + (len(pools) > 1 and not incumbent)):
            for name, pool in pools.items():
                others = [term for term in terms if term.function != name]
                candidates = search(surrogate, pool, others, criterion.after(gain))
                gain = max(gain, cost - min(candidate.cost for candidate in candidates))
                terms = list(criterion.after(gain).rank([*candidates, *(found[:1] if incumbent else ())])[0][1].terms)
                found += candidates if sweep or incumbent or len(pools) == 1 else []
        ranking = criterion.after(gain).rank(found)
        return Proposal(surrogate, ranking, min(found, key=lambda candidate: candidate.cost), mimicked)

    def evolve(self, proposal: Proposal, names: Iterable[str], rng: np.random.Generator) -> None:
        """Add to these functions' terms what the open-ended search makes of their best values so far."""
        for name in names:
            samples = proposal.surrogate.samples[name]
            values = proposal.closest.values(name, samples)
            operators = self.settings(name).operators or OPERATORS
            self.evolved[name] = evolution.evolve(name, samples, values, operators, rng)

    def can_evolve(self, name: str) -> bool:
        is_open = not self.settings(name).terms and name not in self.evolved
        return is_open and len(self._bendable(name)) == len(self.problem.model.functions[name].names) <= 3

    def _bendable(self, name: str) -> list[int]:
        model = self.problem.model
        return [i for i in range(len(model.functions[name].names)) if i not in model.derivative_arguments(name)]

    def _terms(self, name: str, samples: Floats) -> list[Term]:
        function = self.problem.model.functions[name]
        settings = self.settings(name)
        if settings.terms:
            written = (read_formula(text, "a term", function.names) for text in settings.terms)
            return [
                term for expression, variables in written for term in own_terms(name, expression, variables, samples)
            ]
        listed = listed_terms(name, samples, self.degree(name), self._bendable(name))
        allowed = {"+", "*", *(settings.operators or OPERATORS)}
        return [
            t for t in (*listed, *self.evolved.get(name, ())) if not t.law or _operators(t.law.expression) <= allowed
        ]

    def _pool(self, surrogate: Surrogate, name: str) -> tuple[Pool, dict[int, Term]]:
        """Without terms that the data cannot see, or that a constant of the model mimics."""
        terms = self._terms(name, surrogate.samples[name])
        values = np.array([surrogate.values(term) for term in terms])
        lengths = np.linalg.norm(values, axis=1)
        is_finite = np.isfinite(lengths) & (lengths > 0)
        terms = [t for t, keep in zip(terms, is_finite, strict=True) if keep]
        values = (values / lengths[:, None])[is_finite].T
        columns = surrogate.responses[name] @ values
        pulls = surrogate.pulls[name] @ values
        own = np.linalg.norm(columns, axis=0)
        absorbed = np.linalg.norm(surrogate.by_constants @ pulls, axis=0)
        is_seen = np.hypot(own, absorbed) > 1e-5 * np.median(np.hypot(own, absorbed))
        is_mimicked = is_seen & (own < 1e-3 * absorbed) & [not term.inner for term in terms]
        effects = np.abs(pulls) * np.linalg.norm(surrogate.by_constants, axis=0)[:, None]
        mimicked = {int(effects[:, i].argmax()): terms[i] for i in np.flatnonzero(is_mimicked)}
        kept = np.flatnonzero(is_seen & ~is_mimicked)
        return Pool([terms[i] for i in kept], columns[:, kept] / own[kept]), mimicked


def _is_low_power(term: Term) -> bool:
    return term.law is None and sum(term.powers) <= (5 if len(term.powers) == 1 else 3)


def _pooled(surrogate: Surrogate, terms: Sequence[Term]) -> Pool:
    columns = surrogate.columns(terms) if terms else np.zeros((len(surrogate.target), 0))
    return Pool(terms, columns / np.linalg.norm(columns, axis=0))


def _operators(expression: sp.Expr) -> set[str]:
    found = {type(node).__name__.lower() for node in expression.atoms(sp.Function)}
    for power in expression.atoms(sp.Pow):
        found |= {"/"} if power.exp.is_negative else set()
        found |= {"sqrt"} if abs(power.exp) == sp.S.Half else set() if power.exp.is_Integer else {"^"}
    return found
