"""The report, and its summary for a notebook."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pinnpoint.errors import InputError
from pinnpoint.problem.problem import describe_label
from pinnpoint.results.equations import as_typed
from pinnpoint.results.latex import Reading, equation_mathml
from pinnpoint.results.plain import PlainResult
from pinnpoint.results.table import constant_rows, group_rows, reading_rows
from pinnpoint.threads import single_threaded_blas


def render(result: PlainResult) -> str:
    from pinnpoint.results.report.plates import Plates  # a notebook's summary need not wait for Matplotlib

    with single_threaded_blas():
        return _templates().get_template("page.html").render(result=result, plates=Plates(result))


def notebook(result: PlainResult) -> str:
    return _templates().get_template("notebook.html").render(result=result)


def _typeset(text: str, reading: Reading | None = None) -> list[Markup]:
    """MathML for each term. Empty for a text that is past the grammar's limits, as a long formula can make it."""
    try:
        return [Markup(term) for term in equation_mathml(as_typed(text), reading)]
    except InputError:
        return []


def _shortened(formula: str) -> str:
    """With five digits to each number, which is enough to compare formulas by eye."""
    return re.sub(r"(?<![\w.])\d+\.\d+(e[-+]?\d+)?", lambda number: f"{float(number[0]):#.5g}".rstrip("."), formula)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("pinnpoint.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"typeset": _typeset, "label": describe_label, "number": format, "shortened": _shortened}
    templates.globals |= {"constant_rows": constant_rows, "group_rows": group_rows, "reading_rows": reading_rows}
    return templates
