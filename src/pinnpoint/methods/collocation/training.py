"""Training in stages. After each, the evidence decides what comes next: more steps, more weight on the physics,
more capacity, more data, or a stop.

Too little physics weight lets the networks absorb noise. Too much, for their size, smooths the field. Both bias the
answer, so the weight rises only while noise is what limits the fit, and capacity only while the physics residual is.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pinnpoint.data.domain import Box
from pinnpoint.halting import halted
from pinnpoint.inference import limits
from pinnpoint.inference.check import ACCURATE, CONVERGED, Check, Test
from pinnpoint.inference.estimate import estimate
from pinnpoint.inference.fit import Trial
from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.methods.collocation.evidence import Evidence, interface_jump, weigh
from pinnpoint.methods.collocation.trained import Trained
from pinnpoint.methods.progress import Progress
from pinnpoint.networks.refinement import refined
from pinnpoint.networks.robust import robust_weights
from pinnpoint.networks.state import Networks, Stage, Watcher
from pinnpoint.objective.objective import Objective
from pinnpoint.optimise.levenberg import Iterate

log = logging.getLogger(__name__)

STAGES = 30
# Work is counted in steps of a typical patch, not timed, so that a seed gives one answer.
BUDGET = 1600.0
PATIENCE = 250.0  # after so much work, twice the error is accepted; the intervals include it
ALL_DATA = 24.0  # observations for each weight, once noise is what limits the answer
RAISE = 3.0
SOUND = 0.05  # a defect below which the networks count as a solution of the equations
RESIDUAL = Test("residual", "approximate")


class Trainer:
    def __init__(self, method: str, precision: float, rng: np.random.Generator, progress: Progress) -> None:
        """`precision` is the relative error that the networks themselves may add to the answer."""
        self.method = method
        self.precision = precision
        self.rng = rng
        self.progress = progress
        self.spent = 0.0
        self.steps = 0
        self._history: list[dict[str, float]] = []
        self._has_shown = False  # another method's best so far is not replaced
        self._too_firm = np.inf  # a physics weight that has proved too high
        self._before_refining = np.inf  # the physics cost of a patch; zero once refining has stopped paying

    def train(self, networks: Networks, is_last_word: bool = True) -> Trained:
        """Where another method will have the last word, the networks need only come near a solution."""
        problem = networks.unknowns.problem
        objective = networks.objective(self.rng)
        self._before_refining = np.inf
        for number in range(STAGES if is_last_word else 3):
            steps = 25 if problem.model.is_ode else 3 if networks.data_per_weight >= ALL_DATA else 10
            before = Stage(networks, objective, Iterate(networks.x, objective.residual(networks.x)))
            stage = networks.trained(objective, steps, 3e-4, self.watch(networks, "Training"))
            found = estimate(stage.objective, stage.end)
            levels = found.levels if number else networks.levels
            # Halfway in logarithms, so that one quantity cannot run away with all the weight.
            levels = {name: float(np.sqrt(level * levels.get(name, level))) for name, level in networks.levels.items()}
            trained = replace(stage.networks, levels=levels, robust_weights=robust_weights(stage))
            objective = trained.objective(self.rng)
            evidence = weigh(
                before, Stage(trained, objective, Iterate(trained.x, objective.residual(trained.x))), found
            )
            log.debug(
                "%d patches, weight %.2g, %d steps: %s",
                trained.patches,
                trained.physics_weight,
                stage.end.steps,
                evidence,
            )
            is_near = not is_last_word and evidence.defect < SOUND / 2
            following = None if is_near or halted() or self.spent > BUDGET else self._next(evidence)
            if following is None:
                break
            networks = following
            objective = objective if networks is trained else networks.objective(self.rng)

        found = found.with_systematic_error(evidence.drift)
        record = self._record(trained, evidence.defect)
        return Trained(trained, found, self._checks(evidence), record, self.history, is_last_word)

    def _checks(self, evidence: Evidence) -> tuple[Check, ...]:
        """Where finer networks leave the same residual, that is the equations' own, and no error of the method."""
        is_resolved = self._before_refining == 0
        limit = limits.NETWORK_DRIFT_WHEN_SPENT if self.spent > BUDGET else limits.NETWORK_DRIFT
        advice = "Fit a smaller [domain], or give guesses under [parameters]."
        unsureness = evidence.unsureness(limit, with_bias=not is_resolved)
        converged = CONVERGED.judged(
            unsureness <= 1,
            f"Training still moves the answer by {unsureness:.2g} times what is allowed.",
            f"The networks reached their limit. {advice}",
        )
        residual = (
            f"The equations are off by {evidence.defect:.2%} of their terms; the limit is {limits.NETWORK_DEFECT:.1%}."
        )
        is_small = evidence.defect <= limits.NETWORK_DEFECT
        if not is_resolved:
            return converged, ACCURATE.judged(is_small, residual, f"The networks reached their limit. {advice}")
        if converged.outcome == "failed" and evidence.gain < limits.NETWORK_GAIN:
            converged = CONVERGED.passed("Training no longer lowers the misfit.")
        accurate = ACCURATE.passed("Finer networks leave the same residual.")
        return converged, accurate, RESIDUAL.judged(is_small, residual, "No field obeys them and follows the data.")

    def warm_up(self, networks: Networks) -> Networks:
        """A few steps with the unknowns held. Freed at once, they would shrink to excuse the field's wrinkles."""
        if any(network.degree > 1 for network in networks.unknowns.networks.values()):
            return networks  # so many free terms make no guess worth holding
        objective = networks.objective(self.rng).confined(networks.shared, networks.shared)
        return networks.trained(objective, 5, 1e-2, self.watch(networks, "Training")).networks

    def watch(self, networks: Networks, doing: str) -> Watcher:
        """Counts and reports each step."""
        cost = networks.patches * (networks.solutions[0].weights.shape[1] / 350) ** 2
        patches = f"{networks.patches} {'patches' if networks.patches > 1 else 'patch'}"

        def watcher(objective: Objective, now: Iterate) -> bool:
            self.spent += cost
            self.steps += 1
            self.record(self.steps, objective.costs(now.residual))
            self.show(f"{doing}: {patches}, step {self.steps}, loss {now.cost:.2e}", networks, objective, now)
            return False

        return watcher

    def show(self, text: str, networks: Networks, objective: Objective, now: Iterate) -> None:
        if not networks.physics_weight:  # the unknowns play no part yet
            self.progress(text)
            return
        self.progress.step(text, objective, now)
        if self.progress.best is None or self._has_shown:
            self._has_shown = True
            self.progress.best = lambda: Trial(self.method, objective, now, networks.at(objective, now.x).solutions)

    def record(self, step: int, costs: Mapping[str, float]) -> None:
        self._history.append({"step": step, **costs})

    @property
    def history(self) -> dict[str, list[float]]:
        """Each kind of term's cost at each step. NaN where it was not part of the loss."""
        names = dict.fromkeys(name for row in self._history for name in row)
        return {name: [row.get(name, np.nan) for row in self._history] for name in names}

    def _next(self, evidence: Evidence) -> Networks | None:
        """The networks as they should enter the next stage, or None to stop."""
        networks = evidence.fresh.networks
        problem = evidence.found.unknowns.problem
        is_sound = evidence.defect < SOUND
        allowed = 1 + (self.spent / PATIENCE) ** 2
        is_precise = evidence.unsureness(self.precision) <= allowed
        firm = 30.0 if problem.model.is_ode else 3.0  # a weight at which the physics is as good as exact
        is_free = problem.training.physics_weight is None
        can_raise = is_free and RAISE * networks.physics_weight < min(0.99 * self._too_firm, 30 * firm)
        is_loose = can_raise and networks.physics_weight < firm
        firmer = replace(networks, physics_weight=RAISE * networks.physics_weight)

        # An ODE can amplify a residual that looks small, so its physics is made firm wherever the networks allow.
        has_room = evidence.slack > 0.55 or (problem.model.is_ode and evidence.defect < SOUND / 10)
        if is_loose and ((evidence.is_noisy and has_room) or evidence.physics_share < 0.003):
            return firmer
        if is_precise and is_sound:
            wants_data = (
                evidence.physics_share < 0.1 and networks.data_per_weight < ALL_DATA and evidence.has_spare_data
            )
            return replace(networks, data_per_weight=ALL_DATA) if wants_data else None
        # On noisy data, an answer that still moves but has little bias needs more steps, not more capacity.
        is_settling = (
            is_sound and evidence.is_noisy and evidence.unsureness(self.precision, with_drift=False) <= allowed
        )
        if evidence.is_falling or (is_settling and not problem.model.is_ode):
            return networks
        # Where the networks' own residual dwarfs what noise adds, less weight is the cheapest cure for their bias.
        if is_free and is_sound and evidence.is_noisy and evidence.slack < 0.1 and networks.physics_weight >= firm:
            self._too_firm = networks.physics_weight
            return replace(networks, physics_weight=networks.physics_weight / RAISE)
        if can_raise and evidence.slack > 0.5 and (is_loose or is_sound):
            return firmer
        # If the last refinement gained little, the data or the equations are at fault, not the networks.
        physics = evidence.physics / networks.patches
        if physics < 0.8 * self._before_refining:
            finer = refined(networks, evidence.fresh.objective, evidence.fresh.end.residual, self.rng)
            if finer:
                self._before_refining = physics
                return finer
        else:
            self._before_refining = 0.0
        # Only firm physics shows how badly the equations miss.
        firmest = replace(networks, physics_weight=min(RAISE**2 * networks.physics_weight, RAISE * firm))
        return firmest if is_loose and not is_sound else None

    def _record(self, networks: Networks, defect: float) -> dict[str, Any]:
        first = networks.solutions[0]
        model = networks.unknowns.problem.model
        cover = first.field.cover

        def ranges(box: Box) -> dict[str, list[float]]:
            return dict(zip(model.coordinates, np.column_stack([box.low, box.high]).tolist(), strict=True))

        return {
            "patches": networks.patches,
            "layers": list(first.field.perceptron.widths[1:-1]),
            "region": ranges(first.region),
            "layout": [ranges(cover.support(patch)) for patch in range(len(cover))],
            "physics_weight": networks.physics_weight,
            "steps": self.steps,
            "equation_residual": defect,
            "interface_jump": interface_jump(networks, self.rng),
        }


def first_weight(stage: Stage) -> float:
    """The noisier the data, the more the physics must hold from the start."""
    given = stage.networks.unknowns.problem.training.physics_weight
    misfits = measure_misfit(stage.objective, stage.end.residual)
    return given or float(np.clip(15 * max(min(m.size, m.noise) / m.signal for m in misfits.values()), 0.1, 1))
