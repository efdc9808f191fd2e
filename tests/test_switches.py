"""Jumps and narrow features: in time, in a state and in space."""

import numpy as np
import pytest
from helpers import values_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.special import erf

import pinnpoint
from benchmarks.trust.manufactured import manufactured

# Each has unit area.
PULSES = {
    "square": "step(t - {a})*step({a} + {w} - t)/{w}",
    "Gaussian": "exp(-((t - {a})/{w})^2)/({w}*sqrt(pi))",
    "sech": "sech((t - {a})/{w})^2/(2*{w})",
    "two sigmoids": "(1/(1 + exp(-(t - {a})/{w})) - 1/(1 + exp(-(t - {a} - {w})/{w})))/{w}",
    "window": "step({w} - abs(t - {a}))/(2*{w})",
    "triangle": "max(0, 1 - abs(t - {a})/{w})/{w}",
    "flash": "step(t - {a})*exp(-(t - {a})/{w})/{w}",
    "train": "step(cos(2*pi*(t - {a})/10) - cos(pi*{w}/10))/(10*{w})",
}
ROD = {"conditions": ["u(t=0) = 1", "u_x(x=0) = 0", "u_x(x=1) = 0"], "domain": {"t": [0, 10], "x": [0, 1]}}
X = np.linspace(0, 1, 501)
WAVES = np.pi * np.arange(1, 4001)[:, None]


def heated(spectrum, t=10, x=X, diffusivity=0.1):
    """An insulated rod with a source of unit power, whose cosine transform is `spectrum`."""
    growth = -np.expm1(-diffusivity * WAVES**2 * t) / (diffusivity * WAVES**2)
    return 1 + t + np.sum(2 * spectrum * growth * np.cos(WAVES * x), axis=0)


def assert_least_squares(result, closed_form, observed):
    best = least_squares(lambda p: closed_form(*p) - observed, [*values_of(result).values()], "3-point", xtol=1e-14)
    variance = 2 * best.cost / (len(observed) - len(best.x))
    assert result.status == "ok"
    assert [*values_of(result).values()] == pytest.approx(best.x, rel=1e-4)
    errors = np.sqrt(variance * np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    assert [found.stderr for found in result.parameters.values()] == pytest.approx(errors, rel=0.02)


@pytest.mark.parametrize("shape", PULSES)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(21, 79), st.floats(-3, 0))
def test_no_pulse_is_stepped_over(shape, start, decades):
    pulse = PULSES[shape].format(a=repr(start), w=repr(10**decades))
    solution = pinnpoint.solve(f"u_t = {pulse}", conditions="u(t=0) = 1", domain={"t": [0, 100]})
    assert (solution.status, solution.method) == ("ok", "integration")
    assert solution.predict(t=100)["u"] == pytest.approx(2, rel=1e-6)


def test_pulses_are_found_backwards_and_far_from_the_origin():
    start = 1.7e9
    equation = f"u_t = step(t - {start + 30})*step({start + 30.5} - t) + exp(-((t - {start + 70})/0.01)^2)*100/sqrt(pi)"
    solution = pinnpoint.solve(equation, conditions=f"u(t={start + 50}) = 1", domain={"t": [start, start + 100]})
    assert solution.predict(t=[start, start + 100])["u"] == pytest.approx([0.5, 2], rel=1e-3)


def test_daily_infusions_all_count():
    doses = " + ".join(f"step(t - {8 + 24 * day})*step({8.5 + 24 * day} - t)" for day in range(14))
    solution = pinnpoint.solve(f"C_t = -0.03*C + 20*({doses})", conditions="C(t=0) = 0", domain={"t": [0, 336]})
    exact = 20 / 0.03 * np.expm1(0.015) * np.exp(-0.03 * (336 - 8.5 - 24 * np.arange(14) + 0.5)).sum()
    assert solution.predict(t=336)["C"] == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(
    "rate",
    ["step(0.001 - abs(u - 41))/0.002", "step(u - 41)*step(41.001 - u)*1000", "exp(-((u - 41)*1000)^2)*564.18958355"],
)
def test_a_narrow_feature_in_a_state_is_met(rate):
    solution = pinnpoint.solve(
        ["u_t = 1", f"v_t = {rate}"], conditions=["u(0) = 0", "v(0) = 1"], domain={"t": [0, 100]}
    )
    assert solution.predict(t=100)["v"] == pytest.approx(2, rel=1e-6)


def test_a_threshold_that_is_barely_crossed_is_met():
    equations = ["u_tt = -u", "v_t = step(u - 0.99999)"]
    solution = pinnpoint.solve(equations, conditions=["u(0) = 0", "u_t(0) = 1", "v(0) = 0"], domain={"t": [0, 6]})
    assert solution.predict(t=6)["v"] == pytest.approx(2 * np.arccos(0.99999), rel=1e-4)


def test_a_stiff_thermostat_holds_its_set_point_until_the_heater_is_too_weak():
    equations = ["T_t = -(T - w) + 10*step(20 - T)", "w_t = -1e4*(w - 15 + t)"]
    solution = pinnpoint.solve(equations, conditions=["T(0) = 15", "w(0) = 15"], domain={"t": [0, 8]})
    assert solution.predict(t=[2, 4.9, 8])["T"] == pytest.approx([20, 20, 18 - np.exp(-3)], abs=1e-3)


def test_a_fit_through_a_narrow_pulse():
    times = np.linspace(0, 100, 60)

    def exact(k, dose, start):
        return 10 * np.exp(-k * times) + (times > start) * dose * np.exp(-k * np.maximum(times - start, 0))

    def with_height(k, height):
        return exact(k, height * np.expm1(0.001 * k) / k, 41.13)

    observed = np.random.default_rng(0).normal(exact(0.05, 5, 41.13), 0.05)
    equation = "u_t = -k*u + A*step(t - 41.13)*step(41.131 - t)"
    result = pinnpoint.fit(equation, {"t": times, "u": observed}, conditions="u(t=0) = 10")
    assert_least_squares(result, with_height, observed)
    after = result.simulate({"u": 0}, t=[40, 50])["u"][1]
    assert after == pytest.approx(5 * np.exp(-0.05 * (50 - 41.13)), rel=0.02)


def test_an_unknown_time_of_switching():
    times = np.linspace(0, 10, 50)

    def exact(k, a, start):
        return np.exp(-k * times) - a / k * np.expm1(-k * np.maximum(times - start, 0))

    observed = np.random.default_rng(1).normal(exact(0.6, 1.5, 3.3), 0.02)
    result = pinnpoint.fit("u_t = -k*u + a*step(t - t0)", {"t": times, "u": observed}, conditions="u(t=0) = 1")
    assert_least_squares(result, exact, observed)


def test_a_rate_that_switches_with_the_state():
    times = np.linspace(0, 5, 40)

    def exact(a, b, first):
        return np.where(first + a * times < 1, first + a * times, 1 + b * (times - (1 - first) / a))

    observed = np.random.default_rng(0).normal(exact(0.4, 1.3, 0.1), 0.02)
    assert_least_squares(pinnpoint.fit("u_t = a + (b - a)*step(u - 1)", {"t": times, "u": observed}), exact, observed)


def test_dry_friction_until_the_mass_sticks():
    times = np.linspace(0, 14, 90)

    def exact(k, friction):
        values, turn, position = np.zeros(len(times)), 0.0, 1.0
        while abs(position) > friction / k:
            centre = np.sign(position) * friction / k
            values[times >= turn] = centre + (position - centre) * np.cos(k**0.5 * (times[times >= turn] - turn))
            turn, position = turn + np.pi / k**0.5, 2 * centre - position
        values[times >= turn] = position
        return values

    observed = np.random.default_rng(0).normal(exact(4, 0.3), 0.01)
    conditions = ["u(t=0) = 1", "u_t(t=0) = 0"]
    result = pinnpoint.fit("u_tt = -k*u - mu*sign(u_t)", {"t": times, "u": observed}, conditions=conditions)
    assert_least_squares(result, exact, observed)


def test_a_spike_in_an_input_is_met():
    times = np.sort(np.append(np.linspace(0, 100, 26), [41.13, 41.1301, 41.1302]))
    data = {"t": times, "q": 1e4 * (times == 41.1301), "u": 1 + 3.0 * (times > 41.1301) + 1.5 * (times == 41.1301)}
    assert values_of(pinnpoint.fit("u_t = a*q", data))["a"] == pytest.approx(3, rel=1e-5)


@pytest.mark.parametrize(
    ("source", "spectrum"),
    [
        ("1000*step(x - 0.4105)*step(0.4115 - x)", np.cos(0.411 * WAVES) * np.sinc(WAVES / np.pi / 2000)),
        ("exp(-((x - 0.411)*1e4)^2)*1e4/sqrt(pi)", np.cos(0.411 * WAVES) * np.exp(-((WAVES / 2e4) ** 2))),
    ],
    ids=["square", "Gaussian"],
)
def test_a_narrow_heater(source, spectrum):
    solution = pinnpoint.solve(f"u_t = 0.1*u_xx + {source}", **ROD)
    assert (solution.status, solution.method) == ("ok", "lines")
    assert solution.predict(t=10, x=X)["u"] == pytest.approx(heated(spectrum), rel=1e-4)


@pytest.mark.parametrize("ends", [ROD["conditions"][1:], ["periodic(x)"]])
def test_a_flash_that_is_narrow_in_space_and_time(ends):
    equation = "u_t = 0.1*u_xx + exp(-((x - 0.411)^2 + (t - 3.3)^2)*1e6)*1e6/pi"
    solution = pinnpoint.solve(equation, conditions=["u(t=0) = 1", *ends], domain={"t": [0, 30], "x": [0, 1]})
    assert solution.predict(t=30, x=X)["u"] == pytest.approx(2, rel=1e-4)


def test_the_place_of_a_narrow_heater_is_fitted():
    t, x = (axis.ravel() for axis in np.meshgrid(np.linspace(0.2, 2, 10), [0.1, 0.3, 0.6, 0.9]))

    def exact(diffusivity, place):
        return heated(np.cos((place + 0.001) * WAVES) * np.sinc(WAVES / np.pi / 1000), t, x, diffusivity)

    observed = np.random.default_rng(0).normal(exact(0.1, 0.41), 0.01)
    equation = "u_t = D*u_xx + 500*step(x - a)*step(a + 0.002 - x)"
    keys = {"conditions": ROD["conditions"], "domain": {"x": [0, 1]}, "parameters": {"a": {"min": 0, "max": 1}}}
    assert_least_squares(pinnpoint.fit(equation, {"t": t, "x": x, "u": observed}, **keys), exact, observed)


def cantilever(width, **keys):
    conditions = ["y(x=0) = 0", "y_x(x=0) = 0", "y_xx(x=1) = 0", "y_xxx(x=1) = 0"]
    equation = "y_xxxx = -exp(-((x - 0.5)/w)^2)/(w*sqrt(pi))"
    solution = pinnpoint.solve(equation, conditions=conditions, parameters={"w": width}, domain={"x": [0, 1]}, **keys)
    loads = 0.5 + width * np.polynomial.hermite.hermgauss(200)[0][:, None]
    near, far = np.minimum(X, loads), np.maximum(X, loads)
    exact = -np.polynomial.hermite.hermgauss(200)[1] @ (near**2 * (3 * far - near)) / 6 / np.sqrt(np.pi)
    return solution, np.linalg.norm(solution.predict(x=X)["y"] - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("width", [0.02, 0.002])
def test_a_beam_under_a_narrow_load(width):
    solution, error = cantilever(width)
    assert (solution.status, solution.method) == ("ok", "splines") and error < 1e-7


def test_the_networks_do_not_vouch_for_themselves(monkeypatch):
    monkeypatch.setattr("pinnpoint.methods.collocation.forward.slabs.MOST_WEIGHTS", 1500)
    solution, error = cantilever(0.002, raw=True)
    assert solution.method == "xpinn" and (solution.error is None or error < 2 * solution.error)


def test_networks_that_miss_a_source_are_not_ok(monkeypatch):
    monkeypatch.setattr("pinnpoint.methods.collocation.forward.slabs.MOST_WEIGHTS", 600)
    monkeypatch.setattr("pinnpoint.methods.collocation.forward.beginning.MOST_CELLS", {2: 1})
    equation = "lap(u) = -exp(-((x - 0.41)^2 + (y - 0.3)^2)*1e8)*1e8"
    solution = pinnpoint.solve(equation, conditions="u(boundary) = 1 + x", domain={"x": [0, 1], "y": [0, 1]})
    assert solution.status == "not_converged" and solution.error > 0.1


@pytest.mark.parametrize("seed", range(1000, 1028))
def test_the_error_of_a_manufactured_problem_is_within_its_estimate(seed):
    case = manufactured(seed)
    solution = pinnpoint.solve(case.equation, conditions=case.conditions, domain={"x": [0, case.length]})
    assert solution.status == "ok" and case.error(solution.predict(x=case.points)["u"]) < 3 * solution.error


@pytest.mark.parametrize(
    ("equation", "conditions", "exact"),
    [
        ("1e-6*u_xx + x*u_x = 0", ["u(x=-1) = -1", "u(x=1) = 1"], lambda x: erf(x / np.sqrt(2e-6))),
        ("u_xx - u = -(1 + pi^2)*cos(pi*x)", ["periodic(x)"], lambda x: np.cos(np.pi * x)),
        ("u_xx + 2*u_x/(x + 1) = 6", ["u_x(x=-1) = 0", "u(x=1) = 4"], lambda x: (x + 1) ** 2),
        ("u_xx = 2*u^3", ["u(x=-1) = 1", "u(x=1) = 1/3"], lambda x: 1 / (x + 2)),
    ],
    ids=["turning point", "periodic", "singular end", "nonlinear"],
)
def test_splines_solve_boundary_value_problems(equation, conditions, exact):
    solution = pinnpoint.solve(equation, conditions=conditions, domain={"x": [-1, 1]})
    assert (solution.status, solution.method) == ("ok", "splines")
    assert solution.predict(x=2 * X - 1)["u"] == pytest.approx(exact(2 * X - 1), abs=1e-6)


def test_a_switch_that_leaves_the_data_is_tried_inside_them_again():
    days = np.arange(1.0, 80)
    decline = np.maximum(days - 20, 0)
    cases = np.exp(0.15 * np.minimum(days, 20) + 1.5 * (1 - np.exp(-0.1 * decline)) * 2 - 0.15 * decline)
    result = pinnpoint.fit(
        "u_t = (b*exp(-k*max(t - 1 - tau, 0)) - 0.15)*u",
        {"t": days, "u": np.random.default_rng(0).normal(cases, 1)},
        conditions="u(t=0) = 1",
        parameters={"tau": {"guess": -30}},
    )
    assert result.parameters["tau"].value == pytest.approx(19, abs=1.5)
