"""From an optimum to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from pinnpoint.formulas.formula import write_out
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.findings import Findings, examine
from pinnpoint.inference.verdict import describe_patterns, describe_poor_fit, unexplained
from pinnpoint.methods.contract import Discovery, Fitted, Progress
from pinnpoint.model.calculus import Call, symbol
from pinnpoint.model.model import Model
from pinnpoint.optimise.halting import halted
from pinnpoint.problem.problem import Problem, describe_label
from pinnpoint.results.equations import fill_in
from pinnpoint.results.prediction import Predictor
from pinnpoint.results.result import Alternative, Function, Result, Status, Value, known

DIGITS = 8
TOO_CLOSE = 3.0  # a difference of scores that the data cannot tell apart
CURVE_POINTS = 41
INTERRUPTED = "The fit was interrupted. These are the best values so far, and their intervals cannot be trusted."

Terms = Mapping[str, list[sp.Expr]]  # of each function that has a formula


def conclude(problem: Problem, fitted: Fitted, progress: Progress, discovery: Discovery | None = None) -> Result:
    found = fitted.estimate
    model = problem.model
    experiments = problem.experiments
    if not np.isfinite(found.end.cost):
        return Result("not_converged", fitted.shortfall or "No finite solution was found.", fitted.method)
    progress("Working out the intervals")
    owners = [owner if len(experiments) > 1 else None for _, owner in found.unknowns.entries]
    short = [experiments[owner or 0].name_of(parameter) for parameter, owner in found.unknowns.entries]
    names = [
        n if o is None else f"{n} [{describe_label(experiments[o].label)}]" for n, o in zip(short, owners, strict=True)
    ]
    mimicked = discovery.mimicked if discovery else {}
    findings = None if halted() else examine(fitted, names, mimicked)
    if findings is None or halted():  # a halt may have cut the profiles short
        fitted = replace(fitted, shortfall=INTERRUPTED)
        findings = examine(fitted, names, mimicked)
    status, reasons = _status(fitted, findings)

    def values_of(owner: int | None) -> dict[str, Value]:
        return {n: value for n, value, own in zip(short, findings.values, owners, strict=True) if own == owner}

    terms = discovery.ranking[0][1].spelled(model)[0] if discovery and not found.unknowns.networks else {}
    predictors = [_predictor(fitted, index, model, terms) for index in range(len(experiments))]
    numbers = model.fixed | {name: value.value for name, value in values_of(None).items() if value.value is not None}
    functions = {
        name: _function(name, model, discovery, terms, values_of(None), predictors[0])
        for name in model.functions
        if discovery
    }
    formulas = {name: (model.functions[name], parts) for name, parts in terms.items()}
    remarks = [*describe_poor_fit(found), *describe_patterns(found), *findings.doubts, *findings.remarks]
    remarks += [
        *_formula_warnings(functions if discovery and discovery.ranking else {}),
        *(discovery.warnings if discovery else ()),
    ]
    if fitted.shortfall == INTERRUPTED:
        remarks = []  # they would blame the equations or the data for an unfinished fit
    result = Result(
        status,
        " ".join(reasons),
        fitted.method,
        equations=[fill_in(line, numbers, formulas) for line in problem.lines],
        parameters={n: v for n, v in values_of(None).items() if not any(n in f.constants for f in functions.values())},
        functions=functions,
        rss=sum(misfit.rss for misfit in found.misfits.values()),
        noise={name: known(level) if found.degrees_of_freedom >= 0.5 else None for name, level in found.levels.items()},
        observations={"given": problem.given, "used": sum(misfit.count for misfit in found.misfits.values())},
        warnings=[*filter(None, [fitted.shortfall]), *remarks, *problem.warnings],
        correlations=_correlations(found, names),
        combinations=findings.combinations,
        other_optima=findings.rivals,
        training=fitted.training or None,
        _history=fitted.history,
        _optimum=(found.objective, found.end.x),
    )
    if len(experiments) == 1:
        return replace(result, _predictor=predictors[0])
    groups = [
        Result(status, result.message, fitted.method, parameters=values_of(i), group=e.label, _predictor=predictors[i])
        for i, e in enumerate(experiments)
    ]
    return replace(result, groups=groups)


def _status(fitted: Fitted, findings: Findings) -> tuple[Status, list[str]]:
    if fitted.shortfall == INTERRUPTED:
        return "not_converged", [INTERRUPTED]
    # Networks that ran out of capacity say nothing against the equations.
    if unexplained(fitted.estimate) and not (
        fitted.shortfall and len(fitted.estimate.end.x) > len(fitted.estimate.values)
    ):
        return "poor_fit", describe_poor_fit(fitted.estimate)
    if fitted.shortfall:
        return "not_converged", [fitted.shortfall]
    if findings.doubts:
        return "undetermined", findings.doubts
    return "ok", ["The equations explain the data, and the data determine the unknowns."]


def _correlations(found: Estimate, names: Sequence[str]) -> dict[str, dict[str, float | None]]:
    errors = np.where(found.is_flat, np.nan, found.errors)
    matrix = np.clip(found.covariance / np.outer(errors, errors), -1, 1)[: len(names), : len(names)]
    return {name: dict(zip(names, map(known, row), strict=True)) for name, row in zip(names, matrix, strict=True)}


def _predictor(fitted: Fitted, index: int, model: Model, terms: Terms) -> Predictor:
    found = fitted.estimate
    solution = fitted.solutions[index]
    experiment = found.unknowns.problem.experiments[index]
    learned = {name: Call(name, (0,) * len(f.names), *f.variables) for name, f in model.functions.items()}
    return Predictor(
        found.unknowns.problem.model,
        solution,
        found.values[found.unknowns.columns(index)],
        [list(found.objective.views(row))[index] for row in found.covariance_factor],
        found.quantile,
        experiment.domain.intersect(solution.region),
        experiment.series,
        {name: (f, sp.Add(*terms[name]) if terms else learned[name]) for name, f in model.functions.items()},
        found.unknowns.networks,
        found.unknowns,
        index,
    )


def _function(
    name: str, model: Model, discovery: Discovery, terms: Terms, values: Mapping[str, Value], predictor: Predictor
) -> Function:
    function = model.functions[name]
    alternatives = dict[tuple[sp.Expr, ...], Alternative]()
    for score, rival in discovery.ranking:
        formulas, constants = rival.spelled(model)
        if formulas[name] != terms.get(name):
            text = write_out(formulas[name], {constant.name: constant.guess or 0.0 for constant in constants}, DIGITS)
            alternatives.setdefault(tuple(formulas[name]), Alternative(text, score))
    own = {key: value for key, value in values.items() if key.startswith(f"{name}[")}
    covered = dict(zip(function.names, discovery.ranges[name].tolist(), strict=True))
    found = Function(name, [*function.names], None, None, own, covered, [*alternatives.values()], None, predictor)
    if terms:
        numbers = {key: value.value or 0.0 for key, value in own.items()}
        exact = sp.Add(*terms[name]).xreplace({symbol(key): sp.Float(number) for key, number in numbers.items()})
        latex = sp.latex(exact.evalf(4), full_prec=False)
        return replace(found, formula=write_out(terms[name], numbers, DIGITS), latex=latex, _sympy=exact)
    if len(covered) > 1:
        return found
    grid = {argument: np.linspace(low, high, CURVE_POINTS) for argument, (low, high) in covered.items()}
    return replace(
        found, curve={key: row.tolist() for key, row in (grid | predictor.function(name, grid, True)).items()}
    )


def _formula_warnings(functions: Mapping[str, Function]) -> list[str]:
    warnings = []
    for name, function in functions.items():
        if function.formula is None:
            warnings.append(f"No short formula fits {name} as well as the free function, so it is given as a curve.")
        elif close := [rival.formula for rival in function.alternatives if rival.score < TOO_CLOSE]:
            warnings.append(f"The data cannot tell the formula for {name} from {' or from '.join(close[:2])}.")
    return warnings
