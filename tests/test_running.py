"""Many fits, on executors; and fits that are interrupted or killed."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pandas as pd
import pytest
from helpers import logistic, noisy, values_of

import pinnpoint
from pinnpoint.cli.cluster import executor_at
from pinnpoint.optimise import journal, levenberg

TIMES = np.linspace(0, 12, 30)
GROWTH = {"t": TIMES, "N": noisy(logistic(TIMES), 0.01)}
LOGISTIC = "N_t = r*N*(1 - N/K)"
NETWORKS = {"raw": True, "training": {"method": "fbpinn", "patches": 2, "layers": [6], "physics_weight": 3}}

posix = pytest.mark.skipif(os.name != "posix", reason="sends signals")


def wells(number):
    curves = [{"well": i, "t": TIMES, "N": noisy(logistic(TIMES, 0.5 + i / 100), 0.01, i)} for i in range(number)]
    return pd.concat(map(pd.DataFrame, curves))


def after(calls, word, act):
    """A `progress` that acts when it has heard a word so often."""
    heard = count(1)
    return lambda text: word in text and next(heard) == calls and act()


def press():
    signal.raise_signal(signal.SIGINT)


def start(folder, *arguments):
    command = [sys.executable, "-m", "pinnpoint", "fit", "--json", *arguments]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture(autouse=True)
def ctrl_c_works():
    """A shell starts its background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_sweep_overrides_keywords_and_resumes_with_only_what_is_new(tmp_path):
    doubled = GROWTH | {"N": 2 * GROWTH["N"]}
    over = [{}, {"data": doubled}, {"parameters": {"K": 40}}]
    common = {"parameters": {"r": 0.8}, "checkpoint": tmp_path}
    first, heard = pinnpoint.sweep(LOGISTIC, GROWTH, over=over[:2], **common), []
    results = pinnpoint.sweep(LOGISTIC, GROWTH, over=over, progress=heard.append, **common)
    assert [line.partition(",")[0] for line in heard] == ["Resuming with 2 of 3 fits done", "Fitting: 3 of 3"]
    assert results[:2] == first
    assert results[0] == pinnpoint.fit(LOGISTIC, GROWTH, parameters={"r": 0.8})
    assert values_of(results[1])["K"] == pytest.approx(2 * values_of(results[0])["K"])
    assert results[2].equations == ["N_t = 0.8*N*(1 - N/40)"]


def test_a_mistake_in_any_variation_is_found_before_the_first_fit():
    with pytest.raises(pinnpoint.InputError, match=r"over\[1\]: Unknown keyword 'metod'"):
        pinnpoint.sweep(LOGISTIC, GROWTH, over=[{}, {"metod": "pinn"}], progress=pytest.fail)


def test_an_ensemble_gives_the_mean_and_spread_of_its_members():
    found = pinnpoint.ensemble(LOGISTIC, GROWTH, seeds=[4, 7], **NETWORKS)
    assert [result.seed for result in found] == [4, 7]
    a, b = (result.parameters["r"].value for result in found)
    assert a != b
    assert (found.parameters["r"].mean, found.parameters["r"].std) == pytest.approx(((a + b) / 2, abs(a - b) / 2**0.5))
    a, b = (result.predict(t=5)["N"] for result in found)
    assert found.predict(t=5) == pytest.approx({"N": (a + b) / 2, "N_std": abs(a - b) / 2**0.5})


def test_an_ensemble_of_draws_summarises_a_function():
    draws = [{"data": {"t": TIMES, "N": noisy(logistic(TIMES), 0.01, seed)}} for seed in range(2)]
    found = pinnpoint.Ensemble(
        pinnpoint.sweep("N_t = F(N)", over=draws, functions={"F": {"terms": ["N", "N^2"]}})
    ).function("F", N=25)
    assert found["F"] == pytest.approx(10, rel=0.02)
    assert 0 < found["F_std"] < 0.2


def test_threads_give_the_same_groups():
    with ThreadPoolExecutor(3) as threads:
        on_threads = pinnpoint.fit(LOGISTIC, wells(4), each="well", executor=threads)
    assert on_threads == pinnpoint.fit(LOGISTIC, wells(4), each="well")


def test_ctrl_c_keeps_the_best_so_far_and_a_rerun_ends_as_an_unbroken_run(tmp_path, monkeypatch):
    steps, step = [], levenberg.step
    monkeypatch.setattr(journal, "WORTH_KEEPING", -1)
    monkeypatch.setattr(levenberg, "step", lambda *arguments: steps.append(1) or step(*arguments))
    unbroken = pinnpoint.fit(LOGISTIC, GROWTH, **NETWORKS)
    whole = len(steps)

    stopped = pinnpoint.fit(LOGISTIC, GROWTH, out=tmp_path, progress=after(6, "Training", press), **NETWORKS)
    assert (stopped.status, stopped.interrupted) == ("not_converged", True)
    assert "interrupted" in stopped.message
    assert values_of(stopped)["K"] == pytest.approx(50, rel=0.05)
    assert pinnpoint.load(tmp_path) == stopped
    assert whole + 6 < len(steps) < 2 * whole

    assert pinnpoint.fit(LOGISTIC, GROWTH, out=tmp_path, **NETWORKS) == unbroken
    assert len(steps) == 2 * whole
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_ctrl_c_keeps_the_finished_groups_and_a_second_one_quits():
    result = pinnpoint.fit(LOGISTIC, wells(4), each="well", progress=after(1, "Fitting", press))
    assert [group.status for group in result.groups] == ["ok", *["not_converged"] * 3]
    assert result.interrupted
    with pytest.raises(KeyboardInterrupt):
        pinnpoint.fit(LOGISTIC, GROWTH, progress=lambda _: press())
    assert pinnpoint.fit(LOGISTIC, GROWTH).status == "ok"


@posix
def test_kills_at_random_moments_spare_the_earlier_result_and_lose_no_group(tmp_path):
    wells(12).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "p.toml").write_text(f'equations = ["{LOGISTIC}"]\n[data]\nfile = "d.csv"\neach = "well"\n')
    earlier, rng = pinnpoint.fit(LOGISTIC, GROWTH, out=tmp_path / "out"), np.random.default_rng(0)
    unbroken = pinnpoint.fit(tmp_path / "p.toml")
    for _ in range(2):
        with start(tmp_path, "p.toml", "--out", "out") as process:
            assert any(line.startswith("Fitting") for line in process.stderr)
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        assert pinnpoint.load(tmp_path / "out") in (earlier, unbroken)
    heard = []
    assert pinnpoint.fit(tmp_path / "p.toml", out=tmp_path / "out", progress=heard.append) == unbroken
    assert heard[0].startswith("Resuming")


@pytest.mark.parametrize("address", ["", "foo://", "node"])
def test_a_malformed_scheduler_address_is_refused(address):
    pytest.importorskip("distributed")
    with pytest.raises(pinnpoint.InputError, match="takes an address"), executor_at(address):
        pass


@posix
def test_a_cluster_that_loses_a_worker_gives_the_same_groups(tmp_path):
    distributed = pytest.importorskip("distributed")
    wells(10).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "p.toml").write_text(f'equations = ["{LOGISTIC}"]\n[data]\nfile = "d.csv"\neach = "well"\n')
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        with start(tmp_path, "p.toml", "--scheduler", cluster.scheduler_address) as process:
            assert any(line.startswith("Fitting") for line in process.stderr)
            busiest = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
            assert busiest.processing
            os.kill(busiest.pid, signal.SIGKILL)
            printed = process.communicate(timeout=300)[0]
        assert busiest.address not in cluster.scheduler.workers
    assert json.loads(printed) == pinnpoint.fit(tmp_path / "p.toml").to_dict()
