"""Excel and OpenDocument workbooks. A sheet is written out as text, so that one set of rules finds its table."""

import csv
import signal
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from io import StringIO
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from pinnpoint.data.header import HEAD, find_layout
from pinnpoint.data.limits import MAX_SHEET_CELLS, check_size, check_unpacked, reading
from pinnpoint.data.selection import Key, position, tidy
from pinnpoint.data.tables import Table, from_lines
from pinnpoint.errors import InputError

_STRAY = "Delete any stray cell far from the table."
_TRIAL = """
import resource, sys
from python_calamine import CalamineWorkbook
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000, resource.getrlimit(resource.RLIMIT_AS)[1]))
book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
for name in book.sheet_names:
    book.get_sheet_by_name(name, load_merged_cells=False)
"""


def read_workbook(path: Path, hints: Collection[str], sheet: Key | None) -> Table:
    with reading(path.name, "a workbook"):
        check_unpacked(path)
        _check_memory(path)
        # By content, since instruments write .xlsx files and call them .xls.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if sheet is None:
                name = _choose(book, hints, path.name)
            else:
                name = names[position(sheet, [tidy(name) for name in names], path.name, "sheet")]
            label = f"{path.name} (sheet '{name}')" if len(names) > 1 else path.name
            lines = _lines(book, name, label)
    notes = [f"the data are those of sheet '{name}' in {path.name}"] if len(names) > 1 else []
    return from_lines(lines, label, hints, "\t", notes)


def _check_memory(path: Path) -> None:
    """Calamine allocates a sheet before it tells its size, and aborts the process if it cannot. So another tries."""
    if sys.platform == "linux":
        with path.open("rb") as file:
            trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL], stdin=file, capture_output=True)
        if trial.returncode == -signal.SIGABRT:
            raise InputError(f"A sheet of {path.name} is past the limit of {MAX_SHEET_CELLS:,} cells. {_STRAY}")


def _choose(book: CalamineWorkbook, hints: Collection[str], label: str) -> str:
    """The one sheet whose header holds the problem's names."""
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) == 1:
        return shown[0]
    named = {}
    for name in shown:
        head = _lines(book, name, f"{label} (sheet '{name}')", HEAD)
        with suppress(InputError):  # a sheet of notes
            # A coordinate and a measurement are enough: more names do not make a sheet the one that is meant.
            named[name] = min(find_layout(head, hints, label, "\t").named, 2)
    best = [name for name in named if named[name] == max(named.values())]
    if len(best) == 1:
        return best[0]
    cause = "several sheets could hold the data" if best else "no sheet holds one table of numbers"
    options = best or book.sheet_names
    raise InputError(
        f'{label}: {cause}: {", ".join(map(repr, options))}. Choose with sheet = "{options[0]}" under [data].'
    )


def _lines(book: CalamineWorkbook, name: str, label: str, most: int | None = None) -> list[str]:
    """One line for each row, from the first, so that messages count rows as the spreadsheet does."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:  # among others, for its own limit on cells
        raise InputError(f"{label} cannot be read: {error}.") from None
    rows, columns = sheet.end or (0, 0)
    check_size(label, (rows + 1) * (columns + 1), MAX_SHEET_CELLS, "cells", _STRAY)
    text = StringIO()
    cells = sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_text, row) for row in cells)
    return text.getvalue().split("\n")


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return tidy(cell.value if isinstance(cell, CellError) else str(cell))
