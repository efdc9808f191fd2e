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
    text = line.text
    for node in sorted(line.nodes("name", "call"), key=lambda node: -node.meta.start_pos):
        word = str(node.children[0])
        if node.data == "name" and word in numbers:
            text = _replace(text, node, f"{numbers[word]:.{DIGITS}g}")
        elif node.data == "call" and word in formulas:
            function, terms = formulas[word]
            spelled = (line.source(argument) for argument in node.children[1:])
            renamed = {v: sp.Symbol(name) for v, name in zip(function.variables, spelled, strict=True)}
            text = _replace(
                text, node, write_out([t.xreplace(renamed) for t in terms], numbers, DIGITS).replace("**", "^")
            )
    return text


def _replace(text: str, node: Node, value: str) -> str:
    """Put a number or a formula in a node's place, with brackets only where they matter."""
    before, after = text[: node.meta.start_pos], text[node.meta.end_pos :]
    sign, follower = before.rstrip()[-1:], after.lstrip()[:2]
    starts_term = sign in ("", "=", "(", ",", "+") and not before.rstrip("+ ").endswith(("*", "/", "^"))
    is_raised = follower.startswith(("^", "**")) or follower[:1].isdigit()
    is_number = re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", value)
    if is_number and not value.startswith("-"):
        return before + value + after
    if (
        is_number
        and sign == "-"
        and not is_raised
        and before.endswith(" - ")
        and not re.search(r"[=(,*/^+-] - $", before)
    ):
        return before[:-2] + "+ " + value[1:] + after
    if not starts_term or is_raised or (not is_number and follower[:1] not in ("", "+", "-", ")", ",", "=")):
        return f"{before}({value}){after}"
    if sign == "+" and value.startswith("-"):
        return f"{before.rstrip()[:-1]}- {value[1:]}{after}"
    return before + value + after
