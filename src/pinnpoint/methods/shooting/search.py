"""The best optimum of a classical solution, with no guess. Further starts are tried only while the checks fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, count, islice

import numpy as np
import sympy as sp

from pinnpoint.inference.misfit import measure_misfit
from pinnpoint.methods.contract import Fitted, Progress
from pinnpoint.methods.shooting.shooter import Shooter, solutions_of
from pinnpoint.methods.starts import match_derivatives
from pinnpoint.model.calculus import unpack
from pinnpoint.numerics import Floats, rms
from pinnpoint.objective.matching import Derivatives, Matching, Probes
from pinnpoint.objective.objective import Objective
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import first_levels
from pinnpoint.optimise.halting import halted
from pinnpoint.optimise.levenberg import Iterate, minimise

MOST_STARTS = 40
CLOSE = 0.2  # a misfit below this share of the signal is seldom a false optimum
MOST_MIRRORS = 24


def search(shooter: Shooter, rng: np.random.Generator, progress: Progress, starts: Sequence[Floats] = ()) -> Fitted:
    unknowns = shooter.unknowns
    objective = shooter.objective(first_levels(shooter.unknowns))
    found: list[Iterate] = []
    is_close = False
    for number, start in enumerate(
        islice(chain(starts, _starts(unknowns, rng)), MOST_STARTS // (1 + bool(shooter.posed))), 1
    ):
        progress(f"Integrating: start {number}")
        ways = (
            [shooter.rough, shooter.creep]
            if number == 1
            else [shooter.rough if is_close or number % 2 else shooter.creep]
        )
        for descend in ways:
            found.append(_doubting_aliases(objective, descend(start)))
            best = _best(found)
            misfits = measure_misfit(objective, best.residual).values() if best.cost < np.inf else ()
            is_close = bool(misfits) and all(misfit.size < CLOSE * misfit.signal for misfit in misfits)
            if is_close:
                break
        is_noise = bool(misfits) and all(misfit.is_noise for misfit in misfits)
        repeats = sum(iterate.cost <= 1.002 * best.cost < np.inf for iterate in found)
        # The more doubtful the best fit looks, the more often it must be found again.
        if (
            halted()
            or (is_close and is_noise)
            or (repeats >= 3 and (is_close or is_noise or number >= 8 + 24 * min(best.cost, 0.5)))
        ):
            break
    if best.cost < np.inf and not halted():
        found += _mirrors(shooter, best)
    best = _best(found)
    progress("Finishing on an accurate integration")
    fitted = shooter.polish(best)
    return replace(
        fitted, others=tuple(other.x for other in found if other is not best and other.cost < 2 * best.cost + 1e-8)
    )


def _doubting_aliases(objective: Objective, end: Iterate) -> Iterate:
    """A solution that swings through whole cycles between the samples can match them too. It must do far better."""
    unknowns = objective.unknowns
    experiment = objective.unknowns.problem.experiments[0]
    series = max(experiment.series, key=len)
    times = np.unique(series.points, axis=0)
    if not unknowns.problem.model.is_ode or len(times) < 3 or not np.isfinite(end.cost):
        return end
    share = 0.382  # of each gap; no simple fraction, at which an alias would hide
    points = np.concatenate([times, times[:-1] + share * np.diff(times, axis=0)])
    expression = unknowns.problem.model.quantities[series.name].expression
    at, between = np.split(solutions_of(objective, end.x)[0].evaluate([expression], points)[:, 0], [len(times)])
    is_alias = rms(between - at[:-1] - share * np.diff(at)) > 0.7 * unknowns.scales.spreads[series.name]
    return replace(end, residual=1.5 * end.residual) if is_alias else end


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
            points = np.unique(np.concatenate([series.points for series in experiment.series]), axis=0)
            field = curves(unknowns, index)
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


def _mirrors(shooter: Shooter, best: Iterate) -> list[Iterate]:
    """Optima that differ from the best by a swap of two constants or by a sign, as symmetries make them."""
    unknowns = shooter.unknowns
    model = shooter.unknowns.problem.model
    objective = shooter.objective(first_levels(unknowns))
    lower, upper = unknowns.bounds
    constants = [i for i, (parameter, owner) in enumerate(unknowns.entries) if owner is None and not parameter.initial]
    images = [best.x * np.where(np.arange(len(best.x)) == i, -1, 1) for i in constants]
    images += [np.abs(best.x)] * int(np.sum(best.x < 0) > 1)
    for pair in combinations(constants, 2):
        images.append(best.x.copy())
        images[-1][[*pair]] = best.x[[*pair][::-1]]
    images = [image for image in images if np.all((lower <= image) & (image <= upper))][:MOST_MIRRORS]
    # Where a state is hidden, the other constants may have to follow, as a volume does when two rates swap.
    steps = 0 if set(model.states) <= set(unknowns.problem.measured) or shooter.posed else 8
    tried = (minimise(objective, image, steps, 0.05, patience=1) for image in images)
    return [shooter.rough(iterate.x) for iterate in tried if iterate.cost < 2 * best.cost + 1e-8]
