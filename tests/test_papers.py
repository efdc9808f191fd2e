import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def quick(script, out, *flags):
    done = subprocess.run([sys.executable, EXAMPLES / script, out, "--quick", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("script", "figures", "tables"),
    [("fbpinn_paper.py", range(1, 9), [2]), ("xpinn_paper.py", [1, *range(3, 11)], [2, 3, 4])],
)
def test_a_quick_run_writes_every_table_and_figure(tmp_path, script, figures, tables):
    quick(script, tmp_path)
    written = {path.name.partition("-")[0] for path in (tmp_path / "ours-quick").iterdir()}
    assert written >= {*(f"figure{number}" for number in figures), *(f"table{number}" for number in tables)}


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


def test_finished_work_is_not_repeated_and_interrupted_work_is(examples, tmp_path):
    from runner import cached

    with pytest.raises(SystemExit):
        cached(tmp_path / "fit.pickle", sys.exit)
    assert cached(tmp_path / "fit.pickle", str, 1) == cached(tmp_path / "fit.pickle", str, 2) == "1"


def test_networks_reach_least_squares_where_a_rate_starts_with_the_wrong_sign(examples):
    from fbpinn_runs import Trial, run

    ours, floor = (run(Trial("survival", "0-24", method), 2, False, None, 3) for method in ("default", "floor"))
    assert ours["r"] > 0
    assert ours["mse"] < 1.25 * floor["mse"]
