"""Long tables that hold nothing to judge. Arrow splits and converts those several times faster than Python."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.header import may_hold_comments

LONG = 50_000  # rows; for fewer, importing Arrow costs more than it saves


class Bulk:
    """Every cell as text."""

    def __init__(self, table: Any) -> None:
        self._table = table

    @classmethod
    def of(cls, lines: list[str], delimiter: str, width: int) -> "Bulk | None":
        """None unless each line is a full row, with no quote and no comment."""
        if len(lines) < LONG or '"' in (text := "\n".join(lines)) or may_hold_comments(text):
            return None
        if delimiter == " " and any(gap in text + "\n" for gap in ("  ", "\t", " \n")):
            return None
        import pyarrow as pa
        from pyarrow import compute, csv

        names = [str(index) for index in range(width)]
        with suppress(pa.ArrowInvalid):  # rows of different widths
            table = csv.read_csv(
                pa.BufferReader(text.encode()),
                csv.ReadOptions(column_names=names, use_threads=False),
                csv.ParseOptions(delimiter=delimiter),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            shortest = compute.min(compute.utf8_length(compute.utf8_trim_whitespace(table[0])))
            if len(table) == len(lines) and shortest.as_py():  # so no row is blank
                return cls(table)
        return None

    def text(self, index: int, rows: int | None = None) -> NDArray[Any]:
        return np.array(self._table[index][:rows].to_pylist(), object)

    def numbers(self, index: int) -> NDArray[Any]:
        """As text after all, unless every cell is a plain number."""
        try:
            chunks = self._table[index].cast("float64").chunks
        except ValueError:
            return self.text(index)
        return np.concatenate([np.from_dlpack(chunk) for chunk in chunks])  # to_numpy would import pandas
