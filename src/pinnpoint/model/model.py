"""A model, as the rest of the program sees it."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import sympy as sp

from pinnpoint.model.calculus import Call, partials, symbol, unpack
from pinnpoint.model.priors import Prior


@dataclass(frozen=True)
class Parameter:
    name: str
    lower: float = -math.inf
    upper: float = math.inf
    guess: float | None = None
    each: bool = False  # its own value in each experiment
    initial: bool = False  # an ODE's initial value that the user did not state
    prior: Prior | None = None


@dataclass(frozen=True)
class UnknownFunction:
    name: str
    names: tuple[str, ...]  # its arguments as first written
    calls: tuple[tuple[sp.Expr, ...], ...]  # its arguments at each use

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return tuple(sp.Symbol(name) for name in self.names)


@dataclass(frozen=True)
class Quantity:
    """An expression of the states, perhaps taken at one place."""

    expression: sp.Expr
    place: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Condition:
    """An expression that is zero at a place."""

    text: str
    expression: sp.Expr
    place: dict[str, float]
    measured: str | None = None  # the quantity whose measurements `data` stands for
    curve: sp.Expr | None = None  # a function of the coordinates that is zero at the place

    @property
    def is_on_whole_boundary(self) -> bool:
        return not self.place and self.curve is None

    @property
    def profile(self) -> str:
        """The name of the input that holds those measurements."""
        return f"data in {self.text}"


@dataclass(frozen=True)
class Model:
    coordinates: tuple[str, ...]
    states: tuple[str, ...]
    equations: tuple[sp.Expr, ...]  # each is zero
    quantities: dict[str, Quantity]  # the states, then the derived quantities
    conditions: tuple[Condition, ...]
    periodic: tuple[str, ...]
    fluxes: tuple[tuple[str, sp.Expr], ...]  # what stands under each div(), by axis
    parameters: tuple[Parameter, ...]
    functions: dict[str, UnknownFunction]
    inputs: tuple[str, ...]
    fixed: dict[str, float]
    inside: sp.Expr | None = None  # a function of the space coordinates that is negative where the box is carved away

    @property
    def is_ode(self) -> bool:
        return len(self.coordinates) == 1

    def order(self, state: str, axis: str) -> int:
        """How often the equations differentiate a state along an axis."""
        return max((unpack(p)[1].count(axis) for p in partials(self.equations, [state])), default=0)

    def is_local(self, measured: Collection[str]) -> bool:
        """Whether any block of the domain, with these measurements in it, can stand for all of it."""
        unknown_at_edge = any(c.expression.has(*self.constants, Call) for c in self.conditions)
        is_uniform = self.inside is None and not partials(self.equations, [*self.coordinates, *self.inputs])
        return is_uniform and set(self.states) <= set(measured) and not (self.is_ode or unknown_at_edge)

    def derivative_arguments(self, function: str) -> list[int]:
        """Which of an unknown function's arguments are derivatives of a PDE's states."""
        uses = () if self.is_ode else zip(*self.functions[function].calls, strict=True)
        return [i for i, use in enumerate(uses) if any(unpack(p)[1] for p in partials(use, self.states))]

    def map(self, change: Callable[[sp.Expr], sp.Expr]) -> "Model":
        """The model with every expression in it changed."""
        return replace(
            self,
            equations=tuple(map(change, self.equations)),
            quantities={name: replace(q, expression=change(q.expression)) for name, q in self.quantities.items()},
            conditions=tuple(replace(c, expression=change(c.expression)) for c in self.conditions),
            fluxes=tuple((axis, change(flux)) for axis, flux in self.fluxes),
        )

    def with_formulas(self, formulas: Mapping[str, sp.Expr], constants: Sequence[Parameter]) -> "Model":
        """The model with unknown functions replaced by formulas in their variables and in new constants."""

        def expand(call: Call) -> sp.Expr:
            variables = self.functions[call.name].variables
            formula = formulas[call.name]
            for variable, order in zip(variables, call.orders, strict=True):
                formula = formula.diff(variable, order)
            return formula.xreplace(dict(zip(variables, call.arguments, strict=True)))

        return replace(
            self.map(lambda e: e.replace(lambda node: isinstance(node, Call) and node.name in formulas, expand)),
            parameters=(*self.parameters, *constants),
            functions={name: f for name, f in self.functions.items() if name not in formulas},
        )

    @cached_property
    def constants(self) -> tuple[sp.Symbol, ...]:
        return tuple(symbol(parameter.name) for parameter in self.parameters)
