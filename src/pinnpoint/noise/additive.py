"""Gaussian noise that is added to the signal."""

from pinnpoint.noise.contract import NoiseModel


class Separate(NoiseModel):
    name = "separate"


class Automatic(NoiseModel):
    """As `Separate`, until the residuals show more."""

    name = "auto"


class Shared(NoiseModel):
    name = "shared"
    shares_level = True
    words = "Gaussian, one level for all quantities"
