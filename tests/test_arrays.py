from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from pinnpoint.data.source import open_source
from pinnpoint.errors import InputError

T, X = np.arange(3.0), np.arange(4.0)
U = T[:, None] + 10 * X


def select(data, coordinates="tx", values=("u",), where=None, axes=None):
    return open_source(data, []).select({name: name for name in coordinates}, values, where or {}, axes)


def assert_field(selection, size=12):
    """Every value must sit at its own place: u = t + 10 x + 100 y."""
    expected = sum(10 ** "txy".index(name) * column for name, column in selection.coordinates.items())
    assert_allclose(selection.values["u"], expected)
    assert selection.values["u"].dtype == np.float64
    assert len(set(expected)) == size


@pytest.mark.parametrize(
    "data",
    [
        {"t": T, "x": X, "u": U},
        {"t": T, "x": X, "u": U.T.astype(np.float32)},
        {"t": [0, 1, 2], "x": range(4), "u": U.tolist()},
        {"t": T[None], "x": X[:, None], "u": U + 1e-9j},
        {"t": T[:, None] + 0 * U, "x": X + 0 * U, "u": U},
        {"t": T, "x": X + 0 * U, "u": U},
        {"t": np.repeat(T, 4), "x": np.tile(X, 3), "u": U.ravel()},
    ],
)
@pytest.mark.parametrize("form", ["dict", "npz", "mat"])
def test_grids_meshes_and_scattered_points(data, form, tmp_path):
    path = tmp_path / f"field.{form}"
    if form == "npz":
        np.savez(path, **data)
    elif form == "mat":
        savemat(path, data)
    assert_field(select(data if form == "dict" else path))


@settings(derandomize=True, database=None, deadline=None)
@given(lengths=st.tuples(*[st.integers(1, 4)] * 3), order=st.permutations("txy"))
def test_axis_order_comes_from_lengths_or_is_asked_for(lengths, order):
    data = {name: np.arange(length) for name, length in zip("txy", lengths, strict=True)}
    mesh = dict(zip(order, np.meshgrid(*(data[name] for name in order), indexing="ij"), strict=True))
    data["u"] = mesh["t"] + 10 * mesh["x"] + 100 * mesh["y"]
    assert_field(select(data, "txy", axes=order), np.prod(lengths))
    longer = [length for length in lengths if length > 1]
    if len(set(longer)) == len(longer):
        assert_field(select(data, "txy"), np.prod(lengths))
    else:
        with pytest.raises(InputError, match="State the order with `axes`"):
            select(data, "txy")


@pytest.mark.parametrize(
    ("changes", "axes", "message"),
    [
        ({}, ["x", "t"], "puts 'x', of length 4, on axis 1"),
        ({}, ["t"], r"shape \(3, 4\)"),
        ({}, ["t", "t"], "twice"),
        ({}, ["t", "xx"], "Did you mean 'x'"),
        ({"x": X[:2]}, None, "'x' does not match 'u'"),
        ({"u": U.ravel()}, None, "does not match"),
        ({"x": T}, None, "no coordinate runs along the axis of length 4"),
        ({"u": U + 0.1j}, None, "is complex"),
        ({"u": np.where(U == 21, np.inf, U)}, None, r"u\[1, 2\]: 'inf' is not finite"),
        ({"u": [[1, 2], [3]]}, None, "differ in length"),
        ({"u": []}, None, "'u' is empty"),
        ({"t": [0, "one", 2]}, None, r"t\[1\]: 'one' is not a number"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(changes, axes, message):
    with pytest.raises(InputError, match=message):
        select({"t": T, "x": X, "u": U} | changes, axes=axes)


def test_axes_may_name_arrays():
    source = open_source({"time": T, "place": T, "u": U[:, :3].T}, [])
    assert_field(source.select({"t": "time", "x": "place"}, ["u"], {}, ["place", "t"]), 9)


def test_scalars_and_vectors_broadcast_only_where_it_is_clear_how():
    selection = select({"t": T, "x": X, "u": U, "dose": 2, "depth": -X}, values=["u", "dose", "depth"])
    assert_array_equal(selection.values["dose"], np.full(12, 2))
    assert_array_equal(selection.values["depth"], -selection.coordinates["x"])
    with pytest.raises(InputError, match="'depth' fits several axes"):
        select({"t": T, "x": T, "u": U[:, :3], "depth": T}, values=["u", "depth"], axes=["t", "x"])


def test_where_slices_a_grid():
    selection = select({"t": T, "x": (X / 10).astype(np.float32), "u": U}, "t", where={"x": 0.3})
    assert_array_equal(selection.values["u"], T + 30)


def test_gaps_and_dates():
    days = [date(2024, 3, 1), date(2024, 3, 3), None]
    for values in ([1, None, np.nan], np.ma.array([1, 2, 3], mask=[0, 1, 1])):
        selection = select({"t": days, "u": values}, "t")
        assert_array_equal(selection.coordinates["t"], [0, 2, np.nan])
        assert_array_equal(selection.values["u"], [1, np.nan, np.nan])


def test_a_dataset_knows_its_axes():
    xarray = pytest.importorskip("xarray")
    square = U[:, :3]
    dataset = xarray.Dataset(
        {"u": (("x", "run", "t"), square.T[:, None]), "v": (("t", "x"), square)}, {"t": T, "x": T, "run": ["a"]}
    )
    selection = select(dataset, values=["u", "v"])
    assert_field(selection, 9)
    assert_array_equal(selection.values["u"], selection.values["v"])
    with pytest.raises(InputError, match="no coordinate runs along"):
        select(dataset, "t")


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_objects_are_refused_only_when_needed_and_damage_is_explained(name, tmp_path):
    path, data = tmp_path / name, {"t": T, "x": X, "u": U, "info": {"by": "me"}}
    np.savez(path, **data) if name == "a.npz" else savemat(path, data)
    assert_field(select(path))
    with pytest.raises(InputError, match=r"'info' is .*plain array"):
        select(path, values=["info"])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        select(path)
