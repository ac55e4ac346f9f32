import numpy as np
import pytest
from numpy.testing import assert_array_equal

import noisecore as nc
from noisecore.aggregation import METHODS
from noisecore.io.preflib import read_preflib

CURRENT_LAYOUT = """\
# TITLE: Lunch: a poll
# DATA TYPE: toi
# NUMBER ALTERNATIVES: 3
# NUMBER VOTERS: 6
# NUMBER UNIQUE ORDERS: 3
# ALTERNATIVE NAME 1: soup, hot
# ALTERNATIVE NAME 2: café: au lait
# ALTERNATIVE NAME 3: pie
3: 2,1,3
2: {1, 3}, 2
1: 3
"""
OLD_LAYOUT = "3\n1,soup, hot \n2,café: au lait \n3,pie \n6,6,3\n3,2,1,3\n2,{1,3},2\n1,3\n"


def read_content(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "poll.toi"
    path.write_bytes(text.encode(encoding))
    return read_preflib(path)


@pytest.mark.parametrize("text", [CURRENT_LAYOUT, OLD_LAYOUT], ids=["current", "old"])
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\n\n", "utf-16")]
)
def test_both_layouts_read_the_same(tmp_path, text, newline, encoding):
    ranks, weights, items = read_content(tmp_path, text.replace("\n", newline), encoding)
    assert_array_equal(ranks, [[2, 1, 3], [1, 3, 1], [np.nan, np.nan, 1]])
    assert weights.tolist() == [3, 2, 1]
    assert items == ["soup, hot", "café: au lait", "pie"]


def test_repeated_alternative_names_get_a_suffix(tmp_path):
    items = read_content(tmp_path, CURRENT_LAYOUT.replace("soup, hot", "pie")).items
    assert items == ["pie (1)", "café: au lait", "pie (3)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "empty"),
        ("a,b\n1,2\n", "is this a PrefLib file"),
        (CURRENT_LAYOUT.replace("1: 3\n", ""), "declares 3 unique orders, found 2"),
        (CURRENT_LAYOUT.replace("1: 3\n", "4: 3\n"), "declares 6 voters, found 9"),
        (CURRENT_LAYOUT.replace("2,1,3", "2,1,4"), "line 9: alternative 4 is not in the header"),
        (CURRENT_LAYOUT.replace("2,1,3", "2,1,2"), "line 9: alternative 2 is ranked twice"),
        (CURRENT_LAYOUT.replace("3}", "3"), "line 10: expected a count and an order"),
        (CURRENT_LAYOUT.replace("toi", "toc"), "line 11 ranks 1 of 3"),
        (OLD_LAYOUT[:20], "ends within its header"),
        (OLD_LAYOUT.replace("3,pie", "pie"), "line 4: expected 'number,name'"),
        (OLD_LAYOUT.replace("6,6,3", "6"), "line 5: expected 'voters,votes,orders'"),
    ],
)
def test_invalid_file_error_reports_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"poll\.toi: .*{message}"):
        read_content(tmp_path, text)


def test_a_real_file_reads_the_same_in_both_layouts(shared):
    old = read_preflib(shared / "data/ranks/old-format-00015-00000044.soc")
    current = read_preflib(shared / "data/ranks/00015-00000044.soc")
    assert sorted(old.ranks.tolist()) == sorted(current.ranks.tolist())


def test_every_real_file_aggregates(shared):
    paths = sorted((shared / "data/ranks").iterdir())
    assert paths
    for path in paths:
        lists = read_preflib(path)
        for method in METHODS if lists.ranks.size < 1000 else ["borda", "mc4"]:
            result = nc.aggregate_ranks(**lists._asdict(), method=method, time_limit=0)
            assert sorted(result.order) == sorted(lists.items)
            assert np.isfinite(result.scores).all()


@pytest.mark.parametrize("text", [CURRENT_LAYOUT, OLD_LAYOUT], ids=["current", "old"])
def test_trailing_commas_are_ignored(tmp_path, text):
    padded, expected = (
        read_content(tmp_path, text.replace("\n", ",,\n")),
        read_content(tmp_path, text),
    )
    assert_array_equal(padded.ranks, expected.ranks)
    assert padded.items == expected.items


def test_encoding_names_a_code_page(tmp_path):
    (path := tmp_path / "poll.soc").write_bytes("1\n1,Щи\n1,1,1\n1,1\n".encode("cp1251"))
    assert read_preflib(path, encoding="cp1251").items == ["Щи"]
