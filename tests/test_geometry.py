"""Carved domains: which points they hold, where their conditions lie, and fits on them."""

import re

import numpy as np
import pytest

import pinnpoint
from pinnpoint.api.fitting import prepare
from pinnpoint.errors import InputError
from pinnpoint.model.calculus import symbol
from pinnpoint.model.compiler import compile_expressions

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
HOLE, ELL = "x^2 + y^2 > 0.09", "x < 0 or y < 0"
X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 600))


def plate(inside, *conditions, **keys):
    data = {"x": X, "y": Y, "u": X}
    study = prepare("D*lap(u) = 1", data, conditions=list(conditions), domain=SQUARE | {"inside": inside}, **keys)
    return study.groups[0][1]


def sampled(problem):
    """For each condition's place, some points and the coefficients of u_x and u_y there."""
    for expression, face, _ in problem.experiments[0].conditions(problem.model):
        points = face.sample(80, np.random.default_rng(0))
        slopes = [expression.diff(symbol("u", axis)) for axis in "xy"]
        normal = compile_expressions(slopes, [[symbol("x"), symbol("y")]], "numpy")(points.T)
        yield points, np.column_stack([np.broadcast_to(part, len(points)) for part in normal])


@pytest.mark.parametrize(
    ("inside", "truth"),
    [
        (HOLE, X**2 + Y**2 > 0.09),
        (ELL, (X < 0) | (Y < 0)),
        ("min(x, y) <= 0", (X < 0) | (Y < 0)),
        ("not (x > 0 and y > 0)", (X < 0) | (Y < 0)),
        ("0.25 < x^2 + y^2 < 1", abs(X**2 + Y**2 - 0.625) < 0.375),
        (["(x + 1)*2 ≥ y", "abs(y) > 0.2 or x > 0 and y > 0"], (2 * X + 2 > Y) & ((abs(Y) > 0.2) | (X > 0) & (Y > 0))),
    ],
)
def test_observations_outside_are_counted_and_left_out(inside, truth):
    problem = plate(inside)
    assert sorted(problem.experiments[0].series[0].values) == sorted(X[truth])
    assert f"{np.sum(~truth)} observations lie outside" in problem.warnings[0]


@pytest.mark.parametrize("radius", [0.3, 0.002])
def test_a_hole_is_sampled_all_round_with_normals_that_point_into_it(radius):
    problem = plate("x^2 + y^2 > R^2", "u_n(sqrt(x^2 + y^2) = R) = 0", parameters={"R": radius})
    [(points, normals)] = sampled(problem)
    assert normals == pytest.approx(-points / radius, abs=1e-7)
    assert np.diff(np.sort(np.arctan2(*points.T))).max() < 0.2


def test_only_the_boundary_counts_of_a_reentrant_edge():
    [(points, normals)] = sampled(plate(ELL, "u_n(x=0) = 0"))
    assert (points[:, 0] == 0).all() and points[:, 1].min() >= 0 and (normals == [1, 0]).all()


def test_the_whole_boundary_is_what_is_left_of_the_faces_and_the_carved_edge():
    assert len(list(sampled(plate("x^2 + y^2 < 1", "u(boundary) = 0")))) == 1
    problem = plate(ELL, "u_n(boundary) = 0")
    points, normals = map(np.vstack, zip(*sampled(problem), strict=True))
    domain, is_corner = problem.experiments[0].domain, np.all(np.abs(points - points.round()) < 1e-2, axis=1)
    assert domain.contains(points - 1e-3 * normals)[~is_corner].all()
    assert not domain.contains(points + 1e-3 * normals)[~is_corner].any()
    assert np.linalg.norm(points[:, None] - [[0, 0.5], [0.5, 0], [1, -0.5]], axis=2).min(axis=0).max() < 0.05


@pytest.mark.parametrize(
    ("inside", "conditions", "cause"),
    [
        ("x^2 + y^2", [], "this is no inequality"),
        ("x^2 + y^2 > R^2", [], "This has R."),
        ("u > 0", [], "This has u."),
        ("x > 0 & y > 0", [], "'and' or 'or'"),
        ("(x > 0)*y > 0", [], "an inequality is no number"),
        ("x > 2", [], "No observation lies inside"),
        (HOLE, ["u(x^2 + y^2 = 0.04) = 1"], "No part of the domain"),
        (HOLE, ["u_n(x^2 + y^2 = 0.25) = 1"], "no outward normal"),
        (HOLE, ["u(x + y = 1, x = y) = 1"], "only one curve"),
        (3, [], "domain.inside: Expected"),
    ],
)
def test_mistakes_name_their_cause(inside, conditions, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        plate(inside, *conditions)


def test_a_diffusivity_is_recovered_on_a_plate_with_a_hole():
    exact = np.log(np.hypot(X, Y) / 0.3) - (X**2 + Y**2 - 0.09) / (4 * 0.2)
    result = pinnpoint.fit(
        "D*lap(u) = -1",
        {"x": X, "y": Y, "u": exact + 0.01 * exact.std() * np.random.default_rng(1).normal(size=len(X))},
        conditions="u(x^2 + y^2 = 0.09) = 0",
        domain=SQUARE | {"inside": HOLE},
    )
    assert result.status == "ok" and result.parameters["D"].value == pytest.approx(0.2, rel=0.01)
    assert result.predict(x=0.212132, y=0.212132)["u"] == pytest.approx(0, abs=0.01)
    with pytest.raises(InputError, match="outside"):
        result.predict(x=0.1, y=0.1)
