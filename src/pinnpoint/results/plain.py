"""All that a result holds. The tables, the report and the saved format read this, and `Result` adds their calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from pinnpoint.errors import InputError
from pinnpoint.inference.check import Status
from pinnpoint.inference.findings import Value
from pinnpoint.numerics import Floats, known
from pinnpoint.objective.objective import Objective
from pinnpoint.results.cautions import warn_of_arguments
from pinnpoint.results.prediction import Predictor

# Left out of JSON when not set.
_OPTIONAL = ("checks", "attempts", "group", "groups", "model", "seed", "problem", "versions", "interrupted")
_OF_CHECKED = ("noise_model", "outliers", "log_likelihood", "aic", "bic")  # a result saved by 0.2.0 has none of these


class Entry(dict[str, Any]):
    """A check, an attempt or an outlier. Its keys are also its attributes."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]


@dataclass(frozen=True)
class Alternative:
    formula: str
    score: float  # of the information criterion, above the chosen formula's


@dataclass(frozen=True)
class Function:
    """An unknown function, as found."""

    name: str
    arguments: list[str]
    formula: str | None  # None where no formula fits as well as the free function
    latex: str | None
    constants: dict[str, Value]
    range: dict[str, list[float]]  # of each argument, where there are data
    alternatives: list[Alternative]
    curve: dict[str, list[float]] | None  # in place of a formula of one argument: values with their band
    _predictor: Predictor = field(repr=False, compare=False)
    _sympy: Any = field(default=None, repr=False, compare=False)

    @property
    def sympy(self) -> Any:
        """The formula as a SymPy expression in plain symbols named for the arguments, or None."""
        return self._sympy

    def predict(self, *, band: bool = False, **arguments: ArrayLike) -> dict[str, Floats]:
        """The function's values under its name and, with `band`, the ends of its 95% band."""
        found = self._predictor.function(self.name, arguments, band)
        warn_of_arguments(self._predictor, self.name, arguments)
        return found


@dataclass(frozen=True)
class PlainResult:
    status: Status
    message: str  # the status in words
    method: str | None = None
    equations: list[str] = field(default_factory=list)
    parameters: dict[str, Value] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    rss: float | None = None
    noise: dict[str, float | None] = field(default_factory=dict)
    noise_model: dict[str, str] = field(default_factory=dict)
    outliers: list[Entry] = field(default_factory=list)  # quantity, observed, fit, the coordinates, line and left_out
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    observations: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    checks: list[Entry] = field(default_factory=list)  # name, outcome and detail. The status follows from them
    attempts: list[Entry] = field(default_factory=list)  # method, outcome and detail, of the other methods
    correlations: dict[str, dict[str, float | None]] = field(default_factory=dict)
    combinations: dict[str, Value] = field(default_factory=dict)  # what is determined where constants are not
    other_optima: list[dict[str, float]] = field(default_factory=list)
    training: dict[str, Any] | None = None
    model: dict[str, Any] | None = None  # how the problem was read
    seed: int | None = None
    problem: dict[str, Any] | None = None  # the keys as they were given
    versions: dict[str, Any] | None = None  # of the saved format, and of the software that fitted
    interrupted: bool = False
    group: dict[str, Any] | None = None  # of a member of `groups`: the values of the columns that define it
    groups: Sequence[Self] = field(default_factory=list)
    _predictor: Predictor | None = field(default=None, repr=False, compare=False)
    _history: dict[str, list[float]] = field(default_factory=dict, repr=False, compare=False)
    # For each constant, rows of a value and the rise of χ² there, over the rise that ends the interval.
    _profiles: dict[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    # The loss and where it was least. Only the process that fitted has them.
    _optimum: tuple[Objective, Floats] | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, as the command prints them."""
        plain: dict[str, Any] = _plain(self)
        return plain

    @property
    def _constants(self) -> dict[str, Value]:
        """The parameters, and the constants of the formulas."""
        return self.parameters | {name: value for f in self.functions.values() for name, value in f.constants.items()}

    @property
    def _is_finished(self) -> bool:
        """Neither Ctrl-C nor the time limit cut it short."""
        return not any(check.name == "finished" and check.outcome != "passed" for check in self.checks)

    def _solved(self) -> Predictor:
        if self._predictor is None:
            raise InputError("Each group has its own solution: use result.groups[i]." if self.groups else self.message)
        return self._predictor


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        pairs = {f.name: getattr(value, f.name) for f in fields(value) if not f.name.startswith("_")}
        is_absent = [name for name in _OPTIONAL if name in pairs and not pairs[name] and type(pairs[name]) is not int]
        is_absent += _OF_CHECKED if "checks" in is_absent else ()
        return _plain({name: item for name, item in pairs.items() if name not in is_absent})
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return known(value) if isinstance(value, float) else value
