"""The functions that equations may call by name."""

import math
from collections.abc import Callable

import sympy as sp

_SAME = "exp log sqrt erf erfc sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"

BUILT_IN: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in _SAME.split()},
    **{f"arc{name}": getattr(sp, f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ln": sp.log,
    "log10": lambda x: sp.log(x) / math.log(10),
    "log2": lambda x: sp.log(x) / math.log(2),
    # SymPy differentiates its own Abs and sign as complex functions unless it can prove the argument real, as for u/K.
    "abs": lambda x: sp.Abs(x) if x.is_Symbol else sp.Max(x, -x),
    "sign": lambda x: sp.sign(x) if x.is_Symbol else 2 * sp.Heaviside(x, 0.5) - 1,
    "step": lambda x: sp.Heaviside(x, 1),
    "sec": lambda x: 1 / sp.cos(x),
    "csc": lambda x: 1 / sp.sin(x),
    "cot": lambda x: 1 / sp.tan(x),
    "sech": lambda x: 1 / sp.cosh(x),
    "csch": lambda x: 1 / sp.sinh(x),
    "coth": lambda x: 1 / sp.tanh(x),
    "min": sp.Min,
    "max": sp.Max,
}
