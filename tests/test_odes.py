import jax
import numpy as np
import pandas as pd
import pytest
from helpers import logistic, noisy, simulate, values_of
from scipy.optimize import least_squares

import pinnpoint

GROWTH = ["N_t = r*N*(1 - N/K)"]
TIMES = np.linspace(0, 12, 40)


@pytest.mark.parametrize(("method", "conditions"), [("pinn", "soft"), ("fbpinn", "hard"), ("xpinn", "soft")])
def test_networks_alone_recover_the_parameters(method, conditions):
    data, training = {"t": TIMES, "N": logistic(TIMES)}, {"method": method, "conditions": conditions}
    result = pinnpoint.fit(GROWTH, data, conditions=["N(t=0) = 2"], training=training, raw=True)
    assert (result.status, result.method) == ("ok", method)
    assert (result.training["patches"] == 1) == (method == "pinn")
    assert values_of(result) == pytest.approx({"r": 0.8, "K": 50}, rel=1e-4)
    assert result.predict(t=[3.3])["N"] == pytest.approx(logistic(3.3), rel=1e-4)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize("method", ["auto", "fbpinn"])
def test_values_and_errors_are_those_of_ordinary_least_squares(method):
    observed = noisy(logistic(TIMES), 0.05)
    result = pinnpoint.fit(GROWTH, pd.DataFrame({"t": TIMES, "N": observed}), method=method)
    exact = least_squares(lambda p: logistic(TIMES, *p) - observed, [0.8, 50, 2], jac="3-point", xtol=1e-14)
    errors = np.sqrt(np.diag(np.linalg.inv(exact.jac.T @ exact.jac)) * 2 * exact.cost / (len(TIMES) - 3))
    assert list(result.parameters) == ["r", "K", "N(t=0)"]
    assert list(values_of(result).values()) == pytest.approx(exact.x, rel=1e-5)
    assert [found.stderr for found in result.parameters.values()] == pytest.approx(errors, rel=1e-3)
    assert result.rss == pytest.approx(2 * exact.cost, rel=1e-6)
    assert result.method == "shooting"
    assert [a.method for a in result.attempts if a.outcome == "tried"] == ([] if method == "auto" else [method])


@pytest.mark.parametrize(("clock", "origin", "unit"), [(86400, 0, 1), (1, 2000, 1), (1e-6, 0, 1e9), (1e5, 0, 1e-13)])
def test_other_units_give_the_same_answer(clock, origin, unit):
    observed = noisy(logistic(TIMES), 0.05)
    plain = list(values_of(pinnpoint.fit(GROWTH, {"t": TIMES, "N": observed})).values())
    other = pinnpoint.fit(GROWTH, {"t": origin + clock * TIMES, "N": unit * observed})
    assert np.array(list(values_of(other).values())) * [clock, 1 / unit, 1 / unit] == pytest.approx(plain, rel=1e-5)


def test_second_order_equation_over_many_periods():
    times = np.linspace(0, 30, 300)
    position = simulate(lambda t, y: [y[1], -0.1 * y[1] - 9 * y[0]], [1, 0.5], times)[0]
    result = pinnpoint.fit(["m*u_tt + c*u_t + k*u = 0"], {"t": times, "u": position}, parameters={"m": 2})
    assert values_of(result) == pytest.approx({"c": 0.2, "k": 18, "u(t=0)": 1, "u_t(t=0)": 0.5}, rel=1e-5)


def test_hidden_states_and_a_derived_measurement():
    times = np.arange(1.0, 25)
    infected = simulate(lambda t, y: [-9e-4 * y[0] * y[1], (9e-4 * y[0] - 0.3) * y[1]], [995, 5], times)[1]
    result = pinnpoint.fit(
        ["S_t = -beta*S*I/N", "I_t = beta*S*I/N - gamma*I", "cases = rho*I"],
        {"day": times, "seen": 0.4 * infected},
        conditions=["S(t=0) = N - I0", "I(t=0) = I0"],
        parameters={"N": 1000, "rho": {"min": 0, "max": 1}, "I0": {"min": 0}},
        columns={"t": "day", "cases": "seen"},
    )
    assert values_of(result) == pytest.approx({"beta": 0.9, "gamma": 0.3, "rho": 0.4, "I0": 5}, rel=1e-5)
    assert result.predict(t=times)["I"] == pytest.approx(infected, rel=1e-5)


def test_stiff_kinetics_with_relative_noise():
    def robertson(t, y):
        return [-0.04 * y[0] + 1e4 * y[1] * y[2], 0.04 * y[0] - 1e4 * y[1] * y[2] - 3e7 * y[1] ** 2, 3e7 * y[1] ** 2]

    times = np.geomspace(1e-4, 1e4, 30)
    result = pinnpoint.fit(
        ["a_t = -k1*a + k3*b*c", "b_t = k1*a - k3*b*c - k2*b^2", "c_t = k2*b^2"],
        {"t": times, **dict(zip("abc", simulate(robertson, [1, 0, 0], times), strict=True))},
        conditions=["a(t=0) = 1", "b(t=0) = 0", "c(t=0) = 0"],
        noise="relative",
    )
    assert values_of(result) == pytest.approx({"k1": 0.04, "k2": 3e7, "k3": 1e4}, rel=1e-4)


def test_input_series_from_a_column_with_gaps_and_replicates():
    heater = np.interp(TIMES, [0, 4, 6, 12], [0, 3, 1, 2])
    level = simulate(lambda t, y: 1.5 * np.interp(t, TIMES, heater) - 0.6 * y, [1.0], TIMES)[0]
    gappy = np.where(np.arange(40) % 3, level, np.nan)
    data = {"t": TIMES, "q": heater, "first": gappy, "second": level}
    result = pinnpoint.fit(["T_t = g*q - k*T"], data, columns={"T": ["first", "second"]})
    assert values_of(result) == pytest.approx({"g": 1.5, "k": 0.6, "T(t=0)": 1}, rel=1e-5)
    assert result.observations == {"given": 66, "used": 66}


def test_unknown_time_of_a_switch():
    level = np.where(TIMES > 4.2, 3 * (1 - np.exp(-0.7 * (TIMES - 4.2))), 0)
    result = pinnpoint.fit(["u_t = k*(A*step(t - t0) - u)"], {"t": TIMES, "u": level}, conditions=["u(t=0) = 0"])
    assert values_of(result) == pytest.approx({"k": 0.7, "A": 3, "t0": 4.2}, rel=1e-3)


def test_boundary_value_problem():
    x = np.linspace(0, 1, 20)
    data = {"x": x, "u": np.cosh(2 * (1 - x)) / np.cosh(2)}
    result = pinnpoint.fit(["u_xx = m*u"], data, conditions=["u(x=0) = 1", "u_x(x=1) = 0"])
    assert result.parameters["m"].value == pytest.approx(4, rel=1e-6)


def runs(rates):
    frames = [
        {"run": name, "t": TIMES, "N": logistic(TIMES, rate, start=i + 1)}
        for i, (name, rate) in enumerate(rates.items())
    ]
    return pd.concat(map(pd.DataFrame, frames))


def test_experiments_share_some_parameters_and_own_others():
    result = pinnpoint.fit(GROWTH, runs({"a": 0.6, "b": 1.1}), experiments="run", parameters={"r": {"each": True}})
    assert values_of(result) == pytest.approx({"K": 50}, rel=1e-6)
    assert [group.group for group in result.groups] == [{"run": "a"}, {"run": "b"}]
    assert values_of(result.groups[1]) == pytest.approx({"r": 1.1, "N(t=0)": 2}, rel=1e-6)
    assert result.groups[0].predict(t=5)["N"] == pytest.approx(logistic(5, 0.6, start=1), rel=1e-6)


@pytest.mark.parametrize("patience", [np.inf, 0], ids=["one process", "with a worker"])
def test_one_bad_group_does_not_stop_the_rest(patience, monkeypatch):
    monkeypatch.setattr("pinnpoint.engine.running.WORTH_WORKERS", patience)
    table = runs({"a": 0.6, "b": 1.1, "empty": np.nan, "c": 0.9})
    result = pinnpoint.fit(GROWTH, table, each="run")
    assert [group.status for group in result.groups] == ["ok", "ok", "not_converged", "ok"]
    assert result.status == "not_converged"
    assert [result.groups[i].parameters["r"].value for i in (0, 1, 3)] == pytest.approx([0.6, 1.1, 0.9], rel=1e-6)
    assert result.groups[1].predict(t=5)["N"] == pytest.approx(logistic(5, 1.1), rel=1e-6)


def test_the_same_seed_gives_the_same_answer_whatever_the_order_of_rows():
    table = pd.DataFrame({"t": TIMES, "N": noisy(logistic(TIMES), 0.05)})
    first, second = (pinnpoint.fit(GROWTH, rows, method="xpinn", raw=True, seed=3) for rows in (table, table[::-1]))
    assert first.to_dict() == second.to_dict()
