"""Parse the rows of ARFF and KEEL files by Weka's rules.

polars parses canonical lines: dense, with single commas and simple quotes. Any other line is first
converted to canonical form, with its reserved characters percent-encoded.
"""

import math
from collections.abc import Hashable
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl

from noisecore.io.arff_dates import parse_dates
from noisecore.io.arff_header import ArffAttribute, read_header, tokenize_line, unquote_token
from noisecore.io.header import normalize_column_names
from noisecore.io.source import Rows, TextSource
from noisecore.io.text import DecodedText, join_lines

MAX_DENSE_VALUES = 2**28
"""The maximum rows x columns of a sparse file, which is expanded to a dense table."""

_FIELD = r"""(?:[^\x00-\x20,'"{}%?]+|'[^'\\%?]+'|\?)"""
_CANONICAL_LINE = f"^{_FIELD}(?:,{_FIELD})*$"
_PERCENT_CODES = {character: f"%{ord(character):02X}" for character in "%?,'\n\r"}
_ENCODING_TABLE = str.maketrans(_PERCENT_CODES)
_EMPTY_STRING_CODE = "%00"
_DECODING_TABLE = {code: character for character, code in _PERCENT_CODES.items()} | {
    _EMPTY_STRING_CODE: ""
}


class ArffSource(TextSource):
    format = "arff"

    def __init__(self, text: DecodedText) -> None:
        self.text = text
        self.arff_header = read_header(text.utf8)
        self._names = normalize_column_names(
            [attribute.name for attribute in self.arff_header.attributes]
        )
        self.attributes = dict(zip(self._names, self.arff_header.attributes, strict=True))
        self._index_header = ",".join(map(str, range(len(self._names))))
        frame = self._parse_if_canonical()
        super().__init__(self._parse_records() if frame is None else frame)
        self.declared_target = (
            self.arff_header.output if self.arff_header.output in self._names else None
        )

    @cached_property
    def spans(self) -> tuple[Rows, Rows]:
        is_blank = self.text.lines[self.arff_header.n_lines :].str.contains(
            r"^[\x00-\x20,]*(?:%|$)"
        )
        first = np.flatnonzero(~is_blank.to_numpy()) + self.arff_header.n_lines
        return first, first + 1

    @property
    def layout(self) -> Hashable:
        return tuple(
            (attribute.name, attribute.dtype, attribute.date_format)
            for attribute in self.arff_header.attributes
        )

    def get_raw_values(self, rows: Rows) -> pl.DataFrame:
        data = join_lines(self._index_header, self._records[rows])
        return pl.DataFrame(
            [_decode_column(column) for column in self._read_csv(data, typed=False)]
        )

    def _parse_if_canonical(self) -> pl.DataFrame | None:
        """Parse the body directly, without per-line normalization, if it appears canonical."""
        utf8, start = self.text.utf8, self.arff_header.n_bytes
        while utf8[start : start + 1].isspace():
            start += 1
        stop = len(utf8)
        # Blank lines and comments at the end are common.
        while stop > start:
            line_start = max(start, utf8.rfind(b"\n", start, stop - 1) + 1)
            if utf8[line_start:stop].strip()[:1] not in (b"", b"%"):
                break
            stop = line_start
        markers = [b"%", b"{", b'"', b"\\"] + ([b"'?'"] if utf8.find(b"'", start) >= 0 else [])
        # A non-canonical number or nominal value fails to parse; free text would be misread.
        if not all(map(_is_validated_by_parsing, self.arff_header.attributes)):
            markers += [b" ", b"\t", b"'", b"}", b"<"]
        if stop == start or any(utf8.find(marker, start, stop) >= 0 for marker in markers):
            return None
        body = memoryview(utf8)[start:stop]
        return self._parse_lines(b"".join([self._index_header.encode(), b"\n", body]))

    def _parse_records(self) -> pl.DataFrame:
        records = self._records
        frame = self._parse_lines(join_lines(self._index_header, records))
        if frame is not None:
            return frame
        # Bisect to find the first invalid row.
        low, high = 0, len(records)
        while high - low > 1:
            middle = (low + high) // 2
            is_valid = (
                self._parse_lines(join_lines(self._index_header, records[low:middle])) is not None
            )
            low, high = (middle, high) if is_valid else (low, middle)
        raise ValueError(self._describe_parse_error(low))

    def _parse_lines(self, data: bytes) -> pl.DataFrame | None:
        """Parse canonical lines; return None if a value or a row's field count is invalid."""
        try:
            columns = self._read_csv(data, typed=True).get_columns()
        except pl.exceptions.PolarsError:
            return None
        pairs = zip(columns, self.arff_header.attributes, strict=True)
        is_encoded = b"%" in data
        columns = [_convert_column(column, attribute, is_encoded) for column, attribute in pairs]
        null_count = sum(column.null_count() for column in columns)
        if null_count != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("?")):
            return None
        return pl.DataFrame(columns)

    def _read_csv(self, data: bytes, *, typed: bool) -> pl.DataFrame:
        native_dtypes = (pl.Float64,) if b"%" in data else (pl.Float64, pl.Enum)
        schema = {
            str(position): attribute.dtype
            if typed and attribute.dtype in native_dtypes
            else pl.String
            for position, attribute in enumerate(self.arff_header.attributes)
        }
        null_token = "?" if b"?" in data else None
        frame = pl.read_csv(data, schema=schema, quote_char="'", null_values=null_token)
        frame.columns = self._names
        return frame

    @cached_property
    def _records(self) -> pl.Series:
        """Every row as a canonical line. Sets ``weights`` if any row has a weight."""
        lines = self.text.lines[self.spans[0]]
        if lines.is_empty():
            raise ValueError("the table has no rows")
        is_canonical = lines.str.contains(_CANONICAL_LINE) & ~lines.str.contains(
            "<null>", literal=True
        )
        rows = (~is_canonical).arg_true()
        if rows.is_empty():
            return lines
        irregular_lines = lines[rows]
        if irregular_lines.str.contains(r"^\s*\{").sum() * len(self._names) > MAX_DENSE_VALUES:
            raise ValueError(
                f"the dense table would exceed the limit of {MAX_DENSE_VALUES:,} values"
            )
        unpadded = irregular_lines.str.strip_chars(" \t,").str.replace_all("[ \t,]{2,}|[ \t]", ",")
        is_only_padded = ~irregular_lines.str.contains("""['"]|<null>""") & unpadded.str.contains(
            _CANONICAL_LINE
        )
        lines.scatter(rows.filter(is_only_padded), unpadded.filter(is_only_padded))
        rows, normalized_lines = rows.filter(~is_only_padded), []
        for row, line in zip(rows, irregular_lines.filter(~is_only_padded), strict=True):
            try:
                normalized_lines.append(self._normalize_row(tokenize_line(line), row))
            except ValueError as error:
                raise ValueError(f"{self.get_location(row)}: {error}") from None
        return lines.scatter(rows, normalized_lines) if normalized_lines else lines

    def _normalize_row(self, tokens: list[str], row: int) -> str:
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            if self.weights is None:
                self.weights = np.ones(len(self.spans[0]))
            self.weights[row], tokens = _read_weight(tokens[-2]), tokens[:-3]
        is_sparse = tokens[0] == "{" and tokens[-1] == "}"
        tokens = tokens[1:-1] if is_sparse else tokens
        if "{" in tokens or "}" in tokens:
            raise ValueError("unexpected brace")
        if not is_sparse:
            return ",".join(map(_encode_token, tokens))
        if len(tokens) % 2:
            raise ValueError("a sparse row requires pairs of an index and a value")
        fields, previous = self._sparse_defaults.copy(), -1
        for index, token in zip(tokens[::2], tokens[1::2], strict=True):
            if not index.isdecimal() or not previous < int(index) < len(fields):
                raise ValueError(
                    f"sparse indices must increase from 0 to {len(fields) - 1}: {index!r}"
                )
            previous = int(index)
            fields[previous] = _encode_token(token)
        return ",".join(fields)

    @cached_property
    def _sparse_defaults(self) -> list[str]:
        """The values that a sparse row omits: zero, the first category, or the Unix epoch."""

        def get_default(attribute: ArffAttribute) -> str:
            if attribute.date_format:
                epoch = pl.Series([datetime(1970, 1, 1, tzinfo=UTC)])
                return _encode_text(epoch.dt.strftime(attribute.date_format.replace("#", ""))[0])
            if attribute.categories:
                return _encode_text(attribute.categories[0])
            return "0" if attribute.dtype == pl.Float64 else "?"

        return [get_default(attribute) for attribute in self.arff_header.attributes]

    def _describe_parse_error(self, row: int) -> str:
        """Return the error message for a ``row`` that failed to parse."""
        location = self.get_location(row)
        # The leading empty line has the same purpose as in ``escape_zlib_prefix``.
        line = b"\n" + self._records[row].encode()
        fields = pl.read_csv(
            line, has_header=False, skip_lines=1, infer_schema=False, quote_char="'"
        ).get_columns()
        if len(fields) != len(self._names):
            return f"{location} has {len(fields)} field(s), but {len(self._names)} are declared"
        for field, (name, attribute) in zip(fields, self.attributes.items(), strict=True):
            if field[0] != "?" and _convert_column(field, attribute, True)[0] is None:
                expected = "a date in the declared format" if attribute.date_format else "a number"
                expected = "a declared value" if attribute.dtype == pl.Enum else expected
                return (
                    f"{location}, column {name!r}: {_decode_column(field)[0]!r} is not {expected}"
                )
        return f"{location} cannot be read"


def _is_validated_by_parsing(attribute: ArffAttribute) -> bool:
    is_padded = any(value != value.strip() or not value for value in attribute.categories)
    return attribute.dtype == pl.Float64 or (bool(attribute.categories) and not is_padded)


def _convert_column(column: pl.Series, attribute: ArffAttribute, is_encoded: bool) -> pl.Series:
    """Cast ``column`` to its declared type; an invalid value becomes null."""
    if column.dtype != pl.String:
        return column
    column = _decode_column(column) if is_encoded else column
    if attribute.date_format:
        return parse_dates(column, attribute.date_format)
    return column.cast(attribute.dtype, strict=False)


def _read_weight(token: str) -> float:
    try:
        weight = float(token)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise ValueError(f"a row's weight must be a number of at least 0, got {token!r}")
    return weight


def _encode_token(token: str) -> str:
    return "?" if token in ("?", "<null>") else _encode_text(unquote_token(token))


def _encode_text(text: str) -> str:
    return text.translate(_ENCODING_TABLE) or _EMPTY_STRING_CODE


def _decode_column(column: pl.Series) -> pl.Series:
    return column.str.replace_many(_DECODING_TABLE)
