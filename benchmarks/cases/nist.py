"""Two of NIST's certified regressions, posed as ODEs. The certified figures are read from each file's header."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import scoring
from benchmarks.case import Case, Draw, PerDraw, shared_file
from pinnpoint.examples import datasets

HEADER_LINES = 60


def cases() -> Iterator[Case]:
    yield _case("Misra1a", "y_t = b2*(b1 - y)", "y(t=0) = 0")
    yield _case("Rat42", "y_t = b3*y*(1 - y/b1)", "y(t=0) = b1/(1 + exp(b2))")


def _case(name: str, equation: str, condition: str) -> Case:
    source = f"data/nist/{name}.dat"

    def data(_: Generator, shared: Path) -> bytes:
        y, t = np.loadtxt(shared_file(shared, source), skiprows=HEADER_LINES, unpack=True)
        return datasets.as_csv({"t": t, "y": y})

    def scorer(draw: Draw) -> scoring.Scorer:
        rows = re.findall(r"^ +(b\d) = +\S+ +\S+ +(\S+) +(\S+)", shared_file(draw.shared, source).read_text(), re.M)
        return scoring.published({key: (float(value), float(error)) for key, value, error in rows}, 1e-4, 0.01)

    problem = {"equations": [equation], "conditions": [condition], "data": {"file": "data.csv"}}
    return Case(name.lower(), problem, data, PerDraw(scorer))
