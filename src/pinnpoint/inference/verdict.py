"""Whether the equations explain the data."""

from collections.abc import Mapping

from pinnpoint.inference.misfit import Misfit

WELL_ABOVE = 2.0  # times the noise
MATERIAL = 0.3  # of the signal


def is_poor(misfits: Mapping[str, Misfit]) -> bool:
    return any(map(_is_poor, misfits.values()))


def describe_misfits(misfits: Mapping[str, Misfit]) -> list[str]:
    """A sentence for each quantity whose residuals are more than noise."""
    sentences = []
    for name, misfit in misfits.items():
        figures = f"{misfit.size:.3g}, or {misfit.size / misfit.signal:.1%} of its spread; its noise is about {misfit.noise:.3g}"
        if _is_poor(misfit):
            sentences.append(f"The equations do not explain {name}: the misfit is {figures}.")
        elif misfit.size > 2e-3 * misfit.signal and (misfit.pattern > 0.1 or misfit.size > WELL_ABOVE * misfit.noise):
            sentences.append(
                f"The residuals of {name} show a pattern, so the equations miss something and the intervals may be too "
                f"narrow. The misfit is {figures}."
            )
    return sentences


def _is_poor(misfit: Misfit) -> bool:
    return misfit.size > WELL_ABOVE * misfit.noise and misfit.share > MATERIAL
