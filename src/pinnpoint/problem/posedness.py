"""Whether a forward problem has the conditions that it needs. Networks would find some solution of one that has not."""

from collections.abc import Iterator

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.errors import InputError
from pinnpoint.model.calculus import partials, spell, symbol, unpack
from pinnpoint.model.first_order import phase_variables, stated_variables
from pinnpoint.model.model import Model
from pinnpoint.model.translation import normal
from pinnpoint.numerics import Floats, Mask
from pinnpoint.problem.geometry import Level, describe_point
from pinnpoint.problem.problem import Experiment


def check_posed(model: Model, experiment: Experiment) -> None:
    if model.is_ode:
        missing = list(_missing_from_ode(model, experiment))
    else:
        missing = [*_missing_at_start(model, experiment), *_missing_on_boundary(model, experiment)]
    missing = missing or list(_missing_levels(model, experiment))
    if missing:
        raise InputError("The problem lacks conditions. It needs:" + "".join(f"\n    {text}" for text in missing))


def is_initial_value_problem(model: Model, experiment: Experiment) -> bool:
    """Whether the solution follows from its start, so that it can be marched along the first coordinate."""
    if not model.is_ode:
        return model.coordinates[0] == "t" and bool(phase_variables(model))
    return not model.periodic and all(face.low[0] == experiment.start for _, face, _ in experiment.conditions(model))


def _missing_from_ode(model: Model, experiment: Experiment) -> Iterator[str]:
    variables = phase_variables(model)
    conditions = [e for e, _, _ in experiment.conditions(model)]
    if len(conditions) > len(variables):
        raise InputError(
            f"Equations of this order take {len(variables)} condition{'s' * (len(variables) > 1)}, "
            f"and {len(conditions)} are given. Remove some."
        )
    if model.periodic:
        return
    if is_initial_value_problem(model, experiment):
        note = ", or a condition at the other end" if len(variables) > 1 else ""
        yield from (text + note for text in _unstated(model, conditions, experiment.start))
    elif count := len(variables) - len(conditions):
        yield f"{count} more, to make {len(variables)}"


def _missing_at_start(model: Model, experiment: Experiment) -> Iterator[str]:
    if not is_initial_value_problem(model, experiment):
        return
    start = experiment.domain.low[0]
    initial = []
    for expression, face, condition in experiment.conditions(model):
        if condition.place.get("t", start) != start:
            raise InputError(
                f"'{condition.text}' is not at the start of the domain, t = {start:g}, where solve begins."
            )
        if face.dimension == len(face.low) - 1 and "t" in condition.place:
            initial.append(expression)
    yield from _unstated(model, initial, start)


def _unstated(model: Model, conditions: list[sp.Expr], start: float) -> Iterator[str]:
    variables = phase_variables(model)
    stated = stated_variables(conditions, variables).values()
    yield from (f"{spell(v)}({model.coordinates[0]}={start:g}) = ..." for v in variables if v not in stated)


def _missing_on_boundary(model: Model, experiment: Experiment) -> Iterator[str]:
    """Order 2m takes m conditions on every edge. An odd order takes one more where the solution flows in."""
    for condition in model.conditions:
        for face, outward in experiment.places(model, condition.place, condition.curve):
            if face.dimension == len(face.low) - 1 and not outward and "t" not in condition.place:
                raise InputError(
                    f"'{condition.text}' lies within the domain, where the equations hold instead. "
                    "To make it an edge, carve the domain with 'inside' under [domain]."
                )
    sides = [(e, face) for e, face, c in experiment.conditions(model) if face.dimension and "t" not in c.place]
    for edge, outward in experiment.places(model, {}):
        assert outward is not None
        points = edge.sample(300, np.random.default_rng(0))
        axes = [axis for axis in model.coordinates if outward[normal(axis)] != 0]
        orders = {state: max(model.order(state, axis) for axis in axes) for state in model.states}
        needs = {s: m // 2 + (m % 2) * _flows_in(model, s, m, outward, points) for s, m in orders.items()}
        held = [(expression, face.contains(points)) for expression, face in sides]
        # A condition may tie several states, so only their total is counted.
        lacking = sum(needs.values()) > sum(here for _, here in held)
        if np.mean(lacking) > 0.02:
            point = np.flatnonzero(lacking)[np.count_nonzero(lacking) // 2]
            named = [unpack(p)[0] for e, here in held if here[point] for p in partials([e], model.states)[:1]]
            states = [s for s, need in needs.items() if need[point] > named.count(s)]
            article = "another" if set(states) & set(named) else "a"
            yield f"{article} condition on {', '.join(states)} {_name(edge, points[point], model)}"
    if len(model.coordinates) == 2 and model.coordinates[0] == "t" and not model.periodic:
        # In a system of first order either end may take the condition.
        axis = model.coordinates[1]
        carried = [p for p in partials(model.equations, model.states) if unpack(p)[1] == axis]
        speeds = [e.diff(p) for e in model.equations for p in carried]
        if (
            len(carried) > max(len(sides), 1)
            and all(speed.is_number for speed in speeds)
            and all(model.order(state, axis) < 2 for state in model.states)
        ):
            yield f"{len(carried) - len(sides)} more at the ends of {axis}, or periodic({axis})"


def _flows_in(model: Model, state: str, order: int, outward: dict[sp.Symbol, sp.Expr], points: Floats) -> Mask:
    """Where the flow points inwards, as far as that can be told before the solution is known."""
    rate = symbol(state, "t")
    for equation in filter(lambda e: e.has(rate), model.equations):
        across = sum(equation.diff(symbol(state, axis * order)) * outward[normal(axis)] for axis in model.coordinates)
        speed = across / equation.diff(rate) * (-1) ** (order // 2)
        if speed.free_symbols <= set(map(symbol, model.coordinates)):
            speeds = Level(speed, model.coordinates)(points)
            return speeds < -1e-9 * np.abs(speeds).max()
    return np.zeros(len(points), bool)


def _name(edge: Box, point: Floats, model: Model) -> str:
    if edge.is_partial:
        first = int(model.coordinates[0] == "t")
        rounded = np.where(np.abs(point) < 1e-6 * edge.size, 0, point)
        return f"on the carved edge, as at {describe_point(rounded[first:], model.coordinates[first:])}"
    index = int(np.argmin(edge.size))
    return f"at {model.coordinates[index]} = {edge.low[index]:g}"


def _missing_levels(model: Model, experiment: Experiment) -> Iterator[str]:
    expressions = [*model.equations, *(expression for expression, _, _ in experiment.conditions(model))]
    for state in model.states:
        if not any(expression.has(symbol(state)) for expression in expressions):
            yield f"a value of {state} somewhere: only its derivatives appear, so any constant could be added to it"
