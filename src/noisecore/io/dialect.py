"""Parse the first records and the irregular ones with Python's lenient csv module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from noisecore.io.header import HEAD_ROWS, HeadRow
from noisecore.io.options import ReadOptions
from noisecore.io.text import DecodedText

# A tie selects the earlier separator, since a comma may be a decimal mark.
_SEPARATORS = "\t;|,"
# Fewer rows of a wide table are sampled, so that the head costs less than the body.
_LONG_ROW_LENGTH, _MAX_LONG_ROWS = 20_000, 5


class Head(NamedTuple):
    rows: list[HeadRow]
    """The first non-empty records, except those that start with ``#``."""
    comments: list[HeadRow]
    """The lines among them that start with ``#``, which may be comments."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    """Empty if fields are never quoted."""

    @cached_property
    def separator_pattern(self) -> str:
        return f"\\x{ord(self.separator):02x}"

    @cached_property
    def quote_pattern(self) -> str:
        """Matches the quote, or else a line feed, which no line contains."""
        return f"\\x{ord(self.quote or '\n'):02x}"

    def read_record(self, text: DecodedText, start: int) -> HeadRow:
        """Read the record that begins at line index ``start``."""
        return self.parse_record(map(text.get_line, range(start, text.n_lines)), start)

    def parse_record(self, lines: Iterator[str], start: int) -> HeadRow:
        """Consume the lines of one record, the first of which has the index ``start``."""
        record_lines: list[str] = []

        def buffer_lines() -> Iterator[str]:
            for line in lines:
                record_lines.append(self._normalize_line(line))
                yield record_lines[-1]

        try:
            with _lift_field_size_limit():
                fields = next(csv.reader(buffer_lines(), **self._csv_options))
                if len(record_lines) > 1:
                    # Fail on an unterminated quote, which would otherwise consume the next rows.
                    next(csv.reader(record_lines, **self._csv_options, strict=True))
        except csv.Error as error:
            raise ValueError(
                f"line {start + 1} has a quote or a line ending in an invalid position: {error}; "
                "if the quotes are text, pass --quote-char '' (quote_char='')"
            ) from None
        return HeadRow(start, start + len(record_lines), fields)

    def format_field(self, field: str, is_quoted: bool = False) -> str:
        needs_quotes = is_quoted or self._special_character.search(field)
        if not (needs_quotes and self.quote):
            return field
        return self.quote + field.replace(self.quote, 2 * self.quote) + self.quote

    @cached_property
    def _special_character(self) -> re.Pattern[str]:
        return re.compile(f"[\r\n{self.separator_pattern}{self.quote_pattern}]")

    @cached_property
    def _csv_options(self) -> dict[str, Any]:
        quoting = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return {
            "delimiter": self.separator,
            "quotechar": self.quote or None,
            "quoting": quoting,
            "skipinitialspace": True,
        }

    def _normalize_line(self, line: str) -> str:
        if self.quote == "'":
            # Weka escapes a quote with a backslash instead of doubling it.
            line = re.sub(rf"\\'(?![\r\n{self.separator_pattern}])", "''", line)
        return line.strip(" \r\n") + "\n" if self.separator == " " else line


def detect_dialect(text: DecodedText, options: ReadOptions) -> tuple[Dialect, Head]:
    """Select the separator that splits the most leading rows into the same number of fields."""
    quote = '"' if options.quote_char is None else options.quote_char
    declaration = re.match(rb'"?sep=([\t -~])"?\r?\n', text.utf8)
    if declaration and declaration[1].decode() != quote:
        dialect = Dialect(declaration[1].decode(), quote)
        return dialect, _read_head(text, dialect, options, 1)
    best, best_fraction = None, 0.0
    for separator in (_SEPARATORS + " ").replace(quote, ""):
        try:
            head = _read_head(text, Dialect(separator, quote), options, 0)
        except ValueError:
            continue
        rows = head.rows or head.comments
        widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
        fraction = max(widths.values()) / len(rows) if widths else 0.0
        is_plausible = separator != " " or (
            fraction * len(rows) >= max(2, len(rows) - 3) and best_fraction < 0.5
        )
        if fraction > best_fraction and is_plausible:
            best, best_fraction = (Dialect(separator, quote), head), fraction
    fallback = Dialect(";" if quote == "," else ",", quote)
    return best or (fallback, _read_head(text, fallback, options, 0))


def _read_head(text: DecodedText, dialect: Dialect, options: ReadOptions, start: int) -> Head:
    head, skipped_ranges = Head([], []), options.skipped_ranges
    lines, index, long_row_count = map(bytes.decode, io.BytesIO(text.utf8)), 0, 0
    for line in lines:
        stop = index + 1
        is_comment = bool(options.comment) and line.startswith(options.comment or "")
        if index < start or is_comment or any(index in skipped for skipped in skipped_ranges):
            pass
        elif options.comment is None and line.startswith("#"):
            # A comment's quote may be unmatched, so it must not consume the next lines.
            head.comments.append(dialect.parse_record(iter([line]), index))
        else:
            row = dialect.parse_record(chain([line], lines), index)
            stop, long_row_count = row.stop, long_row_count + (len(line) > _LONG_ROW_LENGTH)
            if any(map(str.strip, row.fields)):
                head.rows.append(row)
        if len(head.rows) >= HEAD_ROWS or long_row_count >= _MAX_LONG_ROWS:
            break
        # If this many rows start with "#", it is part of their first value.
        if len(head.comments) >= 20 * HEAD_ROWS and len(head.rows) == 1:
            break
        index = stop
    return head


@contextmanager
def _lift_field_size_limit() -> Iterator[None]:
    previous_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)
