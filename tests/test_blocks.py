"""Large grids are read in part."""

from contextlib import contextmanager

import h5py
import numpy as np
import pytest
import xarray as xr
from formats import FIELDS, dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pinnpoint.api.fitting import prepare
from pinnpoint.data import arrays
from pinnpoint.data.selection import Scope
from pinnpoint.data.source import open_source
from pinnpoint.errors import InputError
from pinnpoint.networks.layout import lay_out
from pinnpoint.survey.scales import find_scales

HEAT = "u_t = D*u_xx"
T, X = np.arange(90.0), np.arange(200.0)


def pulse(t, x):
    """Still, apart from a pulse near x = 150 that grows with time."""
    return np.exp(t / 30 - ((x - 150) / 8) ** 2)


FIELD = dataset(T, X, pulse(T[:, None], X))


@contextmanager
def blocks_of(points):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "BLOCK", points)
        yield


def read(data=FIELD, equation=HEAT, **keys):
    with blocks_of(900):
        study = prepare(equation, data, **keys)
    problem = study.groups[0][1]
    (series,) = problem.experiments[0].series
    assert_array_equal(series.values, pulse(*series.points.T))
    return problem, series.points.min(axis=0).tolist(), series.points.max(axis=0).tolist(), study.reading["notes"]


@pytest.mark.parametrize("name", [name for name in FIELDS if not name.startswith("long")])
def test_the_block_is_where_the_field_changes(name, tmp_path):
    FIELDS[name](tmp_path / name, FIELD)
    problem, low, high, (note,) = read(tmp_path / name)
    assert (low[0], high[0], high[1] - low[1]) == (60, 89, 29)
    assert low[1] < 150 < high[1]
    assert note.startswith(f"900 of the 18,000 points of {name} are read: t = 60 to 89, x = {low[1]:g} to")
    assert problem.given == 18_000
    assert_array_equal(problem.experiments[0].domain.high, [89, 199])


def test_the_patches_keep_to_the_block():
    problem, low, high, _ = read(conditions=["periodic(x)"], domain={"x": [0, 200]})
    (cover,) = lay_out(problem, find_scales(problem), "xpinn")
    assert all(
        (cell.low >= np.array(low) - 1e-9).all() and (cell.high <= np.array(high) + 1e-9).all() for cell in cover.cells
    )
    assert not cover.periodic


def test_the_domain_and_the_conditions_steer_the_block():
    assert read(domain={"t": [10, 19.5], "x": [0, 50]})[1:3] == ([10, 0], [19, 50])
    assert read(conditions=["u(t=0) = data"])[1][0] == 0
    assert read(conditions=["u(x=0) = data", "u(x=199) = data"])[1:3] == ([86, 0], [89, 199])
    with pytest.raises(InputError, match="No observation lies inside"):
        read(domain={"t": [100, 200]})


@pytest.mark.parametrize(
    "keys", [{"whole_field": True}, {"conditions": ["u_x(x=0) = h*u"]}, {"equation": "u_t = D*u_xx + k(x)"}]
)
def test_all_is_read_on_request_or_where_a_part_will_not_do(keys):
    assert read(**keys)[1:] == ([0, 0], [89, 199], [])


def test_each_run_gets_the_same_block_and_where_picks_runs():
    runs = xr.concat([FIELD, FIELD, FIELD], "run").assign_coords(run=["a", "b", "c"]).transpose("t", "run", "x")
    problem = read(runs, experiments="run", where={"run": ["a", "c"]})[0]
    assert [(e.label["run"], len(e.series[0])) for e in problem.experiments] == [("a", 900), ("c", 900)]
    assert problem.given == 36_000


def test_dates_keep_their_origin_in_a_later_block():
    _, low, _, notes = read(FIELD.assign_coords(t=np.datetime64("2024-01-01") + T.astype("timedelta64[D]")))
    assert (low[0], notes[0]) == (60, "t is days since 2024-01-01")


@pytest.mark.parametrize("form", ["a.h5", "a.nc", "lazy Dataset"])
def test_a_field_of_a_terabyte_is_read_in_part(form, tmp_path):
    with h5py.File(path := tmp_path / form, "w") as file:
        field = file.create_dataset("u", (128_000, 1000, 1000), float, chunks=(8, 64, 64), fillvalue=1.0)
        for dim, name, length in zip(field.dims, "txy", field.shape, strict=True):
            file[name] = np.arange(float(length))
            file[name].make_scale()
            dim.attach_scale(file[name])
    data = xr.open_dataset(path, engine="h5netcdf") if form == "lazy Dataset" else path
    problem = prepare("u_t = D*lap(u)", data).groups[0][1]
    assert (len(problem.experiments[0].series[0]), problem.given) == (114**3, 128 * 10**9)
    with pytest.raises(InputError, match="the limit is 125,000,000"):
        prepare("u_t = D*lap(u)", data, whole_field=True)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    lengths=st.tuples(*[st.integers(2, 15)] * 3),
    order=st.permutations("txy"),
    steps=st.tuples(*[st.sampled_from([1, -1])] * 3),
    most=st.integers(8, 500),
)
def test_any_block_holds_each_value_at_its_place_in_rising_order(lengths, order, steps, most):
    data = {name: np.arange(n)[::step] for name, n, step in zip("txy", lengths, steps, strict=True)}
    mesh = dict(zip(order, np.meshgrid(*(data[name] for name in order), indexing="ij"), strict=True))
    data["u"] = 10_000 * mesh["t"] + 100 * mesh["x"] + mesh["y"]
    with blocks_of(most):
        found = open_source(data, []).select({name: name for name in "txy"}, ["u"], {}, order, scope=Scope())
    t, x, y = found.coordinates.values()
    assert_array_equal(found.values["u"], 10_000 * t + 100 * x + y)
    assert (np.diff(found.values["u"]) > 0).all()
    assert len(t) == np.prod([np.ptp(axis) + 1 for axis in (t, x, y)]) <= most
    assert len(t) + found.unread == np.prod(lengths)
