"""From the lines of a problem to its `Model`."""

import re
from collections.abc import Collection, Mapping, Sequence

import sympy as sp

from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import Call, partials, symbol, unpack
from pinnpoint.model.grammar import Line
from pinnpoint.model.model import Condition, Model, Parameter, Quantity
from pinnpoint.model.names import Names, is_primed
from pinnpoint.model.regions import read_inside
from pinnpoint.model.translation import DATA, Translator


def read_model(
    names: Names,
    conditions: Sequence[Line],
    declared: Mapping[str, float | Parameter],
    functions: Collection[str] = (),
    columns: Collection[str] = (),
    inside: Sequence[Line] = (),
) -> Model:
    """`declared` is the [parameters] table, and `columns` are the names that the data can supply as inputs."""
    try:
        return _read(names, conditions, declared, functions, columns, inside)
    except RecursionError:
        raise InputError("The derived quantities refer to one another through too many levels.") from None


def _read(
    names: Names,
    conditions: Sequence[Line],
    declared: Mapping[str, float | Parameter],
    functions: Collection[str],
    columns: Collection[str],
    inside: Sequence[Line],
) -> Model:
    for line in (*names.equations, *names.derived.values(), *conditions):
        _check_notation(line, names, {*declared, *columns, *names.states, *names.derived})
    fixed = {name: value for name, value in declared.items() if not isinstance(value, Parameter)}
    translator = Translator(names, fixed, functions, columns)
    equations = tuple(_equation(translator, line) for line in names.equations)
    present = [unpack(partial) for partial in partials(equations, names.states)]
    absent = [state for state in names.states if state not in dict(present)]
    if absent:
        raise InputError(f"'{absent[0]}' is differentiated, so it is a state, but no equation holds it.")
    if not any(axes for _, axes in present):
        raise InputError("No derivative is left in the equations.")
    fluxes = tuple(dict.fromkeys(translator.fluxes))
    quantities = {state: Quantity(symbol(state)) for state in names.states}
    quantities |= {name: translator.derived(name) for name in names.derived}
    periods = [line for line in conditions if line.tree.data == "call" and line.tree.children[0] == "periodic"]
    periodic = tuple(dict.fromkeys(axis for line in periods for axis in _periodic_axes(line, names)))
    level = read_inside(translator, inside)
    has_boundary = level is not None or bool(set(translator.space) - set(periodic))
    stated = tuple(_condition(translator, line, has_boundary) for line in conditions if line not in periods)

    for table, keys, used in (
        ("parameters", declared, translator.plain),
        ("functions", functions, translator.functions),
    ):
        unused = [key for key in keys if key not in used]
        if unused:
            raise InputError(
                f"[{table}] lists '{unused[0]}', which no equation uses. {suggest(unused[0], used, table)}"
            )
    both = [name for name in translator.functions if name in translator.plain]
    if both:
        raise InputError(f"'{both[0]}' is used as a constant and as a function. For a product, write {both[0]}*(...).")
    inputs = tuple(name for name in translator.plain if name in translator.columns)
    unknown = (declared.get(name, Parameter(name)) for name in translator.plain if name not in inputs)
    return Model(
        coordinates=names.coordinates,
        states=names.states,
        equations=equations,
        quantities=quantities,
        conditions=stated,
        periodic=periodic,
        fluxes=fluxes,
        parameters=tuple(parameter for parameter in unknown if isinstance(parameter, Parameter)),
        functions=translator.functions,
        inputs=inputs,
        fixed=fixed,
        inside=level,
    )


def _check_notation(line: Line, names: Names, known: Collection[str]) -> None:
    """Refuse ways of writing a derivative that would otherwise be read as constants, or along the wrong axis."""
    quantity = "|".join(map(re.escape, [*names.states, *names.derived]))
    for node in line.nodes("name"):
        word = str(node.children[0])
        if word in known:
            continue
        before = line.text[: node.meta.start_pos]
        is_below = re.fullmatch(r"(d[txyz]\d?)+", word) and re.search(r"/[ (]*$", before)
        is_above = re.fullmatch(rf"d\d?({quantity})", word) and re.match(r" ?/[ (]*d", line.text[node.meta.end_pos :])
        if is_below or is_above or re.fullmatch(rf"Δ({quantity})", word):
            raise line.error(
                f"'{word}' would be a constant. Write derivatives by t, x, y or z as u_xy, du/dx, d(u, x) or lap(u). "
                "If it is a constant, list it under [parameters].",
                node,
            )
    spelled = [(node, *names.split(line, node)) for node in line.nodes("name", "call", "leibniz")]
    timed = {stem for node, stem, axes in spelled if "t" in axes and not is_primed(node)}
    for node, stem, _ in spelled:
        if is_primed(node) and stem in timed:
            raise line.error(f"beside {stem}_t, a prime is unclear. Name the coordinate, as in {stem}_x.", node)


def _difference(translator: Translator, line: Line) -> sp.Expr:
    left, right = (translator.scalar(line, side) for side in line.tree.children)
    if not partials([left - right], translator.names.states):
        translator.one_place(line)  # u(x=0) = u(x=1) cancels, and has a better message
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
    # A derivative whose coefficient is known closes it already, and the others may then be zero.
    factors = {p: residual.diff(p) for p in derivatives}
    factor = factors[max(factors, key=lambda p: (factors[p].is_Number, unpack(p)[1].count("t"), len(unpack(p)[1])))]
    if (
        factor.is_zero
        or factor.has(Call, sp.Heaviside)
        or partials([factor], {*translator.fields, *translator.names.coordinates})
    ):
        return residual
    return sp.Add(*(term / factor for term in sp.Add.make_args(residual)))


def _condition(translator: Translator, line: Line, has_boundary: bool) -> Condition:
    if line.tree.data != "equality":
        raise line.error("a condition is an equation at a place, as in u(t=0) = 1, or periodic(x).")
    expression = _difference(translator, line)
    named = translator.places[0][0] if translator.places else None
    found = translator.one_place(line)
    if found is None or named is None:
        state = translator.names.states[0]
        raise line.error(f"a condition names its place, as in {state}({translator.names.coordinates[0]}=0) = 1.")
    place, curve = found
    if not place and curve is None and not has_boundary:
        raise line.error("'boundary' needs a space coordinate that is not periodic.", named)
    if place and partials([expression], ["normal"]) and len(place.keys() - {"t"}) != (curve is None):
        raise line.error("an outward normal needs one face in space, as in u_n(x=0) or u_n(boundary).", named)
    measured = None
    if expression.has(DATA):
        measured, axes = translator.names.split(line, named)
        if axes or not place or curve is not None:
            raise line.error("'data' gives the values of a measured quantity at one place, as in u(t=0) = data.")
    return Condition(line.text, expression, place, measured, curve)


def _periodic_axes(line: Line, names: Names) -> list[str]:
    for node in line.tree.children[1:]:
        axis = line.source(node)
        if axis not in names.coordinates:
            raise line.error(f"'{axis}' is no coordinate. They are: {', '.join(names.coordinates)}.", node)
        if axis == "t":
            raise line.error("only a space coordinate can be periodic.", node)
    return [line.source(node) for node in line.tree.children[1:]]
