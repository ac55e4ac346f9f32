"""Write the rows to review as CSV, TSV or a workbook."""

import codecs
import io
import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.delimited_writing import escape_formulas
from noisecore.io.workbook import check_sheet_size, import_excel_module
from noisecore.loading.dataset import Dataset
from noisecore.loading.review_sheet import (
    ANSWER_COLUMN,
    FORMAT_COLUMN,
    FORMAT_VERSION,
    KEY_COLUMN,
    LABEL_COLUMNS,
    REASON_COLUMNS,
    get_sheet_column_name,
)
from noisecore.loading.row_keys import RowKeys
from noisecore.loading.row_values import read_text_values
from noisecore.report.reasons import flatten_reasons

_MAX_TABLE_COLUMNS = 1000
# A number that a workbook displays as written: no leading or trailing zeros, 15 digits or fewer.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d*[1-9])?")
_MAX_CHOICES_LENGTH, _MAX_COLUMN_WIDTH = 255, 60


def build_sheet(
    dataset: Dataset,
    positions: NDArray[np.intp],
    reasons: pl.DataFrame,
    identifier_columns: Sequence[str],
) -> pl.DataFrame:
    """Return the cells as text: identifiers, labels, reasons, the other columns and the key."""
    files, keys = dataset.files, RowKeys(dataset, dataset.files.columns)
    names = list(dict.fromkeys([*identifier_columns, *files.columns]))[:_MAX_TABLE_COLUMNS]
    # A target named "label" would repeat the sheet's own column.
    names = [name for name in names if not name == dataset.target == "label"]
    values = read_text_values(files, reasons["row"], names).rename(get_sheet_column_name)
    probabilities = pl.Series([f"{value:.3f}" for value in reasons["error_probability"]])
    if getattr(files.sources[0], "decimal", None) == ",":
        probabilities = probabilities.str.replace(".", ",", literal=True)
    annotations = flatten_reasons(reasons, dataset).with_columns(
        pl.lit(None, pl.String).alias(ANSWER_COLUMN), error_probability=probabilities
    )
    columns = values.get_columns()
    return pl.DataFrame(
        [
            *columns[: len(identifier_columns)],
            *annotations[[*LABEL_COLUMNS, *REASON_COLUMNS]].cast(pl.String),
            *columns[len(identifier_columns) :],
            pl.Series(KEY_COLUMN, [keys.format_key(position) for position in positions]),
            pl.Series(FORMAT_COLUMN, [str(FORMAT_VERSION)] * len(positions)),
        ]
    )


def format_delimited_text(sheet: pl.DataFrame, separator: str = ",") -> str:
    """Return the header and the rows, escaped against formula evaluation."""
    columns = [pl.Series(c.name, [c.name]).append(c) for c in sheet]
    frame = pl.DataFrame([escape_formulas(column) for column in columns])
    return frame.write_csv(include_header=False, separator=separator)


def format_delimited_sheet(sheet: pl.DataFrame, separator: str) -> bytes:
    content = format_delimited_text(sheet, separator).encode(errors="replace")
    # Without a byte-order mark, Excel decodes the file with the system's code page.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def format_workbook_sheet(sheet: pl.DataFrame, class_names: list[str]) -> bytes:
    check_sheet_size(*sheet.shape)
    buffer, answer_index = io.BytesIO(), sheet.get_column_index(ANSWER_COLUMN)
    with import_excel_module("xlsxwriter").Workbook(buffer, {"in_memory": True}) as workbook:
        worksheet = workbook.add_worksheet("review")
        header_format = workbook.add_format({"bold": True})
        # The text format keeps a typed label such as 1-2 or 007 from becoming a date or a number.
        answer_format = workbook.add_format({"num_format": "@", "bg_color": "#fff9ec"})
        for index, column in enumerate(sheet):
            worksheet.write_string(0, index, column.name, header_format)
            width = max(len(text or "") for text in [column.name, *column]) + 2
            worksheet.set_column(index, index, min(width, _MAX_COLUMN_WIDTH))
        for row, texts in enumerate(sheet.iter_rows(), start=1):
            for index, (name, text) in enumerate(zip(sheet.columns, texts, strict=True)):
                if name == ANSWER_COLUMN:
                    worksheet.write_blank(row, index, None, answer_format)
                elif text and name not in LABEL_COLUMNS and _PLAIN_NUMBER.fullmatch(text):
                    worksheet.write_number(row, index, float(text))
                elif text:
                    worksheet.write_string(row, index, text)
        worksheet.freeze_panes(1, 0)
        worksheet.autofilter(0, 0, sheet.height, sheet.width - 1)
        # Excel stores the choices as one quoted, comma-separated string.
        choices = ",".join(class_names)
        if len(choices) <= _MAX_CHOICES_LENGTH and not re.search('[,"=]', "".join(class_names)):
            rule = {"validate": "list", "source": class_names, "error_type": "warning"}
            worksheet.data_validation(1, answer_index, sheet.height, answer_index, rule)
    return buffer.getvalue()
