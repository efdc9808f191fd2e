"""The expert's tables of a problem file: [training] and [functions.F]."""

import math
from itertools import pairwise
from typing import Annotated

import msgspec
from msgspec import Meta

from pinnpoint.errors import InputError, suggest

METHODS = ("auto", "pinn", "fbpinn", "xpinn")
ENFORCEMENTS = ("soft", "hard")
OPERATORS = ("+", "*", "/", "^", "exp", "log", "sqrt", "sin", "cos", "tanh", "abs")
MAX_PATCHES = 256
MAX_WEIGHTS = 5000  # between one network's hidden layers. Training holds a square matrix of that side for each patch
MAX_MATRIX_ENTRIES = 250_000_000

_APPLIES_TO = {
    "patches": ("fbpinn", "xpinn"),
    "overlap": ("fbpinn",),
    **dict.fromkeys(("layers", "conditions", "physics_weight"), METHODS[1:]),
}

Count = Annotated[int, Meta(ge=1, le=MAX_PATCHES)]


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """A table of the problem file."""


class Training(Table, frozen=True):
    method: str = "auto"
    patches: Count | Annotated[dict[str, Count], Meta(min_length=1)] | None = None
    overlap: Annotated[float, Meta(gt=1, le=4)] | None = None
    layers: Annotated[list[Annotated[int, Meta(ge=1, le=64)]], Meta(min_length=1, max_length=8)] | None = None
    conditions: str = "soft"
    whole_field: bool = False
    physics_weight: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    tolerance: Annotated[float, Meta(ge=1e-12, le=0.1)] | None = None  # of a forward solution, relative


class Search(Table, frozen=True):
    degree: Annotated[int, Meta(ge=0, le=9)] | None = None
    operators: list[str] = []
    terms: Annotated[list[str], Meta(max_length=100)] = []


def check_training(training: Training) -> None:
    check_choice("training.method", training.method, METHODS)
    check_choice("training.conditions", training.conditions, ENFORCEMENTS)
    for key, methods in _APPLIES_TO.items():
        if getattr(training, key) != getattr(Training(), key) and training.method not in methods:
            choices = " or ".join(f'"{method}"' for method in methods)
            raise InputError(
                f'training.{key} does not apply to method "{training.method}". '
                f"Set method to {choices}, or remove {key}."
            )
    patches = math.prod(training.patches.values()) if isinstance(training.patches, dict) else training.patches or 1
    if patches > MAX_PATCHES:
        raise InputError(f"training.patches asks for {patches:,} patches; the limit is {MAX_PATCHES}.")
    weights = sum(a * b for a, b in pairwise(training.layers or ()))
    if weights > (most := min(MAX_WEIGHTS, math.isqrt(MAX_MATRIX_ENTRIES // patches))):
        raise InputError(
            f"training.layers asks for {weights:,} weights in each network; the limit here is {most:,}. "
            "Two layers of 12 to 24 are usual."
        )


def check_choice(key: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{key} cannot be '{value}'. {suggest(value, choices, 'choices')}")


def check_search(name: str, search: Search) -> None:
    for operator in search.operators:
        check_choice(f"functions.{name}.operators", operator, (*OPERATORS, "-"))
    if search.terms and (search.operators or search.degree is not None):
        raise InputError(f"functions.{name}.terms is the whole list, so 'operators' and 'degree' cannot go with it.")
