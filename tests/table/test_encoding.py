import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import sampled_from
from numpy.testing import assert_array_equal
from scipy import sparse

from noisecore.table import encode_labels, encode_like, encode_table, encode_weights, take_rows

COLUMNS = {"a": [1.5, None, 3], "b": ["y", None, "x"], "c": [True, None, False], "d": [7, 2, 2]}
CONTAINERS = {
    "pandas": pd.DataFrame(COLUMNS),
    "nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas on Arrow": pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "category": pd.DataFrame(COLUMNS).astype({"b": "category"}),
    "polars": pl.DataFrame(COLUMNS),
    "polars categorical": pl.DataFrame(COLUMNS).cast({"b": pl.Categorical}),
    "Arrow": pa.table(COLUMNS),
    "objects": pd.DataFrame(COLUMNS).to_numpy(),
    "lists": list(zip(*COLUMNS.values(), strict=True)),
}


@pytest.mark.parametrize("X", CONTAINERS.values(), ids=CONTAINERS)
def test_all_containers_encode_identically(X):
    table = encode_table(X, [3])
    assert_array_equal(table.values, [[1.5, 1, 1, 1], [np.nan, np.nan, np.nan, 0], [3, 0, 0, 0]])
    assert table.schema.n_categories.tolist() == [0, 2, 0, 2]
    last_row = take_rows(X, np.array([2]))
    assert type(last_row) is type(X)
    assert_array_equal(encode_like(last_row, table.schema).values, table.values[2:])


def test_declared_categories_keep_their_order_and_unknown_ones_are_missing():
    for X in (
        pl.DataFrame({"a": pl.Series(["x", "z"], dtype=pl.Enum(["z", "y", "x"]))}),
        pd.DataFrame({"a": pd.Categorical(["x", "z"], ["z", "y", "x"])}),
    ):
        schema = encode_table(X).schema
        assert encode_like([["x"], ["new"], ["z"]], schema).codes.tolist() == [[2], [-1], [0]]


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=sampled_from([0, 1, 3, 7, np.nan]))
)
def test_small_integer_fast_path_matches_general_path(X):
    fast, general = encode_table(X, "all"), encode_table(X - 0.5, "all")
    assert_array_equal(fast.codes, general.codes)
    for actual, shifted in zip(fast.schema.categories, general.schema.categories, strict=True):
        assert_array_equal(actual, shifted + 0.5)


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table])
def test_long_text_columns(container):
    table = encode_table(container({"a": ["y", None, "x"] * 7000}))
    assert table.codes.ravel().tolist() == [1, -1, 0] * 7000
    assert table.schema.categories[0].tolist() == ["x", "y"]


def test_codes_do_not_overflow_int8():
    X = np.arange(600).reshape(300, 2)
    assert_array_equal(encode_table(X, "all").codes[:, 1], np.arange(300))
    assert encode_table([[1], [257]], "all").codes.tolist() == [[0], [1]]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize("values", [[7, 0, 7, 3], [1, 1], [5, -1, 5], [1023, 2], [1024, 2]])
def test_integer_labels_of_any_size_and_dtype(values, dtype):
    y = np.array(values).astype(dtype)
    labels = encode_labels(y, len(y), min_classes=1)
    np.testing.assert_array_equal(labels.classes, np.unique(y), strict=True)
    np.testing.assert_array_equal(labels.classes[labels.codes], y)


def test_bounds_of_a_long_table():
    X = np.random.default_rng(0).normal(size=(1001, 3))
    X[:, 1], X[-1, 2], X[5, 0] = np.nan, 99, np.nan
    assert_array_equal(encode_table(X).bounds, [np.fmin.reduce(X), np.fmax.reduce(X)])


@pytest.mark.parametrize("declared", [["d"], [3], [False, False, False, True]])
def test_categorical_features_accepts_names_indices_and_masks(declared):
    assert encode_table(CONTAINERS["pandas"], declared).schema.is_categorical.tolist() == [
        0,
        1,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("X", "declared", "message"),
    [
        (pd.DataFrame({"a": [0, np.inf]}), None, "'a' of X contains infinity in row 1"),
        ([[1], ["?"]], None, "column 0 of X, row 1"),
        (pd.DataFrame({"when": pd.to_datetime(["2020"])}), None, "'when' of X has type"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "repeated column names"),
        (np.empty((0, 2)), None, "no rows"),
        ([1, 2], None, "1D"),
        (sparse.csr_array((10**6, 10**6)), None, "the limit is 2 GiB"),
        ([[1]], ["a"], "names 'a'"),
        ([[1]], [4], "names 4"),
        ([[1]], [True, False], "2 entries for 1 columns"),
        ([[1]], "some", "categorical_features must be"),
    ],
)
def test_rejects_invalid_tables(X, declared, message):
    with pytest.raises(ValueError, match=message):
        encode_table(X, declared)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", None], "missing label .* row 1"),
        (pd.array([None, 1]), "missing label .* row 0"),
        ([1, 1], "only one class"),
        ([0.5, 1], "continuous"),
        ([np.inf, 1], "infinity in row 0"),
        ([0, 1, 0], "y has 3 rows, but X has 2"),
    ],
)
def test_rejects_invalid_labels(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y, 2)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(["b", "a", "b"]),
        pd.Series(["b", "a", "b"], dtype=object),
        pd.Series(pd.Categorical(["b", "a", "b"], ["c", "b", "a"])),
        pl.Series(["b", "a", "b"]),
        pl.Series(["b", "a", "b"], dtype=pl.Enum(["c", "b", "a"])),
        pa.chunked_array([["b"], ["a", "b"]]),
        pa.chunked_array([["b", "a", "b"]]).dictionary_encode(),
    ],
)
def test_classes_are_the_sorted_labels_that_occur(y):
    labels = encode_labels(y, 3)
    assert (labels.classes.tolist(), labels.codes.tolist()) == (["a", "b"], [1, 0, 1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "is negative in row 1"),
        ([0, 0], "is zero in every row"),
        ([1, np.nan], "is missing .* row 1"),
        ([1], "has 1 rows, but X has 2"),
    ],
)
def test_rejects_invalid_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight {message}"):
        encode_weights(weights, 2)
