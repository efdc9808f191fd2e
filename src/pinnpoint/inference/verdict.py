"""Whether the equations explain the data."""

from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.misfit import Misfit

WELL_ABOVE = 2.0  # times the noise
FEW = 10  # so few values say little about their noise


def unexplained(found: Estimate) -> list[str]:
    """The quantities whose misfit is both well above their noise and a material share of the signal."""
    return [name for name, m in found.misfits.items() if m.size > WELL_ABOVE * m.noise and _is_material(m)]


def _is_material(misfit: Misfit) -> bool:
    """Half the spread always is. A quarter is, unless the values themselves dwarf it."""
    if misfit.count < FEW:
        return misfit.share > 0.85
    return misfit.share > 0.5 or (misfit.share > 0.25 and misfit.size > 0.15 * misfit.level)


def describe_poor_fit(found: Estimate) -> list[str]:
    return [f"The equations do not explain {name}. {_figures(found.misfits[name])}" for name in unexplained(found)]


def describe_patterns(found: Estimate) -> list[str]:
    """A warning for each quantity that is explained, but whose residuals are more than noise."""
    return [
        f"The residuals of {name} are not pure noise, so the intervals may be too narrow. {_figures(misfit)}"
        for name, misfit in found.misfits.items()
        if name not in unexplained(found)
        and misfit.size > 3e-3 * misfit.signal
        and (misfit.pattern > 0.1 or misfit.size > WELL_ABOVE * misfit.noise)
    ]


def _figures(misfit: Misfit) -> str:
    share = misfit.size / misfit.signal
    return (
        f"The misfit is {misfit.size:.3g}, which is {share:.1%} of its spread; its noise is about {misfit.noise:.3g}."
    )
