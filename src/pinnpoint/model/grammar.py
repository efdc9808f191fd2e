"""The syntax of equations and conditions. Text becomes a tree here, and is never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from pinnpoint.errors import InputError

MAX_LENGTH = 5000
MAX_DEPTH = 200

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_WORD = rf"[^\W\d{_RAISED}][^\W{_RAISED}]*"
_ORDER = r"(\^?[2-9]|[²³⁴])?"
LEIBNIZ = re.compile(rf"[d∂]{_ORDER}({_WORD})\s*\/\s*[d∂]([txyz]){_ORDER}(?!\w)")

_GRAMMAR = rf"""
    ?start: sum | equality
    equality: sum "=" sum
    ?sum: product | sum "+" product -> add | sum ("-" | "\u2212") product -> subtract
    ?product: signed | product ("*" | "·" | "\u00d7") signed -> multiply | product "/" signed -> divide
    ?signed: raised | ("-" | "\u2212") signed -> negate | "+" signed
    ?raised: atom | atom ("^" | "**") signed -> power | atom SUPERSCRIPT -> superscript
    ?atom: NUMBER -> number | NAME -> name | LEIBNIZ -> leibniz | NAME "(" start ("," start)* ")" -> call
         | "(" sum ")" -> group
    LEIBNIZ.2: /{LEIBNIZ.pattern}/
    NAME: /{_WORD}['\u2032\u2019]*/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
    SUPERSCRIPT: /[{_RAISED}]+/
    %ignore /\s+/
"""

Node = Tree[Any]


@dataclass(frozen=True, eq=False)
class Line:
    """One equation or condition, as typed and as parsed."""

    label: str
    text: str
    tree: Node

    def nodes(self, *kinds: str) -> Iterator[Node]:
        return (node for node in self.tree.iter_subtrees_topdown() if node.data in kinds)

    def error(self, cause: str, node: Node | None = None) -> InputError:
        return _located(self.label, self.text, node.meta.start_pos if node else None, cause)

    def source(self, node: Node) -> str:
        return self.text[node.meta.start_pos : node.meta.end_pos]


def parse(text: str, label: str) -> Line:
    text = " ".join(text.split())
    if len(text) > MAX_LENGTH:
        raise InputError(f"{label} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _located(label, text, *_diagnose(text, error)) from None
    level, depth = [tree], 0
    while level:
        level, depth = [child for node in level for child in node.children if isinstance(child, Tree)], depth + 1
    if depth > MAX_DEPTH:
        raise InputError(f"{label} nests {depth} operations; the limit is {MAX_DEPTH}. Name its parts: 'a = ...'.")
    return Line(label, text, tree)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", propagate_positions=True)


def _diagnose(text: str, error: UnexpectedInput) -> tuple[int, str]:
    position = error.pos_in_stream or 0
    if not isinstance(error, UnexpectedToken):
        return position, f"'{text[position]}' has no meaning here."
    token: Token = error.token
    if token.type == "$END":
        return len(text), "a ')' is missing." if text.count("(") > text.count(")") else "it ends too soon."
    if token.type in ("NAME", "NUMBER", "LEIBNIZ", "LPAR"):
        return position, f"an operator is missing before '{token}'. Write products with '*'."
    if token == "=":
        return position, "there must be one '=', with an expression on each side."
    return position, f"'{token}' is not expected here."


def _located(label: str, text: str, position: int | None, cause: str) -> InputError:
    if position is None:
        return InputError(f"{label}: {cause}\n    {text}")
    start = max(0, position - 60)
    return InputError(
        f"{label}, column {position + 1}: {cause}\n    {text[start : start + 100]}\n    {' ' * (position - start)}^"
    )
