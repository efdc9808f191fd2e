"""The checks, and the status that follows from them."""

from collections import Counter

import numpy as np
import pytest
from helpers import logistic, noisy, values_of

import pinnpoint
from benchmarks.trust import odes
from benchmarks.trust.fields import logistic_field
from pinnpoint.inference.check import ACCURATE, STATUSES, Check, status_of
from pinnpoint.methods.shooting import search
from pinnpoint.optimise import levenberg

TIMES = np.linspace(0, 12, 40)
GROWTH = {"t": TIMES, "N": noisy(logistic(TIMES), 0.02)}
LOGISTIC = "N_t = r*N*(1 - N/K)"
FISHER = "u_t = D*lap(u) + r*u*(1 - u)"


def outcomes(result):
    return {check["name"]: check["outcome"] for check in result.to_dict()["checks"]}


def failed(result):
    return [name for name, outcome in outcomes(result).items() if outcome == "failed"]


def test_the_worst_failure_decides_and_the_numerics_must_be_shown_sound():
    for worst, status in enumerate(STATUSES[1:], 2):
        assert status_of(Check("", "failed", "", own) for own in STATUSES[1:worst]) == status
    assert status_of([ACCURATE.passed(""), Check("", "not_assessed", "", "approximate")]) == "ok"
    assert status_of([ACCURATE.not_assessed("")]) == status_of([]) == "not_converged"


def test_a_sound_fit_lists_what_it_passed():
    result = pinnpoint.fit(LOGISTIC, GROWTH)
    names = ["finished", "converged", "accurate", "defined", "follows_data", "noise", "pattern", "runs"]
    names += ["determined", "unique"]
    assert outcomes(result) == dict.fromkeys(names, "passed")
    assert all(set(check) == {"name", "outcome", "detail"} and check.detail for check in result.checks)
    assert "checks passed: finished, converged" in str(result)


def test_right_equations_are_ok_and_a_wrong_order_is_not():
    assert Counter(pinnpoint.fit(*odes.right(seed)).status for seed in range(5000, 5040))["ok"] >= 38
    for seed in range(5000, 5015):
        result = pinnpoint.fit("u_t = -k*u", odes.second_order_decay(seed))
        assert result.status == "approximate" and "for t = " in result.message


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1, 300), (1e4, -5e6)])
@pytest.mark.parametrize(("ripple", "status"), [(0, "ok"), (0.1, "approximate"), (0.6, "poor_fit")])
def test_the_verdict_does_not_depend_on_units_or_origin(unit, origin, ripple, status):
    values = noisy(np.exp(-0.5 * TIMES) + ripple * np.sin(2 * TIMES), 0.03)
    assert pinnpoint.fit("u_t = -k*(u - a)", {"t": 2000 + 60 * TIMES, "u": origin + unit * values}).status == status


def test_a_miss_in_one_stretch_is_named():
    times = np.linspace(0, 12, 400)
    data = {"t": times, "N": noisy(logistic(times), 0.02) + 0.8 * (np.abs(times - 9) < 0.3)}
    result = pinnpoint.fit(LOGISTIC, data)
    assert (result.status, failed(result)) == ("approximate", ["pattern"])
    low, high = map(float, result.message.split("for t = ")[1].split(",")[0].split(" to "))
    assert 8.4 < low < high < 9.6 and "below the data" in result.message


def test_stated_errors_are_held_against_the_misfit():
    sd = np.full(len(TIMES), 0.02 * logistic(TIMES).std())
    assert pinnpoint.fit(LOGISTIC, GROWTH | {"sd": sd}, noise={"N": "sd"}).status == "ok"
    assert failed(pinnpoint.fit(LOGISTIC, GROWTH | {"sd": sd / 3}, noise={"N": "sd"})) == ["noise"]


def test_rounding_is_no_misfit():
    times = np.linspace(0, 20, 200)
    assert pinnpoint.fit("u_t = -k*u", {"t": times, "u": np.round(np.exp(-0.7 * times), 2)}).status == "ok"


def test_too_few_data_do_not_vouch_for_the_equations():
    result = pinnpoint.fit("u_t = -k*u", {"t": [0, 1, 2, 3], "u": [8.1, 3.9, 2.1, 0.95]})
    assert result.status == "ok" and outcomes(result)["noise"] == outcomes(result)["pattern"] == "not_assessed"
    assert "too few" in result.message and "explain" not in result.message


@pytest.mark.parametrize("cycles", [80, 200])
def test_many_cycles_are_signal(cycles):
    result = pinnpoint.fit("u_tt + c*u_t + k*u = 0", odes.ringing(cycles, 0))
    assert result.status == "ok" and result.noise["u"] == pytest.approx(0.02, rel=0.1)
    assert values_of(result)["k"] == pytest.approx(4 * np.pi**2, rel=1e-4)
    assert pinnpoint.fit("u_t = -k*u", odes.ringing(cycles, 0)).status == "poor_fit"


def test_few_sensors_do_not_make_the_noise_large():
    t, x = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, 60), [0.15, 0.5, 0.8]))
    clean = np.exp(-t) * np.sin(np.pi * x) + np.exp(-9 * t) * np.sin(3 * np.pi * x)
    data = {"t": t, "x": x, "u": np.random.default_rng(0).normal(clean, 0.003)}
    ends = ["u(x=0) = 0", "u(x=1) = 0"]
    right = pinnpoint.fit("u_t = D*u_xx", data, conditions=["u(t=0) = sin(pi*x) + sin(3*pi*x)", *ends])
    wrong = pinnpoint.fit("u_t = D*u_xx", data, conditions=["u(t=0) = sin(pi*x) + 0.6*sin(3*pi*x)", *ends])
    assert (right.status, wrong.status) == ("ok", "approximate")
    assert float(wrong.message.split("noise is about ")[1].split(". ")[0]) == pytest.approx(0.003, rel=0.3)


def test_a_stalled_optimiser_has_not_converged(monkeypatch):
    monkeypatch.setattr(levenberg, "MOST_DAMPING", 1e-30)
    result = pinnpoint.fit(LOGISTIC, GROWTH, method="shooting")
    assert result.status == "not_converged" and outcomes(result)["converged"] == "failed"


def test_a_clamped_root_fails_but_a_tank_may_run_dry():
    level = np.maximum(2 - 0.25 * TIMES, 0) ** 2
    for seed in range(6):
        assert pinnpoint.fit("h_t = -k*sqrt(2*9.81*h)", {"t": TIMES, "h": noisy(level, 0.01, seed)}).status == "ok"
    falling = np.where(TIMES < 4, (2 - TIMES / 2) ** 2, -0.3 * (TIMES - 4))
    result = pinnpoint.fit("h_t = -k*sqrt(h) - c", {"t": TIMES, "h": noisy(falling, 0.01)})
    assert result.status == "not_converged" and "defined" in failed(result) and "logarithm of h," in result.message
    assert failed(pinnpoint.solve("u_t = log(3 - t)", conditions="u(0) = 0", domain={"t": [0, 4]})) == ["defined"]


def test_a_better_optimum_restarts_the_fit(monkeypatch):
    """The search is made to end at a false optimum, with the true one among the others."""
    data = {"t": TIMES, "u": noisy(np.cos(2 * TIMES), 0.05) + 0.8 * np.cos(3.1 * TIMES)}

    def misled(shooter, rng, starts=()):
        fit = shooter.finish(shooter.coarse(np.array([3.1**2])))
        return search.replace(fit, others=(np.array([4.1]),))

    monkeypatch.setattr("pinnpoint.methods.shooting.method.search", misled)
    monkeypatch.setattr("pinnpoint.inference.limits.POOR", 2)
    result = pinnpoint.fit("u_tt = -k*u", data, conditions=["u(0) = 1", "u_t(0) = 0"])
    assert values_of(result)["k"] == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize("shape", [(60, 1500), (40, 64, 64)])
def test_a_rate_that_differs_between_regions_is_found_out(shape):
    axes = list("txy"[: len(shape)])
    assert pinnpoint.fit(FISHER, logistic_field(shape, 0, 0.03, 1), axes=axes).status == "ok"
    result = pinnpoint.fit(FISHER, logistic_field(shape, 0.1, 0.03, 1), axes=axes)
    assert (result.status, result.method, failed(result)) == ("approximate", "weak", ["balance"])
    assert "x = " in result.message and "the term in r to be" in result.message


@pytest.mark.parametrize("tiled", [800_000, 60_000])
def test_a_field_that_is_read_in_part_is_checked_elsewhere(monkeypatch, tiled):
    monkeypatch.setattr("pinnpoint.data.arrays.BLOCK", 40_000)
    monkeypatch.setattr("pinnpoint.data.blocks.TILED", tiled)
    monkeypatch.setattr("pinnpoint.data.blocks.choose_block.__code__", (lambda n, i, *_: [i[0], range(600)]).__code__)
    results = [pinnpoint.fit(FISHER, logistic_field((60, 8000), contrast, 0.01, 2, 0.3)) for contrast in (0, 0.1)]
    assert [result.status for result in results] == ["ok", "approximate"]
    assert values_of(results[1])["r"] == pytest.approx(1, rel=0.01)
    assert float(results[1].message.split("x = ")[1].split(",")[0].split(" to ")[1]) > 1400


def test_a_scattered_field_is_checked_region_by_region():
    for contrast, status in ((0, ["ok"]), (0.15, ["approximate", "not_converged"])):
        field = logistic_field((60, 1200), contrast, 0.01, 3)
        t, x = np.meshgrid(field["t"], field["x"], indexing="ij")
        kept = np.random.default_rng(0).random(t.shape) < 0.8
        result = pinnpoint.fit(FISHER, {"t": t[kept], "x": x[kept], "u": field["u"][kept]})
        assert result.status in status and result.method == "xpinn"
        assert ("do not hold for" in result.message) == bool(contrast)


def test_the_weak_form_shows_a_true_solution_where_the_conditions_give_one():
    t, x = np.linspace(0, 1, 60), np.linspace(0, 1, 80)
    data = {"t": t, "x": x, "u": noisy(np.outer(np.exp(-t), np.sin(np.pi * x)), 0.02)}
    conditions = ["u(t=0) = sin(pi*x)", "u(x=0) = 0", "u(x=1) = 0"]
    result = pinnpoint.fit("u_t = D*u_xx", data, conditions=conditions, method="weak")
    expected = np.exp(-values_of(result)["D"] * np.pi**2 * 3) * np.sin(np.pi * x)
    assert result.method == "weak" and result.predict(t=3, x=x)["u"] == pytest.approx(expected, abs=1e-5)


def test_an_ensemble_leaves_out_fits_whose_numbers_mean_nothing():
    good = pinnpoint.fit(LOGISTIC, GROWTH)
    poor = pinnpoint.fit(LOGISTIC, {"t": TIMES, "N": noisy(5 + 3 * np.sin(2 * TIMES), 0.05)})
    assert poor.status == "poor_fit"
    assert pinnpoint.Ensemble([good, poor]).parameters["K"].values == [values_of(good)["K"]]
