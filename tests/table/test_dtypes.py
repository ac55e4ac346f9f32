"""Frames whose dtypes NumPy, narwhals or their own library cannot handle as they are."""

import sys
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import noisecore as nc
from noisecore.table import encode_labels, encode_like, encode_table, take_rows

NUMBERS = [1, None, 0, 1]
DURATIONS = [None if n is None else timedelta(seconds=n) for n in NUMBERS]
DECIMALS = [None if n is None else Decimal(n) for n in NUMBERS]
VIEWS = pa.array(["b", None, "a", "b"], pa.string_view())
DICTIONARY = pa.DictionaryArray.from_arrays(NUMBERS, ["z", "a", "unused"])
ARROW_COLUMNS = {
    "view": VIEWS,
    "dictionary": DICTIONARY,
    "duration": DURATIONS,
    "decimal": DECIMALS,
}
OTHER = [5, 6, 7, 8]


def make_frames():
    for name, column in ARROW_COLUMNS.items():
        yield f"arrow {name}", (table := pa.table({"a": column, "b": OTHER}))
        yield f"pandas arrow {name}", table.to_pandas(types_mapper=pd.ArrowDtype)
    for name, column in {
        "big-endian": np.array(NUMBERS, float).astype(">f8"),
        "duration": DURATIONS,
        "decimal": DECIMALS,
        "period": pd.PeriodIndex(["1970-02", None, "1970-01", "1970-02"], freq="M"),
    }.items():
        yield (
            f"pandas {name}",
            pd.DataFrame({"a": column, "b": np.array(OTHER, ">i4")}, [3, 3, 1, 0]),
        )
    for dtype in pl.Int128, pl.UInt64, pl.Boolean, pl.Decimal(9, 2):
        yield f"polars {dtype}", pl.DataFrame({"a": pl.Series(NUMBERS).cast(dtype), "b": OTHER})
    yield "polars duration", pl.DataFrame({"a": DURATIONS, "b": OTHER})


FRAMES = dict(make_frames())


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_values_are_read_and_rows_keep_their_dtypes(frame):
    table, rows = encode_table(frame), np.array([2, 0, 1])
    assert_array_equal(table.values.T, np.array([NUMBERS, OTHER], float))
    subset = take_rows(frame, rows)
    assert_array_equal(encode_like(subset, table.schema).values, table.values[rows])
    if isinstance(frame, pd.DataFrame):
        assert subset.dtypes.equals(frame.dtypes)
        assert subset.index.equals(frame.index[rows])
    else:
        assert subset.schema == frame.schema
    assert nc.ReliefF(1).fit_transform(frame, [0, 1, 0, 1]).shape == (4, 1)


def test_arrow_dictionary_keeps_its_order_and_unused_levels():
    chunks = pa.chunked_array([DICTIONARY, pa.DictionaryArray.from_arrays([1], ["a", "new"])])
    table = encode_table(pa.table({"a": chunks}))
    assert table.schema.categories[0].tolist() == ["z", "a", "unused", "new"]
    assert table.codes[:, 0].tolist() == [1, -1, 0, 1, 3]


@pytest.mark.parametrize(
    "y", [pa.chunked_array([VIEWS[2:]]), pl.Series([2**100, 2**100 + 1], dtype=pl.Int128)]
)
def test_labels_of_these_dtypes(y):
    assert encode_labels(y, 2).codes.tolist() == [0, 1]


def test_lazy_frame_error_says_to_collect():
    frame = pl.LazyFrame({"a": [1, 2]})
    with pytest.raises(ValueError, match=r"X\.collect\(\)"):
        nc.ReliefF().fit(frame, [0, 1])
    with pytest.raises(ValueError, match=r"ranks\.collect\(\)"):
        nc.aggregate_ranks(ranks=frame)


def test_wide_text_equals_the_encoding_of_each_column():
    texts = np.random.default_rng(0).choice(np.array(["AA", "AB", "BB", None]), (4, 50))
    frame = pl.DataFrame({f"c{i}": pl.Series(list(c), dtype=str) for i, c in enumerate(texts.T)})
    actual = encode_table(frame)
    for position, column in enumerate(frame):
        expected = encode_table(column.to_frame())
        assert_array_equal(actual.codes[:, position], expected.codes[:, 0])
        assert_array_equal(actual.schema.categories[position], expected.schema.categories[0])


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_python_call_count_is_independent_of_the_width(make_frame):
    def count_calls(width):
        frame, events = make_frame(np.full((3, width), 0.5)), []
        sys.setprofile(lambda _, event, __: events.append(event))
        try:
            encode_table(frame)
        finally:
            sys.setprofile(None)
        return events.count("call")

    assert count_calls(10) + 50 > count_calls(5000)
