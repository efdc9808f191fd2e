"""Text tables, DataFrames and Parquet files."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.bulk import Bulk
from pinnpoint.data.columns import NUMBER, Column, as_cells, select_rows, shows_decimal_comma
from pinnpoint.data.header import HEAD, Layout, find_layout, is_comment, split
from pinnpoint.data.limits import MAX_BYTES, MAX_CELLS, MAX_LINE_LENGTH, MAX_LINES, check_size, reading
from pinnpoint.data.selection import EVERYTHING, Key, Scope, Selection, position, tidy
from pinnpoint.errors import InputError
from pinnpoint.numerics import Ints


@dataclass
class Table:
    label: str
    names: tuple[str, ...]
    cells: Callable[[int], NDArray[Any]]  # a column's cells, by its index
    row: Callable[[int], str]  # what messages call a row
    lines: Ints | None = None
    notes: tuple[str, ...] = ()
    decimal_comma: bool = False
    has_header: bool = True
    numbers: Callable[[int], NDArray[Any]] | None = None  # like `cells`, but converted where that is quick

    def resolve(self, key: Key) -> str:
        return self._unique[self._index(key)]

    def select(
        self,
        coordinates: Mapping[str, str],
        values: Sequence[str],
        where: Mapping[str, object],
        axes: Sequence[str] | None,
        labels: Sequence[str] = (),
        scope: Scope = EVERYTHING,
    ) -> Selection:
        numeric = [*coordinates.values(), *values]
        cells = {name: (self.numbers or self.cells)(self._index(name)) for name in numeric}
        text = (column[:HEAD] for column in cells.values() if column.dtype.kind == "O")
        decimal_comma = self.decimal_comma or any(shows_decimal_comma(cell) for head in text for cell in head)
        # Labels are judged as they were written, and so is a point among decimal commas.
        as_written = [*where, *labels, *(numeric if decimal_comma else ())]
        cells |= {name: self.cells(self._index(name)) for name in as_written}
        columns = {name: Column(cells[name], partial(self._place, name), decimal_comma) for name in cells}
        return select_rows(columns, coordinates, values, where, self.label, self.lines, self.notes, labels)

    def _place(self, name: str, index: int) -> str:
        return f"{self.label}, {self.row(index)}, column '{name}'"

    @cached_property
    def _unique(self) -> list[str]:
        """A name for each column that holds even if the header repeats it."""
        counts = Counter(self.names)
        return [name if counts[name] == 1 else f"{name} (column {n})" for n, name in enumerate(self.names, 1)]

    def _index(self, key: Key) -> int:
        if key in self._unique:
            return self._unique.index(str(key))
        if isinstance(key, str) and not self.has_header:
            raise InputError(
                f"{self.label} has no column '{key}': no header was found above the first row, on {self.row(0)}. "
                f"Add one with the same delimiter as the rows, or give positions, from 1 to {len(self.names)}."
            )
        return position(key, self.names, self.label, "column")


def read_table(content: bytes, label: str, hints: Collection[str]) -> Table:
    return from_lines(_lines(content, label), label, hints, ",;\t| ")


def from_lines(
    lines: list[str], label: str, hints: Collection[str], delimiters: str, remarks: Sequence[str] = ()
) -> Table:
    check_size(f"A line of {label}", max(map(len, lines)), MAX_LINE_LENGTH, "characters")
    layout = find_layout(lines, hints, label, delimiters)
    check_size(label, (len(lines) - layout.first.line) * layout.width, MAX_CELLS, "cells")
    header = layout.header
    width = max(header.width, min(layout.width, len(header.cells))) if header else layout.width
    cells: Callable[[int], NDArray[Any]]
    numbers: Ints
    bulk = Bulk.of(lines[layout.first.line - 1 : len(lines) - (not lines[-1])], layout.delimiter, width)
    if bulk:
        head = np.column_stack([bulk.text(index, HEAD) for index in range(width)])
        cells = bulk.text
        numbers = np.arange(layout.first.line, len(lines) + bool(lines[-1]))
        notes = list[str]()
    else:
        matrix, numbers, notes = _body(lines, layout, width, label)
        cells = matrix.T.__getitem__
        head = matrix[:HEAD]
    decimal_comma = _uses_decimal_comma(head, layout.delimiter)
    if decimal_comma:
        notes.append(f"commas in the numbers of {label} are read as decimal marks")
    return Table(
        label,
        _named([*(header.cells if header else []), *[""] * width][:width]),
        cells,
        row=lambda index: f"line {numbers[index]}",
        lines=numbers,
        notes=(*remarks, *_layout_notes(layout, label), *notes),
        decimal_comma=decimal_comma,
        has_header=header is not None,
        numbers=bulk.numbers if bulk else None,
    )


def read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with reading(path.name, "a Parquet file"), ParquetFile(path) as file:
        declared = file.metadata
        chunks = (declared.row_group(index) for index in range(declared.num_row_groups))
        cells = sum(chunk.column(index).num_values for chunk in chunks for index in range(chunk.num_columns))
        check_size(path.name, cells, MAX_CELLS, "cells")
        frame = file.read(use_threads=False).to_pandas(use_threads=False)
    return from_frame(frame, path.name)


def from_frame(frame: Any, label: str) -> Table:
    if frame.empty:
        raise InputError(f"There are no rows in {label}.")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    series = [*(frame.index.get_level_values(name).to_series() for name in levels), *(c for _, c in frame.items())]

    def cells(index: int) -> NDArray[Any]:
        column = series[index]
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(None)
        return as_cells(column.to_numpy())

    names = _named([str(name) for name in [*levels, *frame.columns]])
    return Table(label, names, cells, row=lambda index: f"row {frame.index[index]}")


def _named(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(tidy(name) or f"column {number}" for number, name in enumerate(names, 1))


def _lines(content: bytes, label: str) -> list[str]:
    check_size(label, len(content), MAX_BYTES, "bytes or more")
    check_size(label, max(content.count(b"\n"), content.count(b"\r")), MAX_LINES, "lines")
    advice = 'Save it as UTF-8 text ("CSV UTF-8" in a spreadsheet).'
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        byte = error.object[error.start]
        raise InputError(f"{label}, line {line}: byte 0x{byte:02x} is not UTF-8 text. {advice}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    index = text.find("\0")
    if index >= 0:
        line = text.count("\n", 0, index) + 1
        raise InputError(f"{label}, line {line}: a zero byte shows that this is binary or UTF-16. {advice}")
    if not text.strip():
        raise InputError(f"{label} is empty.")
    return text.split("\n")


def _body(lines: list[str], layout: Layout, width: int, label: str) -> tuple[NDArray[Any], Ints, list[str]]:
    """The cells as a matrix, each row's line, and notes on what was skipped."""
    least = layout.header.width if layout.header else width
    offset = line = layout.first.line - 1
    flat: list[str] = []  # a million small lists would keep the garbage collector busy
    numbers = []
    comments = []
    try:
        for end, cells in split(lines[offset:], layout.delimiter):
            start = line + 1
            line = offset + end
            if line > start and _swallows_rows(lines[start:line], layout):
                raise InputError(f"{label}, line {start}: a quote is left open, and takes in the rows below it.")
            if not (cells and (cells[0].strip() or "".join(cells).strip())):
                if is_comment(lines[start - 1]):
                    comments.append(start)
                continue
            if len(cells) != width:
                if len(cells) < least or "".join(cells[width:]).strip():
                    raise _width_error(lines[start - 1], start, len(cells), width, layout, label)
                cells = [*cells, *[""] * width][:width]
            flat += cells
            numbers.append(start)
    except csv.Error:
        raise InputError(f"{label}, line {line + 1}: a cell is too long. Is a quote left open?") from None
    notes = [f"{_count(comments)} among the rows of {label} skipped as comments"] if comments else []
    return np.array(flat, dtype=object).reshape(-1, width), np.array(numbers), notes


def _uses_decimal_comma(cells: NDArray[Any], delimiter: str) -> bool:
    numbers = [cell for cell in cells.flat if NUMBER.fullmatch(cell.strip())]
    marks = {mark for cell in numbers for mark in ",." if mark in cell}
    # Spreadsheets turn to semicolons where the comma is the decimal mark, which settles 1,234 too.
    return (delimiter == ";" and marks == {","}) or (delimiter != "," and any(map(shows_decimal_comma, numbers)))


def _swallows_rows(continued: Sequence[str], layout: Layout) -> bool:
    """Whether the further lines of a quoted cell are really rows."""
    pieces = (line.split(layout.delimiter.strip(" ") or None) for line in continued)
    return any(len(row) >= layout.width and any(NUMBER.fullmatch(cell.strip()) for cell in row) for row in pieces)


def _width_error(text: str, line: int, found: int, width: int, layout: Layout, label: str) -> InputError:
    reference = f"the header on line {layout.header.line} has" if layout.header else "the other rows have"
    if found < width:
        advice = "Write NA for a missing value, and start a line with # if it is not data."
    elif layout.delimiter == ",":
        advice = "Name every column, and put quotes around cells that hold a comma, such as a decimal comma."
    else:
        advice = "Name every column, and put quotes around cells that hold the delimiter."
    cells = "1 cell" if found == 1 else f"{found} cells"
    return InputError(f"{label}, line {line}: '{text.strip()[:60]}' has {cells}, but {reference} {width}. {advice}")


def _layout_notes(layout: Layout, label: str) -> list[str]:
    notes = []
    if layout.above:
        notes.append(f"{_count([row.line for row in layout.above])} above the table in {label} skipped")
    if layout.header and (layout.header.commented or layout.header.numeric):
        notes.append(f"line {layout.header.line} of {label} is read as the header")
    if layout.units:
        text = ", ".join(filter(None, layout.units.cells))
        notes.append(f"line {layout.units.line} of {label} is skipped as a row of units ({text})")
    return notes


def _count(lines: Sequence[int]) -> str:
    return f"line {lines[0]}" if len(lines) == 1 else f"{len(lines)} lines (from line {lines[0]} to line {lines[-1]})"
