"""Jets: a function's value and partial derivatives, carried through arithmetic together.

Pushing a jet through a network costs one pass, where nested automatic differentiation costs one for each derivative.
The arrays may be NumPy's or JAX's.
"""

from collections.abc import Iterable
from functools import cache, reduce
from itertools import product
from math import comb, prod
from operator import add
from typing import Any

from pinnpoint.numerics import Orders, shift

Jet = dict[Orders, Any]  # lower derivatives come first


def closure(wanted: Iterable[Orders]) -> tuple[Orders, ...]:
    """The wanted derivatives and all the lower ones that the chain rule needs for them."""
    found = {lower for orders in wanted for lower in product(*(range(n + 1) for n in orders))}
    return tuple(sorted(found, key=lambda orders: (sum(orders), orders)))


@cache
def _splits(orders: Orders) -> list[tuple[int, Orders, Orders]]:
    """The terms of Leibniz's rule: a binomial, and the derivative that each factor takes."""
    return [
        (prod(map(comb, orders, left)), left, tuple(n - k for n, k in zip(orders, left, strict=True)))
        for left in closure([orders])
    ]


def _total(products: Iterable[tuple[int, Any, Any]]) -> Any:
    return reduce(add, (a * b if count == 1 else count * a * b for count, a, b in products))


def _leibniz(a: Jet, b: Jet, orders: Orders) -> Any:
    return _total((count, a[left], b[right]) for count, left, right in _splits(orders))


def multiply(a: Jet, b: Jet) -> Jet:
    return {orders: _leibniz(a, b, orders) for orders in a}


def divide(a: Jet, b: Jet) -> Jet:
    value = next(iter(b.values()))
    quotient: Jet = {}
    for orders in a:
        known = sum(count * quotient[left] * b[right] for count, left, right in _splits(orders)[:-1])
        quotient[orders] = (a[orders] - known) / value
    return quotient


def tanh(xp: Any, inner: Jet) -> Jet:
    """From y' = (1 - y^2) h', differentiated by Leibniz's rule."""
    y: Jet = {}
    gain: Jet = {}
    for orders in inner:
        if not any(orders):
            y[orders] = xp.tanh(inner[orders])
            gain[orders] = 1 - y[orders] ** 2
            continue
        axis = next(i for i, n in enumerate(orders) if n)
        lower = shift(orders, axis, -1)
        if lower not in gain:
            gain[lower] = -_leibniz(y, y, lower)
        y[orders] = _total((count, gain[left], inner[shift(right, axis, 1)]) for count, left, right in _splits(lower))
    return y


def through_tanh(y: Jet, pull: Jet) -> Jet:
    """Weights on a jet of y = tanh(h), as weights on that of h. A change of h is multiplied by the jet of 1 - y^2."""
    gain = {orders: (not any(orders)) - _leibniz(y, y, orders) for orders in y}
    terms = [(right, (count, gain[left], pull[orders])) for orders in y for count, left, right in _splits(orders)]
    return {orders: _total(term for right, term in terms if right == orders) for orders in y}
