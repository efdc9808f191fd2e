"""From a first linearisation to formulas: propose, refit the best, linearise there, and go on until nothing changes."""

import logging
from typing import Protocol

import numpy as np

from pinnpoint.discovery.refitting import Linearised, about_curves
from pinnpoint.engine.job import Job
from pinnpoint.formulas import evolution
from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.proposing import Proposal, Proposer
from pinnpoint.methods.contract import Discovery, Fitted
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.optimise.halting import halted

log = logging.getLogger(__name__)

ROUNDS = 6
KEPT = 6  # the chosen candidate and its alternatives
CONVINCING = 3.3  # a function's complexity, per argument, up to which the listed laws need no challenger
UNWIELDY = 7.0  # and beyond which a formula is only a curve fit


class Refitter(Protocol):
    free: Unknowns

    def refit(self, proposal: Proposal) -> Linearised | None: ...

    def ranking(self) -> list[tuple[float, Candidate]]: ...

    def finish(self) -> Fitted: ...


def from_curves(free: Unknowns, proposer: Proposer) -> Linearised:
    """A start for ODEs whose states are all measured. The second pass knows how the formulas vary with the states."""
    first = about_curves(free, free.draw(np.random.default_rng(0), 0), None)
    proposal = _propose(proposer, first)
    best = proposal.ranking[0][1]
    return about_curves(free, np.clip(proposal.surrogate.constants_for(best), *free.bounds), best)


def discover(now: Linearised, refitter: Refitter, proposer: Proposer, job: Job) -> tuple[Fitted, Discovery] | None:
    """None if no candidate could be fitted."""
    model = refitter.free.problem.model
    warnings = []
    for number in range(1, ROUNDS + 1):
        job.progress(f"Searching for formulas: round {number}")
        proposal = _propose(proposer, now)
        best = proposal.ranking[0][1]
        doubtful = [
            n for n in model.functions if _length(best, n) > CONVINCING and _is_bent(best, n) and proposer.can_evolve(n)
        ]
        if doubtful and not halted() and (number > 1 or now.about is None) and evolution.is_available():
            job.progress("Searching among all expressions")
            proposer.evolve(proposal, doubtful, job.rng)
            proposal = _propose(proposer, now)
        following = refitter.refit(proposal)
        if following is None and (number > 1 or not doubtful or not refitter.ranking()):
            break
        if halted() and refitter.ranking():
            break
        now = following or now
    ranking = refitter.ranking()
    if not ranking:
        return None
    if doubtful and not evolution.is_available():
        warnings.append("Only the listed laws were searched, as pyoperon is not installed on this platform.")

    entries = refitter.free.entries
    chosen = ranking[0][1]
    mimicked = {
        entries[i][0].name: Candidate((t,), (1.0,)).spelled(model)[1][0].name for i, t in proposal.mimicked.items()
    }
    ranges = {name: np.stack([at.min(axis=1), at.max(axis=1)], axis=1) for name, at in now.surrogate.samples.items()}
    unwieldy = [name for name in model.functions if _length(chosen, name) > UNWIELDY and _is_bent(chosen, name)]
    return refitter.finish(), Discovery(ranking[:KEPT], ranges, mimicked, warnings, unwieldy)


def _propose(proposer: Proposer, now: Linearised) -> Proposal:
    proposal = proposer.propose(now.surrogate, now.criterion, now.cost, now.about)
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
