"""From a parsed line to a SymPy expression."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, TypeAlias

import sympy as sp

from pinnpoint.errors import InputError, suggest
from pinnpoint.model.calculus import Call, differentiate, partials, symbol, unpack
from pinnpoint.model.elementary import BUILT_IN
from pinnpoint.model.grammar import LEIBNIZ, Line, Node
from pinnpoint.model.limits import MAX_ARGUMENTS, MAX_EXPONENT, MAX_ORDER, NOT_REAL, Budget, Refusal
from pinnpoint.model.model import Quantity, UnknownFunction
from pinnpoint.model.names import OPERATORS, Names, is_primed

DATA = symbol("data|profile")

_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
_FUNCTION_NAME = re.compile(r"[^\W\d_](\d*|_\w+)")

Value: TypeAlias = sp.Expr | tuple[sp.Expr, ...]  # a gradient has one entry for each space coordinate


class Place(NamedTuple):
    values: dict[str, float]  # of the coordinates that it fixes
    curve: sp.Expr | None = None


def normal(axis: str) -> sp.Symbol:
    """A component of the outward normal."""
    return symbol(f"normal|{axis}")


def _number(value: complex) -> sp.Expr:
    """Always a float, since SymPy would work out exact integers of any length."""
    if value.imag or not math.isfinite(value.real):
        raise Refusal(NOT_REAL)
    return sp.Float(value.real) if value else sp.S.Zero


class Translator:
    """Translates the lines of one model, and collects the unknowns and inputs that they mention."""

    def __init__(
        self, names: Names, fixed: Mapping[str, float], functions: Collection[str], columns: Collection[str]
    ) -> None:
        self.names = names
        self.fixed = fixed
        self.declared_functions = functions
        taken = {*names.coordinates, *names.states, *names.derived, *names.declared}
        self.columns = set(columns) - taken
        self.fields = {*names.states, *self.columns}
        self.space = [axis for axis in names.coordinates if axis != "t"]
        self.plain: dict[str, None] = {}  # parameters and inputs, in order of appearance
        self.functions: dict[str, UnknownFunction] = {}
        self.fluxes: list[tuple[str, sp.Expr]] = []
        self.places: list[tuple[Node, Place]] = []  # those met since the caller last cleared them
        self._derived: dict[str, Quantity] = {}
        self._budget = Budget()

    def derived(self, name: str) -> Quantity:
        if name not in self._derived:
            line = self.names.derived[name]
            outer = self.places
            self.places = []
            expression = self.scalar(line, line.tree.children[1])
            placed = {id(node) for node, _ in self.places}
            place = self.one_place(line)
            if place and (not place.values or place.curve is not None):
                what = "'boundary'" if place.curve is None else "a curve"
                raise line.error(f"{what} is a place for conditions. A sensor names a coordinate, as in u(x=0).")
            for node in line.nodes("name", "call", "leibniz") if place else ():
                word = self.names.split(line, node)[0]
                if id(node) not in placed and word != name and self._varies(word):
                    raise line.error("this has no place, though the rest of the line has one.", node)
            self._derived[name] = Quantity(expression, place.values if place else {})
            self.places = outer
        return self._derived[name]

    def one_place(self, line: Line) -> Place | None:
        """The place that the line names, if any. Clears the record."""
        places = self.places
        self.places = []
        for node, place in places:
            if place != places[0][1]:
                raise line.error("a line can name only one place. For ends that match, write periodic(x).", node)
        return places[0][1] if places else None

    def scalar(self, line: Line, node: Node) -> sp.Expr:
        value = self._value(line, node)
        if isinstance(value, tuple):
            if len(value) > 1:
                raise line.error("this is a vector. Put it inside div(), or write one component, such as u_x.", node)
            return value[0]
        return value

    def level(self, line: Line, left: Node, right: Node) -> sp.Expr:
        """The difference of two sides that describe a shape."""
        level = self.scalar(line, left) - self.scalar(line, right)
        space = set(map(symbol, self.space))
        if not level.free_symbols or not level.free_symbols <= space:
            others = ", ".join(sorted({unpack(s)[0] for s in level.free_symbols - space}))
            raise line.error(
                f"a shape is written in the space coordinates ({', '.join(self.space) or 'there are none'}), numbers "
                f"and parameters with a fixed value. This has {others or 'no coordinate'}.",
                left,
            )
        return level

    def _value(self, line: Line, node: Node) -> Value:
        try:
            value = self._evaluate(line, node)
            if isinstance(value, sp.Expr) and value.is_number:
                value = _number(complex(value))
            for part in value if isinstance(value, tuple) else [value]:
                self._budget.admit(part)
        except InputError:
            raise
        except Refusal as refusal:
            raise line.error(str(refusal), node) from None
        except (ArithmeticError, ValueError):  # as SymPy refuses to order complex numbers
            raise line.error(NOT_REAL, node) from None
        return value

    def _evaluate(self, line: Line, node: Node) -> Value:
        first = node.children[0]
        match node.data:
            case "number":
                return _number(float(str(first)))
            case "name" | "leibniz":
                return self._name(line, node)
            case "call":
                return self._call(line, node)
            case "group":
                return self._value(line, first)
            case "negate":
                return self._combine(line, node, operator.mul, sp.S.NegativeOne, self._value(line, first))
            case "power" | "superscript":
                return self._power(line, node)
            case "equality":
                raise line.error("'=' names a place only after a state, as in u(x=0).", node)
            case "compare" | "either" | "both" | "opposite":
                raise line.error("an inequality is no number. Join inequalities with 'and' or 'or'.", node)
        return self._combine(line, node, _ARITHMETIC[node.data], *(self._value(line, c) for c in node.children))

    def _combine(self, line: Line, node: Node, operation: Callable[..., sp.Expr], a: Value, b: Value) -> Value:
        if not isinstance(a, tuple) and not isinstance(b, tuple):
            return operation(a, b)
        left, right = (v if isinstance(v, tuple) else (v,) * len(self.space) for v in (a, b))
        parts = tuple(map(operation, left, right))
        both = isinstance(a, tuple) and isinstance(b, tuple)
        if operation is operator.mul:
            return sp.Add(*parts) if both else parts
        if len(parts) > 1 and (isinstance(b, tuple) if operation is operator.truediv else not both):
            raise line.error("this mixes a vector with a number.", node)
        return parts

    def _power(self, line: Line, node: Node) -> sp.Expr:
        base, above = node.children
        if line.source(base) == "e" and "e" not in {*self.names.declared, *self.names.derived, *self.fields}:
            raise line.error(
                "write exp(...) for a power of e or, if e is a constant, list it under [parameters].", base
            )
        if node.data == "superscript":
            exponent = sp.Float(float(unicodedata.normalize("NFKC", str(above))))
        else:
            exponent = self.scalar(line, above)
        if exponent.is_Number and abs(exponent) > MAX_EXPONENT:
            raise line.error(f"exponents go up to {MAX_EXPONENT:,}.", node)
        # Whole powers are defined for negative bases too.
        if exponent.is_Number and float(exponent).is_integer():
            exponent = sp.Integer(int(exponent))
        return self.scalar(line, base) ** exponent

    def _name(self, line: Line, node: Node) -> sp.Expr:
        name, axes = self.names.split(line, node)
        if self.names.is_quantity(name):
            return self._differentiate(line, node, self._quantity(node, name), axes)
        if self._is_normal(line, name):
            quantity = self._quantity(node, name[:-2])
            return sp.Add(*(normal(axis) * self._differentiate(line, node, quantity, axis) for axis in self.space))
        if name in self.names.coordinates:
            return symbol(name)
        if is_primed(node) or LEIBNIZ.fullmatch(name):
            raise line.error("this differentiates something that is no state.", node)
        if name not in self.names.declared and name not in self.columns:
            if name in ("pi", "π"):
                return sp.Float(math.pi)
            if name == "data" and line.label.startswith("condition"):
                return DATA
            if name in BUILT_IN or name in OPERATORS[1:]:
                raise line.error(f"'{name}' is a function: write {name}(...).", node)
        self.plain[name] = None
        return _number(self.fixed[name]) if name in self.fixed else symbol(name)

    def _varies(self, name: str) -> bool:
        """Whether the name is a state, or is derived from one."""
        if name in self.names.derived:
            return bool(partials([self.derived(name).expression], self.names.states))
        return name in self.names.states

    def _is_normal(self, line: Line, name: str) -> bool:
        is_spelled = name.endswith("_n") and self.names.is_quantity(name[:-2]) and name not in self.names.declared
        return is_spelled and line.label.startswith("condition")

    def _quantity(self, node: Node, name: str) -> sp.Expr:
        if name in self.names.states:
            return symbol(name)
        quantity = self.derived(name)
        if quantity.place:
            self.places.append((node, Place(quantity.place)))
        return quantity.expression

    def _differentiate(self, line: Line, node: Node, expression: sp.Expr, axes: str) -> sp.Expr:
        for axis in axes:
            if axis not in self.names.coordinates:
                raise line.error(
                    f"this is a derivative along {axis}, which is no coordinate here. "
                    "If it is a constant, list it under [parameters].",
                    node,
                )
            self._budget.charge_derivative(expression, 1 + len(partials([expression], self.fields)))
            expression = differentiate(expression, axis, self.fields)
            if any(len(unpack(partial)[1]) > MAX_ORDER for partial in partials([expression], self.fields)):
                raise line.error(f"derivatives go up to order {MAX_ORDER}.", node)
        if expression.has(sp.DiracDelta):
            raise line.error("this differentiates a jump. Smooth it with tanh.", node)
        return expression

    def _call(self, line: Line, node: Node) -> Value:
        word = str(node.children[0])
        arguments = node.children[1:]
        name = self.names.split(line, node)[0]
        if (
            self.names.is_quantity(name)
            or self._is_normal(line, name)
            or name in self.columns - {*BUILT_IN, *OPERATORS}
        ):
            self._record_place(line, node)
            return self._name(line, node)
        if len(arguments) > MAX_ARGUMENTS:
            raise line.error(f"a function takes at most {MAX_ARGUMENTS} arguments.", node)
        if word in BUILT_IN:
            if (len(arguments) > 1) != (word in ("min", "max")):
                raise line.error(f"{word} takes {'one argument' if arguments[1:] else 'two or more arguments'}.", node)
            return BUILT_IN[word](*(self.scalar(line, argument) for argument in arguments))
        if word in OPERATORS and (word != "d" or len(arguments) > 1):
            return self._operator(line, node)
        return self._unknown_function(line, node)

    def _operator(self, line: Line, node: Node) -> Value:
        word, operand, *rest = node.children
        if word == "d":
            axes = [line.source(axis) for axis in rest]
            if not set(axes) <= set(self.names.coordinates):
                raise line.error("d takes an expression and coordinates, as in d(D*u_x, x) or d(u^2, x, x).", node)
            return self._differentiate(line, node, self.scalar(line, operand), "".join(axes))
        if rest:
            raise line.error(f"{word} takes one argument.", node)
        if word == "div":
            flux = self._value(line, operand)
            flux = flux if isinstance(flux, tuple) else (flux,)
            if len(flux) != len(self.space):
                raise line.error("div needs a vector, such as D*grad(u).", operand)
            self.fluxes += zip(self.space, flux, strict=True)
            return sp.Add(*(self._differentiate(line, node, f, a) for a, f in zip(self.space, flux, strict=True)))
        inner = self.scalar(line, operand)
        parts = tuple(self._differentiate(line, node, inner, axis * (1 + (word == "lap"))) for axis in self.space)
        return parts if word == "grad" else reduce(operator.add, parts)

    def _record_place(self, line: Line, node: Node) -> None:
        """`u(t, x)` is just `u`; `u(x=0)`, `u(x + y = 1)`, `u(boundary)` and an ODE's `u(0)` name a place."""
        word, *arguments = node.children
        texts = [line.source(argument) for argument in arguments]
        if set(texts) <= set(self.names.coordinates):
            return
        if word in self.columns:
            raise line.error(
                f"'{word}' is a column of the data, not a function. For a product, write {word}*(...).", node
            )
        place = {}
        curve = None
        for argument, text in zip(arguments, texts, strict=True):
            if text in self.names.coordinates or texts == ["boundary"]:
                continue
            if argument.data == "equality":
                left, argument = argument.children
                axis = line.source(left)
                if self._is_curve(line, left, argument):
                    if curve is not None:
                        raise line.error("a place can name only one curve.", left)
                    curve = self.level(line, left, argument)
                    continue
                if axis not in self.names.coordinates:
                    known = ", ".join(self.names.coordinates)
                    raise line.error(
                        f"a place is a coordinate ({known}) and its value, as in {word}({known[0]}=0), "
                        f"or a curve in space, as in {word}(x^2 + y^2 = 1).",
                        node,
                    )
            elif len(self.names.coordinates) == 1 and line.label.startswith("condition"):
                axis = self.names.coordinates[0]
            else:
                raise line.error(
                    f"write {word}*({text}) for a product, or name the place, as in {word}(t=0). "
                    "Delays are not supported.",
                    node,
                )
            if axis in place:
                raise line.error(f"{axis} is given twice.", node)
            value = self.scalar(line, argument)
            if not value.is_number:
                raise line.error("a place must be a number, or a parameter with a fixed value.", argument)
            place[axis] = float(value)
        if is_primed(node) and self.names.coordinates[0] not in place:
            raise line.error("a prime is unclear at this place. Name the coordinate, as in u_x or u_t.", node)
        self.places.append((node, Place(place, curve)))

    def _is_curve(self, line: Line, left: Node, right: Node) -> bool:
        sides = [right] if line.source(left) in self.names.coordinates else [left, right]
        return len(self.space) > 1 and bool(partials([self.scalar(line, side) for side in sides], self.space))

    def _unknown_function(self, line: Line, node: Node) -> sp.Expr:
        word = str(node.children[0])
        arguments = node.children[1:]
        product = f"{word}*{line.source(node)[len(word) :].strip()}"
        if any(argument.data == "equality" for argument in arguments):
            raise line.error(f"'{word}' is no state. {suggest(word, self.names.states, 'states')}", node)
        if is_primed(node) or LEIBNIZ.fullmatch(word):
            raise line.error("this differentiates something that is no state.", node)
        if word in self.names.declared or word in self.names.coordinates:
            raise line.error(f"'{word}' is not a function. Did you mean {product}?", node)
        if word not in self.declared_functions and not _FUNCTION_NAME.fullmatch(word):
            hint = suggest(word, [*BUILT_IN, *OPERATORS], "functions")
            raise line.error(
                f"'{word}' is no known function. {hint} For a product, write {product}; "
                f"for an unknown function, add [functions.{word}].",
                node,
            )
        if any(argument.data != "name" for argument in arguments):
            raise line.error(f"an unknown function takes bare names. Did you mean {product}?", node)
        names = tuple(self._argument_name(line, argument) for argument in arguments)
        values = tuple(self.scalar(line, argument) for argument in arguments)
        varying = {*self.fields, *self.names.coordinates}
        for argument, value in zip(arguments, values, strict=True):
            if not partials([value], varying):
                raise line.error(f"'{line.source(argument)}' is a constant. Did you mean {product}?", argument)
        if len(set(values)) < len(values):
            raise line.error("an argument is repeated.", node)
        known = self.functions.setdefault(word, UnknownFunction(word, names, ()))
        if len(names) != len(known.names):
            raise line.error(
                f"elsewhere this is {word}({', '.join(known.names)}); the arguments differ in number.", node
            )
        self.functions[word] = replace(known, calls=tuple(dict.fromkeys((*known.calls, values))))
        return Call(word, (0,) * len(values), *values)

    def _argument_name(self, line: Line, node: Node) -> str:
        name, axes = self.names.split(line, node)
        return f"{name}_{axes}" if axes else name
