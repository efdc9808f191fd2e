"""Where the patches go and how large their networks are, chosen from the lengths over which the data change."""

from dataclasses import replace

import numpy as np
from sympy import factorint

from pinnpoint.bases.perceptron import Perceptron
from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import symbol
from pinnpoint.networks.cover import Cover
from pinnpoint.networks.field import Field
from pinnpoint.numerics import Floats, Ints
from pinnpoint.problem.problem import Experiment, Problem
from pinnpoint.survey.scales import Scales

# All by the number of coordinates.
REACH = {1: 5.0, 2: 3.5, 3: 2.5, 4: 2.0}  # a patch's width, in lengths of the data
WIDTH = {1: 8, 2: 14, 3: 16, 4: 18}  # neurons in each of two hidden layers
PATCHES = {1: 200, 2: 12, 3: 9, 4: 4}  # the most to start with; a larger field is fitted on a block
OVERLAP = {1: 1.9, 2: 1.5, 3: 1.4, 4: 1.3}
ZOOM = {1: 1.0, 2: 1.0, 3: 0.6, 4: 0.7}  # on a block, smaller patches cost nothing and are more accurate
WIDEST = 36
ENOUGH_DATA = 1500  # a block holds at least so many observations


def lay_out(problem: Problem, scales: Scales, method: str) -> list[Cover]:
    return [_cover(problem, scales, index, method) for index in range(len(problem.experiments))]


def choose_perceptron(problem: Problem, scales: Scales, covers: list[Cover]) -> Perceptron:
    dimension = len(problem.model.coordinates)
    load = max(
        np.prod(np.maximum(cover.cells[0].size / lengths / REACH[dimension], 1))
        for cover, lengths in zip(covers, scales.lengths, strict=True)
    )
    return perceptron_for(problem, float(load))


def perceptron_for(problem: Problem, load: float) -> Perceptron:
    """Wider where a patch has more to hold than usual: more states, or `load` times as many lengths of the field."""
    dimension = len(problem.model.coordinates)
    states = len(problem.model.states)
    width = min(round(WIDTH[dimension] * (load * states**0.6) ** 0.45), WIDEST)
    return Perceptron((dimension, *(problem.training.layers or (width, width)), states))


def scaled_field(problem: Problem, scales: Scales, index: int, cover: Cover, perceptron: Perceptron) -> Field:
    """Each patch's outputs are scaled to the data that it holds."""
    states = problem.model.states
    gains = np.tile([scales.spreads.get(state, scales.of(state) / 2) for state in states], (len(cover), 1))
    offsets = np.tile([scales.of(state) for state in states], (len(cover), 1))
    for column, state in enumerate(states):
        readings = [
            s for s in problem.experiments[index].series if problem.model.quantities[s.name].expression == symbol(state)
        ]
        for patch in range(len(cover)) if readings else ():
            local = np.concatenate([s.values[cover.support(patch).contains(s.points)] for s in readings])
            local = local if len(local) > 2 else np.concatenate([s.values for s in readings])
            offsets[patch, column] = local.mean()
            gains[patch, column] = max(local.std(), gains[patch, column] / 3)
    return Field(cover, perceptron, offsets, gains)


def occupied(cover: Cover) -> list[int]:
    """The patches whose cells are not carved away."""
    return [patch for patch, cell in enumerate(cover.cells) if not cover.domain.intersect(cell).is_empty]


def within(experiment: Experiment, block: Box) -> Experiment:
    series = (series.take(block.contains(series.points)) for series in experiment.series)
    return replace(experiment, series=tuple(filter(len, series)))


def _cover(problem: Problem, scales: Scales, index: int, method: str) -> Cover:
    model = problem.model
    training = problem.training
    experiment = problem.experiments[index]
    domain = experiment.domain
    dimension = len(model.coordinates)
    needed = np.maximum((experiment.block or domain).size / scales.lengths[index] / REACH[dimension], 1e-3)
    most = max(2, PATCHES[dimension] // len(problem.experiments))
    counts = _trimmed(
        np.maximum(np.round(needed), 1).astype(int),
        min(most, 4) if method == "pinn" and dimension > 1 else most,
        model.coordinates,
    )
    if isinstance(training.patches, dict):
        counts = np.array([training.patches.get(axis, 1) for axis in model.coordinates])
    elif training.patches:
        counts = np.ones(dimension, int)
        for prime in sorted(factorint(training.patches, multiple=True), reverse=True):
            counts[np.argmax(needed / counts)] *= prime
    elif counts.prod() == 1:
        counts[np.argmax(needed)] = 2
    block = _block(problem, scales, index, np.where(needed > 1.5 * counts, ZOOM[dimension] * counts / needed, 1))
    periodic = tuple(
        i for i, axis in enumerate(model.coordinates) if axis in model.periodic and block.size[i] == domain.size[i]
    )
    overlap = (training.overlap or OVERLAP[dimension]) if method == "fbpinn" else 1.0
    cover = Cover.grid(block, [1] * dimension if method == "pinn" else counts.tolist(), overlap, periodic)
    if training.cuts:
        cover = cover.cut_at([training.cuts.get(axis, []) for axis in model.coordinates])
    cover = replace(cover, cells=tuple(cover.cells[patch] for patch in occupied(cover)))
    if training.empty_overlap and (series := problem.experiments[index].series):
        return cover.with_empty_overlap(training.empty_overlap, np.concatenate([s.points for s in series]))
    return cover


def _trimmed(counts: Ints, most: int, coordinates: tuple[str, ...]) -> Ints:
    """Give up space before time, since a long stretch of time tells more about the dynamics."""
    preference = np.array([0.8 if axis == "t" else 1.0 for axis in coordinates])
    while counts.prod() > most:
        counts[np.argmax((counts - 1) * preference)] -= 1
    return counts


def _block(problem: Problem, scales: Scales, index: int, share: Floats) -> Box:
    """The most informative box with this share of each axis, or all of the domain where a part will not do."""
    experiment = problem.experiments[index]
    domain = experiment.block or experiment.domain
    rng = np.random.default_rng(0)
    if problem.training.takes_whole_field or not problem.model.is_local(problem.measured):
        return domain
    count = sum(map(len, experiment.series))
    while count * share.prod() < ENOUGH_DATA and share.min() < 1:
        share = np.minimum(share * 1.05, 1)
    share = np.where(share > 0.7, 1, share)
    if share.min() == 1:
        return domain
    surveys = scales.surveys[index].values()
    probes = np.concatenate([survey.probes for survey in surveys])
    activity = np.concatenate(
        [np.sqrt(np.maximum(s.squared_gradients, 0) @ scales.lengths[index] ** 2) / s.spread for s in surveys]
    )
    lows = domain.low + domain.size * (1 - share) * np.clip(rng.uniform(-0.1, 1.1, (200, len(share))), 0, 1)
    boxes = [Box(low, np.where(share == 1, domain.high, low + domain.size * share)) for low in lows]
    return max(boxes, key=lambda box: activity[box.contains(probes)].sum())
