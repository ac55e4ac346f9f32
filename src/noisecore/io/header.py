"""Detect the rows that are not data: titles, comments, headers and totals."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from noisecore.io.options import ReadOptions
from noisecore.io.type_inference import is_missing_number

HEAD_ROWS = 50
"""The number of leading non-empty rows from which the layout is inferred."""

NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?")

_MAX_COMPARED_COLUMNS = 200
_TOTAL = r"(?i)^\s*(grand )?(totals?|sum|summe|gesamt):?\s*$"
_ORANGE_TYPE = re.compile(r"[cdst]?|continuous|discrete|string|text|time|basket|\S+(?: \S+)+")
_ORANGE_FLAGS = re.compile(r"(?:(?:[cimw]|class|ignore|meta|weight|\S+=\S*)(?: +|$))*")


class HeadRow(NamedTuple):
    first: int
    """The index of the row's first line in a text, or of the row in a sheet."""
    stop: int
    fields: Sequence[str]


@dataclass
class Layout:
    """Where the table starts, and what its header rows say."""

    data_rows: list[HeadRow]
    """The first rows of data."""
    header_row: HeadRow | None = None
    data_start: int = 0
    """The index of the first line after the header rows."""
    flags: Sequence[set[str]] = ()
    """Orange's flags per column."""
    notes: list[str] = field(default_factory=list)


def find_layout(
    rows: Sequence[HeadRow], comments: Sequence[HeadRow], options: ReadOptions, unit: str
) -> Layout:
    """Find the header among the first ``rows`` and the ``comments``, which start with ``#``.

    ``unit`` is the word for a row of the file in messages.
    """
    rows = _merge_commented_rows(rows, comments, options)
    if not rows:
        raise ValueError("the table has no rows" if options.skip_rows else "the file is empty")
    title_count = _count_title_rows([row.fields for row in rows], options)
    titles, (first_row, *data_rows) = rows[:title_count], rows[title_count:]
    notes = [f"the table starts in {unit} {first_row.first + 1}"] if titles else []
    if options.header is False:
        return Layout([first_row, *data_rows], data_start=first_row.first, notes=notes)
    if options.header is None and _resembles_data([row.fields for row in (first_row, *data_rows)]):
        raise _make_header_error(titles, first_row, unit)
    data_rows = [row for row in data_rows if row.fields != first_row.fields]
    layout = Layout(data_rows, first_row, first_row.stop, notes=notes)
    _skip_known_header_rows(layout, unit)
    if options.header is None:
        _check_single_header(layout.data_rows, options, unit)
    return layout


def normalize_column_names(header: Sequence[str]) -> list[str]:
    """Trim the names, name empty ones by position, and suffix repeated ones: ``name_2``, ..."""
    trimmed = [" ".join(field.split()) or f"column_{i}" for i, field in enumerate(header, 1)]
    check_column_names(trimmed)
    original_names, names = set(trimmed), dict[str, None]()
    if len(original_names) == len(trimmed):
        return trimmed
    last_suffixes: dict[str, int] = {}
    for name in trimmed:
        unique_name, suffix = name, last_suffixes.get(name, 1)
        while unique_name in names or (unique_name != name and unique_name in original_names):
            suffix += 1
            unique_name = f"{name}_{suffix}"
        names[unique_name], last_suffixes[name] = None, suffix
    return list(names)


def check_column_names(names: Iterable[str]) -> None:
    """Reject names that polars interprets as regular expressions, which drops the column."""
    for name in names:
        if name.startswith("^") and name.endswith("$"):
            raise ValueError(f"column {name!r}: a name cannot start with ^ and end with $")


def has_totals_row(frame: pl.DataFrame) -> bool:
    """Whether the last row is labelled as a total and contains the sum of a column."""
    texts = frame.select(pl.col(pl.String)).tail(1)
    if not texts.width or not pl.Series(texts.row(0), dtype=pl.String).str.contains(_TOTAL).any():
        return False
    return any(
        math.isclose(column[:-1].cast(pl.Float64).sum(), column[-1], rel_tol=1e-4)
        for column in frame
        if column.dtype.is_numeric() and column[-1]
    )


def has_number(fields: Iterable[str]) -> bool:
    return any(NUMBER.fullmatch(field.strip()) for field in fields)


def _merge_commented_rows(
    rows: Sequence[HeadRow], comments: Sequence[HeadRow], options: ReadOptions
) -> list[HeadRow]:
    """Add the ``#`` lines that are rows: values such as ``#12``, or a header such as ``#id``."""
    if not comments:
        return list(rows)
    # With spaces as separators, the "#" of NumPy's header is a field of its own.
    comments = [
        row._replace(fields=[f"# {row.fields[1]}", *row.fields[2:]])
        if row.fields[0] == "#" and rows and len(row.fields) == len(rows[0].fields) + 1
        else row
        for row in comments
    ]
    widths = sorted(len(row.fields) for row in rows or comments)
    fitting = [row for row in comments if len(row.fields) == widths[len(widths) // 2]]
    first_line = rows[0].first if rows else math.inf
    later_rows = [row for row in fitting if row.first > first_line and not _is_prose(row)]
    data_rows = sorted([*rows, *later_rows])
    leading_rows = [row for row in fitting if row.first < first_line]
    if not leading_rows:
        return data_rows
    table = [row.fields for row in data_rows]
    if table and _names_numeric_columns(table) and not _resembles_data(table):
        return data_rows
    # Leading rows of data such as "#12,0.5" follow the header, if there is one.
    while len(leading_rows) > 1 and not _is_prose(leading_rows[-1]):
        is_data = has_number(leading_rows[-1].fields) or not rows
        if not is_data:
            break
        data_rows.insert(0, leading_rows.pop())
    candidate = leading_rows[-1]
    needs_header = options.header is not False and (not table or _resembles_data(table))
    if _is_prose(candidate) and not needs_header:
        return data_rows
    # NumPy's savetxt writes the header as a comment.
    is_commented = _is_prose(candidate) and not has_number(candidate.fields)
    first_field = candidate.fields[0].removeprefix("# " if is_commented else "")
    return [candidate._replace(fields=[first_field, *candidate.fields[1:]]), *data_rows]


def _is_prose(row: HeadRow) -> bool:
    return row.fields[0].startswith(("# ", "##"))


def _count_title_rows(head: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Return the index of the first row with a typical field count; earlier rows are titles."""
    field_counts = [sum(map(bool, map(str.strip, row))) for row in head]
    typical_count = sorted(field_counts)[len(field_counts) * 3 // 4]
    is_start_given = any(skipped and skipped.start == 0 for skipped in options.skipped_ranges)
    for position, (row, count) in enumerate(zip(head, field_counts, strict=True)):
        if count > 0.7 * typical_count or (is_start_given and count > 1):
            return position
        # pandas and R leave the column of row names without a name.
        is_above_data = count > 1 and any(map(has_number, head[position + 1 : position + 2]))
        if count == typical_count - 1 and (not row[0].strip() or is_above_data):
            return position
    raise AssertionError("at least one row has the typical field count")


def _get_columns(rows: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """Transpose the first columns of ``rows``."""
    trimmed = (map(str.strip, row[:_MAX_COMPARED_COLUMNS]) for row in rows)
    return list(zip_longest(*trimmed, fillvalue=""))


def _resembles_data(rows: Sequence[Sequence[str]]) -> bool:
    """Whether most fields of the first row are numbers, or values of their columns."""
    first_row = [field.strip() for field in rows[0]]
    if len(rows) < 2 or _is_index_sequence(first_row):
        return False
    other_rows = [row for row in rows[1:] if list(map(str.strip, row)) != first_row]
    columns = [column for column in _get_columns([first_row, *other_rows]) if column[0]]
    number_count = sum(bool(NUMBER.fullmatch(name)) for name, *_ in columns)
    value_count = sum(bool(NUMBER.fullmatch(name)) or name in values for name, *values in columns)
    return 2 * value_count > len(columns) or 2 * number_count >= len(columns)


def _is_index_sequence(fields: list[str]) -> bool:
    """Whether the names are pandas' defaults, after an unnamed index and before a label."""
    names = fields[not fields[0] :]
    return names[:3] == ["0", "1", "2"] and names[:-1] == list(map(str, range(len(names) - 1)))


def _get_numeric_column_heads(rows: Sequence[Sequence[str]], depth: int = 1) -> list[str]:
    """Return the first field of each column in which the rows after ``depth`` are numbers."""
    return [
        column[0]
        for column in _get_columns(rows)
        if len(values := list(filter(None, column[depth:])))
        and 2 * sum(bool(NUMBER.fullmatch(value)) for value in values) > len(values)
    ]


def _names_numeric_columns(rows: Sequence[Sequence[str]]) -> bool:
    return any(name and not NUMBER.fullmatch(name) for name in _get_numeric_column_heads(rows))


def _make_header_error(titles: Sequence[HeadRow], first_row: HeadRow, unit: str) -> ValueError:
    partial_headers = [row for row in titles if sum(map(bool, map(str.strip, row.fields))) > 1]
    if partial_headers:
        first, last = partial_headers[0].first + 1, partial_headers[-1].first + 1
        return ValueError(
            f"the header seems to span several {unit}s, or to lack names ({unit}s {first} to "
            f"{last}); pass --skip-rows {last - 1 or '0'} (skip_rows=) to take the names from "
            f"{unit} {last}, or --no-header (header=False)"
        )
    fields = ", ".join(field.strip()[:30] for field in first_row.fields[:3])
    return ValueError(
        f"no header: the first row ({fields}, ...) looks like data; pass --no-header "
        "(header=False), --header if these are names, or --skip-rows if it is a title"
    )


def _skip_known_header_rows(layout: Layout, unit: str) -> None:
    """Skip the second and third header row of Orange and of Qualtrics."""
    if len(layout.data_rows) < 2 or layout.data_rows[0].first != layout.data_start:
        return
    second, third = layout.data_rows[:2]
    types = [field.strip() for field in second.fields]
    # An empty third row is not among the rows.
    flags = [field.strip() for field in third.fields] if third.first == second.stop else [""]
    if all(field.startswith('{"ImportId"') for field in flags):
        program = "Qualtrics"
    elif (
        all(map(_ORANGE_TYPE.fullmatch, types))
        and any(field and " " not in field for field in types)
        and all(map(_ORANGE_FLAGS.fullmatch, flags))
        and ("" in flags or max(map(len, flags)) > 1)
    ):
        program, layout.flags = "Orange", [set(field.split()) for field in flags]
    else:
        return
    layout.data_start = third.stop if third.first == second.stop else second.stop
    layout.data_rows = [row for row in layout.data_rows if row.first >= layout.data_start]
    layout.notes.append(
        f"{unit}s {second.first + 1} to {layout.data_start} are {program}'s header, not data"
    )


def _check_single_header(data_rows: Sequence[HeadRow], options: ReadOptions, unit: str) -> None:
    """Reject leading rows with words in most numeric columns, such as units or questions."""
    count = 0
    while count < len(data_rows) - 2:
        fields = _get_numeric_column_heads([row.fields for row in data_rows[count:]])
        words = pl.Series(
            [field for field in fields if not NUMBER.fullmatch(field)], dtype=pl.String
        )
        is_word = words.str.contains(r"\pL") & ~is_missing_number(words, options.missing_values)
        if is_word.sum() < max(2, len(fields) / 2):
            break
        count += 1
    if count:
        first, last = data_rows[0].first + 1, data_rows[count - 1].stop
        raise ValueError(
            f"{unit} {first} has words above columns of numbers, like a further header row; "
            f"pass --skip-rows {first}-{last} (skip_rows='{first}-{last}'), "
            "or --header if it is data"
        )
