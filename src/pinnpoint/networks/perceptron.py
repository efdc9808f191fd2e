"""A tanh network whose weights are one flat vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pinnpoint.networks import jets
from pinnpoint.numerics import Floats, Orders


@dataclass(frozen=True)
class Perceptron:
    widths: tuple[int, ...]  # inputs, hidden layers, outputs

    @property
    def size(self) -> int:
        return sum((a + 1) * b for a, b in pairwise(self.widths))

    def layers(self, weights: Any) -> list[Any]:
        """Each layer's matrix, of shape (outputs, inputs + 1), with the bias in the last column."""
        found, start = [], 0
        for a, b in pairwise(self.widths):
            found.append(weights[start : start + (a + 1) * b].reshape(b, a + 1))
            start += (a + 1) * b
        return found

    def initial(self, rng: np.random.Generator, slope: float | Floats = 1.5) -> Floats:
        """Weights for a nearly flat function whose first neurons bend inside [-1, 1], with a slope for each input."""
        weights = rng.normal(size=self.size)
        first, *hidden, last = self.layers(weights)
        first[:, :-1] *= slope / np.sqrt(self.widths[0])
        first[:, -1] = -np.sum(first[:, :-1] * rng.uniform(-1, 1, first[:, :-1].shape), axis=1)
        for layer in hidden:
            layer[:, :-1] /= np.sqrt(layer.shape[1])
            layer[:, -1] *= 0.3
        last *= 0.03 / np.sqrt(last.shape[1])
        return weights

    def glorot(self, rng: np.random.Generator) -> Floats:
        """Glorot and Bengio's normal weights, and no biases."""
        weights = rng.normal(size=self.size)
        for layer in self.layers(weights):
            layer[:, :-1] *= np.sqrt(2 / (sum(layer.shape) - 1))
            layer[:, -1] = 0
        return weights

    def widen(self, weights: Floats, wider: "Perceptron", rng: np.random.Generator) -> Floats:
        """The same function in a wider network: the new neurons are random, and nothing listens to them yet."""
        grown = wider.initial(rng, slope=3.0)
        for old, new in zip(self.layers(weights), wider.layers(grown), strict=True):
            new[: len(old)] = 0
            new[: len(old), : old.shape[1] - 1] = old[:, :-1]
            new[: len(old), -1] = old[:, -1]
        return grown

    def jet(self, xp: Any, weights: Any, z: Any, derivatives: Sequence[Orders]) -> jets.Jet:
        """The outputs and their derivatives at inputs `z`, whose last axis runs over the inputs."""
        value = derivatives[0]
        signal: jets.Jet = {orders: np.array(orders, float) * (sum(orders) == 1) for orders in derivatives}
        signal[value] = z
        for depth, layer in enumerate(self.layers(weights)):
            if depth:
                signal = jets.tanh(xp, signal)
            signal = {orders: entry @ layer[:, :-1].T for orders, entry in signal.items()}
            signal[value] = signal[value] + layer[:, -1]
        return signal
