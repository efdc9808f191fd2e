"""The result of a fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from pinnpoint.errors import InputError
from pinnpoint.numerics import Floats
from pinnpoint.objective.objective import Objective
from pinnpoint.results.prediction import Predictor

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from pinnpoint.results.dynamics import RightHandSide

Status = Literal["ok", "undetermined", "poor_fit", "not_converged"]
STATUSES: tuple[Status, ...] = ("ok", "undetermined", "poor_fit", "not_converged")  # from best to worst
_OPTIONAL = ("group", "groups", "model", "seed", "problem", "versions", "interrupted")  # left out of JSON when not set


@dataclass(frozen=True)
class Value:
    """An estimated constant. What cannot be known is None."""

    value: float | None
    stderr: float | None
    interval: tuple[float | None, float | None] | None  # at 95%
    identifiable: bool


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
        return self._predictor.function(self.name, arguments, band)


@dataclass(frozen=True)
class Result:
    status: Status
    message: str  # the status in words
    method: str | None = None
    equations: list[str] = field(default_factory=list)
    parameters: dict[str, Value] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    rss: float | None = None
    noise: dict[str, float | None] = field(default_factory=dict)
    observations: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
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
    groups: list["Result"] = field(default_factory=list)
    _predictor: Predictor | None = field(default=None, repr=False, compare=False)
    _history: dict[str, list[float]] = field(default_factory=dict, repr=False, compare=False)
    # The loss and where it was least. Only the process that fitted has them.
    _optimum: tuple[Objective, Floats] | None = field(default=None, repr=False, compare=False)

    def predict(self, *, band: bool = False, **coordinates: ArrayLike) -> dict[str, Floats]:
        """The states and derived quantities at some points, whose coordinates broadcast against each other.

        With `band`, the ends of each quantity's 95% confidence band are added as `name_low` and `name_high`.
        """
        return self._solved().states(coordinates, band)

    def simulate(
        self,
        initial: Mapping[str, float] | None = None,
        *,
        parameters: Mapping[str, float] | None = None,
        band: bool = False,
        **times: ArrayLike,
    ) -> dict[str, Floats]:
        """Integrate the fitted ODEs from other values, which hold at the first of the times. Returns as `predict` does.

        A variable that is left out starts on the fitted solution. `parameters` replaces fitted values.
        """
        from pinnpoint.results.dynamics import simulate

        return simulate(self._solved(), initial or {}, parameters or {}, times, band)

    def right_hand_side(self) -> "RightHandSide":
        """The fitted ODEs as f(t, y), for `scipy.integrate.solve_ivp`. Its `variables` name the entries of y."""
        from pinnpoint.results.dynamics import RightHandSide

        return RightHandSide(self._solved())

    def tables(self) -> dict[str, "DataFrame"]:
        """`parameters`, and `observations` with the fit and the residual at each."""
        from pandas import DataFrame

        from pinnpoint.results.exports import tables

        return {name: DataFrame(columns) for name, columns in tables(self).items()}

    def latex(self) -> list[str]:
        """Each of `equations` in LaTeX."""
        from pinnpoint.results.latex import equation_latex

        return [equation_latex(text, self.model) for text in self.equations]

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the result, its report and its tables into a folder that is new, empty, or holds an earlier result."""
        from pinnpoint.results.saved.folder import save

        save(self, Path(folder))

    def plot(self) -> "Figure":
        """The data against the fit, and each unknown function."""
        from pinnpoint.results.plots import draw

        solved = [(member.group, member._predictor) for member in self.groups if member._predictor]
        return draw(solved or [(None, self._solved())], {name: f.range for name, f in self.functions.items()})

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, as the command prints them."""
        plain: dict[str, Any] = _plain(self)
        return plain

    def __str__(self) -> str:
        from pinnpoint.results.table import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from pinnpoint.results.report.page import notebook

        return notebook(self)

    @property
    def _constants(self) -> dict[str, Value]:
        """The parameters, and the constants of the formulas."""
        return self.parameters | {name: value for f in self.functions.values() for name, value in f.constants.items()}

    def _solved(self) -> Predictor:
        if self._predictor is None:
            raise InputError("Each group has its own solution: use result.groups[i]." if self.groups else self.message)
        return self._predictor


def known(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        pairs = {f.name: getattr(value, f.name) for f in fields(value) if not f.name.startswith("_")}
        is_absent = [name for name in _OPTIONAL if name in pairs and not pairs[name] and type(pairs[name]) is not int]
        return _plain({name: item for name, item in pairs.items() if name not in is_absent})
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return known(value) if isinstance(value, float) else value
