"""Read workbooks, through the ``excel`` extra. A cell keeps its type unless it is text."""

import io
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from importlib import import_module
from types import ModuleType, NoneType
from typing import Any

import numpy as np
import polars as pl

from noisecore.io.header import HEAD_ROWS, HeadRow, Layout, find_layout, normalize_column_names
from noisecore.io.options import ReadOptions
from noisecore.io.source import Rows, Source
from noisecore.io.type_inference import (
    NumberFormat,
    detect_decimal,
    infer_column_type,
    infer_column_types,
    is_missing_number,
    restore_raw_text,
)
from noisecore.io.workbook_archive import find_oversized_sheets, format_cell_name

type Grid = list[list[Any]]

_DTYPES: dict[frozenset[type], Any] = {
    frozenset(): pl.String,
    frozenset([str]): pl.String,
    frozenset([bool]): pl.Boolean,
    frozenset([int]): pl.Float64,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
    frozenset([date]): pl.Date,
    frozenset([datetime]): pl.Datetime("us"),
    frozenset([date, datetime]): pl.Datetime("us"),
    frozenset([time]): pl.Time,
    frozenset([timedelta]): pl.Duration("us"),
}
_SAMPLE_SIZE = 1000
_MAX_ROWS, _MAX_COLUMNS = 2**20 - 1, 2**14


class WorkbookSource(Source):
    format = "xlsx"

    def __init__(self, data: bytes, options: ReadOptions) -> None:
        calamine = import_excel_module("python_calamine")
        errors = find_oversized_sheets(data) if data.startswith(b"PK") else {}
        try:
            workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
            self.sheet, grid = _select_sheet(workbook, options.sheet, errors)
        except calamine.CalamineError as error:
            raise ValueError(f"the file is not a readable workbook: {error}") from None
        self._error_type = calamine.CellError
        self._first_column = _trim_leading_columns(grid)
        layout, self._rows = _find_data_rows(grid, options)
        header = layout.header_row.fields if layout.header_row else [""] * len(grid[0])
        columns = zip(*map(grid.__getitem__, self._rows.tolist()), strict=True)
        self._mixed_cells: dict[str, Sequence[Any]] = {}
        """The cells of the columns with more than one type."""
        names = normalize_column_names(header)
        self._stored = pl.DataFrame(list(map(self._store_column, names, columns, strict=True)))
        """Each column in the type of its cells; a mixed one as text."""
        super().__init__(self._stored, header)
        self._parse_text_cells(options)
        self.apply_layout(layout)
        if len(workbook.sheet_names) > 1 and options.sheet is None:
            self.notes.append(f"read sheet {self.sheet!r} of {len(workbook.sheet_names)}")

    def get_location(self, row: int) -> str:
        return f"row {self._rows[row] + 1}"

    def get_raw_values(self, rows: Rows) -> pl.DataFrame:
        return self._stored[rows]

    def get_typed_values(self, rows: Rows) -> pl.DataFrame:
        """Text stays text, except in a column of another type with missing tokens."""
        columns = []
        for stored, parsed in zip(self._stored, self.frame, strict=True):
            has_tokens = parsed.dtype != pl.String and parsed.null_count() > stored.null_count()
            if stored.name in self._mixed_cells:
                stored = stored if parsed.dtype == pl.String else parsed
            elif has_tokens:
                stored = restore_raw_text(parsed.to_frame(), stored.to_frame()).to_series()
            columns.append(stored)
        return pl.DataFrame(columns)[rows]

    def get_cells(self, name: str) -> Sequence[Any]:
        """Return the cells of a column as they are in the sheet."""
        return self._mixed_cells.get(name) or self._stored[name].to_list()

    def _store_column(self, name: str, cells: Sequence[Any]) -> pl.Series:
        if (column := _convert_cells(name, cells)) is not None:
            return column
        self._mixed_cells[name] = cells
        return pl.Series(name, [None if c is None else _format_cell(c) for c in cells], pl.String)

    def _parse_text_cells(self, options: ReadOptions) -> None:
        """Apply the rules of delimited text to the text cells."""
        texts = {
            column.name: column
            if column.name not in self._mixed_cells
            else _select_cells(column.name, self._mixed_cells[column.name], (str,), pl.String)
            for column in self._stored
            if column.dtype == pl.String
        }
        sample = [text.drop_nulls().head(_SAMPLE_SIZE) for text in texts.values()]
        decimal = options.decimal or detect_decimal(sample, default_to_point=True)
        number_format = NumberFormat(decimal, options.decimal is not None, options.missing_words)
        text_columns = [text for name, text in texts.items() if name not in self._mixed_cells]
        self.frame, self.parse_issues = infer_column_types(self.frame, text_columns, number_format)
        self.frame = self.frame.with_columns(
            self._parse_mixed_column(texts[name], number_format) for name in self._mixed_cells
        )
        if options.keeps_missing_tokens:
            self.frame = self.frame.with_columns(
                self.frame[name].fill_null(text.str.strip_chars().replace("", None))
                for name, text in texts.items()
                if self.frame[name].dtype == pl.String
            )

    def _parse_mixed_column(self, text: pl.Series, number_format: NumberFormat) -> pl.Series:
        name, cells = text.name, self._mixed_cells[text.name]
        error_rows = [row for row, cell in enumerate(cells) if type(cell) is self._error_type]
        if error_rows:
            column_index = self._first_column + self._stored.get_column_index(name)
            self.notes.append(
                f"column {name!r} has {len(error_rows):,} error cell(s), read as missing (the "
                f"first is {format_cell_name(self._rows[error_rows[0]], column_index)}, "
                f"{cells[error_rows[0]].value})"
            )
        cell_types = set(map(type, cells)) - {str, NoneType, self._error_type}
        if cell_types and is_missing_number(text, number_format.missing_words).all():
            column = _convert_cells(name, [c if type(c) in cell_types else None for c in cells])
            if column is not None:
                return column
        numbers = _select_cells(name, cells, (int, float), pl.Float64)
        raw_values = self._stored[name].clone().scatter(error_rows, None)
        column, issue = infer_column_type(
            raw_values, number_format, numbers if numbers.count() else None
        )
        if issue:
            self.parse_issues[name] = issue
        return _downcast_column(column)


def import_excel_module(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise ValueError(
            "workbooks require the excel extra: pip install 'noisecore[excel]'"
        ) from None


def check_sheet_size(n_rows: int, n_columns: int) -> None:
    import_excel_module("xlsxwriter")
    if n_rows > _MAX_ROWS or n_columns > _MAX_COLUMNS:
        raise ValueError(
            f"a sheet is limited to {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns; "
            "write CSV or Parquet"
        )


def _select_sheet(
    workbook: Any, sheet_name: str | None, errors: dict[str, ValueError]
) -> tuple[str, Grid]:
    """Return ``sheet_name``, or the first visible sheet with a tenth of the largest's cells."""
    if sheet_name is not None and sheet_name not in workbook.sheet_names:
        raise ValueError(
            f"no sheet {sheet_name!r}; expected one of {', '.join(map(repr, workbook.sheet_names))}"
        )
    calamine = import_excel_module("python_calamine")
    sheets = [s for s in workbook.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    visible = [sheet for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in visible or sheets] if sheet_name is None else [sheet_name]
    for name in filter(errors.__contains__, names):
        raise errors[name]
    candidates: list[tuple[int, str, Grid]] = []
    for name in names:
        grid = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True, empty_as_none=True
        )
        size = sum(len(row) - row.count(None) for row in grid) if len(names) > 1 else len(grid)
        candidates = [item for item in candidates if 10 * item[0] >= size]
        # A sheet that is no larger than an earlier one is never selected.
        if size > (candidates[-1][0] if candidates else 0):
            candidates.append((size, name, grid))
    if not candidates:
        raise ValueError(f"sheet {names[0]!r} is empty" if names else "the workbook has no sheet")
    return candidates[0][1:]


def _trim_leading_columns(grid: Grid) -> int:
    """Remove the empty columns before the table, and return their number."""
    is_empty = (all(row[column] is None for row in grid) for column in range(len(grid[0])))
    count = next((column for column, flag in enumerate(is_empty) if not flag), 0)
    for row in grid if count else ():
        del row[:count]
    return count


def _find_data_rows(grid: Grid, options: ReadOptions) -> tuple[Layout, Rows]:
    is_row = np.array([not all(map(_is_blank, row)) for row in grid])
    for skipped in options.skipped_ranges:
        is_row[skipped.start : skipped.stop] = False
    if prefix := options.comment:
        is_row &= [not (type(row[0]) is str and row[0].startswith(prefix)) for row in grid]
    rows = np.flatnonzero(is_row)
    head = [
        HeadRow(row, row + 1, list(map(_format_cell, grid[row])))
        for row in rows[:HEAD_ROWS].tolist()
    ]
    layout = find_layout(head, [], options, "row")
    rows = rows[rows >= layout.data_start]
    if layout.header_row:
        header_cells = grid[layout.header_row.first]
        rows = rows.compress([grid[row] != header_cells for row in rows.tolist()])
    if not len(rows):
        raise ValueError("the table has no rows")
    return layout, rows


def _is_blank(cell: Any) -> bool:
    return cell is None or (type(cell) is str and not cell.strip())


def _format_cell(cell: Any) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    if type(cell) is bool:
        return str(cell).lower()
    return "" if cell is None else str(getattr(cell, "value", cell))


def _convert_cells(name: str, cells: Sequence[Any]) -> pl.Series | None:
    """Return None unless one dtype represents all ``cells``."""
    dtype = _DTYPES.get(frozenset(map(type, cells)) - {NoneType})
    if dtype == pl.Datetime:
        # calamine returns a date for midnight.
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    return None if dtype is None else _downcast_column(pl.Series(name, cells, dtype))


def _select_cells(
    name: str, cells: Sequence[Any], cell_types: tuple[type, ...], dtype: Any
) -> pl.Series:
    return pl.Series(name, [cell if type(cell) in cell_types else None for cell in cells], dtype)


def _downcast_column(column: pl.Series) -> pl.Series:
    """Downcast to integers, which a workbook stores as floats."""
    is_integer = column.dtype == pl.Float64 and column.count() > 0
    if is_integer and ((column == column.round()) & (column.abs() <= 2**53)).all():
        return column.cast(pl.Int64)
    return column
