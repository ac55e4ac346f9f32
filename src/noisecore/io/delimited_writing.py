"""Serialize a frame as delimited text."""

import io

import polars as pl

from noisecore.io.dialect import Dialect
from noisecore.io.type_inference import MISSING_TOKENS

TEXT_TYPES = (pl.String, pl.Enum, pl.Categorical)

_FORMULA = r"^(?:\s*[=+@-]\s*\S|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][\d.,]+(?:[eE][+-]?\d+)?\s*$"
# polars quotes a field with a line feed, and the suffix is then removed from its output.
_QUOTING_SUFFIX = "\n\0quoted\0"


def format_delimited(
    frame: pl.DataFrame, header: list[str], dialect: Dialect, line_end: str, decimal: str | None
) -> bytes:
    """Return UTF-8 text. A ``header`` of empty names is omitted."""
    buffer = io.BytesIO()
    if any(header):
        buffer.write(
            (dialect.separator.join(map(dialect.format_field, header)) + line_end).encode()
        )
    frame.write_csv(
        buffer,
        include_header=False,
        separator=dialect.separator,
        quote_char=dialect.quote or '"',
        quote_style="necessary" if dialect.quote else "never",
        line_terminator=line_end,
        decimal_comma=decimal == ",",
    )
    return buffer.getvalue().replace(_QUOTING_SUFFIX.encode(), b"")


def is_missing_token(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).is_in(MISSING_TOKENS).fill_null(False)


def force_quotes(column: pl.Series, mask: pl.Series) -> pl.Series:
    """Mark the values in ``mask``, so that ``format_delimited`` quotes them."""
    text = column.cast(pl.String)
    return (text + _QUOTING_SUFFIX).zip_with(mask, text).alias(column.name)


def escape_formulas(column: pl.Series) -> pl.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if column.dtype not in TEXT_TYPES:
        return column
    text = column.cast(pl.String)
    return ("'" + text).zip_with(is_formula(text), text).alias(column.name)


def is_formula(text: pl.Series) -> pl.Series:
    return text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
