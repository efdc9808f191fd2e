"""Write benchmark cases to a folder."""

import argparse
from fnmatch import filter as matching
from pathlib import Path

from benchmarks.case import Unavailable
from benchmarks.cases import CASES

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("cases", nargs="*", default=["*"])
parser.add_argument("--write", type=Path, required=True)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
options = parser.parse_intermixed_args()
for name in (name for pattern in options.cases for name in matching(CASES, pattern)):
    try:
        print(CASES[name].write(options.write / name, options.seed, options.shared))
    except Unavailable as reason:
        print(f"{name} skipped: {reason}")
