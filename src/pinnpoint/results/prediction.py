"""A fitted solution at new points, with confidence bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.errors import InputError
from pinnpoint.model.compiler import Learned, compile_expressions
from pinnpoint.model.model import Model, UnknownFunction
from pinnpoint.numerics import Floats, Orders, stack
from pinnpoint.objective.objective import StateFunction
from pinnpoint.objective.unknowns import Unknowns

STEP = 1e-2  # of a standard error: small enough to be linear, large enough to stand above the integrator's error
WEIGHT_STEP = 1e-4  # networks cancel large changes of their weights against each other, but only to first order

Band = bool | Literal["prediction"]
Ranges = Mapping[str, Floats]  # for each unknown function, the least and greatest of each argument in the data


@dataclass(frozen=True)
class _Tangent(FunctionNetwork):
    """A network made linear in its weights, by a complex step. Its free weights can be unsure by thousands."""

    about: tuple[float, ...] = ()

    def __call__(self, xp: Any, weights: Any, orders: Orders, *arguments: Any) -> Any:
        value = super().__call__(xp, self.about + 1e-30j * (weights - self.about), orders, *arguments)
        return value.real + 1e30 * value.imag


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Model  # with any formulas in place
    solution: StateFunction
    constants: Floats  # and then the weights of any function networks
    # Changes of the weights and the constants, whose outer products sum to their covariance.
    covariance_factor: Sequence[tuple[Floats, Floats]]
    quantile: float
    domain: Box  # where it was fitted
    series: Sequence[Series]
    formulas: Mapping[str, tuple[UnknownFunction, sp.Expr]]
    networks: Mapping[str, Learned]  # of the functions that have no formula
    unknowns: Unknowns
    index: int  # of the experiment
    ranges: Ranges = field(default_factory=dict)
    levels: Mapping[str, float] = field(default_factory=dict)  # of each measured quantity's noise

    @cached_property
    def tangents(self) -> dict[str, FunctionNetwork]:
        """The function networks as bands need them: the same at the fitted weights, and linear around those."""
        about = tuple(self.constants[len(self.model.constants) :].tolist())
        return {name: _Tangent(**vars(network), about=about) for name, network in self.unknowns.networks.items()}

    def states(self, coordinates: Mapping[str, ArrayLike], band: Band) -> dict[str, Floats]:
        check_band(band, "prediction")
        points, shape = as_points(coordinates, self.model.coordinates)
        inside = self.solution.region.contains(points)
        if not inside.all():
            ends = zip(self.model.coordinates, self.solution.region.low, self.solution.region.high, strict=True)
            carved = "" if self.model.inside is None else ", less what `inside` carves away"
            raise InputError(
                f"{np.sum(~inside)} of the points lie outside the region in which the solution is known: "
                f"{', '.join(f'{axis} = [{low:g}, {high:g}]' for axis, low, high in ends)}"
                f"{carved}. "
                "Widen [domain] or, if only a block of it was fitted, set whole_field = true under [training]."
            )
        values = self._quantities(self.solution, points)
        changes = []
        for weights, constants in self.covariance_factor if band else ():
            step = WEIGHT_STEP / np.clip(np.abs(weights).max(initial=0), WEIGHT_STEP / STEP, 100)
            # A constant that is wide open has an error of many times its size.
            sizes = np.maximum(np.abs(self.constants), self.unknowns.natural[self.unknowns.columns(self.index)])
            step /= max(np.max(np.abs(constants / sizes)[: len(self.model.constants)], initial=0) * step / STEP, 1)
            changes.append(
                (self._quantities(self.solution.moved(step * weights, step * constants), points) - values) / step
            )
        table = self._table(list(self.model.quantities), values, changes if band else None, shape)
        for column, name in enumerate(self.model.quantities):
            if isinstance(band, str) and name in self.levels:
                errors = np.sqrt(sum((change[:, column] ** 2 for change in changes), np.zeros(len(points))))
                with np.errstate(all="ignore"):
                    low, high = self._measurement_band(name, points, values[:, column], errors)
                table |= {f"{name}_low": low.reshape(shape), f"{name}_high": high.reshape(shape)}
        return table

    def deviations(self, name: str, points: Floats, fitted: Floats) -> Floats:
        """Of new measurements, on the noise model's scale. Where they are stated, that of the nearest observation."""
        series = next((own for own in self.series if own.name == name and own.deviations is not None), None)
        if series and series.deviations is not None:
            from scipy.spatial import cKDTree

            size = np.ptp(series.points, axis=0) + 1e-100
            return series.deviations[cKDTree(series.points / size).query(points / size)[1]]
        structure = self.unknowns.problem.noise[name].structure
        return self.levels[name] * np.hypot(structure.sizes(fitted, self.index), structure.loadings(fitted))

    def _measurement_band(self, name: str, points: Floats, fitted: Floats, errors: Floats) -> tuple[Floats, Floats]:
        noise = self.unknowns.problem.noise[name]
        return noise.band(fitted, errors, self.deviations(name, points, fitted), self.quantile)

    def function(self, name: str, arguments: Mapping[str, ArrayLike], band: bool) -> dict[str, Floats]:
        check_band(band)
        function, formula = self.formulas[name]
        points, shape = as_points(arguments, function.names)
        compiled = compile_expressions([formula], [function.variables, self.model.constants], "numpy", self.tangents)
        shared = [self.constants, *(self.constants + STEP * change for _, change in self.covariance_factor if band)]
        found = (compiled(points.T, *np.split(each, [len(self.model.constants)])) for each in shared)
        values, *moved = (stack(rows, len(points)).T for rows in found)
        return self._table([name], values, [(other - values) / STEP for other in moved] if band else None, shape)

    def _quantities(self, solution: StateFunction, points: Floats) -> Floats:
        quantities = list(self.model.quantities.values())
        values = solution.evaluate([quantity.expression for quantity in quantities], points)
        for column, quantity in enumerate(quantities):
            if quantity.place:
                there = [
                    np.full(len(points), quantity.place[a]) if a in quantity.place else points[:, i]
                    for i, a in enumerate(self.model.coordinates)
                ]
                values[:, column] = solution.evaluate([quantity.expression], np.column_stack(there))[:, 0]
        return values

    def _table(
        self, names: list[str], values: Floats, changes: list[Floats] | None, shape: tuple[int, ...]
    ) -> dict[str, Floats]:
        columns = {"": values}
        if changes is not None:
            reach = self.quantile * np.sqrt(sum((change**2 for change in changes), np.zeros_like(values)))
            columns |= {"_low": values - reach, "_high": values + reach}
        return {
            name + end: table[:, i].reshape(shape) for i, name in enumerate(names) for end, table in columns.items()
        }


def check_band(band: object, *texts: str) -> None:
    if isinstance(band, str) and band not in texts:
        choices = "".join(f', "{text}" for a new measurement' for text in texts)
        raise InputError(f"band takes True for the 95% confidence band{choices}, or False, but not {band!r}.")


def as_points(given: Mapping[str, ArrayLike], names: Sequence[str]) -> tuple[Floats, tuple[int, ...]]:
    if set(given) != set(names):
        raise InputError(
            f"The call takes {', '.join(f'{name}=...' for name in names)}, not {', '.join(given) or 'nothing'}."
        )
    try:
        arrays = np.broadcast_arrays(*(np.asarray(given[name], float) for name in names))
    except (TypeError, ValueError):
        raise InputError(f"{', '.join(names)} must be numbers, or arrays whose shapes broadcast.") from None
    points = np.column_stack([array.ravel() for array in arrays])
    if not len(points) or not np.isfinite(points).all():
        raise InputError(f"{', '.join(names)} must be finite, and not empty.")
    return points, arrays[0].shape
