"""Sparse regression by beam search, with the constants inside each term fitted along the way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.surrogate import Surrogate
from pinnpoint.halting import check_overdue, halted
from pinnpoint.numerics import Floats, Ints

BEAM = 16
REFINED = 48
CHILDREN = 12
MOST_TERMS = 7  # in one function

Score = Callable[[Any, Any], Any]  # of a cost and a complexity


@dataclass(frozen=True, eq=False)
class Pool:
    """One function's terms, each at several values of its inner constants, with their columns at unit length."""

    terms: Sequence[Term]
    columns: Floats

    @cached_property
    def forms(self) -> Ints:
        """A number for each term, the same for those that differ only in their constants."""
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(term.form, len(numbers)) for term in self.terms], int)


@dataclass(frozen=True, eq=False)
class _Node:
    candidate: Candidate
    spanned: Floats  # all that its constants can do

    @cached_property
    def tangents(self) -> Floats:
        return np.linalg.qr(np.nan_to_num(self.spanned, posinf=0, neginf=0))[0]


def search(surrogate: Surrogate, pool: Pool, others: Sequence[Term], score: Score) -> list[Candidate]:
    """Good sums of terms for one function, while the other functions keep the terms given."""
    seen: dict[Any, _Node] = {}
    complexities = np.array([term.complexity for term in pool.terms])
    is_plain = np.array([not term.inner for term in pool.terms], bool)

    def rated(node: _Node) -> float:
        return score(node.candidate.cost, node.candidate.complexity)

    def visit(terms: Sequence[Term]) -> _Node:
        check_overdue()
        terms = sorted(terms, key=lambda term: (term.form, term.inner))
        form = tuple(term.form for term in terms)
        if form not in seen or any(term.inner for term in terms):
            node = _refine(surrogate, terms, [term not in others for term in terms])
            seen[form] = min(node, seen.get(form, node), key=rated)
        return seen[form]

    beam = [visit(others)]
    idle = 0
    for _ in range(MOST_TERMS):
        best = min(map(rated, seen.values()))
        hopes = dict[Any, tuple[float, tuple[Term, ...]]]()
        for node in beam:
            own = node.candidate
            scores = score(_costs_with_one_more(surrogate, pool, node), own.complexity + complexities)
            forms = {term.form for term in own.terms if not term.inner}
            order = np.argsort(scores)
            firsts = order[np.sort(np.unique(pool.forms[order], return_index=True)[1])]
            for index in dict.fromkeys([*order[is_plain[order]][: CHILDREN // 2], *firsts[:CHILDREN]]):
                key = tuple(sorted([*own.form, pool.terms[index].form]))
                if pool.terms[index].form not in forms and scores[index] < hopes.get(key, (np.inf,))[0]:
                    hopes[key] = scores[index], (*own.terms, pool.terms[index])
        ordered = [terms for _, terms in sorted(hopes.values(), key=lambda hope: hope[0])]
        # Flexible laws win the early rounds, so sums of plain terms get half the beam for themselves.
        plain_sums = [terms for terms in ordered if not any(term.inner and term not in others for term in terms)]
        flexible = [terms for terms in ordered if any(term.inner and term not in others for term in terms)]
        beam = [*map(visit, plain_sums[:BEAM]), *sorted(map(visit, flexible[:REFINED]), key=rated)[:BEAM]]
        # Later terms may have made an early one needless.
        for node in sorted(beam, key=rated)[:4]:
            terms = node.candidate.terms
            for k in (k for k, term in enumerate(terms) if term not in others):
                visit(terms[:k] + terms[k + 1 :])
        idle = idle + 1 if min(map(rated, seen.values())) > best - 1 else 0
        if idle == 2 or not beam or halted():
            break
    return [node.candidate for node in sorted(seen.values(), key=rated) if np.isfinite(node.candidate.cost)]


def tuned(surrogate: Surrogate, terms: Sequence[Term]) -> Candidate:
    """The best values for the constants of these terms."""
    return _refine(surrogate, terms, [True] * len(terms)).candidate


def _costs_with_one_more(surrogate: Surrogate, pool: Pool, node: _Node) -> Floats:
    left = surrogate.target - node.tangents @ (node.tangents.T @ surrogate.target)
    lengths = 1 - np.sum((node.tangents.T @ pool.columns) ** 2, axis=0)
    # That difference loses its digits for a column that the node nearly spans.
    near = pool.columns[:, lengths < 1e-6]
    lengths[lengths < 1e-6] = np.sum((near - node.tangents @ (node.tangents.T @ near)) ** 2, axis=0)
    return np.maximum(left @ left - (left @ pool.columns) ** 2 / (lengths + 1e-18), 0)


def _refine(surrogate: Surrogate, terms: Sequence[Term], is_free: Sequence[bool]) -> _Node:
    """Variable projection: Gauss-Newton on the inner constants, with the coefficients solved for at each step."""
    terms = list(terms)
    target = surrogate.target
    slots = [(k, i) for k, term in enumerate(terms) if is_free[k] for i in range(len(term.inner))]
    columns = np.array([surrogate.column(term) for term in terms]).reshape(len(terms), len(target)).T
    coefficients, cost = _solve(columns, target)
    jacobian = np.zeros((len(target), 0))
    reach = 1.0
    for _ in range(12 if slots and cost < np.inf else 0):
        nudged = [surrogate.column(_moved(terms[k], i, 1e-6)) for k, i in slots]
        jacobian = np.array(
            [(new - columns[:, k]) * coefficients[k] * 1e6 for new, (k, _) in zip(nudged, slots, strict=True)]
        ).T
        solved, hoped = _solve(np.hstack([jacobian, columns]), target)
        if not hoped < (1 - 1e-4) * cost:
            break
        step = solved[: len(slots)] * min(1, reach / np.abs(solved[: len(slots)]).max())
        for _ in range(3):
            trial = list(terms)
            tried = columns.copy()
            for (k, i), change in zip(slots, step.tolist(), strict=True):
                trial[k] = _moved(trial[k], i, change)
            for k in {k for k, _ in slots}:
                tried[:, k] = surrogate.column(trial[k])
            solution = _solve(tried, target)
            if solution[1] < cost:
                terms = trial
                columns = tried
                coefficients, cost = solution
                break
            step /= 4
            reach = np.abs(step).max()
        else:
            break
    return _Node(Candidate(tuple(terms), tuple(coefficients.tolist()), cost), np.hstack([columns, jacobian]))


def _moved(term: Term, index: int, change: float) -> Term:
    """An inner constant changed by a share of itself. One that may change sign can pass through zero."""
    value = term.inner[index]
    is_positive = term.law and term.law.is_positive[index]
    value = value * math.exp(change) if is_positive else value * (1 + 1.5 * change)
    return Term(term.function, term.powers, term.law, term.axes, (*term.inner[:index], value, *term.inner[index + 1 :]))


def _solve(columns: Floats, target: Floats) -> tuple[Floats, float]:
    norms = np.sqrt(np.einsum("ij,ij->j", columns, columns)) + 1e-300
    if not np.isfinite(norms).all():
        return np.zeros(len(norms)), np.inf
    solution = np.zeros(len(norms))
    count = len(norms)
    if count:  # by pivoted QR, which is several times quicker than NumPy's lstsq on so small a matrix
        padded = np.concatenate([target, np.zeros(max(count - len(target), 0))])
        solution = lapack.dgelsy(columns / norms, padded, np.zeros(count, "i"), 1e-9, 8 * count + 8)[1][:count] / norms
    miss = columns @ solution - target
    return solution, float(miss @ miss)
