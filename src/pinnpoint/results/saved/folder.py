"""A result's folder.

The archive is named by a digest of result.json, and is put in place first. So the one rename of result.json switches
from the earlier result to the new one, and neither can ever be read with the other's archive.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pinnpoint.errors import InputError
from pinnpoint.files import staged

FORMAT = 2  # the newest
SUMMARY = "result.json"
UNFINISHED = ".pinnpoint-unfinished"  # the checkpoint of a fit, and files that are still being written

_ARCHIVE = re.compile(r"fit-[0-9a-f]{16}\.npz")
_VIEWS = ("report.html", "parameters.csv", "observations.csv")
_IGNORED = (UNFINISHED, ".DS_Store")  # the Finder leaves one in every folder that it shows


def claim(folder: Path) -> Path:
    """Make sure that a result can be saved here. Gives the place for its checkpoint."""
    with _writing(folder):
        names = sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    is_saved = any(map(_ARCHIVE.fullmatch, names))  # without one, a result.json is some other program's
    others = [name for name in names if name not in _IGNORED and not (is_saved and _is_ours(name))]
    if others:
        raise InputError(
            f"{folder} holds {others[0]}{f' and {len(others) - 1} more' if others[1:] else ''}, which is no part of a "
            "saved result, so nothing is written there. Choose a new or empty folder."
        )
    return writable(folder) / UNFINISHED


def writable(folder: Path) -> Path:
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    return folder


def replace_files(folder: Path, contents: dict[str, bytes]) -> None:
    """All are written out first, and then renamed in their order. No view ever stands beside another result."""
    with _writing(folder):
        stale = [path for path in folder.iterdir() if _ARCHIVE.fullmatch(path.name) and path.name not in contents]
        ready = {name: staged(folder / UNFINISHED, content) for name, content in contents.items()}
        for name in _VIEWS:
            (folder / name).unlink(missing_ok=True)
        for name, path in ready.items():
            path.replace(folder / name)
        for path in stale:
            path.unlink(missing_ok=True)


def _is_ours(name: str) -> bool:
    return name in (SUMMARY, *_VIEWS) or bool(_ARCHIVE.fullmatch(name))


def read_summary(path: Path) -> tuple[dict[str, Any], str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        summary = json.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        hint = " A fit was begun there; run it again to finish it." if path.with_name(UNFINISHED).exists() else ""
        raise InputError(f"{path.parent} holds no saved result: there is no {SUMMARY}.{hint}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"The result in {path.parent} is damaged: {SUMMARY} is not valid JSON.") from None
    match summary:
        case {"versions": {"format": int(number)}} if number > FORMAT:
            raise InputError(
                f"{path} is in format {number}, and this pinnpoint reads formats up to {FORMAT}. Upgrade it."
            )
        case {"versions": {"format": int()}}:
            return summary, text
    raise InputError(f"{path} is not a result that pinnpoint saved: it names no format version.")


def archive_name(text: str) -> str:
    """The same however the JSON is laid out, since Git and editors change line endings."""
    content = json.dumps(json.loads(text, parse_int=float), sort_keys=True)
    return f"fit-{hashlib.sha256(content.encode()).hexdigest()[:16]}.npz"


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None
