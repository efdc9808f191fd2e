"""One table, or one field, written in each form that is read."""

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from scipy.io import savemat

TITLE = "Growth of N over t, plate 3"


def _text(header="t,N", delimiter=",", mark=".", ending="\n", above="", between="", step=1):
    def write(path, frame):
        rows = [delimiter.join(repr(cell).replace(".", mark) for cell in row) for row in frame.to_numpy().tolist()]
        rows[3:3] = between.splitlines()
        path.write_text((above + "\n".join([header, *rows[::step], ""])).replace("\n", ending), "utf-8", newline="")

    return write


def workbook(path, **sheets):
    """Each sheet is a list of rows."""
    with pd.ExcelWriter(path, engine="odf" if path.suffix == ".ods" else "openpyxl") as book:
        for name, rows in sheets.items():
            pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                book, sheet_name=name, header=False, index=False
            )


def _titled_workbook(path, frame):
    rows = [[None, TITLE], [], [None, *frame.columns], *([None, *row] for row in frame.to_numpy(object).tolist())]
    workbook(path, Notes=[["r", "per day"], ["made by", "me"]], Data=rows)


def _dated(write):
    return lambda path, frame: write(path, frame.assign(t=pd.Timestamp("2024-02-27") + pd.to_timedelta(frame.t, "D")))


def _records(path, frame):
    with h5py.File(path, "w") as file:
        file["plate/readings"] = frame.to_records(index=False)


TABLES = {
    "clean.csv": _text(),
    "semicolons.csv": _text("t;N", ";", ","),
    "tabs.tsv": _text("t\tN", "\t"),
    "spaces.txt": _text("  t    N", "   "),
    "windows.csv": _text(ending="\r\n", above="\ufeff"),
    "old-mac.csv": _text(ending="\r"),
    "titles.csv": _text(above=f"{TITLE}\n# t in days\n\n"),
    "gaps.csv": _text(between="\n,\n1.25,\n2.25,NA\n3.25,#N/A\n"),
    "padded.csv": _text(" T , n ", " , "),
    "unsorted.csv": _text(step=-1),
    "dates.csv": _dated(lambda path, frame: frame.to_csv(path, index=False)),
    "book.xlsx": _titled_workbook,
    "book.ods": _titled_workbook,
    "dates.xlsx": _dated(_titled_workbook),
    "dates.ods": _dated(_titled_workbook),
    "table.parquet": lambda path, frame: frame.to_parquet(path),
    "dates.parquet": _dated(lambda path, frame: frame.set_index("t").to_parquet(path)),
    "dates.nc": _dated(lambda path, frame: frame.set_index("t").to_xarray().to_netcdf(path, engine="h5netcdf")),
    "dates.h5": _dated(lambda path, frame: frame.set_index("t").to_xarray().to_netcdf(path, engine="h5netcdf")),
    "records.h5": _records,
}


def mat73(path, arrays):
    """As MATLAB's save(..., '-v7.3') lays it out: at least two axes, the last first, after a 512-byte header."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            stored = np.atleast_2d(array).T.astype(complex if np.iscomplexobj(array) else float, order="C")
            file[name] = stored.view([("real", float), ("imag", float)]) if np.iscomplexobj(array) else stored
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def hdf5(path, arrays, **options):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)


def _scaled_hdf5(path, field):
    hdf5(path, {"grid/t": field.t, "grid/x": field.x, "fields/u": field.u.T})
    with h5py.File(path, "r+") as file:
        for dim, name in zip(file["fields/u"].dims, ("grid/x", "grid/t"), strict=True):
            file[name].make_scale()
            dim.attach_scale(file[name])


def _arrays(field):
    return {name: variable.to_numpy() for name, variable in field.variables.items()}


FIELDS = {
    "field.npz": lambda path, field: np.savez(path, **_arrays(field)),
    "packed.npz": lambda path, field: np.savez_compressed(path, **_arrays(field.transpose())),
    "field.mat": lambda path, field: savemat(path, _arrays(field)),
    "v73.mat": lambda path, field: mat73(path, _arrays(field)),
    "classic.nc": lambda path, field: field.to_netcdf(path, engine="scipy"),
    "falling.nc": lambda path, field: field.isel(x=slice(None, None, -1)).to_netcdf(path, engine="h5netcdf"),
    "grouped.nc": lambda path, field: field.transpose().to_netcdf(path, engine="h5netcdf", group="run/1"),
    "plain.h5": lambda path, field: hdf5(path, _arrays(field), compression="gzip"),
    "scaled.h5": _scaled_hdf5,
    "long.parquet": lambda path, field: field.to_dataframe().to_parquet(path),
    "long.csv": lambda path, field: field.transpose().to_dataframe().to_csv(path),
}


def dataset(t, x, u):
    return xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x})
