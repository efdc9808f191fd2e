"""Forward problems with a known solution, of order 1 to 4, with layers, jumps and narrow forcing."""

from collections.abc import Callable
from dataclasses import dataclass
from math import factorial

import numpy as np
import sympy as sp

x = sp.Symbol("x", real=True)
KINDS = ("smooth", "layer", "front", "pulse", "load", "jump", "window")


@dataclass(frozen=True)
class Manufactured:
    kind: str
    order: int
    equation: str
    conditions: list[str]
    length: float
    exact: Callable[[np.ndarray], np.ndarray]
    points: np.ndarray  # even ones, and more around the narrow feature

    def error(self, values: np.ndarray) -> float:
        """Relative L2, by the trapezoidal rule on `points`."""
        exact = self.exact(self.points)
        return float(np.sqrt(np.trapezoid((values - exact) ** 2, self.points) / np.trapezoid(exact**2, self.points)))


def manufactured(seed: int) -> Manufactured:
    """A solution is drawn, and the forcing is whatever a random operator makes of it."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    order = 1 + seed // len(KINDS) % 4
    length = float(f"{10 ** rng.uniform(-1, 2):.3g}")
    place = float(f"{length * rng.uniform(0.15, 0.85):.4g}")
    width = float(f"{length * 10 ** rng.uniform(-4 + order / 3, -1.5):.2g}")
    place = 0.0 if kind == "layer" else place
    smooth = _round(rng.uniform(0.5, 2)) + _round(rng.normal()) * sp.sin(_round(rng.uniform(1, 9) / length) * x)
    solution = smooth + _feature(kind, order, place, width, length)
    derivatives = [solution]
    for _ in range(order):
        derivatives.append(derivatives[-1].diff(x).replace(sp.DiracDelta, lambda *_: 0))

    names = ["u", *("u_" + "x" * k for k in range(1, order + 1))]
    u = sp.symbols(names, real=True)
    # With these signs the operator has no eigenvalue near zero.
    sign = {1: 1, 2: -1, 3: 1, 4: 1}[order]
    operator = u[-1] + sign * _round(rng.uniform(0.2, 4) / length**order) * (1 + x / (2 * length)) * u[0]
    if order > 1:
        operator += _round(rng.normal(0, 0.5) / length) * u[-2]
    if kind == "layer":
        operator += _round(1 / width) * u[-2]
    if rng.random() < 0.3:
        operator += sign * _round(0.2 / length**order) * u[0] ** 3
    forcing = operator.xreplace(dict(zip(u, derivatives, strict=True)))

    functions = [_numeric(derivative) for derivative in derivatives]
    is_initial = order == 1 or rng.random() < 0.25
    ends = [(k, 0.0) for k in range(order)] if is_initial else [(k // 2, length * (k % 2)) for k in range(order)]
    conditions = [f"{names[k]}(x={end!r}) = {float(functions[k](np.array([end]))[0])!r}" for k, end in ends]
    near = np.clip(place + width * np.linspace(-8, 8, 401), 0, length)
    points = np.union1d(np.linspace(0, length, 1001), near)
    return Manufactured(kind, order, f"{_text(operator)} = {_text(forcing)}", conditions, length, functions[0], points)


def _feature(kind: str, order: int, place: float, width: float, length: float) -> sp.Expr:
    offset = _Offset(x - place)
    z = offset / width
    if kind in ("jump", "window"):
        ramp = sp.Heaviside(x - place) * (offset / length) ** order / factorial(order)
        late = sp.Heaviside(x - (place + width)) * (_Offset(x - (place + width)) / length) ** order / factorial(order)
        return 5 * ramp if kind == "jump" else (ramp - late) * length / width
    if kind == "load":  # its highest derivative is a Gaussian of unit area
        shape = (1 + sp.erf(z)) / 2
        lower = sp.exp(-(z**2)) / sp.sqrt(sp.pi)
        for k in range(1, order):  # the recurrence of the repeated integrals of erfc
            lower, shape = shape, (z * shape + lower / 2) / k
        return 5 * shape * (width / length) ** (order - 1)
    return {"smooth": 0, "layer": sp.exp(-x / width), "front": sp.tanh(z), "pulse": sp.exp(-(z**2))}[kind]


class _Offset(sp.Function):
    """x - a, which SymPy must not multiply out."""

    def fdiff(self, argindex=1):
        return sp.S.One


def _round(value: float) -> sp.Float:
    return sp.Float(float(f"{value:.3g}"))


def _numeric(expression: sp.Expr) -> Callable[[np.ndarray], np.ndarray]:
    return sp.lambdify(x, expression, [{"_Offset": lambda value: value}, "scipy", "numpy"])


def _text(expression: sp.Expr) -> str:
    floats = {number: sp.Float(number, 17) for number in expression.atoms(sp.Float)}
    return str(expression.xreplace(floats)).replace("_Offset", "").replace("Heaviside", "step")
