"""What a stage of training shows, measured on points that it was not trained on."""

from dataclasses import dataclass

import numpy as np

from pinnpoint.inference.estimate import Estimate
from pinnpoint.model.calculus import symbol
from pinnpoint.networks.starting import arguments_of
from pinnpoint.networks.state import Networks, Stage
from pinnpoint.numerics import Floats, rms

PHYSICS = ("equation", "interface", "condition")
PROBES = 60  # arguments at which an unknown function is watched


@dataclass(frozen=True, eq=False)
class Output:
    """Something that the user will get: one constant, or a function's values."""

    size: float
    noise_error: Floats
    bias: Floats  # how far it moves with the physics weight
    drift: Floats  # and how far it moved in this stage

    @property
    def own_error(self) -> Floats:
        return np.maximum(self.bias, self.drift)


@dataclass(frozen=True, eq=False)
class Evidence:
    fresh: Stage
    found: Estimate
    drift: Floats  # of the shared unknowns during the stage
    outputs: list[Output]
    is_falling: bool  # the physics residual or the misfit, and fast
    gain: float  # the share of the data's cost that the stage removed

    @property
    def physics(self) -> float:
        return self.fresh.cost(*PHYSICS)

    @property
    def physics_share(self) -> float:
        return self.physics / max(self.fresh.cost("data"), 1e-300)

    @property
    def slack(self) -> float:
        return self.found.slack

    @property
    def defect(self) -> float:
        """The equations' residual against the size of their terms."""
        networks = self.fresh.networks
        count = networks.patches * len(networks.unknowns.problem.model.equations)
        return float(np.sqrt(self.fresh.cost("equation") / count) / networks.physics_weight)

    @property
    def is_noisy(self) -> bool:
        """Whether the misfit has come down to a noise that matters."""
        misfits = self.found.misfits.values()
        return any(max(0.6 * m.noise, 0.015 * m.signal) < m.size < 2 * m.noise for m in misfits)

    @property
    def has_spare_data(self) -> bool:
        available = sum(len(series) for s in self.fresh.networks.solutions for series in s.experiment.series)
        return available > sum(misfit.count for misfit in self.found.misfits.values())

    def unsureness(self, precision: float, *, with_drift: bool = True, with_bias: bool = True) -> float:
        """The networks' own error over what is acceptable: a relative precision, or a part of the noise's effect."""
        ratios = []
        for out in self.outputs:
            error = out.own_error if with_drift and with_bias else out.drift if with_drift else out.bias
            ratios.append(rms(error / np.maximum(precision * out.size, 0.6 * out.noise_error)))
        return max(ratios, default=0.0)

    def __str__(self) -> str:
        misfits = " ".join(f"{m.size / m.signal:.2e}" for m in self.found.misfits.values())
        errors = " ".join(
            f"{rms(out.own_error) / out.size:.0e}/{rms(out.noise_error) / out.size:.0e}" for out in self.outputs
        )
        return (
            f"misfit {misfits}, defect {self.defect:.1e}, physics share {self.physics_share:.2g}, "
            f"slack {self.slack:.2f}, "
            f"own/noise errors {errors}, constants {self.found.values[: len(self.found.unknowns.entries)]}"
        )


def weigh(before: Stage, fresh: Stage, found: Estimate) -> Evidence:
    unknowns = found.unknowns
    count = len(found.unknowns.entries)
    drift = found.values - before.networks.shared
    outputs = []
    for index in np.flatnonzero(~found.is_flat[:count]).tolist():
        size = max(abs(found.values[index]), 1e-3 * unknowns.natural[index])
        outputs.append(_output(found, np.eye(1, len(unknowns), index), drift[index], size))
    # A function's weights mean nothing one by one, so its values stand for them.
    for name, network in unknowns.networks.items():
        arguments = arguments_of(fresh.networks, unknowns.problem.model.functions[name])[:PROBES]
        values, jacobian = network.with_jacobian(found.values[count:], arguments)
        earlier = network(np, before.networks.shared[count:], (0,) * arguments.shape[1], *arguments.T)
        size = 3 * max(rms(values), 0.1 * network.size)  # a formula will pin it down further
        outputs.append(_output(found, np.hstack([np.zeros((len(values), count)), jacobian]), values - earlier, size))
    is_falling = any(fresh.cost(*kinds) < 0.5 * before.cost(*kinds) for kinds in (PHYSICS, ["data"]))
    return Evidence(fresh, found, drift, outputs, is_falling, 1 - fresh.cost("data") / max(before.cost("data"), 1e-300))


def _output(found: Estimate, jacobian: Floats, drift: Floats, size: float) -> Output:
    variances = np.maximum(np.sum(jacobian @ found.statistical * jacobian, axis=1), 0)
    return Output(size, np.sqrt(variances), np.abs(jacobian @ found.systematic_errors[0]), np.abs(drift))


def interface_jump(networks: Networks, rng: np.random.Generator) -> float | None:
    """The root mean square jump of the states at fresh points of the interfaces, against their spread."""
    jumps = []
    model = networks.unknowns.problem.model
    states = [symbol(state) for state in model.states]
    for solution in networks.solutions:
        spread = solution.evaluate(states, solution.region.sample(2000, rng)).std(axis=0)
        for interface in solution.field.cover.interfaces():
            points = solution.region.intersect(interface.faces[0]).sample(100, rng)
            if not len(points):
                continue
            across = interface.facing(points)
            below, above = interface.patches or (-1, -1)
            sides = (
                solution.evaluate(states, p, np.full(len(p), owner)) for p, owner in ((points, below), (across, above))
            )
            jumps.append(rms(np.subtract(*sides) / np.maximum(spread, 1e-300)))
    return rms(np.array(jumps)) if jumps else None
