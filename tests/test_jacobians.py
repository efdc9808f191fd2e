"""The integrators' and the pointwise Jacobians against central differences. The networks' are in test_networks."""

import numpy as np
import pytest

from pinnpoint.api.fitting import prepare
from pinnpoint.integrators.lines import pose
from pinnpoint.methods.shooting.shooter import Shooter
from pinnpoint.model.first_order import first_order
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import first_levels
from pinnpoint.survey.scales import find_scales

T = np.linspace(0.013, 6, 31)
CURVE = {"t": T, "u": 2 + np.sin(T), "q": np.cos(2 * T)}
FIELD = {"t": T[::5], "x": np.array([0.1, 0.33, 0.52, 0.9]), "u": 1 + np.outer(T[::5], [1, 2, 3, 1.5])}
ENDS = ["u_x(x=0) = 0", "u_x(x=1) = -h*u(x=1)"]

# The equations, the conditions, and the constants in the order in which they appear.
ODES = {
    "smooth": (["u_t = a*u*(1 - u/b) + c*q"], [], [0.8, 3, 0.2, 0.5]),
    "hidden": (["u_t = -a*u + v", "v_t = -b*v*u"], ["v(t=0.013) = c^2"], [0.8, 0.3, 1.2, 2]),
    "condition at the end": (["u_tt = -a*u"], ["u(t=0.013) = b", "u(t=6) = 1"], [0.8, 2, 0.4]),
    "switch in time": (["u_t = -a*u + b*step(t - c)*step(2*c - t)"], [], [0.8, 3, 1.71, 0.5]),
    "periodic switch": (["u_t = -a*u + step(sin(b*t) - c)"], [], [0.8, 3, 0.3, 0.5]),
    "switch on an input": (["u_t = -a*u + step(q - b)"], [], [0.8, 0.35, 0.5]),
    "narrow pulse": (["u_t = -a*u + exp(-((t - b)/c)^2)*100"], [], [0.8, 2.52, 0.01, 0.5]),
    "switch in a state": (["u_t = a - b*u*step(u - c*t)"], [], [0.8, 0.5, 1.1, 2]),
    "two switches": (["u_t = a + step(u - b)*step(c - u)"], [], [0.5, 1.2, 2.5, 0.5]),
    "sliding": (["u_t = -a*(u - sin(t)) + b*step(c - u)"], [], [1.1, 1.7, 1.2, 0.1]),
    "stick and slip": (["u_tt = -a*u - b*sign(u_t) + c*sin(t)"], [], [2, 0.6, 0.9, 1, 0.3]),
    "kink": (["u_tt = -a*max(u, 0) - b*abs(u_t)*u_t + c"], [], [4, 0.2, 0.5, 1, -2]),
    "stiff, and banded": (
        ["u_t = -a*u + v0", *(f"v{i}_t = -{10 ** (i % 4)}*(v{i} - b{i}*v{i + 1})" for i in range(9)), "v9_t = -v9"],
        [f"v{i}(t=0.013) = 1" for i in range(10)],
        [0.8, *np.linspace(0.5, 1.5, 9), 1],
    ),
}
PDES = {
    "smooth": (["u_t = a*u_xx + b*u*(1 - u)"], ["u(t=0) = c", *ENDS], [0.1, 0.5, 0.3, 2]),
    "moving jump": (["u_t = a*u_xx + step(x - b)*step(c - t)"], ["u(t=0) = 0", *ENDS], [0.1, 0.45, 2.3, 2]),
}


def objective_of(equations, data, conditions, **keys):
    problem = prepare(equations, data, conditions=conditions, **keys).groups[0][1]
    unknowns = Unknowns(problem, find_scales(problem))
    system = first_order(problem.model)
    posed = tuple(filter(None, [pose(problem.model, system, problem.experiments[0])]))
    return Shooter("", unknowns, system, posed, None).objective(first_levels(unknowns), 1e-9 if posed else 1e-12)


def assert_matches_differences(objective, x, tolerance):
    x = np.array(x, float)
    steps = np.diag(1e-5 * np.abs(x))
    central = np.column_stack([(objective.residual(x + h) - objective.residual(x - h)) / (2 * h.sum()) for h in steps])
    errors = np.linalg.norm(objective.jacobian(x).shared - central, axis=0) / np.linalg.norm(central, axis=0)
    assert errors.max() < tolerance


@pytest.mark.parametrize("name", ODES)
def test_sensitivities_of_an_ode(name):
    equations, conditions, x = ODES[name]
    assert_matches_differences(objective_of(equations, CURVE, conditions), x, 2e-5)


def test_sensitivities_under_relative_noise():
    assert_matches_differences(objective_of(["u_t = a - b*u"], CURVE, [], noise="relative"), [0.8, 0.5, 2], 1e-6)


@pytest.mark.parametrize("name", PDES)
def test_sensitivities_by_lines(name):
    equations, conditions, x = PDES[name]
    assert_matches_differences(objective_of(equations, FIELD, conditions, domain={"x": [0, 1]}), x, 2e-3)
