"""Named noise models, censoring, priors and intervals, against SciPy's own likelihoods."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import pinnpoint
from pinnpoint import InputError
from pinnpoint.data.observations import Series
from pinnpoint.noise.censoring import series_miss
from pinnpoint.noise.counts import NegativeBinomial, Poisson
from pinnpoint.noise.relative import Relative
from pinnpoint.noise.structure import Correlation, Growth, Sharing, Structure, whitening_of

T = np.linspace(0, 5, 40)
DECAY = "u_t = -k*u"


def decay(k=0.7, start=100.0):
    return start * np.exp(-k * T)


def noisy(level=2.0, seed=0):
    return np.random.default_rng(seed).normal(decay(), level)


def optimum(log_likelihood, *start):
    found = optimize.minimize(
        lambda x: -log_likelihood(*np.exp(x)).sum(),
        np.log(start),
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-10},
    )
    return np.exp(found.x), -found.fun


def values(result):
    return [result.parameters["k"].value, result.parameters["u(t=0)"].value]


def counts(seed=0, size=None):
    rng = np.random.default_rng(seed)
    return rng.poisson(decay(start=40)) if size is None else rng.negative_binomial(size, size / (size + decay()))


LAWS = {
    "separate": (noisy(), lambda y, m, s: stats.norm.logpdf(y, m, s), [2]),
    "relative": (
        decay() * np.random.default_rng(0).lognormal(0, 0.1, 40),
        lambda y, m, s: stats.lognorm.logpdf(y, s, scale=m),
        [0.1],
    ),
    2.5: (noisy(), lambda y, m: stats.norm.logpdf(y, m, 2.5), []),
    "poisson": (counts(), stats.poisson.logpmf, []),
    "negative-binomial": (counts(size=6), lambda y, m, r: stats.nbinom.logpmf(y, r, r / (r + m)), [6]),
}


@pytest.mark.parametrize("noise", LAWS)
def test_a_named_model_gives_the_maximum_of_its_likelihood(noise):
    data, law, extra = LAWS[noise]
    best, height = optimum(lambda k, start, *rest: law(data, decay(k, start), *rest), 0.7, 100, *extra)
    result = pinnpoint.fit(DECAY, {"t": T, "u": data}, noise={"u": noise})
    assert result.status == "ok" and values(result) == pytest.approx(best[:2], rel=2e-4)
    assert result.log_likelihood == pytest.approx(height, abs=1e-3)
    assert result.aic == pytest.approx(2 * len(best) - 2 * height, abs=2e-3)
    assert result.bic == pytest.approx(len(best) * np.log(40) - 2 * height, abs=2e-3)


@pytest.mark.parametrize("noise", ["poisson", "negative-binomial"])
def test_networks_reach_the_same_optimum_for_counts(noise):
    exact, raw = (pinnpoint.fit(DECAY, {"t": T, "u": LAWS[noise][0]}, noise=noise, raw=raw) for raw in (False, True))
    assert raw.method == "fbpinn" and values(raw) == pytest.approx(values(exact), rel=5e-3)
    assert raw.log_likelihood is None


def test_the_interval_of_counts_follows_the_profile():
    data = np.random.default_rng(1).poisson(decay(start=3))
    result = pinnpoint.fit(DECAY, {"t": T, "u": data}, noise="poisson")
    for end in result.parameters["k"].interval:
        _, height = optimum(lambda start, end=end: stats.poisson.logpmf(data, decay(end, start)), 3)
        assert 2 * (result.log_likelihood - height) == pytest.approx(3.84, rel=0.06)


def test_each_quantity_has_its_own_model_and_a_column_outranks_one():
    data = {"t": T, "u": counts(), "w": 2 * noisy(), "poisson": np.full(40, 9.0)}
    equations = [DECAY, "w_t = -k*w"]
    result = pinnpoint.fit(equations, data | {"u": counts()}, noise={"u": "negative-binomial", "w": "poisson"})
    assert result.noise_model["u"].startswith("negative binomial") and result.noise["w"] == pytest.approx(9)


@pytest.mark.parametrize("raw", [False, True])
def test_censored_cells_count_by_their_chance(tmp_path, raw):
    data = noisy(4)
    cells = ["<12" if y < 12 else "> 80" if y > 80 else repr(y) for y in data.tolist()]
    (tmp_path / "u.csv").write_text("t,u\n" + "".join(f"{t},{cell}\n" for t, cell in zip(T, cells, strict=True)))

    def law(k, start, level):
        own = stats.norm(decay(k, start), level)
        return np.where(data < 12, own.logcdf(12), np.where(data > 80, own.logsf(80), own.logpdf(data)))

    best, height = optimum(law, 0.7, 100, 4)
    result = pinnpoint.fit(DECAY, tmp_path / "u.csv", raw=raw)
    assert [*values(result), result.noise["u"]] == pytest.approx(best, rel=2e-2 if raw else 1e-3)
    assert result.status == "ok" and (raw or result.log_likelihood == pytest.approx(height, abs=1e-3))
    assert set(result.tables()["observations"]["censored"]) == {"", "above", "below"}


def test_censored_counts_and_decimal_commas(tmp_path):
    data = counts()
    rows = (f"{t:.6f};{'<5' if y < 5 else y}\n".replace(".", ",") for t, y in zip(T, data, strict=True))
    (tmp_path / "u.csv").write_text("t;u\n" + "".join(rows))
    best, height = optimum(
        lambda k, s: np.where(data < 5, stats.poisson.logcdf(4, decay(k, s)), stats.poisson.logpmf(data, decay(k, s))),
        0.7,
        40,
    )
    result = pinnpoint.fit(DECAY, tmp_path / "u.csv", noise="poisson")
    assert values(result) == pytest.approx(best, rel=1e-3) and result.log_likelihood == pytest.approx(height, abs=1e-3)


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        ("normal(0.6, 0.02)", lambda k: stats.norm.logpdf(k, 0.6, 0.02)),
        ("lognormal(0.6, 0.03)", lambda k: stats.norm.logpdf(np.log(k / 0.6), 0, 0.03)),
    ],
)
def test_a_prior_moves_the_optimum_but_is_no_part_of_the_likelihood(prior, density):
    data = noisy(5)
    best, _ = optimum(lambda k, start: stats.norm.logpdf(data, decay(k, start), 5).sum() + density(k), 0.7, 100)
    result = pinnpoint.fit(DECAY, {"t": T, "u": data}, noise=5.0, parameters={"k": {"prior": prior}})
    assert values(result) == pytest.approx(best, rel=1e-4)
    assert result.log_likelihood == pytest.approx(stats.norm.logpdf(data, decay(*best), 5).sum(), abs=1e-2)


def test_a_prior_determines_what_the_data_cannot():
    result = pinnpoint.fit("u_t = -a*b*u", {"t": T, "u": noisy()}, parameters={"a": {"prior": "lognormal(2, 0.2)"}})
    assert result.status == "ok"
    assert result.parameters["a"].interval == pytest.approx(2 * np.exp([-0.405, 0.405]), rel=0.02)


def test_with_nothing_unknown_the_data_are_scored(tmp_path):
    data = noisy()
    result = pinnpoint.fit("u_t = -0.7*u", {"t": T, "u": data}, conditions="u(t=0) = 100", out=tmp_path)
    assert result.status == "ok" and result.parameters == {}
    assert result.rss == pytest.approx(np.sum((data - decay()) ** 2), rel=1e-5)
    assert result.log_likelihood == pytest.approx(stats.norm.logpdf(data, decay(), (result.rss / 40) ** 0.5).sum())
    assert "Residuals" in (tmp_path / "report.html").read_text(encoding="utf-8")
    wrong = pinnpoint.fit("u_t = -0.6*u", {"t": T, "u": data}, conditions="u(t=0) = 100")
    assert wrong.status == "approximate" and wrong.aic > result.aic + 20


def test_a_derived_constant_has_the_interval_that_it_would_have_as_a_parameter():
    data = {"t": T, "u": noisy(25)}
    derived = pinnpoint.fit([DECAY, "half_life = log(2)/k", "area = u0/k"], data, conditions="u(t=0) = u0")
    direct = pinnpoint.fit("u_t = -log(2)/half_life*u", data, conditions="u(t=0) = area*log(2)/half_life")
    for name in ("half_life", "area"):
        ours, theirs = derived.parameters[name], direct.parameters[name]
        assert [ours.value, ours.stderr] == pytest.approx([theirs.value, theirs.stderr], rel=1e-3)
        assert ours.interval == pytest.approx(theirs.interval, abs=0.25 * theirs.stderr) and ours.identifiable
    assert pinnpoint.solve(derived).status == "ok" and derived.equations[1].startswith("half_life =")


def test_a_derived_constant_may_be_known_where_its_parts_are_not():
    result = pinnpoint.fit(["u_t = -a*b*u", "rate = a*b", "ratio = a/b"], {"t": T, "u": noisy()})
    assert result.parameters["rate"].identifiable and result.parameters["rate"].value == pytest.approx(0.7, rel=0.03)
    assert not result.parameters["ratio"].identifiable and result.parameters["ratio"].stderr is None


def test_wide_open_constants_keep_the_true_optimum_and_get_one_end():
    data = noisy(2, seed=2)
    result = pinnpoint.fit("u_t = -V*u/(K + u)", {"t": T, "u": data})
    first_order = pinnpoint.fit(DECAY, {"t": T, "u": data})
    low, high = result.parameters["K"].interval
    assert result.status == "undetermined" and result.rss <= first_order.rss * (1 + 1e-4) and high is None
    held = pinnpoint.fit("u_t = -V*u/(K + u)", {"t": T, "u": data}, parameters={"K": low})
    assert (held.rss - result.rss) / result.noise["u"] ** 2 == pytest.approx(stats.t.ppf(0.975, 37) ** 2, rel=0.1)
    assert "only V/K is determined" in result.message
    for band in (result.predict(t=T, band=True), result.simulate(t=T, band=True)):
        leverage = ((band["u_high"] - band["u"]) / stats.t.ppf(0.975, 37) / result.noise["u"]) ** 2
        assert leverage.sum() == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("bounds", [{}, {"beta": {"min": 0, "max": 0.1}, "gamma": {"min": 0, "max": 0.5}}])
def test_early_growth_determines_only_its_rate(bounds):
    days = np.arange(12)
    result = pinnpoint.fit(
        ["S_t = -beta*S*I", "I_t = beta*S*I - gamma*I"],
        {"t": days, "I": np.random.default_rng(0).normal(40 * np.exp(0.4 * days), 20)},
        conditions=["S(0) = N - 40", "I(0) = 40"],
        parameters={"N": 1e9, **bounds},
    )
    assert result.status == "undetermined" and not result.parameters["beta"].identifiable
    assert "beta*N - gamma (the growth rate of I)" in result.message
    assert result.combinations["beta*N - gamma"].value == pytest.approx(0.4, rel=0.03)


@pytest.mark.parametrize(
    ("noise", "draw"),
    [
        ("auto", lambda rng, mean: rng.normal(mean, 2)),
        ("auto", lambda rng, mean: mean * rng.normal(1, 0.1, mean.shape)),
        ("relative", lambda rng, mean: mean * rng.lognormal(0, 0.2, mean.shape)),
        ("poisson", lambda rng, mean: rng.poisson(mean)),
        (3.0, lambda rng, mean: rng.normal(mean, 3)),
    ],
)
def test_a_prediction_band_holds_new_measurements_also_after_loading(tmp_path, noise, draw):
    rng = np.random.default_rng(0)
    times = np.linspace(0, 3, 400)
    mean = 100 * np.exp(-0.7 * times)
    result = pinnpoint.fit(DECAY, {"t": times, "u": draw(rng, mean)}, noise=noise, out=tmp_path)
    band = pinnpoint.load(tmp_path).predict(t=times, band="prediction")
    assert band["u_high"] == pytest.approx(result.predict(t=times, band="prediction")["u_high"])
    new = draw(rng, np.tile(mean, (50, 1)))
    for half in np.hsplit((band["u_low"] <= new) & (new <= band["u_high"]), 2):
        assert 0.92 < half.mean() < 0.975
    with pytest.raises(InputError, match='"prediction" for a new measurement'):
        result.predict(t=1, band="confidence")


@pytest.mark.parametrize(("keys", "number"), [({}, 1), ({"noise": "relative"}, 1), ({"noise": "poisson"}, 2)])
def test_only_a_result_that_format_1_cannot_hold_is_format_2(tmp_path, keys, number):
    result = pinnpoint.fit(DECAY, {"t": T, "u": np.round(noisy()) + 9 if keys else noisy()}, out=tmp_path, **keys)
    expected = 2 if result.status == "approximate" else number
    assert json.loads((tmp_path / "result.json").read_text())["versions"]["format"] == expected
    assert pinnpoint.load(tmp_path) == result


@pytest.mark.parametrize("noise", [Relative(), Poisson(), NegativeBinomial(dispersion=0.3)], ids=lambda n: n.name)
def test_each_residual_has_the_derivative_that_differences_give(noise):
    fitted = np.linspace(0.5, 12, 24)
    series = Series("u", fitted[:, None], np.tile([1.0, 4, 9], 8), censoring=np.tile([0, 0, -1, 1], 6))
    above, at, below = (series_miss(noise, series, fitted + step, np.ones(24)) for step in (1e-5, 0, -1e-5))
    assert at.derivative == pytest.approx((above.values - below.values) / 2e-5, rel=2e-3, abs=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.floats(0.05, 5), st.floats(0.01, 10), st.sampled_from(["gain", "offset"]))
def test_whitening_inverts_the_covariance(seed, memory, weight, kind):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, 5, 18))
    replicates = rng.integers(0, 3, 18)
    signal = rng.uniform(1, 3, 18)
    structure = Structure(Growth.over(signal, 1, 0.2), Correlation(0, memory, 0.3), Sharing(kind, weight, 3))
    sizes, loadings = structure.sizes(signal, 0), structure.loadings(signal)
    own = np.exp(-np.abs(times - times[:, None]) / memory) + np.outer(loadings / sizes, loadings / sizes)
    covariance = own * (replicates == replicates[:, None])
    whitening = whitening_of(structure, Series("u", times[:, None], signal, replicates=replicates), signal, 0)
    assert whitening(whitening(covariance).T) == pytest.approx(np.eye(18), abs=1e-6)
    assert whitening.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1], abs=1e-6)
    factor = np.vstack([whitening.own_factor(np.eye(18)), whitening.shared_factor(np.eye(18))])
    assert factor.T @ factor == pytest.approx(covariance)


def test_a_first_row_with_a_censored_cell_is_no_row_of_units(tmp_path):
    (tmp_path / "u.csv").write_text("t,u\nabout 0,>9\n1,5\n2,3\n3,1\n")
    with pytest.raises(InputError, match="line 2, column 't'"):
        pinnpoint.fit(DECAY, tmp_path / "u.csv")
