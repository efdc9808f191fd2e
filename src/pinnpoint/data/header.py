"""Finding a text table's delimiter, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pinnpoint.data.columns import DATE, MISSING, NUMBER
from pinnpoint.errors import InputError

HEAD = 500  # lines searched for the header
_COMMENT = re.compile(r"\s*(#(?!N/?A\b|[A-Z/0]+[!?])|%|//)+")  # but not a spreadsheet's #N/A or #DIV/0!
_STARTS_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")


@dataclass(frozen=True)
class Row:
    line: int  # counted from 1
    end: int  # its last line: a quoted cell may hold line breaks
    cells: list[str]
    commented: bool = False

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones that trailing delimiters leave."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def numeric(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if _STARTS_AS_NUMBER.match(cell)]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: Row | None
    units: Row | None  # a row of text between the header and the numbers
    first: Row
    above: list[Row]  # titles
    width: int  # that of most rows
    merit: tuple[int, ...]  # to compare delimiters


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def split(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's last line, counted from 1, and its cells. A comment has no cells."""
    kept = ("" if _COMMENT.match(line) else line for line in lines)
    if delimiter == " ":
        kept = (" ".join(line.split()) for line in kept)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def find_layout(lines: Sequence[str], hints: Collection[str], label: str) -> Layout:
    """Try each delimiter, and keep the one under which a header names the hints and the cells are numbers."""
    wanted = {hint.strip().casefold() for hint in hints}
    layouts = [layout for delimiter in ",;\t| " if (layout := _layout(lines[:HEAD], delimiter, wanted))]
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
        return len(hints & {cell.casefold() for cell in row.cells})

    candidates: list[tuple[Row, Row | None, Row]] = []  # a header, its units and its first row
    for before, row, after in zip([None, *rows], rows, [*rows[1:], None], strict=False):
        if after is not None and after.numeric:
            candidates.append((_without_caption(row, width), None, after))
            if before is not None and not row.numeric and named(before) and fits(before) and fits(row):
                candidates.append((before, row, after))
    # numpy.savetxt writes its header as a comment.
    for comment in _comments(lines[: rows[0].line - 1], delimiter):
        if fits(comment) and named(comment):
            candidates.append((comment, None, rows[0]))

    def plausible(row: Row, below: Row) -> bool:
        labels = [i for i in below.numeric if i < row.width and i not in row.numeric]
        labels = [i for i in labels if row.cells[i].lower() not in MISSING]
        if not labels or named(row):
            return bool(labels)
        if row.numeric:  # "time,1,2" is a header, but a row with one bad cell is not
            return labels[0] == 0 and row.line == rows[0].line and fits(row)
        return row.width > 1 and (delimiter != " " or fits(row))

    best = max(
        (candidate for candidate in candidates if plausible(candidate[0], candidate[2])),
        key=lambda c: (fits(c[0]), named(c[0]), c[1] is None, fits(c[2]), -c[2].line, c[0].line),
        default=None,
    )
    start = next(row for row in data if len(row.cells) == width or all(map(NUMBER.fullmatch, row.cells)))
    header, units, first = best or (None, None, start)
    fitting = header is not None and fits(header) and header.width > 1
    merit = (
        width > 1,
        fitting and header is not None and named(header) > 0,
        # Spaces also split what tabs split, and the words in its cells too, so they come last.
        fitting and delimiter != " ",
        delimiter == "\t" and len(first.numeric) > 1,
        sum(len(cell) + 1 for row in data for cell in row.cells if NUMBER.fullmatch(cell) or DATE.fullmatch(cell)),
    )
    above = [row for row in rows if row.line < (header or first).line]
    return Layout(delimiter, header, units, first, above, width, merit)


def _rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows, previous = [], 0
    with suppress(csv.Error):  # an endless quote under the wrong delimiter; under the right one, reading reports it
        for end, cells in split(lines, delimiter):
            rows.append(Row(previous + 1, end, [cell.strip() for cell in cells]))
            previous = end
    return [row for row in rows if row.width]


def _comments(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if marker := _COMMENT.match(line):
            for row in _rows([line[marker.end() :]], delimiter):
                yield Row(number, number, row.cells, commented=True)


def _without_caption(row: Row, width: int) -> Row:
    """In "Data:  y  x" over two columns, the first word names no column."""
    if len(row.cells) == width + 1 and row.cells[0].endswith(":"):
        return Row(row.line, row.end, row.cells[1:])
    return row
