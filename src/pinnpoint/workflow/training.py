"""Training in stages. After each, the evidence decides what comes next: more steps, more weight on the physics,
more capacity, more data, or a stop.

Too little physics weight lets the networks absorb noise. Too much, for their size, smooths the field. Both bias the
answer, so the weight rises only while noise is what limits the fit, and capacity only while the physics residual is.
"""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pinnpoint.inference.estimate import Estimate, estimate
from pinnpoint.inference.misfit import Misfit, measure_misfit
from pinnpoint.model.calculus import symbol
from pinnpoint.numerics import Floats, rms
from pinnpoint.objectives.objective import Objective
from pinnpoint.optimise.levenberg import Iterate
from pinnpoint.workflow.fitted import Fitted, Progress
from pinnpoint.workflow.networks import Networks, Stage
from pinnpoint.workflow.refinement import refined
from pinnpoint.workflow.starting import arguments_of
from pinnpoint.workflow.trust import trust_by_time

log = logging.getLogger(__name__)

STAGES = 30
BUDGET = 2000.0  # in steps of a typical patch; counted, not timed, so that a seed gives one answer
ALL_DATA = 24.0  # observations for each weight, once noise is what limits the answer


@dataclass(frozen=True, eq=False)
class Trained:
    networks: Networks
    fitted: Fitted


class Trainer:
    def __init__(self, method: str, precision: float, rng: np.random.Generator, progress: Progress) -> None:
        """`precision` is the relative error that the networks themselves may add to the answer."""
        self.method, self.precision, self.rng, self.progress = method, precision, rng, progress
        self.spent = 0.0
        self.steps = 0

    def train(self, networks: Networks, stages: int = STAGES) -> Trained:
        problem = networks.unknowns.problem
        is_free = problem.training.physics_weight is None
        firm = 30.0 if problem.model.is_ode else 3.0  # a weight at which the physics is as good as exact
        objective, previous, before_refining, can_refine = networks.objective(self.rng), None, np.inf, True
        for number in range(stages):
            stage = self._stage(networks, objective)
            found = estimate(stage.objective, stage.end)
            drift = found.values - networks.shared
            levels = found.levels if problem.noise == "separate" and number else networks.levels
            networks = replace(stage.networks, levels=_eased(networks.levels, levels), trust=trust_by_time(stage))
            objective = networks.objective(self.rng)
            fresh = Stage(networks, objective, Iterate(networks.x, objective.residual(networks.x)))
            physics, weight = fresh.cost("equation", "interface", "condition"), networks.physics_weight
            defect = np.sqrt(fresh.cost("equation") / networks.patches / len(problem.model.equations)) / weight
            unsure = _unsureness(networks, found, drift, self.precision)
            is_falling = previous is None or physics < 0.5 * previous
            share = physics / max(fresh.cost("data"), 1e-300)
            is_noisy = share < 3 and any(
                max(0.6 * m.noise, 0.005 * m.signal) < m.size < 2 * m.noise for m in found.misfits.values()
            )
            log.debug(
                "stage %d: %d patches of %d, weight %.2g, %d steps, misfit %s, defect %.1e, physics share %.2g, unsure %.2g, %s",
                *(number, networks.patches, networks.solutions[0].weights.shape[1], weight, stage.end.steps),
                " ".join(f"{m.size / m.signal:.2e}" for m in found.misfits.values()),
                *(defect, share, unsure, found.values[: len(found.unknowns.entries)]),
            )
            trained, previous, is_spent = networks, physics, self.spent > BUDGET
            can_raise = is_free and weight < firm
            if is_spent:
                break
            if can_raise and (is_noisy or share < 0.05):
                networks = replace(networks, physics_weight=min(3.2 * weight, firm))
            elif unsure <= 1 and defect < 0.03:
                if (
                    share > 0.1
                    or networks.data_per_weight >= ALL_DATA
                    or not _wants_data(networks, found, self.precision)
                ):
                    break
                networks = replace(networks, data_per_weight=ALL_DATA)
            elif is_falling and not stage.end.settled:
                continue
            elif is_free and share < 0.01 and weight < 10 * firm:
                networks = replace(networks, physics_weight=3.2 * weight)
            elif share < 0.03:
                if stage.end.settled and number and _unsureness(networks, found, drift, self.precision, False) <= 1:
                    break
                continue
            else:
                # If the last refinement gained little, the data or the equation are at fault, not the networks.
                can_refine = can_refine and physics / networks.patches < 0.8 * before_refining
                if can_refine and (finer := refined(networks, objective, fresh.end.residual, self.rng)):
                    networks, before_refining, previous = finer, physics / networks.patches, None
                elif can_raise and max(m.size / m.signal for m in found.misfits.values()) > 0.01:
                    networks, can_refine = replace(networks, physics_weight=min(3.2 * weight, firm)), False
                else:
                    break
            objective = networks.objective(self.rng)

        found = found.shifted(drift)
        shortfall = ""
        if can_refine and (defect > 0.05 or _unsureness(trained, found, drift, 0.05) > 1):
            shortfall = (
                f"The networks reached their limit with the equations off by {defect:.1%} of their terms. "
                "Fit a smaller [domain], or give guesses under [parameters]."
            )
        record = self._record(trained, defect)
        return Trained(trained, Fitted(self.method, found, trained.solutions, shortfall, training=record))

    def refit(self, networks: Networks) -> Fitted:
        """Go on from trained networks whose functions have just become formulas."""
        self.spent = min(self.spent, 0.7 * BUDGET)
        return self.train(networks).fitted

    def watch(self, networks: Networks, doing: str) -> Any:
        """Counts and reports each step."""
        cost = networks.patches * (networks.solutions[0].weights.shape[1] / 350) ** 2

        def watcher(now: Iterate) -> bool:
            self.spent, self.steps = self.spent + cost, self.steps + 1
            self.progress(
                f"{doing}: {networks.patches} {'patches' if networks.patches > 1 else 'patch'}, loss {now.cost:.2e}"
            )
            return False

        return watcher

    def _stage(self, networks: Networks, objective: Objective) -> Stage:
        steps = 25 if networks.unknowns.problem.model.is_ode else 4 if networks.data_per_weight >= ALL_DATA else 10
        return networks.trained(objective, steps, 3e-4, self.watch(networks, "Training"))

    def _record(self, networks: Networks, defect: float) -> dict[str, Any]:
        first, model = networks.solutions[0], networks.unknowns.problem.model
        region = zip(model.coordinates, first.region.low.tolist(), first.region.high.tolist(), strict=True)
        return {
            "patches": networks.patches,
            "layers": list(first.field.perceptron.widths[1:-1]),
            "region": {axis: [low, high] for axis, low, high in region},
            "physics_weight": networks.physics_weight,
            "steps": self.steps,
            "equation_residual": float(defect),
            "interface_jump": _interface_jump(networks, self.rng),
        }


def first_weight(stage: Stage) -> float:
    """The worse the data alone can be followed, the more the physics must hold from the start."""
    given = stage.networks.unknowns.problem.training.physics_weight
    misfits: list[Misfit] = list(measure_misfit(stage.objective, stage.end.residual).values())
    return given or float(np.clip(15 * max(min(m.size, m.noise) / m.signal for m in misfits), 0.1, 1))


def _eased(old: Any, new: Any) -> dict[str, float]:
    """Halfway in logarithms, so that one quantity cannot run away with all the weight."""
    return {name: float(np.sqrt(old[name] * new.get(name, old[name]))) for name in old}


def _outputs(networks: Networks, found: Estimate) -> tuple[Floats, Floats]:
    """What the user will get, as rows of derivatives by the shared unknowns, and the size of each.

    A function's weights mean nothing one by one, so its values at some arguments stand for them.
    """
    unknowns, count = found.unknowns, len(found.unknowns.entries)
    rows = [np.eye(count, len(unknowns))[~found.is_flat[:count]]]
    sizes = [np.maximum(np.abs(found.values), 1e-3 * unknowns.natural)[:count][~found.is_flat[:count]]]
    for name, network in unknowns.networks.items():
        arguments = arguments_of(networks, name)[:60]
        values, slopes = network.with_slopes(found.values[count:], arguments)
        rows.append(np.hstack([np.zeros((len(values), count)), slopes]))
        sizes.append(np.full(len(values), 3 * max(rms(values), 0.1 * network.size)))
    return np.vstack(rows), np.concatenate(sizes)


def _unsureness(networks: Networks, found: Estimate, drift: Floats, precision: float, pulled: bool = True) -> float:
    """The networks' own error over what is acceptable: the precision asked for, or a fraction of the noise's effect."""
    rows, sizes = _outputs(networks, found)
    errors = np.sqrt(np.maximum(np.sum(rows @ found.statistical * rows, axis=1), 0))
    moved = np.abs(rows @ found.shifts[0]) * pulled
    count, constants = len(found.unknowns.entries), np.count_nonzero(~found.is_flat[: len(found.unknowns.entries)])
    drifted = [rows[:constants] @ drift]
    for name, network in found.unknowns.networks.items():
        arguments = arguments_of(networks, name)[:60].T
        now, before = (
            network(np, v[count:], (0,) * len(arguments), *arguments) for v in (found.values, found.values - drift)
        )
        drifted.append(now - before)
    ratios = np.maximum(moved, np.abs(np.concatenate(drifted))) / np.maximum(precision * sizes, 0.3 * errors)
    return float(max(ratios[:constants].max(initial=0), rms(ratios[constants:])))


def _wants_data(networks: Networks, found: Estimate, precision: float) -> bool:
    rows, sizes = _outputs(networks, found)
    available = sum(len(series) for solution in networks.solutions for series in solution.experiment.series)
    is_loose = np.any(np.sum(rows @ found.statistical * rows, axis=1) > (0.1 * precision * sizes) ** 2)
    return bool(is_loose) and available > sum(misfit.count for misfit in found.misfits.values())


def _interface_jump(networks: Networks, rng: np.random.Generator) -> float | None:
    """The root mean square jump of the states at fresh points of the interfaces, against their spread."""
    jumps, model = [], networks.unknowns.problem.model
    states = [symbol(state) for state in model.states]
    for solution in networks.solutions:
        spread = solution.evaluate(states, solution.region.sample(2000, rng)).std(axis=0)
        for interface in solution.field.cover.interfaces():
            across = interface.facing(points := interface.faces[0].sample(100, rng))
            below, above = interface.patches or (-1, -1)
            sides = (
                solution.evaluate(states, p, np.full(len(p), owner)) for p, owner in ((points, below), (across, above))
            )
            jumps.append(rms(np.subtract(*sides) / np.maximum(spread, 1e-300)))
    return rms(np.array(jumps)) if jumps else None
