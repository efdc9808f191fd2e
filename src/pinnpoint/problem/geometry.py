"""Domains that `inside` carves from a box, and the curves and faces on which their conditions hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import compile_expressions, partial_derivative
from pinnpoint.model.model import Model
from pinnpoint.model.translation import normal
from pinnpoint.numerics import Floats, Mask, stack

ROUNDING = 5e-6  # of the box's size: a point of the boundary that was written to six digits is still inside
HAIR = 1e-8  # of the box's size: the step that tells which side of the boundary is which
SPACED = 96  # so many points of a curve are evenly spaced, and further ones fall at random

Located = tuple[Box, dict[sp.Symbol, sp.Expr] | None]  # a place and, on the boundary in space, its outward normal


@dataclass(frozen=True)
class Level:
    """A function of the coordinates alone."""

    expression: sp.Expr
    coordinates: tuple[str, ...]

    def __call__(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return stack(_compiled(self)(points.T), len(points))[0]

    def normals(self) -> dict[sp.Symbol, sp.Expr]:
        """The unit vector along which it falls."""
        falls = {normal(axis): -partial_derivative(self.expression, symbol(axis)) for axis in self.coordinates}
        length = sp.sqrt(sum(fall**2 for fall in falls.values()))
        return {component: fall / length for component, fall in falls.items()}


@lru_cache(maxsize=64)
def _compiled(level: Level) -> Callable[..., list[Any]]:
    return compile_expressions([level.expression], [list(map(symbol, level.coordinates))], "numpy")


@dataclass(frozen=True, eq=False)
class Carved(Box):
    """The points of a box at which `inside` is not negative and, if there is a `curve`, at which that is zero."""

    unit: Floats  # the size of the whole domain
    inside: Level
    curve: Level | None = None
    is_edge: bool = False  # only points on the carved boundary count

    @property
    def dimension(self) -> int:
        return super().dimension - (self.curve is not None)

    @property
    def is_partial(self) -> bool:
        return self.is_edge or self.curve is not None

    def contains(self, points: Floats) -> Mask:
        return super().contains(points) & self._holds(points, ROUNDING)

    def sample(self, count: int, rng: np.random.Generator, crowding: float = 0.0) -> Floats:
        """As for a box. None come back if it is empty, and some are repeated if it is a sliver."""
        if self.curve is not None:
            points = self._projected(super().sample(2 * count + 500, rng), self.curve)
            points = _spaced(points[super().contains(points) & self._holds(points, HAIR)], self.unit)
        else:
            for factor in (2, 32):
                points = super().sample(factor * count, rng, crowding)
                points = points[self._holds(points, HAIR)]
                if len(points) >= count:
                    break
        return np.resize(points, (count, len(self.low))) if len(points) and self.dimension else points[:count]

    @cached_property
    def is_empty(self) -> bool:
        points = self.sample(256, np.random.default_rng(0))
        # A curve that only touches the box, as at a corner, holds no condition there.
        return not len(points) or bool(self.dimension and np.all(np.ptp(points, axis=0) < ROUNDING * self.unit))

    def _holds(self, points: Floats, slack: float) -> Mask:
        steps = slack * np.diag(self.unit)

        def around(level: Level) -> Floats:
            return np.array([level(points + step) for step in (0, *steps, *-steps)])

        inside = around(self.inside)
        holds = (inside >= 0).any(axis=0) & ((inside < 0).any(axis=0) | (not self.is_edge))
        if self.curve is not None:
            curve = around(self.curve)
            holds &= (curve >= 0).any(axis=0) & (curve <= 0).any(axis=0)
        return np.asarray(holds)

    def _projected(self, points: Floats, curve: Level) -> Floats:
        """Newton's method takes each point to the curve, however small a hole it bounds."""
        steps = HAIR * np.diag(self.unit * (self.size > 0))
        for _ in range(30):
            values = curve(points)
            with np.errstate(all="ignore"):
                gradients = np.column_stack([curve(points + step) - values for step in steps]) / HAIR
                moves = np.nan_to_num(gradients * (values / np.sum(gradients**2, axis=1))[:, None], posinf=0, neginf=0)
            points = points - self.unit * np.clip(moves, -1, 1)
            if np.abs(moves).max() < 1e-3 * HAIR:
                break
        return points


def _spaced(points: Floats, unit: Floats) -> Floats:
    """Without repeats, and reordered so that each of the first is as far as can be from those before it."""
    points = points[np.sort(np.unique(np.round(points / unit / ROUNDING), axis=0, return_index=True)[1])]
    scaled = (points / unit).T.copy()
    gaps = np.full(len(points), np.inf)
    first = list[int]()
    for _ in range(min(SPACED, len(points))):
        farthest = int(gaps.argmax())
        first.append(farthest)
        gaps = np.minimum(gaps, np.sum((scaled - scaled[:, farthest, None]) ** 2, axis=0))
    return np.vstack([points[first], np.delete(points, first, axis=0)])


def carve(box: Box, model: Model) -> Box:
    """The box as the model's `inside` leaves it."""
    return box if model.inside is None else _carved(box, model)


def _carved(box: Box, model: Model) -> Carved:
    inside = sp.S.One if model.inside is None else model.inside
    return Carved(box.low, box.high, box.size, Level(inside, model.coordinates))


def locate(domain: Box, model: Model, place: dict[str, float], curve: sp.Expr | None = None) -> Located:
    """Of a place that is partly on the carved boundary, such as a re-entrant edge's line, only that part counts."""
    face = domain if curve is None else _carved(domain, model)
    outward = None
    for axis, value in place.items():
        index = model.coordinates.index(axis)
        face = face.between(index, value, value)
        offset = value - domain.centre[index]
        if axis != "t" and abs(offset) >= domain.size[index] / 2 - domain.tolerance[index]:
            outward = {normal(other): sp.Integer((other == axis) * (1 if offset > 0 else -1)) for other in "txyz"}
    if not isinstance(face, Carved) or (curve is None and (outward or set(place) <= {"t"})):
        return face, outward
    face = replace(face, curve=None if curve is None else Level(curve, model.coordinates))
    if model.inside is not None and not (edge := replace(face, is_edge=True)).is_empty:
        return edge, face.inside.normals()
    return face, None


def boundary(domain: Box, model: Model) -> list[Located]:
    """The faces and the curve that together make up the boundary in space."""
    parts = [
        locate(domain, model, {axis: float(end)})
        for axis, low, high in zip(model.coordinates, domain.low, domain.high, strict=True)
        if axis != "t" and axis not in model.periodic
        for end in (low, high)
    ]
    parts += [] if model.inside is None else [locate(domain, model, {}, model.inside)]
    return [(face, outward) for face, outward in parts if outward and not face.is_empty]


def describe_point(point: Floats, coordinates: Sequence[str]) -> str:
    return ", ".join(f"{axis} = {value + 0.0:g}" for axis, value in zip(coordinates, point, strict=True))
