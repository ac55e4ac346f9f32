"""What a file cannot show, and the user states."""

import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from noisecore.parameters import check_choice, check_integer

_LINE_RANGE = re.compile(r"\s*([1-9][0-9]*)(?:\s*-\s*([1-9][0-9]*))?\s*")

type MissingValues = str | float | Iterable[str | float]
type SkippedRows = int | str


@dataclass(frozen=True)
class ReadOptions:
    """The reading parameters of ``read_table``, which the constructor validates."""

    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    na_values: MissingValues = ()
    skip_rows: SkippedRows | None = None
    quote_char: str | None = None
    comment: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("header", self.header, (None, True, False))
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.quote_char is not None and not _matches(r"[!-/:-@\[-`{-~]?", self.quote_char):
            raise ValueError(
                "quote_char (--quote-char) must be one ASCII punctuation character, or '' for "
                f"no quoting, got {self.quote_char!r}"
            )
        if self.comment is not None and not _matches(r"[^\r\n]*", self.comment):
            raise ValueError(f"comment (--comment) must be a line's prefix, got {self.comment!r}")
        object.__setattr__(self, "na_values", _parse_missing_values(self.na_values))
        _parse_skipped_rows(self.skip_rows)

    @property
    def missing_values(self) -> tuple[str, ...]:
        """``na_values`` as separate strings."""
        return tuple(filter(None, _parse_missing_values(self.na_values)))

    @property
    def missing_words(self) -> tuple[str, ...]:
        """The ``missing_values`` that would prevent a column from being parsed as numbers."""
        return tuple(value for value in self.missing_values if not _is_number(value))

    @property
    def missing_numbers(self) -> list[float]:
        return [float(value) for value in self.missing_values if _is_number(value)]

    @property
    def keeps_missing_tokens(self) -> bool:
        """Whether ``na_values`` has the empty string, so that ``NA`` and ``?`` are text."""
        return "" in _parse_missing_values(self.na_values)

    @property
    def skipped_ranges(self) -> list[range]:
        """``skip_rows`` as ranges of 0-based line indices."""
        return _parse_skipped_rows(self.skip_rows)


def _matches(pattern: str, value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError, TypeError, ValueError:
        raise ValueError(
            "encoding (--encoding) must name a text encoding, such as 'gbk' or 'cp1251', "
            f"got {encoding!r}"
        ) from None


def _parse_missing_values(values: MissingValues) -> tuple[str, ...]:
    if isinstance(values, str):
        values = values.split(",")
    items = list(values) if isinstance(values, Iterable) else [values]
    if isinstance(values, Mapping) or not all(isinstance(item, str | Real) for item in items):
        raise ValueError(f"na_values must be strings or numbers, got {values!r}")
    return tuple(dict.fromkeys(str(item).strip() for item in items))


def _is_number(text: str) -> bool:
    return _matches(
        r"(?i)[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", text
    )


def _parse_skipped_rows(value: SkippedRows | None) -> list[range]:
    if value is None:
        return []
    if isinstance(value, Integral) or _matches(r"\s*[0-9]+\s*", value):
        count = int(value) if isinstance(value, str) else value
        return [range(check_integer("skip_rows", count, low=0))]
    parts = value.split(",") if isinstance(value, str) else [""]
    matches = list(filter(None, map(_LINE_RANGE.fullmatch, parts)))
    ranges = [range(int(match[1]) - 1, int(match[2] or match[1])) for match in matches]
    if len(ranges) < len(parts) or not all(ranges):
        raise ValueError(
            "skip_rows (--skip-rows) must be a number of leading lines, or line numbers such as "
            f"'2-3' or '2,5', got {value!r}"
        )
    return ranges
