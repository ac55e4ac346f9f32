"""Split the body of a delimited file into records, and parse them with polars."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.column_blocks import BLOCK_WIDTH, infer_wide_dtypes, read_column_blocks
from noisecore.io.dialect import Dialect
from noisecore.io.header import NUMBER, Layout, has_number
from noisecore.io.options import ReadOptions
from noisecore.io.source import Rows
from noisecore.io.text import DecodedText, escape_zlib_prefix, join_lines
from noisecore.io.type_inference import MISSING_TOKENS

_QUOTED_MARKER = "\0quoted"


class RecordParser:
    """Record ``i`` spans the lines ``first[i]:stop[i]``, valid after ``parse_typed``."""

    def __init__(
        self,
        text: DecodedText,
        dialect: Dialect,
        names: list[str],
        layout: Layout,
        options: ReadOptions,
    ) -> None:
        self._text, self._dialect, self._names = text, dialect, names
        self._layout, self._options, self._start = layout, options, layout.data_start
        self._keys = list(map(str, range(len(names))))
        self._missing_tokens = [*MISSING_TOKENS, *options.missing_words]
        self._edited_lines: pl.Series | None = None
        self._dialect_options: dict[str, Any] = {
            "separator": dialect.separator,
            "quote_char": dialect.quote or None,
        }
        self._is_wide = len(names) > BLOCK_WIDTH
        self.first = np.arange(self._start, text.n_lines)
        self.stop = self.first + 1
        self.may_have_type_mismatches = True
        """Whether a null from ``parse_typed`` may be a value that failed to parse."""
        self.comment_lines: list[int] = []
        """The lines of the body that are taken for comments without the ``comment`` option."""

    @property
    def lines(self) -> pl.Series:
        """One string per record, in a form that polars parses correctly."""
        edited_lines = self._edited_lines
        return self._text.lines[self._start :] if edited_lines is None else edited_lines

    @lines.setter
    def lines(self, lines: pl.Series) -> None:
        self._edited_lines = lines

    def parse_typed(self) -> pl.DataFrame:
        """Parse with the types inferred from the first rows. An invalid value becomes null."""
        width = len(self._names)
        rows = [row.fields[:width] for row in self._layout.data_rows]
        if self._is_wide and rows:
            dtypes = infer_wide_dtypes(
                rows, width, lambda rows: self._infer_dtypes(rows, len(rows[0]))
            )
        else:
            dtypes = self._infer_dtypes(rows, width)
        type_options = {"schema": dict(zip(self._keys, dtypes, strict=True)), "ignore_errors": True}
        skips_lines = self._options.comment or any(
            skipped.stop > self._start for skipped in self._options.skipped_ranges
        )
        if not skips_lines and set(map(type, dtypes)) != {pl.String}:
            frame = self._parse_regular_lines(type_options)
            if frame is not None:
                return frame
        self.may_have_type_mismatches = True
        self._normalize_records()
        try:
            return self._parse_lines(self.lines, **type_options)
        except pl.exceptions.PolarsError:
            self._trim_extra_fields()
            return self._parse_lines(self.lines, **type_options)

    def parse_text(self, rows: Rows | slice, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Parse ``rows`` of ``columns`` (default: all) as strings."""
        return self._parse_text(self.lines[rows], columns)

    def find_quoted_tokens(self, tokens: Sequence[str], columns: Sequence[str]) -> pl.DataFrame:
        """Return a mask of the fields in ``columns`` that are one of ``tokens``, in quotes."""
        separator, quote = self._dialect.separator_pattern, self._dialect.quote_pattern
        pattern = f"(^|{separator}){quote}(?:{'|'.join(map(pl.escape_regex, tokens))}){quote}"
        replacement = "${1}" + self._dialect.format_field(_QUOTED_MARKER, True).replace("$", "$$")
        fields = self._parse_text(self.lines.str.replace_all(pattern, replacement), columns)
        return fields.select(pl.all().eq_missing(_QUOTED_MARKER))

    def check_min_field_count(self, rows: pl.Series, width: int) -> None:
        if not rows.is_empty():
            counts = self._count_fields(self.lines[rows])
            for position in (counts < width).arg_true():
                raise self._make_field_count_error(rows[position], counts[position])

    def _infer_dtypes(self, rows: Sequence[Sequence[str]], width: int) -> list[pl.DataType]:
        header = self._dialect.separator.join(map(str, range(width)))
        return pl.read_csv(
            join_lines(header, pl.Series(list(map(self._format_record, rows)), dtype=pl.String)),
            null_values=self._missing_tokens,
            infer_schema_length=None,
            # polars infers a number from full-width digits, but cannot parse them.
            ignore_errors=True,
            **self._dialect_options,
        ).dtypes

    def _parse_regular_lines(self, type_options: dict[str, Any]) -> pl.DataFrame | None:
        """Parse the raw bytes, which is twice as fast; return None if a record is irregular."""
        frame = self._parse_strictly(type_options)
        self.may_have_type_mismatches = frame is None
        if frame is None and (frame := self._parse_raw_bytes(type_options)) is None:
            return None
        quote = self._dialect.quote
        has_quotes = bool(quote) and quote.encode() in self._text.utf8
        irregular_rows = self._find_rows_to_check(frame, has_quotes)
        if irregular_rows.is_empty():
            return frame
        lines = self.lines[irregular_rows]
        if has_quotes and self._is_irregular(lines).any():
            return None
        is_record, is_comment = np.ones(frame.height, bool), np.zeros(frame.height, bool)
        is_record[irregular_rows] = self._is_data_row(lines)
        is_comment[irregular_rows] = self._is_unmarked_comment(lines)
        self._keep_records(is_record, is_comment)
        return frame if len(self.first) == frame.height else frame.filter(is_record & ~is_comment)

    def _find_rows_to_check(self, frame: pl.DataFrame, has_quotes: bool) -> pl.Series:
        """An irregular record produces a null or a quote character in its row."""
        has_nulls = np.flatnonzero(frame.null_count().row(0))
        text_count = sum(type(dtype) is pl.String for dtype in frame.dtypes) if has_quotes else 0
        if len(has_nulls) + text_count > max(frame.height, BLOCK_WIDTH):
            # Checking every line is faster than an expression for each of so many columns.
            return pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
        conditions = [pl.nth(has_nulls.tolist()).is_null()] if len(has_nulls) else []
        if text_count:
            conditions.append(pl.col(pl.String).str.contains(self._dialect.quote, literal=True))
        if not conditions:
            return pl.Series(dtype=pl.UInt32)
        return frame.select(pl.any_horizontal(*conditions)).to_series().arg_true()

    def _parse_strictly(self, type_options: dict[str, Any]) -> pl.DataFrame | None:
        """If the first rows have missing values, a strict parse avoids rechecking every null."""
        tokens = {"", *self._missing_tokens}
        tokens = set().union(*(tokens.intersection(row.fields) for row in self._layout.data_rows))
        strict_options = {"ignore_errors": False, "null_values": sorted(tokens - {""}) or None}
        return self._parse_raw_bytes(type_options | strict_options) if tokens else None

    def _parse_raw_bytes(self, type_options: dict[str, Any]) -> pl.DataFrame | None:
        """Return None unless each line is a row."""
        if self._dialect.separator == " ":
            return None
        data = escape_zlib_prefix(self._text.utf8)
        skipped_line_count = self._start + len(data) - len(self._text.utf8)
        try:
            # polars warns about an unmatched quote, which the lenient fallback then handles.
            with warnings.catch_warnings(action="ignore"):
                frame = self._read_csv(data, skipped_line_count, type_options)
        except pl.exceptions.PolarsError:
            return None
        return frame if frame.height == len(self.first) else None

    def _parse_text(self, lines: pl.Series, columns: Sequence[str] | None) -> pl.DataFrame:
        requested_names = set(columns or self._names)
        pairs = zip(self._keys, self._names, strict=True)
        keys = [key for key, name in pairs if name in requested_names]
        return self._parse_lines(lines, infer_schema=False, columns=keys)

    def _parse_lines(self, lines: pl.Series, **options: Any) -> pl.DataFrame:
        header = self._dialect.separator.join(self._keys)
        return self._read_csv(join_lines(header, lines), None, options)

    def _read_csv(
        self, data: bytes, first_line: int | None, options: dict[str, Any]
    ) -> pl.DataFrame:
        """Parse from ``first_line``. If it is None, ``data`` has the keys as its header."""
        frame, options = None, options | self._dialect_options
        if self._is_wide:
            start = 1 if first_line is None else first_line
            frame = read_column_blocks(data, start, self._dialect, self._keys, options)
        if frame is None:
            frame = pl.read_csv(
                data, has_header=first_line is None, skip_lines=first_line or 0, **options
            )
        is_complete = frame.width == len(self._names)
        frame.columns = self._names if is_complete else [self._names[int(k)] for k in frame.columns]
        return frame

    def _is_data_row(self, lines: pl.Series) -> NDArray[np.bool_]:
        """Return False for empty rows and for repeated headers, as in concatenated files."""
        dialect = self._dialect
        is_skipped = lines.str.contains(
            rf"^[\s\x1a{dialect.quote_pattern}{dialect.separator_pattern}]*$"
        )
        if header_row := self._layout.header_row:
            is_skipped |= lines.str.strip_prefix("\ufeff") == self._text.lines[header_row.first]
        if self._options.comment:
            is_skipped |= lines.str.starts_with(self._options.comment)
        return ~is_skipped.to_numpy()

    def _is_unmarked_comment(self, lines: pl.Series) -> NDArray[np.bool_]:
        """Return True for a ``#`` line with another field count, or with prose among numbers."""
        is_comment = np.zeros(len(lines), dtype=bool)
        rows = lines.str.starts_with("#").arg_true()
        if self._options.comment is not None or rows.is_empty():
            return is_comment
        lines, separator = lines[rows], self._dialect.separator_pattern
        is_prose = lines.str.contains("^#[ #]") & ~lines.str.contains(
            f"{separator} *(?:{NUMBER.pattern}) *(?:{separator}|$)"
        )
        counts = self._count_fields(lines)
        has_other_width = counts != len(self._names)
        # A record such as '#12,"two' continues in the next line.
        is_open = lines.str.contains(f"{separator} *{self._dialect.quote_pattern}") & (
            lines.str.count_matches(self._dialect.quote_pattern) % 2 == 1
        )
        has_numbers = any(has_number(row.fields) for row in self._layout.data_rows)
        is_comment[rows] = (has_other_width & (is_prose | ~is_open)) | (is_prose & has_numbers)
        return is_comment

    def _is_irregular(self, lines: pl.Series) -> pl.Series:
        """Return True for a line with an unmatched or misplaced quote, or an unexpected space."""
        separator, quote = self._dialect.separator_pattern, self._dialect.quote_pattern
        quantifier = "+" if self._dialect.separator == " " else "*"
        field = (
            f"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{separator}]{quantifier})"
        )
        return ~lines.str.contains(f"^{field}(?:{separator}{field})*$")

    def _normalize_records(self) -> None:
        """Parse the irregular records leniently, and rewrite them as standard CSV."""
        is_record = self._is_data_row(self.lines)
        for skipped in self._options.skipped_ranges:
            is_record[max(skipped.start - self._start, 0) : max(skipped.stop - self._start, 0)] = 0
        is_comment = self._is_unmarked_comment(self._collapse_spaces(self.lines))
        normalized_lines, next_line = {}, 0
        for line in self._is_irregular(self.lines).arg_true():
            if line >= next_line and is_record[line] and not is_comment[line]:
                _, stop, fields = self._dialect.read_record(self._text, self._start + line)
                self.stop[line], next_line = stop, stop - self._start
                is_record[line + 1 : next_line] = False
                normalized_lines[line] = self._format_record(fields, self._start + line)
        if normalized_lines:
            self.lines = self.lines.scatter(list(normalized_lines), list(normalized_lines.values()))
        self._keep_records(is_record, is_comment)

    def _collapse_spaces(self, lines: pl.Series) -> pl.Series:
        is_aligned = self._dialect.separator == " "
        return lines.str.strip_chars_end().str.replace_all("  +", " ") if is_aligned else lines

    def _keep_records(self, is_record: NDArray[np.bool_], is_comment: NDArray[np.bool_]) -> None:
        self.comment_lines = self.first[is_record & is_comment].tolist()
        is_record = is_record & ~is_comment
        if not is_record.any():
            raise ValueError("the table has no rows")
        if not is_record.all():
            self.lines = self.lines.filter(is_record)
            self.first, self.stop = self.first[is_record], self.stop[is_record]

    def _format_record(self, fields: Sequence[str], line: int | None = None) -> str:
        """Quote the fields that need it, and the missing tokens that are quoted in ``line``."""
        dialect, record = self._dialect, self._dialect.separator.join(fields)
        is_simple = record.count(dialect.separator) < len(fields) and not re.search(
            f"[\r\n{dialect.quote_pattern}]", record
        )
        raw_line = "" if line is None else self._text.get_line(line)
        quoted_tokens = {
            token
            for token in set(MISSING_TOKENS).intersection(fields)
            if dialect.format_field(token, True) in raw_line
        }
        if is_simple and not quoted_tokens:
            return record or dialect.format_field("", True)
        return dialect.separator.join(
            dialect.format_field(field, field in quoted_tokens) for field in fields
        )

    def _trim_extra_fields(self) -> None:
        """Remove empty fields beyond the header's width; raise a ValueError for other ones."""
        separator, quote = self._dialect.separator_pattern, self._dialect.quote_pattern
        extra_counts = self._count_fields(self.lines) - len(self._names)
        for count in extra_counts.filter(extra_counts > 0).unique():
            rows = (extra_counts == count).arg_true()
            empty_fields_pattern = f"(?:{separator} *(?:{quote}{quote})?){{{count}}}$"
            trimmed_lines = self.lines[rows].str.replace(empty_fields_pattern, "")
            self.lines = self.lines.scatter(rows, trimmed_lines)
        counts = self._count_fields(self.lines)
        for row in (counts > len(self._names)).arg_true():
            raise self._make_field_count_error(row, counts[row])

    def _count_fields(self, lines: pl.Series) -> pl.Series:
        quote = self._dialect.quote_pattern
        unquoted = lines.str.replace_all(f"{quote}[^{quote}]*{quote}", "")
        return unquoted.str.count_matches(self._dialect.separator_pattern).cast(pl.Int64) + 1

    def _make_field_count_error(self, row: int, count: int) -> ValueError:
        line = self.first[row] + 1
        return ValueError(
            f"line {line} ({self.lines[row][:30]!r}) has {count} field(s), but the table has "
            f"{len(self._names)}; correct it, or pass --skip-rows {line}-{line}, --comment or "
            "--quote-char"
        )
