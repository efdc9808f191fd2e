"""The noise models that `[data] noise` can name."""

from pinnpoint.noise.additive import Automatic, Separate, Shared
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.noise.counts import NegativeBinomial, Poisson
from pinnpoint.noise.relative import Relative

NOISE_MODELS: dict[str, NoiseModel] = {
    model.name: model for model in (Automatic(), Separate(), Shared(), Relative(), Poisson(), NegativeBinomial())
}
