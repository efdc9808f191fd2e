"""Every benchmark case, by name."""

from benchmarks.cases import measured, odes, pdes

CASES = {case.name: case for module in (odes, measured, pdes) for case in module.cases()}
