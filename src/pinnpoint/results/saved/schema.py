"""The saved formats 1 and 2. Every later release must open them, so a field is never renamed or given a new meaning.

`Summary` is result.json. `Record` is the JSON text in the archive's array `record`; in it an array stands as the
name of another member of the archive, and an expression as a tree.
"""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any, Literal

from msgspec import Struct
from numpy import ndarray
from sympy import Expr

from pinnpoint.results.saved.folder import FORMAT


def versions(number: int = FORMAT) -> dict[str, Any]:
    return {"format": number, "python": platform.python_version(), **_packages()}


@cache
def _packages() -> dict[str, str]:
    return {name: version(name) for name in ("pinnpoint", "numpy", "scipy", "sympy", "jax")}


class Value(Struct):
    value: float | None
    stderr: float | None
    interval: tuple[float | None, float | None] | None
    identifiable: bool


class Alternative(Struct):
    formula: str
    score: float | None


class Function(Struct):
    name: str
    arguments: list[str]
    formula: str | None
    latex: str | None
    constants: dict[str, Value]
    range: dict[str, list[float | None]]
    alternatives: list[Alternative]
    curve: dict[str, list[float | None]] | None


class Check(Struct):
    name: str
    outcome: Literal["passed", "failed", "not_assessed"]
    detail: str


class Attempt(Struct):
    method: str
    outcome: Literal["declined", "tried"]
    detail: str


class Summary(Struct):
    status: Literal["ok", "undetermined", "approximate", "poor_fit", "not_converged"]
    message: str
    method: str | None
    equations: list[str]
    parameters: dict[str, Value]
    functions: dict[str, Function]
    rss: float | None
    noise: dict[str, float | None]
    observations: dict[str, int]
    warnings: list[str]
    correlations: dict[str, dict[str, float | None]]
    combinations: dict[str, Value]
    other_optima: list[dict[str, float | None]]
    training: dict[str, Any] | None
    model: dict[str, Any] | None = None
    seed: int | None = None
    problem: dict[str, Any] | None = None
    versions: dict[str, Any] | None = None
    interrupted: bool = False
    group: dict[str, Any] | None = None
    groups: list["Summary"] = []
    checks: list[Check] = []
    attempts: list[Attempt] = []
    noise_model: dict[str, str] = {}
    outliers: list[dict[str, Any]] = []
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None


class Box(Struct):
    low: ndarray
    high: ndarray


class Constant(Struct):
    name: str
    size: float  # its natural size, which sets an integrator's tolerances
    initial: bool


class Quantity(Struct):
    expression: Expr
    place: dict[str, float]


class Condition(Struct):
    text: str
    expression: Expr  # is zero
    place: dict[str, float]
    measured: str | None
    curve: Expr | None  # is zero at the place


class Signature(Struct):
    arguments: tuple[str, ...]
    calls: tuple[tuple[Expr, ...], ...]


class Model(Struct):
    """With any formulas in place."""

    coordinates: tuple[str, ...]
    states: tuple[str, ...]
    equations: tuple[Expr, ...]  # each is zero
    quantities: dict[str, Quantity]
    conditions: list[Condition]
    periodic: tuple[str, ...]
    fluxes: tuple[tuple[str, Expr], ...]
    constants: list[Constant]
    functions: dict[str, Signature]  # those that have no formula
    inputs: tuple[str, ...]
    fixed: dict[str, float]
    inside: Expr | None  # is negative where the box is carved away


class Series(Struct):
    name: str
    points: ndarray
    values: ndarray
    deviations: ndarray | None
    censoring: ndarray | None = None  # -1 where the value is an upper limit, 1 where it is a lower one
    outliers: ndarray | None = None  # 1 for each


class Noise(Struct):
    """One quantity's. In format 1 all have the model that `Fit.noise` names, and the level that the summary gives."""

    model: str
    level: float | None
    dispersion: float = 0.0
    growth: tuple[float, float, float, float] | None = None  # power, floor, top and norm
    correlation: tuple[int, float, float] | None = None  # axis, memory and step
    sharing: tuple[Literal["gain", "offset"], float, int] | None = None  # kind, weight and tracks
    factor: float | None = None  # of the level, in this experiment


class Input(Struct):
    """Linear between its nodes, and level beyond them."""

    axes: tuple[int, ...]
    nodes: ndarray
    values: ndarray


class FunctionNetwork(Struct):
    """size * (tanh network + polynomial) of (arguments - centre) / reach."""

    start: int  # of its weights, among those that follow the constants
    widths: tuple[int, ...]
    centre: tuple[float, ...]
    reach: tuple[float, ...]
    size: float
    degree: int
    held: tuple[float, ...]  # its first weights, if they are not among those


class Integration(Struct, tag="integration"):
    """The solution is whatever the equations and conditions give."""

    tolerance: float
    intervals: int | None  # in space, for the method of lines


class Networks(Struct, tag="networks"):
    """A tanh network on each cell. A state is offset + gain * output, blended by windows if the patches overlap."""

    domain: Box
    cells: Box  # a row for each
    overlaps: tuple[float, ...]  # each patch's width over its cell's
    periodic: tuple[int, ...]
    widths: tuple[int, ...]
    weights: ndarray  # a row for each cell: layer after layer, and for each neuron its weights and then its bias
    offsets: ndarray
    gains: ndarray
    forms: dict[str, Expr]  # of the states with hard conditions, in which the state's symbol is the networks' output


class Grid(Struct, tag="grid"):
    """The fitted field on a grid, and cubic between its nodes."""

    axes: tuple[ndarray, ...]
    values: ndarray  # by state, and then along each axis
    offsets: ndarray  # added to each state


class Fit(Struct):
    """One experiment, and its solution."""

    model: Model
    noise: str
    domain: Box
    start: float
    fitted: Box  # the part of the domain that was fitted
    series: list[Series]
    inputs: dict[str, Input]
    sizes: dict[str, float]  # of the states and of their derivatives along the first coordinate
    lengths: ndarray  # over which the solution changes, along each coordinate
    constants: ndarray  # and then the weights of the function networks
    formulas: dict[str, tuple[Signature, Expr]]
    networks: dict[str, FunctionNetwork]
    solution: Integration | Networks | Grid
    # Rows of changes whose outer products sum to the covariance, and how many standard errors make half a 95% band.
    weight_changes: ndarray
    constant_changes: ndarray
    quantile: float | None  # None if the noise is unknown
    noises: dict[str, Noise] = {}


class Record(Struct):
    fit: Fit | None
    history: dict[str, ndarray]
    formulas: dict[str, Expr]  # with their constants as numbers
    groups: list["Record"]
    profiles: dict[str, ndarray] = {}  # rows of a value, and the rise of χ² over that which ends the interval
