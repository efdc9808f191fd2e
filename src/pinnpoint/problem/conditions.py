"""Conditions, set against the data: whether they can hold, and what they leave to be estimated."""

from collections.abc import Sequence
from dataclasses import replace

from pinnpoint.errors import InputError
from pinnpoint.model.calculus import partials, spell, symbol
from pinnpoint.model.first_order import phase_variables, stated_variables
from pinnpoint.model.model import Condition, Model, Parameter
from pinnpoint.model.translation import DATA
from pinnpoint.problem.problem import START, Experiment


def check_conditions(model: Model, experiment: Experiment) -> None:
    for condition in model.conditions:
        for axis, value in condition.place.items():
            _check_place(model, experiment, condition, axis, value)
        for face, outward in experiment.places(model, condition.place, condition.curve):
            if face.is_empty:
                raise InputError(f"No part of the domain lies at the place that '{condition.text}' names.")
            if not outward and partials([condition.expression], ["normal"]):
                raise InputError(f"'{condition.text}' has no outward normal: its place is not on the boundary.")
    seen: dict[object, Condition] = {}
    for expression, face, condition in experiment.conditions(model):
        involved = partials([expression], model.states)
        subject = involved[0] if len(involved) == 1 else frozenset([expression, -expression])
        first = seen.setdefault((*face.low, *face.high, condition.curve, subject), condition)
        if first is not condition:
            raise InputError(
                f"The conditions '{first.text}' and '{condition.text}' both set "
                f"{', '.join(map(spell, involved))} at the same place. Keep one."
            )


def with_profiles(model: Model) -> Model:
    """Give each condition's `data` an input of its own."""
    conditions = [replace(c, expression=c.expression.xreplace({DATA: symbol(c.profile)})) for c in model.conditions]
    names = [condition.profile for condition in conditions if condition.measured]
    return replace(model, conditions=tuple(conditions), inputs=(*model.inputs, *names))


def with_initial_values(model: Model, experiments: Sequence[Experiment]) -> Model:
    """Make a parameter of each of an ODE's initial values that no condition states."""
    axis = model.coordinates[0]
    variables = phase_variables(model)
    initial = [c.expression for c in model.conditions if all(c.place.get(axis) == e.start for e in experiments)]
    free = [variable for variable in variables if variable not in stated_variables(initial, variables).values()]
    names = [f"{spell(variable)}({axis}=start)" for variable in free]
    conditions = [Condition(name, v - symbol(name), {axis: START}) for name, v in zip(names, free, strict=True)]
    return replace(
        model,
        parameters=(*model.parameters, *(Parameter(name, each=True, initial=True) for name in names)),
        conditions=(*model.conditions, *conditions),
    )


def _check_place(model: Model, experiment: Experiment, condition: Condition, axis: str, value: float) -> None:
    index = model.coordinates.index(axis)
    low = experiment.domain.low[index]
    high = experiment.domain.high[index]
    slack = 1e-9 * (high - low)
    if not low - slack <= value <= high + slack:
        raise InputError(f"The condition '{condition.text}' lies outside the domain, {axis} = [{low:g}, {high:g}].")
    is_inside = low + slack < value < high - slack
    if not is_inside and axis in model.periodic:
        raise InputError(f"'{condition.text}' is a condition at an end of {axis}, but periodic({axis}) has no ends.")
