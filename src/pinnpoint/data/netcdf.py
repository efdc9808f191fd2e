"""NetCDF files, and the CF conventions for gaps, packed numbers and dates, which HDF5 files follow too."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinnpoint.data.limits import reading
from pinnpoint.data.stored import Contents, Index, Stored, unit_of

_KIND = "a NetCDF file"
_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")
CONVENTIONS = (*_PACKING, "units", "calendar")
_NEVER_WRITTEN = 9.969209968386869e36  # NetCDF's own fill value for floats


def read_netcdf(path: Path) -> Contents:
    import xarray

    def read(group: Any, variable: Any, index: Index) -> NDArray[Any]:
        with reading(path.name, _KIND), group:  # xarray opens the file again when it is needed
            return decoded(variable[index].to_numpy(), variable.attrs)

    # Nothing is read or decoded yet: a variable that the fit does not need may be huge, or have odd attributes.
    raw: dict[str, Any] = {"mask_and_scale": False, "decode_times": False, "decode_timedelta": False, "cache": False}
    raw |= {"create_default_indexes": False}
    with reading(path.name, _KIND):
        with path.open("rb") as file:
            is_classic = file.read(3) == b"CDF"
        if is_classic:
            groups = {"/": xarray.open_dataset(path, engine="scipy", **raw)}
        else:
            import h5py

            with h5py.File(path) as root:  # h5netcdf prints a traceback of its own if these are damaged
                dict(root.attrs)
            groups = xarray.open_groups(path, engine="h5netcdf", phony_dims="sort", **raw)
    contents: Contents = {}
    for folder, group in groups.items():
        with group:
            for name, v in group.variables.items():
                # Phony dimensions are made up from the lengths, so they say nothing of the order.
                dims = () if any(str(dim).startswith("phony_dim_") for dim in v.dims) else tuple(map(str, v.dims))
                contents[f"{folder}/{name}".lstrip("/")] = Stored(
                    v.shape, partial(read, group, v), dims, unit_of(v.attrs)
                )
    return contents


def decoded(array: NDArray[Any], attributes: Mapping[str, Any]) -> NDArray[Any]:
    if array.dtype.kind not in "iuf":
        return array
    if array.dtype.kind == "f" and array.itemsize > 2 and (unwritten := array == _NEVER_WRITTEN).any():
        array = np.where(unwritten, np.nan, array)
    # A fill value of NaN, which xarray gives every float, needs no decoding.
    packing = {key: attributes[key] for key in _PACKING if key in attributes and str(attributes[key]) != "nan"}
    if packing:
        array = _decode(array, packing)
    if " since " in unit_of(attributes):
        # Dates of another calendar stay numbers, and their unit is reported.
        with suppress(ValueError, OverflowError):
            array = _decode(array, {key: attributes[key] for key in ("units", "calendar") if key in attributes})
    return array


def _decode(array: NDArray[Any], attributes: dict[str, Any]) -> NDArray[Any]:
    import xarray

    dates = xarray.coders.CFDatetimeCoder(use_cftime=False, time_unit="us")
    packed = xarray.Dataset({"values": ("cell", array.ravel(), attributes)})
    return xarray.decode_cf(packed, decode_times=dates)["values"].to_numpy().reshape(array.shape)
