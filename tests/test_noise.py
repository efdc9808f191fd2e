"""What the default finds in the residuals, and what it must not excuse."""

import numpy as np
import pytest

import pinnpoint
from benchmarks.noise import MODELS, drawn
from pinnpoint.results.report.page import render

T = np.linspace(0, 10, 60)
DECAY = "u_t = -k*u"
CLEAN = np.random.default_rng(0).normal(100 * np.exp(-0.3 * T), 1)


def fit(values, **keys):
    return pinnpoint.fit(DECAY, {"t": T, "u": values}, **keys)


def changed(rows, values):
    data = CLEAN.copy()
    data[rows] = values
    return data


def holds(found, truth):
    return found.interval[0] < truth < found.interval[1]


def test_clean_noise_stays_plain_least_squares():
    result = fit(CLEAN)
    assert result.noise_model == {"u": "Gaussian"} and result.outliers == result.warnings == []
    assert result.parameters == fit(CLEAN, noise="separate").parameters


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("proportional", "proportional to the signal"),
        ("poisson", "Poisson"),
        ("ar-0.5", "correlated"),
        ("ar-0.8", "correlated"),
        ("zeros", "4 left out"),
        ("minus-999", "1 left out"),
        ("clipped", "censored"),
        ("wells", "scaled alike"),
        ("means", "drawn towards a trend"),
    ],
)
def test_each_kind_is_recognised_and_fitted_as_if_it_had_been_told(kind, words):
    found = held = 0
    gaps = []
    for seed in range(12):
        keys, ideal = drawn(kind, "growth", seed)
        result = pinnpoint.fit(**keys)
        found += words in result.noise_model["u"]
        for (name, truth), error in zip(MODELS["growth"].truth.items(), ideal, strict=True):
            held += holds(result.parameters[name], truth)
            gaps.append((result.parameters[name].value - truth - error) / result.parameters[name].stderr)
    assert found >= 8 and held >= 29 and np.median(np.abs(gaps)) < (1 if kind == "clipped" else 0.5)


@pytest.mark.parametrize("row", [0, 1, 30, 59])
@pytest.mark.parametrize("factor", [10, -20])
def test_a_typo_is_named_by_its_line_and_left_out(tmp_path, row, factor):
    data = changed(row, factor * CLEAN[row])
    np.savetxt(tmp_path / "u.csv", np.column_stack([T, data])[::-1], delimiter=",", header="# note\nt,u", comments="")
    result = pinnpoint.fit(DECAY, tmp_path / "u.csv")
    without = pinnpoint.fit(DECAY, {"t": np.delete(T, row), "u": np.delete(CLEAN, row)}, noise="separate")
    [outlier] = result.outliers
    assert (outlier.quantity, outlier.observed, outlier.t, outlier.line) == ("u", data[row], T[row], 62 - row)
    assert outlier.fit == pytest.approx(100 * np.exp(-0.3 * T[row]), abs=1) and f"line {62 - row}" in str(result)
    assert result.status == "ok" and result.observations == {"given": 60, "used": 59}
    assert result.parameters["k"].value == pytest.approx(without.parameters["k"].value, rel=1e-5)


def test_outliers_are_saved_and_shown(tmp_path):
    result = fit(changed(7, -999), out=tmp_path)
    loaded = pinnpoint.load(tmp_path)
    assert loaded == result and np.flatnonzero(loaded.tables()["observations"]["outlier"]).tolist() == [7]
    page = render(loaded)
    assert "<h3>Outliers</h3>" in page and "-999" in page and 'alt="Profile of k"' in page


def test_a_named_model_keeps_an_outlier_but_names_it_and_allows_for_it():
    result = fit(changed(0, 1000), noise="separate")
    assert result.observations["used"] == 60 and result.parameters["k"].value > 1
    assert [(own.observed, own.left_out) for own in result.outliers] == [(1000, False)]
    assert result.parameters["k"].interval[0] < 0.3


def test_a_named_model_keeps_its_standard_errors_and_widens_its_intervals():
    keys, _ = drawn("ar-0.8", "decay", 0)
    result = pinnpoint.fit(**keys, noise="separate")
    found = result.parameters["k"]
    assert result.noise_model == {"u": "Gaussian"} and np.ptp(found.interval) > 2 * 4 * found.stderr
    assert any("correlated" in warning for warning in result.warnings)


@pytest.mark.parametrize("length", [2, 3, 8])
def test_a_run_of_misses_is_never_dropped_or_called_noise(length):
    rows = slice(15, 15 + length)
    result = fit(changed(rows, CLEAN[rows] + 20))
    assert (result.status, result.outliers, result.noise_model) == ("approximate", [], {"u": "Gaussian"})
    assert "t = 2.54" in result.message


@pytest.mark.parametrize("points", [20, 120, 500])
@pytest.mark.parametrize("noise", [0, 0.01, 0.04])
def test_a_wrong_equation_is_not_excused_as_correlated_noise(points, noise):
    times = np.linspace(0, 10, points)
    data = {"t": times, "u": np.random.default_rng(points).normal(1 / (1 + times), noise / (3 if points < 50 else 1))}
    result = pinnpoint.fit(DECAY, data)
    assert result.status == "approximate" and result.noise_model == {"u": "Gaussian"}
    assert result.parameters["k"].value == pinnpoint.fit(DECAY, data, noise="separate").parameters["k"].value


def test_a_difference_between_doses_is_not_excused_as_a_gain():
    doses = np.repeat([1.0, 3, 9], len(T))
    values = np.random.default_rng(0).normal(doses**0.95 * np.exp(-0.3 * np.tile(T, 3)), 0.02)
    data = {"t": np.tile(T, 3), "dose": doses, "u": values}
    assert pinnpoint.fit(DECAY, data, conditions="u(t=0) = f*dose", experiments="dose").status == "approximate"


def test_a_first_point_far_above_the_rest_may_be_real():
    times = np.array([0, 0.25, 0.5, 1, 2, 4, 6, 8, 12, 16, 24])
    result = pinnpoint.fit(DECAY, {"t": times, "u": np.random.default_rng(0).normal(100 * np.exp(-14 * times), 0.5)})
    assert result.outliers == [] and result.parameters["k"].value == pytest.approx(14, rel=0.1)


def test_exact_zeros_before_a_dose_are_not_taken_for_a_floor():
    course = np.where(T > 2, 10 * (1 - np.exp(-0.5 * (T - 2))), 0)
    values = np.where(T > 2, np.random.default_rng(0).normal(course, 0.05), 0)
    result = pinnpoint.fit("u_t = q*step(t - 2) - k*u", {"t": T, "u": values}, conditions="u(t=0) = 0")
    assert "censored" not in result.noise_model["u"] and result.outliers == []


def test_noise_that_is_clipped_at_zero_is_censored():
    values = np.maximum(np.random.default_rng(0).normal(20 * np.exp(-T), 1), 0)
    result = pinnpoint.fit("u_t = b - k*u", {"t": T, "u": values})
    assert f"{np.sum(values == 0)} censored" in result.noise_model["u"] and holds(result.parameters["b"], 0)
    assert result.noise["u"] == pytest.approx(1, rel=0.2)


@pytest.mark.parametrize("layout", ["columns", "stacked", "interleaved"])
def test_replicates_are_found_in_any_layout(layout):
    rng = np.random.default_rng(0)
    wells = rng.normal(np.outer([0.96, 1.0, 1.03], 100 * np.exp(-0.3 * T)), 1)
    data, keys = {
        "columns": ({"t": T, "a": wells[0], "b": wells[1], "c": wells[2]}, {"columns": {"u": [*"abc"]}}),
        "stacked": ({"t": np.tile(T, 3), "u": wells.ravel()}, {}),
        "interleaved": ({"t": np.repeat(T, 3), "u": wells.T.ravel()}, {}),
    }[layout]
    result = pinnpoint.fit(DECAY, data, **keys)
    assert result.status == "ok" and result.parameters["u(t=0)"].stderr == pytest.approx(2.03, rel=0.25)


def test_rows_sorted_by_their_values_make_no_replicates():
    values = np.random.default_rng(0).normal(100 * np.exp(-0.3 * np.tile(T, 3)), 1)
    order = np.argsort(values)
    assert pinnpoint.fit(DECAY, {"t": np.tile(T, 3)[order], "u": values[order]}).noise_model == {"u": "Gaussian"}


def test_each_experiment_may_have_a_level_of_its_own():
    levels = np.repeat([0.2, 5.0], len(T))
    data = {
        "t": np.tile(T, 2),
        "run": levels,
        "u": np.random.default_rng(0).normal(100 * np.exp(-0.3 * np.tile(T, 2)), levels),
    }
    found, told = (
        pinnpoint.fit(DECAY, data | {"sd": levels}, experiments="run", noise=n) for n in ("auto", {"u": "sd"})
    )
    assert found.status == "ok" and found.parameters["k"].stderr == pytest.approx(told.parameters["k"].stderr, rel=0.2)


def test_stated_errors_are_checked_against_the_residuals():
    small, right, large = (fit(CLEAN, noise={"u": level}) for level in (0.3, 1.0, 5.0))
    assert small.status == "approximate" and right.status == large.status == "ok"
    assert small.parameters["k"].interval == pytest.approx(right.parameters["k"].interval, rel=2e-3)
    assert right.warnings == [] and "times its stated errors" in large.warnings[0]


def field():
    t, x = np.linspace(0, 3, 150), np.linspace(0, 60, 600)
    origin = x - t[:, None] / 2
    start = 0.3 * np.sin(origin / 2) + 0.25 * np.sin(0.83 * origin + 1)
    growth = np.exp(t)[:, None]
    return t, x, start * growth / np.sqrt(1 + start**2 * (growth**2 - 1))  # u_t + u_x/2 = u - u^3


@pytest.mark.parametrize("kind", ["proportional", "hot pixels", "a pixel that is always hot"])
def test_the_weak_form_allows_for_uneven_noise_and_hot_pixels(kind):
    rng = np.random.default_rng(0)
    t, x, u = field()
    data = {"t": t, "x": x}
    if kind == "a pixel that is always hot":
        data = {"t": t[::3], "x": x[:40], "y": x[:40]}
        u = np.repeat(u[::3, :40, None], 40, axis=2)
    is_hot = rng.random(u.shape[1:] if "y" in data else u.shape) < (0 if kind == "proportional" else 2e-3)
    u = u * rng.normal(1, 0.2, u.shape) if kind == "proportional" else np.where(is_hot, 9, rng.normal(u, 0.02))
    flow = "(u_x + u_y)/2" if "y" in data else "u_x/2"
    result = pinnpoint.fit(f"u_t + {flow} = a*u - b*u^3", data | {"u": u}, axes=[*data], method="weak")
    assert result.status == "ok" and len(result.outliers) == np.count_nonzero(u == 9)
    assert all(abs(found.value - 1) < 3 * found.stderr < 0.06 for found in result.parameters.values())
    assert ("proportional" in result.noise_model["u"]) == (kind == "proportional")


def test_networks_allow_for_uneven_noise_and_outliers():
    rng = np.random.default_rng(0)
    t, x = rng.uniform(0, 1, (2, 600))
    u = (np.exp(-0.2 * np.pi**2 * t) * np.sin(np.pi * x)) * rng.normal(1, 0.05, 600)
    u[:3] = 50, -999, u[2] + 0.7
    result = pinnpoint.fit("u_t = D*u_xx", {"t": t, "x": x, "u": u})
    assert result.method == "xpinn" and result.status == "ok" and holds(result.parameters["D"], 0.2)
    assert result.noise_model["u"].endswith("the signal, 3 left out")


def test_a_ceiling_is_found_beside_a_typo_and_stated_limits():
    values = np.minimum(changed(30, 400), np.where(np.arange(60) == 30, 400, 80)).astype(object)
    values[CLEAN < 7] = "<7"
    result = fit(values)
    assert [own.observed for own in result.outliers] == [400] and holds(result.parameters["k"], 0.3)
    assert f"{np.sum(CLEAN < 7) + np.sum(CLEAN > 80)} censored" in result.noise_model["u"]


def test_a_stand_in_is_not_kept_because_its_neighbour_is_also_far_out():
    result = fit(changed([29, 30], [-999, CLEAN[30] - 6]))
    assert -999 in [own.observed for own in result.outliers] and result.status == "ok"


def test_a_noisier_run_is_no_run_of_misses():
    levels = np.repeat([0.05, 0.05, 3.0], len(T))
    values = np.random.default_rng(0).normal(100 * np.exp(-0.3 * np.tile(T, 3)), levels)
    data = {"t": np.tile(T, 3), "run": np.repeat([1, 2, 3], len(T)), "u": values}
    result = pinnpoint.fit(DECAY, data, experiments="run", noise="shared")
    assert result.status == "ok" and result.outliers == []


def test_a_typo_among_few_rows_is_found_although_it_bends_the_fit():
    keys, _ = drawn("clean", "epidemic", 13, points=15)
    keys["data"]["well 0"][2] *= 10
    result = pinnpoint.fit(**keys)
    assert [own.t for own in result.outliers] == [keys["data"]["t"][2]] and holds(result.parameters["beta"], 0.5)
