"""Whether the answer needs a root or a logarithm of a negative number. A search holds those at zero."""

import numpy as np
import sympy as sp

from pinnpoint.inference import limits
from pinnpoint.inference.check import Check, Test
from pinnpoint.inference.fit import Fit
from pinnpoint.model.calculus import spell
from pinnpoint.model.compiler import Positive, guard
from pinnpoint.numerics import Floats
from pinnpoint.problem.features import meshes
from pinnpoint.problem.geometry import describe_point

DEFINED = Test("defined", "not_converged")
SAMPLES = 1000


def check_defined(fit: Fit) -> Check:
    problem = fit.unknowns.problem
    model = problem.model
    for index, (experiment, solution) in enumerate(zip(problem.experiments, fit.solutions, strict=True)):
        domain = experiment.domain.intersect(solution.region)
        domain = domain.between(0, max(domain.low[0], experiment.start), domain.high[0])
        places = []
        if _arguments(model.equations):
            points = _on_few_times(domain.sample(SAMPLES, np.random.default_rng(0)))
            if model.is_ode:
                [mesh] = meshes(model.equations, model, experiment, fit.values[fit.unknowns.columns(index)], domain)
                points = np.vstack([points, mesh.nodes[:, None], domain.high])
            places.append((model.equations, points))
        for series in experiment.series:
            expression = problem.noise[series.name].transform(model.quantities[series.name].expression)
            if _arguments((expression,)):
                inside = series.points[domain.contains(series.points)]
                places.append(((expression,), inside[:: 1 + len(inside) // SAMPLES]))
        for expression, face, _ in experiment.conditions(model):
            if _arguments((expression,)) and np.all((part := face.intersect(domain)).size >= 0):
                places.append(((expression,), part.sample(50, np.random.default_rng(0))))
        for expressions, points in places:
            arguments = _arguments(expressions)
            values = solution.evaluate(arguments, points) if len(points) else np.zeros((1, len(arguments)))
            for argument, own in zip(arguments, np.nan_to_num(values).T, strict=True):
                if own.min() < -max(limits.CLAMP, 5 * fit.error) * np.abs(own).max():
                    return DEFINED.failed(
                        f"The equations take a root, power or logarithm of {_as_typed(argument)}, which is "
                        f"{own.min():.3g} at {describe_point(points[own.argmin()], model.coordinates)}. "
                        "Write max(..., 0) there if that is meant, or set bounds."
                    )
    return DEFINED.passed("No root or logarithm is taken of a negative number.")


def _arguments(expressions: tuple[sp.Expr, ...]) -> list[sp.Expr]:
    held = {node.args[0] for expression in expressions for node in guard(expression).atoms(Positive)}
    return sorted((argument.replace(Positive, lambda inner: inner) for argument in held), key=str)


def _on_few_times(points: Floats) -> Floats:
    """An integration in space and time pays for each distinct time."""
    if points.shape[1] == 1:
        return points
    times = np.sort(points[:, 0])[:: 1 + len(points) // 50]
    moved = np.column_stack([times[np.searchsorted(times, points[:, 0], "right") - 1], points[:, 1:]])
    return moved if points.shape[1] == 2 else points


def _as_typed(expression: sp.Expr) -> str:
    plain = expression.xreplace({name: sp.Symbol(spell(name)) for name in expression.free_symbols})
    return str(sp.sstr(plain.evalf(6), full_prec=False)).replace("**", "^")
