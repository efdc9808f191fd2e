"""An unknown function as a small network, which all patches share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pinnpoint.networks import jets
from pinnpoint.networks.perceptron import Perceptron
from pinnpoint.numerics import Floats, Orders


@dataclass(frozen=True)
class FunctionNetwork:
    start: int  # of its weights, among those of all unknown functions
    perceptron: Perceptron
    centre: tuple[float, ...]  # of its arguments
    reach: tuple[float, ...]
    size: float  # of its values

    @classmethod
    def over(cls, arguments: Floats, size: float, start: int) -> "FunctionNetwork":
        """A network for the range that the sampled arguments cover."""
        low, high = np.quantile(arguments, [0.005, 0.995], axis=0)
        reach = np.maximum((high - low) / 2, 1e-3 * np.abs(high)) + (high == low) * (high == 0)
        count = arguments.shape[1]
        return cls(start, Perceptron((count, 4 + 6 * count, 1)), tuple((low + high) / 2), tuple(reach), size)

    @property
    def weights(self) -> slice:
        return slice(self.start, self.start + self.perceptron.size)

    def __call__(self, xp: Any, weights: Any, orders: Orders, *arguments: Any) -> Any:
        z = (xp.stack(xp.broadcast_arrays(*arguments), axis=-1) - np.array(self.centre)) / np.array(self.reach)
        found = self.perceptron.jet(xp, weights[self.weights], z, jets.closure([orders]))[orders]
        return found[..., 0] * self.size / np.prod(np.array(self.reach) ** orders)

    def with_slopes(self, weights: Floats, arguments: Floats) -> tuple[Floats, Floats]:
        """Values at rows of arguments, and their derivatives by all functions' weights, by complex steps."""
        orders, slopes = (0,) * arguments.shape[1], np.zeros((len(arguments), len(weights)))
        for index in range(self.weights.start, self.weights.stop):
            stepped = weights + 1e-30j * (np.arange(len(weights)) == index)
            slopes[:, index] = self(np, stepped, orders, *arguments.T).imag * 1e30
        return self(np, weights, orders, *arguments.T), slopes
