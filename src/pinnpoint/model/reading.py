"""From the lines of a problem to its `Model`."""

from collections.abc import Collection, Mapping, Sequence

import sympy as sp

from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import Call, partials, symbol, unpack
from pinnpoint.model.grammar import Line
from pinnpoint.model.model import Condition, Model, Parameter, Quantity
from pinnpoint.model.names import Names
from pinnpoint.model.translation import DATA, Translator


def read_model(
    names: Names,
    conditions: Sequence[Line],
    declared: Mapping[str, float | Parameter],
    functions: Collection[str] = (),
    columns: Collection[str] = (),
) -> Model:
    """`declared` is the [parameters] table, and `columns` are the names that the data can supply as inputs."""
    fixed = {name: value for name, value in declared.items() if not isinstance(value, Parameter)}
    translator = Translator(names, fixed, functions, columns)
    equations = tuple(_equation(translator, line) for line in names.equations)
    fluxes = tuple(dict.fromkeys(translator.fluxes))
    quantities = {state: Quantity(symbol(state)) for state in names.states}
    quantities |= {name: translator.derived(name) for name in names.derived}
    periodic = [line for line in conditions if line.tree.data == "call" and line.tree.children[0] == "periodic"]
    stated = tuple(_condition(translator, line) for line in conditions if line not in periodic)

    for table, keys, used in (
        ("parameters", declared, translator.plain),
        ("functions", functions, translator.functions),
    ):
        if unused := [key for key in keys if key not in used]:
            raise InputError(
                f"[{table}] lists '{unused[0]}', which no equation uses. {suggest(unused[0], used, table)}"
            )
    if both := [name for name in translator.functions if name in translator.plain]:
        raise InputError(f"'{both[0]}' is used as a constant and as a function. For a product, write {both[0]}*(...).")
    inputs = tuple(name for name in translator.plain if name in translator.columns)
    unknown = (declared.get(name, Parameter(name)) for name in translator.plain if name not in inputs)
    return Model(
        coordinates=names.coordinates,
        states=names.states,
        equations=equations,
        quantities=quantities,
        conditions=stated,
        periodic=tuple(dict.fromkeys(axis for line in periodic for axis in _periodic_axes(line, names))),
        fluxes=fluxes,
        parameters=tuple(parameter for parameter in unknown if isinstance(parameter, Parameter)),
        functions=translator.functions,
        inputs=inputs,
        fixed=fixed,
    )


def _difference(translator: Translator, line: Line) -> sp.Expr:
    left, right = (translator.scalar(line, side) for side in line.tree.children)
    if not partials([left - right], translator.names.states):
        raise line.error("no state is left in this line, so it says nothing about the solution.")
    return left - right


def _equation(translator: Translator, line: Line) -> sp.Expr:
    residual = _difference(translator, line)
    if translator.places:
        raise line.error(
            "an equation holds everywhere, so it names no place. Is it a condition?", translator.places[0][0]
        )
    derivatives = [p for p in partials([residual], translator.names.states) if unpack(p)[1]]
    if not derivatives:
        return residual
    # In m*u_tt + k*u = 0 a fit could shrink the residual by shrinking m and k. Dividing by m closes that way out.
    leading = max(derivatives, key=lambda p: (unpack(p)[1].count("t"), len(unpack(p)[1])))
    factor = residual.diff(leading)
    if factor.has(Call) or partials([factor], {*translator.fields, *translator.names.coordinates}):
        return residual
    return sp.Add(*(term / factor for term in sp.Add.make_args(residual)))


def _condition(translator: Translator, line: Line) -> Condition:
    if line.tree.data != "equality":
        raise line.error("a condition is an equation at a place, as in u(t=0) = 1, or periodic(x).")
    expression = _difference(translator, line)
    named = translator.places[0][0] if translator.places else None
    place = translator.one_place(line)
    if place is None or named is None:
        state = translator.names.states[0]
        raise line.error(f"a condition names its place, as in {state}({translator.names.coordinates[0]}=0) = 1.")
    if not place and not translator.space:
        raise line.error("'boundary' needs a space coordinate.", named)
    measured = None
    if expression.has(DATA):
        measured, axes = translator.names.split(line, named)
        if axes or not place:
            raise line.error("'data' gives the values of a measured quantity at one place, as in u(t=0) = data.")
    return Condition(line.text, expression, place, measured)


def _periodic_axes(line: Line, names: Names) -> list[str]:
    for node in line.tree.children[1:]:
        if (axis := line.source(node)) not in names.coordinates:
            raise line.error(f"'{axis}' is no coordinate. They are: {', '.join(names.coordinates)}.", node)
    return [line.source(node) for node in line.tree.children[1:]]
