"""Equation text: what it means, what is refused, and how it is printed with the answer written in."""

import math
import re
from contextlib import suppress

import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pinnpoint.errors import InputError
from pinnpoint.model.calculus import spell, symbol
from pinnpoint.model.compiler import compile_expressions, partial_derivative
from pinnpoint.model.grammar import parse, parse_all
from pinnpoint.model.model import Parameter
from pinnpoint.model.names import classify
from pinnpoint.model.reading import read_model
from pinnpoint.results.equations import fill_in


def seeded(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def read(equations, conditions="", declared=None, axes="tx", columns=()):
    """Lines are separated by ' ; '."""
    lines = parse_all(equations.split(" ; "), "equation")
    stated = parse_all(conditions.split(" ; ") if conditions else [], "condition")
    return read_model(classify(lines, stated, declared or {}, set(axes)), stated, declared or {}, (), columns)


def evaluate(expression, values):
    symbols = sorted(expression.free_symbols, key=str)
    return compile_expressions([expression], [symbols], "float")([values[spell(s)] for s in symbols])[0]


NAMES = "u v x y t a b c d e k m E I S N D lambda β k₁ k_x k_on u_t u_tt u_x u_xx u_xxxx u_txx v_t x_t y_x N_t"
VALUES = {name: 0.3 + 0.07 * index for index, name in enumerate(NAMES.split())}


@pytest.mark.parametrize(
    ("text", "states", "coordinates", "residual"),
    [
        ("du/dt = -k*u", "u", "t", "u_t + k*u"),
        ("u' = -k*u", "u", "t", "u_t + k*u"),
        ("d²u/dt² = \N{MINUS SIGN}k·u²", "u", "t", "u_tt + k*u**2"),
        ("∂u/∂t = D*d**2u/dx**2", "u", "tx", "u_t - D*u_xx"),
        ("u' = D*u_xx", "u", "tx", "u_t - D*u_xx"),
        ("u' = -k*x*u", "u", "tx", "u_t + k*x*u"),
        ("N_t(t) = k*N(t)", "N", "t", "N_t - k*N"),
        ("d(N(t), t) = k*N(t)", "N", "t", "N_t - k*N"),
        ("d(log(N), t) = k", "N", "t", "N_t/N - k"),
        ("x_t = y ; y_t = -k_x*x", "xy", "t", "x_t - y"),
        ("x_t = -k_x*x + k_on", "x", "t", "x_t + k_x*x - k_on"),
        ("dy/dx = -k*y", "y", "x", "y_x + k*y"),
        ("u_t = -d*u + E*I*S + e", "u", "t", "u_t + d*u - E*I*S - e"),
        ("u_t = -u^2 + a^b^c + 2^-a + 1e3 + .5e-1", "u", "t", "u_t + u**2 - a**(b**c) - 2**-a - 1000.05"),
        ("u_t = a/b/c*u - a - b", "u", "t", "u_t - a*u/(b*c) + a + b"),
        ("u_t = -lap(lap(u))*k", "u", "tx", "u_t + k*u_xxxx"),
        ("u_t = div(a*u*grad(u))", "u", "tx", "u_t - a*u*u_xx - a*u_x**2"),
        ("u_t = d(a*u^2, x, x)", "u", "tx", "u_t - 2*a*(u*u_xx + u_x**2)"),
        ("u_t = -q_x ; q = -D*u_x", "u", "tx", "u_t - D*u_xx"),
        ("u_t = -k*e^2 ; e = u - a", "u", "t", "u_t + k*(u - a)**2"),
        ("lap(u) = k*u", "u", "x", "u_xx - k*u"),
        ("m*u_tt + c*u_t + k*u = 0", "u", "t", "u_tt + (c*u_t + k*u)/m"),
        # Dividing by a would forbid a = 0.
        ("u_t = D*u_xx + a*u_xxt", "u", "tx", "u_t - D*u_xx - a*u_txx"),
        ("v_t = a*u_t ; u_t = -u", "vu", "t", "v_t - a*u_t"),
    ],
)
def test_ways_of_typing(text, states, coordinates, residual):
    model = read(text)
    assert (model.states, model.coordinates) == (tuple(states), tuple(coordinates))
    assert evaluate(model.equations[0], VALUES) == pytest.approx(eval(residual, dict(VALUES)), rel=1e-12)


def test_names_that_mean_something_to_python_or_sympy_are_plain():
    model = read("u_t = lambda*β*k₁*gamma*u + __import__ + oo + nan")
    assert [p.name for p in model.parameters] == ["lambda", "β", "k₁", "gamma", "__import__", "oo", "nan"]


def test_parameters_outrank_columns_and_subscripts():
    model = read("u_t = D_x*u_xx + a*T + b", declared={"D_x": Parameter("D_x"), "b": 2.0}, columns=["T", "b", "u"])
    assert ([p.name for p in model.parameters], model.inputs, model.fixed) == (["D_x", "a"], ("T",), {"b": 2.0})


def test_unknown_functions_and_fluxes():
    model = read("u_t = div(D(u)*grad(u)) + G1(u, u_x) + k(t)", axes="txy")
    assert {name: f.names for name, f in model.functions.items()} == {"D": ("u",), "G1": ("u", "u_x"), "k": ("t",)}
    assert [axis for axis, _ in model.fluxes] == ["x", "y"]


@pytest.mark.parametrize(("text", "value", "rate"), [("abs(u/a - 3)", 1, -2), ("u*sign(log(u) - a)", -1, -1)])
def test_kinks_and_jumps_have_real_slopes(text, value, rate):
    expression, at = read(f"u_t = q ; q = {text}").quantities["q"].expression, {"u": 1.0, "a": 0.5}
    assert (evaluate(expression, at), evaluate(partial_derivative(expression, symbol("u")), at)) == pytest.approx(
        (value, rate)
    )


def test_places():
    model = read(
        "u_t = D*u_xx ; probe = 2*u(x=L/2)",
        "u(t=0) = data ; du/dx(x=L) = -h*(u - 20) ; u_n(boundary) = 0",
        declared={"L": 3.0},
    )
    assert model.quantities["probe"].place == {"x": 1.5}
    assert [(c.place, c.measured) for c in model.conditions] == [({"t": 0}, "u"), ({"x": 3}, None), ({}, None)]
    assert evaluate(model.conditions[1].expression, {"u_x": 1, "h": 2, "u": 25}) == 11
    assert read("u'' = -k*u", "u'(0) = 1").conditions[0].place == {"t": 0}


def chain(first, step, count):
    return " ; ".join(
        [f"u_t = a{count}", f"a0 = {first}", *(f"a{i + 1} = {step}".replace("#", f"a{i}") for i in range(count))]
    )


REFUSED = [
    ("u_t = 2u", "column 8: an operator is missing before 'u'"),
    ("u_t = r(1 - u)", "r*(1 - u)"),
    ("u_t = u(1 - u)", "u*(1 - u)"),
    ("u_t = -u(t - 1)", "Delays"),
    ("u_t = e^u", "exp("),
    ("u_t = sine(u)", "Did you mean 'sin'"),
    ("u_t = (u", "')' is missing"),
    ("u_t = k*[u]", "round brackets"),
    ("u_t = ½*u", "no meaning"),
    ("u_t = D*uₓₓ", "no meaning"),
    ("u_t = D_x*u_xx", "write 'Dx'"),
    ("u_t = D*Δu", "lap(u)"),
    ("u_t = d/dx*(D*u_x)", "'dx' would be a constant"),
    ("u_t = d(u)/dx", "'dx' would be a constant"),
    ("u_t = D*d2u/dxdy", "'d2u' would be a constant"),
    ("u_t = D*du/dr", "'du' would be a constant"),
    ("u_t = du/dx^2", "orders above and below"),
    ("u_t = D*u''", "a prime is unclear"),
    ("u_t = d(u, xxx)", "d takes"),
    ("u_t = d(u, x, 2)", "d takes"),
    ("u_t = D*u_xx ; x = 2*t", "no coordinate"),
    ("u_t = u_xxxxx", "order 4"),
    ("u_t = lap(step(u))", "jump"),
    ("u_t = F*F(u)", "as a constant and as a function"),
    ("u_t = k*u ; u(t=0) = 1", "Is it a condition?"),
    ("u_t = -I ; I = k*I", "States (1): u. Equations (2)"),
    ("u_t - u_t = k*u", "No derivative"),
    ("u_t = q ; q = u ; q = 2*u", "already defined by equation 2"),
    ("u_t = D*u_xx ; s = u(x=0) - u", "column 14: this has no place"),
    ("u_t = D*u_xx ; s = u(boundary)", "a place for conditions"),
    ("u_t = __import__('os')", "no meaning"),
    ("u_t = u/0", "not a finite real"),
    ("u_t = u*sqrt(-1)", "not a finite real"),
    ("u_t = u*1e999", "not a finite real"),
    ("u_t = step(sqrt(-1 - u^2))", "not a finite real"),
    ("u_t = u*9^9^9^9", "exponents go up to"),
    ("u_t = ((u^64)^64)^64", "exponents go up to"),
    ("u_t = " + "(" * 2000 + "u" + ")" * 2000, "the limit is 200"),
    ("u_t = " + "u+" * 3000 + "u", "the limit is 5,000"),
    ("u_t = " + "tanh(" * 50 + "log(u)" + ")" * 50, "functions inside one another"),
    ("u_t = min(" + ", ".join(f"k{i}*u" for i in range(400)) + ")", "at most 10"),
    (chain("u", "(# + k)*(# + c)", 30), "limit of 10,000 parts"),
    (chain("u", "k/(1 + #)", 50), "levels"),
    (chain("u", "# + 1", 400), "too many levels"),
    (chain("u", "#", 600), "500 lines"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=[text[:30] for text, _ in REFUSED])
def test_slips_and_limits_are_refused(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(text)


@pytest.mark.parametrize(
    ("conditions", "cause"),
    [
        ("u = 1", "names its place"),
        ("u(0) = 1", "name the place"),
        ("u(x=0) = u(x=1)", "periodic(x)"),
        ("u(x=0, x=1) = 0", "given twice"),
        ("u(x=L) = 0", "must be a number"),
        ("u(r = 0.3) = 1", "or a curve in space"),
        ("v(t=0) = 1", "'v' is no state"),
        ("u'(x=0) = 0", "a prime is unclear"),
        ("u_n(t=0) = 0", "one face in space"),
        ("u_x(t=0) = data", "'data' gives the values"),
        ("periodic(t)", "only a space coordinate"),
        ("periodic(x) ; u(boundary) = 0", "not periodic"),
    ],
)
def test_bad_conditions_are_refused(conditions, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read("u_t = D*u_xx", conditions)


def expressions(leaves, functions):
    """Text with no more brackets than chance gives it, so that precedence is what is tested."""
    return st.recursive(
        st.sampled_from(leaves),
        lambda inner: st.one_of(
            st.tuples(inner, st.sampled_from([" + ", " - ", "-", "*", "/", "^", "**"]), inner).map("".join),
            st.tuples(st.sampled_from("-+"), inner).map("".join),
            st.tuples(st.sampled_from(["", *functions]), inner).map(lambda pair: f"{pair[0]}({pair[1]})"),
        ),
        max_leaves=7,
    )


PIECES = ["u", "v", "u_x", "u_t", "u_n", "u'", "du/dt", "x", "t", "k", "e", "0", "1", "1e308", "data", "boundary"]
CALLS = ["d", "lap", "grad", "div", "F", "u", "min", "log", "sqrt", "step", "abs", "atanh", "periodic"]
SOUP = st.lists(st.sampled_from([*PIECES, *CALLS, *"()()=,+-*/^² "]), max_size=12).map("".join)
NEARLY_RIGHT = expressions([*PIECES, "u(x=0)", "d(u, x)", "max(u, 0)", "grad(u)"], CALLS)


@seeded(300)
@given(st.one_of(st.text(max_size=20), SOUP, NEARLY_RIGHT), st.sampled_from(["t", "tx", "txy"]))
def test_any_text_is_read_or_refused(text, axes):
    for lines in ((text, ""), (f"u_t = {text}", ""), (f"u_t = u ; s = {text}", ""), ("u_t = u", f"u(t=0) = {text}")):
        with suppress(InputError):
            read(*lines, axes=axes)


@seeded(200)
@given(expressions(["u", "a", "b", "2", "0.5", "3e-1", "pi"], ["exp", "sin", "tanh", "abs", "sqrt", "log"]))
def test_arithmetic_agrees_with_python(text):
    values = {"u": 1.3, "a": 0.7, "b": 1.9}
    try:
        expected = eval(text.replace("^", "**"), {**vars(math), **values})
    except (ArithmeticError, TypeError, ValueError):
        expected = None
    assume(isinstance(expected, int | float) and abs(expected) < 1e6)
    found = read(f"u_t = u ; q = {text}").quantities["q"].expression
    assert evaluate(found, values) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def cubic(model):
    return [symbol(f"c{power}") * model.functions["F"].variables[0] ** power for power in (0, 1, 3)]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("u_t = -a*u + a*u - a/u", "u_t = 2*u - 2*u + 2/u"),
        ("u_t = a^2 + u^a - a² + u*a", "u_t = (-2)^2 + u^(-2) - (-2)² + u*(-2)"),
        ("u_t = N*u + r", "u_t = 1234567*u + 0.333333"),
        ("u_t = du/dx^c3", "u_t = du/dx^(2)"),
        ("u_t = lap(F(u)) + F(u)", "u_t = lap(-1.5 - 0.5*u + 2.0*u^3) - 1.5 - 0.5*u + 2.0*u^3"),
        ("u_t = u - F(u) ; v = u", "u_t = u - (-1.5 - 0.5*u + 2.0*u^3)"),
    ],
)
def test_printed_equations(text, printed):
    model, numbers = read(text), {"a": -2.0, "N": 1234567.0, "r": 1 / 3, "c0": -1.5, "c1": -0.5, "c3": 2.0}
    formulas = {name: (function, cubic(model)) for name, function in model.functions.items()}
    assert fill_in(parse(text.split(" ; ")[0], "equation"), numbers, formulas) == printed


@seeded(200)
@given(
    expressions(["u", "a", "b", "a²", "2", "F(u)", "F(u_x)", "lap(F(u))"], ["sin"]),
    st.lists(st.sampled_from([-2.0, -1.0, -0.25, 3.0, 1.5e-7]), min_size=5, max_size=5),
    st.sampled_from([[0], [1], [2], [0, 1, 2]]),
)
def test_printed_equations_are_the_model_with_its_numbers(text, drawn, kept):
    numbers, text = dict(zip(["a", "b", "c0", "c1", "c3"], drawn, strict=True)), f"q = {text}"
    at = {"u": 1.3, "u_x": 0.6, "u_xx": -0.8}
    try:
        model = read(f"u_t = F(u) + u_x ; {text}")
        terms = [cubic(model)[index] for index in kept]
        exact = model.with_formulas({"F": sp.Add(*terms)}, []).quantities["q"].expression
        expected = complex(exact.xreplace({s: sp.Float((at | numbers)[spell(s)]) for s in exact.free_symbols}))
    except (InputError, ArithmeticError):
        expected = math.nan
    assume(abs(expected) < 1e6 and not expected.imag)
    printed = fill_in(parse(text, "equation"), numbers, {"F": (model.functions["F"], terms)})
    plain = printed[4:].replace("^", "**").replace("²", "**2")
    u, u_x, u_xx = sp.symbols("u u_x u_xx")
    scope = {"u": u, "u_x": u_x, "sin": sp.sin, "lap": lambda f: sp.diff(f, u) * u_xx + sp.diff(f, u, 2) * u_x**2}
    found = complex(sp.S(eval(plain, scope)).subs(at))
    assume(found == found)  # the model cancels what is 0/0 as printed
    assert found == pytest.approx(expected, rel=1e-7, abs=1e-9)
