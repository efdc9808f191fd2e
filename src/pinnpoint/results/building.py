"""From a judged fit to what the user gets. Nothing is computed here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from pinnpoint.formulas.formula import Discovery, write_out
from pinnpoint.inference.check import ACCURATE, FINISHED, Check, status_of
from pinnpoint.inference.checks.balance import BALANCE
from pinnpoint.inference.diagnosis.account import Account
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.findings import Findings, Value
from pinnpoint.inference.fit import Fit
from pinnpoint.inference.scoring import Score
from pinnpoint.model.calculus import Call, symbol
from pinnpoint.model.model import Model
from pinnpoint.numerics import known, rms
from pinnpoint.problem.problem import Problem
from pinnpoint.results.equations import fill_in
from pinnpoint.results.plain import Alternative, Entry, Function
from pinnpoint.results.prediction import Predictor, Ranges
from pinnpoint.results.result import Result
from pinnpoint.results.solution import Solution

DIGITS = 8
TOO_CLOSE = 3.0  # a difference of scores that the data cannot tell apart
CURVE_POINTS = 41
TOO_NARROW = "The intervals assume right equations, so they may be too narrow."

Terms = Mapping[str, list[sp.Expr]]  # of each function that has a formula


@dataclass(frozen=True, eq=False)
class Conclusion:
    problem: Problem
    checks: Sequence[Check]
    notes: Mapping[str, tuple[str, str]]  # on each method that was declined or tried
    method: str | None
    fit: Fit | None = None  # None where no solution was found
    findings: Findings | None = None
    discovery: Discovery | None = None
    accounts: Mapping[str, Account] = field(default_factory=dict)
    score: Score = Score()  # noqa: RUF009 (frozen)

    @property
    def attempts(self) -> list[Entry]:
        others = (pair for pair in self.notes.items() if pair[0] != self.method)
        return [Entry(method=name, outcome=outcome, detail=detail) for name, (outcome, detail) in others]


def failure(check: Check) -> Result:
    """The result of a fit that was never begun, or that broke off."""
    return Result("not_converged", check.detail, warnings=[check.detail], checks=_listed([check]))


def as_solution(conclusion: Conclusion) -> Solution:
    problem = conclusion.problem
    fit = conclusion.fit
    checks = conclusion.checks
    status = status_of(checks)
    predictor = None
    if fit:
        [solution] = fit.solutions
        domain = fit.unknowns.problem.experiments[0].domain.intersect(solution.region)
        predictor = Predictor(problem.model, solution, np.zeros(0), (), 0.0, domain, (), {}, {}, fit.unknowns, 0)
    return Solution(
        status=status,
        message=_reasons(checks) or next(check.detail for check in checks if check.name == ACCURATE.name),
        method=conclusion.method,
        error=known(fit.error) if fit else None,
        warnings=[*problem.warnings, *(fit.remarks if fit else ())],
        training=(fit and fit.training) or None,
        checks=_listed(checks),
        attempts=conclusion.attempts,
        _predictor=predictor,
    )


def as_result(conclusion: Conclusion) -> Result:
    problem = conclusion.problem
    model = problem.model
    fit = conclusion.fit
    findings = conclusion.findings
    discovery = conclusion.discovery
    checks = conclusion.checks
    status = status_of(checks)
    message = _reasons(checks) or _praise(checks, bool(model.parameters or model.functions))
    result = Result(status, message, conclusion.method, checks=_listed(checks), attempts=conclusion.attempts)
    if fit is None or fit.estimate is None or findings is None:
        return replace(result, warnings=[message])
    found = fit.estimate
    experiments = problem.experiments

    def values_of(owner: int | None) -> dict[str, Value]:
        pairs = zip(found.unknowns.entries, findings.values, strict=True)
        return {
            experiments[own or 0].name_of(parameter): value
            for (parameter, own), value in pairs
            if (own if len(experiments) > 1 else None) == owner
        }

    def derived_of(owner: int | None) -> dict[str, Value]:
        return {name: value for (name, own), value in findings.derived.items() if own == owner}

    terms = discovery.ranking[0][1].spelled(model)[0] if discovery and not found.unknowns.networks else {}
    ranges = discovery.ranges if discovery else {}
    accounts = conclusion.accounts
    marked = [account.marked() for account in accounts.values()]
    predictors = [
        replace(_predictor(fit, found, i, model, terms, ranges), series=[own[i] for own in marked if i in own])
        for i in range(len(experiments))
    ]
    shared = values_of(None)
    numbers = model.fixed | {name: value.value for name, value in shared.items() if value.value is not None}
    functions = {}
    formulas = {name: (model.functions[name], parts) for name, parts in terms.items()}
    warnings = [check.detail for check in checks if check.outcome == "failed"]
    warnings += [text for account in accounts.values() for text in account.warnings(problem)]
    warnings += [*fit.remarks, *findings.remarks]
    if discovery:
        functions = {name: _function(name, model, discovery, terms, shared, predictors[0]) for name in model.functions}
        for name, formula in discovery.regressed.items():
            formulas[name] = model.functions[name], list(sp.Add.make_args(formula.evalf(4)))
        warnings += [*(_formula_warnings(functions) if discovery.ranking else ()), *discovery.warnings]
    if not _is_finished(checks):
        warnings = [message]  # the rest would blame the equations or the data for an unfinished fit
    used = sum(misfit.count for misfit in found.misfits.values())
    left_out = sum(account.left_out for account in accounts.values())
    result = replace(
        result,
        equations=[fill_in(line, numbers, formulas) for line in problem.lines],
        parameters={n: v for n, v in shared.items() if not any(n in f.constants for f in functions.values())}
        | derived_of(None),
        functions=functions,
        rss=sum(misfit.rss for misfit in found.misfits.values()),
        noise=_noise_sizes(found),
        noise_model={name: account.description for name, account in accounts.items()},
        outliers=[Entry(outlier) for account in accounts.values() for outlier in account.outliers(problem)],
        **conclusion.score._asdict(),
        observations={"given": problem.given, "used": min(used, problem.given - left_out)},
        warnings=[*warnings, *problem.warnings],
        correlations=_correlations(found, found.unknowns.names),
        combinations=findings.combinations,
        other_optima=findings.rivals,
        training=fit.training or None,
        _history=fit.history,
        _profiles={name: trace for name, trace in findings.profiles.items() if len(trace) > 1},
        _optimum=(found.objective, found.end.x),
    )
    if len(experiments) == 1:
        return replace(result, _predictor=predictors[0])
    member = Result(status, message, fit.method, checks=result.checks)
    groups = [
        replace(member, parameters=values_of(i) | derived_of(i), group=e.label, _predictor=predictors[i])
        for i, e in enumerate(experiments)
    ]
    return replace(result, groups=groups)


def _listed(checks: Sequence[Check]) -> list[Entry]:
    return [Entry(name=check.name, outcome=check.outcome, detail=check.detail) for check in checks]


def _is_finished(checks: Sequence[Check]) -> bool:
    return all(check.outcome == "passed" for check in checks if check.name == FINISHED.name)


def _reasons(checks: Sequence[Check]) -> str:
    """Why the status is not `ok`, if it is not."""
    status = status_of(checks)
    deciding = [check for check in checks if check.status == status != "ok"]
    details = [check.detail for check in deciding if check.outcome == "failed"] or [c.detail for c in deciding]
    if not _is_finished(checks):
        return details[0]
    if status == "not_converged":  # this one does not rest on the method's solution
        details += [check.detail for check in checks if check.name == BALANCE.name and check.outcome == "failed"]
    return " ".join([*details, TOO_NARROW] if status == "approximate" else details)


def _praise(checks: Sequence[Check], has_unknowns: bool) -> str:
    is_tested = any(check.outcome == "passed" for check in checks if check.consequence == "approximate")
    if not has_unknowns:
        verdict = "The equations explain the data." if is_tested else "The data are too few to test the equations."
        return f"{verdict} Nothing was unknown, so the data were only scored."
    if is_tested:
        return "The equations explain the data, and the data determine the unknowns."
    return "The data determine the unknowns, but are too few to test the equations."


def _noise_sizes(found: Estimate) -> dict[str, float | None]:
    """For counts, the root mean square of the standard deviations that their law gives."""
    sizes = {name: known(level) if found.degrees_of_freedom >= 0.5 else None for name, level in found.levels.items()}
    for name, noise in found.unknowns.problem.noise.items():
        pairs = zip(found.objective.data, found.fitted, strict=False)
        fitted = [values for (block, _), values in pairs if block.name == name and not noise.has_level]
        if fitted:
            means = np.maximum(np.concatenate(fitted), 1e-6)
            sizes[name] = rms(1 / noise.miss(means, means).information)
    return sizes


def _correlations(found: Estimate, names: Sequence[str]) -> dict[str, dict[str, float | None]]:
    errors = np.where(found.is_flat, np.nan, found.errors)
    matrix = np.clip(found.covariance / np.outer(errors, errors), -1, 1)[: len(names), : len(names)]
    return {name: dict(zip(names, map(known, row), strict=True)) for name, row in zip(names, matrix, strict=True)}


def _predictor(fit: Fit, found: Estimate, index: int, model: Model, terms: Terms, ranges: Ranges) -> Predictor:
    solution = fit.solutions[index]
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
        ranges,
        found.levels,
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
    if name in discovery.regressed:
        exact = discovery.regressed[name]
        text = sp.sstr(exact.evalf(DIGITS), full_prec=False)
        found = replace(found, formula=text, latex=sp.latex(exact.evalf(4), full_prec=False), _sympy=exact)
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
