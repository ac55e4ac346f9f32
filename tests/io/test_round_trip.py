"""Write a random typed table with another library, keep some rows, and compare every value."""

import csv
import io
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import noisecore as nc
from noisecore.io.writing import format_table

FLOATS = st.floats(-1e300, 1e300)
TEXTS = st.text("ab ,;\"'%?{}\\\n=é≥0", max_size=5).map("x{}x".format)
DAYS = st.dates(date(1901, 1, 1), date(9999, 12, 31))
ARROW_COLUMNS = [
    (pa.float64(), FLOATS),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.bool_(), st.booleans()),
    (pa.string(), TEXTS | st.sampled_from(["", "NA", " 1 "])),
    (pa.string_view(), TEXTS),
    (pa.dictionary(pa.int8(), pa.string(), ordered=True), TEXTS),
    (pa.decimal128(20, 3), st.integers(-(10**19), 10**19).map(lambda n: Decimal(n) / 1000)),
    (pa.timestamp("us", "Europe/Paris"), st.integers(0, 2**52)),
    (pa.date32(), DAYS),
    (pa.binary(), st.binary(max_size=4)),
    (pa.list_(pa.int8()), st.lists(st.integers(0, 9), max_size=2)),
]
CELLS = [
    FLOATS.map(lambda value: float(f"{value:.15g}")),
    TEXTS,
    st.booleans(),
    DAYS,
    st.times().map(lambda value: value.replace(microsecond=0)),
    st.integers(-99, 99).map(float) | st.sampled_from(["NA", "0,5", "007"]),
]
ROW_COUNT = 6
SETTINGS = settings(max_examples=30, deadline=None, derandomize=True)
kept_rows = st.sets(st.integers(0, ROW_COUNT - 1), min_size=1).map(sorted)


def draw_rows(data, strategies):
    """Return rows that end with a feature and a label, which is missing in one row."""
    columns = [
        data.draw(st.lists(values | st.none(), min_size=ROW_COUNT, max_size=ROW_COUNT))
        for values in strategies
    ]
    columns += [[0.5, 3.5, 1.5, 2.5, 0.25, 9.5], ["p", "q", None, "p", "q", "q"]]
    names = [*(f"c{i}" for i in range(len(strategies))), "x", "label"]
    return names, [list(row) for row in zip(*columns, strict=True)]


def clean_file(tmp_path_factory, suffix, content, rows):
    """Keep ``rows`` through the path that rewrites every value, as ``select`` does."""
    path = tmp_path_factory.getbasetemp() / f"round_trip{suffix}"
    path.write_bytes(content)
    dataset = nc.load_dataset(path, ignore="c*")
    assert dataset.unlabelled_rows.tolist() == [2]
    return format_table(dataset.files, Path(f"out{suffix}"), np.array(rows), dataset.files.columns)


@SETTINGS
@given(st.data(), st.lists(st.sampled_from(ARROW_COLUMNS), min_size=1, max_size=4), kept_rows)
def test_parquet(tmp_path_factory, data, columns, kept):
    names, rows = draw_rows(data, [values for _, values in columns])
    dtypes = [*(dtype for dtype, _ in columns), pa.float32(), pa.large_string()]
    arrays = map(pa.array, zip(*rows, strict=True), dtypes, strict=True)
    pq.write_table(pa.table(list(arrays), names), buffer := io.BytesIO(), row_group_size=4)
    table = pq.read_table(buffer)
    output = pq.read_table(
        io.BytesIO(clean_file(tmp_path_factory, ".parquet", buffer.getvalue(), kept))
    )
    assert output.schema.equals(table.schema, check_metadata=True)
    assert output.to_pylist() == [table.to_pylist()[row] for row in kept]


@SETTINGS
@given(st.data(), st.lists(st.sampled_from(CELLS), min_size=1, max_size=4), kept_rows)
def test_workbook(tmp_path_factory, data, strategies, kept):
    names, rows = draw_rows(data, strategies)
    options = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "in_memory": True}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate([names, *rows]):
            sheet.write_row(index, 0, row)
    content = clean_file(tmp_path_factory, ".xlsx", buffer.getvalue(), kept)
    output = CalamineWorkbook.from_filelike(io.BytesIO(content))
    cells = output.get_sheet_by_index(0, load_merged_cells=False).to_python(empty_as_none=True)
    assert repr(cells) == repr([names, *(rows[row] for row in kept)]).replace(", fold=1", "")


@SETTINGS
@given(
    st.data(),
    st.lists(st.sampled_from([FLOATS, TEXTS, DAYS, st.integers()]), min_size=1, max_size=4),
    kept_rows,
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_delimited(tmp_path_factory, data, strategies, kept, separator, codec):
    names, rows = draw_rows(data, strategies)
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([names, *rows])
    content = clean_file(tmp_path_factory, ".csv", text.getvalue().encode(codec), kept)
    expected = [["" if value is None else str(value) for value in rows[row]] for row in kept]
    output = csv.reader(io.StringIO(content.decode(codec), newline=""), delimiter=separator)
    assert list(output) == [names, *expected]


@SETTINGS
@given(st.data(), kept_rows)
def test_arff(tmp_path_factory, data, kept):
    moments = st.datetimes(datetime(1900, 1, 1)).map(lambda d: d.replace(microsecond=0, fold=0))
    names, rows = draw_rows(data, [FLOATS, TEXTS, moments])
    types = ["real", "string", "date 'yyyy-MM-dd HH:mm:ss'", "real", "{q,p}"]
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\012"})
    lines = ["@relation r", *map("@attribute {} {}".format, names, types, strict=True), "@data"]
    for row in rows:
        lines.append(", ".join("?" if v is None else f'"{str(v).translate(escapes)}"' for v in row))
    path = tmp_path_factory.getbasetemp() / "round_trip_output.arff"
    path.write_bytes(clean_file(tmp_path_factory, ".arff", "\n".join(lines).encode(), kept))
    assert nc.read_table(path, target="x").rows() == [tuple(rows[row]) for row in kept]
