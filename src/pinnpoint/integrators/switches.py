"""Switches in an ODE's states, as `step(u - 1)` or `sign(u_t)`, made into modes that only the integrator changes.

Between switches the equations are then smooth. Where the fields f₀ and f₁ on both sides of a surface g = 0 push towards
it, as under dry friction, the solution slides along it by Filippov's rule: f = (g'₀ f₁ - g'₁ f₀) / (g'₀ - g'₁).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp

from pinnpoint.model.calculus import partials, symbol, unpack
from pinnpoint.model.compiler import partial_derivative
from pinnpoint.model.elementary import Grouped
from pinnpoint.model.first_order import FirstOrder

DRY = 1e-9  # of its size: the argument at which a root is switched off
SLIDING = 0.5  # as a mode; 0 is below the surface, and 1 above


@dataclass(frozen=True)
class Switched:
    system: FirstOrder  # with a mode in place of each switch
    surfaces: tuple[sp.Expr, ...]
    is_peak: tuple[bool, ...]  # for each: it only marks the middle of a narrow feature
    inputs: tuple[str, ...]

    @property
    def modes(self) -> tuple[sp.Symbol, ...]:
        return tuple(map(_mode, range(len(self.surfaces))))

    def rate_of(self, expression: sp.Expr, rates: tuple[sp.Expr, ...]) -> sp.Expr:
        """The total derivative along a solution."""
        axis = self.system.axis
        pairs = [(symbol(axis), sp.S.One), *zip(self.system.variables, rates, strict=True)]
        pairs += [(s, symbol(unpack(s)[0], unpack(s)[1] + axis)) for s in partials([expression], self.inputs)]
        return sp.Add(*(partial_derivative(expression, variable) * rate for variable, rate in pairs))


@dataclass(frozen=True)
class Regime:
    """The equations while the solution slides along some of the surfaces."""

    rates: tuple[sp.Expr, ...]
    guards: tuple[sp.Expr, ...]  # each is positive until its switch leaves its mode
    guard_rates: tuple[sp.Expr, ...]
    exits: tuple[tuple[int, float | None], ...]  # each guard's switch and, from sliding, the mode that follows


@lru_cache(maxsize=64)
def switched(system: FirstOrder, inputs: tuple[str, ...]) -> Switched:
    surfaces: dict[sp.Expr, int] = {}

    def is_switch(node: sp.Basic) -> bool:
        return isinstance(node, sp.Heaviside | sp.sign) and node.args[0].has(*system.variables)

    def as_mode(node: sp.Expr) -> sp.Expr:
        surface, is_reversed = _canonical(node.args[0])
        mode = _mode(surfaces.setdefault(surface, len(surfaces)))
        step = 1 - mode if is_reversed else mode
        return step if isinstance(node, sp.Heaviside) else 2 * step - 1

    rates = tuple(rate.replace(is_switch, as_mode) for rate in system.rates)
    count = len(surfaces)
    for expression in (*rates, *surfaces):
        for peak in _peaks(expression, system.variables, expression in surfaces):
            surfaces.setdefault(_canonical(peak)[0], len(surfaces))
    is_peak = tuple(index >= count for index in range(len(surfaces)))
    return Switched(FirstOrder(system.variables, rates, system.axis), tuple(surfaces), is_peak, inputs)


@lru_cache(maxsize=64)
def with_roots_switched(system: FirstOrder, sizes: tuple[float, ...]) -> FirstOrder:
    """Each root of the variables is switched off just before its argument reaches zero."""

    def is_root(node: sp.Basic) -> bool:
        return bool(
            node.is_Pow and not (node.exp.is_Integer or node.exp.is_negative) and node.base.has(*system.variables)
        )

    def switching(root: sp.Expr) -> sp.Expr:
        size = sum(abs(partial_derivative(root.base, v)) * own for v, own in zip(system.variables, sizes, strict=True))
        return root * sp.Heaviside(root.base - DRY * size, 1)

    return replace(system, rates=tuple(rate.replace(is_root, switching) for rate in system.rates))


@lru_cache(maxsize=256)
def regime(whole: Switched, sliding: frozenset[int]) -> Regime:
    rates = _rates(whole, sliding)
    guards = []
    exits: list[tuple[int, float | None]] = []
    for index, (surface, mode) in enumerate(zip(whole.surfaces, whole.modes, strict=True)):
        if index in sliding:
            push = whole.rate_of(surface, _rates(whole, sliding - {index}))
            guards += [push.xreplace({mode: sp.S.Zero}), -push.xreplace({mode: sp.S.One})]
            exits += [(index, 0.0), (index, 1.0)]
        else:
            guards.append((2 * mode - 1) * surface)
            exits.append((index, None))
    return Regime(rates, tuple(guards), tuple(whole.rate_of(guard, rates) for guard in guards), tuple(exits))


def _rates(whole: Switched, sliding: frozenset[int]) -> tuple[sp.Expr, ...]:
    rates = whole.system.rates
    for index in sorted(sliding):
        mode = whole.modes[index]
        below, above = (tuple(rate.xreplace({mode: side}) for rate in rates) for side in (sp.S.Zero, sp.S.One))
        up, down = (whole.rate_of(whole.surfaces[index], side) for side in (below, above))
        share = up / (up - down)
        rates = tuple(f0 if f0 == f1 else f0 + share * (f1 - f0) for f0, f1 in zip(below, above, strict=True))
    return rates


def _mode(index: int) -> sp.Symbol:
    return symbol(f"mode {index}")


def _canonical(surface: sp.Expr) -> tuple[sp.Expr, bool]:
    """The same for g and -g, and whether the sign was reversed."""
    is_reversed = bool(surface.could_extract_minus_sign())
    return -surface if is_reversed else surface, is_reversed


def _peaks(node: sp.Expr, variables: tuple[sp.Symbol, ...], is_sharpened: bool) -> Iterator[sp.Expr]:
    """Differences such as u - a whose even function is sharpened into a peak, as in exp(-(u - a)²/w²)."""
    if not node.has(*variables):
        return
    inner = node.args[0] if node.args else node
    inner = inner.args[0] if isinstance(inner, Grouped) else inner
    is_absolute = isinstance(node, sp.Abs) or (isinstance(node, sp.Max) and sp.Add(*node.args) == 0)
    is_even = is_absolute or isinstance(node, sp.cosh) or (node.is_Pow and node.exp.is_even and node.exp > 0)
    if is_sharpened and is_even and any(factor.is_Add for factor in sp.Mul.make_args(inner)):
        yield inner
    if isinstance(node, sp.cosh) and inner.is_Add:
        yield inner
    sharpens = isinstance(node, sp.exp | sp.Min | sp.Max) or (node.is_Pow and node.exp.is_negative)
    for argument in node.args:
        yield from _peaks(argument, variables, is_sharpened or sharpens)
