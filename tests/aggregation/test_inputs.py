import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import noisecore as nc

COLUMNS = {"a": [2, None, 1], "b": [1, 1, 2], "c": [2, 2, None]}
TABLE = np.array(list(COLUMNS.values()), float).T
ROWS = [{"a": 2, "b": 1, "c": 2}, {"c": 9, "b": 4}, {"b": 2, "a": 1, "c": None}]


@pytest.mark.parametrize(
    "arguments",
    [
        {"ranks": TABLE, "items": list("abc")},
        {"ranks": np.ma.masked_equal(np.nan_to_num(TABLE), 0), "items": list("abc")},
        {"ranks": [[2, 1, 2], [None, 1, 2], [1, 2, pd.NA]], "items": np.array(list("abc"))},
        {"scores": -TABLE.astype(np.float32) / 3, "items": list("abc")},
        {"ranks": pd.DataFrame(COLUMNS, index=[7, 3, 5])},
        {"ranks": pd.DataFrame(COLUMNS, dtype="Int64")},
        {"ranks": pl.DataFrame(COLUMNS)},
        {"ranks": pa.table(COLUMNS)},
        {"ranks": ROWS},
        {"ranks": [pd.Series(row) for row in ROWS]},
        {"orders": [["b", {"a", "c"}], ["b", "c"], ("a", "b")]},
        {"orders": iter([["b", ["c", "a"]], pl.Series(["b", "c"]), ["a", "b", None, np.nan]])},
    ],
)
def test_every_form_of_the_same_lists_gives_the_same_result(arguments):
    result = nc.aggregate_ranks(**arguments)
    assert result.items.tolist() == ["a", "b", "c"]
    assert result.order.tolist() == ["b", "a", "c"]
    assert result.scores.tolist() == [3, 4, 2]
    assert result.distances.tolist() == [0.5, 0, 1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_orders_in_a_padded_frame(frame):
    orders = frame({"first": ["y", "y"], "second": ["x", None]})
    assert nc.aggregate_ranks(orders=orders).order.tolist() == ["y", "x"]


def test_keyword_selects_the_input_kind():
    table = np.array([[1, 2, 0]])
    actual = [nc.aggregate_ranks(**{kind: table}).order for kind in ("ranks", "scores", "orders")]
    assert np.array(actual).tolist() == [[2, 0, 1], [1, 0, 2], [1, 2, 0]]


def test_absent_policy_changes_the_result_for_partial_lists():
    orders = [["a", "b"], ["b"], ["b"]]
    assert nc.aggregate_ranks(orders=orders).order[0] == "a"
    assert nc.aggregate_ranks(orders=orders, absent="last").order[0] == "b"


def test_item_names_keep_their_types():
    assert nc.aggregate_ranks(orders=[[2, "1", 1]]).order.tolist() == [2, "1", 1]


def test_input_is_not_modified():
    table = TABLE.copy()
    nc.aggregate_ranks(scores=table, absent="last", method="kemeny")
    np.testing.assert_array_equal(table, TABLE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of"),
        ({"ranks": TABLE, "scores": TABLE}, "exactly one of"),
        ({"ranks": []}, "no lists"),
        ({"orders": [[]]}, "no items"),
        ({"ranks": [1, 2]}, "table of lists by items"),
        ({"ranks": COLUMNS}, "got a dict"),
        ({"ranks": [[np.nan]]}, "ranks any item"),
        ({"scores": pl.DataFrame({"a": [1.0, np.inf]})}, "item 'a' in list 1 is infinite"),
        ({"ranks": pl.DataFrame({"a": [1], "who": ["x"]})}, "item 'who' of ranks, row 0"),
        ({"ranks": pd.DataFrame([[1, 2]], columns=["a", "a"])}, "repeated column"),
        ({"ranks": pd.DataFrame(COLUMNS), "items": list("cba")}, "differs from the column names"),
        ({"ranks": TABLE, "items": ["a"]}, "items has 1 names"),
        ({"ranks": TABLE, "items": list("aab")}, "items names 'a' more than once"),
        ({"orders": ["a", "b"]}, "list 0 of orders must be a sequence"),
        ({"orders": [{"a", "b"}]}, "got a set"),
        ({"orders": [[[["a"]]]]}, "not an item name"),
        ({"orders": [["a"], ["b", {"a", "b"}]]}, "list 1 of orders names 'b' more than once"),
        ({"orders": [["z"]], "items": ["a"]}, "'z', which is not in items"),
        ({"ranks": TABLE, "weights": [1, 2]}, "each of the 3 lists"),
        ({"ranks": TABLE, "weights": [1, -2, 1]}, "-2.0 for list 1"),
        ({"ranks": TABLE, "weights": [0, 0, 0]}, "all zero"),
        ({"ranks": TABLE, "method": "mc5"}, "method must be one of"),
        ({"ranks": TABLE, "teleport": 0}, "teleport"),
        ({"ranks": TABLE, "time_limit": -1}, "time_limit"),
        ({"ranks": TABLE, "allow_ties": "no"}, "allow_ties"),
    ],
)
def test_invalid_input_error_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        nc.aggregate_ranks(**arguments)
