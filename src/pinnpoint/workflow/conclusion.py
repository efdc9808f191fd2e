"""From an optimum to a result: intervals, what is determined, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from pinnpoint.formulas.formula import write_out
from pinnpoint.inference.estimate import Estimate
from pinnpoint.inference.identifiability import combinations, determined, rival_optima
from pinnpoint.inference.profiles import intervals
from pinnpoint.inference.verdict import describe_patterns, describe_poor_fit, unexplained
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats
from pinnpoint.problem.problem import Problem, describe_label
from pinnpoint.results.equations import fill_in
from pinnpoint.results.prediction import Predictor
from pinnpoint.results.result import Alternative, Function, Result, Status, Value, known
from pinnpoint.workflow.fitted import Discovery, Fitted, Progress

DIGITS = 8
TAMED = "Several constants are wide open. Of the values that fit within the noise, moderate ones are shown."
TOO_CLOSE = 2.0  # a difference of scores that the data cannot tell apart


@dataclass(frozen=True)
class _Findings:
    values: list[Value]  # for each entry of the unknowns
    combinations: dict[str, Value]
    rivals: list[dict[str, float]]
    doubts: list[str]  # why the status is `undetermined`
    remarks: list[str]


def conclude(problem: Problem, fitted: Fitted, progress: Progress, discovery: Discovery | None = None) -> Result:
    found, model = fitted.estimate, problem.model
    if not np.isfinite(found.end.cost):
        return Result("not_converged", fitted.shortfall or "No finite solution was found.", fitted.method)
    progress("Working out the intervals")
    entries, experiments = found.unknowns.entries, problem.experiments
    short = [experiments[owner or 0].name_of(parameter) for parameter, owner in entries]
    names = [
        name if owner is None or len(experiments) == 1 else f"{name} [{describe_label(experiments[owner].label)}]"
        for name, (_, owner) in zip(short, entries, strict=True)
    ]
    findings = _examine(fitted, names, discovery.mimicked if discovery else {})
    status, reasons = _status(fitted, findings)

    terms = discovery.ranking[0][1].formulas(model) if discovery else {}
    predictors = [_predictor(fitted, i, model, terms) for i in range(len(experiments))]
    common = {
        short[i]: findings.values[i] for i, (_, owner) in enumerate(entries) if owner is None or len(experiments) == 1
    }
    numbers = model.fixed | {name: value.value for name, value in common.items() if value.value is not None}
    functions = _functions(model, discovery, common, numbers, predictors[0]) if discovery else {}
    remarks = [
        *describe_poor_fit(found),
        *describe_patterns(found),
        *findings.doubts,
        *findings.remarks,
        *problem.warnings,
    ]
    result = Result(
        status,
        " ".join(reasons),
        fitted.method,
        equations=[
            fill_in(line, numbers, {n: (model.functions[n], t) for n, t in terms.items()}) for line in problem.lines
        ],
        parameters={n: v for n, v in common.items() if not any(n in f.constants for f in functions.values())},
        functions=functions,
        rss=sum(misfit.rss for misfit in found.misfits.values()),
        noise={name: known(level) if found.freedom >= 0.5 else None for name, level in found.levels.items()},
        observations={"given": problem.given, "used": sum(misfit.count for misfit in found.misfits.values())},
        warnings=[
            *filter(None, [fitted.shortfall, TAMED * fitted.is_tamed]),
            *remarks,
            *(_formula_warnings(discovery, model) if discovery else []),
        ],
        correlations=_correlations(found, names),
        combinations=findings.combinations,
        other_optima=findings.rivals,
        training=fitted.training or None,
    )
    if not experiments[0].label:
        return replace(result, _predictor=predictors[0])
    groups = [
        Result(
            status,
            result.message,
            fitted.method,
            parameters={short[i]: findings.values[i] for i, (p, owner) in enumerate(entries) if owner == index},
            observations={"used": sum(len(b.weights) for b in found.objective.parts[index].blocks if b.series)},
            group=experiment.label,
            _predictor=predictors[index],
        )
        for index, experiment in enumerate(experiments)
    ]
    return replace(result, groups=groups)


def _examine(fitted: Fitted, names: Sequence[str], mimicked: dict[str, str]) -> _Findings:
    found = fitted.estimate
    is_sound = not fitted.shortfall and not fitted.is_tamed and not unexplained(found)
    ends = intervals(found, profile=is_sound)
    is_determined = determined(found, ends, fitted.solutions)
    is_harmless = found.is_idle & np.array([parameter.initial for parameter, _ in found.unknowns.entries], bool)
    remarks = [f"{names[i]} affects no measurement, so its value is arbitrary." for i in np.flatnonzero(is_harmless)]
    doubts = []
    if (is_loose := ~is_determined & ~is_harmless).any():
        doubts.append(f"The data cannot pin down {_listing([names[i] for i in np.flatnonzero(is_loose)])}.")

    joint = {}
    for combination in combinations(found):
        text, reach = combination.text(names), found.quantile * combination.error
        joint[text] = _value(combination.value, combination.error, np.array([-reach, reach]) + combination.value, True)
    if joint:
        doubts.append(f"Of these, only {_listing(list(joint))} {'are' if len(joint) > 1 else 'is'} determined.")
    for name, term in mimicked.items():
        is_determined = is_determined & [parameter.name != name for parameter, _ in found.unknowns.entries]
        doubts.append(f"{name} cannot be separated from the term {term}; the values given assume that term is absent.")

    rivals = []
    for rival in rival_optima(found, fitted.others, ends)[:3] if is_sound else ():
        differs = (rival < ends[:, 0]) | (rival > ends[:, 1])
        differs &= ~found.is_flat & ~np.isclose(rival, found.values, rtol=0.05, atol=0)
        if (differs & is_determined).any():
            is_determined = is_determined & ~differs
            rivals.append(dict(zip(names, rival.tolist(), strict=True)))
            doubts.append(
                _describe_rival([names[i] for i in np.flatnonzero(differs)], found.values[differs], rival[differs])
            )
    lower, upper = found.unknowns.bounds
    at_bound = np.flatnonzero((found.values <= lower) | (found.values >= upper))
    remarks += [f"{names[i]} rests on its bound, {found.values[i]:g}." for i in at_bound]
    errors = np.where(found.is_flat | (found.freedom < 0.5), np.inf, found.errors)
    values = [_value(*row) for row in zip(found.values, errors, ends, is_determined.tolist(), strict=True)]
    return _Findings(values, joint, rivals, doubts, remarks)


def _value(value: float, error: float, ends: Floats, is_determined: bool) -> Value:
    interval = (known(ends[0]), known(ends[1])) if np.isfinite(error) and np.isfinite(ends).any() else None
    return Value(known(value), known(error), interval, is_determined)


def _describe_rival(names: Sequence[str], best: Floats, rival: Floats) -> str:
    is_swap = len(names) == 2 and np.allclose(best, rival[::-1], rtol=1e-2, atol=0)
    values = _listing([f"{name} = {value:.4g}" for name, value in zip(names, rival, strict=True)])
    return f"A second optimum fits as well{f', in which {_listing(names)} swap' * is_swap}: {values}. Bounds can rule one out."


def _status(fitted: Fitted, findings: _Findings) -> tuple[Status, list[str]]:
    if unexplained(fitted.estimate) and not (fitted.shortfall and fitted.training):
        return "poor_fit", describe_poor_fit(fitted.estimate)
    if fitted.shortfall:
        return "not_converged", [fitted.shortfall, TAMED * fitted.is_tamed]
    if findings.doubts:
        return "undetermined", findings.doubts
    return "ok", ["The equations explain the data, and the data determine the unknowns."]


def _correlations(found: Estimate, names: Sequence[str]) -> dict[str, dict[str, float | None]]:
    errors = np.where(found.is_flat, np.nan, found.errors)
    matrix = np.clip(found.covariance / np.outer(errors, errors), -1, 1)
    return {name: dict(zip(names, map(known, row), strict=True)) for name, row in zip(names, matrix, strict=True)}


def _predictor(fitted: Fitted, index: int, model: Model, terms: dict[str, list[sp.Expr]]) -> Predictor:
    found, solution = fitted.estimate, fitted.solutions[index]
    experiment = found.unknowns.problem.experiments[index]
    return Predictor(
        found.unknowns.problem.model,
        solution,
        found.values[found.unknowns.columns(index)],
        [list(found.objective.views(wobble))[index] for wobble in found.wobbles],
        found.quantile,
        experiment.domain.intersect(solution.region),
        experiment.series,
        {name: (model.functions[name], sp.Add(*parts)) for name, parts in terms.items()},
    )


def _functions(
    model: Model, discovery: Discovery, values: dict[str, Value], numbers: dict[str, float], predictor: Predictor
) -> dict[str, Function]:
    functions, (_, chosen), runners_up = {}, discovery.ranking[0], discovery.ranking[1:]
    for name, function in model.functions.items():
        terms, alternatives = chosen.formulas(model)[name], {}
        for score, rival in runners_up:
            if (other := tuple(rival.formulas(model)[name])) != tuple(terms) and other not in alternatives:
                alternatives[other] = Alternative(write_out(other, rival.constants(model), DIGITS), score)
        constants = {key: value for key, value in values.items() if key.startswith(f"{name}[")}
        covered = dict(zip(function.names, discovery.ranges[name].tolist(), strict=True))
        formula = write_out(terms, numbers, DIGITS)
        functions[name] = Function(
            name, [*function.names], formula, constants, covered, [*alternatives.values()], predictor
        )
    return functions


def _formula_warnings(discovery: Discovery, model: Model) -> list[str]:
    close = [candidate for score, candidate in discovery.ranking[1:] if score < TOO_CLOSE]
    chosen = discovery.ranking[0][1].formulas(model)
    unsure = [name for name in chosen if any(rival.formulas(model)[name] != chosen[name] for rival in close)]
    warnings = [f"The data cannot tell the formula for {name} from its first alternative." for name in unsure]
    return [*discovery.warnings, *warnings]


def _listing(items: Sequence[str]) -> str:
    items = [*items[:11], f"{len(items) - 11} more"] if len(items) > 12 else items
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
