"""Public data with published answers, through the installed command and scored as the benchmarks score them."""

from pathlib import Path

import pytest

from benchmarks import harness
from benchmarks.cases import CASES

SHARED = Path(__file__).resolve().parents[2] / "shared"
NAMES = (
    "gause-errors lynx-hare lynx-hare-relative alpha-pinene gas-oil influenza misra1a rat42 scratch-12 scratch-20 "
    "theophylline bacterial-growth ebola warfarin"
)


@pytest.mark.parametrize("name", NAMES.split())
def test_reference_answer(name):
    setup = harness.Setup(harness.installed_command(), range(1), SHARED, with_peers=False, is_timed=False)
    outcome = harness.run_case(CASES[name], setup)
    if outcome.skipped:
        pytest.skip(outcome.skipped)
    (run,) = outcome.runs
    assert run.passed, run
    assert run.status in ("ok", "undetermined", "approximate")
