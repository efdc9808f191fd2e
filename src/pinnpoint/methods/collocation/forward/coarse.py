"""A first, coarse solution.

An initial value problem is marched in slabs, since networks that are trained on all of its time at once settle on a
solution that has forgotten how it began. The slabs are an X-PINN. The other methods begin as a copy of it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pinnpoint.methods.collocation.forward.beginning import StateRange, flat, resolving, stated_range
from pinnpoint.methods.collocation.forward.slabs import DEGREE, Slab, SlabTrainer
from pinnpoint.model.calculus import symbol
from pinnpoint.networks.cover import Cover
from pinnpoint.networks.layout import OVERLAP, lay_out
from pinnpoint.networks.refinement import roughest_axis
from pinnpoint.networks.residuals import NetworkSolution
from pinnpoint.networks.starting import hardened
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.posedness import is_initial_value_problem

COARSE = 1e-3  # the defect to reach
LOST = 0.03  # a defect at which networks have not found the solution at all
MISJUDGED = 10.0  # networks that were scaled wrongly by this factor begin again
FIRST = 1 / 4
SHORTEST = 1e-10  # a slab's length, as a share of the time
EASY = 20  # after a slab that took no more steps, the next is twice as long


def coarse_slabs(unknowns: Unknowns, method: str, trainer: SlabTrainer) -> list[Slab]:
    problem = unknowns.problem
    experiment = unknowns.problem.experiments[0]
    if is_initial_value_problem(problem.model, experiment) and experiment.start == experiment.domain.low[0]:
        slabs = _march(unknowns, trainer)
    else:
        span = stated_range(unknowns, experiment.domain, trainer.rng)
        slab, _ = _begin(unknowns, resolving(unknowns, experiment.domain, span, None, trainer.rng), span, None, trainer)
        slabs = [trainer.settle(slab, None, COARSE)]
    is_own = method == "xpinn" and not problem.training.has_fixed_patches and problem.training.conditions == "soft"
    if is_own or slabs[-1].solution.region.high[0] < experiment.domain.high[0]:
        return slabs
    trainer.doing = "Copying the coarse solution:"
    trainer.widens = problem.training.has_fixed_patches
    copy = trainer.imitate(Slab(_untrained_like(joined(slabs), method, trainer.rng)), joined(slabs), COARSE)
    return [trainer.settle(copy, None, COARSE)]


def joined(slabs: Sequence[Slab]) -> NetworkSolution:
    """The slabs' cells together are one cover."""
    first = slabs[0].solution
    fields = [slab.solution.field for slab in slabs]
    domain = first.region.between(0, first.region.low[0], slabs[-1].solution.region.high[0])
    cover = replace(first.field.cover, domain=domain, cells=tuple(cell for f in fields for cell in f.cover.cells))
    offsets = np.vstack([f.offsets for f in fields])
    gains = np.vstack([f.gains for f in fields])
    field = replace(first.field, cover=cover, offsets=offsets, gains=gains)
    return replace(first, field=field, weights=np.vstack([slab.solution.weights for slab in slabs]))


def _march(unknowns: Unknowns, trainer: SlabTrainer) -> list[Slab]:
    """The slabs end early if the solution cannot be followed, as when it blows up."""
    model = unknowns.problem.model
    domain = unknowns.problem.experiments[0].domain
    slabs = list[Slab]()
    start = domain.low[0]
    length = FIRST * domain.size[0]
    failed = np.inf
    span = stated_range(unknowns, domain.between(0, start, start + length), trainer.rng)
    while True:
        trainer.doing = f"Marching: {model.coordinates[0]} = {start:.3g},"
        end = start + length if start + 1.3 * length < domain.high[0] else domain.high[0]
        earlier = slabs[-1].solution if slabs else None
        steps = trainer.steps
        cover = resolving(unknowns, domain.between(0, start, end), span, earlier, trainer.rng)
        slab, reached = _begin(unknowns, cover, span, earlier, trainer)
        # No slab is short enough for a jump between the initial and the boundary values: that takes finer cells.
        may_shorten = model.is_ode or slab.defect < failed / 2 or not slab.defect < 10 * LOST
        if may_shorten and _is_too_long(slab, trainer.rng):
            length = (end - start) / (2 if slab.defect < LOST else 4)
            failed = slab.defect
            if length < SHORTEST * domain.size[0] or trainer.is_spent:
                return slabs or [slab]
            continue
        is_easy = trainer.steps - steps <= EASY and slab.defect <= COARSE
        slabs.append(slab if slab.defect <= COARSE else trainer.settle(trainer.refine(slab) or slab, earlier, COARSE))
        if end == domain.high[0] or trainer.is_spent:
            return slabs
        start, length, span, failed = end, (end - start) * (2 if is_easy else 1.2), reached, np.inf


def _is_too_long(slab: Slab, rng: np.random.Generator) -> bool:
    if not slab.defect < LOST:
        return True
    return slab.defect > COARSE and roughest_axis(slab.solution, slab.worst[0], rng, DEGREE) == 0


def _begin(
    unknowns: Unknowns, cover: Cover, span: StateRange, earlier: NetworkSolution | None, trainer: SlabTrainer
) -> tuple[Slab, StateRange]:
    """Networks after their first training, and the range with their values, which alone show the states' sizes."""
    assumed = span
    states = list(map(symbol, unknowns.problem.model.states))
    for _ in range(4):
        slab = trainer.train(Slab(flat(unknowns, cover, assumed, trainer.rng)), earlier, COARSE)
        found = span.including(slab.solution.evaluate(states, cover.domain.sample(1000, trainer.rng, 0.5)))
        if not np.abs(np.log(found.sizes / assumed.sizes)).max() > np.log(MISJUDGED):
            break
        assumed = found
    return slab, found


def _untrained_like(coarse: NetworkSolution, method: str, rng: np.random.Generator) -> NetworkSolution:
    """The method's own networks, with as much capacity as the coarse solution took."""
    unknowns = coarse.unknowns
    training = coarse.unknowns.problem.training
    old = coarse.field
    if training.has_fixed_patches:
        cover = lay_out(unknowns.problem, unknowns.scales, method)[0]
    else:
        overlap = training.overlap or OVERLAP[len(coarse.region.low)]
        cover = replace(old.cover, overlap=overlap if method == "fbpinn" else 1.0)
    span = StateRange(old.offsets[-1] - old.gains[-1], old.offsets[-1] + old.gains[-1], old.gains[-1])
    solution = flat(unknowns, cover, span, rng, load=len(old.cover) / len(cover))
    if cover.cells is old.cover.cells:
        solution = replace(solution, field=replace(solution.field, offsets=old.offsets, gains=old.gains))
    return hardened(solution, unknowns.scales.lengths[0])
