import re
import shlex
from decimal import Decimal
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pinnpoint.cli.app import app
from pinnpoint.examples import EXAMPLES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGHS = ["tutorial-ode.md", "tutorial-pde.md", "gallery.md"]
NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


# An example that checks its own numbers is meant to be run.
SNIPPETS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for language, code in blocks(page)
    if language == "python" and "assert " in code
]


@pytest.mark.parametrize("code", SNIPPETS)
def test_example_runs_and_its_numbers_hold(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert "pinnpoint" in names


def agrees(shown, printed):
    """The same words, and numbers that differ by at most one in the last digit shown, or in the fourth."""
    ours, theirs = (NUMBER.split(" ".join(line.split())) for line in (shown, printed))
    return ours[::2] == theirs[::2] and all(
        float(b) == pytest.approx(float(a), rel=2e-4, abs=1.01 * 10.0 ** Decimal(a).as_tuple().exponent * ("." in a))
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


@pytest.mark.parametrize("name", WALKTHROUGHS)
def test_a_reader_who_follows_the_page_sees_what_it_shows(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, code in blocks(ROOT / "docs" / name):
        if language == "sh":
            for line in code.splitlines():
                run = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert line.startswith("pinnpoint ") and run.exit_code == 0, run.output
                printed = run.output
        elif language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "toml":  # its first line names the file
            path, content = Path(code.split()[1]), code.partition("\n")[2]
            assert not path.exists() or path.read_text().endswith(content)
            path.write_text(content)
        else:
            missing = [line for line in code.splitlines() if not any(agrees(line, p) for p in printed.split("\n"))]
            assert not missing, printed


def test_the_gallery_lists_every_example():
    listed = re.findall(r"^\| `([\w-]+)` \|", (ROOT / "docs/gallery.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(EXAMPLES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
