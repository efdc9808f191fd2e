"""`u(t=0) = data` takes noisy values as exact. What that does to the answer is found by drawing their noise anew."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats
from pinnpoint.problem.problem import Experiment

REDRAWS = 24
STEP = 0.1  # of the noise: small enough to act linearly


def with_condition_noise(found: Estimate, change_with: Callable[[tuple[Experiment, ...]], Floats]) -> Estimate:
    """`change_with` gives the change of the residual if the experiments were these."""
    problem = found.unknowns.problem
    rng = np.random.default_rng(0)
    measured = {c.profile: c.measured for c in problem.model.conditions if c.measured}
    if not measured or not np.isfinite(found.end.cost):
        return found
    noises = [
        {name: _noise_near(found, quantity, experiment.profiles[name].values) for name, quantity in measured.items()}
        for experiment in problem.experiments
    ]

    def redrawn(experiment: Experiment, noise: dict[str, Floats]) -> Experiment:
        profiles = dict(experiment.profiles)
        for name, own in noise.items():
            values = profiles[name].values + STEP * own * rng.choice([-1, 1], len(own))
            profiles[name] = replace(profiles[name], values=values)
        return replace(experiment, profiles=profiles)

    changes = [change_with(tuple(map(redrawn, problem.experiments, noises))) for _ in range(REDRAWS)]
    return found.with_systematic_error(np.array(changes) @ found.pseudo_inverse.T / STEP / REDRAWS**0.5)


def _noise_near(found: Estimate, quantity: str, values: Floats) -> Floats:
    """The misfit of the observations whose values are nearest, since noise often grows with the value."""
    pairs = zip(found.objective.data, found.fitted, strict=True)
    own = [(one.series.values, one.miss(fitted).values) for (block, one), fitted in pairs if block.name == quantity]
    observed, misfit = np.concatenate(own, axis=1)
    order = np.argsort(observed)
    count = min(max(len(observed) // 5, 10), len(observed))
    first = np.clip(np.searchsorted(observed[order], values) - count // 2, 0, len(observed) - count)
    sums = np.append(0, np.cumsum(misfit[order] ** 2))
    return np.sqrt((sums[first + count] - sums[first]) / count) / found.unknowns.problem.noise[quantity].derivative(
        values
    )
