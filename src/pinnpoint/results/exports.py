"""A result as tables, and those as CSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pinnpoint.data.observations import Series
from pinnpoint.inference.findings import Value
from pinnpoint.problem.problem import Label
from pinnpoint.results.plain import PlainResult
from pinnpoint.results.prediction import Predictor

Cells = dict[str, list[Any]]  # by column

_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


def tables(result: PlainResult, most: int | None = None) -> dict[str, Cells]:
    """Each series is thinned to `most` observations."""
    members = list(_members(result, {}))
    return {
        "parameters": _stacked([(label, _constants(member)) for label, member in members]),
        "observations": _stacked(
            [(label, part) for label, m in members if m._predictor for part in _observations(m._predictor, most)]
        ),
    }


def as_csv(table: Cells) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in [table, *zip(*table.values(), strict=True)])
    return text.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel misreads Greek letters


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, also after a semicolon if it splits cells there."""
    if not isinstance(cell, str):
        return "" if cell != cell else cell
    return _FORMULA.sub(r"\1'", cell)


def _members(result: PlainResult, outer: Label) -> Iterator[tuple[Label, PlainResult]]:
    label = {**outer, **(result.group or {})}
    yield label, result
    for member in result.groups:
        yield from _members(member, label)


def _constants(result: PlainResult) -> Cells:
    constants = result._constants | result.combinations
    if not (constants or result.groups or result._predictor):
        constants = {"": Value(None, None, None, False)}  # a group that failed still has its row
    ends = [found.interval or (None, None) for found in constants.values()]
    return {
        "name": list(constants),
        "value": [found.value for found in constants.values()],
        "stderr": [found.stderr for found in constants.values()],
        "low": [low for low, _ in ends],
        "high": [high for _, high in ends],
        "identifiable": [found.identifiable for found in constants.values()],
        "status": [result.status] * len(constants),
    }


def _observations(predictor: Predictor, most: int | None) -> Iterator[Cells]:
    for series in predictor.series:
        series = thinned(series.take(predictor.domain.contains(series.points)), most or len(series))
        if len(series):
            place = dict(zip(predictor.model.coordinates, series.points.T, strict=True))
            fit = predictor.states(place, band=False)[series.name]
            columns: dict[str, Any] = {"observed": series.values, "fit": fit, "residual": series.values - fit}
            if any(own.censoring is not None for own in predictor.series):
                sides = 0 if series.censoring is None else series.censoring
                columns["censored"] = np.array(["", "above", "below"])[sides + np.zeros(len(series), int)]
            if any(own.outliers is not None for own in predictor.series):
                columns["outlier"] = series.is_outlier
            yield {"quantity": [series.name] * len(series), **{k: v.tolist() for k, v in (place | columns).items()}}


def _stacked(parts: Sequence[tuple[Label, Cells]]) -> Cells:
    """The parts' rows in turn, after a column for each name in their labels."""
    own = list(dict.fromkeys(name for _, part in parts for name in part))
    keys = dict.fromkeys(key for label, _ in parts for key in label)
    table = {
        f"{key} (group)" if key in own else key: [label.get(key) for label, part in parts for _ in part[own[0]]]
        for key in keys
    }
    blank = {"censored": "", "outlier": False}
    return table | {
        name: [cell for _, part in parts for cell in part.get(name) or [blank.get(name)] * len(part[own[0]])]
        for name in own
    }


def thinned(series: Series, most: int) -> Series:
    """Every other distinct value of the finest coordinate goes, time and again. A grid stays a grid."""
    while len(series) > most:
        ranks = max((np.unique(column, return_inverse=True)[1] for column in series.points.T), key=np.max)
        series = series.take((ranks if ranks.max() > 8 else np.arange(len(series))) % 2 == 0)
    return series
