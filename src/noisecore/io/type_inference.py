"""Infer the types of text columns: numbers, booleans or normalized strings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.frames import VALUES_PER_BLOCK, match_text_values, replace_columns
from noisecore.parallel import split_range

MISSING_TOKENS = [
    "?",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NULL",
    "null",
    "<NA>",
    "<null>",
    r"\N",
]
"""The tokens that denote a missing value in any column."""

# These denote a missing value in a numeric column, but may be categories in a text column.
_MISSING_NUMBER = (
    r"(?i)^(?:n\.?/?a\.?|-?nan|null|none|nil|missing|unknown|[-\x{2013}\x{2014}.?]+|#[\w/]+[!?])$"
)
_PADDING = " \t\r\n\0\u00a0\u3000"
_BOOLEAN = "(?i)^(?:true|false)$"
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE_SIZE = 500
# A numeric code that parsing would alter: it has leading zeros, or exceeds float64's precision.
_NUMERIC_CODE = r"^\s*(?:0\d+|[+-]?\d{16,})\s*$"


@dataclass(frozen=True)
class ParseIssue:
    """The reason why a mostly numeric column was left as text."""

    row: int
    reason: str


@dataclass(frozen=True)
class NumberFormat:
    decimal: str | None
    """The decimal mark, or None if the file does not show it."""
    is_declared: bool = False
    """Whether the user gave ``decimal``. Otherwise a column may show that it has the other mark."""
    missing_words: Sequence[str] = ()


def detect_decimal(sample: list[pl.Series], *, default_to_point: bool) -> str | None:
    """Return the majority's decimal mark, or None if values such as ``1,234`` are ambiguous."""
    raw_values = pl.concat([pl.Series(dtype=pl.String), *sample]).str.strip_chars(_PADDING)
    matches_point, matches_comma = (
        raw_values.str.contains(_make_number_pattern(mark)) for mark in ".,"
    )
    point_count, comma_count = (
        (matches_point & ~matches_comma).sum(),
        (matches_comma & ~matches_point).sum(),
    )
    if point_count or comma_count:
        return "," if comma_count > point_count else "."
    is_ambiguous = (matches_comma & raw_values.str.contains(",", literal=True)).any()
    return "." if default_to_point and not is_ambiguous else None


def is_missing_number(raw_values: pl.Series, missing_words: Sequence[str] = ()) -> pl.Series:
    text = _normalize_text(raw_values, missing_words)
    return text.is_null() | text.str.contains(_MISSING_NUMBER)


def _is_number(raw_values: pl.Series) -> pl.Series:
    pattern = f"{_make_number_pattern('.')}|{_make_number_pattern(',')}"
    return (
        _strip_number_formatting(raw_values.str.strip_chars(_PADDING))
        .str.contains(pattern)
        .fill_null(False)
    )


def infer_column_types(
    frame: pl.DataFrame, texts: list[pl.Series], number_format: NumberFormat
) -> tuple[pl.DataFrame, dict[str, ParseIssue]]:
    """Replace the columns of ``frame`` named in ``texts`` by their parsed values."""
    if len(texts) > frame.height:
        blocks = split_range(len(texts), VALUES_PER_BLOCK // frame.height)
        typed = [
            pair for block in blocks for pair in _infer_block_types(texts[block], number_format)
        ]
    else:
        tokens = [*MISSING_TOKENS, *number_format.missing_words]
        checks = [_is_normalized_text(*pair, tokens) for pair in enumerate(texts)]
        normalized_flags = pl.DataFrame(texts).select(checks).row(0) if texts else ()
        typed = [
            (raw_values, None) if is_normalized else infer_column_type(raw_values, number_format)
            for raw_values, is_normalized in zip(texts, normalized_flags, strict=True)
        ]
    issues = {column.name: issue for column, issue in typed if issue}
    return replace_columns(frame, [column for column, _ in typed]), issues


def _infer_block_types(
    texts: list[pl.Series], number_format: NumberFormat
) -> Iterator[tuple[pl.Series, ParseIssue | None]]:
    """Yield ``infer_column_type`` of each column, but normalize those of only words together."""
    values, shape = pl.concat(texts, rechunk=True), (len(texts), len(texts[0]))
    distinct = values.unique().drop_nulls()
    normalized = _normalize_text(distinct, number_format.missing_words).str.normalize("NFC")
    is_typed = _is_number(normalized) | normalized.str.contains(_BOOLEAN).fill_null(False)

    def match_values(mask: pl.Series, null_result: bool = False) -> NDArray[np.bool_]:
        is_match = values.is_in(distinct.filter(mask).implode()).fill_null(null_result)
        return is_match.to_numpy().reshape(shape)

    needs_inference = match_values(is_typed).any(axis=1) | match_values(
        normalized.is_null(), True
    ).all(axis=1)
    is_changed = match_values(normalized.ne_missing(distinct)).any(axis=1)
    words = values.replace(distinct, normalized) if is_changed.any() else values
    for position, column in enumerate(texts):
        if needs_inference[position]:
            yield infer_column_type(column, number_format)
        elif is_changed[position]:
            yield words.slice(position * shape[1], shape[1]).alias(column.name), None
        else:
            yield column, None


def _is_normalized_text(position: int, raw_values: pl.Series, tokens: list[str]) -> pl.Expr:
    """Whether a column has only normalized ASCII text, for which type inference is a no-op."""
    strings = pl.nth(position)
    # Deduplication is faster for low-cardinality columns, and much slower for the others.
    if raw_values.head(_SAMPLE_SIZE).n_unique() < _SAMPLE_SIZE // 2:
        strings = strings.unique()
    is_normalized = strings.str.contains("^[A-Za-z](?:[ -~]*[!-~])?$") & ~strings.is_in(tokens)
    return is_normalized.all() & ~strings.drop_nulls().head(1).str.contains(_BOOLEAN).all()


def infer_column_type(
    raw_values: pl.Series, number_format: NumberFormat, typed_numbers: pl.Series | None = None
) -> tuple[pl.Series, ParseIssue | None]:
    """Parse a column as numbers or booleans if all its values are valid, else as text.

    Where ``typed_numbers`` has a value, as for a workbook's numeric cells, the text is not parsed.
    """
    text = _normalize_text(raw_values, number_format.missing_words)
    if typed_numbers is not None:
        untyped = text.set(typed_numbers.is_not_null(), None)
        numbers, issue = _infer_numeric_type(untyped, number_format, typed_numbers)
        return (
            text if numbers is None else numbers.cast(pl.Float64).fill_null(typed_numbers)
        ), issue
    non_missing = text.drop_nulls()
    if non_missing.is_empty():
        return text.cast(pl.Float64), None
    sample = non_missing.gather_every(len(non_missing) // _SAMPLE_SIZE + 1)
    if _is_number(sample).any():
        numbers, issue = _infer_numeric_type(text, number_format)
        return (text if numbers is None else numbers), issue
    if all(subset.str.contains(_BOOLEAN).all() for subset in (sample, non_missing)):
        return text.str.len_bytes() == len("true"), None
    is_ascii = (non_missing.str.len_bytes() == non_missing.str.len_chars()).all()
    return (text if is_ascii else text.str.normalize("NFC")), None


def restore_raw_text(typed: pl.DataFrame, raw_values: pl.DataFrame) -> pl.DataFrame:
    """Return ``typed``, with the raw text for string columns and for codes such as ``007``."""
    raw_columns = raw_values.get_columns()
    has_codes = match_text_values(raw_columns, lambda text: text.str.contains(_NUMERIC_CODE))
    columns = zip(typed, raw_columns, has_codes.any(axis=1).tolist(), strict=True)
    restored_columns = [
        raw_column.set(column.is_null(), None) if column.has_nulls() else raw_column
        for column, raw_column, has_code in columns
        if has_code or type(column.dtype) is pl.String
    ]
    return replace_columns(typed, restored_columns)


def _normalize_text(raw_values: pl.Series, missing_words: Sequence[str]) -> pl.Series:
    text = pl.first().str.strip_chars(_PADDING)
    normalized = pl.when(~text.is_in(["", *MISSING_TOKENS, *missing_words])).then(text)
    return raw_values.to_frame().lazy().select(normalized).collect().to_series()


def _infer_numeric_type(
    text: pl.Series, number_format: NumberFormat, typed_numbers: pl.Series | None = None
) -> tuple[pl.Series | None, ParseIssue | None]:
    integers = text.cast(pl.Int64, strict=False)
    if integers.null_count() == text.null_count():
        return integers, None
    mark = number_format.decimal or "."
    numbers, is_invalid = _parse_numbers(text, mark)
    if number_format.decimal is None or is_invalid.any():
        other_numbers, is_other_invalid = _parse_numbers(text, _OTHER_MARK[mark])
        if not is_other_invalid.any():
            if number_format.is_declared:
                row = is_invalid.arg_true()[0]
                return None, ParseIssue(row, f"{text[row]!r} is not a number with decimal {mark!r}")
            is_ambiguous = numbers != other_numbers
            # Without a majority in the file, one value such as 0,5 shows the column's mark.
            if is_invalid.any() and not (is_ambiguous.any() and number_format.decimal):
                return other_numbers, None
            for row in is_ambiguous.arg_true().head(1):
                return None, ParseIssue(
                    row,
                    f"{text[row]!r} may be {numbers[row]:g} or {other_numbers[row]:g}; "
                    "set decimal (--decimal) to '.' or ','",
                )
    if not is_invalid.any():
        return numbers, None
    # A categorical column such as 2, 3, 4, "5more" has few distinct numbers and frequent text.
    numbers = numbers if typed_numbers is None else numbers.fill_null(typed_numbers)
    numeric_fraction = numbers.count() / (numbers.count() + is_invalid.sum())
    if numeric_fraction >= 0.95 or (numeric_fraction > 0.5 and numbers.n_unique() > 10):
        row = is_invalid.arg_true()[0]
        return None, ParseIssue(
            row,
            f"{text[row][:60]!r} is not a number, unlike most of its column (if it means missing, "
            "pass --na-values; if its row is not data, --skip-rows or --comment)",
        )
    return None, None


def _parse_numbers(text: pl.Series, mark: str) -> tuple[pl.Series, pl.Series]:
    """Return the numbers, and a mask of the values that are neither numeric nor missing."""
    point_text = text if mark == "." else text.str.replace_many({",": ".", ".": ","})
    numbers = point_text.cast(pl.Float64, strict=False)
    is_invalid = numbers.is_null() & text.is_not_null()
    if is_invalid.any():
        rows = is_invalid.arg_true()
        stripped = _strip_number_formatting(text[rows])
        digits = stripped.str.replace_all(f"[{_OTHER_MARK[mark]} ']", "").str.replace(",", ".")
        is_valid = stripped.str.contains(_make_number_pattern(mark))
        numbers.scatter(rows, digits.cast(pl.Float64, strict=False).set(~is_valid, None))
        is_invalid.scatter(rows, ~is_valid & ~is_missing_number(text[rows]))
    return numbers.fill_nan(None), is_invalid


def _strip_number_formatting(text: pl.Series) -> pl.Series:
    """Remove currency and percent signs, and convert accounting negatives such as ``(3)``."""
    return (
        text.str.normalize("NFKC")
        .str.replace_many({"\u2212": "-", "$": "", "€": "", "£": "", "%": ""})
        .str.strip_chars()
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )


def _make_number_pattern(mark: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]} '][0-9]{{3}})+"
    digits = f"(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return f"^[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?$"
