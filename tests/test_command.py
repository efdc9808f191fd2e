import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import heat, logistic, noisy

import pinnpoint


def run(*arguments, folder):
    return subprocess.run([sys.executable, "-m", "pinnpoint", *arguments], cwd=folder, capture_output=True, text=True)


def test_the_competition_example_runs_fbpinn_and_prints_only_json(tmp_path):
    assert run("example", "competition", "here", folder=tmp_path).returncode == 0
    done = run("fit", "here/problem.toml", "--json", folder=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["method"]) == (0, "ok", "shooting")
    values = {name: found["value"] for name, found in result["parameters"].items()}
    assert values == pytest.approx({"r": 0.5, "a1": 0.7, "a2": 0.3, "b1": 0.3, "b2": 0.6}, rel=1e-6)
    assert result["model"]["states"] == ["u", "v"]
    assert done.stderr.index("unknowns") < done.stderr.index("Training")


def test_the_allen_cahn_example_runs_xpinn_and_finds_the_cubic(tmp_path):
    run("example", "allen-cahn", "here", folder=tmp_path)
    result = json.loads(run("fit", "here/problem.toml", "--json", folder=tmp_path).stdout)
    constants = {name: found["value"] for name, found in result["functions"]["F"]["constants"].items()}
    assert (result["status"], result["method"]) == ("ok", "xpinn")
    assert constants == pytest.approx({"F[u]": 1, "F[u^3]": -1}, rel=5e-3)
    assert result["training"]["patches"] >= 9
    assert result["training"]["interface_jump"] < 0.01


@pytest.mark.parametrize(
    ("shape", "code", "status"), [(logistic, 0, "ok"), (lambda t: 5 + np.sin(2 * t), 1, "poor_fit")]
)
def test_equations_on_the_command_line_give_a_table_and_an_exit_status(tmp_path, shape, code, status):
    times = np.linspace(0, 12, 60)
    np.savetxt(tmp_path / "d.csv", np.column_stack([times, noisy(shape(times), 0.01)]), delimiter=",", header="t,N")
    done = run("fit", "-e", "N_t = r*N*(1 - N/K)", "--data", "d.csv", folder=tmp_path)
    assert done.returncode == code
    assert done.stdout.startswith(f"{status}: ")
    assert [line.split()[0] for line in done.stdout.split("95% interval\n")[1].splitlines()[:3]] == ["r", "K", "N(t=0)"]


def test_a_classical_fit_does_not_load_jax(tmp_path):
    fit = "pinnpoint.fit('u_t = -k*u', {'t': [0, 1, 2], 'u': [4, 2, 1]})"
    script = f"import sys, pinnpoint; {fit}; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "False"


def test_plots_show_the_data_the_fit_and_the_function():
    times = np.linspace(0, 12, 60)
    figure = pinnpoint.fit(["N_t = F(N)"], {"t": times, "N": noisy(logistic(times), 0.01)}).plot()
    data, fit = figure.axes[0].lines
    assert len(data.get_xdata()) == 60
    assert fit.get_ydata() == pytest.approx(logistic(fit.get_xdata()), abs=0.3)
    assert figure.axes[1].get_title() == "F(N)"
    titles = [axes.get_title() for axes in pinnpoint.fit(["u_t = D*u_xx"], heat(200)).plot().axes]
    assert [title for title in titles if title] == ["u: data", "u: fit", "u: residual"]
