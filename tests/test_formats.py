"""Workbooks, Parquet, NetCDF, HDF5 and MATLAB files, and that every form gives one answer."""

import io
import zipfile
from datetime import time, timedelta

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from formats import FIELDS, TABLES, dataset, hdf5, mat73, workbook
from helpers import logistic, noisy, values_of
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pinnpoint
from pinnpoint.api.fitting import prepare
from pinnpoint.data.source import open_source
from pinnpoint.errors import InputError

GROWTH, HEAT = "N_t = r*N*(1 - N/K)", "u_t = D*u_xx"
TIMES = np.arange(0, 10, 0.5)
FRAME = pd.DataFrame({"t": TIMES, "N": noisy(logistic(TIMES), 0.03)})
T, X = np.linspace(0, 2, 41), np.linspace(0, 6, 60)
FIELD = dataset(T, X, noisy(np.exp(-0.3 * T[:, None]) * np.sin(X) + np.exp(-1.2 * T[:, None]) * np.cos(2 * X), 1e-3))
ROWS = [["t", "N"], [0, 1.5], [2, -3]]


def observed(equation, data, **keys):
    (series,) = prepare(equation, data, **keys).groups[0][1].experiments[0].series
    return np.column_stack([series.points, series.values])


def notes(equation, data, **keys):
    return " ".join(prepare(equation, data, **keys).reading["notes"])


def test_one_table_gives_the_same_parameters_in_every_form(tmp_path):
    expected = values_of(pinnpoint.fit(GROWTH, FRAME))
    assert expected["r"] == pytest.approx(0.8, rel=0.1)
    for name, write in TABLES.items():
        write(tmp_path / name, FRAME)
        assert values_of(pinnpoint.fit(GROWTH, tmp_path / name)) == pytest.approx(expected, rel=1e-6), name


def test_one_field_gives_the_same_parameters_in_every_format(tmp_path):
    expected = values_of(pinnpoint.fit(HEAT, FIELD))
    assert expected["D"] == pytest.approx(0.3, rel=0.01)
    for name, write in FIELDS.items():
        write(tmp_path / name, FIELD)
        assert_array_equal(observed(HEAT, tmp_path / name), observed(HEAT, FIELD), name)
        assert values_of(pinnpoint.fit(HEAT, tmp_path / name)) == pytest.approx(expected, rel=1e-6), name


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_the_sheet_is_the_one_with_the_names_or_is_asked_for(name, tmp_path):
    path, other = tmp_path / name, [["Time", "N", "note"], [0, 5, "a"], [1, 6, "b"]]
    workbook(path, Blank=[], Constants=[["K", "volume"], [1, 2]], Monday=ROWS)
    assert observed(GROWTH, path, parameters={"K": 9}).tolist() == ROWS[1:]
    assert "sheet 'Monday'" in notes(GROWTH, path)
    workbook(path, Monday=ROWS, Tuesday=other)
    assert [observed(GROWTH, path, sheet=sheet)[0, 1] for sheet in ("Tuesday", 1)] == [5, 1.5]
    for sheet, message in [
        (None, "several sheets .*'Monday', 'Tuesday'. Choose with sheet ="),
        ("Tusday", "Did you mean 'Tuesday'"),
        (3, "no sheet 3"),
    ]:
        with pytest.raises(InputError, match=message):
            observed(GROWTH, path, sheet=sheet)
    with pytest.raises(InputError, match=r"not an Excel"):
        observed(GROWTH, FRAME, sheet=1)


def test_the_cells_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        [],
        ["t", "N", "M", 'the "note"\nin two lines'],
        [time(6), 1, 2, "a\tb"],
        [timedelta(1.5), "2.5", "#DIV/0!"],
    ]:
        book.active.append(row)
    book.active.append([timedelta(2), "#N/A"])
    book.create_sheet("Old").sheet_state = "hidden"
    for row in ROWS:
        book["Old"].append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert observed(GROWTH, path).tolist() == [[0.25, 1], [1.5, 2.5]]
    with pytest.raises(InputError, match=r"line 4, column 'M': '#DIV/0!' is not a number"):
        observed(GROWTH, path, columns={"N": "M"})


@pytest.mark.parametrize(("name", "engine"), [("a.nc", "scipy"), ("a.nc", "h5netcdf"), ("a.h5", "h5netcdf")])
def test_netcdf_conventions(name, engine, tmp_path):
    """Packed numbers, a fill value, a square grid stored x first, and a calendar that has no real dates."""
    square = dataset([0.0, 1.0], [0.0, 5.0], [[1.25, np.nan], [3.5, 4.0]]).transpose()
    square["t"].attrs = {"units": "days since 0001-01-01", "calendar": "360_day"}
    packing = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 1.0, "_FillValue": -999}
    square.to_netcdf(path := tmp_path / name, engine=engine, encoding={"u": packing})
    assert observed(HEAT, path).tolist() == [[0, 0, 1.25], [1, 0, 3.5], [1, 5, 4]]
    assert "t is in days since 0001-01-01" in notes(HEAT, path)


def test_values_that_netcdf_never_wrote_are_gaps(tmp_path):
    FIELD.where(FIELD.t < 1, 9.969209968386869e36).astype("f4").to_netcdf(tmp_path / "a.nc", engine="scipy")
    assert len(observed(HEAT, tmp_path / "a.nc")) == 20 * 60


@pytest.mark.parametrize("name", ["a.h5", "a.nc", "a.mat"])
def test_a_square_array_is_a_question_unless_its_axes_are_named(name, tmp_path):
    path, arrays = tmp_path / name, {"t": [0, 1], "x": [0, 5], "u": [[1, 2], [3, 4]]}
    (mat73 if name == "a.mat" else hdf5)(path, arrays)
    with pytest.raises(InputError, match="State the order with `axes`"):
        observed(HEAT, path)
    assert observed(HEAT, path, axes=["x", "t"])[:, 2].tolist() == [1, 3, 2, 4]
    if name == "a.h5":
        with h5py.File(path, "r+") as file:
            file["u"].dims[0].label, file["u"].dims[1].label = "x", "t"
        assert observed(HEAT, path)[:, 2].tolist() == [1, 3, 2, 4]


def test_arrays_in_groups_go_by_their_paths(tmp_path):
    hdf5(path := tmp_path / "a.h5", {"grid/t": [0, 1], "one/N": [1, 2], "two/N": [3, 4]})
    assert observed(GROWTH, path, columns={"t": "/grid/t", "N": "two/N"}).tolist() == [[0, 3], [1, 4]]
    with pytest.raises(InputError, match="The data have: t, one/N, two/N"):
        observed(GROWTH, path)


def test_matlab_v73_structs_complex_numbers_and_text(tmp_path):
    mat73(path := tmp_path / "a.mat", {"run/t": T, "run/x": X[:, None], "u": FIELD.u.values + 0j, "by": [109, 101]})
    with h5py.File(path, "r+") as file:
        file["by"].attrs["MATLAB_class"] = np.bytes_("char")
    assert_allclose(observed(HEAT, path), observed(HEAT, FIELD))
    with pytest.raises(InputError, match=r"'by' is .*plain arrays"):
        observed(HEAT, path, columns={"u": "by"})


def _declared_npz(path):
    np.savez(path, t=np.arange(30_000), x=np.arange(40_000))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (30_000, 40_000)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("u.npy", header.getvalue())


def _declared_hdf5(path):
    with h5py.File(path, "w") as file:
        for name in "txu":
            file.create_dataset(name, (10**12,), float, chunks=(1000,))


def _stray_cell(path, place):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[place] = 1
    book.save(path)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npz", _declared_npz, "'u' has 1,200,000,000 values, and the limit is 125,000,000"),
        ("a.h5", _declared_hdf5, "3,000,000,000,000 values"),
        ("a.nc", _declared_hdf5, "3,000,000,000,000 values"),
        ("a.xlsx", lambda path: _stray_cell(path, "XFD1048576"), "limit"),
        ("a.xlsx", lambda path: _stray_cell(path, "CQ1048576"), "limit (of|is) 20,000,000"),
        ("a.csv", lambda path: path.write_text("t,x,u\n" + "\n" * 10**7), "10,000,001 lines"),
        ("a.csv", lambda path: path.write_text("," * 10**7), "10,000,000 characters"),
    ],
)
def test_data_past_the_limits_are_refused_unread(name, write, message, tmp_path):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        observed(HEAT, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("book.xlsx", "limits.MAX_BYTES"), ("book.ods", "sheets.MAX_SHEET_CELLS"), ("table.parquet", "tables.MAX_CELLS")],
)
def test_packed_tables_are_measured_unpacked(name, limit, tmp_path, monkeypatch):
    TABLES[name](tmp_path / name, FRAME)
    monkeypatch.setattr(f"pinnpoint.data.{limit}", 30)
    with pytest.raises(InputError, match="the limit is 30"):
        observed(GROWTH, tmp_path / name)


@pytest.mark.parametrize(
    "name", ["book.xlsx", "book.ods", "table.parquet", "classic.nc", "grouped.nc", "plain.h5", "v73.mat"]
)
def test_a_file_that_was_cut_short_is_called_damaged(name, tmp_path):
    TABLES[name](tmp_path / name, FRAME) if name in TABLES else FIELDS[name](tmp_path / name, FIELD)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="damaged"):
        observed(GROWTH if name in TABLES else HEAT, tmp_path / name)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(
    rows=st.lists(
        st.tuples(st.integers(-99, 99), st.none() | st.floats(-1e30, 1e30), st.text('a 1,;."#\t\n', max_size=5)),
        min_size=1,
        max_size=5,
    ),
    title=st.sampled_from([[], [["N against t"]], [["Run", 3], []]]),
)
def test_any_sheet_gives_its_own_numbers(rows, title, tmp_path_factory):
    workbook(path := tmp_path_factory.mktemp("sheet") / "a.xlsx", Data=[*title, ["t", "N", "note"], *rows])
    found = open_source(path, ["t", "N"]).select({"t": "t"}, ["N"], {}, None)
    assert_allclose([found.coordinates["t"], found.values["N"]], np.array([row[:2] for row in rows], float).T, 1e-14)
    assert found.lines[0] == len(title) + 2
