"""The cheapest way to a model's unknown functions: as formulas if any fit, and else as curves."""

from typing import TYPE_CHECKING

from pinnpoint.discovery.refitting import ByShooting
from pinnpoint.discovery.rounds import discover, from_curves
from pinnpoint.engine.job import Job, credited
from pinnpoint.formulas.linearising import is_traceable
from pinnpoint.formulas.proposing import Proposer
from pinnpoint.methods.contract import Discovery, Fitted
from pinnpoint.methods.shooting.shooter import Shooter
from pinnpoint.optimise.halting import halted

if TYPE_CHECKING:
    from pinnpoint.methods.collocation.training import Trained, Trainer

STRUGGLING = 0.025  # a residual of the equations, against their terms, that free functions should get below
CLEARLY = 1.3  # a formula's misfit over the free function's, beyond which the formula is not kept


def find_functions(job: Job) -> tuple[Fitted, Discovery]:
    free = job.unknowns
    model = job.unknowns.problem.model
    proposer = Proposer(free.problem)
    found = None
    is_measured = all(set(model.states) <= set(surveys) for surveys in free.scales.surveys)
    if job.may_skip_networks and is_measured and is_traceable(model):
        job.progress("Searching for formulas")
        found = discover(from_curves(free, proposer), ByShooting(free), proposer, job)
        if found and (halted() or not _is_wanting(*found)):
            return found
    with job.networks(is_last_word=False) as (trainer, trained):
        fitted, discovery = found or _from_networks(job, proposer, trainer, trained)
        if halted() or not _is_wanting(fitted, discovery):
            return fitted, discovery
        curves = trainer.train(trained.networks).fitted
    is_better = any(fitted.estimate.levels[name] > CLEARLY * level for name, level in curves.estimate.levels.items())
    return curves if (is_better or discovery.unwieldy) and not curves.shortfall else fitted, discovery


def _from_networks(job: Job, proposer: Proposer, trainer: "Trainer", trained: "Trained") -> tuple[Fitted, Discovery]:
    from pinnpoint.methods.collocation.retraining import ByTraining  # a classical fit need not load the networks

    model = job.unknowns.problem.model
    start = None
    by_training = ByTraining(trained.networks.unknowns, trained, trainer, proposer)
    by_shooting = ByShooting(job.unknowns)
    is_struggling = trained.fitted.training["equation_residual"] > STRUGGLING
    if not job.raw and is_traceable(model):
        start = by_training.start()
    elif (
        not job.raw and not model.is_ode and is_struggling and all(len(f.names) == 1 for f in model.functions.values())
    ):
        # Networks follow a rough initial profile badly, where the method of lines has no trouble.
        start = by_shooting.from_quadratics(trained.networks.shared[: len(job.unknowns)], by_training.curves())
    if start and (found := discover(start, by_shooting, proposer, job)):
        return credited(found[0], trained.fitted), found[1]

    found = discover(by_training.start(), by_training, proposer, job)
    assert found is not None  # training always ends in some fit
    fitted, discovery = found
    if not job.raw and (shooter := Shooter.of(fitted.estimate.unknowns)):
        fitted = credited(shooter.polish(shooter.rough(fitted.estimate.values)), fitted)
    return fitted, discovery


def _is_wanting(fitted: Fitted, discovery: Discovery) -> bool:
    """Whether the free functions might do clearly better than these formulas."""
    misfits = fitted.estimate.misfits.values()
    is_patterned = any(m.size > max(2 * m.noise, 0.005 * m.signal) and m.pattern > 0.3 for m in misfits)
    return is_patterned or bool(discovery.unwieldy)
