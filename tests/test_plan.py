"""The choice of method, limits on time, progress, and what a prediction says of itself."""

import json
import time
from itertools import count

import numpy as np
import pytest
from helpers import heat, logistic, noisy, values_of
from typer.testing import CliRunner

import pinnpoint
from benchmarks.trust.fields import logistic_field
from pinnpoint import InputError, PredictionWarning, halting
from pinnpoint.cli.app import app
from pinnpoint.engine import task
from pinnpoint.inference.checks import CHECKS
from pinnpoint.inference.checks.level import NOISE
from pinnpoint.methods.registry import METHODS
from pinnpoint.noise import NOISE_MODELS
from pinnpoint.noise.contract import NoiseModel

TIMES = np.linspace(0, 12, 40)
GROWTH = {"t": TIMES, "N": noisy(logistic(TIMES), 0.02)}
LOGISTIC = "N_t = r*N*(1 - N/K)"
ENDS = ["u(x=0) = 0", "u(x=1) = 0"]


def cooling(seed=0):
    t, x = np.linspace(0, 1, 9), np.linspace(0, 1, 21)
    return {"t": t, "x": x, "u": np.random.default_rng(seed).normal(np.outer(np.exp(-t), np.sin(np.pi * x)), 0.01)}


RUNS = {
    "shooting": lambda **keys: pinnpoint.fit(LOGISTIC, GROWTH, **keys),
    "lines": lambda **keys: pinnpoint.fit("u_t = D*u_xx", cooling(), conditions=["u(t=0) = data", *ENDS], **keys),
    "weak": lambda **keys: pinnpoint.fit("u_t = D*u_xx + F(u)", logistic_field((40, 600), 0, 0.001, 0), **keys),
    "formula": lambda **keys: pinnpoint.fit("N_t = F(N)", GROWTH, **keys),
    "networks": lambda **keys: pinnpoint.fit("u_t = D*u_xx", heat(200), **keys),
    "curves": lambda **keys: pinnpoint.fit("N_t = F(N)", GROWTH, raw=True, **keys),
    "solve": lambda **keys: pinnpoint.solve(
        "u_xx = 40*u", conditions=["u(0) = 1", "u(1) = 0"], domain={"x": [0, 1]}, **keys
    ),
    "solve raw": lambda **keys: pinnpoint.solve(
        "u_t = -u", conditions="u(0) = 1", domain={"t": [0, 3]}, raw=True, **keys
    ),
}


def test_a_result_lists_the_methods_that_declined():
    result = RUNS["lines"]()
    assert [(a.method, a.outcome, a.detail) for a in result.attempts] == [
        ("integration", "declined", "It does not take a fit to data."),
        ("shooting", "declined", "It does not take a PDE."),
    ]


@pytest.mark.parametrize("method", ["integration", "lines", "splines", "stations", "weak"])
def test_a_named_method_that_cannot_take_the_problem_says_why(method):
    with pytest.raises(InputError, match=f"method {method} declines this problem. It does not take"):
        pinnpoint.fit(LOGISTIC, GROWTH, method=method)


def test_methods_by_name():
    assert RUNS["shooting"](method="shooting").parameters == RUNS["shooting"]().parameters
    solution = pinnpoint.solve("u_t = -u", conditions="u(0) = 1", domain={"t": [0, 3]}, method="splines")
    assert solution.method == "splines" and solution.predict(t=3)["u"] == pytest.approx(np.exp(-3))
    with pytest.raises(InputError, match="Did you mean 'shooting'"):
        RUNS["shooting"](method="shoot")
    with pytest.raises(InputError, match="raw gives the networks' own answer"):
        RUNS["shooting"](method="shooting", raw=True)


def test_a_converged_integration_is_not_followed_by_networks():
    result = pinnpoint.fit(LOGISTIC, {"t": TIMES, "N": noisy(5 + 3 * np.sin(2 * TIMES), 0.05)})
    assert (result.status, result.method, result.training) == ("poor_fit", "shooting", None)
    assert all(attempt.outcome == "declined" for attempt in result.attempts)


def test_a_method_a_check_and_a_noise_model_each_take_one_line(monkeypatch):
    class Root(NoiseModel):
        name = "root"

        def transform(self, value):
            return value**0.5

    monkeypatch.setitem(METHODS, "again", "shooting.method:Shooting")
    monkeypatch.setitem(CHECKS, "never", lambda fit: NOISE.failed("Never."))
    monkeypatch.setitem(NOISE_MODELS, "root", Root())
    result = pinnpoint.fit(LOGISTIC, GROWTH, method="again", noise="root")
    assert (result.method, result.status) == ("again", "approximate")
    fitted = result.predict(t=TIMES)["N"]
    assert result.rss == pytest.approx(np.sum((fitted**0.5 - GROWTH["N"] ** 0.5) ** 2))


@pytest.mark.parametrize("grace", [0, 1e9])
@pytest.mark.parametrize("name", RUNS)
def test_a_halt_at_any_moment_gives_a_result(monkeypatch, tmp_path, name, grace):
    """The clock advances by one at each look, so the limit falls at the same place in every run."""
    monkeypatch.setattr(halting, "GRACE", grace)
    clock = count()
    monkeypatch.setattr(halting, "time", type("Clock", (), {"time": staticmethod(lambda: next(clock))}))
    monkeypatch.setattr("pinnpoint.api.keywords.time", halting.time)
    whole = RUNS[name](time_limit=1e9)
    looks = next(clock)
    assert whole.status == "ok"
    for limit in np.linspace(1, 0.9 * looks - 2, 7):
        result = RUNS[name](time_limit=limit)
        assert result.status == "not_converged" and "time limit" in result.message
        assert str(result) and json.dumps(result.to_dict(), allow_nan=False)
    if "solve" not in name:
        assert not result.interrupted and (result.rss is not None or (name, grace) == ("weak", 0))
        result.save(tmp_path)
        assert pinnpoint.load(tmp_path).to_dict() == result.to_dict()


@pytest.mark.parametrize("limit", [0, -1, "5", True, np.nan])
def test_a_time_limit_is_a_positive_number(limit):
    with pytest.raises(InputError, match="time limit"):
        RUNS["shooting"](time_limit=limit)


def test_progress_gives_the_stage_the_misfit_and_the_values():
    heard = []
    result = RUNS["shooting"](progress=heard.append)
    last = next(line for line in reversed(heard) if "misfit" in line)
    assert last.startswith("Finishing") and f"K = {values_of(result)['K']:.4g}" in last


def test_the_command_logs_values_and_takes_a_limit(tmp_path, monkeypatch):
    np.savez(tmp_path / "data.npz", **GROWTH)
    arguments = ["fit", "-e", LOGISTIC, "--data", str(tmp_path / "data.npz")]
    done = CliRunner().invoke(app, [*arguments, "--time-limit", "600"])
    assert done.exit_code == 0 and "misfit" in done.stderr and "K = " in done.stderr
    monkeypatch.setattr("pinnpoint.cli.app.time", type("Clock", (), {"time": staticmethod(lambda: time.time() - 700)}))
    done = CliRunner().invoke(app, [*arguments, "--time-limit", "600"])
    assert done.exit_code == 1 and "time limit" in done.stdout
    assert CliRunner().invoke(app, ["--version"]).stdout.startswith("pinnpoint 0.")


def test_one_group_that_breaks_does_not_end_the_others(monkeypatch):
    conclude = task.conclude

    def fragile(problem, *rest):
        return conclude(problem, *rest) if problem.experiments[0].series[0].values.max() < 70 else 1 / 0

    monkeypatch.setattr(task, "conclude", fragile)
    data = {"t": np.tile(TIMES, 3), "N": np.outer([1, 2, 1], GROWTH["N"]).ravel(), "well": np.repeat([1, 2, 3], 40)}
    result = pinnpoint.fit(LOGISTIC, data, each="well")
    assert [group.status for group in result.groups] == ["ok", "not_converged", "ok"]
    assert "ZeroDivisionError" in result.groups[1].message
    assert [check.name for check in result.checks if check.outcome == "failed"] == ["converged"]


def test_predict_gives_the_times_that_it_can():
    times = np.linspace(0, 0.8, 20)
    result = pinnpoint.fit("u_t = a*u^2", {"t": times, "u": 1 / (1 - times)})
    with pytest.warns(PredictionWarning, match=r"1 of the 3 points have no value.* t = (0\.9999|1).*runs away"):
        found = result.predict(t=[0.5, 2, 0.9], band=True)
    assert found["u"] == pytest.approx([2, np.nan, 10], rel=1e-5, nan_ok=True)
    assert pinnpoint.fit("u_t = a*u", {"t": times, "u": np.exp(times)}).predict(t=60)["u"] == pytest.approx(
        np.exp(60), rel=1e-4
    )


def test_a_prediction_says_when_it_leaves_what_is_known(tmp_path, recwarn):
    driven = pinnpoint.fit("u_t = a*q", {"t": TIMES, "q": TIMES, "u": TIMES**2})
    pinnpoint.fit("N_t = F(N)", GROWTH).save(tmp_path)
    found = pinnpoint.load(tmp_path)
    driven.predict(t=TIMES)
    found.predict(t=30)
    found.functions["F"].predict(N=20)
    assert not [warning for warning in recwarn if warning.category is PredictionWarning]
    with pytest.warns(PredictionWarning, match="q has rows only for t = 0 to 12"):
        driven.predict(t=13)
    with pytest.warns(PredictionWarning, match="F is known only for N = .* to N = 80"):
        found.simulate({"N": 80}, t=[0, 50])
    with pytest.warns(PredictionWarning, match="extrapolated"):
        found.functions["F"].predict(N=100)


@pytest.mark.parametrize("raw", [False, True])
def test_the_noise_of_a_measured_start_is_in_intervals_and_bands(raw):
    def fitted(start):
        return pinnpoint.fit(["u_t = D*u_xx", "scale = D + 0*u"], cooling(), conditions=[start, *ENDS], raw=raw)

    measured, exact = fitted("u(t=0) = data"), fitted("u(t=0) = sin(pi*x)")
    assert measured.parameters["D"].stderr > 1.3 * exact.parameters["D"].stderr
    band = measured.predict(t=0.5, x=0.5, band=True)
    assert (band["scale_low"], band["scale_high"]) == pytest.approx(measured.parameters["D"].interval, rel=3e-3)
