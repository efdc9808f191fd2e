"""Every benchmark case, by name."""

from benchmarks.cases import groups, measured, nist, odebench, odes, optima, pdes, rod, units, verdicts

MODULES = (odes, measured, nist, groups, odebench, optima, rod, verdicts, units, pdes)
CASES = {case.name: case for module in MODULES for case in module.cases()}
