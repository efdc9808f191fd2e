#!/bin/sh
# Sets up .venv if need be, and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
python3 -m venv .venv
.venv/bin/pip install --quiet --editable ".[dev]"
exec .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
