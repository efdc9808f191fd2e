"""Local averages of the equations' terms on measured data, each with a copy that holds only noise.

An even grid gives them by the weak form. Elsewhere they come from polynomials fitted in small boxes. The copy is the
response to the data's own roughness with its signs drawn anew, so it is large where noise is, and at unresolved fronts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb, prod

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.data.observations import Series
from pinnpoint.halting import check_overdue
from pinnpoint.model.by_parts import by_parts, summands
from pinnpoint.model.calculus import Call, orders_of, partials, spell, symbol, unpack
from pinnpoint.numerics import Floats, Mask, Orders, monomials, rms
from pinnpoint.objective.matching import Probes
from pinnpoint.objective.pointwise import Pointwise
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weak import TestFunctions
from pinnpoint.survey.grids import DIFFERENCES, Grid, roughness

NEIGHBOURS = 1.85  # along one axis, the largest eigenvalue of the correlations between the weak form's rows
BOXES = 48
HALF_WIDTH = 1.2  # of a box, in lengths of the data; and at most so many times that
WIDEST = 2.0
POINTS_PER_COEFFICIENT, MOST_POINTS = 4, 1500  # in a box
RESOLVED = 3e-3  # of the variation in a box. One whose polynomial misses by more, and by more than noise, is left out
MOST_SEARCHED = 400_000


@dataclass(frozen=True, eq=False)
class Averages:
    """Of one equation."""

    names: list[str]  # of the terms
    is_free: Mask  # which of them hold an unknown
    overlap: float  # the factor by which rows that share their noise may raise the variance of a sum
    reach: Floats  # how far an average extends from its centre
    centres: Floats  # a row for each average
    terms: Floats  # a column for each term
    noise: Floats
    doubt: Floats  # a change of the terms that the error of the polynomials may amount to


def local_averages(unknowns: Unknowns, index: int, shared: Floats) -> list[Averages]:
    """For each equation whose states are all measured, on an experiment's data and on any tiles read elsewhere."""
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[index]
    tiles = [{s.name: s for s in tile if s.name in model.states} for tile in (experiment.series, *experiment.elsewhere)]
    found = []
    for equation in model.equations:
        states = sorted({unpack(partial)[0] for partial in partials([equation], model.states)})
        series = [[tile[state] for state in states] for tile in tiles if set(states) <= set(tile)]
        grids = [Grid.of(own) for own in series]
        divergences = by_parts(equation, model)
        if divergences and model.inside is None and all(grid and TestFunctions.fit_on(grid) for grid in grids):
            terms = [(term.axes, term.factor * term.inner) for term in divergences]
            pairs = zip(series, filter(None, grids), strict=True)
            parts = [_on_grid(unknowns, index, shared, terms, own, grid) for own, grid in pairs]
            overlap = NEIGHBOURS ** len(model.coordinates)
        else:
            terms = [("", term) for term in summands(equation)]
            boxes = max(BOXES // max(len(series), 1), 4)
            parts = [part for own in series for part in _in_boxes(unknowns, index, shared, terms, own, boxes)]
            overlap = 3.0 ** len(model.coordinates) / 2
        if not parts:
            continue
        reach, centres, *arrays = (np.concatenate(column) for column in zip(*parts, strict=True))
        is_finite = np.isfinite(sum(arrays)).all(axis=1)
        # Terms with the same unknown factor are one term.
        keys = [_factor(term, model.constants) or _name(axes, term, model.constants) for axes, term in terms]
        names = list(dict.fromkeys(keys))
        merging = np.array([[key == name for name in names] for key in keys], float)
        is_free = np.array([term.has(*model.constants, Call) for _, term in terms]) @ merging > 0
        if is_finite.any():
            merged = (array[is_finite] @ merging for array in arrays)
            found.append(Averages(names, is_free, overlap, reach.max(axis=0), centres[is_finite], *merged))
    return found


Terms = Sequence[tuple[str, sp.Expr]]  # each is the derivative along some axes of an expression
Tile = tuple[Floats, Floats, Floats, Floats, Floats]  # reach, centres, terms, noise and doubt


def _on_grid(unknowns: Unknowns, index: int, shared: Floats, terms: Terms, series: list[Series], grid: Grid) -> Tile:
    model = unknowns.problem.model
    check_overdue()
    tests = TestFunctions(grid, unknowns.scales.lengths[index], model.coordinates)
    rng = np.random.default_rng(0)
    fields = {symbol(own.name): values for own, values in zip(series, grid.values, strict=True)}
    copies = {name: _redrawn(values, rng) for name, values in fields.items()}
    points = series[0].points
    values = []
    noise = []
    for axes, term in terms:
        pointwise = Pointwise([term], unknowns)
        inputs = unknowns.problem.experiments[index].inputs_at(partials([term], model.inputs), points, model)

        def average(
            field: Callable[[sp.Symbol], Floats], axes: str = axes, own: Pointwise = pointwise, inputs: list = inputs
        ) -> Floats:
            states = [field(partial).ravel() for partial in own.partials]
            [found] = own.function(states, [*points.T, *inputs, 0], *np.split(shared, [own.constants]))
            return tests.average(axes, np.broadcast_to(found, len(points)).reshape(grid.values.shape[1:]))

        factor, inner = term.as_independent(
            *fields, *partials([term], (*model.coordinates, *model.inputs)), as_Add=False
        )
        if inner in fields and not factor.has(Call):
            size = Pointwise([factor], unknowns)
            [number] = size.function([], [0] * (len(model.coordinates) + 1), *np.split(shared, [size.constants]))
            values.append(number * tests.average(axes, fields[inner]))
            noise.append(number * tests.average(axes, copies[inner]))
        else:
            above = average(lambda state: fields[state] + copies[state])
            below = average(lambda state: fields[state] - copies[state])
            # Noise shifts the mean of a curved term, and the copy shifts it once more.
            values.append(2 * average(fields.__getitem__) - (above + below) / 2)
            noise.append((above - below) / 2)
    return (
        tests.reach[None],
        tests.centres,
        np.column_stack(values),
        np.column_stack(noise),
        np.zeros((len(values[0]), len(values))),
    )


def _redrawn(field: Floats, rng: np.random.Generator) -> Floats:
    """Noise as large at each node as the field's high differences, along the axis on which those are largest."""
    axis = int(np.argmax([roughness(field, axis) for axis in range(field.ndim)]))
    rough = np.diff(field, DIFFERENCES, axis) / comb(2 * DIFFERENCES, DIFFERENCES) ** 0.5
    padding = [(DIFFERENCES // 2,) * 2 if own == axis else (0, 0) for own in range(field.ndim)]
    return np.pad(rough, padding, "reflect") * (1 - 2 * rng.integers(0, 2, field.shape, np.int8))


def _in_boxes(
    unknowns: Unknowns, index: int, shared: Floats, terms: Terms, series: list[Series], count: int
) -> list[Tile]:
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[index]
    rng = np.random.default_rng(0)
    pointwise = Pointwise([term for _, term in terms], unknowns)
    wanted = [(unpack(partial)[0], orders_of(partial, model.coordinates)) for partial in pointwise.partials]
    powers = monomials(len(model.coordinates), max(sum(orders) for _, orders in wanted) + 9 - len(model.coordinates))
    lower = sum(sum(own) <= sum(powers[-1]) - 2 for own in powers)
    series = [own.take(rng.permutation(len(own))[:MOST_SEARCHED]) for own in series]
    extent = Box(series[0].points.min(axis=0), series[0].points.max(axis=0))
    size = np.minimum(2 * HALF_WIDTH * unknowns.scales.lengths[index], extent.size / 2)
    needed = POINTS_PER_COEFFICIENT * len(powers)
    if not size.all():
        return []
    growth = max(1.3 * needed / (min(map(len, series)) * prod(size / extent.size)), 1) ** (1 / len(size))
    if growth > WIDEST:
        return []
    size = np.minimum(size * growth, extent.size)
    count = min(count, int(prod(extent.size / size)))
    parts: list[Tile] = []
    for low in Box(extent.low, extent.high - size).sample(count, rng):
        check_overdue()
        box = Box(low, low + size)
        probes = Probes.over([box], model)
        inside = {own.name: own.take(np.flatnonzero(box.contains(own.points))[:MOST_POINTS]) for own in series}
        if min(map(len, inside.values())) < needed or not experiment.domain.contains(probes.points).all():
            continue
        # On a few lines, a polynomial can pass through every point and be anything between them.
        if min(len(np.unique(along)) for own in inside.values() for along in own.points.T) < 2 * sum(powers[-1]):
            continue
        fits = {}
        for name, own in inside.items():
            basis = _basis(box, own.points, powers)
            fits[name] = _fits(basis, own.values, lower, rng)
            noise = unknowns.scales.surveys[index][name].noise
            if rms(own.values - basis @ fits[name][:, 0]) > max(1.2 * noise, RESOLVED * own.values.std()):
                del fits[name]
        if len(fits) < len(inside):
            continue
        derivatives = np.stack([_basis(box, probes.points, powers, orders) @ fits[name] for name, orders in wanted], 1)
        known = pointwise.known(experiment, probes.points)
        fine, coarse, redrawn = (probes.tests.T @ pointwise(derivatives[..., k], known, shared) for k in range(3))
        parts.append((size[None] / 2, np.tile(box.centre, (len(fine), 1)), fine, redrawn - fine, 2 * (coarse - fine)))
    return parts


def _fits(basis: Floats, values: Floats, lower: int, rng: np.random.Generator) -> Floats:
    """Columns of coefficients: of the fit, of one of lower degree, and of one with its residuals drawn anew."""
    gram = basis.T @ basis
    gram += 1e-12 * np.trace(gram) * np.eye(len(gram))
    centred = values - values.mean()
    found = np.zeros((len(gram), 3))
    found[:, 0] = np.linalg.solve(gram, basis.T @ centred)
    found[:lower, 1] = np.linalg.solve(gram[:lower, :lower], basis[:, :lower].T @ centred)
    residuals = (centred - basis @ found[:, 0]) / np.sqrt(1 - len(gram) / len(values))
    found[:, 2] = found[:, 0] + np.linalg.solve(gram, basis.T @ (residuals * rng.choice([-1, 1], len(values))))
    found[0] += values.mean()
    return found


def _basis(box: Box, points: Floats, powers: list[Orders], orders: Orders = ()) -> Floats:
    """Products of Legendre polynomials, or one of their derivatives."""
    legendre = np.polynomial.legendre
    degree = sum(powers[-1])
    basis = np.ones((len(points), len(powers)))
    for axis, along in enumerate((2 * (points - box.centre) / box.size).T):
        derived = legendre.legder(np.eye(degree + 1), orders[axis] if orders else 0, 2 / box.size[axis])
        basis *= (legendre.legvander(along, len(derived) - 1) @ derived)[:, [own[axis] for own in powers]]
    return basis


def _factor(term: sp.Expr, constants: Sequence[sp.Symbol]) -> str:
    factor = term.as_independent(*(term.free_symbols - set(constants)), Call, as_Add=False)[0].as_coeff_Mul()[1]
    return str(factor).replace("**", "^") if factor.free_symbols else ""


def _name(axes: str, term: sp.Expr, constants: Sequence[sp.Symbol]) -> str:
    varying = [name for name in term.free_symbols if name not in constants]
    shape = term.as_independent(*varying, Call, as_Add=False)[1]
    if shape.is_Symbol:
        return spell(symbol(unpack(shape)[0], unpack(shape)[1] + axes))
    shape = shape.replace(lambda node: isinstance(node, Call), lambda call: sp.Function(call.name)(*call.arguments))
    text = str(shape.xreplace({name: sp.Symbol(spell(name)) for name in shape.free_symbols})).replace("**", "^")
    return f"d({text}, {', '.join(axes)})" if axes else text
