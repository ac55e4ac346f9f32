from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff

import noisecore as nc

HEADER = "% note\n@RELATION r\n\n@attribute x REAL\n@attribute 'the y'{b,a, 'c, d','?'}\n@DATA\n"
ALL_TYPES = r"""@relation 'all kinds'
@attribute text string
@attribute day date "yyyy-MM"
@attribute moment date
@attribute n integer % a count
@attribute class {no,"y e s"}
@data
'it\'s 5%?\n', 2020-03, 2020-03-04T05:06:07, 1, 'y e s' % why
% between rows
'' ? ? ? no, {2.5}
{0 "a,b", 3 4},{0}
{}
"""


@pytest.fixture
def read_content(tmp_path):
    def save_and_read(content, **options):
        (tmp_path / "table.arff").write_text(content)
        return nc.read_table(tmp_path / "table.arff", **options)

    return save_and_read


@pytest.mark.parametrize(
    "body",
    [
        "1,a\n?,b\n",
        "\n1,'a'\n\n?,'b'\n%\n%",
        "1 , a\n?\tb,\n",
        '1,"a" % one\r\n?,b\r\n',
        "{0 1, 1 a}\n{0 ?}\n",
    ],
)
def test_parses_every_row_syntax(read_content, body):
    table = read_content(HEADER + body)
    assert table.rows() == [(1, "a"), (None, "b")]
    assert table.schema == {"x": pl.Float64, "the y": pl.Enum(["b", "a", "c, d", "?"])}


def test_only_an_unquoted_question_mark_is_missing(read_content):
    assert read_content(HEADER + "1,'?'\n2,?\n3,'c, d'\n")["the y"].to_list() == ["?", None, "c, d"]


def test_strings_dates_weights_and_sparse_rows(read_content):
    epoch = datetime(1970, 1, 1)
    assert read_content(ALL_TYPES, weight_column="weight").rows() == [
        ("it's 5%?\n", datetime(2020, 3, 1), datetime(2020, 3, 4, 5, 6, 7), 1, "y e s", 1),
        ("", None, None, None, "no", 2.5),
        ("a,b", epoch, epoch, 4, "no", 0),
        (None, epoch, epoch, 0, "no", 1),
    ]
    with pytest.warns(UserWarning, match="weights"):
        assert read_content(ALL_TYPES).width == 5


def test_reads_keel(read_content):
    table = read_content(
        "@relation k\n@attribute c {p, n}\n@attribute a real [0.0, 1.0]\n"
        "@attribute b integer[1,9]\n"
        "@inputs a, b\n@outputs c\n@data\np, 0.5, <null>\nn,<null>,3\n"
    )
    assert table.rows() == [("p", 0.5, None), ("n", None, 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER, "no rows"),
        (HEADER + "1,a\n\n2,a,3\n", "line 9 has 3 field"),
        (HEADER + "1,a\n2\n3,b\n", "line 8 has 1 field"),
        (HEADER + "1,a\n,a\n", "line 8 has 1 field"),
        (HEADER + "1,a\n2,z\n", "line 8, column 'the y': 'z' is not a declared value"),
        (HEADER + "one,a\n", "line 7, column 'x': 'one' is not a number"),
        (HEADER + "1,'a\n", "line 7: unterminated quote"),
        (HEADER + "{1 a, 0 1}\n", "line 7: sparse indices must increase"),
        (HEADER + "{2 a}\n", "line 7: sparse indices must increase"),
        (HEADER + "1,a,{-1}\n", "line 7: a row's weight"),
        (ALL_TYPES.replace("2020-03,", "March,"), "line 8, column 'day': 'March' is not a date"),
        (HEADER.replace("REAL", "relational"), "line 4: attribute 'x' is relational"),
        (HEADER.replace("REAL", "float"), "line 4: attribute 'x' has no valid type"),
        (HEADER.replace("@DATA", ""), "has no @data line"),
    ],
    ids=lambda value: value[-20:],
)
def test_errors_report_line_and_column(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


def test_rejects_sparse_table_above_size_limit(read_content, monkeypatch):
    monkeypatch.setattr("noisecore.io.arff.MAX_DENSE_VALUES", 5)
    with pytest.raises(ValueError, match="limit"):
        read_content(HEADER + "{}\n" * 3)


@settings(max_examples=200)
@given(
    content=st.sampled_from([ALL_TYPES, HEADER + "1,a\n2,'b'\n3,?\n"]),
    edits=st.lists(st.tuples(st.floats(0.3, 1), st.text("{}'\"%?,\\ \n\r\0@1aé", max_size=3))),
)
def test_corrupt_file_is_parsed_or_raises_value_error(tmp_path_factory, content, edits):
    for relative_position, text in edits[:3]:
        index = int(relative_position * len(content))
        content = content[:index] + text + content[index + 1 :]
    path = tmp_path_factory.getbasetemp() / "fuzzed.arff"
    path.write_bytes(content.encode())
    try:
        assert nc.read_table(path, weight_column="weight").height > 0
    except ValueError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize("name", ["defect/nasa-promise/jm1.arff", "uci/weka/credit-g.arff"])
def test_agrees_with_scipy(shared, name):
    expected, _ = arff.loadarff(shared / "data" / name)
    for column, key in zip(
        nc.read_table(shared / "data" / name), expected.dtype.names, strict=True
    ):
        if column.dtype == pl.Float64:
            np.testing.assert_array_equal(column, expected[key])
        else:
            assert column.to_list() == [value.decode().strip("'") for value in expected[key]]


def test_reports_invalid_row_with_zlib_prefix(read_content):
    with pytest.raises(ValueError, match="is not a number"):
        read_content(HEADER + "1,a\nx^2,a\n")


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("yyyy-MM-dd HH:mm z", "2020-01-02 03:04 PST", datetime(2020, 1, 2, 11, 4)),
        ("yyyy-MM-dd HH:mm z", "2020-01-02 03:04 GMT+2:00", datetime(2020, 1, 2, 1, 4)),
        ("yyyy-MM-dd HH:mm Z", "2020-01-02 03:04 CEST", datetime(2020, 1, 2, 1, 4)),
        ("yyyy-MM-dd HH:mm Z", "2020-01-02 03:04 -0530", datetime(2020, 1, 2, 8, 34)),
        ("yyyy-MM-dd HH:mmXXX", "2020-01-02 03:04Z", datetime(2020, 1, 2, 3, 4)),
        ("yy-MM-dd", "65-01-02", datetime(1965, 1, 2)),
        ("yy-MM-dd", "40-01-02", datetime(2040, 1, 2)),
        ("yy-MM-dd", "1930-01-02", datetime(1930, 1, 2)),
        ("yyyy-MM-dd hh:mm", "2020-01-02 12:04", datetime(2020, 1, 2, 0, 4)),
        ("yyyy-MM-dd hh:mm a", "2020-01-02 03:04 PM", datetime(2020, 1, 2, 15, 4)),
    ],
)
def test_dates_agree_with_weka(read_content, pattern, text, expected):
    table = read_content(f"@relation r\n@attribute d date \"{pattern}\"\n@data\n'{text}'\n")
    assert table["d"].dt.replace_time_zone(None)[0] == expected


def test_escapes_agree_with_weka(read_content):
    table = read_content("@relation r\n@attribute s string\n@data\n'\\101\\477\\a\\v\\8\\351'\n")
    assert table["s"][0] == "A'7\a\v8é"
