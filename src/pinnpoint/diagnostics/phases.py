"""Pictures in the plane of two states."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnpoint.diagnostics.arguments import Extent, constants_of, ends_of, evaluate, even_points
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import spell, symbol
from pinnpoint.model.first_order import first_order, phase_variables
from pinnpoint.numerics import Floats
from pinnpoint.results.plots.charts import Map, given_or_new
from pinnpoint.results.prediction import Predictor
from pinnpoint.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FLOW_SIDE = 25
CONTOUR_SIDE = 100
MARGIN = 0.15  # around the path, as a share of its extent


@dataclass(frozen=True, eq=False)
class Portrait:
    """The fitted path and, where two variables alone decide their rates, the flow on a grid."""

    x: Floats
    y: Floats
    rates: Floats | None  # `rates[:, i, j]` at `x[i]` and `y[j]`
    path: Floats  # a row for each variable
    xlabel: str
    ylabel: str

    def plot(self, axes: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw on the axes, or on a new figure. A dot marks the start. `style` goes to the path's `plot`."""
        axes = given_or_new(axes)
        if self.rates is not None:
            axes.streamplot(self.x, self.y, self.rates[0].T, self.rates[1].T, color="0.7", linewidth=0.7, density=0.8)
        usual: dict[str, Any] = {"marker": "o", "markevery": [0], "zorder": 3}
        axes.plot(*self.path, **(usual | style))
        axes.set(xlabel=self.xlabel, ylabel=self.ylabel, xlim=self.x[[0, -1]], ylim=self.y[[0, -1]])
        return axes


def phase_portrait(result: Result, **ranges: Extent | None) -> Portrait:
    """An ODE's solution in the plane of two variables. By default those are the first two, around the path."""
    predictor = result._solved()
    model = predictor.model
    paths = _paths(predictor)
    (across, x), (up, y) = _plane(paths, ranges, FLOW_SIDE).items()
    system = first_order(model)
    rates = None
    if system and len(paths) == 2 and not any(r.has(*map(symbol, (*model.inputs, system.axis))) for r in system.rates):
        mesh = dict(zip((across, up), np.meshgrid(x, y, indexing="ij"), strict=True))
        with np.errstate(all="ignore"):
            found = result.right_hand_side()(0.0, [mesh[name] for name in paths])
        rates = found[[[*paths].index(name) for name in mesh]]
    return Portrait(x, y, rates, np.array([paths[across], paths[up]]), across, up)


def contour(
    result: Result,
    function: str | Callable[..., Any],
    *,
    parameters: Mapping[str, float] | None = None,
    **ranges: Extent | None,
) -> Map:
    """A function of two variables and of the fitted constants, such as an energy.

    It is equation text, or a callable whose arguments are named for them. `parameters` overrides or adds constants.
    """
    predictor = result._solved()
    is_free = len(ranges) == 2 and all(extent is not None for extent in ranges.values())
    (across, x), (up, y) = _plane({} if is_free else _paths(predictor), ranges, CONTOUR_SIDE).items()
    variables = {across: x[:, None], up: y[None]}
    constants = constants_of(predictor) | dict(parameters or {})
    if isinstance(function, str):
        return Map(x, y, evaluate(predictor, function, variables, constants), across, up, "", "contour")
    scope = constants | variables
    arguments = dict[str, Any]()
    for name, argument in inspect.signature(function).parameters.items():
        if argument.kind is argument.VAR_KEYWORD:
            arguments |= scope
        elif name in scope:
            arguments[name] = scope[name]
        elif argument.default is argument.empty:
            raise InputError(f"The function's argument '{name}' has no value. {suggest(name, scope)}")
    return Map(x, y, function(**arguments) + np.zeros((len(x), len(y))), across, up, "", "contour")


def _paths(predictor: Predictor) -> dict[str, Floats]:
    """Each state, and its derivatives below the highest, along the fitted solution."""
    variables = phase_variables(predictor.model)
    if not predictor.model.is_ode or len(variables) < 2:
        raise InputError("A phase plane needs an ODE with two states, or one of second order.")
    values = predictor.solution.evaluate(variables, even_points(predictor, {}))
    return dict(zip(map(spell, variables), values.T, strict=True))


def _plane(paths: Mapping[str, Floats], ranges: Mapping[str, Extent | None], side: int) -> dict[str, Floats]:
    """The grid lines of two variables."""
    if len(ranges) > 2:
        raise InputError(f"A plane has two variables, not {', '.join(ranges)}.")
    if paths and (stranger := next((name for name in ranges if name not in paths), None)):
        raise InputError(f"'{stranger}' is no variable of the equations. {suggest(stranger, paths, 'variables')}")
    names = [*ranges] if len(ranges) == 2 else sorted([*{**ranges, **paths}][:2], key=[*paths].index)
    lines: dict[str, Floats] = {}
    for name in names:
        extent = ranges.get(name)
        if extent is None:
            margin = MARGIN * (np.ptp(paths[name]) or abs(paths[name][0]) or 1.0)
            extent = paths[name].min() - margin, paths[name].max() + margin
        low, high = ends_of(name, extent)
        if low == high:
            raise InputError(f"{name} needs a range here, as {name}=(0, 1).")
        lines[name] = np.linspace(low, high, side)
    return lines
