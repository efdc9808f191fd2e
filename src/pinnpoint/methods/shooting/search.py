"""The best optimum of a classical solution, with no guess. Further starts are tried only while the checks fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, count

import numpy as np
import sympy as sp

from pinnpoint.halting import halted
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.misfit import Misfit, measure_misfit
from pinnpoint.methods.shooting.shooter import Shooter, solutions_of
from pinnpoint.methods.starts import match_derivatives
from pinnpoint.model.calculus import symbol, unpack
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.matching import Derivatives, Matching, Probes
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import first_levels
from pinnpoint.optimise.levenberg import Iterate, minimise
from pinnpoint.optimise.multistart import multistart
from pinnpoint.problem.features import JUMPS, KINKS

MOST_STARTS = 40
CLOSE = 0.2  # a misfit below this share of the signal is seldom a false optimum
MOST_SYMMETRIC = 24
MOST_GAPS = 20_000  # between samples, in which an alias is looked for
SHRUNK_START = 3  # its number
FAR = 0.5  # a cost at which half of the variance is still unexplained
MOST_SHRUNK = 12  # constants
MANY_LENGTHS = 200  # of the data. A fit to so long a record all at once is dear, and ends at a false optimum


def search(shooter: Shooter, rng: np.random.Generator, starts: Sequence[Floats] = ()) -> Fit:
    objective = shooter.objective(first_levels(shooter.unknowns))
    if not len(shooter.unknowns):
        return shooter.finish(minimise(objective, np.zeros(0), 0, 0))
    longest = max(len(block.weights) for block in objective.blocks)
    found: list[Iterate] = []

    def misfits() -> list[Misfit]:
        best = _best(found) if found else None
        return [*measure_misfit(objective, best.residual).values()] if best and best.cost < np.inf else []

    def is_close() -> bool:
        return max((misfit.size / misfit.signal for misfit in misfits()), default=np.inf) < CLOSE

    def descend(numbered: tuple[int, Floats]) -> None:
        number, start = numbered
        shooter.stage = f"Integrating: start {number},"
        if is_close():
            # Where the natural size of a constant has proved far off, later starts scatter about the one found.
            ratios = np.abs(_best(found).x) / shooter.unknowns.natural
            start = np.clip(
                np.where((ratios > 0) & (ratios < 1e-2) & (number % 2), ratios, 1) * start, *objective.bounds
            )
        elif number == SHRUNK_START and not shooter.posed and _best(found).cost > FAR:
            start = _shrunk(objective, start)
        ways = [shooter.coarse, shooter.continuation]
        if min(shooter.lengths, longest) > MANY_LENGTHS:
            ways = [shooter.continuation]
        elif number > 1:
            ways = [shooter.coarse if number % 2 or is_close() else shooter.continuation]
        for way in ways:
            found.append(_doubting_aliases(objective, way(start)))
            if is_close():
                break

    def is_enough(tried: list[None]) -> bool:
        """The more doubtful the best fit looks, the more often it must be found again."""
        best = _best(found)
        is_noise = best.cost < np.inf and all(misfit.is_noise for misfit in misfits())
        if sum(iterate.cost <= 1.002 * best.cost < np.inf for iterate in found) < 3:
            return is_noise and is_close()
        return is_noise or is_close() or len(tried) >= 8 + 24 * min(best.cost, 0.5)

    numbered = enumerate(chain(starts, _starts(shooter.unknowns, rng)), 1)
    multistart(numbered, descend, MOST_STARTS // (2 if shooter.posed else 1), is_enough)
    if _best(found).cost < np.inf and not halted():
        shooter.stage = "Integrating: symmetric start,"
        found += _symmetric_optima(shooter, _best(found))
        found += [shooter.coarse(start) for start in _with_switches_inside(shooter, _best(found).x)]
    best = _best(found)
    others = tuple(other.x for other in found if other is not best and other.cost < 2 * best.cost + 1e-8)
    return replace(shooter.finish(best), others=others)


def _doubting_aliases(objective: Objective, end: Iterate) -> Iterate:
    """A solution that swings through whole cycles between the samples can match them too. It must do far better."""
    unknowns = objective.unknowns
    experiment = objective.unknowns.problem.experiments[0]
    series = max(experiment.series, key=len)
    times = np.unique(series.points[:MOST_GAPS, :1])[:, None]
    if not unknowns.problem.model.is_ode or len(times) < 3 or not np.isfinite(end.cost):
        return end
    share = 0.382  # of each gap; no simple fraction, at which an alias would hide
    points = np.concatenate([times, times[:-1] + share * np.diff(times, axis=0)])
    expression = unknowns.problem.model.quantities[series.name].expression
    at, between = np.split(solutions_of(objective, end.x)[0].evaluate([expression], points)[:, 0], [len(times)])
    is_alias = rms(between - at[:-1] - share * np.diff(at)) > 0.7 * unknowns.scales.spreads[series.name]
    return replace(end, residual=1.5 * end.residual) if is_alias else end


def _shrunk(objective: Objective, start: Floats) -> Floats:
    """With each constant in turn made smaller by the power of ten that fits best.

    A rate that multiplies a huge reservoir is far below its natural size, and at that size all is over at once.
    """
    best = minimise(objective, start, 0, 0)
    for index, (parameter, owner) in enumerate(objective.unknowns.entries[:MOST_SHRUNK]):
        if owner is None and not parameter.initial:
            factors = np.where(np.arange(len(start)) == index, 0.1 ** np.arange(1, 11)[:, None], 1)
            trials = [minimise(objective, x, 0, 0) for x in np.clip(best.x * factors, *objective.bounds)]
            least = min(trial.cost for trial in trials)
            if least < 0.5 * best.cost:
                best = next(trial for trial in trials if trial.cost <= 1.1 * least)
    return best.x


def _with_switches_inside(shooter: Shooter, best: Floats) -> Iterator[Floats]:
    """A switch that has left the data has no effect that could pull it back, so it is tried at some places inside."""
    unknowns = shooter.unknowns
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[0]
    axis = symbol(model.coordinates[0])
    nodes = (node for equation in model.equations for node in equation.atoms(*JUMPS, *KINKS))
    arguments = {node.args[0] - sum(node.args[1:] if isinstance(node, sp.Min | sp.Max) else ()) for node in nodes}
    shared = {symbol(p.name): index for index, (p, owner) in enumerate(unknowns.entries) if owner is None}
    ends = np.array([experiment.start, experiment.domain.high[0]])
    for argument in sorted(arguments, key=str):
        constant, *others = sorted(argument.free_symbols - {axis}, key=str) or [None]
        rate = argument.diff(constant) if constant in shared and not others else axis
        if not (rate.is_number and rate and argument.diff(axis).is_number and argument.has(axis)):
            continue
        # The values of the constant that put the switch at the two ends.
        first, last = (float(-argument.subs({axis: end, constant: 0}) / rate) for end in ends)
        if not min(first, last) < best[shared[constant]] < max(first, last):
            start = np.where(np.abs(best) > 10 * unknowns.natural, unknowns.draw(np.random.default_rng(0), 0), best)
            for share in (0.1, 0.3, 0.6):
                start[shared[constant]] = first + share * (last - first)
                yield np.clip(start, *unknowns.bounds)


def _best(found: Sequence[Iterate]) -> Iterate:
    """Of those that tie, the earliest with the fewest negative values."""
    least = min(iterate.cost for iterate in found)
    return min(
        (iterate for iterate in found if iterate.cost <= 1.0005 * least + 1e-10), key=lambda tied: np.sum(tied.x < 0)
    )


def _starts(unknowns: Unknowns, rng: np.random.Generator) -> Iterator[Floats]:
    problem = unknowns.problem
    matched = []
    if problem.model.is_ode:
        parts = []
        for index, experiment in enumerate(problem.experiments):
            points = np.unique(np.concatenate([series.points for series in experiment.series]))[:, None]
            field = curves(unknowns, index)
            first = next(iter(unknowns.scales.surveys[index].values())).curve
            points = points[first.is_sampled(points[:, 0])] if first else points
            parts.append(
                Matching(
                    unknowns,
                    experiment,
                    list(unknowns.scales.surveys[index]),
                    field,
                    Probes.at(points[:: 1 + len(points) // 500]),
                )
            )
        matched = match_derivatives(parts, unknowns, rng)[:3]
    plain = unknowns.draw(rng, 0)
    if any(parameter.guess is not None for parameter, _ in unknowns.entries):
        yield np.where([p.guess is None and bool(matched) for p, _ in unknowns.entries], (matched or [plain])[0], plain)
    yield from matched or [plain]
    for number in count():
        start = unknowns.draw(rng, min(0.4 + number / 15, 2))
        # Matching knows the measured initial values well, and often some of the rest.
        keep = np.array([parameter.initial for parameter, _ in unknowns.entries]) | (
            rng.random(len(plain)) < number % 2 / 2
        )
        yield np.where(keep & (matched[0] != plain), matched[0], start) if matched else start


def curves(unknowns: Unknowns, index: int) -> Derivatives:
    smooth = {name: survey.curve for name, survey in unknowns.scales.surveys[index].items() if survey.curve}

    def field(partials: Sequence[sp.Symbol], points: Floats) -> Floats:
        return np.column_stack([smooth[name](points[:, 0], len(axes)) for name, axes in map(unpack, partials)])

    return field


def _symmetric_optima(shooter: Shooter, best: Iterate) -> list[Iterate]:
    """Optima that differ from the best by a swap of two constants or by a sign, as symmetries make them."""
    unknowns = shooter.unknowns
    model = shooter.unknowns.problem.model
    objective = shooter.objective(first_levels(unknowns))
    lower, upper = unknowns.bounds
    # A constant that is only a measured state's value at some place has no twin.
    values = {symbol(state) - c.expression for c in model.conditions for state in unknowns.problem.measured}
    values -= {name for equation in model.equations for name in equation.free_symbols}
    constants = [
        index
        for index, (parameter, owner) in enumerate(unknowns.entries)
        if owner is None and not parameter.initial and symbol(parameter.name) not in values
    ]
    images = [best.x * np.where(np.arange(len(best.x)) == i, -1, 1) for i in constants]
    if np.sum(best.x < 0) > 1:
        images.append(np.abs(best.x))
    for pair in combinations(constants, 2):
        images.append(best.x.copy())
        images[-1][[*pair]] = best.x[[*pair][::-1]]
    images = [image for image in images if np.all((lower <= image) & (image <= upper))][:MOST_SYMMETRIC]
    # Where a state is hidden, the other constants may have to follow, as a volume does when two rates swap.
    steps = 0 if set(model.states) <= set(unknowns.problem.measured) or shooter.posed else 8
    tried = (minimise(objective, image, steps, 0.05, patience=1) for image in images)
    return [shooter.coarse(iterate.x) for iterate in tried if iterate.cost < 2 * best.cost + 1e-8]
