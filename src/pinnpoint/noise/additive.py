"""Noise that is added to the signal."""

from pinnpoint.noise.contract import NoiseModel


class Separate(NoiseModel):
    name = "separate"


class Shared(NoiseModel):
    name = "shared"
    shares_level = True
