"""The command's arguments, and how it refuses bad input."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pinnpoint.cli.app import app

DECAY = ["-e", "u_t = -k*u", "--data", "d.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("day,a,b\n0,8,8\n1,4,4\n2,2,2\n3,1,1\n")


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_json_goes_to_stdout_and_the_reading_to_stderr():
    columns = ["--column", "t=1", "--column", "u=a", "--column", "u = b"]
    done = run("fit", *DECAY, *columns, "-c", "u(t=0) = 8", "--json")
    assert done.exit_code == 0
    assert json.loads(done.stdout)["equations"] == ["u_t = -0.693147*u"]
    assert "t (from day)" in done.stderr
    assert "u (from a, b)" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit"], "either a problem file or equations"),
        (["fit", "none.toml"], "none.toml cannot be read"),
        (["fit", "d.csv"], "not valid TOML"),
        (["fit", "p.toml", "-c", "u(t=0) = 1"], "go with -e"),
        (["fit", *DECAY[:2]], "--data"),
        (["fit", *DECAY], "The data have: day, a, b"),
        (["fit", *DECAY, "--column", "day"], "as in t=day"),
        (["fit", *DECAY, "--method", "fbpin"], "Did you mean 'fbpinn'?"),
        (["fit", *DECAY, "--seed", "-1"], "--seed"),
        (["solve", "p.toml", "--at", "d.csv", "--out", "v.csv"], "p.toml cannot be read"),
        (["show", "result", "--json"], "holds no saved result"),
        (["example", "grwth"], "Did you mean 'growth'?"),
    ],
)
def test_bad_input_exits_2_with_its_cause(arguments, cause):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_examples_are_listed():
    assert {"growth", "competition", "allen-cahn"} <= {line.split()[0] for line in run("example").stdout.splitlines()}


def test_a_slip_is_shown_in_place_before_jax_loads():
    script = "import sys; sys.modules['jax'] = None; from pinnpoint.cli.app import app; app()"
    arguments = ["fit", "-e", "u_t = r(1 - u)", "--data", "d.csv"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "error: equation 1, column 7: an unknown function takes bare names. Did you mean r*(1 - u)?",
        "    u_t = r(1 - u)",
        "          ^",
    ]
