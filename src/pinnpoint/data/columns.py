"""From raw cells to numbers, and from raw columns to a selection. Every reader ends here."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.selection import Selection, tidy
from pinnpoint.errors import InputError
from pinnpoint.numerics import Floats, Ints, Mask

_DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
MISSING = {"", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "missing", *_DASHES}
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+\N{MINUS SIGN}]?\d+)?")
_CENSORED = re.compile(rf"([<>]=?|[≤≥])\s*({NUMBER.pattern})")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?i:{'|'.join(_MONTHS)})[a-zA-Z]{{0,6}}"
DATE = re.compile(rf"(\d{{4}}|\d\d?)[-/. ]((?<! )\d\d?(?! )|{_MONTH})[-/. ](\d{{4}}|\d\d?)([T ].+)?")
_ELAPSED = re.compile(r"(-?)(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_GROUPED = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand in some countries
_SEPARATED = re.compile(r"[-+]?\d{1,3}([\s.,']\d{3})+([.,]\d+)?")
_AS_PYTHON = str.maketrans({",": ".", "\N{MINUS SIGN}": "-", "d": "e", "D": "e"})  # Fortran writes 1.0D-3
_NEGLIGIBLE = 1e-4  # spectral solvers leave imaginary parts of about 1e-6 of the field


@dataclass(frozen=True)
class Column:
    """Cells as the reader found them: a flat array of numbers, of dates, or of `str` objects."""

    cells: NDArray[Any]
    place: Callable[[int], str]  # where a cell lies, for messages
    decimal_comma: bool = False  # the rest of the file shows that a comma is a decimal mark
    unit: str = ""  # where the format records one

    def take(self, rows: Ints) -> "Column":
        return replace(self, cells=self.cells[rows], place=lambda index: self.place(int(rows[index])))

    def refuse(self, index: int | np.integer[Any], cause: str) -> InputError:
        return InputError(f"{self.place(int(index))}: '{tidy(str(self.cells[index]))[:60]}' {cause}")


def as_cells(array: NDArray[Any]) -> NDArray[Any]:
    """Numbers and dates as they are, and anything else as text, so that one set of rules reads it."""
    if array.dtype.kind in "biufcMm":
        return array
    text = [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in array.flat]
    return np.array(text, dtype=object).reshape(array.shape)


def shows_decimal_comma(cell: str) -> bool:
    number = cell.strip().lstrip("<>=≤≥ ")
    return "," in number and bool(NUMBER.fullmatch(number)) and not _GROUPED.fullmatch(number)


def select_rows(
    columns: Mapping[str, Column],
    coordinates: Mapping[str, str],
    values: Sequence[str],
    where: Mapping[str, object],
    label: str,
    lines: Ints | None = None,
    notes: Sequence[str] = (),
    labels: Sequence[str] = (),
) -> Selection:
    """Filter first and convert after, so that a bad cell in an unwanted row does no harm."""
    notes = list(notes)
    if where:
        keep = np.logical_and.reduce([matches(columns[name], name, where[name], label, notes) for name in where])
        asked = " and ".join(f"{name} = {wanted!r}" for name, wanted in where.items())
        if not keep.any():
            raise InputError(f"{label} has no row with {asked}.")
        notes.append(f"{keep.sum()} of the {keep.size} rows of {label} have {asked}")
        rows = np.flatnonzero(keep)
        columns = {name: column.take(rows) for name, column in columns.items()}
        lines = None if lines is None else lines[rows]
    positions = {axis: as_coordinate(columns[name], axis, notes) for axis, name in coordinates.items()}
    numbers = {}
    censoring = {}
    for name in values:
        limits, sides = _without_signs(columns[name])
        numbers[name] = as_numbers(limits)
        if sides is not None:
            censoring[name] = sides
            notes.append(f"'{name}' is censored in {np.count_nonzero(sides):,} rows of {label}")
    for name, found in numbers.items():
        gaps = np.count_nonzero(np.isnan(found))
        if gaps:
            notes.append(f"'{name}' is missing in {gaps:,} of the {found.size:,} rows of {label}")
    groups = {name: _labels(columns[name]) for name in labels}
    return Selection(positions, numbers, lines, tuple(notes), groups, censoring=censoring)


def _without_signs(column: Column) -> tuple[Column, Ints | None]:
    """Cells such as <3 or >100 as their limits, and the side of those on which the values lie."""
    if column.cells.dtype.kind != "O" or not re.search("[<>≤≥]", "".join(column.cells.tolist())):
        return column, None
    cells = column.cells.copy()
    sides = np.zeros(len(cells), np.int8)
    for row, cell in enumerate(column.cells):
        match = _CENSORED.fullmatch(cell.strip())
        if match:
            cells[row] = match[2]
            sides[row] = -1 if match[1][0] in "<≤" else 1
        elif cell.strip().startswith(tuple("<>≤≥")) and not _is_missing(cell):
            raise column.refuse(row, "does not state its limit. Write a censored value as <3 or >100.")
    return replace(column, cells=cells), sides if sides.any() else None


def _labels(column: Column) -> NDArray[Any]:
    """What names each row's group: numbers if all are, unless that would merge labels such as 01 and 1."""
    distinct, inverse = _distinct(column.cells)
    texts = [None if _is_missing(text) else tidy(text) for text in distinct.astype(str).tolist()]
    numbers = {text: _number_or_nan(text) for text in texts if text}
    if np.isnan(list(numbers.values())).any() or any(re.match(r"0\d", text) for text in numbers):
        return np.array(texts, object)[inverse]
    whole = {text: int(number) if number.is_integer() else number for text, number in numbers.items()}
    return np.array([text and whole[text] for text in texts], object)[inverse]


def as_numbers(column: Column) -> Floats:
    cells = column.cells
    if cells.dtype.kind in "Mm":
        raise column.refuse(0, "is a time, and a number is needed.")
    if cells.dtype.kind == "c":
        imaginary = np.abs(np.nan_to_num(cells.imag))
        if imaginary.max() > _NEGLIGIBLE * np.abs(np.nan_to_num(cells.real)).max():
            raise column.refuse(imaginary.argmax(), "is complex. Give the real and imaginary parts as two arrays.")
        cells = cells.real
    numbers = _parse(column) if cells.dtype.kind == "O" else cells.astype(np.float64)
    infinite = np.isinf(numbers)
    if infinite.any():
        raise column.refuse(infinite.argmax(), "is not finite. Correct it, or mark it as missing with NaN.")
    return numbers


def _parse(column: Column) -> Floats:
    cells = column.cells
    text = "".join(column.cells.tolist())
    if "," in text or column.decimal_comma:
        _check_decimal_marks(column)
        cells = np.array([cell.replace(",", ".") for cell in cells], dtype=object)
    if "_" not in text:  # Python would read 1_2 as 12
        with suppress(ValueError):
            return cells.astype(np.float64)

    def number(index: int, cell: str) -> float:
        try:
            return float(cell.replace("_", "?"))
        except ValueError:
            if _is_missing(cell):
                return np.nan
            if NUMBER.fullmatch(cell.strip()):
                return float(cell.translate(_AS_PYTHON))
        if _SEPARATED.fullmatch(cell.strip()):
            raise column.refuse(index, "seems to have a thousands separator. Save the numbers without one.")
        raise column.refuse(index, "is not a number. Write a plain number, or leave the cell empty if it is missing.")

    return np.array([number(index, cell) for index, cell in enumerate(cells)])


def _check_decimal_marks(column: Column) -> None:
    """Refuse a column in which a comma or a point might separate thousands."""
    cells = column.cells

    def holding(mark: str) -> Iterator[int]:
        return (index for index, cell in enumerate(cells) if mark in cell and NUMBER.fullmatch(cell.strip()))

    comma = next(holding(","), None)
    point = next(holding("."), None)
    advice = "Use one decimal mark throughout, and no thousands separators."
    if comma is not None and point is not None:
        usual, odd = sorted([comma, point])
        raise column.refuse(odd, f"has another decimal mark than '{cells[usual].strip()}' above it. {advice}")
    mark, first = (".", point) if column.decimal_comma else (",", comma)
    if first is not None and all(_GROUPED.fullmatch(cells[index].strip()) for index in holding(mark)):
        name = "point, in a file with decimal commas," if column.decimal_comma else "comma"
        raise column.refuse(first, f"is ambiguous: the {name} may mark decimals or thousands. {advice}")


def as_coordinate(column: Column, axis: str, notes: list[str]) -> Floats:
    cells = column.cells
    example = next((cell.strip() for cell in cells if not _is_missing(cell)), "") if cells.dtype.kind == "O" else ""
    if DATE.fullmatch(example):
        cells = _dates(column)
    elif _ELAPSED.fullmatch(example):
        cells = _elapsed(column)
    if cells.dtype.kind not in "Mm":
        if column.unit:
            notes.append(f"{axis} is in {column.unit}")
        return as_numbers(column)
    if np.isnat(cells).all():
        return np.full(cells.size, np.nan)
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]")
        first = np.nanmin(cells)
        notes.append(f"{axis} is days since {np.datetime_as_string(first, unit='auto')}")
        cells = cells - first
    else:
        notes.append(f"{axis} is in days")
    return cells / np.timedelta64(1, "D")


def _dates(column: Column) -> NDArray[np.datetime64]:
    texts, first, inverse = np.unique(column.cells.astype(str), return_index=True, return_inverse=True)
    parts = {int(row): DATE.fullmatch(text.strip()) for row, text in zip(first, texts, strict=True)}
    # With the year last, only a number over 12 tells the day from the month.
    year_last = [match for match in parts.values() if match and len(match[3]) == 4 and match[2].isdigit()]
    day_first, month_first = (any(int(match[field]) > 12 for match in year_last) for field in (1, 2))
    moments: dict[int, datetime] = {}
    for row, match in sorted(parts.items()):
        if match is None:
            if _is_missing(column.cells[row]):
                continue
            raise column.refuse(row, "is not a date, as the cells above it are. Write it as YYYY-MM-DD.")
        if len(match[1]) == 4:
            year, month, day = match.group(1, 2, 3)
        elif len(match[3]) == 4 and (day_first != month_first or match[2].isalpha()):
            year, month, day = match.group(3, 2, 1) if day_first or match[2].isalpha() else match.group(3, 1, 2)
        else:
            raise column.refuse(row, "is an ambiguous date: its order cannot be told. Write dates as YYYY-MM-DD.")
        month = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else month
        clock = re.sub(r"^ (?=\d:)", " 0", match[4] or "")
        try:
            moments[row] = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{clock}")
        except ValueError:
            raise column.refuse(row, "is not a valid date. Write it as YYYY-MM-DD or YYYY-MM-DD HH:MM:SS.") from None
    local = [row for row, moment in moments.items() if moment.tzinfo is None]
    if not local:
        moments = {row: moment.astimezone(UTC).replace(tzinfo=None) for row, moment in moments.items()}
    elif len(local) < len(moments):
        raise column.refuse(local[0], "has no time zone, but other dates in the column have one.")
    return np.array([moments.get(row) for row in parts], dtype="datetime64[us]")[inverse]


def _elapsed(column: Column) -> NDArray[np.timedelta64]:
    seconds = np.full(column.cells.size, np.nan)
    for row, cell in enumerate(column.cells):
        match = _ELAPSED.fullmatch(cell.strip())
        if match:
            seconds[row] = (3600 * int(match[2]) + 60 * int(match[3]) + float(match[4])) * (-1 if match[1] else 1)
        elif not _is_missing(cell):
            raise column.refuse(row, "is not a time, as the cells above it are. Write it as H:MM:SS.")
    rows = np.flatnonzero(~np.isnan(seconds))
    hours = seconds[rows] / 3600
    if hours.max() < 24 and (back := (np.diff(hours) < -12) & (hours[1:] < hours[0])).any():
        raise column.refuse(rows[back.argmax() + 1], "may be a time of the next day. Add dates, or sort the rows.")
    return (seconds * 1e6).round().astype("timedelta64[us]")


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def matches(column: Column, name: str, wanted: object, label: str, notes: list[str]) -> Mask:
    cells = column.cells
    if cells.dtype.kind == "M":
        cells = np.datetime_as_string(cells, unit="auto")
    distinct, inverse = _distinct(cells)
    # Through text, a float32 0.1 becomes the 0.1 that the user typed.
    present = [tidy(str(cell)) for cell in distinct]
    numbers = np.array([_number_or_nan(text) for text in present])
    options = list(wanted) if isinstance(wanted, Collection) and not isinstance(wanted, str) else [wanted]
    keep = np.zeros(len(present), dtype=bool)
    for option in options:
        text = tidy(str(option))
        found = np.array(
            [cell.lower() == text.lower() if isinstance(option, bool) else cell == text for cell in present]
        )
        if not (isinstance(option, str) and found.any()):  # the label "01" is not the label "1"
            found |= np.isclose(numbers, _number_or_nan(text), rtol=1e-14, atol=0)
        if not found.any():
            listed = list(dict.fromkeys(present[index] or "(empty)" for index in np.argsort(numbers, kind="stable")))
            more = f" and {len(listed) - 30} more" if len(listed) > 30 else ""
            raise InputError(
                f"{label} has no row with {name} = {option!r}. The values there are: {', '.join(listed[:30])}{more}."
            )
        keep |= found
    spellings = {_plain(present[index]) for index in np.flatnonzero(keep)}
    for index in np.flatnonzero(~keep & np.isnan(numbers)):
        if _plain(present[index]) in spellings:
            notes.append(f"rows of {label} with {name} = '{present[index]}' are left out, as the spelling differs")
    return keep[inverse]


def _distinct(cells: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    return np.unique(cells.astype(str) if cells.dtype.kind == "O" else cells, return_inverse=True)


def _number_or_nan(text: str) -> float:
    return float(text.translate(_AS_PYTHON)) if NUMBER.fullmatch(text) and "d" not in text.lower() else np.nan


def _plain(text: str) -> str:
    return re.sub(r"[\s.]", "", text.casefold())
