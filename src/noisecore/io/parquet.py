"""Read one Parquet file. Its Arrow table is kept for the output, and polars gets a view of it."""

import io
import re
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from noisecore.io.arrow import (
    convert_to_frame,
    find_declared_roles,
    get_write_options,
    open_parquet,
    read_row_groups,
)
from noisecore.io.frames import replace_columns
from noisecore.io.header import check_column_names
from noisecore.io.limits import check_table_size
from noisecore.io.source import Rows, Source
from noisecore.parallel.memory import release_free_memory

_BYTES_PER_VALUE, _BYTES_PER_ROW = 8, 16
_SAMPLE_ROWS = 32
_MIN_WIDE_COLUMNS = 1000
# The first page header in Thrift's compact protocol: three 32-bit fields, then the optional CRC.
_FIRST_PAGE_CHECKSUM = re.compile(rb"PAR1(?:\x15[\x80-\xff]*[\x00-\x7f]){3}\x15")
_FIXED_WIDTH_TYPE_IDS = {
    pa.type_for_alias(alias).id
    for alias in ("bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "date32")
}
_SIMPLE_TYPE_IDS = {
    *_FIXED_WIDTH_TYPE_IDS,
    pa.string().id,
    pa.large_string().id,
    pa.string_view().id,
}
_SIZE_HINT = "pass its directory instead, which clean, rank and read_folder read in chunks"


class ParquetSource(Source):
    def __init__(self, data: bytes) -> None:
        self._data, file = data, open_parquet(pa.BufferReader(data))
        self._schema = schema = file.schema_arrow
        names, types = schema.names, schema.types
        type_ids = {dtype.id for dtype in types}
        if len(set(names)) < len(names):
            raise ValueError("the file has repeated column names")
        check_column_names(names)
        _check_size(file, type_ids)
        self._write_options = get_write_options(file, types)
        # polars reads many columns several times faster, but ignores checksums and rarer types.
        is_wide = len(names) >= _MIN_WIDE_COLUMNS and not _FIRST_PAGE_CHECKSUM.match(data)
        self._is_read_by_polars = is_wide and type_ids <= _SIMPLE_TYPE_IDS
        if self._is_read_by_polars:
            # Arrow's metadata takes 3 KB per column.
            del file, types
            release_free_memory()
            super().__init__(pl.read_parquet(data))
        else:
            super().__init__(convert_to_frame(self.table))
        self.declared_roles = find_declared_roles(schema)

    @cached_property
    def table(self) -> pa.Table:
        if self._is_read_by_polars and pl.Extension not in set(map(type, self.frame.dtypes)):
            return pa.Table.from_arrays(pa.table(self.frame).columns, schema=self._schema)
        return read_row_groups(pa.BufferReader(self._data))

    @property
    def write_options(self) -> dict[str, Any]:
        return self._write_options

    def release_content(self, read_content: Callable[[], bytes]) -> None:
        self._read_content = read_content
        vars(self).pop("_data", None)

    @cached_property
    def _data(self) -> bytes:
        return self._read_content()

    @cached_property
    def _text_columns(self) -> list[pl.Series]:
        """The columns with an extension type that has a text form, such as UUID."""
        return [
            text.alias(field.name)
            for field in self._schema
            if isinstance(field.type, pa.BaseExtensionType) or field.metadata
            if (text := self._format_extension(field)) is not None
        ]

    def get_typed_values(self, rows: Rows) -> pl.DataFrame:
        return replace_columns(self.frame, self._text_columns)[rows]

    def _format_extension(self, field: pa.Field) -> pl.Series | None:
        column = self.frame[field.name]
        if isinstance(field.type, pa.UuidType):
            pattern = "(.{8})(.{4})(.{4})(.{4})"
            return column.bin.encode("hex").str.replace(pattern, "${1}-${2}-${3}-${4}-")
        if not isinstance(column.dtype, pl.Extension):
            return None
        if column.dtype.ext_name() == "arrow.json":
            return column.ext.storage()
        if column.dtype.ext_name().startswith("pandas.") and find_spec("pandas"):
            # Converting an empty table makes pandas register its types, which the reader needs.
            self.table.slice(0, 0).to_pandas()
            values = open_parquet(pa.BufferReader(self._data)).read([field.name]).to_pandas()
            texts = pl.Series(list(map(str, values.reset_index()[field.name])))
            return texts.set(column.is_null(), None)
        return None


def read_parquet(data: bytes) -> Source:
    try:
        return ParquetSource(data)
    except pa.ArrowNotImplementedError:
        return _read_with_polars(data)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the Parquet file is damaged: {error}") from None


def _read_with_polars(data: bytes) -> Source:
    """Read a file with Int128, which only polars has."""
    lazy_frame = pl.scan_parquet(io.BytesIO(data))
    _check_shape(lazy_frame.select(pl.len()).collect().item(), len(lazy_frame.collect_schema()), 0)
    source = Source(lazy_frame.collect())
    check_column_names(source.frame.columns)
    source.metadata = pl.read_parquet_metadata(io.BytesIO(data))
    source.metadata.pop("ARROW:schema", None)
    return source


def _check_size(file: pq.ParquetFile, type_ids: set[int]) -> None:
    metadata = file.metadata
    row_groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    page_bytes = sum(group.total_byte_size for group in row_groups)
    _check_shape(metadata.num_rows, metadata.num_columns, page_bytes)
    if type_ids <= _FIXED_WIDTH_TYPE_IDS or metadata.num_columns >= _MIN_WIDE_COLUMNS:
        return
    # A list, or a dictionary of long strings, expands far beyond its pages.
    columns = [group.column(i) for group in row_groups for i in range(metadata.num_columns)]
    value_bytes = _BYTES_PER_VALUE * sum(column.num_values for column in columns)
    _check_shape(metadata.num_rows, metadata.num_columns, value_bytes)
    max_bytes = sum(
        column.num_values * column.total_uncompressed_size
        for column in columns
        if column.physical_type == "BYTE_ARRAY"
    )
    if max_bytes > 2**30:
        sample = next(file.iter_batches(_SAMPLE_ROWS))
        is_expanded = [not pa.types.is_dictionary(column.type) for column in sample]
        sample_bytes = sum(c.nbytes for c, flag in zip(sample, is_expanded, strict=True) if flag)
        text_bytes = sample_bytes * metadata.num_rows // sample.num_rows
        _check_shape(metadata.num_rows, metadata.num_columns, text_bytes)


def _check_shape(n_rows: int, n_columns: int, min_bytes: int) -> None:
    if not n_rows or not n_columns:
        raise ValueError("the table has no rows")
    byte_count = max(min_bytes, n_rows * (_BYTES_PER_VALUE * n_columns + _BYTES_PER_ROW))
    check_table_size(byte_count, f"{n_rows:,} rows of {n_columns:,} columns", _SIZE_HINT)
