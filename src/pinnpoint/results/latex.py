"""Equations typeset from their parse trees, so that the terms keep the order in which they were typed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lark import Tree

from pinnpoint.model.elementary import BUILT_IN
from pinnpoint.model.grammar import LEIBNIZ, Node, parse
from pinnpoint.model.names import AXES, OPERATORS

LATEX = 0
MATHML = 1

# Only numbers and the grammar's names are ever put into these, and neither can hold markup.
_FORMS = {
    "number": ("%s", "<mn>%s</mn>"),
    "letter": ("%s", "<mi>%s</mi>"),
    "word": (r"\mathrm{%s}", '<mi mathvariant="normal">%s</mi>'),
    "below": ("%s_{%s}", "<msub>%s<mrow>%s</mrow></msub>"),
    "above": ("{%s}^{%s}", "<msup><mrow>%s</mrow><mrow>%s</mrow></msup>"),
    "fraction": (r"\frac{%s}{%s}", "<mfrac><mrow>%s</mrow><mrow>%s</mrow></mfrac>"),
    "brackets": (r"\left(%s\right)", "<mrow><mo>(</mo>%s<mo>)</mo></mrow>"),
    "abs": (r"\left|%s\right|", "<mrow><mo>|</mo>%s<mo>|</mo></mrow>"),
    "sqrt": (r"\sqrt{%s}", "<msqrt>%s</msqrt>"),
    "negate": ("-%s", "<mrow><mo>&#x2212;</mo>%s</mrow>"),
    "equality": (" = ", '<mo form="infix">=</mo>'),
    "add": (" + ", '<mo form="infix">+</mo>'),
    "subtract": (" - ", '<mo form="infix">&#x2212;</mo>'),
    "comma": (", ", "<mo>,</mo>"),
    "gap": (r" \, ", '<mspace width="0.17em"></mspace>'),
    "dot": (r" \cdot ", "<mo>&#x22c5;</mo>"),
    "times": (r" \times ", "<mo>&#xd7;</mo>"),
    "prime": ("'", '<mo lspace="0" rspace="0">&#x2032;</mo>'),
    "partial": (r"\partial ", '<mi mathvariant="normal">&#x2202;</mi>'),
    "nabla": (r"\nabla ", '<mi mathvariant="normal">&#x2207;</mi>'),
}
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
_COMMANDS = {letter: rf"\{name} " for name, letter in _GREEK.items()} | {"_": r"\_"}
_NAME = re.compile(r"^(.+?)(?:_?([0-9]+)|_(.+))?$")  # a stem, and digits or a subscript
_PRIMES = re.compile(r"\W")

Reading = Mapping[str, Any]  # a result's `model`


def equation_latex(text: str, reading: Reading | None = None) -> str:
    """Given how the model was read, an ODE's derivatives are set as fractions."""
    return " ".join("".join(_Setter(LATEX, reading).terms(parse(text, "equation").tree)).split())


def equation_mathml(text: str, reading: Reading | None = None) -> list[str]:
    """The contents of a <math> element for each term, since browsers break no line within one."""
    return _Setter(MATHML, reading).terms(parse(text, "equation").tree)


@dataclass(frozen=True)
class _Setter:
    notation: int
    reading: Reading | None

    def terms(self, node: Node) -> list[str]:
        if node.data not in ("equality", "add", "subtract"):
            return [self._term(node)]
        left, right = node.children
        first, *rest = self.terms(right) if node.data == "equality" else [self._operand(right)]
        return [*self.terms(left), self._form(node.data) + first, *rest]

    def _form(self, name: str, *parts: str) -> str:
        return _FORMS[name][self.notation] % parts

    def _bare(self, node: Node) -> str:
        """For a place that groups by itself, such as a numerator."""
        return "".join(self.terms(node.children[0] if node.data == "group" else node))

    def _operand(self, node: Node) -> str:
        """What follows another operator."""
        return self._form("brackets", self._term(node)) if _first(node).data == "negate" else self._term(node)

    def _term(self, node: Node) -> str:
        first = node.children[0]
        last = node.children[-1]
        if node.data in ("multiply", "divide") and _first(node).data == "negate":
            return self._form("negate", self._operand(_unsigned(node)))
        match node.data:
            case "number":
                return self._number(str(first))
            case "name" | "leibniz":
                return self._name(str(first))
            case "call":
                return self._call(str(first), node.children[1:])
            case "group":
                return self._form("brackets", self._bare(node))
            case "negate" if first.data == "group" and first.children[0].data in ("multiply", "divide"):
                return self._form("negate", self._operand(first.children[0]))
            case "negate":
                return self._form("negate", self._operand(first))
            case "multiply":
                is_digit = _first(last, "power", "superscript").data == "number"
                return self._term(first) + self._form("dot" if is_digit else "gap") + self._operand(last)
            case "divide":
                return self._form("fraction", self._bare(first), self._bare(last))
        base = self._term(first)
        word = first.children[0] if isinstance(first.children[0], str) else ""
        is_scientific = first.data == "number" and "e" in word.lower()
        is_operator = word in OPERATORS
        if is_scientific or (first.data == "call" and is_operator) or self._derivative(word):
            base = self._form("brackets", base)
        raised = self._bare(last) if node.data == "power" else self._number(unicodedata.normalize("NFKC", str(last)))
        return self._form("above", base, raised)

    def _number(self, text: str) -> str:
        digits, _, power = text.lower().partition("e")
        if not power:
            return self._form("number", digits)
        exponent = self._form("number", power.lstrip("+-").lstrip("0") or "0")
        ten = self._form("above", self._number("10"), self._form("negate", exponent) if "-" in power else exponent)
        return ten if digits == "1" else self._number(digits) + self._form("times") + ten

    def _name(self, word: str) -> str:
        derivative = self._derivative(word)
        if derivative:
            return self._quotient(self._symbol(derivative[0]), derivative[1])
        return self._symbol(word)

    def _derivative(self, word: str) -> tuple[str, str] | None:
        """The stem and the axes of a derivative that is set as a fraction."""
        match = LEIBNIZ.fullmatch(word)
        if match:
            return match[2], match[3] * (unicodedata.digit(match[1][-1]) if match[1] else 1)
        stem, _, axes = word.rpartition("_")
        if self.reading and stem in self.reading["states"] and set(axes) == {self._only_axis}:
            return None if word in {*self.reading["parameters"], *self.reading["fixed"]} else (stem, axes)
        return None

    @property
    def _only_axis(self) -> str | None:
        axes = [*self.reading["coordinates"]] if self.reading else []
        return axes[0] if len(axes) == 1 else None

    def _quotient(self, above: str, axes: str) -> str:
        def raised(base: str, order: int) -> str:
            return self._form("above", base, self._number(str(order))) if order > 1 else base

        mark = self._form("word", "d") if self._only_axis else self._form("partial")
        below = "".join(mark + raised(self._symbol(axis), order) for axis, order in Counter(axes).items())
        return self._form("fraction", raised(mark, len(axes)) + above, below)

    def _symbol(self, word: str) -> str:
        stem = _PRIMES.sub("", word)
        base, digits, below = _NAME.findall(stem)[0]
        found = self._word(base)
        if below or digits:
            letters = below if set(below) <= set(AXES) else [below]
            found = self._form("below", found, self._number(digits) if digits else "".join(map(self._word, letters)))
        return found + self._form("prime") * (len(word) - len(stem))

    def _word(self, word: str) -> str:
        word = _GREEK.get(word, word)
        spelled = "".join(_COMMANDS.get(letter, letter) for letter in word) if self.notation == LATEX else word
        return self._form("letter" if len(word) == 1 else "word", spelled)

    def _call(self, word: str, arguments: list[Node]) -> str:
        first = arguments[0]
        if word in ("sqrt", "abs") and len(arguments) == 1:
            return self._form(word, self._bare(first))
        operand = self._term(first) if first.data == "name" else self._form("brackets", self._bare(first))
        if word in ("lap", "grad", "div"):
            nabla = self._form("nabla")
            operators = {"lap": self._form("above", nabla, self._number("2")), "div": nabla + self._form("dot")}
            return operators.get(word, nabla) + operand
        if word == "d" and len(arguments) > 1:
            axes = "".join(str(axis.children[0]) for axis in arguments[1:] if axis.data == "name")
            return self._quotient(operand, axes) if first.data == "name" else self._quotient("", axes) + operand
        name = self._form("word", word) if word in BUILT_IN else self._name(word)
        return name + self._form("brackets", self._form("comma").join(map(self._bare, arguments)))


def _first(node: Node, *also: str) -> Node:
    """A product's first factor."""
    while node.data in ("multiply", "divide", *also):
        node = node.children[0]
    return node


def _unsigned(node: Node) -> Node:
    """A product without the minus sign of its first factor."""
    first, *rest = node.children
    return first if node.data == "negate" else Tree(node.data, [_unsigned(first), *rest])
