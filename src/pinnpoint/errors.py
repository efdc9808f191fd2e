"""The one error and the one warning that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The problem or its data cannot be used. The message names the cause and its place."""


class PredictionWarning(UserWarning):
    """A prediction has gaps, or rests on something that the data do not show."""


def suggest(name: str, known: Iterable[str], noun: str = "names") -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    by_lower = {option.lower(): option for option in known}
    nearest = get_close_matches(name.lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"The {noun} are: {', '.join(list(by_lower.values())[:30]) or 'none'}."
