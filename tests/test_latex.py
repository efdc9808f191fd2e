from xml.etree import ElementTree

import pytest
from matplotlib.mathtext import MathTextParser

from pinnpoint.results.latex import equation_latex, equation_mathml

ODE = {"coordinates": {"t": "t"}, "states": ["u", "S"], "parameters": ["k_t"], "fixed": {}}
CASES = [
    ("u_t = r*u*(1 - u/K)", None, r"u_{t} = r \, u \, \left(1 - \frac{u}{K}\right)"),
    ("S_t = -beta*S*I/N", ODE, r"\frac{\mathrm{d}S}{\mathrm{d}t} = -\frac{\beta \, S \, I}{N}"),
    ("u_tt = k_t*u", ODE, r"\frac{{\mathrm{d}}^{2}u}{\mathrm{d}{t}^{2}} = k_{t} \, u"),
    ("-(a/b) + -(-a*b)", None, r"-\frac{a}{b} + \left(-\left(-a \, b\right)\right)"),
    ("a - (b - c) - -d", None, r"a - \left(b - c\right) - \left(-d\right)"),
    ("-u^2 + (-u)^2 + a^b^c", None, r"-{u}^{2} + {\left(-u\right)}^{2} + {a}^{{b}^{c}}"),
    ("2*3^u*-a/(b + 1)", None, r"\frac{2 \cdot {3}^{u} \, \left(-a\right)}{b + 1}"),
    ("1.5e-05*u + 2e3^2", None, r"1.5 \times {10}^{-5} \, u + {\left(2 \times {10}^{3}\right)}^{2}"),
    (
        "(du/dx)² = lap(u)^2",
        None,
        r"{\left(\frac{\partial u}{\partial x}\right)}^{2} = {\left({\nabla }^{2}u\right)}^{2}",
    ),
    ("div(D(u)*grad(u))", None, r"\nabla \cdot \left(D\left(u\right) \, \nabla u\right)"),
    ("d(u^2, x, x)", None, r"\frac{{\partial }^{2}}{\partial {x}^{2}}\left({u}^{2}\right)"),
    ("k_on_max*a1*Dose*λ", None, r"k_{\mathrm{on\_max}} \, a_{1} \, \mathrm{Dose} \, \lambda"),
    ("u''(t=0) = sqrt(abs(u))", None, r"u''\left(t = 0\right) = \sqrt{\left|u\right|}"),
]


@pytest.mark.parametrize(("text", "reading", "latex"), CASES)
def test_an_equation_keeps_its_order_and_its_meaning(text, reading, latex):
    assert equation_latex(text, reading) == latex
    MathTextParser("path").parse(f"${latex}$")


@pytest.mark.parametrize(("text", "reading"), [case[:2] for case in CASES])
def test_each_term_is_well_formed_mathml(text, reading):
    for term in equation_mathml(text, reading):
        for element in ElementTree.fromstring(f"<math>{term}</math>").iter():
            assert element.tag not in ("msub", "msup", "mfrac") or len(element) == 2


def test_a_line_can_break_only_between_its_outer_terms():
    assert len(equation_mathml("u_t = a*(1 - u) - b + exp(u + 1)")) == 4
