"""The paths for wide tables give the results of the paths for each column."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

import noisecore as nc
from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.type_inference import NumberFormat, infer_column_type, infer_column_types
from noisecore.io.writing import format_table
from noisecore.loading import row_keys
from noisecore.loading.features import convert_features, encode_features
from noisecore.table import encode_table

FIELD_KINDS = [
    ["1", "-20", "007", ""],
    ["0.5", "1e-3", "3", "NA"],
    ["AA", "AB", "NA", " BB", ""],
    ["true", "False", "?"],
    ["1", "12345678901234567890"],
    ["2", "3.25", "nan"],
    ['"a"', '"NA"', "x^", "e\u0301"],
    ["", "NA"],
]
IRREGULAR_FIELDS = ["1", '"a,b"', '"a\nb"', 'a"b', "1,2", '"a""b"']


def make_fields(rng, row_count, column_count):
    kinds = [FIELD_KINDS[index] for index in rng.integers(len(FIELD_KINDS), size=column_count)]
    return np.array([rng.choice(kind, row_count) for kind in kinds], dtype=object).T


def read_outcome(path):
    try:
        files = TableFiles([path], ReadOptions(header=True))
    except ValueError as error:
        return str(error)
    rows, names = np.arange(files.frame.height), ["x1", "x22"]
    frames = files.frame, files.get_raw_values(rows), files.get_raw_values(rows, names)
    return (
        [(frame.schema, frame.rows()) for frame in frames],
        files.notes,
        files.get_locations(rows),
    )


@pytest.mark.parametrize("seed", range(2 * len(IRREGULAR_FIELDS)))
def test_column_blocks_equal_one_parse(tmp_path, monkeypatch, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "table.csv"
    fields = make_fields(rng, 6, 23)
    fields[rng.integers(6), rng.integers(23)] = IRREGULAR_FIELDS[seed // 2]
    lines = [",".join(f"x{index}" for index in range(23)), *map(",".join, fields), ""]
    path.write_bytes(("\r\n" if seed % 2 else "\n").join(lines).encode())
    expected = read_outcome(path)
    for module in ("records", "column_blocks"):
        monkeypatch.setattr(f"noisecore.io.{module}.BLOCK_WIDTH", 5)
    assert read_outcome(path) == expected


def test_block_types_equal_column_types():
    fields = make_fields(np.random.default_rng(0), 3, 80)
    frame = pl.DataFrame(
        {f"x{i}": [field or None for field in column] for i, column in enumerate(fields.T)}
    ).cast(pl.String)
    expected = pl.DataFrame([infer_column_type(column, NumberFormat("."))[0] for column in frame])
    assert_frame_equal(infer_column_types(frame, list(frame), NumberFormat("."))[0], expected)


@pytest.mark.parametrize("level_count", [3, 500])
@pytest.mark.parametrize("kind", ["polars", "str", "object"])
def test_wide_text_equals_the_encoding_of_an_array(kind, level_count):
    texts = np.array([None, *(f"v{index}" for index in range(level_count))])
    values = np.random.default_rng(0).choice(texts, (200, 210))
    frame = pd.DataFrame(values, dtype=object if kind == "object" else "str").add_prefix("x")
    actual = encode_table(pl.from_pandas(frame) if kind == "polars" else frame)
    expected = encode_table(values)
    assert_array_equal(actual.codes, expected.codes, strict=True)
    assert list(map(list, actual.schema.categories)) == list(map(list, expected.schema.categories))


def test_wide_object_columns_may_hold_numbers():
    frame = pd.DataFrame([["a", 1, None], ["b", "2", "c"]], dtype=object)
    table = encode_table(frame)
    assert_array_equal(table.values, [[0, 1, np.nan], [1, 2, 0]])
    assert encode_table(frame, "all").schema.categories[1].tolist() == [1, "2"]


def make_mixed_frame():
    return pl.DataFrame(
        {
            "counter": [2, 0, 1],
            "count": [10, 9, None],
            "long": [10**17, 10**17 + 1, 3],
            "ratio": [0.1, np.nan, -0.0],
            "flag": [True, None, False],
            "word": ["b", " a", "1.5"],
            "empty": pl.Series([None] * 3, dtype=pl.String),
            "level": pl.Series(["z", "y", "z"], dtype=pl.Enum(["z", "y", "x"])),
            "class": [0, 1, 1],
        }
    )


def test_wide_categorical_features_equal_their_enums():
    frame = make_mixed_frame()
    actual = encode_features(frame, frame.columns)
    expected = encode_table(convert_features(frame, frame.columns))
    assert_array_equal(actual.codes, expected.codes)
    assert list(map(list, actual.schema.categories)) == list(map(list, expected.schema.categories))


def test_block_digests_equal_column_digests(tmp_path, monkeypatch):
    make_mixed_frame().write_parquet(path := tmp_path / "table.parquet")
    dataset = nc.load_dataset(path, keep="*")

    def format_keys():
        return list(map(row_keys.RowKeys(dataset, dataset.files.columns).format_key, range(3)))

    actual = format_keys()
    monkeypatch.setattr(row_keys, "_BLOCK_DTYPES", set())
    assert actual == format_keys()


def test_wide_parquet_output_keeps_the_schema(tmp_path):
    types = [pa.string(), pa.large_string(), pa.int8(), pa.float32(), pa.bool_(), pa.date32()]
    columns = [pa.array([1, None, 0], pa.int32()).cast(dtype) for dtype in types] * 170
    table = pa.table(columns, [f"x{i}" for i in range(len(columns))], metadata={"key": "value"})
    pq.write_table(table, path := tmp_path / "table.parquet")
    content = format_table(TableFiles([path], ReadOptions()), path, np.arange(2))
    assert pq.read_table(pa.BufferReader(content)).equals(table[:2], check_metadata=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_released_file_is_read_again_unless_it_has_changed(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr("noisecore.io.reading._MIN_RELEASED_BYTES", 0)
    content = "é,class\r\n1.50,a\r\n2,b\r\n".encode(encoding)
    (path := tmp_path / "table.csv").write_bytes(content)
    first, second = (nc.load_dataset(path).files for _ in range(2))
    assert format_table(first, path, np.arange(2)) == content
    os.utime(path, (0, 0))
    with pytest.raises(ValueError, match=r"table\.csv has changed since it was first read"):
        format_table(second, path, np.arange(2))
