"""The syntax of equations and conditions. Text becomes a tree here, and is never run."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from pinnpoint.errors import InputError

MAX_LENGTH = 5000
MAX_DEPTH = 200
MAX_LINES = 500
MAX_TOTAL_LENGTH = 50_000

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# Raised and lowered letters, and fractions, would turn a power, a derivative or a number into a name.
_NO_NAME = _RAISED + "\u00bc-\u00be\u02b0-\u02ff\u1d2c-\u1dbf\u2071\u207f\u2090-\u209c\u2150-\u2189"
_WORD = rf"[^\W\d{_NO_NAME}][^\W{_NO_NAME}]*"
_ORDER = r"((?:\^|\*\*)?[2-9]|[²³⁴])?"
LEIBNIZ = re.compile(rf"[d∂]{_ORDER}({_WORD})\s*\/\s*[d∂]([txyz]){_ORDER}(?!\w)")

_EQUATION = """
    ?start: sum | equality
    ?inner: sum
    equality: sum "=" sum
"""
_INEQUALITY = """
    ?start: inner
    ?inner: conjunction | inner "or" conjunction -> either
    ?conjunction: negation | conjunction "and" negation -> both
    ?negation: sum | sum (SIGN sum)+ -> compare | "not" negation -> opposite
    SIGN: /[<>]=?|[≤≥]/
"""
_ARITHMETIC = rf"""
    ?sum: product | sum "+" product -> add | sum ("-" | "\u2212") product -> subtract
    ?product: signed | product ("*" | "·" | "\u22c5" | "\u00d7") signed -> multiply | product "/" signed -> divide
    ?signed: raised | ("-" | "\u2212") signed -> negate | "+" signed
    ?raised: atom | atom ("^" | "**") signed -> power | atom SUPERSCRIPT -> superscript
    ?atom: NUMBER -> number | NAME -> name | LEIBNIZ -> leibniz | "(" inner ")" -> group
         | (NAME | LEIBNIZ) "(" start ("," start)* ")" -> call
    LEIBNIZ.2: /{LEIBNIZ.pattern}/
    NAME: /{_WORD}['\u2032\u2019]*/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
    SUPERSCRIPT: /[{_RAISED}]+/
    %ignore /\s+/
"""

_ADVICE = {
    "[]{}": " Use round brackets.",
    "<>≤≥": " For a switch, use step(...).",
    "∇∂": " Write u_x, lap(u), grad(u) or div(...).",
    "&|": " In 'inside', join inequalities with 'and' or 'or'.",
    ";": " Give each equation as an entry of its own.",
    "\N{EN DASH}\N{EM DASH}": " Type the minus sign as '-'.",
}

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


def parse_all(texts: Sequence[str], noun: str, are_inequalities: bool = False) -> list[Line]:
    if len(texts) > MAX_LINES or sum(map(len, texts)) > MAX_TOTAL_LENGTH:
        raise InputError(f"The {noun}s are past the limit of {MAX_LINES} lines and {MAX_TOTAL_LENGTH:,} characters.")
    return [parse(text, f"{noun} {number}", are_inequalities) for number, text in enumerate(texts, 1)]


def parse(text: str, label: str, is_inequality: bool = False) -> Line:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not text:
        raise InputError(f"{label} is empty.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{label} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    try:
        tree = _parser(_INEQUALITY if is_inequality else _EQUATION).parse(text)
    except UnexpectedInput as error:
        raise _located(label, text, *_diagnose(text, error)) from None
    level = [tree]
    depth = 0
    while level:
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
        depth = depth + 1
    if depth > MAX_DEPTH:
        raise InputError(f"{label} nests {depth} operations; the limit is {MAX_DEPTH}. Name its parts: 'a = ...'.")
    return Line(label, text, tree)


@cache
def _parser(top: str) -> Lark:
    return Lark(top + _ARITHMETIC, parser="lalr", lexer="basic", propagate_positions=True)


def _diagnose(text: str, error: UnexpectedInput) -> tuple[int, str]:
    position = error.pos_in_stream or 0
    if not isinstance(error, UnexpectedToken):
        found = text[position]
        hint = next((advice for marks, advice in _ADVICE.items() if found in marks), "")
        return position, f"{found!r} has no meaning here.{hint}"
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
