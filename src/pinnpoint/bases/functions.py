"""An unknown function as a small network plus a polynomial, which all patches share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import perm, prod
from typing import Any

import numpy as np

from pinnpoint.bases import jets
from pinnpoint.bases.perceptron import Perceptron
from pinnpoint.numerics import Floats, Orders, monomials


@dataclass(frozen=True)
class FunctionNetwork:
    start: int  # of its weights, among those of all unknown functions
    perceptron: Perceptron
    centre: tuple[float, ...]  # of its arguments
    reach: tuple[float, ...]
    size: float  # of its values
    degree: int = 1  # of the polynomial
    held: tuple[float, ...] = ()  # the hidden layers' weights, once they are no longer unknowns

    @classmethod
    def over(
        cls, arguments: Floats, size: float, start: int, is_rigid: bool = False, hidden: Sequence[int] | None = None
    ) -> "FunctionNetwork":
        """A network for the range that the sampled arguments cover. A rigid one is a quadratic and no more."""
        low, high = np.quantile(arguments, [0.005, 0.995], axis=0)
        reach = np.maximum((high - low) / 2, 1e-3 * np.abs(high)) + (high == low) * (high == 0)
        count = arguments.shape[1]
        perceptron = Perceptron((count, *(hidden or [0 if is_rigid else 10 + 3 * (count - 1)]), 1))
        return cls(start, perceptron, tuple((low + high) / 2), tuple(reach), size, 1 + is_rigid)

    def rounded(self) -> "FunctionNetwork":
        """With round scales. They are compiled in, so fits of like data can then share their kernels."""
        reach, size = (2 ** np.round(np.log2(scale)) for scale in (np.array(self.reach), self.size))
        centre = np.round(np.array(self.centre) / reach * 2) * reach / 2 + 0.0
        return replace(self, centre=tuple(centre.tolist()), reach=tuple(reach.tolist()), size=float(size))

    @property
    def powers(self) -> list[Orders]:
        return monomials(len(self.centre), self.degree)

    @property
    def weights(self) -> slice:
        return slice(self.start, self.start + self.perceptron.size - len(self.held) + len(self.powers))

    def holding(self, weights: Floats, start: int) -> tuple["FunctionNetwork", Floats]:
        """The same function with only its last layer and polynomial unknown, and the weights of those."""
        own = weights[self.weights]
        count = self.perceptron.size - self.perceptron.widths[-2] - 1
        return replace(self, start=start, held=tuple(own[:count].tolist())), own[count:]

    def initial(self, rng: np.random.Generator, output: float = 1.0) -> Floats:
        weights = self.perceptron.initial(rng, slope=2.5)
        self.perceptron.layers(weights)[-1][:] *= output
        return self.extended(weights)

    def extended(self, weights: Floats) -> Floats:
        """The weights of the same function in a network of lower degree, with zeros for the further powers."""
        own = np.zeros(self.weights.stop - self.start)
        own[: len(weights)] = weights[: len(own)]
        return own

    def __call__(self, xp: Any, weights: Any, orders: Orders, *arguments: Any) -> Any:
        z = (xp.stack(xp.broadcast_arrays(*arguments), axis=-1) - np.array(self.centre)) / np.array(self.reach)
        weights = xp.concatenate([np.array(self.held), weights[self.weights]])
        bent = self.perceptron.jet(xp, weights, z, jets.closure([orders]))[orders][..., 0]
        polynomial = self._monomials(xp, z, orders) @ weights[self.perceptron.size :]
        return (bent + polynomial) * self._scale(orders)

    def jacobian(self, weights: Floats, orders: Orders, arguments: Floats) -> Floats:
        """The derivatives by its own weights of one of its partial derivatives, at rows of arguments."""
        z = (arguments - self.centre) / np.array(self.reach)
        pull = {lower: np.full((len(z), 1), float(lower == orders)) for lower in jets.closure([orders])}
        bent = self.perceptron.gradients(np.concatenate([self.held, weights[self.weights]]), z, pull)
        return np.hstack([bent[:, len(self.held) :], self._monomials(np, z, orders)]) * self._scale(orders)

    def with_jacobian(self, weights: Floats, arguments: Floats) -> tuple[Floats, Floats]:
        """Values at rows of arguments, and their derivatives by all functions' weights."""
        jacobian = np.zeros((len(arguments), len(weights)))
        orders = (0,) * arguments.shape[1]
        jacobian[:, self.weights] = self.jacobian(weights, orders, arguments)
        return self(np, weights, orders, *arguments.T), jacobian

    def _scale(self, orders: Orders) -> float:
        return float(self.size / np.prod(np.array(self.reach) ** orders))

    def _monomials(self, xp: Any, z: Any, orders: Orders) -> Any:
        columns = [[xp.ones_like(z[..., i])] for i in range(len(orders))]
        for i, powers in enumerate(columns):
            for _ in range(self.degree):
                powers.append(powers[-1] * z[..., i])
        terms = [
            prod(map(perm, powers, orders)) * prod(columns[i][max(p - orders[i], 0)] for i, p in enumerate(powers))
            for powers in self.powers
        ]
        return xp.stack(terms, axis=-1)
