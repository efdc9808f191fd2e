"""The simplest structure of the noise that the residuals do not clearly reject.

Features are added one at a time, while a likelihood ratio test asks for one. The likelihood is restricted (REML), so it
allows for what the fit has taken out of the residuals.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from pinnpoint.inference import limits
from pinnpoint.inference.diagnosis.sample import Sample
from pinnpoint.noise.structure import Correlation, Growth, Sharing, Structure
from pinnpoint.numerics import Floats, Mask, rms

FLOORS = 10.0 ** -np.arange(0, 5.1, 0.5)  # of the noise, against its size at the top of the signal
SHORTEST_TRACK = 4
OWN_LEVEL = 8  # observations from which an experiment may have a level of its own

# Each ladder leads from a mild form of the feature to ever stronger ones.
Ladders = Callable[[Sample, Structure], Iterator[Iterable[Structure]]]


def select(sample: Sample, chance: float, powers: tuple[float, ...], least: float, least_floor: float) -> Structure:
    """`chance` is that of adding a feature which the noise does not have. No noise is smaller than `least`."""

    def growing(sample: Sample, structure: Structure) -> Iterator[Iterable[Structure]]:
        largest = 3 * np.abs(sample.table[:, -1]).max() + 1e-300
        floors = FLOORS[np.flatnonzero(min(max(least / largest, least_floor), 1) <= FLOORS)]
        for power in powers:
            yield (replace(structure, growth=Growth.over(sample.fitted, power, floor)) for floor in floors)

    sample = sample.thinned()
    features: dict[str, Ladders] = {
        "growth": growing,
        "correlation": _correlated,
        "sharing": _shared,
        "levels": _with_levels,
    }
    best = Structure()
    regression = sample.regression(best)
    if regression.left < limits.FEWEST_LEFT + 2:
        return best
    deviance = regression.deviance
    chosen: list[str] = []

    def price(structure: Structure, name: str) -> float:
        """A size or a memory can only be positive, which halves the chance."""
        if name == "levels":
            return chdtri(len(structure.levels) - 1, chance)
        return chdtri(1, 2 * (limits.FALSE_SHARING if name == "sharing" and sample.has_replicates else chance))

    while len(chosen) < len(features):
        trials = {name: _climbed(sample, best, features[name], deviance) for name in features if name not in chosen}
        gains = {name: deviance - own - price(found, name) for name, (own, found) in trials.items() if found != best}
        name = max(gains, key=gains.__getitem__, default="")
        if not name or gains[name] <= 0:
            break
        deviance, best = trials[name]
        for earlier in chosen:
            without = best.without(earlier)
            deviance, best = min((deviance, best), _climbed(sample, without, features[earlier]), key=_deviance)
            plain, without = _climbed(sample, without.without(name), features[name])
            if getattr(best, earlier) and plain - deviance <= price(best, earlier):
                deviance = plain
                best = without
        if chosen:
            deviance, best = min((deviance, best), _climbed(sample, best.without(name), features[name]), key=_deviance)
        chosen.append(name)
    return best


def _climbed(
    sample: Sample, structure: Structure, ladders: Ladders, deviance: float | None = None
) -> tuple[float, Structure]:
    """The best rung of any ladder that leads on from a structure. Each is climbed while the deviance falls."""
    best = first = deviance or sample.regression(structure).deviance, structure
    for ladder in ladders(sample, structure):
        last = first
        for candidate in ladder:
            own = sample.regression(candidate).deviance, candidate
            if not own[0] < last[0]:
                break
            last = own
        best = min(best, last, key=_deviance)
    return best


def _deviance(pair: tuple[float, Structure]) -> float:
    return pair[0]


def _correlated(sample: Sample, structure: Structure) -> Iterator[Iterable[Structure]]:
    for axis in range(sample.parts[0].points.shape[1]):
        gaps = sample.tracks(axis).gaps
        steps = gaps[np.isfinite(gaps)]
        tracks = len(gaps) - len(steps)
        if len(gaps) >= SHORTEST_TRACK * tracks and steps.min() > 0:
            step = float(np.median(steps))
            longest = 3 * steps.sum() / tracks
            memories = step * 0.5 * 1.3 ** np.arange(np.log(2 * longest / step) / np.log(1.3))
            yield (replace(structure, correlation=Correlation(axis, memory, step)) for memory in memories)


def _shared(sample: Sample, structure: Structure) -> Iterator[Iterable[Structure]]:
    count = len(sample.tracks(0).starts)
    if count > 1 and len(sample) >= 2 * count:
        sizes = sample.sizes(structure)
        weights = count / len(sample) * 2.0 ** np.arange(30)
        yield (replace(structure, sharing=Sharing("offset", w / rms(1 / sizes) ** 2, count)) for w in weights)
        if sample.fitted.any():
            signal = rms(sample.fitted / sizes)
            yield (replace(structure, sharing=Sharing("gain", w / signal**2, count)) for w in weights)


def _with_levels(sample: Sample, structure: Structure) -> Iterator[Iterable[Structure]]:
    """From differences, which an error of the fit hardly changes."""
    counts = np.bincount(sample.experiments)
    if np.count_nonzero(counts) > 1 and counts[counts > 0].min() >= OWN_LEVEL:
        scaled = sample.table[:, -1] / sample.sizes(structure.without("levels"))
        squares = np.bincount(
            sample.experiments, np.append(0, np.diff(scaled) ** 2 * (np.diff(sample.experiments) == 0))
        )
        levels = np.sqrt(squares / np.maximum(counts - 1, 1))
        if levels.any():
            levels = np.where(counts, np.maximum(levels / rms(levels[sample.experiments]), 1e-4), 1)
            yield [replace(structure, levels=tuple(levels.tolist()))]


def moderated(sample: Sample, deviations: Floats, is_used: Mask, chance: float) -> tuple[Floats | None, bool]:
    """Stated errors drawn towards their trend, if the residuals show that their scatter is itself mostly noise.

    So it is with the standard errors of a few replicates. Also gives whether that is at least left open.
    `sample` is in stated standard deviations.
    """
    if np.ptp(deviations) == 0 or np.count_nonzero(is_used) - sample.table.shape[1] < limits.FEWEST_LEFT:
        return None, False
    squares = deviations**2
    shapes = [Growth.over(sample.fitted, p, floor)(sample.fitted) ** 2 for p in (1, 0.5) for floor in FLOORS[:7]]
    trends = [shape * np.mean(squares / shape) for shape in (np.ones(len(sample)), *shapes)]
    trend = trends[int(np.argmin([np.log(own).sum() + (6 if i else 0) for i, own in enumerate(trends)]))]

    def deviance(variances: Floats, level: float | None) -> float:
        sizes = np.sqrt(variances / squares)[is_used]
        return sample.take(is_used).scaled(sizes).regression(Structure(), level).deviance + 2 * np.log(sizes).sum()

    candidates = [(1 - share) * squares + share * trend for share in (1, 0.7, 0.4)]
    own = [deviance(variances, 1.0) + 2 * rung for rung, variances in enumerate(candidates)]
    # Errors that jump about from row to row were most likely estimated, each from a few values.
    is_erratic = rms(np.diff(np.log(squares / trend))) / 8**0.5 > limits.ERRATIC
    is_clear = deviance(squares, 1.0) - min(own) > (-1 if is_erratic else chdtri(1, 2 * chance))
    if is_clear and min(own) < deviance(squares, None) + limits.PLAUSIBLE:
        return np.sqrt(candidates[int(np.argmin(own))]), True
    return None, bool(is_erratic and min(own) < deviance(squares, None) + 2 * limits.PLAUSIBLE)
