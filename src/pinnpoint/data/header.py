"""Finding a text table's delimiter, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from pinnpoint.data.columns import DATE, MISSING, NUMBER
from pinnpoint.data.selection import tidy
from pinnpoint.errors import InputError

HEAD = 500  # lines searched for the header
_COMMENT = re.compile(r"\s*(#(?!N/?A\b|[A-Z/0]+[!?])|%|//)+")  # but not a spreadsheet's #N/A or #DIV/0!
_STARTS_AS_NUMBER = re.compile(r"([<>≤≥]=? ?)?[-+\N{MINUS SIGN}]?[.,]?\d")


@dataclass(frozen=True)
class Row:
    line: int  # counted from 1
    cells: list[str]
    commented: bool = False

    @cached_property
    def width(self) -> int:
        """The number of cells, without the empty ones that trailing delimiters leave."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @cached_property
    def numeric(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if _STARTS_AS_NUMBER.match(cell)]

    def labels(self, below: "Row") -> list[int]:
        """The columns in which this row has text and `below` has a number."""
        shared = (index for index in below.numeric if index < self.width)
        return [
            i for i in shared if self.cells[i].lower() not in MISSING and not _STARTS_AS_NUMBER.match(self.cells[i])
        ]


class _Start(NamedTuple):
    header: Row
    units: Row | None
    first: Row


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: Row | None
    units: Row | None  # a row of text between the header and the numbers
    first: Row
    above: list[Row]  # titles
    width: int  # that of most rows
    named: int  # how many of the problem's names the header holds
    merit: tuple[int, ...]  # to compare delimiters


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def may_hold_comments(text: str) -> bool:
    return any(marker in text for marker in ("#", "%", "//"))


def split(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's last line, counted from 1, and its cells. A comment has no cells."""
    kept: Iterable[str] = lines
    if may_hold_comments("".join(lines)):  # most large tables are spared the test of each line
        kept = ("" if _COMMENT.match(line) else line for line in lines)
    if delimiter == " ":
        kept = (" ".join(line.split()) for line in kept)
    reader = csv.reader((line + "\n" for line in kept), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def find_layout(lines: Sequence[str], hints: Collection[str], label: str, delimiters: str) -> Layout:
    """Try each delimiter, and keep the one under which a header names the hints and the cells are numbers."""
    wanted = {tidy(hint).casefold() for hint in (*hints, "time")}
    layouts = [layout for delimiter in delimiters if (layout := _layout(lines[:HEAD], delimiter, wanted))]
    if not layouts:
        extent = f" in its first {HEAD} lines" if len(lines) > HEAD else ""
        raise InputError(f"{label} has no rows of numbers{extent}.")
    layout = max(layouts, key=lambda layout: layout.merit)
    for row in layout.above:
        if layout.header and len(row.numeric) > 1 and row.numeric == layout.first.numeric:
            raise InputError(
                f"{label}, line {row.line}: this looks like data, but lies above the header on line "
                f"{layout.header.line}. Keep one table in the file, and start other lines with #."
            )
    return layout


def _layout(lines: Sequence[str], delimiter: str, hints: set[str]) -> Layout | None:
    rows = _rows(lines, delimiter)
    data = [row for row in rows if row.numeric]
    if not data:
        return None
    width = Counter(len(row.cells) for row in reversed(data)).most_common(1)[0][0]

    def fits(row: Row) -> bool:
        return row.width <= width <= len(row.cells) or all(r.width <= row.width <= len(r.cells) for r in data[-3:])

    def named(row: Row) -> int:
        return len(hints & {tidy(cell).casefold() for cell in row.cells})

    def plausible(start: _Start) -> bool:
        row = start.header
        if row.commented or start.units:
            return bool(named(row)) and fits(row) and (start.units is None or fits(start.units))
        if named(row):
            return True
        if row.numeric:  # "time,1,2" is a header, but a row with one bad cell is not
            return row.line == rows[0].line and 0 in row.labels(start.first) and fits(row)
        return row.width > 1 and (delimiter != " " or fits(row))

    def rank(start: _Start) -> tuple[int, ...]:
        header, units, first = start
        return fits(header), named(header), units is None, fits(first), -first.line, header.line

    best = max(filter(plausible, _starts(rows, _comments(lines, rows[0], delimiter), width)), key=rank, default=None)
    bare = next(row for row in data if len(row.cells) == width or all(map(NUMBER.fullmatch, row.cells)))
    header, units, first = best or (None, None, bare)
    fitting = header is not None and fits(header) and header.width > 1
    merit = (
        width > 1,
        fitting and header is not None and named(header) > 0,
        # Spaces split whatever tabs split, and the words inside cells too, so they come last.
        fitting and delimiter != " ",
        delimiter == "\t" and len(first.numeric) > 1,
        sum(len(cell) + 1 for row in data for cell in row.cells if NUMBER.fullmatch(cell) or DATE.fullmatch(cell)),
    )
    above = [row for row in rows if row.line < (header or first).line]
    return Layout(delimiter, header, units, first, above, width, named(header) if header else 0, merit)


def _starts(rows: Sequence[Row], comments: Iterable[Row], width: int) -> Iterator[_Start]:
    """Every way to begin the table with text over numbers."""
    tops = [*((row, 0) for row in comments), *((row, index + 1) for index, row in enumerate(rows))]
    for top, index in tops:
        header = _without_caption(top, width)
        below = next((row for row in rows[index:] if row.numeric), None)
        if below is None or not header.labels(below):
            continue
        between = rows[index : rows.index(below, index)]
        # Rows whose numbers are all missing are still rows; one row of text may hold units.
        if not any(row.labels(below) or len(row.cells) < len(below.cells) for row in between):
            yield _Start(header, None, rows[index])
        elif len(between) == 1:
            yield _Start(header, between[0], below)


def _rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows = []
    previous = 0
    with suppress(csv.Error):  # an endless quote under the wrong delimiter; under the right one, reading reports it
        for end, cells in split(lines, delimiter):
            rows.append(Row(previous + 1, [cell.strip() for cell in cells]))
            previous = end
    return [row for row in rows if row.width]


def _comments(lines: Sequence[str], first: Row, delimiter: str) -> Iterator[Row]:
    """The comments above the first row, since `numpy.savetxt` writes its header as one."""
    for number, line in enumerate(lines[: first.line - 1], 1):
        marker = _COMMENT.match(line)
        if marker:
            for row in _rows([line[marker.end() :]], delimiter):
                yield Row(number, row.cells, commented=True)


def _without_caption(row: Row, width: int) -> Row:
    """In "Data:  y  x" over two columns, the first word names no column."""
    if len(row.cells) == width + 1 and row.cells[0].endswith(":"):
        return replace(row, cells=row.cells[1:])
    return row
