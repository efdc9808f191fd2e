"""From learned functions to formulas: propose, put the best back into the equations, refit, and choose."""

import logging
from dataclasses import replace

import numpy as np

from pinnpoint.formulas.formula import Candidate, monomials
from pinnpoint.formulas.ranking import rank
from pinnpoint.formulas.sparse import TERMS_PER_FUNCTION, propose, usable
from pinnpoint.formulas.surrogate import Surrogate, build_surrogate
from pinnpoint.numerics import Floats
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.problem.scales import find_scales
from pinnpoint.problem.spec import Search
from pinnpoint.workflow.fitted import Discovery, Fitted
from pinnpoint.workflow.shooter import Shooter
from pinnpoint.workflow.starting import arguments_of
from pinnpoint.workflow.training import Trained, Trainer

log = logging.getLogger(__name__)

REFITTED = 6  # candidates, where a classical solution makes a refit cheap
FINAL_STAGES = 4
SAMPLES = 1200


def discover(free: Trained, trainer: Trainer, raw: bool) -> tuple[Fitted, Discovery]:
    found, problem = free.fitted.estimate, free.networks.unknowns.problem
    model = problem.model
    trainer.progress("Searching for formulas")
    covered = {name: arguments_of(free.networks, name) for name in model.functions}
    surrogate = build_surrogate(found, {name: _samples(free, name, covered[name], trainer.rng) for name in covered})
    listed = [
        t for name, f in model.functions.items() for t in monomials(f, problem.searches.get(name, Search()).degree)
    ]
    terms, mimicked = usable(surrogate, listed)
    ranking = rank(propose(surrogate, terms), found)
    for score, candidate in ranking[:REFITTED]:
        log.debug("score %.1f, cost %.3e: %s", score, candidate.cost, candidate.constants(model))

    starts = [_start(found.unknowns, surrogate, candidate) for _, candidate in ranking[: 1 if raw else REFITTED]]
    fitted = None
    if not raw and all(shooters := [Shooter.of(unknowns) for unknowns, _ in starts]):
        trainer.progress("Refitting the best formulas")
        refits = [
            shooter.polish(shooter.creep(start))
            for shooter, (_, start) in zip(shooters, starts, strict=True)
            if shooter
        ]
        fitted, ranking = _reranked(refits, ranking) or (None, ranking)
        fitted = fitted and replace(fitted, method=trainer.method, training=free.fitted.training)
    if fitted is None:
        fitted = trainer.train(free.networks.with_unknowns(*starts[0]), FINAL_STAGES).fitted

    names = {
        found.unknowns.entries[i][0].name: Candidate((t,), np.ones(1), 0).names(model)[0] for t, i in mimicked.items()
    }
    ranges = {name: np.stack([values.min(axis=0), values.max(axis=0)], axis=1) for name, values in covered.items()}
    warnings = [
        f"{name} took {count} terms, so it is probably no polynomial. Use the formula only within the range of the data."
        for name, parts in ranking[0][1].formulas(model).items()
        if (count := len(parts)) >= TERMS_PER_FUNCTION - 1
    ]
    return fitted, Discovery(ranking[:REFITTED], ranges, names, warnings)


def _samples(free: Trained, name: str, covered: Floats, rng: np.random.Generator) -> Floats:
    """Arguments from where the data are, and from wherever else the equations are imposed."""
    calls = free.networks.unknowns.problem.model.functions[name].calls
    anywhere = [s.evaluate(call, s.region.sample(SAMPLES, rng, 0.5)) for s in free.networks.solutions for call in calls]
    return np.concatenate([rng.permutation(part)[: SAMPLES // 2] for part in (covered, np.concatenate(anywhere))])


def _start(free: Unknowns, surrogate: Surrogate, candidate: Candidate) -> tuple[Unknowns, Floats]:
    """The unknowns with a candidate's formulas in place, and where to start them."""
    model, constants = free.problem.model, surrogate.base
    for term, coefficient in zip(candidate.terms, candidate.coefficients, strict=True):
        constants = constants + coefficient * surrogate.pulls[term.function] @ term.values(
            surrogate.samples[term.function]
        )
    problem = replace(free.problem, model=candidate.placed_in(model))
    unknowns = Unknowns(problem, find_scales(problem, free.scales.surveys))
    return unknowns, np.clip(unknowns.carry(free, constants, candidate.constants(model)), *unknowns.bounds)


def _reranked(
    refits: list[Fitted], ranking: list[tuple[float, Candidate]]
) -> tuple[Fitted, list[tuple[float, Candidate]]] | None:
    """The ranking by the true misfit, and the winner's fit. None if no candidate could be integrated."""
    solved = [(fit, c) for fit, (_, c) in zip(refits, ranking, strict=False) if np.isfinite(fit.estimate.end.cost)]
    if not solved:
        return None
    reference = min((fit.estimate for fit, _ in solved), key=lambda found: np.sum(np.log(list(found.levels.values()))))
    by_candidate = {}
    for fit, candidate in solved:
        # All are weighted as the reference is, so that their costs compare.
        cost = sum(
            m.cost * (fit.estimate.misfits[n].size / max(m.size, 1e-300)) ** 2 for n, m in reference.misfits.items()
        )
        values = fit.estimate.values[len(fit.estimate.values) - len(candidate.coefficients) :]
        by_candidate[replace(candidate, coefficients=values, cost=cost)] = fit
    ranking = rank(list(by_candidate), reference)
    return by_candidate[ranking[0][1]], ranking
