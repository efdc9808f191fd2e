"""One problem, from start to result. `auto` takes the cheapest way that passes the checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pinnpoint.formulas.linearising import is_traceable
from pinnpoint.formulas.proposing import Proposer
from pinnpoint.inference.verdict import unexplained
from pinnpoint.objectives.unknowns import Unknowns
from pinnpoint.problem.problem import Problem
from pinnpoint.problem.scales import find_scales
from pinnpoint.results.result import Result
from pinnpoint.threads import single_threaded_blas
from pinnpoint.workflow.conclusion import conclude
from pinnpoint.workflow.discovery import discover, from_curves
from pinnpoint.workflow.fitted import Discovery, Fitted, Progress
from pinnpoint.workflow.refitting import ByShooting
from pinnpoint.workflow.search import search
from pinnpoint.workflow.shooter import Shooter

if TYPE_CHECKING:
    from pinnpoint.workflow.training import Trained, Trainer

ODE_PRECISION, PDE_PRECISION = 2e-6, 1.5e-3  # the relative error that the networks may add to the answer
STRUGGLING = 0.025  # a residual of the equations, against their terms, that free functions should get below
CLEARLY = 1.3  # a formula's misfit over the free function's, beyond which the formula is not kept


def fit_problem(problem: Problem, raw: bool, seed: int, progress: Progress) -> Result:
    with single_threaded_blas(), np.errstate(all="ignore"):
        progress("Surveying the data")
        job = _Job(Unknowns(problem, find_scales(problem)), raw, np.random.default_rng(seed), progress)
        fitted, discovery = job.find_formulas() if problem.model.functions else (job.estimate_constants(), None)
        return conclude(problem, fitted, progress, discovery)


@dataclass(frozen=True)
class _Job:
    unknowns: Unknowns
    raw: bool
    rng: np.random.Generator
    progress: Progress

    @property
    def may_skip_networks(self) -> bool:
        return self.unknowns.problem.training.method == "auto" and not self.raw

    def estimate_constants(self) -> Fitted:
        shooter, classical = None if self.raw else Shooter.of(self.unknowns), None
        if shooter and self.may_skip_networks:
            classical = search(shooter, self.rng, self.progress)
            if not classical.shortfall and (shooter.posed or not unexplained(classical.estimate)):
                return classical
        with self._training(is_last_word=shooter is None) as (_, trained):
            if shooter is None:
                return trained.fitted
        start = trained.fitted.estimate.values
        finished = (
            shooter.polish(shooter.creep(start)) if classical else search(shooter, self.rng, self.progress, [start])
        )
        return min(filter(None, [classical, _credited(finished, trained.fitted)]), key=_misfit)

    def find_formulas(self) -> tuple[Fitted, Discovery | None]:
        free, problem = self.unknowns, self.unknowns.problem
        proposer, is_shot, found = Proposer(problem), not self.raw and is_traceable(problem.model), None
        searched = partial(discover, proposer=proposer, rng=self.rng, progress=self.progress)
        is_measured = all(set(problem.model.states) <= set(surveys) for surveys in free.scales.surveys)
        if is_shot and is_measured and self.may_skip_networks:
            self.progress("Searching for formulas")
            found = searched(from_curves(free, proposer), ByShooting(free))
            if found and not _is_wanting(*found):
                return found
        with self._training(is_last_word=False) as (trainer, trained):
            from pinnpoint.workflow.retraining import ByTraining

            by_training, by_shooting = (
                ByTraining(trained.networks.unknowns, trained, trainer, proposer),
                ByShooting(free),
            )
            is_struggling = trained.fitted.training["equation_residual"] > STRUGGLING and not self.raw
            if found is None and is_shot:
                found = searched(by_training.start(), by_shooting)
            elif found is None and is_struggling and all(len(f.names) == 1 for f in problem.model.functions.values()):
                # Networks follow a rough initial profile badly, where the method of lines has no trouble.
                start = by_shooting.from_quadratics(trained.networks.shared[: len(free)], by_training.curves())
                found = start and searched(start, by_shooting)
            found = found or searched(by_training.start(), by_training)
            assert found is not None  # training always ends in some fit
            found = _credited(self._finished(found[0]), trained.fitted), found[1]
            if not _is_wanting(*found):
                return found
            curve = trainer.train(trained.networks).fitted
        ratios = [found[0].estimate.levels[name] / level for name, level in curve.estimate.levels.items()]
        return (curve, found[1]) if (found[1].unwieldy or max(ratios) > CLEARLY) and not curve.shortfall else found

    def _finished(self, fitted: Fitted) -> Fitted:
        """Networks' formulas, refitted on a classical solution if there is one."""
        shooter = None if self.raw or not fitted.training else Shooter.of(fitted.estimate.unknowns)
        return _credited(shooter.polish(shooter.rough(fitted.estimate.values)), fitted) if shooter else fitted

    @contextmanager
    def _training(self, is_last_word: bool) -> Iterator[tuple["Trainer", "Trained"]]:
        self.progress("Loading JAX")  # which takes a second that a classical fit need not wait
        import jax

        from pinnpoint.workflow.collocating import fit_by_networks
        from pinnpoint.workflow.training import Trainer

        problem = self.unknowns.problem
        method = {"auto": "fbpinn" if problem.model.is_ode else "xpinn"}.get(problem.training.method)
        precision = ODE_PRECISION if problem.model.is_ode else PDE_PRECISION
        trainer = Trainer(method or problem.training.method, precision, self.rng, self.progress)
        with jax.enable_x64(True):
            yield trainer, fit_by_networks(problem, self.unknowns.scales, trainer, is_last_word)


def _credited(finished: Fitted, by_networks: Fitted) -> Fitted:
    """A classical finish under the name of the networks that led to it, or their own answer if it failed."""
    if not np.isfinite(finished.estimate.end.cost):
        return by_networks
    return replace(finished, method=by_networks.method, training=finished.training or by_networks.training)


def _is_wanting(fitted: Fitted, discovery: Discovery) -> bool:
    """Whether the free functions might do clearly better than these formulas."""
    misfits = fitted.estimate.misfits.values()
    return bool(discovery.unwieldy) or any(
        m.size > max(2 * m.noise, 0.005 * m.signal) and m.pattern > 0.3 for m in misfits
    )


def _misfit(fitted: Fitted) -> float:
    """Rounded, so that a tie goes to the first."""
    total = np.log(sum((misfit.size / misfit.signal) ** 2 for misfit in fitted.estimate.misfits.values()))
    return round(float(total), 2) if np.isfinite(total) else np.inf
