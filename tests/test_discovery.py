import json

import numpy as np
import pytest
import sympy as sp
from helpers import heat, noisy, simulate

import pinnpoint
from pinnpoint.formulas import evolution

TIMES = np.linspace(0, 6, 200)
u, x, y = sp.symbols("u x y")


def measured(rate, start, share=0.005):
    return {"t": TIMES, "u": noisy(simulate(lambda t, v: rate(v), [start], TIMES)[0], share)}


def terms_of(function):
    return {term: float(value) for term, value in sp.sympify(function.formula).as_coefficients_dict().items()}


def constants_of(function):
    return {name: found.value for name, found in function.constants.items()}


SATURATING = measured(lambda v: -1.2 * v / (0.4 + v), 5)


@pytest.mark.parametrize("keys", [{}, {"method": "fbpinn"}, {"method": "xpinn", "raw": True}], ids=str)
def test_a_rate_law_comes_with_its_inner_constant_and_intervals(keys):
    result = pinnpoint.fit(["u_t = -F(u)"], SATURATING, **keys)
    function = result.functions["F"]
    assert (result.status, result.method) == ("ok", keys["method"] if keys.get("raw") else "shooting")
    assert list(function.constants) == ["F[u/(K + u)]", "F[K]"]
    for found, truth in zip(function.constants.values(), (1.2, 0.4), strict=True):
        assert abs(found.value - truth) < 4 * found.stderr < 0.1 * truth
    assert float(sp.sympify(function.formula).subs(u, 2)) == pytest.approx(float(function.sympy.subs(u, 2)), rel=1e-6)
    assert function.latex.startswith(r"\frac{")
    assert function.range["u"][1] == pytest.approx(5, rel=0.02)
    band = function.predict(u=[2.0], band=True)
    assert band["F"] == pytest.approx(1, rel=0.01)
    assert 0 < band["F_high"] - band["F_low"] < 0.02
    scores = [rival.score for rival in function.alternatives]
    assert scores == sorted(scores) != []
    json.dumps(result.to_dict(), allow_nan=False)


def test_whole_right_hand_sides():
    times = np.linspace(0, 20, 200)
    prey, hunters = simulate(lambda t, v: [v[0] * (1.1 - 0.4 * v[1]), v[1] * (0.1 * v[0] - 0.4)], [10, 3], times)
    data = {"t": times, "x": noisy(prey, 0.01), "y": noisy(hunters, 0.01, seed=1)}
    functions = pinnpoint.fit(["x_t = F(x, y)", "y_t = G(x, y)"], data).functions
    assert terms_of(functions["F"]) == pytest.approx({x: 1.1, x * y: -0.4}, rel=0.01)
    assert terms_of(functions["G"]) == pytest.approx({y: -0.4, x * y: 0.1}, rel=0.01)


def test_one_function_in_two_equations_with_a_hidden_state():
    product = simulate(lambda t, v: [-0.5 * v[0] ** 2, 0.5 * v[0] ** 2 - 0.3 * v[1]], [3, 0], TIMES)[1]
    result = pinnpoint.fit(
        ["s_t = -R(s)", "p_t = R(s) - 0.3*p"], {"t": TIMES, "p": product}, conditions=["s(t=0) = 3", "p(t=0) = 0"]
    )
    assert constants_of(result.functions["R"]) == pytest.approx({"R[s^2]": 0.5}, rel=1e-4)


def test_a_function_of_time():
    level = simulate(lambda t, v: -(0.2 + 0.1 * t) * v, [2], TIMES)[0]
    function = pinnpoint.fit(["u_t = -k(t)*u"], {"t": TIMES, "u": level}).functions["k"]
    assert constants_of(function) == pytest.approx({"k[1]": 0.2, "k[t]": 0.1}, rel=1e-4)


def test_a_term_that_is_not_there_gives_zero():
    data = measured(lambda v: -0.5 * v, 3)
    result = pinnpoint.fit(["u_t = -0.5*u + F(u)"], data, conditions=["u(t=0) = 3"])
    assert (result.status, result.functions["F"].formula) == ("ok", "0")


def test_a_parameter_that_the_function_could_mimic_is_not_determined():
    result = pinnpoint.fit(["u_t = -k*u + F(u)"], measured(lambda v: -0.5 * v - 0.2 * v**3, 3))
    assert result.status == "undetermined"
    assert "k cannot be separated from the term F[u]" in result.message
    assert not result.parameters["k"].identifiable


def test_a_factor_of_the_function_is_determined_only_in_a_product():
    result = pinnpoint.fit(["u_t = -k*F(u)"], measured(lambda v: -0.2 * v**2, 3))
    assert result.status == "undetermined"
    assert [found.value for found in result.combinations.values()] == pytest.approx([0.2], rel=0.01)


def test_own_terms_are_the_only_ones_tried():
    settings = {"F": {"terms": ["u", "u^2", "atan(u/L)"]}}
    result = pinnpoint.fit(["u_t = -F(u)"], measured(lambda v: -0.8 * np.arctan(v / 0.5), 5), functions=settings)
    found = constants_of(result.functions["F"])
    assert list(found) == ["F[atan(u/L)]", "F[L]"]
    assert np.abs(list(found.values())) == pytest.approx([0.8, 0.5], rel=0.05)


def test_operators_and_degree_confine_the_search():
    settings = {"F": {"operators": ["+", "*"], "degree": 3}}
    function = pinnpoint.fit(["u_t = -F(u)"], measured(lambda v: -np.sin(v), 2, 0.02), functions=settings).functions[
        "F"
    ]
    assert sp.degree(sp.sympify(function.formula), u) in (2, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"operators": ["expo"]}, "Did you mean 'exp'"), ({"terms": ["u +"]}, "term 1"), ({"terms": ["G(u)"]}, "unknown")],
)
def test_bad_search_settings_are_refused(settings, message):
    with pytest.raises(pinnpoint.InputError, match=message):
        pinnpoint.fit(["u_t = F(u)"], SATURATING, functions={"F": settings})


@pytest.mark.skipif(not evolution.is_available(), reason="pyoperon has no wheel for this platform")
def test_the_open_ended_search_finds_a_form_that_no_list_holds():
    def truth(v):
        return 1.5 * np.exp(-np.cos(1.2 * v))

    function = pinnpoint.fit(["u_t = F(u)"], measured(truth, 0, 0.001)).functions["F"]
    beyond = np.linspace(-5, 15, 50)
    assert function.predict(u=beyond)["F"] == pytest.approx(truth(beyond), rel=0.03)


def test_a_function_with_no_short_formula_comes_as_a_curve(monkeypatch):
    def zigzag(v):
        return np.interp(v, [0, 1, 2, 3.5, 4, 6, 9], [0.6, 2, 0.7, 0.8, 2.2, 0.9, 1.5])

    monkeypatch.setattr(evolution, "is_available", lambda: False)
    result = pinnpoint.fit(["u_t = F(u)"], measured(zigzag, 0, 0.001), functions={"F": {"terms": ["1", "u"]}})
    function, curve = result.functions["F"], result.to_dict()["functions"]["F"]["curve"]
    assert function.formula is None
    assert any("given as a curve" in warning for warning in result.warnings)
    assert np.median(np.abs(np.array(curve["F"]) - zigzag(curve["u"]))) < 0.05
    assert np.all(np.less(curve["F_low"], curve["F_high"]))


def test_a_reaction_term_of_a_pde():
    data = heat(500)
    # If w solves the heat equation, then exp(w) solves this one.
    result = pinnpoint.fit(["u_t = 0.3*u_xx - 0.3*u_x^2/u + F(u)"], data | {"u": np.exp(heat(500, loss=0.4)["u"])})
    assert constants_of(result.functions["F"]) == pytest.approx({"F[u*log(u)]": -0.4}, rel=0.01)


def test_a_whole_right_hand_side_of_a_pde():
    t, position = np.random.default_rng(0).uniform([0, -3], [2, 3], (1500, 2)).T
    waves = [np.exp(-c * position / 0.6 + c**2 * t / 1.2) for c in (-1.0, 0.3, 1.2)]
    field = sum(c * wave for c, wave in zip((-1.0, 0.3, 1.2), waves, strict=True)) / sum(waves)  # by Cole and Hopf
    result = pinnpoint.fit(["u_t = F(u, u_x, u_xx)"], {"t": t, "x": position, "u": field})
    assert constants_of(result.functions["F"]) == pytest.approx({"F[u_xx]": 0.3, "F[u*u_x]": -1}, rel=0.01)
