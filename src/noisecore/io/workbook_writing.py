"""Write one sheet with XlsxWriter."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from noisecore.io.workbook import check_sheet_size, import_excel_module

_MAX_TEXT_LENGTH, _MAX_NAME_LENGTH = 2**15 - 1, 31
_MIN_YEAR = 1900
_NUMBER_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_ERROR_CONSTANTS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}


def format_workbook(
    columns: Iterable[Sequence[Any]], header: list[str], sheet_name: str | None
) -> bytes:
    """Serialize one sheet from the Python values of each column."""
    buffer = io.BytesIO()
    with import_excel_module("xlsxwriter").Workbook(buffer, {"in_memory": True}) as workbook:
        # Other programs write sheet names that Excel and XlsxWriter reject.
        valid_name = re.sub(r"[][:*?/\\]", "_", sheet_name or "")[:_MAX_NAME_LENGTH].strip("'")
        sheet = workbook.add_worksheet(valid_name or None)
        formats = {
            value_type: workbook.add_format({"num_format": pattern})
            for value_type, pattern in _NUMBER_FORMATS.items()
        }
        sheet.freeze_panes(1, 0)
        for column, (name, values) in enumerate(zip(header, columns, strict=True)):
            check_sheet_size(len(values), len(header))
            for row, value in enumerate([name or None, *values]):
                if value is not None:
                    _write_cell(sheet, row, column, value, formats)
    return buffer.getvalue()


class _FullPrecisionFloat(float):
    """XlsxWriter formats numbers to 16 digits, and a float64 may need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self))


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[Any, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int) and abs(value) <= 2**53:
        sheet.write_number(row, column, value)
    elif _is_exact_float(value):
        sheet.write_number(row, column, _FullPrecisionFloat(value))
    elif type(value) in formats and _is_excel_datetime(value):
        sheet.write_datetime(row, column, value, formats[type(value)])
    elif (error := getattr(value, "value", None)) in _ERROR_CONSTANTS:
        sheet.write_formula(row, column, error, None, error)
    elif len(text := str(error or value)) > _MAX_TEXT_LENGTH:
        raise ValueError(
            f"a cell is limited to {_MAX_TEXT_LENGTH:,} characters; write CSV or Parquet"
        )
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would insert such a string as the markup of rich text.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        # Unlike write(), this never creates a formula or a link.
        sheet.write_string(row, column, text)


def _is_exact_float(value: Any) -> bool:
    """Whether a float64 represents ``value`` exactly. Other numbers are written as text."""
    if isinstance(value, Decimal):
        return Decimal(repr(float(value))) == value
    return isinstance(value, float) and math.isfinite(value)


def _is_excel_datetime(value: date | time | timedelta) -> bool:
    return not getattr(value, "tzinfo", None) and getattr(value, "year", 1970) >= _MIN_YEAR
