import io
import uuid
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import noisecore as nc
from noisecore.io.writing import Revision, format_table

BASE_COLUMNS = {"x": [0.5, 1.5, 0.25, 4.0], "label": ["a", "b", "b", "a"]}
KEPT_ROWS = np.array([0, 2, 3])
RARE_COLUMNS = {
    "uuid": pa.array([uuid.UUID(int=i).bytes for i in range(4)], pa.uuid()),
    "json": pa.array(["{}", "[1]", None, "{}"], pa.json_()),
    "view": pa.array(["p", "q", None, "p"], pa.string_view()),
    "views": pa.array([["p"], [], None, ["q"]], pa.list_(pa.string_view())),
    "duration": pa.array([timedelta(seconds=i) for i in (1, 2, 3, 5)]),
    "offset": pa.array([1, 2, 3, 4], pa.timestamp("ms", "+05:30")),
    "decimal": pa.array(map(Decimal, "1234"), pa.decimal256(50, 2)),
    "unsigned": pa.array([2**64 - 1, None, 1, 2], pa.uint64()),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def rewrite(paths, output, **options):
    dataset = nc.load_dataset(paths)
    return io.BytesIO(format_table(dataset.files, output, KEPT_ROWS, **options))


@pytest.mark.parametrize("name", RARE_COLUMNS)
def test_keeps_values_schema_and_metadata(path, name):
    table = pa.table({name: RARE_COLUMNS[name], **BASE_COLUMNS}, metadata={"origin": "lab"})
    pq.write_table(table, path)
    output = pq.read_table(rewrite(path, path))
    assert output.schema.equals(pq.read_schema(path), check_metadata=True)
    assert output.to_pylist() == [table.to_pylist()[row] for row in KEPT_ROWS]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([3, 0, 1, 2]),
        pd.Index(["p", "q", "r", "p"], name="class"),
        pd.RangeIndex(10, 18, 2),
        pd.MultiIndex.from_arrays([[1, 0, 0, 1], [0.5, 0.1, 0.2, 0.3]]),
    ],
)
def test_pandas_index_is_no_feature_and_is_kept(path, index):
    frame = pd.DataFrame(BASE_COLUMNS, index).rename(columns={"label": "outcome"})
    frame.insert(0, "size", pd.Categorical(list("slsl"), list("sml"), ordered=True))
    frame.insert(0, "big", pd.array([2**62 + 1, None, 1, 2], "Int64"))
    frame.insert(0, "month", pd.period_range("2020-01", periods=4, freq="M"))
    frame.to_parquet(path)
    dataset = nc.load_dataset(path)
    assert (dataset.target, dataset.X.columns) == ("outcome", ["big", "size", "x"])
    assert "__index_level_0__" not in nc.read_table(path).columns
    pd.testing.assert_frame_equal(pd.read_parquet(rewrite(path, path)), frame.iloc[KEPT_ROWS])
    assert pl.read_csv(rewrite(path, path.with_suffix(".csv")))["month"][1] == "2020-03"
    revised = rewrite(path, path, revision=Revision({"outcome": np.zeros(3, int)}, np.ones(3)))
    expected = frame.iloc[KEPT_ROWS].assign(outcome="a", weight=1.0)
    pd.testing.assert_frame_equal(pd.read_parquet(revised), expected)


@pytest.mark.parametrize(
    ("unit", "values"), [("us", [datetime(9999, 12, 31)] * 4), ("ns", [10**18 + 1] * 4)]
)
def test_int96_keeps_its_range_and_precision(path, unit, values):
    table = pa.table({"until": pa.array(values, pa.timestamp(unit)), **BASE_COLUMNS})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    output = pq.ParquetFile(rewrite(path, path), coerce_int96_timestamp_unit=unit)
    assert output.schema.column(0).physical_type == "INT96"
    assert output.read().equals(table.take(KEPT_ROWS))


def test_int128_is_carried(path):
    frame = pl.DataFrame({"n": pl.Series([2**100, 1, 2, 3], dtype=pl.Int128), **BASE_COLUMNS})
    frame.write_parquet(path, metadata={"origin": "lab"})
    assert pl.read_parquet(rewrite(path, path)).equals(frame[KEPT_ROWS])
    assert pl.read_parquet_metadata(rewrite(path, path))["origin"] == "lab"


def test_uuid_json_and_durations_have_a_text_form(path):
    columns = {name: RARE_COLUMNS[name] for name in ("uuid", "json", "duration")}
    pq.write_table(pa.table(columns | BASE_COLUMNS), path)
    row = pl.read_csv(rewrite(path, path.with_suffix(".csv"))).row(2)
    assert row[:3] == (str(uuid.UUID(int=3)), "{}", "PT5S")


def test_files_are_combined_by_type_promotion(tmp_path):
    paths, prices = [tmp_path / "a.parquet", tmp_path / "b.parquet"], [Decimal("0.25")] * 4
    for path, precision in zip(paths, (10, 12), strict=True):
        column = pa.array(prices, pa.decimal128(precision, 2))
        pq.write_table(pa.table({"price": column, **BASE_COLUMNS}), path)
    assert nc.read_table(paths)["price"].to_list() == prices * 2
    assert pq.read_table(rewrite(paths, paths[0]))["price"].to_pylist() == prices[:3]
    for path, values in zip(paths, ([2**60 + 1] * 4, [0.5] * 4), strict=True):
        pq.write_table(pa.table({"n": values, **BASE_COLUMNS}), path)
    with pytest.raises(ValueError, match="no exact common type"):
        rewrite(paths, paths[0])


def test_index_of_only_some_files_is_dropped(tmp_path):
    paths, frame = [tmp_path / "a.parquet", tmp_path / "b.parquet"], pd.DataFrame(BASE_COLUMNS)
    frame.iloc[[2, 0, 3, 1]].to_parquet(paths[0])
    frame.to_parquet(paths[1])
    assert pd.read_parquet(rewrite(paths, paths[0]))["x"].tolist() == [0.25, 4.0, 1.5]


@pytest.mark.parametrize("column_count", [1, 1000])
def test_rejects_a_page_with_a_wrong_checksum(path, column_count):
    table = pa.table({f"x{i}": [1.5] for i in range(column_count)})
    pq.write_table(table, path, compression="none", write_page_checksum=True)
    assert nc.read_table(path).row(0) == (1.5,) * column_count
    path.write_bytes(path.read_bytes().replace(np.float64(1.5).tobytes(), bytes(8), 1))
    with pytest.raises(ValueError, match="checksum"):
        nc.read_table(path)


def test_size_is_checked_from_the_metadata(path, monkeypatch):
    monkeypatch.setattr("noisecore.io.limits.MAX_FILE_BYTES", 2**22)
    long_strings = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int8), ["a" * 2**16])
    for column in np.zeros(200_000), [np.zeros(1000)] * 1000, long_strings:
        pq.write_table(pa.table({"x": column}), path, store_schema=False)
        with pytest.raises(ValueError, match=r"above the limit.*directory"):
            nc.read_table(path)


def test_added_column_is_readable_beside_integer_names(path):
    pd.DataFrame(BASE_COLUMNS).set_axis([0, 1], axis=1).to_parquet(path)
    output = pd.read_parquet(rewrite(path, path, revision=Revision(weights=np.ones(3))))
    assert output.columns.tolist() == ["0", "1", "weight"]
