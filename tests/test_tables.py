import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pinnpoint.data import bulk
from pinnpoint.data.source import open_source
from pinnpoint.data.tables import read_table
from pinnpoint.errors import InputError

HINTS = ["t", "N", "r", "K"]
ODD_CELLS = ("", " ", " 1", "+1", "1,5", "1_0", "0x1", "1D2", "NA", "nan", "inf", "a", "\n", "1\xa02", "2024-01-02")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def pick(source, t="t", value="N", where=None):
    selection = source.select({"t": source.resolve(t)}, [source.resolve(value)], where or {}, None)
    return selection.coordinates["t"], selection.values[source.resolve(value)], selection


def read(text, **keys):
    content = text if isinstance(text, bytes) else text.encode()
    return pick(read_table(content, "data.csv", HINTS), **keys)


@pytest.mark.parametrize(
    "text",
    [
        "t,N\n0,1.5\n2,-3\n",
        "\ufefft,N\r\n0,1.5\r\n2,-3",
        "t,N\r0,1.5\r2,-3\r",
        " t , N \n 0 , 1.5 \n 2 , -3 \n",
        "t;N\n0;1,5\n2;-3\n",
        "sep=;\nt;N\n0;1,500\n2;-3,000\n",
        "t\tN\n0\t1,5\n2\t\N{MINUS SIGN}3\n",
        "t|N\n0|1.5\n2|-3\n",
        "   t      N\n   0    1,5\n   2\t-3  \n",
        '"t","N"\n"0","1,5"\n"2","-3"\n',
        't,N,note\n0,1.5,"one, ""two""\nthree"\n2,-3,#DIV/0!\n',
        "t\tN\tmy note\n0\t1.5\tday 1\n2\t-3\tday 2\n",
        '# N over t, 5" dish\n% r = 1\nt,N\n\n0,1.5\n,\n  \n2,-3\n\n',
        "Growth of N over t, with r and K\n\nt,N\n0,1.5\n2,-3\n",
        "Growth,,\nK,100,\n,,\nt,N,\n0,1.5,\n2,-3,\n",
        "t,N\n0,1.5,\n2,-3,,\n",
        "t,N,,\n0,1.5\n2,-3\n",
        ",t,N\n0,0,1.5\n1,2,-3\n",
        "t,N\nh,cells\n0,1.5\n2,-3\n",
        "# made by a solver\n# t N\n0.0D0 1.5D0\n2.0D0 -3.0D0\n",
        "#,t,N\n1,0,1.5\n2,2,-3\n",
        "Model: N = K\n\nData:  N   t\n  1.5E0  0\n  -3  2\n",
        "t,N,x,x\n0,1.5,a,inf\n2,-3,b,\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text):
    t, values, _ = read(text)
    assert (list(t), list(values)) == ([0, 2], [1.5, -3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,N\n0,1\n1,lost\n", r"data.csv, line 3, column 'N': 'lost' is not a number"),
        ("t,N\n0,lost\n1,2\n", r"line 2, column 'N': 'lost'"),
        ('t,N\n0,1\n1,"1\n2"\n', r"line 3.*not a number"),
        ('t,N\n0,1\n1,"1,234.5"\n', r"line 3.*thousands separator"),
        ("t,N\n22:00:00,1\n23:00:00,2\n0:30:00,3\n", r"line 4.*next day"),
        ("t,N\n0:00:00,1\n1.5,2\n", r"line 3.*not a time"),
        ("t,N\n0,1\n1,1_0\n", r"line 3.*'1_0'"),
        ("t,N\n0,1\n#DIV/0!,2\n", r"line 3.*'#DIV/0!'"),
        ("t,N\n0,1\n1,-inf\n", r"line 3.*not finite"),
        ("t,N\n0,1\nTotal,1\n", r"line 3.*'Total'"),
        ("t,N\n0,1\nt,N\n1,2\n", r"line 3.*'t' is not a number"),
        ("t,N\n0,1,5\n1,2,5\n", r"line 2.*3 cells.*header on line 1 has 2"),
        ("t,N,M\n0,1\n1,2\n", r"line 2.*2 cells.*has 3"),
        ("t N M\n0 1 2\n1   3\n2 1 2\n", r"line 3.*2 cells"),
        ("t,N,N\n0,1,2\n", r"columns 2 and 3 share the name 'N'"),
        ('t,N\n0,"1,250"\n1,900\n', r"line 2.*'1,250' is ambiguous"),
        ("t;N\n0.5;1,250\n1;900\n", r"line 2.*'1,250' is ambiguous"),
        ("t;N\n0,5;1.250\n1;900\n", r"line 2.*'1.250' is ambiguous"),
        ('t,N\n"0,5",1.250\n1,900\n', r"line 2.*'1.250' is ambiguous"),
        ("t;N\n0;1,5\n1;2.5\n", r"line 3.*another decimal mark"),
        ('t,N,note\n0,1,"open\n1,2,b\n2,3,c\n', r"line 2: a quote is left open"),
        ("0,1\n1,2\nt,N\n2,3\n", r"line 1.*above the header"),
        ("t,N\n01/02/2024,1\n03/02/2024,2\n", r"line 2.*ambiguous date"),
        ("t,N\n2024-02-01,1\n2024-02-30,2\n", r"line 3.*not a valid date"),
        ("t,N\n2024-02-01,1\n5,2\n", r"line 3.*not a date"),
        ("t,N\n2024-02-01T00:00Z,1\n2024-02-02T00:00,2\n", r"line 3.*no time zone"),
        ("t,n\n0,1\n", r"no column 'N'. Did you mean 'n'"),
        ("0,1\n1,2\n", r"no header.*positions"),
        ("t,N\n", r"no rows"),
        (" \n\n", r"is empty"),
        ("t,N,unit\n0,1,µg\n".encode("latin-1"), r"line 2.*not UTF-8"),
        ("t,N\n0,1\n".encode("utf-16"), r"line 1.*not UTF-8"),
        (b"\0\1\2", r"binary"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_missing_cells_are_nan_and_rows_keep_their_lines():
    t, values, selection = read("t,N\nNA,NA\n,-\n3,\n\n1,n/a\n#N/A,4\n# 9,9\n2,5\n")
    assert_array_equal(t, [np.nan, np.nan, 3, 1, np.nan, 2])
    assert_array_equal(values, [np.nan] * 4 + [4, 5])
    assert list(selection.lines) == [2, 3, 4, 6, 7, 9]
    assert selection.notes == (
        "line 8 among the rows of data.csv skipped as comments",
        "'N' is missing in 4 of the 6 rows of data.csv",
    )


def test_titles_and_units_are_reported():
    notes = " ".join(read("Growth\nt,N\nh,cells\n0,1\n")[2].notes)
    assert "line 1 above the table" in notes
    assert "row of units (h, cells)" in notes


@pytest.mark.parametrize(
    "text",
    [
        "0,1.5\n2,-3\n",
        "0;1,5\n2;-3\n",
        "0,0 1,5\n2,0 -3\n",
        "My growth data\n0 1.5\n2 -3\n",
        "0,1.5,K\n2,-3,K\n",
        "0,1.5,bad\n2,-3,7\n",
        "time,1\n0,1.5\n2,-3\n",
        "a,a\n0,1.5\n2,-3\n",
    ],
)
def test_columns_by_position(text):
    t, values, _ = read(text, t=1, value=2)
    assert (list(t), list(values)) == ([0, 2], [1.5, -3])
    with pytest.raises(InputError, match="no column 4"):
        read(text, t=4)


@pytest.mark.parametrize(
    "dates",
    [
        ("1978-01-23 12:00", "1978-01-22"),
        ("1978/1/23 12:00", "1978/1/22 0:00"),
        ("23.01.1978 12:00", "22.01.1978"),
        ("1/23/1978 12:00", "1/22/1978"),
        ("23-Jan-1978 12:00:00", "22 January 1978"),
        ("1978-01-23T14:00:00+02:00", "1978-01-22T00:00:00Z"),
    ],
)
def test_dates_become_days_since_the_earliest(dates):
    t, _, selection = read("t,N\n{},1\n{},2\n,3\n".format(*dates))
    assert_array_equal(t, [1.5, 0, np.nan])
    assert selection.notes == ("t is days since 1978-01-22",)


def test_elapsed_times_become_days():
    t, _, selection = read("t,N\n0:00:00,1\n18:00:00,2\n0:00:00,3\n,4\n-6:00:00.0,5\n36:00:00,6\n")
    assert_array_equal(t, [0, 0.75, 0, np.nan, -0.25, 1.5])
    assert selection.notes == ("t is in days",)


GROUPS = "t,N,kind,dose\n0,1,wild type,1.0\n1,2,wild\xa0type ,2\n2,bad,mutant,1\n3,4,Wild type,1e0\n"


def test_where_keeps_matching_rows_and_ignores_bad_cells_in_the_others():
    t, _, selection = read(GROUPS, where={"kind": "wild type"})
    assert (list(t), list(selection.lines)) == ([0, 1], [2, 3])
    assert any("'Wild type' are left out" in note for note in selection.notes)
    assert list(read(GROUPS, where={"kind": ["wild type", "Wild type"], "dose": 1})[0]) == [0, 3]
    assert list(read("t,N,id\n0,1,01\n1,2,1\n", where={"id": "01"})[0]) == [0]


def test_labels_that_look_alike_are_one_group():
    labels = read_table(GROUPS.encode(), "data.csv", HINTS).select({"t": "t"}, [], {}, None, ["kind"]).labels
    assert list(labels["kind"]) == ["wild type", "wild type", "mutant", "Wild type"]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"kind": "mutnat"}, "values there are: .*mutant"),
        ({"dose": [1, 3]}, "no row with dose = 3"),
        ({"kind": "mutant", "dose": 2}, "no row with kind = 'mutant' and dose = 2"),
        ({"kind": "mutant"}, "line 4, column 'N'"),
        ({"knid": "mutant"}, "Did you mean 'kind'"),
    ],
)
def test_where_explains_itself(where, message):
    with pytest.raises(InputError, match=message):
        read(GROUPS, where=where)


def test_a_frame_with_a_dated_index_and_nullable_columns():
    index = pd.date_range("2024-03-01", periods=3, freq="12h", tz="UTC", name="t")
    frame = pd.DataFrame({" N ": pd.array([1, None, 3], dtype="Int64"), "ok": [True, True, False]}, index=index)
    source = open_source(frame, HINTS)
    t, values, selection = pick(source, where={"ok": True})
    assert source.names == ("t", "N", "ok")
    assert_array_equal([t, values], [[0, 0.5], [1, np.nan]])
    assert selection.lines is None
    with pytest.raises(InputError, match="row 1, column 'N': 'x'"):
        pick(open_source(pd.DataFrame({"t": [0, 1], "N": [1, "x"]}), HINTS))


def test_files_that_cannot_be_opened(tmp_path):
    (tmp_path / "empty.csv").touch()
    for name, message in [
        ("empty.csv", "is empty"),
        ("no.csv", "not exist"),
        ("", "cannot be read"),
        ("a.JSON", "CSV"),
    ]:
        with pytest.raises(InputError, match=message):
            open_source(tmp_path / name, HINTS)
    with pytest.raises(InputError, match="not list"):
        open_source([1, 2], HINTS)


def test_reading_a_table_imports_no_slow_library(tmp_path):
    (tmp_path / "a.csv").write_text("t,N\n0,1\n")
    code = (
        "import sys; from pinnpoint.data.source import open_source; open_source('a.csv', []);"
        "assert not {'pandas', 'pyarrow', 'h5py', 'scipy.io'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**6), 10**6),
            st.none() | st.floats(allow_nan=False, allow_infinity=False),
            st.text('ab 1,;."', max_size=6),
        ),
        min_size=1,
        max_size=6,
    ),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "\ufeff", "# t N\n", "N against t\n\n", "Run 3, 25 C\n"]),
    missing=st.sampled_from(["", "NA", "NaN"]),
)
def test_any_dialect_gives_the_same_numbers_or_says_that_it_is_ambiguous(
    rows, order, delimiter, mark, quoting, ending, title, missing
):
    cells = [(t, missing if n is None else repr(n).replace(".", mark), note) for t, n, note in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([row[index] for index in order] for row in [("t", "N", "note"), *cells])
    try:
        t, values, _ = read(title + text.getvalue())
    except InputError as error:
        assert "is ambiguous" in str(error)
    else:
        assert_array_equal([t, values], np.array([row[:2] for row in rows], dtype=float).T)


@seeded
@given(st.lists(st.sampled_from([*'tN01,;.-e"# \t\n\n', "t,N\n", "0,1\n", "NA", "2024-01-02"]), max_size=30))
def test_any_text_is_read_or_refused(pieces):
    try:
        t, values, selection = read("".join(pieces), t=1, value=2)
    except InputError:
        return
    assert len(t) == len(values) == len(selection.lines) > 0


@seeded
@given(
    rows=st.lists(
        st.lists(st.sampled_from(["1", "01", "-2.5", "1.250", "1e3"] * 4 + [*ODD_CELLS]), min_size=3, max_size=3),
        min_size=1,
        max_size=4,
    ),
    delimiter=st.sampled_from(",;\t "),
    end=st.sampled_from(["", "\n", "\n\n"]),
)
def test_the_reader_of_long_tables_agrees_with_the_other(rows, delimiter, end):
    content = ("\n".join(map(delimiter.join, [["t", "N", "id"], *rows])) + end).encode()

    def outcome(long):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(bulk, "LONG", long)
            try:
                return repr(read_table(content, "data.csv", HINTS).select({"t": "t"}, ["N"], {}, None, ["id"]))
            except InputError as error:
                return str(error)

    assert outcome(1) == outcome(10**9)
