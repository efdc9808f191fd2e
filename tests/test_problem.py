"""Problem files and keywords, read against data. Nothing here trains."""

import re
from contextlib import suppress

import numpy as np
import pytest

import pinnpoint
from pinnpoint.api.fitting import prepare
from pinnpoint.errors import InputError

T = np.arange(6.0)
DECAY = {"t": T, "u": 2 * np.exp(-0.3 * T)}
FIELD = {"t": T, "x": np.arange(4) / 4, "u": np.outer(np.exp(-T), [0, 1, 0, -1])}
ODE, HEAT = "u_t = -k*u", "u_t = D*u_xx"


def problem(equations, data, **keys):
    return prepare(equations, data, **keys).groups[0][1]


def refusal(cause):
    return pytest.raises(InputError, match=re.escape(cause))


def test_reading_names_each_role():
    data = {"day": T, "in_bed": T + 1, "heat": T**2, "N": T}
    study = prepare(
        ["S_t = -beta*S*I/N", "I_t = beta*S*I/N - heat*I", "cases = rho*I"],
        data,
        conditions=["S(t=0) = N - I(t=0)"],
        parameters={"N": 763, "rho": {"min": 0, "max": 1}},
        columns={"t": "day", "cases": 2},
    )
    assert study.reading == {
        "equations": ["S_t = -beta*S*I/N", "I_t = beta*S*I/N - heat*I", "cases = rho*I"],
        "conditions": ["S(t=0) = N - I(t=0)"],
        "inside": [],
        "coordinates": {"t": "day"},
        "states": ["S", "I"],
        "measured": {"cases": ["in_bed"]},
        "inputs": {"heat": "heat"},
        "fixed": {"N": 763},
        "parameters": ["beta", "rho", "I(t=0)"],
        "functions": {},
        "notes": [],
    }
    assert study.groups[0][1].experiments[0].profiles["heat"].at(np.array([[1.5]])) == [2.5]


@pytest.mark.parametrize(
    ("conditions", "unknown"),
    [
        ([], ["u(t=0)", "v(t=0)"]),
        (["u(t=-1) = 3"], ["v(t=-1)"]),
        (["u(t=0) + v(t=0) = 9", "v(t=0) = 5"], []),
    ],
)
def test_unstated_initial_values_are_unknowns(conditions, unknown):
    assert prepare([ODE, "v_t = u"], DECAY, conditions=conditions).reading["parameters"] == ["k", *unknown]


def test_case_matches_only_unclaimed_columns():
    reading = prepare("n_t = -k*n*T", {"Time": T, "N": T, "T": T}).reading
    assert (reading["coordinates"], reading["measured"], reading["inputs"]) == ({"t": "Time"}, {"n": ["N"]}, {"T": "T"})
    field = {"t": T, "x": FIELD["x"], "y": FIELD["u"]}
    assert list(prepare("u_t = D*lap(u)", field, columns={"u": "y"}).reading["coordinates"]) == ["t", "x"]


@pytest.mark.parametrize(
    ("equations", "data", "warning"),
    [
        ("u_t = -k_1*u + k1", DECAY, "differs from 'k_1'"),
        ("u_t = -\N{MICRO SIGN}*u + \N{GREEK SMALL LETTER MU}", DECAY, "spell them alike"),
        ("u_t = -k*U", DECAY, "differs from 'u'"),
        ("u_t = -dose*u", DECAY | {"Dose": T}, "the column 'Dose'"),
        ("u_t = sin(Pi*t)", DECAY, "differs from 'pi'"),
        ("u_t = D*uxx", DECAY, "looks like a derivative"),
        (["u_t = -k*uv", "v_t = u"], DECAY, "the product u*v"),
        ([ODE, "cases = a*u"], DECAY | {"Cases": T}, "'cases' is taken as not measured"),
        (ODE, {"t": [0, 0, 1, 1], "x": [0, 1, 0, 1], "u": [4, 3, 2, 1]}, "does not use the column 'x'"),
    ],
)
def test_likely_slips_are_warned_of(equations, data, warning):
    assert warning in " ".join(prepare(equations, data).warnings)


def test_rows_without_a_label_are_counted_and_left_out():
    data = DECAY | {"run": ["a", "a", "", "b", "b", "NA"]}
    study = prepare(ODE, data, each="run")
    assert [label for label, _ in study.groups] == [{"run": "a"}, {"run": "b"}]
    assert study.warnings == ("2 rows have no value of 'run' and were left out.",)
    assert [e.start for e in problem(ODE, data, experiments="run").experiments] == [0, 3]


def test_data_outside_the_domain_are_counted_and_not_judged():
    found = problem(ODE, {"t": T, "u": T}, domain={"t": (1, 5)}, noise="relative")
    assert (found.given, found.experiments[0].series[0].values.tolist()) == (6, [1, 2, 3, 4, 5])
    assert found.warnings == ("1 observations lie outside [domain] and were left out.",)


def test_sensors_and_normals():
    found = problem(
        [HEAT, "a = u(x=0.2)", "b = u(x=0.7)"],
        {"t": T, "a": T, "b": T},
        conditions="u_n(boundary) = 1",
        domain={"x": [0, 1]},
    )
    (experiment,) = found.experiments
    assert [series.points[0].tolist() for series in experiment.series] == [[0, 0.2], [0, 0.7]]
    faces = [(face.low[1], str(expression)) for expression, face, _ in experiment.conditions(found.model)]
    assert faces == [(0, "-u|x - 1.0"), (1, "u|x - 1.0")]


PERIOD = {"domain": {"x": [0, 1]}}


@pytest.mark.parametrize(
    ("equations", "data", "keys", "cause"),
    [
        (ODE, DECAY, {"parameters": {"kk": 1}}, "lists 'kk', which no equation uses. Did you mean 'k'?"),
        (ODE, DECAY, {"parameters": {"k": {"min": 2, "max": 1}}}, "min (2) must be below max (1)"),
        (ODE, DECAY, {"parameters": {"k": {"mni": 2}}}, "in [parameters.k]. Did you mean 'min'?"),
        (ODE, DECAY, {"parameters": {"k": "1"}}, "parameters.k: Expected a number or a table, got text"),
        (ODE, DECAY, {"parameters": {"k": {"each": True}}}, "data.experiments names no column"),
        (ODE, DECAY, {"parameters": {"k": {"prior": "gamma(1, 2)"}}}, 'write the prior as "normal(mean, sd)"'),
        (ODE, DECAY, {"parameters": {"k": {"prior": "lognormal(0, 1)"}}}, "must be above 0"),
        (ODE, DECAY, {"noise": {"u": "poison"}}, "Did you mean 'poisson'?"),
        (ODE, DECAY, {"noise": {"u": -0.1}}, "must be a finite number above 0"),
        (ODE, DECAY, {"noise": "poisson"}, "is for counts, but u is negative or not a whole number"),
        (ODE, {"t": [0, 1, 2], "u": ["3", "<LOQ", "1"]}, {}, "does not state its limit"),
        ("u_t = -k*q", {"t": [0, 1, 2], "u": [3, 2, 1], "q": ["1", "<1", "1"]}, {}, "Only a measurement can be"),
        (ODE, DECAY, {"colums": {}}, "Did you mean 'columns'?"),
        (ODE, DECAY, {"columns": {"w": "u"}}, "data.columns lists 'w'"),
        (ODE, DECAY, {"columns": {"t": 1.5}}, "data.columns.t: Expected"),
        (ODE, DECAY, {"columns": {"t": "t", "u": "t"}}, "as the coordinate t and again as a measurement of u"),
        (ODE, DECAY, {"columns": {"u": ["u", "u"]}}, "again as a measurement of u"),
        (ODE, {"k": T, "u": T}, {"columns": {"t": "k"}}, "as the coordinate t and again as the input k"),
        (ODE, DECAY, {"each": "t"}, "again as a label in data.each"),
        (ODE, DECAY, {"noise": {"u": "u"}}, "again as the standard deviation"),
        (ODE, DECAY | {"run": [""] * 6}, {"each": "run"}, "No row has a value of 'run'"),
        (ODE, {"t": T, "u": T}, {"noise": "relative"}, "u is zero or less in row 1."),
        (ODE, DECAY, {"domain": {"t": [0]}}, "domain.t: Expected a list of length 2"),
        (ODE, DECAY, {"domain": {"inside": ["t > 0"]}}, "a domain of one coordinate"),
        (ODE, None, {}, "No data are named"),
        ("x_t = a*y", {"t": T, "x": T, "y": T**2}, {}, "y is read as a coordinate"),
        (ODE, {"t": T + 1900, "u": T}, {"conditions": "u(t=0) = 1"}, "t = [0, 1905] under [domain]"),
        (ODE, DECAY, {"conditions": "u(t=-1) = 1", "domain": {"t": [0, 5]}}, "outside the domain"),
        (ODE, DECAY, {"conditions": ["u(t=0) = 1", "u(0) = 2"]}, "both set u at the same place"),
        (HEAT, FIELD, {"conditions": ["u(boundary) = 0", "u(x=0) = 1"]}, "both set u at"),
        (HEAT, FIELD, {"conditions": ["u_n(x=0) = 0", "u_x(x=0) = 1"]}, "both set u_x at"),
        (HEAT, FIELD, {"conditions": "u_n(x=0.5) = 0"}, "no outward normal"),
        (HEAT, FIELD, {"conditions": "u(t=0.5) = data"}, "The nearest are at t = 0"),
        (HEAT, FIELD, {"conditions": "periodic(x)"}, "x = [0, 1]"),
        (HEAT, FIELD, {"conditions": ["periodic(x)", "u(x=0) = 0"], **PERIOD}, "periodic(x) has no ends"),
        ([HEAT, "a = u(x=1)"], {"t": T, "a": T}, {"conditions": "u(boundary) = 0"}, "Sensors do not show"),
        (ODE, DECAY, {"method": "xpin"}, "Did you mean 'xpinn'?"),
        (ODE, DECAY, {"patches": 4}, 'Set method to "fbpinn" or "xpinn"'),
        (ODE, DECAY, {"layers": [8]}, 'training.layers does not apply to method "auto"'),
        (ODE, DECAY, {"physics_weight": 1}, "training.physics_weight does not apply"),
        (ODE, DECAY, {"conditions": "hard"}, "training.conditions does not apply"),
        (ODE, DECAY, {"method": "pinn", "patches": 4}, 'does not apply to method "pinn"'),
        (ODE, DECAY, {"method": "xpinn", "overlap": 2}, 'Set method to "fbpinn"'),
        (ODE, DECAY, {"method": "xpinn", "patches": 5000}, "training.patches: Expected a whole number <= 256"),
        (HEAT, FIELD, {"method": "xpinn", "patches": {"t": 50, "x": 50}}, "2,500 patches"),
        (HEAT, FIELD, {"method": "xpinn", "patches": {"y": 2}}, "training.patches lists 'y'"),
        (ODE, DECAY, {"method": "pinn", "layers": [64] * 8}, "28,672 weights"),
    ],
)
def test_mistakes_name_their_cause(equations, data, keys, cause):
    with refusal(cause):
        prepare(equations, data, **keys)


@pytest.mark.parametrize(
    "wrong", [True, -1, 10**400, float("nan"), "", "?", [], [[]], [None], {"a": {"b": []}}, {1: 2}]
)
def test_no_value_of_any_key_escapes_as_another_error(wrong):
    tables = "conditions parameters domain functions training columns where noise each experiments axes patches layers"
    trials = [{key: wrong} for key in tables.split()]
    trials += [{"parameters": {"k": wrong}}, {"parameters": {"k": {"guess": wrong}}}, {"domain": {"t": wrong}}]
    trials += [{"columns": {"u": wrong}}, {"noise": {"u": wrong}}, {"functions": {"F": wrong}}, {"where": {"t": wrong}}]
    for keys in trials:
        with suppress(InputError):
            assert problem(ODE, DECAY, **keys).model.states == ("u",)
    for arguments in ((wrong, DECAY), (ODE, wrong)):
        with pytest.raises(InputError):
            prepare(*arguments)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "d.csv").write_text("day,a,b\n0,4,8\n1,2,4\n2,1,2\n")
    (tmp_path / "p.toml").write_text(
        'equations = ["u_t = -k*u + c"]\nconditions = ["u(t=0) = data"]\n'
        "[parameters]\nc = 0\nk = { min = 0 }\n"
        '[data]\nfile = "d.csv"\ncolumns = { t = "day", u = "a" }\n'
    )
    return tmp_path / "p.toml"


def test_keywords_override_a_file_entry_by_entry(path):
    keys = {"method": "xpinn", "training": {"layers": (4, np.int64(4))}, "conditions": "hard", "domain": None}
    found = problem(str(path), {"noise": "shared"}, columns={"u": "b"}, parameters={"k": {"max": 2}}, **keys)
    assert found.experiments[0].series[0].values.tolist() == [8, 4, 2]
    assert [(p.name, p.lower, p.upper) for p in found.model.parameters] == [("k", 0, 2)]
    assert (found.noise["u"].name, found.model.fixed, len(found.model.conditions)) == ("shared", {"c": 0}, 1)
    assert (found.training.method, found.training.layers, found.training.conditions) == ("xpinn", [4, 4], "hard")


def test_fit_takes_a_file_with_other_data(path):
    result = pinnpoint.fit(path, {"day": T, "a": DECAY["u"]})
    assert result.parameters["k"].value == pytest.approx(0.3, rel=1e-6)
    assert result.equations == ["u_t = -0.3*u + 0"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("equations = [", "not valid TOML"),
        ("equations = " + "9" * 5000, "not valid TOML"),
        ("equations = " + "[" * 5000, "not valid TOML"),
        ("equations = 3", "equations: Expected text or a list, got a whole number"),
        ("[data]\nfile = 'd.csv'", "The problem needs 'equations'"),
        ("equation = 'u_t = u'", "Did you mean 'equations'?"),
        ("equations = 'u_t = u'\ndata = 'd.csv'", "data is a table"),
        ("equations = 'u_t = u'\nmethod = 'pinn'", "It belongs under [training]"),
        ("equations = 'u_t = u'\n[training]\nconditions = ['u(0) = 1']", "belong above the first [table]"),
    ],
    ids=range(9),
)
def test_bad_files(path, text, cause):
    path.write_text(text)
    with refusal(cause):
        prepare(path)
