"""The functions that equations may call by name."""

import math
from collections.abc import Callable

import sympy as sp

_SAME = "log sqrt erf erfc sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"

FAR = 50.0  # a number in an exponent beyond which it is not split off


class Grouped(sp.Function):
    """Its argument, kept whole."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.One

    def _eval_is_extended_real(self) -> bool | None:
        is_real: bool | None = self.args[0].is_extended_real
        return is_real


def exponential(exponent: sp.Expr) -> sp.Expr:
    """SymPy writes exp(1000*t - 5000) as exp(-5000)*exp(1000*t), and neither factor is a float."""
    is_far = exponent.is_Add and abs(exponent.as_coeff_Add()[0]) > FAR
    return sp.exp(Grouped(exponent) if is_far else exponent)


BUILT_IN: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in _SAME.split()},
    **{f"arc{name}": getattr(sp, f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "exp": exponential,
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
