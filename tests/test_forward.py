"""Forward problems, against manufactured solutions."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy import cos, exp, pi, sin
from typer.testing import CliRunner

import pinnpoint
from pinnpoint.cli.app import app
from pinnpoint.errors import InputError
from pinnpoint.integrators import lines
from pinnpoint.methods.collocation.forward import coarse
from pinnpoint.problem.forward import assemble_forward
from pinnpoint.problem.spec import check

LINE, STRIP, SQUARE = {"x": [0, 1]}, {"t": [0, 1], "x": [0, 1]}, {"x": [-1, 1], "y": [-1, 1]}
HOLE, ELL = SQUARE | {"inside": "x^2 + y^2 > 0.09"}, SQUARE | {"inside": "x < 0 or y < 0"}
GROWTH = "u_t = u*(1 - u)", ["u(0) = 0.1"], {"t": [0, 8]}, lambda t: 1 / (1 + 9 * exp(-t))
COOLING = (
    "u_t = u_xx",
    ["u(t=0) = cos(x)", "u_n(x=0) = 0", "u_x(x=1) = -tan(1)*u"],
    STRIP,
    lambda t, x: exp(-t) * cos(x),
)


def assert_solves(equations, conditions, domain, exact, within, **keys):
    """The status is ok, and the error is within the estimate, which is within the limit."""
    solution = pinnpoint.solve(equations, conditions=conditions, domain=domain, **keys)
    points = solution.domain.sample(3000, np.random.default_rng(1)).T
    found, truth = solution.predict(**dict(zip(domain, points, strict=False)))["u"], exact(*points)
    assert solution.status == "ok"
    assert np.linalg.norm(found - truth) / np.linalg.norm(truth) <= solution.error <= within
    return solution


@pytest.mark.parametrize("method", ["pinn", "fbpinn", "xpinn"])
def test_each_method_solves_an_initial_value_problem(method):
    solution = assert_solves(*GROWTH, 1e-6, method=method)
    assert solution.method == method and (solution.training["patches"] == 1) == (method == "pinn")


def test_a_recipe_of_fixed_patches_and_hard_conditions_is_kept():
    training = {"method": "fbpinn", "patches": 3, "layers": [6, 6], "conditions": "hard", "tolerance": 1e-5}
    solution = assert_solves(*GROWTH, 1e-5, training=training)
    assert solution.training["patches"] == 3 and solution.predict(t=0)["u"] == pytest.approx(0.1, abs=1e-14)


@pytest.mark.parametrize(
    "problem",
    [
        (["u_t = v", "v_t = -1000*(v + u)"], ["u(0) = 1", "v(0) = 0"], {"t": [0, 1]}, None),
        ("0.01*u_xx + u_x = 0", ["u(x=0) = 0", "u(x=1) = 1"], LINE, lambda x: 1 - exp(-100 * x)),
        ("u_xx - u = -2*cos(x)", ["periodic(x)"], {"x": [0, 2 * pi]}, cos),
    ],
    ids=["stiff", "boundary layer", "periodic"],
)
def test_networks_solve_odes(problem):
    fast, slow = np.roots([1, 1000, 1000])
    exact = problem[3] or (lambda t: (fast * exp(slow * t) - slow * exp(fast * t)) / (fast - slow))
    assert_solves(*problem[:3], exact, 1e-5, raw=True, tolerance=1e-5)


def test_networks_march_a_wave():
    conditions = ["u(t=0) = sin(2*pi*x)", "u_t(t=0) = -2*pi*cos(2*pi*x)", "periodic(x)"]
    solution = assert_solves("u_tt = u_xx", conditions, STRIP, lambda t, x: sin(2 * pi * (x - t)), 1e-3, tolerance=1e-3)
    assert solution.training["slabs"] > 1


def test_networks_meet_neumann_and_robin_conditions():
    assert_solves(*COOLING, 2e-4, raw=True)


@pytest.mark.parametrize(
    ("conditions", "domain", "method"),
    [
        (
            ["u_n(x^2 + y^2 = 0.09) = -2*x*y/0.3", *(f"u({a}={end}) = x*y" for a in "xy" for end in (-1, 1))],
            HOLE,
            "xpinn",
        ),
        (["u(boundary) = x*y"], ELL, "fbpinn"),
    ],
)
def test_networks_solve_on_carved_domains(conditions, domain, method):
    solution = assert_solves("lap(u) = 0", conditions, domain, lambda x, y: x * y, 1e-5, method=method)
    with pytest.raises(InputError, match="outside"):
        solution.predict(x=0.1, y=0.1)


def test_auto_integrates_where_it_can(monkeypatch):
    assert assert_solves(*GROWTH, 1e-8).method == "integration"
    monkeypatch.setattr(lines, "MOST_STORED", 200_000)
    assert assert_solves(*COOLING, 1e-6).method == "lines"


def test_a_problem_with_no_solution_has_not_converged(monkeypatch):
    monkeypatch.setattr("pinnpoint.methods.collocation.forward.slabs.MOST_WEIGHTS", 800)
    solution = pinnpoint.solve("u_xx = -4*exp(u)", conditions="u(boundary) = 0", domain=LINE)
    assert (solution.status, solution.error) == ("not_converged", None) and "no solution" in solution.message


@pytest.mark.parametrize(
    ("equations", "conditions", "domain", "cause"),
    [
        ("u_t = -k*F(u)", ["u(0) = 1"], {"t": [0, 1]}, "these are unknown: k, F(...)"),
        ("u_t = -u", ["u(0) = 1"], {}, "needs the range of t"),
        (["u_t = v", "v_t = -u"], ["u(0) = 1"], {"t": [0, 1]}, "v(t=0) = ..."),
        ("u_t = -u", ["u(0) = 1", "u(1) = 1"], {"t": [0, 1]}, "take 1 condition, and 2 are given"),
        ("u_xxxx = 1", ["u(boundary) = 0"], LINE, "2 more, to make 4"),
        ("u_xx = 0", ["u_n(boundary) = 0"], LINE, "any constant could be added"),
        ("u_t = u_xx", ["u(boundary) = 0"], STRIP, "u(t=0) = ..."),
        ("u_tt = u_xx", ["u(t=0) = x", "periodic(x)"], STRIP, "u_t(t=0) = ..."),
        ("u_t = u_xx", ["u(t=0) = x", "u(x=0) = 0"], STRIP, "a condition on u at x = 1"),
        ("u_t = u_xx", ["u(t=1) = x", "u(boundary) = 0"], STRIP, "not at the start"),
        ("u_t = u_xx", ["u(t=0) = data", "u(boundary) = 0"], STRIP, "needs measurements"),
        ("u_t = -u_xxxx", ["u(t=0) = x", "u(boundary) = 0", "u_x(x=0) = 0"], STRIP, "another condition on u at x = 1"),
        ("u_t + u_x = 0", ["u(t=0) = x", "u(x=1) = 0"], STRIP, "a condition on u at x = 0"),
        (["u_t = v_x", "v_t = u_x"], ["u(t=0) = x", "v(t=0) = 0", "u(x=0) = 0"], STRIP, "1 more at the ends of x"),
        ("lap(u) = 1", [f"u({a}={end}) = 0" for a in "xy" for end in (-1, 1)], HOLE, "on the carved edge"),
        ("lap(u) = 1", ["u(x=0) = 0", *(f"u({a}={end}) = 0" for a in "xy" for end in (-1, 1))], ELL, "y = 0"),
        ("lap(u) = 1", ["u(boundary) = 0", "u(x^2 + y^2 = 0.09) = 1"], SQUARE, "carve the domain"),
        ("lap(u) = 1", ["u(boundary) = 0"], SQUARE | {"inside": "x > 3"}, "leaves nothing"),
    ],
)
def test_a_problem_that_is_not_posed_is_refused(equations, conditions, domain, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        pinnpoint.solve(equations, conditions=conditions, domain=domain)


@pytest.mark.parametrize(
    ("equations", "conditions", "domain"),
    [
        ("u_t + x*u_x = 0", ["u(t=0) = x"], STRIP),
        ("u_t + u_xxx = 0", ["u(t=0) = 0", "u(boundary) = 0", "u_x(x=1) = t"], STRIP),
        (["u_t = u_xx - v", "v_t = u"], ["u(t=0) = x", "v(t=0) = 0", "u_n(boundary) = 0"], STRIP),
        ("lap(u) = 0", ["u_n(boundary) = 0", "u(x=-1, y=-1) = 0"], ELL),
        ("lap(u) = 1", [f"u({a}={end}) = 0" for a in "xy" for end in (-1, 0, 1)], ELL),
        ("lap(u) = 1", ["u(x^2 + y^2 = 1) = 0"], SQUARE | {"inside": "x^2 + y^2 < 1"}),
        ("lap(u) = 1", ["u(y = -x) = 0", "u(x=1) = 0", "u(y=1) = 0"], SQUARE | {"inside": "x + y > 0"}),
    ],
)
def test_no_condition_is_asked_for_where_none_is_needed(equations, conditions, domain):
    assemble_forward(check({"equations": equations, "conditions": conditions, "domain": domain}))


def test_fit_refuses_a_tolerance():
    with pytest.raises(InputError, match="only to solve"):
        pinnpoint.fit("u_t = -k*u", {"t": [0, 1, 2], "u": [4, 2, 1]}, tolerance=1e-3)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.toml").write_text('equations = ["u_t = u^2", "w = 2*u"]\nconditions = ["u(0) = 1"]')
    (tmp_path / "at.csv").write_text("name;Time\nb;0,5\na;0\nb;0,5\n")
    return tmp_path


def command(*arguments):
    return CliRunner().invoke(app, ["solve", "p.toml", "--at", "at.csv", *arguments])


def test_the_command_writes_the_points_again_in_their_order(folder):
    done = command("--out", "new/values.csv", "--json")
    assert done.exit_code == 0 and json.loads(done.stdout)["error"] < 1e-6
    table = np.genfromtxt(folder / "new/values.csv", delimiter=",", names=True)
    assert table.dtype.names == ("t", "u", "w")
    assert np.array(table.tolist()) == pytest.approx(np.array([[0.5, 2, 4], [0, 1, 2], [0.5, 2, 4]]))


@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_a_solution_that_blows_up_exits_1_with_what_was_reached(folder, monkeypatch, options):
    monkeypatch.setattr(coarse, "SHORTEST", 1e-3)
    (folder / "at.csv").write_text("t\n0.5\n2\n")
    done = command("--out", "values.csv", *options)
    assert done.exit_code == 1 and "could not be followed" in done.stdout
    assert float(re.search(r"beyond t = ([\d.]+\d|\d)", done.stdout)[1]) == pytest.approx(1, abs=0.05)
    reached, beyond = np.genfromtxt(folder / "values.csv", delimiter=",", skip_header=1)[:, 1]
    assert reached == pytest.approx(2, rel=1e-2) and np.isnan(beyond)


@pytest.mark.parametrize(
    ("out", "points", "cause"),
    [
        ("./at.csv", "t\n1\n", "which is an input"),
        ("p.toml", "t\n1\n", "which is an input"),
        (".", "t\n1\n", "is no file"),
        ("at.csv/values.csv", "t\n1\n", "cannot be written"),
        ("values.csv", "s\n1\n", "no column 't'"),
        ("values.csv", "t,name\n1,a\n,b\n", "line 3: a coordinate is missing"),
    ],
)
def test_the_command_refuses_bad_files_and_loses_nothing(folder, out, points, cause):
    (folder / "at.csv").write_text(points)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = command("--out", out)
    assert done.exit_code == 2 and cause in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_points_outside_are_refused_before_jax_loads(folder):
    (folder / "p.toml").write_text('equations = "u_t = -u"\nconditions = "u(0) = 1"\ndomain.t = [0, 0.25]')
    arguments = ["-X", "importtime", "-m", "pinnpoint", "solve", "p.toml", "--at", "at.csv", "--out", "v.csv", "--raw"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 2 and "2 of the 3 points lie outside" in done.stderr and "jax" not in done.stderr
