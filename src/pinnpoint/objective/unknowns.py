"""The unknowns that are not a patch's weights, laid out as one vector: constants, then functions' weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.model.model import Parameter
from pinnpoint.numerics import Floats, Ints
from pinnpoint.problem.problem import Problem, describe_label
from pinnpoint.survey.scales import Scales

Entry = tuple[Parameter, int | None]  # a constant, and the experiment whose own it is


@dataclass(frozen=True, eq=False)
class Unknowns:
    problem: Problem
    scales: Scales
    networks: Mapping[str, FunctionNetwork] = field(default_factory=dict)

    @cached_property
    def entries(self) -> list[Entry]:
        everyone = range(len(self.problem.experiments))
        return [(p, owner) for p in self.problem.model.parameters for owner in (everyone if p.each else [None])]

    @cached_property
    def names(self) -> list[str]:
        """Of the entries, as users see them."""
        experiments = self.problem.experiments
        names = [experiments[owner or 0].name_of(parameter) for parameter, owner in self.entries]
        if len(experiments) == 1:
            return names
        pairs = zip(names, self.entries, strict=True)
        return [n if owner is None else f"{n} [{describe_label(experiments[owner].label)}]" for n, (_, owner) in pairs]

    def __len__(self) -> int:
        return len(self.entries) + max((network.weights.stop for network in self.networks.values()), default=0)

    def columns(self, experiment: int) -> Ints:
        """Where one experiment finds the model's constants, in the model's order, and then the functions' weights."""
        own = [i for i, (_, owner) in enumerate(self.entries) if owner in (None, experiment)]
        return np.array([*own, *range(len(self.entries), len(self))], int)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        lower, upper = ([getattr(p, end) for p, _ in self.entries] for end in ("lower", "upper"))
        return self._padded(lower, -np.inf), self._padded(upper, np.inf)

    @cached_property
    def natural(self) -> Floats:
        """The size that each would have if all terms of the equations mattered alike."""
        sizes = self._padded([self.scales.of(parameter.name) for parameter, _ in self.entries], 1.0)
        return np.minimum(sizes, np.maximum(*np.abs(self.bounds)))

    def scale(self, values: Floats) -> Floats:
        constants = np.maximum(np.abs(values), 0.1 * self.natural)[: len(self.entries)]
        return self._padded(constants, 1.0)

    def draw(self, rng: np.random.Generator, spread: float) -> Floats:
        """A start: guesses or natural sizes, scattered over `spread` decades and, if scattered, some negated."""
        count = len(self.entries)
        lower, upper = self.bounds
        values = self.natural.copy()
        values[:count] = [
            size if p.guess is None else p.guess for (p, _), size in zip(self.entries, values, strict=False)
        ]
        # A constant with a value in each experiment is scattered alike in all.
        factors = {
            p: 10 ** (spread * rng.normal()) * (-1 if rng.random() < min(0.2, spread / 5) else 1)
            for p in self.problem.model.parameters
        }
        values[:count] *= [factors[parameter] for parameter, _ in self.entries]
        values = np.where(
            ((values < lower) & (lower >= 0)) | ((values > upper) & (upper <= 0)),
            np.copysign(values, lower + 1e-300),
            values,
        )
        for i in np.flatnonzero((values <= lower) | (values >= upper)):
            near = lower[i] if values[i] <= lower[i] else upper[i]
            room = min(upper[i] - lower[i], max(abs(near), self.natural[i]))
            values[i] = near + room * (rng.random() if spread else 0.5) * (1 if near == lower[i] else -1)
        for network in self.networks.values():
            values[count:][network.weights] = network.initial(rng)
        return values

    def _padded(self, constants: list[float] | Floats, fill: float) -> Floats:
        return np.concatenate([constants, np.full(len(self) - len(self.entries), fill)])
