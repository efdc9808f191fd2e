"""MATLAB's files."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pinnpoint.data.limits import MAX_VALUES, reading
from pinnpoint.data.stored import Contents, Stored, not_plain, read_whole


def read_mat(path: Path) -> Contents:
    from scipy.io.matlab import loadmat, matfile_version, whosmat
    from scipy.sparse import issparse

    kind = "a .mat file"

    def load(name: str) -> NDArray[Any]:
        with reading(path.name, kind):
            array = loadmat(path, variable_names=[name])[name]
            return array.toarray() if issparse(array) else array

    with reading(path.name, kind):
        if matfile_version(path)[0] == 2:
            from pinnpoint.data.hdf5 import read_mat73

            return read_mat73(path)
        contents: Contents = {
            name: not_plain(path, name)
            if category in ("cell", "struct", "object", "function", "opaque")
            else read_whole(shape, partial(load, name), f"{path.name}: '{name}'")
            for name, shape, category in whosmat(path)
        }
    # A file that was cut short lists its first arrays as if they were all, and only the last shows the damage.
    for last in [*contents.values()][-1:]:
        if isinstance(last, Stored) and math.prod(last.shape) <= MAX_VALUES:
            last.read(())
    return contents
