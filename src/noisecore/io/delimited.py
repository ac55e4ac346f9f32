"""Read CSV, TSV and other delimited text, including irregular spreadsheet exports."""

from collections.abc import Hashable, Sequence

import numpy as np
import polars as pl

from noisecore.io.dialect import detect_dialect
from noisecore.io.frames import replace_columns
from noisecore.io.header import NUMBER, Layout, find_layout, normalize_column_names
from noisecore.io.labels import infer_target_column
from noisecore.io.options import ReadOptions
from noisecore.io.records import RecordParser
from noisecore.io.source import Rows, TextSource, get_columns_of_type
from noisecore.io.text import DecodedText
from noisecore.io.type_inference import (
    MISSING_TOKENS,
    NumberFormat,
    detect_decimal,
    infer_column_types,
    is_missing_number,
    restore_raw_text,
)

_SAMPLE_SIZE, _MAX_COMPARED_FIELDS = 10_000, 100


class DelimitedSource(TextSource):
    format = "delimited"

    def __init__(self, text: DecodedText, options: ReadOptions) -> None:
        self.text, self._options = text, options
        if b"\0\0\0" in text.utf8[:100] or text.utf8[:100].count(b"\0") > 10:
            raise ValueError(
                "the file is binary, and neither Parquet nor a workbook; if it is text, pass "
                "--encoding (encoding=)"
            )
        self.dialect, head = detect_dialect(text, options)
        layout = find_layout(head.rows, head.comments, options, "line")
        if options.quote_char is None:
            self._check_no_single_quoting(layout)
        raw_header = _complete_header(layout)
        self._records = RecordParser(
            text, self.dialect, normalize_column_names(raw_header), layout, options
        )
        super().__init__(self._records.parse_typed(), raw_header)
        # polars pads a short row with nulls. Only trailing unnamed columns may be omitted.
        named_widths = (i for i in range(len(raw_header), 0, -1) if raw_header[i - 1].strip())
        width = next(named_widths, len(raw_header))
        self._records.check_min_field_count(self.frame[:, width - 1].is_null().arg_true(), width)
        self.decimal = options.decimal or self._detect_decimal(layout)
        self._retype_columns()
        self._restore_literal_tokens(layout)
        self.apply_layout(layout)
        if lines := self._records.comment_lines:
            self.notes.append(
                f"{len(lines):,} line(s) that start with # are skipped as comments (the first is "
                f"line {lines[0] + 1}; --comment '' overrides)"
            )

    @property
    def spans(self) -> tuple[Rows, Rows]:
        return self._records.first, self._records.stop

    @property
    def layout(self) -> Hashable:
        return self.dialect, self.decimal == ",", *self.frame.columns

    def get_raw_values(self, rows: Rows) -> pl.DataFrame:
        return self._records.parse_text(rows)

    def get_raw_columns(self, rows: Rows, names: Sequence[str]) -> pl.DataFrame:
        return self._records.parse_text(rows, names)

    def get_typed_values(self, rows: Rows) -> pl.DataFrame:
        return restore_raw_text(self.frame[rows], self.get_raw_values(rows))

    def _check_no_single_quoting(self, layout: Layout) -> None:
        """Reject a separator between single quotes, which would shift the columns."""
        if b"'" not in self.text.utf8:
            return
        separator = self.dialect.separator_pattern
        lines = self.text.lines[layout.header_row.first if layout.header_row else 0 :]
        rows = lines.str.contains("'", literal=True).arg_true()
        unquoted = lines[rows].str.replace_all(r"""\\'|"[^"]*(?:"|$)""", "")
        # The closing quote follows a word, unlike those of the two values in '90s,'80s.
        pattern = f"(?:^|{separator}) *'[^'{separator}]*{separator}[^']*'(?: *{separator}|\\s*$)"
        is_quoted = unquoted.str.contains(pattern) & ~unquoted.str.starts_with("#")
        for row in rows.filter(is_quoted).head(1):
            raise ValueError(
                f"line {self.text.n_lines - len(lines) + row + 1} has a separator between single "
                """quotes; pass --quote-char "'" (quote_char="'") if they enclose a value, """
                """or else --quote-char '"'"""
            )

    def _detect_decimal(self, layout: Layout) -> str | None:
        text_columns = get_columns_of_type(self.frame, pl.String)
        step = self.frame.height * len(text_columns) // _SAMPLE_SIZE + 1
        head_fields = [field for row in layout.data_rows for field in row.fields[:_SAMPLE_SIZE]]
        sample = [pl.Series(head_fields[:_SAMPLE_SIZE], dtype=pl.String)]
        if text_columns := text_columns[:_SAMPLE_SIZE]:
            height = self.frame.height
            indices = np.arange(len(text_columns))[:, None] * height + np.arange(0, height, step)
            sample.append(pl.concat(text_columns)[indices.ravel()])
        return detect_decimal(sample, default_to_point=self.dialect.separator != ";")

    def _retype_columns(self) -> None:
        """Reparse from raw text the columns whose type the first rows did not determine."""
        texts = get_columns_of_type(self.frame, pl.String)
        names_to_reparse = self._find_type_mismatches()
        if self.decimal != ".":
            names_to_reparse += self.frame.select(pl.col(pl.Float64)).columns
        elif self._may_have_nan() and (floats := self.frame.select(pl.col(pl.Float64))).width:
            has_nan = np.isnan(floats.sum().to_numpy()[0])
            self.frame = self.frame.with_columns(floats[:, has_nan].fill_nan(None))
        if names_to_reparse:
            texts += self._reparse_columns(names_to_reparse)
        number_format = NumberFormat(
            self.decimal, self._options.decimal is not None, self._options.missing_words
        )
        self.frame, self.parse_issues = infer_column_types(self.frame, texts, number_format)

    def _may_have_nan(self) -> bool:
        """Searching the text is faster than summing each column only if the table is wide."""
        is_wide = self.frame.width > self.frame.height
        return not is_wide or self.text.contains_any(
            (b"nan", b"NaN", b"NAN", b"Nan"), self.spans[0][0]
        )

    def _reparse_columns(self, names: list[str]) -> list[pl.Series]:
        """Convert in one call the columns of ordinary floats; return the raw text of the others."""
        texts = self._records.parse_text(slice(None), names)
        if self.decimal != ".":
            return texts.get_columns()
        numbers = texts.cast(pl.Float64, strict=False).fill_nan(None)
        is_parsed = np.equal(numbers.null_count().row(0), texts.null_count().row(0))
        self.frame = self.frame.with_columns(numbers[:, is_parsed])
        return texts[:, ~is_parsed].get_columns()

    def _find_type_mismatches(self) -> list[str]:
        """Return the non-string columns in which a value that failed to parse became null."""
        if not self._records.may_have_type_mismatches:
            return []
        has_nulls = np.flatnonzero(self.frame.null_count().row(0))
        typed = self.frame[:, has_nulls].select(pl.exclude(pl.String))
        if not typed.width:
            return []
        is_null = typed.select(pl.all().is_null()).to_numpy()
        rows = np.flatnonzero(is_null.any(axis=1))
        # Both are in column-major order.
        texts = pl.concat(self._records.parse_text(rows, typed.columns).get_columns())
        mask = is_null[rows].ravel(order="F")
        nulls = pl.DataFrame(
            {"column": np.flatnonzero(mask) // len(rows), "text": texts.filter(mask)}
        ).unique()
        is_missing = is_missing_number(nulls["text"], self._options.missing_words)
        return typed[:, nulls["column"].filter(~is_missing).unique().sort()].columns

    def _restore_literal_tokens(self, layout: Layout) -> None:
        """In text columns, make values of the tokens that are quoted, as "NA" for a region."""
        quote, keeps_tokens = self.dialect.quote, self._options.keeps_missing_tokens
        if not (keeps_tokens or (quote and quote.encode() in self.text.utf8)):
            return
        # A column of nothing but tokens has been typed as numeric.
        columns = zip(self.header, self.frame.dtypes, self.frame.null_count().row(0), strict=True)
        height = self.frame.height
        names = [
            name
            for name, dtype, count in columns
            if count == height or (count and type(dtype) is pl.String)
        ]
        tokens = [token for token in MISSING_TOKENS if token not in self._options.missing_values]
        if names and not keeps_tokens and self._quotes_numbers(layout):
            # Quotes then say nothing, and only a label NA is likely to be a value.
            target = infer_target_column(self.frame.columns)
            names, tokens = [n for n in names if n == target], [t for t in tokens if t == "NA"]
        if not names or not tokens:
            return
        if keeps_tokens:
            is_literal = self._records.parse_text(slice(None), names).select(
                pl.all().str.strip_chars().is_in(tokens).fill_null(False)
            )
        elif (
            quote
            and self._records.lines.str.contains_any([quote + t + quote for t in tokens]).any()
        ):
            is_literal = self._records.find_quoted_tokens(tokens, names)
        else:
            return
        names = [mask.name for mask in is_literal if mask.any()]
        restored_columns = []
        for raw_values in self._records.parse_text(slice(None), names) if names else ():
            name, text = raw_values.name, raw_values.str.strip_chars()
            restored_columns.append(
                text.zip_with(is_literal[name], self.frame[name].cast(pl.String))
            )
            for token in text.filter(is_literal[name]).head(0 if keeps_tokens else 1):
                self.notes.append(
                    f"column {name!r}: the quoted {token!r} is a value (--na-values overrides)"
                )
        self.frame = replace_columns(self.frame, restored_columns)

    def _quotes_numbers(self, layout: Layout) -> bool:
        quote = self.dialect.quote
        if not quote or not layout.data_rows:
            return False
        first_row = layout.data_rows[0]
        numbers = list(filter(NUMBER.fullmatch, first_row.fields[:_MAX_COMPARED_FIELDS]))
        line = self.text.get_line(first_row.first)
        return bool(numbers) and all(quote + number + quote in line for number in numbers)


def _complete_header(layout: Layout) -> list[str]:
    """Return the raw names, with an empty one for the row names, which R's write.table omits."""
    rows = [row.fields for row in layout.data_rows]
    if layout.header_row is None:
        return [""] * len(rows[0])
    header = list(layout.header_row.fields)
    has_row_names = (
        all(len(row) == len(header) + 1 for row in rows)
        # Otherwise every row has a trailing separator.
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
    return ["", *header] if has_row_names else header
