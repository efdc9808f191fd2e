"""From a first linearisation to formulas: propose, refit the best, linearise there, and go on until nothing changes."""

import logging
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from pinnpoint.discovery.refitting import Refitter
from pinnpoint.formulas import evolution
from pinnpoint.formulas.formula import Candidate, Discovery, Term
from pinnpoint.formulas.proposing import Proposal, Proposer
from pinnpoint.formulas.surrogate import Linearised
from pinnpoint.halting import Overdue, halted
from pinnpoint.inference.fit import Trial
from pinnpoint.numerics import Floats

log = logging.getLogger(__name__)

ROUNDS = 6
KEPT = 6  # the chosen candidate and its alternatives
CONVINCING = 3.3  # a function's complexity, per argument, up to which the listed laws need no challenger
UNWIELDY = 7.0  # and beyond which a formula is only a curve fit


def discover(now: Linearised, refitter: Refitter) -> tuple[Trial, Discovery] | None:
    """The best formulas' trial, and what was found. None if no candidate could be fitted."""
    job = refitter.method.job
    model = job.unknowns.problem.model
    proposer = Proposer(job.unknowns.problem)
    doubtful: list[str] = []
    mimicking: Mapping[int, Term] = {}
    with suppress(Overdue):  # the best formulas so far stand
        for number in range(1, ROUNDS + 1):
            job.progress(f"Searching for formulas: round {number}")
            proposal = _propose(proposer, now)
            best = proposal.ranking[0][1]
            doubtful = [n for n in model.functions if _length(best, n) > CONVINCING and _is_bent(best, n)]
            doubtful = list(filter(proposer.can_evolve, doubtful))
            if doubtful and not halted() and (number > 1 or now.about is None) and evolution.is_available():
                job.progress("Searching among all expressions")
                proposer.evolve(proposal, doubtful, job.rng)
                proposal = _propose(proposer, now)
            mimicking = proposal.mimicked
            following = refitter.refit(proposal)
            if following is None and (number > 1 or not doubtful or not refitter.ranking):
                break
            if halted() and refitter.ranking:
                break
            now = following or now
    if not refitter.ranking:
        return None
    warnings = []
    if doubtful and not evolution.is_available():
        warnings.append("Only the listed laws were searched, as pyoperon is not installed on this platform.")
    chosen = refitter.ranking[0][1]
    mimicked = {
        job.unknowns.entries[index][0].name: Candidate((term,), (1.0,)).spelled(model)[1][0].name
        for index, term in mimicking.items()
    }
    unwieldy = [name for name in model.functions if _length(chosen, name) > UNWIELDY and _is_bent(chosen, name)]
    ranges = ranges_of({name: at.T for name, at in now.surrogate.samples.items()})
    return refitter.best, Discovery(refitter.ranking[:KEPT], ranges, mimicked, warnings, unwieldy)


def from_quadratics(refitter: Refitter, networks: Trial) -> Linearised | None:
    """A start from the free functions' rough values, where each has one argument. None if it cannot be fitted."""
    free = networks.unknowns
    weights = networks.values[len(free.entries) :]
    terms = tuple(Term(name, (power,)) for name in sorted(networks.arguments) for power in range(3))
    levels = {name: np.median(free.networks[name](np, weights, (0,), *at.T)) for name, at in networks.arguments.items()}
    # Each starts as a constant, since a quadratic through rough values may turn a diffusivity negative.
    coefficients = tuple(0.0 if any(term.powers) else float(levels[term.function]) for term in terms)
    refitter.add(Candidate(terms, coefficients), networks.values[: len(free.entries)])
    return refitter.linearised({name: at.T for name, at in networks.arguments.items()}) if refitter.ranking else None


def ranges_of(arguments: Mapping[str, Floats]) -> dict[str, Floats]:
    return {name: np.stack([at.min(axis=0), at.max(axis=0)], axis=1) for name, at in arguments.items()}


def _propose(proposer: Proposer, now: Linearised) -> Proposal:
    proposal = proposer.propose(now)
    for score, candidate in proposal.ranking[:3] if log.isEnabledFor(logging.DEBUG) else ():
        formulas = {name: f.evalf(4) for name, f in candidate.numeric(proposer.problem.model).items()}
        log.debug("score %.1f, cost %.4e of %.4e: %s", score, candidate.cost, now.cost, formulas)
    return proposal


def _length(candidate: Candidate, name: str) -> float:
    own = candidate.of(name)
    return own.complexity / len(own.terms[0].powers) ** 0.5 if own.terms else 0.0


def _is_bent(candidate: Candidate, name: str) -> bool:
    """Whether the formula is more than a polynomial of low degree."""
    return any(term.law or sum(term.powers) > 3 for term in candidate.of(name).terms)
