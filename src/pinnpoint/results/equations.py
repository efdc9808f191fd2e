"""The user's own equations, with what was found written in."""

import re
from collections.abc import Mapping

import sympy as sp

from pinnpoint.formulas.formula import write_out
from pinnpoint.model.grammar import Line, Node
from pinnpoint.model.model import UnknownFunction

DIGITS = 6


def fill_in(
    line: Line, numbers: Mapping[str, float], formulas: Mapping[str, tuple[UnknownFunction, list[sp.Expr]]]
) -> str:
    """The rest of the text stays as typed."""
    parents = {id(child): node for node in line.tree.iter_subtrees_topdown() for child in node.children}
    text = line.text
    for node in sorted(line.nodes("name", "call"), key=lambda node: -node.meta.start_pos):
        word = str(node.children[0])
        if node.data == "name" and word in numbers:
            value = _rounded(numbers[word])
        elif node.data == "call" and word in formulas:
            function, terms = formulas[word]
            spelled = (sp.Symbol(line.source(argument)) for argument in node.children[1:])
            renamed = dict(zip(function.variables, spelled, strict=True))
            value = as_typed(write_out([term.xreplace(renamed) for term in terms], numbers, DIGITS))
        else:
            continue
        start, value = _fitted_in(node, value, parents)
        text = text[:start] + value + text[node.meta.end_pos :]
    return text


def as_typed(formula: str) -> str:
    """SymPy's text as equation text."""
    return re.sub(r"\b(Abs|Max|Min)\(", lambda name: name[0].lower(), formula).replace("**", "^")


def _rounded(value: float) -> str:
    """A number that is short in decimal was typed by the user, and keeps all its digits."""
    typed = f"{value:.12g}"
    return typed if float(typed) == value else f"{value:.{DIGITS}g}"


def _fitted_in(node: Node, value: str, parents: Mapping[int, Node]) -> tuple[int, str]:
    """Where the new text starts, and that text: with brackets only where they matter, and two signs made one."""
    start = node.meta.start_pos
    parent = parents[id(node)]
    is_number = re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", value)
    is_negative = value.startswith("-")
    if any(child.data == "leibniz" for child in parent.children if parent.data == "power"):
        return start, f"({value})"  # du/dx^2 would name an order
    if is_number and not is_negative:
        return start, value
    if is_number and parent.data == "negate" and parents[id(parent)].data != "power":
        return parent.meta.start_pos, value[1:]
    # The sign of a product's first factor is the sign of the product.
    while is_number and parent.data in ("multiply", "divide") and parent.children[0] is node:
        node = parent
        parent = parents[id(parent)]
    follows = parent.data in ("add", "subtract") and parent.children[1] is node
    if follows and is_negative and (is_number or parent.data == "add"):
        return parent.children[0].meta.end_pos, f" {'-' if parent.data == 'add' else '+'} {value[1:]}"
    if parent.data in ("equality", "group", "call", "add") or (parent.data == "subtract" and not follows):
        return start, value
    return start, f"({value})"
