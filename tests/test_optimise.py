from dataclasses import dataclass

import jax
import numpy as np
import pytest
from helpers import random_networks

from pinnpoint.networks import field, kernels
from pinnpoint.networks import residuals as collocation
from pinnpoint.networks.runtime import precision
from pinnpoint.optimise.cholesky import Factor
from pinnpoint.optimise.jacobian import Jacobian
from pinnpoint.optimise.levenberg import minimise

CASES = {
    "one patch on both sides of a periodic edge": (["u_t = D*u_xx + F(u)"], "pinn", ["periodic(x)"], {}),
    "overlapping patches, hard conditions": (
        ["u_t = D*u_xx + F(u)"],
        "fbpinn",
        ["u(t=0) = a*sin(x)"],
        {"patches": {"t": 2, "x": 2}, "hard": True},
    ),
    "a periodic grid of patches, two states": (
        ["u_t = div(D(u)*grad(u)) + v", "v_t = -k*u"],
        "xpinn",
        ["periodic(x)"],
        {"patches": {"t": 2, "x": 3}},
    ),
}


@pytest.fixture(scope="module", params=CASES)
def networks(request):
    equations, method, conditions, training = CASES[request.param]
    return random_networks(equations, method, conditions, **training)


@pytest.fixture(scope="module")
def linearised(networks):
    objective, x = networks.objective(np.random.default_rng(0)), networks.x
    steps = 1e-6 * np.eye(len(x))
    dense = np.column_stack([objective.residual(x + step) - objective.residual(x - step) for step in steps]) / 2e-6
    return objective, x, dense


def test_block_jacobian_matches_finite_differences(linearised):
    objective, x, dense = linearised
    np.testing.assert_allclose(objective.jacobian(x).dot(np.eye(len(x))), dense, atol=1e-6 * np.abs(dense).max())


@pytest.mark.parametrize("is_stacked", [False, True], ids=["a thread for each patch", "stacked"])
def test_block_step_equals_the_dense_levenberg_marquardt_step(networks, linearised, is_stacked, monkeypatch):
    objective, x, _ = linearised
    dense, residual = objective.jacobian(x).dot(np.eye(len(x))), objective.residual(x)
    damping = np.full(len(x), 1e-2)
    objective.shared(damping)[:] = 1e-2 / objective.scale(x) ** 2
    expected = -np.linalg.solve(dense.T @ dense + np.diag(damping), dense.T @ residual)

    monkeypatch.setattr(field.Field, "kernels", property(lambda _: kernels))
    monkeypatch.setattr(kernels, "is_stacked", lambda: is_stacked)
    with precision():
        objective = networks.objective(np.random.default_rng(0))
        jacobian = objective.jacobian(x)
        gram, gradient = jacobian.gram(), jacobian.transpose_dot(objective.residual(x))
        step = -Factor(gram, 1e-2, objective.shared(damping)).solve(gradient)
        np.testing.assert_allclose(jacobian.dot(step), dense @ step, atol=1e-9)
    assert isinstance(gram[0, 0], jax.Array) == is_stacked
    np.testing.assert_allclose(step, expected, atol=1e-8 * np.abs(expected).max())


def test_a_damped_step_in_single_precision_is_nearly_the_same(linearised, monkeypatch):
    objective, x, _ = linearised
    monkeypatch.setattr(collocation, "WORTH_SINGLE", 0)
    steps, residual = [], objective.residual(x)
    for damping, kind in ((0.0, np.float64), (1.0, np.float32)):
        jacobian = objective.jacobian(x, damping)
        assert jacobian.precision == kind
        steps.append(Factor(jacobian.gram(), 1.0, objective.scale(x) ** -2).solve(jacobian.transpose_dot(residual)))
    np.testing.assert_allclose(*steps, atol=1e-3 * np.abs(steps[0]).max())


def test_response_leaves_the_schur_complement(linearised):
    objective, x, _ = linearised
    jacobian, count = objective.jacobian(x), len(objective.unknowns)
    dense = jacobian.dot(np.eye(len(x)))
    normal = dense.T @ dense + np.diag(np.arange(len(x)) < len(x) - count)
    response = Factor(jacobian.gram(), 1.0, np.ones(count)).response()
    local, mixed, shared = normal[:-count, :-count], normal[:-count, -count:], normal[-count:, -count:]
    schur = shared - mixed.T @ np.linalg.solve(local, mixed)
    np.testing.assert_allclose(response.T @ normal @ response, schur, atol=1e-9 * np.abs(schur).max())


@dataclass
class Rosenbrock:
    bounds: tuple

    def scale(self, x):
        return np.ones(2)

    def residual(self, x):
        return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]])

    def jacobian(self, x, damping):
        return Jacobian(np.array([[-20 * x[0], 10], [-1, 0]]))


@pytest.mark.parametrize(("highest", "expected"), [(np.inf, [1, 1]), (0.5, [0.5, 0.25])])
def test_minimum_with_and_without_a_bound(highest, expected):
    problem = Rosenbrock((np.full(2, -np.inf), np.array([highest, np.inf])))
    end = minimise(problem, np.array([-1.2, 1.0]), 100, 1e-12)
    assert end.has_stopped
    np.testing.assert_allclose(end.x, expected, atol=1e-7)
