"""The size of the misfit: against the signal, and against the noise."""

import numpy as np
from scipy.special import fdtrc

from pinnpoint.inference import limits
from pinnpoint.inference.check import Check, Test
from pinnpoint.inference.checks.quantities import Quantity, quantities
from pinnpoint.inference.fit import Fit

FOLLOWS_DATA = Test("follows_data", "poor_fit")
NOISE = Test("noise", "approximate")


def check_follows_data(fit: Fit) -> Check | None:
    if fit.estimate is None:
        return None
    # As name, count, misfit, noise and spread. Without a solution, the method has its own stand-in for one.
    rows = [(q.name, q.count, q.size, max(q.noise, q.scatter), q.spread) for q in quantities(fit)]
    rows = rows or [
        (name, m.count, m.size, np.nan_to_num(m.noise), m.signal) for name, m in fit.estimate.misfits.items()
    ]
    failures = []
    for name, count, size, noise, spread in rows:
        share = np.sqrt(max(size**2 - noise**2, 0)) / spread
        if size > limits.WELL_ABOVE * noise and share > (limits.POOR if count >= limits.FEW else limits.POOR_WHEN_FEW):
            failures.append(
                f"The equations do not explain {name}. The misfit is {size:.3g}, which is {size / spread:.1%} of its "
                f"spread; its noise is about {noise:.3g}."
            )
    if failures:
        return FOLLOWS_DATA.failed(" ".join(failures))
    worst = max(size / spread for _, _, size, _, spread in rows)
    return FOLLOWS_DATA.passed(f"The misfit, noise included, is at most {100 * worst:.2g}% of the spread.")


def check_noise(fit: Fit) -> Check | None:
    if not fit.residuals:
        return None
    found = quantities(fit)
    ratios = {quantity.name: _against_noise(quantity, limits.FALSE_ALARMS / len(found)) for quantity in found}
    failed = [quantity for quantity in found if (ratios[quantity.name] or (0, False))[1]]
    if failed:
        return NOISE.failed(
            " ".join(f"The equations miss {q.name} by more than its noise. {q.figures()}" for q in failed)
        )
    assessed = [ratio[0] for ratio in ratios.values() if ratio]
    if not assessed:
        return NOISE.not_assessed("The data are too few to tell their noise from a misfit.")
    if max(assessed) == 0:
        return NOISE.passed("The misfit is within the precision of the solution and of the data.")
    return NOISE.passed(f"The misfit is at most {max(assessed):.2g} times the noise, which chance can explain.")


def _against_noise(quantity: Quantity, chance: float) -> tuple[float, bool] | None:
    """The misfit over the noise, and whether an F test finds it larger. None if the data cannot tell."""
    left = quantity.degrees_of_freedom
    if left < 0.5:
        return None
    if quantity.is_negligible(quantity.size):
        return 0.0, False
    if quantity.has_stated_noise:
        squares = sum(float(np.sum(part.standardised**2)) for part in quantity.parts)
        known = 1e9
        least = limits.ABOVE_STATED
    else:
        surveyed = quantity.fit.unknowns.scales.stabilised[quantity.name]
        squares = sum(float(np.sum(part.standardised**2)) for part in quantity.parts) / max(surveyed.noise, 1e-150) ** 2
        correlation = quantity.model.structure.correlation
        if correlation:  # a smooth fit follows all of the noise but its steps
            squares *= 1 - correlation.coefficient
        known = surveyed.degrees_of_freedom
        least = limits.WELL_ABOVE
    ratio = float(np.sqrt(squares / left))
    is_larger = ratio > least and known >= 1 and fdtrc(left, known, ratio**2) < chance
    return (ratio, is_larger) if is_larger or quantity.has_stated_noise or left >= limits.FEWEST_LEFT else None
