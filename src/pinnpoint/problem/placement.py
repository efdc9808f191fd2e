"""Subdomains that the user has placed, and unknown functions that each of them has to itself."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import Call, symbol
from pinnpoint.model.grammar import Line, parse
from pinnpoint.problem.problem import Problem


def check_placement(problem: Problem) -> Problem:
    """The problem with each `per_patch` function F replaced by F_1, F_2, ..., each in force in one subdomain."""
    _check_cuts(problem)
    for name, search in problem.searches.items():
        if search.layers and not problem.training.optimiser:
            raise InputError(f"functions.{name}.layers is part of a recipe. Set training.optimiser as well.")
        if search.per_patch:
            problem = _localised(problem, name)
    regressed = [name for name, search in problem.searches.items() if search.regression]
    for name in problem.model.functions if regressed else ():
        if name not in regressed:
            raise InputError(f"{regressed[0]} has a regression, so {name} needs one too, under [functions].")
    return problem


def region_of(problem: Problem, function: str) -> Box:
    """Where an unknown function is in force. The outer ends are infinite."""
    if function in problem.searches and problem.searches[function].per_patch:
        return _subdomains(problem)[int(function.rpartition("_")[2]) - 1]
    return Box(*np.outer([-np.inf, np.inf], np.ones(len(problem.model.coordinates))))


def _subdomains(problem: Problem) -> list[Box]:
    edges = [[-np.inf, *(problem.training.cuts or {}).get(axis, []), np.inf] for axis in problem.model.coordinates]
    return [Box(*np.array(ends).T) for ends in product(*map(pairwise, edges))]


def _check_cuts(problem: Problem) -> None:
    coordinates = problem.model.coordinates
    for axis, places in (problem.training.cuts or {}).items():
        if axis not in coordinates:
            hint = suggest(axis, coordinates, "coordinates")
            raise InputError(f"training.cuts lists '{axis}', which is no coordinate of the model. {hint}")
        for domain in (experiment.domain for experiment in problem.experiments):
            low = domain.low[coordinates.index(axis)]
            high = domain.high[coordinates.index(axis)]
            if not all(a < b for a, b in pairwise([low, *places, high])):
                raise InputError(f"training.cuts.{axis} must rise, and lie inside the domain, {low:g} to {high:g}.")


def _localised(problem: Problem, name: str) -> Problem:
    if not problem.training.cuts:
        raise InputError(f"functions.{name}.per_patch needs the subdomains: place them with training.cuts.")
    model = problem.model
    cells = _subdomains(problem)
    switches = {f"{name}_{k}": _switch(cell, model.coordinates) for k, cell in enumerate(cells, 1)}
    for own, cell in zip(switches, cells, strict=True):
        if own in model.functions:
            raise InputError(f"functions.{name}.per_patch names its parts {own} and so on. Rename the function {own}.")
        if not any(cell.contains(series.points).any() for e in problem.experiments for series in e.series):
            raise InputError(f"functions.{name}.per_patch needs data in every subdomain, and that of {own} has none.")

    def split(call: Call) -> sp.Expr:
        return sp.Add(*(switch * Call(own, call.orders, *call.arguments) for own, switch in switches.items()))

    model = model.map(lambda e: e.replace(lambda node: isinstance(node, Call) and node.name == name, split))
    functions = model.functions | {own: replace(model.functions[name], name=own) for own in switches}
    searches = problem.searches | dict.fromkeys(switches, problem.searches[name])
    del functions[name], searches[name]
    lines = tuple(new for line in problem.lines for new in _respelled(line, name, list(switches)))
    return replace(problem, model=replace(model, functions=functions), searches=searches, lines=lines)


def _respelled(line: Line, name: str, parts: list[str]) -> list[Line]:
    """A line that holds the function, once for each subdomain."""
    starts = sorted(node.meta.start_pos for node in line.nodes("call") if node.children[0] == name)
    between = [line.text[a:b] for a, b in zip([0, *(at + len(name) for at in starts)], [*starts, None], strict=True)]
    return [parse(own.join(between), line.label) for own in parts] if starts else [line]


def _switch(cell: Box, coordinates: tuple[str, ...]) -> sp.Expr:
    """One in the cell and zero elsewhere. A cut belongs to the cell above it."""
    factors = []
    for axis, low, high in zip(map(symbol, coordinates), cell.low.tolist(), cell.high.tolist(), strict=True):
        factors += [sp.Heaviside(axis - low, 1)] if np.isfinite(low) else []
        factors += [sp.Heaviside(high - axis, 0)] if np.isfinite(high) else []
    return sp.Mul(*factors)
