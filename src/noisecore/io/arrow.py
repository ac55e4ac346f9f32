"""Arrow tables from Parquet files, for one file and for a directory."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from noisecore.io.labels import UNNAMED_INDEX
from noisecore.io.source import DeclaredRole

_MAX_NANOSECOND_TIMESTAMP_AS_US = 2**63 // 1000 - 1
_TEXT_NAME_TYPES = ("object", "str", "string")
_UNREADABLE_BY_POLARS = re.compile(r"decimal256|tz=[+-]|list_view")


def open_parquet(source: Any, int96_unit: str = "us") -> pq.ParquetFile:
    # In nanoseconds, the default, an INT96 date after 2262 overflows.
    return pq.ParquetFile(
        source,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit=int96_unit,
    )


def read_row_groups(
    source: Any, row_groups: range | None = None, columns: list[str] | None = None, **options: Any
) -> pa.Table:
    """Read with the stored types. INT96 columns have nanoseconds if their range allows it."""

    def read_columns(file: pq.ParquetFile, names: list[str] | None) -> pa.Table:
        if not row_groups:
            return file.read(names, **options)
        return file.read_row_groups(row_groups, names, **options)

    file = open_parquet(source)
    table = read_columns(file, columns)
    for name in set(_find_int96_columns(file)) & set(table.column_names):
        magnitude = pc.max(pc.abs(table[name].cast(pa.int64()))).as_py() or 0
        if magnitude < _MAX_NANOSECOND_TIMESTAMP_AS_US:
            exact = read_columns(open_parquet(source, "ns"), [name])
            table = table.set_column(table.schema.get_field_index(name), exact.field(0), exact[0])
    return table


def get_write_options(file: pq.ParquetFile, types: Iterable[pa.DataType] = ()) -> dict[str, Any]:
    """Return the arguments of ``write_table`` that repeat how ``file`` is stored.

    ``types`` are its column types, if they are already known.
    """
    has_rows = file.metadata.num_row_groups and file.metadata.num_columns
    codec = file.metadata.row_group(0).column(0).compression if has_rows else "SNAPPY"
    timestamp_count = sum(map(pa.types.is_timestamp, types or file.schema_arrow.types))
    has_only_int96 = timestamp_count > 0 and len(_find_int96_columns(file)) == timestamp_count
    return {
        "compression": codec if codec in ("GZIP", "BROTLI", "LZ4", "ZSTD") else "SNAPPY",
        "use_deprecated_int96_timestamps": has_only_int96,
        "write_page_checksum": True,
    }


def take_rows(table: pa.Table, rows: NDArray[np.integer]) -> pa.Table:
    """Like ``Table.take``, but for every type."""

    def take_values(column: pa.ChunkedArray) -> pa.ChunkedArray:
        try:
            return column.take(rows)
        except pa.ArrowNotImplementedError:
            # There is no kernel for string_view, so join the runs of consecutive rows.
            values = column.combine_chunks()
            starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
            runs = zip(rows[starts].tolist(), np.diff(starts, append=len(rows)), strict=True)
            slices = [values.slice(start, length) for start, length in runs]
            return pa.chunked_array([pa.concat_arrays([values[:0], *slices])])

    rows = rows.astype(np.int64)
    if len(rows) == table.num_rows and (rows == np.arange(len(rows))).all():
        return table
    return pa.Table.from_arrays(list(map(take_values, table.columns)), schema=table.schema)


def convert_to_frame(table: pa.Table) -> pl.DataFrame:
    """Convert to polars, with a near equivalent for each type that polars lacks."""
    types = table.schema.types
    unreadable = {str(dtype) for dtype in types if _UNREADABLE_BY_POLARS.search(str(dtype))}
    for position, dtype in enumerate(types if unreadable else ()):
        if pa.types.is_timestamp(dtype) and str(dtype) in unreadable:
            column = table[position].cast(pa.timestamp(dtype.unit, "UTC"))
        elif pa.types.is_decimal256(dtype):
            column = table[position].cast(pa.float64())
        elif str(dtype) in unreadable:
            column = pa.nulls(table.num_rows, pa.list_(pa.null()))
        else:
            continue
        table = table.set_column(position, table.field(position).name, column)
    frame = pl.from_arrow(table, rechunk=False)
    assert isinstance(frame, pl.DataFrame)
    # polars renames a column with an empty name.
    frame.columns = table.column_names
    return frame


def find_index_columns(schema: pa.Schema) -> list[str]:
    """Return the columns in which pandas or Dask has stored an index."""
    declared = _read_pandas_metadata(schema).get("index_columns", ())
    names = {name for name in declared if isinstance(name, str)}
    return [name for name in schema.names if name in names or UNNAMED_INDEX.fullmatch(name)]


def find_declared_roles(schema: pa.Schema) -> dict[str, DeclaredRole]:
    return dict.fromkeys(find_index_columns(schema), ("identifier", "it is a pandas index"))


def store_range_index(table: pa.Table, first_row: int = 0) -> pa.Table:
    """Store as a column a pandas RangeIndex that is more than the row's position.

    The metadata holds only the bounds of such an index, which are wrong for a subset of the rows.
    ``table`` starts at ``first_row`` of its file.
    """
    metadata = _read_pandas_metadata(table.schema)
    indexes = metadata.get("index_columns") or [None]
    if not isinstance(index := indexes[0], dict) or index.get("kind") != "range":
        return table
    name, values = index["name"], range(index["start"], index["stop"], index["step"])
    is_position = name is None and (values.start, values.step) == (0, 1)
    values = values[first_row : first_row + table.num_rows]
    if is_position or len(values) != table.num_rows:
        return table
    is_usable = isinstance(name, str) and name not in table.column_names
    field_name = name if is_usable else "__index_level_0__"
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    metadata["columns"].append({"name": name, "field_name": field_name} | types)
    metadata["index_columns"] = [field_name]
    table = table.append_column(field_name, [np.arange(values.start, values.stop, values.step)])
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(metadata)})


def append_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    """Append a column, and drop pandas' record that the names are, for example, integers."""
    metadata = _read_pandas_metadata(table.schema)
    levels = metadata.get("column_indexes") or []
    if len(levels) > 1 or any(level["numpy_type"] not in _TEXT_NAME_TYPES for level in levels):
        pandas_metadata = json.dumps(metadata | {"column_indexes": []})
        table = table.replace_schema_metadata(table.schema.metadata | {b"pandas": pandas_metadata})
    return table.append_column(name, values)


def concatenate_tables(tables: Sequence[pa.Table]) -> pa.Table | None:
    """Concatenate with Arrow's type promotion; return None if it has no common type."""
    try:
        pa.unify_schemas([table.schema for table in tables], promote_options="permissive")
    except pa.ArrowException:
        return None
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"the files' column types have no exact common type: {error}") from None


def _read_pandas_metadata(schema: pa.Schema) -> dict[str, Any]:
    metadata = schema.pandas_metadata
    return metadata if isinstance(metadata, dict) else {}


def _find_int96_columns(file: pq.ParquetFile) -> list[str]:
    if not any(map(pa.types.is_timestamp, file.schema_arrow.types)):
        return []
    columns = map(file.schema.column, range(file.metadata.num_columns))
    return [column.path for column in columns if column.physical_type == "INT96"]
