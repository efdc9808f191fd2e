"""What the fit would cost with other functions in place of the learned ones, to second order.

The Schur complement tells how the cost changes with the function networks' weights once the field has followed. A
formula's values are matched by a change of those weights, so each candidate is judged against the data, not against
the network, for the price of one small matrix product.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pinnpoint.inference.estimate import Estimate
from pinnpoint.numerics import Floats


@dataclass(frozen=True, eq=False)
class Surrogate:
    """With values v at the samples, the cost is |Σ response·v - target|², and the constants follow."""

    samples: Mapping[str, Floats]  # each function's arguments, a row for each sample
    responses: Mapping[str, Floats]
    target: Floats
    absorbed: Mapping[str, Floats]  # the like of `responses`, for the part of a change that the constants make up for
    pulls: Mapping[str, Floats]  # the constants are base + Σ pull·v
    base: Floats
    leverage: Floats  # how much a unit of each constant moves the residual


def build_surrogate(found: Estimate, samples: Mapping[str, Floats]) -> Surrogate:
    count, residual = len(found.unknowns.entries), found.end.residual
    norms = np.linalg.norm(found.design[:, :count], axis=0) + 1e-300
    by_constants, rest = found.design[:, :count] / norms, np.column_stack([found.design[:, count:], residual])
    following = np.linalg.lstsq(by_constants, rest, rcond=1e-7)[0]
    triangle = np.linalg.qr(rest - by_constants @ following, mode="r")
    overlap, following = np.linalg.qr(by_constants, mode="r") @ following, following / norms[:, None]

    responses, absorbed, pulls = {}, {}, {}
    target, base = -triangle[:, -1], found.values[:count] - following[:, -1]
    for name, network in found.unknowns.networks.items():
        values, slopes = network.with_slopes(found.values[count:], samples[name])
        to_weights = np.linalg.pinv(slopes, rcond=1e-8)
        responses[name], absorbed[name] = triangle[:, :-1] @ to_weights, overlap[:, :-1] @ to_weights
        pulls[name] = -following[:, :-1] @ to_weights
        target, base = target + responses[name] @ values, base - pulls[name] @ values
    return Surrogate(samples, responses, target, absorbed, pulls, base, norms)
