"""Limits on the size of data. Each is checked against what a file declares, before anything is allocated."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pinnpoint.errors import InputError

MAX_BYTES = 500_000_000  # of a text table, or of a workbook once it is unpacked
MAX_LINES = 10_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_CELLS = 50_000_000  # of a table in a file
MAX_SHEET_CELLS = 20_000_000  # from A1 to the last row and column in use
MAX_VALUES = 125_000_000  # of arrays, held at once: a gigabyte of floats

AS_ARRAYS = "Leave out what the fit does not need or, for a field, save it as NetCDF or HDF5, which are read in part."


def check_size(subject: str, found: int, most: int, noun: str, advice: str = AS_ARRAYS) -> None:
    if found > most:
        raise InputError(f"{subject} has {found:,} {noun}, and the limit is {most:,}. {advice}")


def check_unpacked(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path.name, sum(entry.file_size for entry in archive.infolist()), MAX_BYTES, "bytes unpacked")


@contextmanager
def reading(label: str, kind: str) -> Iterator[None]:
    """Around another library's reader. Damage surfaces there as errors of zipfile, zlib, HDF5, Arrow and more."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"There is not enough memory to read {label}. {AS_ARRAYS}") from None
    except Exception as error:
        raise InputError(f"{label} is damaged or is not {kind} ({' '.join(str(error).split())[:200]}).") from None
