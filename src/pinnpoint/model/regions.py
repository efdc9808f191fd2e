"""The inequalities of `inside`, as one level function that is positive where they all hold."""

from collections.abc import Sequence

import sympy as sp

from pinnpoint.model.grammar import Line, Node
from pinnpoint.model.translation import Translator


def read_inside(translator: Translator, lines: Sequence[Line]) -> sp.Expr | None:
    if lines and len(translator.names.coordinates) == 1:
        raise lines[0].error("this carves a domain of one coordinate. Give its range in [domain] instead.")
    return sp.Min(*(_level(translator, line, line.tree) for line in lines), evaluate=False) if lines else None


def _level(translator: Translator, line: Line, node: Node) -> sp.Expr:
    if node.data == "compare":
        sides = node.children[::2]
        signs = node.children[1::2]
        gaps = (
            translator.level(line, *((left, right) if str(sign)[0] in ">≥" else (right, left)))
            for left, sign, right in zip(sides, signs, sides[1:], strict=False)
        )
        return sp.Min(*gaps, evaluate=False)
    if node.data not in ("either", "both", "opposite", "group"):
        raise line.error("this is no inequality. Write one as in x^2 + y^2 > 0.09.", node)
    parts = [_level(translator, line, child) for child in node.children]
    if node.data == "opposite":
        return -parts[0]
    return (sp.Max if node.data == "either" else sp.Min)(*parts, evaluate=False)
