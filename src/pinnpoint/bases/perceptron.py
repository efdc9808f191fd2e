"""A tanh network whose weights are one flat vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pinnpoint.bases import jets
from pinnpoint.numerics import Floats, Orders


@dataclass(frozen=True)
class Perceptron:
    widths: tuple[int, ...]  # inputs, hidden layers, outputs

    @property
    def size(self) -> int:
        return sum((a + 1) * b for a, b in pairwise(self.widths))

    def layers(self, weights: Any) -> list[Any]:
        """Each layer's matrix, of shape (outputs, inputs + 1), with the bias in the last column."""
        found = []
        start = 0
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
        return self._signals(xp, weights, z, derivatives)[-1]

    def gradients(self, weights: Floats, z: Floats, pull: jets.Jet) -> Floats:
        """For each row of `z`, the gradient in the weights of pull · jet. This is backpropagation, on jets."""
        signals = self._signals(np, weights, z, list(pull))
        rows = np.empty((len(z), self.size), weights.dtype)
        end = self.size
        for layer, signal in zip(self.layers(weights)[::-1], signals[-2::-1], strict=True):
            biased = np.zeros((len(z), len(pull), layer.shape[1]), weights.dtype)
            biased[:, 0, -1] = 1
            for index, entry in enumerate(signal.values()):
                biased[:, index, :-1] = entry
            own = rows[:, end - layer.size : end].reshape(len(z), *layer.shape)
            end = end - layer.size
            np.matmul(np.stack(list(pull.values()), axis=1).mT, biased, out=own)
            if signal is not signals[0]:
                pull = jets.through_tanh(signal, {orders: entry @ layer[:, :-1] for orders, entry in pull.items()})
        return rows

    def _signals(self, xp: Any, weights: Any, z: Any, derivatives: Sequence[Orders]) -> list[jets.Jet]:
        """What enters each layer, and what leaves the last."""
        value = derivatives[0]
        layers = self.layers(weights)
        signals = [{orders: np.array(orders, z.dtype) * (sum(orders) == 1) for orders in derivatives} | {value: z}]
        for depth, layer in enumerate(layers, 1):
            signal = {orders: entry @ layer[:, :-1].T for orders, entry in signals[-1].items()}
            signal[value] = signal[value] + layer[:, -1]
            signals.append(jets.tanh(xp, signal) if depth < len(layers) else signal)
        return signals
