"""The expert's tables of a problem file: [training] and [functions.F]."""

import math
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated

import msgspec
from msgspec import Meta

from pinnpoint.errors import InputError, suggest

NETWORKS = ("pinn", "fbpinn", "xpinn")
ENFORCEMENTS = ("soft", "hard")
OPERATORS = ("+", "*", "/", "^", "exp", "log", "sqrt", "sin", "cos", "tanh", "abs")
OPTIMISERS = {"lm": 100, "adam": 10_000, "lbfgs": 2_000}  # each with its steps, where none are given
INTERFACE_TERMS = ("value", "mean", "flux", "residual")
REGRESSIONS = ("two-powers", "gplearn")
MAX_PATCHES = 256
MAX_WEIGHTS = 5000  # between one network's hidden layers. Training holds a square matrix of that side for each patch
MAX_MATRIX_ENTRIES = 250_000_000

_APPLIES_TO = {
    **dict.fromkeys(("patches", "cuts"), ("fbpinn", "xpinn")),
    **dict.fromkeys(("overlap", "empty_overlap"), ("fbpinn",)),
    **dict.fromkeys(("interface", "turns"), ("xpinn",)),
    **dict.fromkeys(("layers", "conditions", "physics_weight", "optimiser"), NETWORKS),
}
_RECIPE = ("steps", "learning_rate", "stop", "start", "weights", "points", "sampling", "interface", "turns", "hold_out")

Count = Annotated[int, Meta(ge=1, le=MAX_PATCHES)]
Overlap = Annotated[float, Meta(gt=1, le=4)]
Layers = Annotated[list[Annotated[int, Meta(ge=1, le=64)]], Meta(min_length=1, max_length=8)]
Steps = Annotated[int, Meta(ge=1, le=100_000_000)]
Positive = Annotated[float, Meta(gt=0, le=1e30)]
PointCount = Annotated[int, Meta(ge=2, le=1_000_000)]


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A table of the problem file."""


class Weights(Section, frozen=True):
    """Of each mean square in a recipe's loss."""

    data: Positive = 1.0
    equation: Positive = 1.0
    condition: Positive = 1.0
    value: Positive = 1.0
    mean: Positive = 1.0
    flux: Positive = 1.0
    residual: Positive = 1.0
    bounds: Positive | None = None  # with none, bounds are kept exactly


class Points(Section, frozen=True):
    """How many make up each mean square of a recipe's loss."""

    data: PointCount | None = None
    equation: PointCount | None = None
    condition: PointCount | None = None
    interface: PointCount | None = None


class Training(Section, frozen=True):
    method: str = "auto"
    patches: Count | Annotated[dict[str, Count], Meta(min_length=1)] | None = None
    cuts: Annotated[dict[str, list[float]], Meta(min_length=1)] | None = None
    overlap: Overlap | None = None
    empty_overlap: Overlap | None = None
    layers: Layers | None = None
    conditions: str = "soft"
    ramp: Positive | None = None
    whole_field: bool = False
    physics_weight: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    tolerance: Annotated[float, Meta(ge=1e-12, le=0.1)] | None = None  # of a forward solution, relative
    # Naming an optimiser makes the training a recipe, which the keys below spell out.
    optimiser: str | Annotated[list[str], Meta(min_length=1, max_length=10)] | None = None
    steps: Steps | list[Steps] | None = None
    learning_rate: Positive = 1e-3
    stop: Annotated[float, Meta(ge=0, le=1e30)] = 0.0
    start: str = "data"
    weights: Weights = Weights()
    points: Points = Points()
    sampling: str = "latin"
    interface: tuple[str, ...] = ("value", "flux", "residual")
    turns: Annotated[int, Meta(ge=1, le=1000)] | None = None
    hold_out: Annotated[float, Meta(ge=0, lt=1)] = 0.0

    @property
    def schedule(self) -> list[tuple[str, int | None]]:
        """Each optimiser of a recipe in its turn, with any steps given for it."""
        names = [self.optimiser] if isinstance(self.optimiser, str) else self.optimiser or []
        return list(zip(names, self.steps if isinstance(self.steps, list) else [self.steps] * len(names), strict=True))

    @property
    def takes_whole_field(self) -> bool:
        return bool(self.whole_field or self.cuts or self.optimiser)

    @property
    def has_fixed_patches(self) -> bool:
        return bool(self.method == "pinn" or self.patches or self.cuts)

    def is_given(self, key: str) -> bool:
        return bool(getattr(self, key) != getattr(Training(), key))


class Search(Section, frozen=True):
    degree: Annotated[int, Meta(ge=0, le=9)] | None = None
    operators: list[str] = []
    terms: Annotated[list[str], Meta(max_length=100)] = []
    layers: Layers | None = None
    per_patch: bool = False
    regression: str | None = None
    population: Annotated[int, Meta(ge=20, le=1_000_000)] | None = None
    generations: Annotated[int, Meta(ge=1, le=10_000)] | None = None


def check_training(training: Training) -> None:
    check_choice("training.conditions", training.conditions, ENFORCEMENTS)
    for key, methods in _APPLIES_TO.items():
        if training.is_given(key) and training.method not in methods:
            choices = " or ".join(f'"{method}"' for method in methods)
            raise InputError(
                f'training.{key} does not apply to method "{training.method}". '
                f"Set method to {choices}, or remove {key}."
            )
    patches = math.prod(training.patches.values()) if isinstance(training.patches, dict) else training.patches or 1
    if training.cuts:
        if training.patches:
            raise InputError("training.cuts places the patches itself. Remove training.patches.")
        patches = math.prod(len(places) + 1 for places in training.cuts.values())
    if patches > MAX_PATCHES:
        key = "cuts" if training.cuts else "patches"
        raise InputError(f"training.{key} asks for {patches:,} patches; the limit is {MAX_PATCHES}.")
    if training.ramp and training.conditions != "hard":
        raise InputError('training.ramp shapes hard conditions. Set conditions = "hard", or remove ramp.')
    _check_recipe(training)
    weights = sum(a * b for a, b in pairwise(training.layers or ()))
    most = min(MAX_WEIGHTS, math.isqrt(MAX_MATRIX_ENTRIES // patches))
    if weights > most:
        raise InputError(
            f"training.layers asks for {weights:,} weights in each network; the limit here is {most:,}. "
            "Two layers of 12 to 24 are usual."
        )


def _check_recipe(training: Training) -> None:
    if training.optimiser is None:
        for key in filter(training.is_given, _RECIPE):
            raise InputError(f'training.{key} is part of a recipe. Set optimiser to "lm", "adam" or "lbfgs" as well.')
        return
    if training.physics_weight:
        raise InputError("training.physics_weight does not apply to a recipe. Use weights = { equation = ... }.")
    try:
        names = [name for name, _ in training.schedule]
    except ValueError:
        raise InputError("training.steps needs one number, or one for each optimiser.") from None
    for name in names:
        check_choice("training.optimiser", name, tuple(OPTIMISERS))
    if training.is_given("learning_rate") and "adam" not in names:
        raise InputError('training.learning_rate applies only to the optimiser "adam".')
    check_choice("training.start", training.start, ("data", "glorot"))
    check_choice("training.sampling", training.sampling, ("latin", "grid"))
    for term in training.interface:
        check_choice("training.interface", term, INTERFACE_TERMS)
    for term in INTERFACE_TERMS:
        if getattr(training.weights, term) != 1 and term not in training.interface:
            raise InputError(f'training.weights.{term} has no effect, as training.interface does not list "{term}".')


def check_choice(key: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{key} cannot be '{value}'. {suggest(value, choices, 'choices')}")


def check_search(name: str, search: Search) -> None:
    if search.regression is not None:
        check_choice(f"functions.{name}.regression", search.regression, REGRESSIONS)
        unused = "degree" if search.regression == "gplearn" else "operators"
        if search.terms or getattr(search, unused) not in (None, []):
            raise InputError(f"functions.{name}: 'terms' and '{unused}' do not apply to \"{search.regression}\".")
    for operator in search.operators if search.regression == "gplearn" else ():
        if operator in ("^", "exp", "tanh"):
            raise InputError(f"functions.{name}.operators lists '{operator}', which gplearn does not have.")
    if search.regression == "gplearn" and not find_spec("gplearn"):
        raise InputError(f"functions.{name}.regression needs gplearn: pip install 'pinnpoint[gplearn]'.")
    if search.regression != "gplearn" and (search.population or search.generations):
        raise InputError(f"functions.{name}: 'population' and 'generations' apply only to regression = \"gplearn\".")
    for operator in search.operators:
        check_choice(f"functions.{name}.operators", operator, (*OPERATORS, "-"))
    if search.terms and (search.operators or search.degree is not None):
        raise InputError(f"functions.{name}.terms is the whole list, so 'operators' and 'degree' cannot go with it.")
