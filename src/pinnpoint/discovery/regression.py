"""Unknown functions as free networks, each with a formula that is fitted to its values afterwards."""

from dataclasses import replace

import numpy as np
import sympy as sp

from pinnpoint.engine.conclusion import DIGITS, conclude
from pinnpoint.engine.job import Job
from pinnpoint.formulas.regression import regress
from pinnpoint.methods.contract import Discovery
from pinnpoint.results.equations import fill_in
from pinnpoint.results.result import Result

SAMPLES = 300


def regressed(job: Job) -> Result:
    from pinnpoint.networks.starting import arguments_of  # a classical fit need not load the networks

    problem = job.unknowns.problem
    with job.networks(is_last_word=True) as (_, trained):
        arguments = {name: arguments_of(trained.networks, f) for name, f in problem.model.functions.items()}
    ranges = {name: np.stack([at.min(axis=0), at.max(axis=0)], axis=1) for name, at in arguments.items()}
    result = conclude(problem, trained.fitted, job.progress, Discovery([], ranges, {}, [], []))
    functions = {}
    formulas = {}
    for name, found in result.functions.items():
        job.progress(f"Fitting a formula to {name}")
        function = problem.model.functions[name]
        at = job.rng.permutation(arguments[name])[:SAMPLES]
        values = found.predict(**dict(zip(function.names, at.T, strict=True)))[name]
        formula = regress(problem.searches[name], function.variables, at, values, job.rng)
        text = sp.sstr(formula.evalf(DIGITS), full_prec=False)
        latex = sp.latex(formula.evalf(4), full_prec=False)
        functions[name] = replace(found, formula=text, latex=latex, _sympy=formula)
        formulas[name] = function, list(sp.Add.make_args(formula.evalf(4)))
    numbers = problem.model.fixed | {name: p.value for name, p in result.parameters.items() if p.value is not None}
    return replace(result, functions=functions, equations=[fill_in(line, numbers, formulas) for line in problem.lines])
