"""The diagnostics, on fits whose exact solutions are known."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import logistic, noisy
from numpy.testing import assert_allclose

import pinnpoint
from pinnpoint import InputError, diagnostics

T, X = np.linspace(0, 1, 11), np.linspace(0, 1, 21)
TIMES = np.linspace(0, 12, 40)


def cooling(t, x):
    return np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x) + np.exp(-0.4 * np.pi**2 * t) * np.sin(2 * np.pi * x)


@pytest.fixture(scope="module")
def rod():
    conditions = ["u(t=0) = sin(pi*x) + sin(2*pi*x)", "u(boundary) = 0"]
    return pinnpoint.fit("u_t = D*u_xx", {"t": T, "x": X, "u": cooling(T[:, None], X)}, conditions=conditions)


@pytest.fixture(scope="module")
def spring():
    return pinnpoint.fit("u_tt = -k*u", {"t": TIMES, "u": noisy(np.cos(0.5 * TIMES), 1e-6)})


@pytest.fixture(scope="module")
def networks():
    data = {"t": TIMES, "N": logistic(TIMES) + np.random.default_rng(0).normal(0, 0.5, 40)}
    return pinnpoint.fit("N_t = r*N*(1 - N/K)", data, method="fbpinn", patches=2, raw=True)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_history_ends_where_the_landscape_is_lowest(networks):
    history, landscape = diagnostics.loss_history(networks), diagnostics.loss_landscape(networks, points=5)
    assert_allclose(history.values["total"][-1], sum(history.values[k][-1] for k in ("data", "equation", "condition")))
    assert landscape.values[2, 2] == landscape.values.min() == pytest.approx(history.values["total"][-1], rel=0.1)
    assert landscape.values[0, 0] > 10 * landscape.values[2, 2]
    assert len(history.plot().lines) == len(history.values) and landscape.plot().collections


def test_an_integration_has_a_landscape_in_its_constants_but_no_history(spring):
    assert np.argmin(diagnostics.loss_landscape(spring, span=0.1, points=3).values) == 4
    with pytest.raises(InputError, match="No networks were trained"):
        diagnostics.loss_history(spring)


def test_the_weak_form_has_a_landscape_in_its_constants():
    t, x = np.linspace(0, 1, 60), np.linspace(0, 1, 64)
    result = pinnpoint.fit("u_t = D*u_xx - k*u", {"t": t, "x": x, "u": cooling(t[:, None], x) * np.exp(-t[:, None])})
    assert result.method == "weak"
    assert np.argmin(diagnostics.loss_landscape(result, span=0.1, points=3).values) == 4


def test_windows_are_those_of_the_fit(networks):
    found = diagnostics.windows(networks)
    shares = np.array([*found.values.values()])
    assert_allclose(shares.sum(axis=0), 1)
    inside, window = networks._predictor.solution.field.cover.windows(found.x[:, None], [(0,)])[1]
    assert_allclose(shares[1, inside], window[(0,)], atol=1e-12)


@pytest.mark.parametrize(("norm", "factor"), [("rms", 1), ("frobenius", 11**0.5)])
def test_error_over_time_measures_a_planted_drift_in_a_part_of_the_domain(rod, norm, factor):
    drifted = cooling(T[:, None], X) + np.where(X <= 0.5, T[:, None], 9)
    found = diagnostics.error_over_time(rod, {"t": T, "x": X, "u": drifted}, norm=norm, x=(0, 0.5))
    assert_allclose(found.values["u"], factor * T, atol=1e-3)


def test_scattered_points_are_binned_in_time(rod):
    t, x = np.random.default_rng(0).random((2, 500))
    found = diagnostics.error_over_time(rod, {"t": t, "x": x, "u": cooling(t, x) + 2}, norm="mse")
    assert_allclose(found.values["u"], np.full(20, 4), rtol=1e-3)


def test_an_error_map_is_the_fit_less_the_reference(rod):
    found = diagnostics.error_map(rod, lambda t, x: cooling(t, x) - t * x**2)
    assert_allclose(found.values, np.outer(found.x, found.y**2), atol=1e-3)
    assert diagnostics.error_map(rod).values.shape == (len(T), len(X))
    _, axes = plt.subplots()
    assert found.plot(axes) is axes and axes.get_xlabel() == "t"


def test_two_waves_make_two_modes(rod):
    shares = diagnostics.pod_spectrum(rod).values
    assert_allclose(shares["fit"], shares["reference"], atol=1e-4)
    assert shares["fit"][1] > 0.1 and shares["fit"][:2].sum() == pytest.approx(1, abs=1e-4)
    assert diagnostics.pod_spectrum(rod, rod.predict).values["fit"][2] < 1e-4


def test_a_quantity_may_be_an_expression_with_a_learned_function():
    result = pinnpoint.fit("N_t = F(N)", {"t": TIMES, "N": logistic(TIMES)})
    found = diagnostics.solution(result, "F(N)/N + t")
    assert_allclose(found.values["F(N)/N + t"], 0.8 * (1 - logistic(found.x) / 50) + found.x, atol=1e-4)


def test_the_flow_is_tangent_to_the_contours_of_the_energy(spring):
    portrait = diagnostics.phase_portrait(spring)
    assert (portrait.xlabel, portrait.ylabel) == ("u", "u_t")
    assert_allclose(portrait.rates, np.broadcast_arrays(portrait.y, -portrait.x[:, None] / 4), atol=1e-5)
    assert_allclose(portrait.path[0] ** 2 + 4 * portrait.path[1] ** 2, 1, atol=1e-5)
    swapped = diagnostics.phase_portrait(spring, u_t=None, u=None)
    assert_allclose(swapped.rates, portrait.rates[::-1].transpose(0, 2, 1))
    for energy in ("k*u^2 + u_t^2", lambda u, u_t, k: k * u**2 + u_t**2):
        found = diagnostics.contour(spring, energy, u=(0, 2))
        assert_allclose(found.values, found.x[:, None] ** 2 / 4 + found.y**2, atol=1e-5)
    assert diagnostics.contour(spring, "k*u", u=(0, 2), parameters={"k": 3}).values.max() == 6
    assert portrait.plot(found.plot()).lines


def test_the_spread_of_two_fits_is_their_standard_deviation():
    fits = [pinnpoint.fit("u_t = -k*u", {"t": TIMES, "u": start * np.exp(-TIMES / 4)}) for start in (1, 3)]
    found = diagnostics.ensemble_spread(fits)
    assert_allclose(found.values["mean"], 2 * np.exp(-found.x / 4), rtol=1e-5)
    assert_allclose(found.bands["mean"][1], (2 + 2**0.5) * np.exp(-found.x / 4), rtol=1e-5)
    assert found.plot().collections


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: diagnostics.solution(r, "Dd*u"), "'Dd' has no value. Did you mean 'D'"),
        (lambda r: diagnostics.solution(r, "G(u)"), r"no function G\(u\)"),
        (lambda r: diagnostics.solution(r, "__import__('os')"), "column"),
        (lambda r: diagnostics.solution(r, y=1), "'y' is no coordinate"),
        (lambda r: diagnostics.solution(r, x=(3, 4)), r"fitted: t = \[0, 1\]"),
        (lambda r: diagnostics.solution(r, x="left"), "a number or a range"),
        (lambda r: diagnostics.error_map(r, t=1), "two free coordinates"),
        (lambda r: diagnostics.error_map(r, {"t": T, "x": X, "u": np.ones((21, 11))}), "in the order t, x"),
        (lambda r: diagnostics.error_map(r, {"t": 0, "x": 0, "v": 1}), "only of: v"),
        (lambda r: diagnostics.error_map(r, np.ones(3)), "A reference is a function"),
        (lambda r: diagnostics.error_over_time(r, norm="rsm"), "Did you mean 'rms'"),
        (lambda r: diagnostics.pod_spectrum(r, {"t": [0, 1], "x": [0, 1], "u": [1, 2]}), "same places"),
        (lambda r: diagnostics.phase_portrait(r), "needs an ODE"),
        (lambda r: diagnostics.ensemble_spread([r, r]), "along a line"),
    ],
)
def test_a_mistake_is_named(rod, call, cause):
    with pytest.raises(InputError, match=cause):
        call(rod)
