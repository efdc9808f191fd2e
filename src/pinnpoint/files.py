"""Files that are whole or absent, and arrays in them without pickle."""

import io
import os
import secrets
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

# What a missing or damaged archive raises. RuntimeError is zipfile's, for flags that it does not support.
UNREADABLE = (OSError, ValueError, EOFError, BadZipFile, zlib.error, RuntimeError, MemoryError)


def packed(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """The content of an .npz file."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpacked(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return dict(archive)


def staged(folder: Path, content: bytes) -> Path:
    """A new file in the folder, safely on the disk and ready to be renamed."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{secrets.token_hex(8)}.tmp"
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return path


def write_atomically(path: Path, content: bytes) -> None:
    staged(path.parent, content).replace(path)
