import json

import numpy as np
import pytest
from helpers import logistic, noisy, simulate, values_of
from scipy.optimize import brentq
from scipy.stats import t as student

import pinnpoint

TIMES = np.linspace(0, 5, 30)
DECAY = {"t": TIMES, "u": noisy(3 * np.exp(-0.6 * TIMES), 0.02)}


@pytest.mark.parametrize(("rate", "known"), [("a*b", "a*b"), ("(a + b)", "a + b"), ("a/b^2", "a/b^2")])
def test_only_a_combination_is_determined(rate, known):
    result = pinnpoint.fit([f"u_t = -{rate}*u"], DECAY)
    plain = pinnpoint.fit(["u_t = -k*u"], DECAY).parameters["k"]
    assert result.status == "undetermined"
    assert f"only {known} is determined" in result.message
    assert [found.identifiable for found in result.parameters.values()] == [False, False, True]
    assert result.parameters["a"].stderr is result.parameters["a"].interval is None
    assert (result.combinations[known].value, result.combinations[known].stderr) == pytest.approx(
        (plain.value, plain.stderr), rel=1e-3
    )
    json.dumps(result.to_dict(), allow_nan=False)


def test_the_networks_alone_also_name_the_product():
    result = pinnpoint.fit(["u_t = -a*b*u"], DECAY, method="fbpinn", raw=True)
    assert "only a*b is determined" in result.message


def test_a_term_that_is_absent_is_determined_to_be_small():
    result = pinnpoint.fit(["u_t = -k*u + q*u^2"], DECAY)
    low, high = result.parameters["q"].interval
    assert result.status == "ok"
    assert -0.05 < low < 0 < high < 0.05


def test_a_capacity_that_the_data_never_approach_has_an_open_interval():
    result = pinnpoint.fit(
        ["N_t = r*N*(1 - N/K)"],
        {"t": TIMES, "N": noisy(logistic(TIMES, 0.4, 5000), 0.05, seed=2)},
        parameters={"K": {"min": 0}},
    )
    assert result.status == "undetermined"
    assert result.parameters["r"].identifiable
    assert not result.parameters["K"].identifiable


def test_an_initial_value_with_no_effect_is_only_a_warning():
    result = pinnpoint.fit(["u_t = -k*u", "w_t = k*u"], DECAY)
    assert result.status == "ok"
    assert any("w(t=0) affects no measurement" in warning for warning in result.warnings)


def test_swapped_rates_are_reported_as_a_second_optimum():
    level = noisy(2 * (np.exp(-0.3 * TIMES) - np.exp(-2 * TIMES)), 0.02)
    equations, conditions = ["A_t = -ka*A", "C_t = ka*A/V - ke*C"], ["A(t=0) = 1", "C(t=0) = 0"]
    result = pinnpoint.fit(equations, {"t": TIMES, "C": level}, conditions=conditions)
    assert result.status == "undetermined"
    assert "second optimum" in result.message
    assert result.other_optima[0]["ka"] == pytest.approx(result.parameters["ke"].value, rel=1e-3)
    bounded = pinnpoint.fit(equations, {"t": TIMES, "C": level}, conditions=conditions, parameters={"ka": {"min": 1}})
    assert (bounded.status, bounded.other_optima) == ("ok", [])


def test_profile_interval_matches_the_exact_one_where_the_linear_one_misleads():
    times = np.linspace(0, 5, 8)
    observed = np.exp(-2.5 * times) + 0.05 * np.random.default_rng(4).normal(size=8)
    found = pinnpoint.fit(["u_t = -k*u"], {"t": times, "u": observed}, conditions=["u(t=0) = 1"]).parameters["k"]

    def excess(k):
        rss, least = (np.sum((np.exp(-rate * times) - observed) ** 2) for rate in (k, found.value))
        return rss - least * (1 + student.ppf(0.975, 7) ** 2 / 7)

    exact = np.array([brentq(excess, 0.1, found.value), brentq(excess, found.value, 50)]) - found.value
    assert exact[1] > -1.4 * exact[0]
    assert np.subtract(found.interval, found.value) == pytest.approx(exact, rel=0.05)


def test_an_interval_stops_at_a_bound():
    result = pinnpoint.fit(["u_t = -k*u"], DECAY, parameters={"k": {"min": 0, "max": 0.59}})
    assert result.parameters["k"].value == result.parameters["k"].interval[1] == 0.59
    assert any("k rests on its bound" in warning for warning in result.warnings)


def test_known_deviations_give_the_weighted_mean_and_its_error():
    deviations = np.linspace(0.1, 1, 30)
    observed = 2 * TIMES + deviations * np.random.default_rng(0).normal(size=30)
    data = {"t": TIMES, "u": observed, "sd": deviations}
    found = pinnpoint.fit(["u_t = v"], data, conditions=["u(t=0) = 0"], noise={"u": "sd"}).parameters["v"]
    information = np.sum(TIMES**2 / deviations**2)
    assert found.value == pytest.approx(np.sum(TIMES * observed / deviations**2) / information, rel=1e-6)
    assert found.stderr == pytest.approx(information**-0.5, rel=1e-4)


def test_separate_noise_trusts_the_cleaner_quantity():
    times = np.linspace(0, 5, 200)
    u, w = simulate(lambda t, y: [-0.6 * y[0], 0.6 * y[0]], [1, 0], times)
    data = {"t": times, "u": noisy(u, 0.002), "w": noisy(w, 0.2, seed=1)}
    separate, shared = (pinnpoint.fit(["u_t = -k*u", "w_t = k*u"], data, noise=n) for n in ("separate", "shared"))
    assert separate.noise == pytest.approx({"u": 0.002 * u.std(), "w": 0.2 * w.std()}, rel=0.15)
    assert shared.noise["u"] == shared.noise["w"]
    assert separate.parameters["k"].stderr < shared.parameters["k"].stderr / 10


def test_band_and_correlation_of_a_straight_line_are_the_textbook_ones():
    result = pinnpoint.fit(["u_t = v"], {"t": TIMES, "u": noisy(1 + 2 * TIMES, 0.1)})
    band, offsets = result.predict(t=[-1, 2, 8], band=True), np.array([-1, 2, 8]) - TIMES.mean()
    reach = student.ppf(0.975, 28) * result.noise["u"] * np.sqrt(1 / 30 + offsets**2 / (30 * TIMES.var()))
    assert band["u_high"] - band["u"] == pytest.approx(reach, rel=1e-3)
    assert result.correlations["v"]["u(t=0)"] == pytest.approx(-TIMES.mean() / np.sqrt(np.mean(TIMES**2)), rel=1e-4)


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    times, held = np.linspace(0, 12, 15), []
    for seed in range(60):
        result = pinnpoint.fit(["N_t = r*N*(1 - N/K)"], {"t": times, "N": noisy(logistic(times), 0.1, seed)})
        held += [
            found.interval[0] < truth < found.interval[1]
            for found, truth in zip(result.parameters.values(), (0.8, 50, 2), strict=True)
        ]
    assert 0.89 < np.mean(held) < 0.995


def test_a_wrong_equation_is_a_poor_fit_and_a_nearly_right_one_approximate():
    times = np.linspace(0, 12, 80)
    wrong = pinnpoint.fit(["N_t = r*N*(1 - N/K)"], {"t": times, "N": noisy(5 + 3 * np.sin(2 * times), 0.05)})
    near = pinnpoint.fit(["N_t = r*N*log(K/N)"], {"t": times, "N": noisy(logistic(times), 0.005)})
    assert wrong.status == "poor_fit"
    assert near.status == "approximate"
    assert "miss N by more than its noise" in near.message and "plainest for t = " in near.message


def test_no_more_observations_than_unknowns_determines_nothing():
    result = pinnpoint.fit(["u_t = -k*u"], {"t": [0, 1], "u": [2, 1]})
    assert result.status == "undetermined"
    assert values_of(result)["k"] == pytest.approx(np.log(2), rel=1e-5)
    assert result.parameters["k"].stderr is result.noise["u"] is None


@pytest.mark.parametrize("keys", [{}, {"method": "pinn", "raw": True}], ids=str)
def test_equations_with_no_finite_value_do_not_converge(keys):
    assert pinnpoint.fit(["u_t = k*asin(u + 10)"], DECAY, **keys).status == "not_converged"


def test_an_aliased_oscillation_is_not_taken_for_the_answer_or_a_rival():
    times = np.arange(20.0)
    data = {"t": times, "u": noisy(np.cos(0.6 * times), 0.05)}
    result = pinnpoint.fit(["u_tt = -k*u"], data, parameters={"k": {"guess": (2 * np.pi + 0.6) ** 2}})
    assert result.parameters["k"].value == pytest.approx(0.36, rel=0.02)
    assert result.other_optima == []
