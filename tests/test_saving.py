"""Saved results: what comes back, and what is refused."""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from helpers import logistic, noisy
from typer.testing import CliRunner

import pinnpoint
from pinnpoint.cli.app import app
from pinnpoint.model.calculus import Call, symbol
from pinnpoint.model.elementary import BUILT_IN
from pinnpoint.results.saved import writing
from pinnpoint.results.saved.expressions import as_tree, from_tree

TIMES = np.linspace(0, 12, 30)
GROWTH = {"t": TIMES, "N": noisy(logistic(TIMES), 0.01)}
LOGISTIC = "N_t = r*N*(1 - N/K)"


def runs(labels=("a", "b")):
    rows = [(label, t, dose * np.exp(-0.3 * t), dose) for dose, label in enumerate(labels, 1) for t in TIMES[:10]]
    run, t, u, dose = zip(*rows, strict=True)
    return {"run": np.array(run), "t": np.array(t), "u": noisy(np.array(u), 0.01), "dose": np.array(dose)}


def rod():
    t, x = (axis.ravel() for axis in np.meshgrid(np.linspace(0.1, 1, 8), np.linspace(0.1, 0.9, 5)))
    return {"t": t, "x": x, "u": noisy(np.exp(-0.2 * np.pi**2 * t) * np.sin(np.pi * x), 0.01)}


def waves():
    t, x, rates = np.linspace(0, 1, 100), np.linspace(0, 30, 1200), np.array([1, 1.7, 2.9])
    return {"t": t, "x": x, "u": np.exp(-0.2 * t[:, None] * rates**2) @ np.sin(rates[:, None] * x)}


FITS = {
    "formula": lambda: pinnpoint.fit("N_t = F(N)", GROWTH),
    "second order": lambda: pinnpoint.fit(
        ["u_tt = -k*u + a*push", "energy = k*u^2 + u_t^2"],
        {"t": TIMES, "u": noisy(np.cos(TIMES) + 0.1 * TIMES, 0.01), "push": TIMES},
    ),
    "groups": lambda: pinnpoint.fit("u_t = -k*u", runs(), each="run"),
    "experiments": lambda: pinnpoint.fit("u_t = F(u)", runs(), experiments="run", conditions="u(t=0) = dose"),
    "lines": lambda: pinnpoint.fit(
        "u_t = D*u_xx", rod(), conditions=["u(t=0) = sin(pi*x)", "u(x=0) = 0", "u(x=1) = 0"]
    ),
    "weak": lambda: pinnpoint.fit("u_t = D*u_xx", waves()),
    "hard networks": lambda: pinnpoint.fit(
        LOGISTIC,
        GROWTH,
        conditions=["N(t=0) = 2"],
        raw=True,
        training={"method": "fbpinn", "patches": 2, "layers": [6], "conditions": "hard", "physics_weight": 3},
    ),
}


@pytest.fixture(scope="module")
def growth():
    return pinnpoint.fit(LOGISTIC, GROWTH, seed=3)


@pytest.fixture(scope="module")
def saved(growth, tmp_path_factory):
    growth.save(folder := tmp_path_factory.mktemp("saved"))
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return Path(shutil.copytree(saved, tmp_path / "out"))


def command(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("kind", FITS)
def test_a_loaded_result_says_and_predicts_the_same(kind, tmp_path):
    result = FITS[kind]()
    assert result.method == kind or kind not in ("lines", "weak")
    result.save(tmp_path)
    loaded = pinnpoint.load(tmp_path)
    assert loaded.to_dict() == result.to_dict() == json.loads((tmp_path / "result.json").read_text())
    assert str(loaded) == str(result)
    place = {"t": [0.3, 0.9]} | ({"x": 0.4} if kind in ("lines", "weak") else {})
    for before, after in zip(result.groups or [result], loaded.groups or [loaded], strict=True):
        np.testing.assert_equal(after.predict(**place, band=True), before.predict(**place, band=True))
    for name, function in result.functions.items():
        at = {function.arguments[0]: [0.5, 1.0]}
        np.testing.assert_equal(loaded.functions[name].predict(**at, band=True), function.predict(**at, band=True))
        assert loaded.functions[name].sympy == function.sympy
    np.testing.assert_equal(loaded._history, result._history)
    assert writing.archive(loaded).keys() == writing.archive(result).keys()


def test_every_built_in_function_and_its_slope_survive():
    u = symbol("u", "xx")
    for name, function in BUILT_IN.items():
        for argument in (u, 0.3 * u + sp.pi / 3 + Call("F", (1,), u) * sp.E):
            expression = function(argument, 2) if name in ("min", "max") else function(argument)
            for wanted in (expression, expression.diff(u)):
                assert from_tree(json.loads(json.dumps(as_tree(wanted)))) == wanted


def test_a_report_that_is_cut_short_does_not_cost_the_result(folder, monkeypatch):
    def interrupted(result):
        raise KeyboardInterrupt

    monkeypatch.setattr("pinnpoint.results.report.page.render", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pinnpoint.fit(LOGISTIC, GROWTH, seed=9, out=folder)
    assert pinnpoint.load(folder).seed == 9
    assert not (folder / "report.html").exists()


def test_the_command_saves_and_shows_without_the_data(tmp_path):
    np.savetxt(data := tmp_path / "d.csv", np.column_stack([*GROWTH.values()]), delimiter=",", header="t,N")
    fitted = command("fit", "-e", LOGISTIC, "--data", data, "--seed", 5, "--out", tmp_path / "a" / "b", "--json")
    data.unlink()
    moved = (tmp_path / "a" / "b").rename(tmp_path / "moved")
    shown = command("show", moved, "--json")
    assert (shown.exit_code, shown.stdout) == (0, fitted.stdout)
    assert command("show", moved).stdout.startswith("ok: ")
    result = json.loads(shown.stdout)
    assert (result["problem"], result["seed"]) == ({"equations": [LOGISTIC], "data": {"file": "d.csv"}}, 5)
    assert result["versions"]["numpy"] == np.__version__
    assert {path.suffix for path in moved.iterdir()} == {".json", ".html", ".npz", ".csv"}
    assert len(pinnpoint.load(moved).plot().axes) == 1
    assert "explain the data" in pinnpoint.load(moved)._repr_html_()


def test_very_many_observations_are_thinned(growth, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MOST_OBSERVATIONS", 10)
    growth.save(tmp_path)
    assert pinnpoint.load(tmp_path).tables()["observations"]["t"].tolist() == TIMES[::4].tolist()


@pytest.mark.parametrize("name", ["notes.txt", "result.json", "report.html"])
def test_a_folder_that_holds_anything_else_is_refused_before_the_fit(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(pinnpoint.InputError, match=f"holds {name}"):
        pinnpoint.fit(LOGISTIC, GROWTH, out=tmp_path, progress=pytest.fail)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_result_is_replaced_only_if_it_is_alone(growth, folder):
    other = pinnpoint.fit(LOGISTIC, GROWTH, parameters={"K": 50}, out=folder)
    assert (pinnpoint.load(folder), len(list(folder.glob("*.npz")))) == (other, 1)
    (folder / "notes.txt").write_text("mine")
    before = contents(folder)
    with pytest.raises(pinnpoint.InputError, match=r"notes\.txt"):
        growth.save(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_an_unwritable_folder_is_refused_before_the_fit(out, tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(pinnpoint.InputError, match="Cannot write"):
        pinnpoint.fit(LOGISTIC, GROWTH, out=tmp_path / out, progress=pytest.fail)


def test_a_save_cut_off_at_any_rename_leaves_one_of_the_two_results(growth, saved, tmp_path, monkeypatch):
    other, rename, seen = pinnpoint.fit(LOGISTIC, GROWTH, parameters={"K": 50}), os.replace, []

    def look():
        seen.append(pinnpoint.load(folder))
        for table in folder.glob("parameters.csv"):
            assert str(seen[-1].parameters["r"].value) in table.read_text()

    def looked_at(source, target):
        look()
        rename(source, target)
        look()

    folder = Path(shutil.copytree(saved, tmp_path / "out"))
    monkeypatch.setattr(os, "replace", looked_at)
    other.save(folder)
    assert seen == [growth] * 3 + [other] * (len(seen) - 3)


def edit_summary(folder, old, new):
    (folder / "result.json").write_text((folder / "result.json").read_text().replace(old, new))


def edit_archive(folder, change):
    [path] = folder.glob("*.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    record = json.loads(arrays["record"].tobytes())
    change(record["fit"], arrays)
    np.savez(path, **arrays | {"record": np.frombuffer(json.dumps(record).encode(), np.uint8)})


def truncate(path):
    path.write_bytes(path.read_bytes()[:500])


DAMAGE = {
    "holds no saved result": lambda folder: (folder / "result.json").unlink(),
    "not valid JSON": lambda folder: truncate(folder / "result.json"),
    "names no format version": lambda folder: (folder / "result.json").write_text("[]"),
    "is in format 9": lambda folder: edit_summary(folder, '"format": 1', '"format": 9'),
    "was edited": lambda folder: edit_summary(folder, '"ok"', '"poor_fit"'),
    "is missing": lambda folder: next(folder.glob("*.npz")).unlink(),
    "archive cannot be read": lambda folder: truncate(next(folder.glob("*.npz"))),
    "missing required field `start`": lambda folder: edit_archive(folder, lambda fit, _: fit.pop("start")),
    "allow_pickle": lambda folder: edit_archive(folder, lambda _, arrays: arrays.update(more=np.array([print]))),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_result_is_explained(cause, folder):
    DAMAGE[cause](folder)
    done = command("show", folder)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_other_line_endings_and_layout_do_no_harm(growth, folder):
    edit_summary(folder, "\n  ", "\r\n\t")
    assert pinnpoint.load(folder / "result.json") == growth


@pytest.mark.parametrize(
    "tree", ["CODE", ["exp", "CODE"], ["sympify", "CODE"], ["name", "CODE", ""], ["call", "F", ["CODE"], 1.0]]
)
def test_text_in_a_saved_result_is_never_run(tree, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    tree = json.loads(json.dumps(tree).replace("CODE", "open('ran', 'w').close()"))
    edit_archive(folder, lambda fit, _: fit["model"]["quantities"]["N"].update(expression=tree))
    with pytest.raises(pinnpoint.InputError):
        pinnpoint.load(folder).predict(t=1)
    assert not Path("ran").exists()


def test_labels_stay_text_in_a_spreadsheet(tmp_path):
    labels = ["=1+1", "a;@SUM(1)", "plain"]
    result = pinnpoint.fit("u_t = -k*u", runs(labels), each="run", out=tmp_path)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "parameters.csv").read_text(encoding="utf-8-sig"))))
    assert [row["run"] for row in rows if row["name"] == "k"] == ["'=1+1", "a;'@SUM(1)", "plain"]
    assert float(rows[0]["value"]) == result.groups[0].parameters["k"].value
    observations = result.tables()["observations"]
    assert observations["run"].unique().tolist() == labels
    assert (observations["residual"] ** 2).sum() == pytest.approx(result.rss)
