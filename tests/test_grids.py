"""The weak form and kriged stations."""

import numpy as np
import pytest
import sympy as sp
from helpers import noisy, values_of
from scipy import fft

import pinnpoint
from pinnpoint.api.fitting import prepare
from pinnpoint.data.observations import Series
from pinnpoint.examples.simulate import solve_periodic
from pinnpoint.model.by_parts import by_parts
from pinnpoint.model.calculus import differentiate
from pinnpoint.survey.grids import Grid, white_noise

T, X = np.linspace(0, 4, 161), np.linspace(0, 300, 1500, endpoint=False)
RING = {"conditions": ["periodic(x)"], "domain": {"x": [0, 300]}}


def ripples(shape, length, seed=0):
    waves = sum(np.meshgrid(*((2 * np.pi * fft.fftfreq(n)) ** 2 for n in shape), indexing="ij"))
    field = fft.ifftn(fft.fftn(np.random.default_rng(seed).normal(size=shape)) * np.exp(-waves * length**2 / 2)).real
    return field / field.std()


@pytest.fixture(scope="module")
def bistable():
    """u_t = 0.4 u_xx + 1.5 u - 2 u³"""
    start, steps = 0.3 * ripples(X.shape, 5), {"interval": T[1], "frames": len(T), "substeps": 2}
    return solve_periodic(start, [300], lambda k: -0.4 * k**2, lambda u: 1.5 * u - 2 * u * u * u, **steps)


def model_of(equation):
    t, x, y = np.random.default_rng(0).random((3, 30))
    return prepare([equation], {"t": t, "x": x, "y": y, "u": t + x * y}).groups[0][1].model


@pytest.mark.parametrize(
    "equation",
    [
        "u_t = -a*u*u_x + b*u_xxx",
        "u_t = lap(a*u^3 - u) - k*lap(lap(u))",
        "u_tt = div((1 + a*u^2)*grad(u)) + b*sin(c*u)",
        "u_t = a*x*u_x + exp(-b*t)*u_xy",
    ],
)
def test_terms_moved_by_parts_add_up_to_the_equation(equation):
    model, total = model_of(equation), 0
    for factor, axes, inner in by_parts(model.equations[0], model):
        assert not any("|" in symbol.name for symbol in inner.free_symbols)
        for axis in axes:
            inner = differentiate(inner, axis, model.states)
        total += factor * inner
    gap = total - model.equations[0]
    assert abs(gap.subs({s: 0.3 + 0.1 * i for i, s in enumerate(sorted(gap.free_symbols, key=str))})) < 1e-12


@pytest.mark.parametrize("equation", ["u_t = a*u_x^2", "u_t = a*u*u_xx"])
def test_terms_that_are_no_derivative_are_declined(equation):
    model = model_of(equation)
    assert by_parts(model.equations[0], model) is None


def test_only_a_complete_grid_is_one():
    points = np.stack(np.meshgrid([0.0, 1, 3], [5.0, 6], [1.0, 2, 4, 8], indexing="ij"), axis=-1).reshape(-1, 3)
    series = Series("u", points, np.arange(24.0))
    grid = Grid.of([series])
    assert [axis.tolist() for axis in grid.axes] == [[0, 1, 3], [5, 6], [1, 2, 4, 8]]
    assert grid.values[0, 2, 0, 1] == 17 and not grid.is_even
    assert Grid.of([series.take(np.arange(24) != 9)]) is None
    assert Grid.of([series.take(np.sort(np.r_[:9, 8, 10:24]))]) is None


def test_noise_is_told_from_the_field(bistable):
    assert white_noise(noisy(bistable, 0.05)) == pytest.approx(0.05 * bistable.std(), rel=0.01)
    assert white_noise(bistable) < 1e-6


def test_a_dense_clean_field_gives_its_formula_with_no_networks(bistable):
    result = pinnpoint.fit(["u_t = D*u_xx + F(u)", "flux = -D*u_x"], {"t": T, "x": X, "u": bistable}, **RING)
    assert (result.status, result.method, result.training) == ("ok", "weak", None)
    assert result.parameters["D"].value == pytest.approx(0.4, rel=1e-4)
    found = sp.Poly(result.functions["F"].sympy, sp.Symbol("u")).all_coeffs()
    assert found == pytest.approx([-2, 0, 1.5, 0], rel=1e-4)
    predicted = result.predict(t=T[80], x=np.append(X, 300))
    assert predicted["u"] == pytest.approx(np.append(bistable[80], bistable[80, 0]), abs=1e-6)
    slope = fft.irfft(fft.rfft(bistable[80]) * 2j * np.pi * fft.rfftfreq(len(X), X[1]))
    assert predicted["flux"][:-1] == pytest.approx(-0.4 * slope, abs=0.02)


def test_noise_does_not_bias_the_weak_form_and_its_errors_are_honest(bistable):
    scores = []
    for seed in range(12):
        data = {"t": T, "x": X, "u": noisy(bistable, 0.3, seed)}
        result = pinnpoint.fit(["u_t = D*u_xx + a*u - b*u^3"], data, method="weak", **RING)
        assert result.status == "ok"
        values, errors = np.array([(found.value, found.stderr) for found in result.parameters.values()]).T
        scores.append((values - [0.4, 1.5, 2]) / errors)
    assert np.all(np.abs(np.mean(scores, axis=0)) < 1)
    assert 0.6 < np.std(scores) < 1.5


def test_the_smoothed_field_has_a_band_that_holds_the_truth(bistable):
    result = pinnpoint.fit(["u_t = D*u_xx + a*u - b*u^3"], {"t": T, "x": X, "u": noisy(bistable, 0.02)}, **RING)
    assert result.method == "weak"
    assert values_of(result) == pytest.approx({"D": 0.4, "a": 1.5, "b": 2}, rel=0.01)
    band = result.predict(t=T[::10, None], x=X, band=True)
    assert np.mean((band["u_low"] < bistable[::10]) & (bistable[::10] < band["u_high"])) > 0.9
    assert np.median(band["u_high"] - band["u_low"]) < 2 * result.noise["u"]


@pytest.mark.parametrize("equation", ["u_t = D*u_xx + a*u", "u_t = 0.2*u_xx + a*u - b*u^3"])
def test_the_residuals_of_the_weak_form_show_a_wrong_equation(bistable, equation):
    result = pinnpoint.fit(equation, {"t": T, "x": X, "u": noisy(bistable, 0.02)}, **RING)
    assert result.method == "weak" and result.status in ("approximate", "poor_fit")
    size = np.sqrt(np.mean(result.tables()["observations"].residual ** 2))
    assert size > 1.5 * 0.02 * bistable.std()
    assert result.rss == pytest.approx(size**2 * bistable.size, rel=0.02)


def test_stations_too_far_apart_give_rough_values_with_intervals_that_hold():
    start, steps = 0.02 * ripples((128, 128), 1.5), {"interval": 0.5, "frames": 15, "substeps": 5}
    field = solve_periodic(
        start, [128, 128], lambda k, m: -1.5 * (k**2 + m**2), lambda u: u * (1.2 - 0.6 * u * u), **steps
    )
    x, y = (
        np.sort(np.random.default_rng(seed).choice(128, count, replace=False)) for seed, count in ((0, 11), (1, 12))
    )
    data = {"t": np.arange(15) / 2, "x": x, "y": y, "u": field[:, x][:, :, y]}
    result = pinnpoint.fit(["u_t = 1.5*lap(u) + a*u - b*u^3"], data)
    assert (result.status, result.method) == ("ok", "stations")
    assert "do not resolve" in result.warnings[0]
    for name, truth in {"a": 1.2, "b": 0.6}.items():
        low, high = result.parameters[name].interval
        assert 0.5 * truth < low < truth < high < 1.5 * truth
    assert result.rss > 0 and np.std(result.tables()["observations"].residual) == pytest.approx(
        np.sqrt(result.rss / result.observations["used"]), rel=0.1
    )
    assert pinnpoint.fit(["u_t = 1.5*lap(u) + a"], data, method="stations").status == "not_converged"
