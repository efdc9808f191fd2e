"""Every benchmark case, by name."""

from benchmarks.cases import (
    find_allen_cahn,
    find_laws,
    find_odebench,
    find_pdes,
    forward,
    groups,
    measured,
    nist,
    odebench,
    odes,
    optima,
    pdes,
    rod,
    units,
    verdicts,
)

FITS = (odes, measured, nist, groups, odebench, optima, rod, verdicts, units, pdes)
DISCOVERIES = (find_laws, find_odebench, find_pdes, find_allen_cahn)
CASES = {case.name: case for module in (*FITS, *DISCOVERIES, forward) for case in module.cases()}
