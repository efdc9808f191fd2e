"""Sparse regression: the best few sets of terms of each size, by a beam search."""

from collections.abc import Sequence

import numpy as np

from pinnpoint.formulas.formula import Candidate, Term
from pinnpoint.formulas.surrogate import Surrogate
from pinnpoint.numerics import Floats

BEAM = 40
TERMS_PER_FUNCTION = 6


def usable(surrogate: Surrogate, terms: Sequence[Term]) -> tuple[list[Term], dict[Term, int]]:
    """The terms that the data can see, and those that a constant of the model mimics, each with that constant."""
    seen, mimicked, effects = [], {}, []
    for term in terms:
        values = term.values(surrogate.samples[term.function])
        values = values / (np.linalg.norm(values) or 1)
        effects.append([np.linalg.norm(m[term.function] @ values) for m in (surrogate.responses, surrogate.absorbed)])
    for term, (own, absorbed) in zip(terms, effects, strict=True):
        if np.hypot(own, absorbed) < 1e-5 * max(
            np.hypot(*e) for t, e in zip(terms, effects, strict=True) if t.function == term.function
        ):
            continue
        if own < 2e-3 * absorbed:
            pull = surrogate.pulls[term.function] @ term.values(surrogate.samples[term.function])
            mimicked[term] = int(np.argmax(np.abs(pull) * surrogate.leverage))
        else:
            seen.append(term)
    return seen, mimicked


def propose(surrogate: Surrogate, terms: Sequence[Term]) -> list[Candidate]:
    columns = np.array([surrogate.responses[t.function] @ t.values(surrogate.samples[t.function]) for t in terms])
    norms = np.linalg.norm(columns.reshape(len(terms), len(surrogate.target)), axis=1)
    columns = columns.reshape(len(terms), len(surrogate.target)).T / norms
    beam: list[tuple[int, ...]] = [()]
    found = set(beam)
    for _ in range(min(len(terms), TERMS_PER_FUNCTION * len(surrogate.samples))):
        costs: dict[tuple[int, ...], float] = {}
        for chosen in beam:
            for index, cost in enumerate(_costs_with_one_more(columns, surrogate.target, chosen).tolist()):
                if index not in chosen:
                    costs[tuple(sorted((*chosen, index)))] = cost
        beam = sorted(costs, key=costs.__getitem__)[:BEAM]
        # Later terms may have made an early one needless.
        found |= {*beam, *(chosen[:k] + chosen[k + 1 :] for chosen in beam[:5] for k in range(len(chosen)))}

    candidates = []
    for chosen in sorted(found):
        coefficients = np.linalg.lstsq(columns[:, chosen], surrogate.target, rcond=1e-12)[0]
        cost = float(np.sum((columns[:, chosen] @ coefficients - surrogate.target) ** 2))
        candidates.append(Candidate(tuple(terms[i] for i in chosen), coefficients / norms[[*chosen]], cost))
    return candidates


def _costs_with_one_more(columns: Floats, target: Floats, chosen: tuple[int, ...]) -> Floats:
    basis = np.linalg.qr(columns[:, chosen])[0]
    columns, target = columns - basis @ (basis.T @ columns), target - basis @ (basis.T @ target)
    return target @ target - (target @ columns) ** 2 / (np.sum(columns**2, axis=0) + 1e-20)
