import numpy as np
import pytest
from helpers import heat, noisy, values_of

import pinnpoint

HEAT = ["u_t = D*u_xx - k*u"]
RING = {"conditions": ["periodic(x)"], "domain": {"t": [0, 2], "x": [0, 2 * np.pi]}}


@pytest.mark.parametrize("method", ["pinn", "fbpinn", "xpinn"])
def test_each_method_recovers_the_coefficients_from_scattered_points(method):
    result = pinnpoint.fit(HEAT, heat(loss=0.2), method=method, **RING)
    assert (result.status, result.method) == ("ok", method)
    assert values_of(result) == pytest.approx({"D": 0.3, "k": 0.2}, rel=3e-3)
    assert result.training["interface_jump"] < 0.01
    unseen = heat(50, loss=0.2, seed=1)
    assert result.predict(t=unseen["t"], x=unseen["x"])["u"] == pytest.approx(unseen["u"], abs=3e-3)


def test_noisy_field_gets_honest_intervals_and_bands():
    data = heat(800, loss=0.2)
    result = pinnpoint.fit(HEAT, data | {"u": noisy(data["u"], 0.05)}, **RING)
    for name, truth in {"D": 0.3, "k": 0.2}.items():
        assert abs(result.parameters[name].value - truth) < 3 * result.parameters[name].stderr < 0.15 * truth
    assert result.noise["u"] == pytest.approx(0.05 * data["u"].std(), rel=0.1)
    band = result.predict(t=data["t"], x=data["x"], band=True)
    assert np.mean((band["u_low"] < data["u"]) & (data["u"] < band["u_high"])) > 0.8
    assert np.median(band["u_high"] - band["u_low"]) < result.noise["u"]
    with pytest.raises(pinnpoint.InputError, match="outside the region"):
        result.predict(t=3, x=1)


def test_steady_problem_in_two_dimensions():
    x, y = np.random.default_rng(0).random((2, 300))
    result = pinnpoint.fit(["lap(u) + k*u = 0"], {"x": x, "y": y, "u": np.sin(3 * x) * np.cos(4 * y)})
    assert result.parameters["k"].value == pytest.approx(25, rel=2e-3)


def test_a_large_field_is_fitted_on_a_block_and_says_so():
    t, x = np.linspace(0, 2, 21), np.linspace(0, 200, 1001)
    field = sum(np.exp(-0.3 * k**2 * t[:, None]) * np.sin(k * x + k) for k in (0.7, 1.3))
    result = pinnpoint.fit(["u_t = D*u_xx"], {"t": t, "x": x, "u": field}, method="xpinn", patches={"x": 3})
    assert result.parameters["D"].value == pytest.approx(0.3, rel=2e-3)
    assert result.observations["used"] < result.observations["given"] == field.size
    assert np.ptp(result.training["region"]["x"]) < 50


def test_sensors_and_an_unknown_in_a_boundary_condition():
    root, t = 1.2, np.linspace(0, 3, 60)  # cos(root x) meets the Robin condition with h = root tan(root)
    sensors = {
        name: 20 + 60 * np.exp(-0.4 * root**2 * t) * np.cos(root * x) for name, x in (("near", 0.2), ("far", 0.9))
    }
    result = pinnpoint.fit(
        ["T_t = D*T_xx", "near = T(x=0.2)", "far = T(x=0.9)"],
        {"t": t, **sensors},
        conditions=["T(t=0) = 20 + 60*cos(1.2*x)", "T_x(x=0) = 0", "T_x(x=1) = -h*(T - 20)"],
    )
    assert (result.status, result.method) == ("ok", "lines")
    assert values_of(result) == pytest.approx({"D": 0.4, "h": root * np.tan(root)}, rel=1e-4)
    assert result.predict(t=1.0, x=0.0)["far"] == pytest.approx(20 + 60 * np.exp(-0.4 * root**2) * np.cos(0.9 * root))


@pytest.mark.parametrize("start", ["data", "sin(x)"])
def test_periodic_drift_from_a_stated_or_a_measured_profile(start):
    t, x = np.linspace(0, 2, 9), np.linspace(0, 2 * np.pi, 129)
    field = np.exp(-0.3 * t[:, None]) * np.sin(x - 0.7 * t[:, None])
    result = pinnpoint.fit(
        ["u_t = D*u_xx - c*u_x"],
        {"t": t, "x": x, "u": field},
        conditions=[f"u(t=0) = {start}", "periodic(x)"],
        domain=RING["domain"],
    )
    assert result.method == "lines"
    assert values_of(result) == pytest.approx({"D": 0.3, "c": 0.7}, rel=1e-3)


def test_diffusion_does_not_explain_a_travelling_wave():
    data = heat(300)
    result = pinnpoint.fit(["u_t = D*u_xx"], data | {"u": np.sin(data["x"] - 3 * data["t"])}, **RING)
    assert result.status == "poor_fit"
