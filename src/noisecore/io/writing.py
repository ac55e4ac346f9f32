"""Serialize selected rows and columns of a table, with their values unchanged."""

import gzip
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from noisecore.io.arff import ArffSource
from noisecore.io.arff_writing import format_arff
from noisecore.io.delimited import DelimitedSource
from noisecore.io.delimited_writing import (
    TEXT_TYPES,
    escape_formulas,
    force_quotes,
    format_delimited,
    is_formula,
    is_missing_token,
)
from noisecore.io.dialect import Dialect
from noisecore.io.frames import match_text_values, replace_columns
from noisecore.io.reading import TableFiles
from noisecore.io.source import Rows, TextSource, get_columns_of_type
from noisecore.io.streams import is_output_stream
from noisecore.io.text import TextEncoding
from noisecore.io.workbook import WorkbookSource, check_sheet_size
from noisecore.io.workbook_writing import format_workbook
lazy from noisecore.io.arrow import append_column, find_index_columns, store_range_index, take_rows

_FORMATS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".arff": "arff",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


@dataclass(frozen=True, eq=False)
class Revision:
    """Changes applied to a table on output. Each array has one entry per output row.

    The rows must be ascending, and may repeat.
    """

    source_rows: dict[str, Rows] = field(default_factory=dict)
    """Maps a column name to the index of the row from which each row copies its value."""
    weights: NDArray[np.float64] | None = None
    """Replacement row weights in ARFF; an additional last column in any other format."""


def choose_format(files: TableFiles, path: Path) -> str:
    """Return the input's format, unless the extension of ``path`` specifies another."""
    suffix, input_format = _get_suffix(path), files.sources[0].format
    is_same_suffix = suffix == _get_suffix(files.paths[0])
    output_format = input_format if is_same_suffix else _FORMATS.get(suffix, input_format)
    if output_format == "xlsx":
        if suffix != ".xlsx" and not is_output_stream(path):
            raise ValueError(f"cannot write {path}: a workbook requires the extension .xlsx")
        check_sheet_size(*files.frame.shape)
    if output_format == "parquet":
        _ = files.arrow_table  # Raises if combining the files would change a value.
    elif not all(map(_is_flat, files.frame.dtypes)):
        for name, dtype in files.get_typed_values(np.arange(0)).schema.items():
            if not _is_flat(dtype):
                raise ValueError(f"cannot write {path}: only Parquet supports column {name!r}")
    return output_format


def format_table(
    files: TableFiles,
    path: Path,
    rows: Rows,
    columns: Sequence[str] | None = None,
    *,
    annotations: pl.DataFrame | None = None,
    revision: Revision | None = None,
) -> bytes:
    """Return the file content for ``path``: ``rows`` of ``columns`` (default: all).

    ``annotations`` are extra columns for human review. With them, the output follows the order of
    ``rows`` rather than the table's, and text is escaped against spreadsheet formula evaluation.
    """
    content = _TableFormatter(files, path, rows, columns, annotations, revision).format_content()
    is_compressed = path.suffix.lower() == ".gz"
    return gzip.compress(content, compresslevel=4, mtime=0) if is_compressed else content


class _TableFormatter:
    def __init__(
        self,
        files: TableFiles,
        path: Path,
        rows: Rows,
        columns: Sequence[str] | None,
        annotations: pl.DataFrame | None,
        revision: Revision | None,
    ) -> None:
        self.files, self.path, self.first_source = files, path, files.sources[0]
        self.rows = np.asarray(rows, np.intp)
        self.rows = np.sort(self.rows, stable=True) if annotations is None else self.rows
        self.format = choose_format(files, path)
        self.is_annotated = annotations is not None
        self.is_unmodified = columns is None and annotations is None and revision is None
        revision = revision or Revision()
        self.source_rows, self.weights = revision.source_rows, revision.weights
        self.columns = list(columns or files.frame.columns)
        added = [] if annotations is None else annotations.get_columns()
        if self.weights is not None and self.format != "arff":
            added.insert(0, pl.Series("weight", self.weights))
        self.added_columns = _rename_conflicting_columns(added, files.frame.columns)
        self.header = [self.first_source.header[name] for name in self.columns]
        has_names = any(self.header) or self.is_annotated
        self.header += [column.name if has_names else "" for column in self.added_columns]
        self.has_uniform_layout = all(
            type(source) is type(self.first_source) and source.layout == self.first_source.layout
            for source in files.sources
        )

    def format_content(self) -> bytes:
        if self.format == "delimited":
            return self._format_as_delimited()
        if self.format == "arff":
            return self._format_as_arff()
        if self.format == "xlsx":
            sheet = getattr(self.first_source, "sheet", None)
            return format_workbook(self._get_cells(), self.header, sheet)
        buffer = io.BytesIO()
        if (table := self.files.arrow_table) is None:
            frame = self._build_frame(self.files.get_typed_values)
            frame.write_parquet(buffer, metadata=self.first_source.metadata)
        else:
            pq.write_table(self._build_table(table), buffer, **self.first_source.write_options)
        return buffer.getvalue()

    def _format_as_delimited(self) -> bytes:
        first_source, suffix = self.first_source, _get_suffix(self.path)
        dialect, line_end, decimal = Dialect(_SEPARATORS.get(suffix, ","), '"'), "\n", None
        if isinstance(first_source, DelimitedSource):
            line_end, decimal = first_source.text.encoding.line_end, first_source.decimal
            is_same_suffix = suffix == _get_suffix(self.files.paths[0]) or suffix not in _SEPARATORS
            if is_same_suffix or dialect.separator == first_source.dialect.separator:
                dialect = first_source.dialect
            if self.is_unmodified and self.has_uniform_layout and dialect == first_source.dialect:
                return self._copy_row_bytes(first_source)
            if not dialect.quote and (self.is_annotated or not self.has_uniform_layout):
                dialect = replace(dialect, quote='"')
        frame, header = self._get_text_values(), self.header
        if self.is_annotated:
            texts = get_columns_of_type(frame, *TEXT_TYPES)
            formula_columns = compress(texts, match_text_values(texts, is_formula).any(axis=1))
            frame = replace_columns(frame, list(map(escape_formulas, formula_columns)))
            header = escape_formulas(pl.Series(header)).to_list()
        if dialect.quote:
            frame = replace_columns(frame, list(self._quote_literal_tokens(frame)))
        content = format_delimited(frame, header, dialect, line_end, decimal)
        return self._encode_text(content) if isinstance(first_source, DelimitedSource) else content

    def _quote_literal_tokens(self, frame: pl.DataFrame) -> Iterator[pl.Series]:
        """Quote a value such as "NA", which would otherwise be read as missing."""
        typed = self.files.frame
        texts = get_columns_of_type(frame[:, self.columns], *TEXT_TYPES)
        token_masks = match_text_values(texts, is_missing_token)
        for position in np.flatnonzero(token_masks.any(axis=1)).tolist():
            column, rows = texts[position], np.flatnonzero(token_masks[position])
            is_value = typed[column.name].is_not_null().to_numpy()
            token_masks[position, rows] = is_value[self._get_source_rows(column.name)[rows]]
            if token_masks[position].any():
                yield force_quotes(column, pl.Series(token_masks[position]))

    def _format_as_arff(self) -> bytes:
        first_source, weights = self.first_source, self.weights
        if weights is None and (file_weights := self.files.weights) is not None:
            weights = file_weights[self.rows]
        if not (isinstance(first_source, ArffSource) and self.has_uniform_layout):
            frame = _format_durations(self._build_frame(self.files.get_typed_values))
            return format_arff(frame, "@relation table", {}, None, weights)
        if self.is_unmodified:
            return self._copy_row_bytes(first_source)
        declarations = {name: first_source.attributes[name].declaration for name in self.columns}
        content = format_arff(
            self._get_text_values(),
            first_source.arff_header.relation,
            declarations,
            first_source.declared_target,
            weights,
        )
        return self._encode_text(content)

    def _copy_row_bytes(self, first_source: TextSource) -> bytes:
        rows_by_file = self.files.split_rows_by_file(self.rows)
        views = first_source.get_preamble()
        for source, local_rows in rows_by_file:
            assert isinstance(source, TextSource)
            views += source.get_row_bytes(local_rows)
        return self._encode_text(b"".join(views))

    def _encode_text(self, utf8: bytes) -> bytes:
        """Encode like the first file, or as UTF-8 with a BOM if that codec fails."""
        if isinstance(self.first_source, TextSource):
            with suppress(UnicodeEncodeError):
                return self.first_source.text.encoding.encode(utf8)
        return TextEncoding(has_bom=True).encode(utf8)

    def _get_source_rows(self, name: str) -> Rows:
        return self.source_rows.get(name, self.rows)

    def _get_text_values(self) -> pl.DataFrame:
        files = self.files
        read_raw_rows = partial(files.get_raw_values, names=[*self.columns, *self.source_rows])
        read_rows = read_raw_rows if self.has_uniform_layout else files.get_typed_values
        return _format_durations(self._build_frame(read_rows))

    def _get_cells(self) -> Iterator[Sequence[Any]]:
        """Yield the values of each column. A missing value keeps its token, such as ``?``."""
        if all(isinstance(source, WorkbookSource) for source in self.files.sources):
            for name in self.columns:
                cells = self.files.get_cells(name)
                yield [cells[row] for row in self._get_source_rows(name).tolist()]
            yield from (column.to_list() for column in self.added_columns)
            return
        typed = self._build_frame(self.files.get_typed_values)
        for column, raw_column in zip(typed, self._get_text_values(), strict=True):
            pairs = zip(column.to_list(), raw_column.to_list(), strict=True)
            yield [raw_value if value is None else value for value, raw_value in pairs]

    def _build_frame(self, read_sorted_rows: Callable[[Rows], pl.DataFrame]) -> pl.DataFrame:
        def read_rows(rows: Rows) -> pl.DataFrame:
            if (np.diff(rows) > 0).all():
                return read_sorted_rows(rows)
            distinct_rows, order = np.unique(rows, return_inverse=True)
            return read_sorted_rows(distinct_rows)[order]

        revised = [read_rows(rows)[name] for name, rows in self.source_rows.items()]
        frame = replace_columns(read_rows(self.rows), revised)
        return frame[:, self.columns].hstack(self.added_columns)

    def _build_table(self, table: pa.Table) -> pa.Table:
        """The counterpart of ``_build_frame`` that keeps the Arrow schema and metadata."""
        if not np.array_equal(self.rows, np.arange(table.num_rows)):
            table = store_range_index(table)
        kept_names = {*self.columns, *find_index_columns(table.schema)}
        table = table.select([name for name in table.column_names if name in kept_names])
        output = take_rows(table, self.rows)
        for name, rows in self.source_rows.items():
            position = table.schema.get_field_index(name)
            values = take_rows(table.select([position]), rows)[0]
            output = output.set_column(position, table.field(position), values)
        for column in self.added_columns:
            output = append_column(output, column.name, column.to_arrow())
        return output


def _rename_conflicting_columns(columns: list[pl.Series], names: list[str]) -> list[pl.Series]:
    def make_unique_name(name: str) -> str:
        return make_unique_name(f"noise_{name}") if name in names else name

    return [column.alias(make_unique_name(column.name)) for column in columns]


def _format_durations(frame: pl.DataFrame) -> pl.DataFrame:
    durations = get_columns_of_type(frame, pl.Duration)
    return replace_columns(frame, [column.dt.to_string("iso") for column in durations])


def _is_flat(dtype: pl.DataType) -> bool:
    return not dtype.is_nested() and not isinstance(dtype, pl.Binary | pl.Object | pl.Extension)


def _get_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
