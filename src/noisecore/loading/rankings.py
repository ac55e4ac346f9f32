"""Load ranked lists from a PrefLib file or a table, for ``noisecore aggregate``."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.labels import find_name
from noisecore.io.options import ReadOptions
from noisecore.io.preflib import PREFLIB_SUFFIXES, read_preflib
from noisecore.io.reading import TableFiles
from noisecore.io.streams import STANDARD_STREAM, describe_input
from noisecore.io.type_inference import MISSING_TOKENS
from noisecore.loading.ranking_columns import (
    IDENTIFIER,
    TEXT,
    are_lists_in_columns,
    find_number_roles,
    find_order_roles,
    is_position_name,
    sort_by_position,
)
from noisecore.loading.ranking_items import (
    Order,
    detect_item_separator,
    has_reordered_words,
    merge_column_variants,
    merge_order_variants,
    read_item_names,
    read_raw_text,
    split_items,
)

_MIN_ROWS_OF_COLUMN_LISTS = 5


class RankedLists(NamedTuple):
    kind: str
    """``"ranks"``, ``"scores"`` or ``"orders"``: the parameter of ``aggregate_ranks``."""
    matrix: Any
    """One row per list: a dense or sparse array, or an object array of orders."""
    item_names: list[str] | None
    list_names: list[str]
    weights: NDArray[np.number]
    layout: str
    """Describes where the lists are in the file, so that the user can verify it."""
    notes: Sequence[str] = ()


class RankTableOptions(NamedTuple):
    """The options of ``noisecore aggregate`` that describe a table."""

    kind: str | None
    lists: str | None
    names: str | None
    ignore: tuple[str, ...]
    keep: tuple[str, ...]
    weights: str | None
    item_separator: str | None
    zero_based: bool


def load_ranked_lists(
    path: Path, options: RankTableOptions, read_options: ReadOptions, absent: str | None
) -> RankedLists:
    has_suffix = set(PREFLIB_SUFFIXES) & {suffix.lower() for suffix in path.suffixes[-2:]}
    if has_suffix or (path == STANDARD_STREAM and options.kind is None):
        return _load_preflib(path, options, read_options)
    if options.kind is None:
        raise ValueError(
            f"specify the content of {describe_input(path)}: --kind ranks (1 is best), --kind "
            "scores (highest is best) or --kind orders (item names, best first)"
        )
    if options.item_separator is not None and options.kind != "orders":
        raise ValueError("--item-separator applies only to --kind orders")
    if options.zero_based and options.kind != "ranks":
        raise ValueError("--zero-based applies only to --kind ranks")
    files = TableFiles([path], read_options)
    return _RankTable(files, options.kind, options, read_options).extract_lists(absent)


def _load_preflib(path: Path, options: RankTableOptions, read_options: ReadOptions) -> RankedLists:
    for name, value in (options._asdict() | asdict(read_options)).items():
        if value not in (None, ()) and name != "encoding" and (name != "zero_based" or value):
            option = name.replace("_", "-")
            raise ValueError(
                f"--{option} applies only to tables with --kind, not to a PrefLib file"
            )
    try:
        ranks, counts, item_names = read_preflib(path, sparse=True, encoding=read_options.encoding)
    except ValueError as error:
        raise ValueError(
            f"{error}" + " (a table needs --kind)" * (path == STANDARD_STREAM)
        ) from None
    list_names = _make_default_names(len(counts))
    return RankedLists("ranks", ranks, item_names, list_names, counts, "PrefLib orders")


class _RankTable:
    """A table of ranks, scores or orders. The constructor selects the columns that are data."""

    def __init__(
        self, files: TableFiles, kind: str, options: RankTableOptions, read_options: ReadOptions
    ) -> None:
        self.files, self.kind, self.options, self.read_options = files, kind, options, read_options
        self.notes, self.header = list(files.notes), files.sources[0].header
        self.weight_column = options.weights if options.weights in files.columns else None
        name_column = options.names and find_name(options.names, files.columns)
        excluded = {*self._find_columns(options.ignore), self.weight_column, name_column}
        if not (columns := [name for name in files.columns if name not in excluded]):
            raise ValueError(f"the table has no {kind}")
        if kind == "orders":
            self.frame = read_item_names(files, columns, read_options.missing_values, self.notes)
            reasons = find_order_roles(self.frame, self.header, options.lists != "columns")
        else:
            self.frame = files.frame[columns]
            reasons = find_number_roles(self.frame, self.header, kind)
        kept = self._find_columns(options.keep)
        reasons = {name: reason for name, reason in reasons.items() if name not in kept}
        self.columns = [name for name in columns if name not in reasons]
        if not self.columns:
            raise ValueError(f"the table has no {kind}")
        name_column = name_column or self._select_name_column(reasons)
        self.row_names = self._read_row_names(name_column)
        self.notes += [
            f"column {name!r} is not data: {reason} (--keep overrides)"
            for name, reason in reasons.items()
            if name != name_column or kind == "orders" or self.frame[name].dtype.is_numeric()
        ]

    def extract_lists(self, absent: str | None) -> RankedLists:
        item_names = None
        if self.kind == "orders":
            orders, axis = self._read_orders(absent)
            matrix = np.fromiter(orders, object, len(orders))
        else:
            matrix, axis = self._read_values()
            item_names = self.columns if axis == "rows" else self.row_names
            matrix, item_names = merge_column_variants(matrix, item_names, self.notes)
        list_names = self.row_names if axis == "rows" else self.columns
        weights, layout = self._read_weights(len(list_names), axis), f"the table's {axis}"
        return RankedLists(self.kind, matrix, item_names, list_names, weights, layout, self.notes)

    def _find_columns(self, texts: tuple[str, ...]) -> set[str]:
        columns = self.files.columns
        return {
            find_name(name, columns)
            for text in texts
            for name in ([text] if text in columns else text.split(","))
        }

    def _select_name_column(self, reasons: dict[str, str]) -> str | None:
        """Prefer distinct text, such as item names, to a counter, and both to repeated text."""
        identifiers = [
            name
            for name, reason in reasons.items()
            if reason == IDENTIFIER and not self.frame[name].has_nulls()
        ]
        identifiers.sort(key=lambda name: self.files.frame[name].dtype.is_numeric())
        first = self.files.columns[0]
        is_labelled = self.kind != "orders" and reasons.get(first) in (TEXT, IDENTIFIER)
        is_labelled = is_labelled and 2 * self.frame[first].count() > self.frame.height
        return next(iter(identifiers), first if is_labelled else None)

    def _read_row_names(self, column: str | None) -> list[str]:
        if not column:
            return _make_default_names(self.frame.height)
        names = read_raw_text(self.files, [column]).to_series().to_list()
        if None in names:
            raise ValueError(
                f"{self.files.get_location(names.index(None))} has no name in column {column!r}; "
                "name the row or delete it, or pass the column to --ignore"
            )
        return names

    def _read_values(self) -> tuple[NDArray[np.float64], str]:
        """Return lists x items, and the table's axis along which the lists lie."""
        matrix = self._read_numbers(self.columns)
        is_transposed = False
        if self.kind == "ranks":
            ranks = matrix + 1 if self.options.zero_based else np.where(matrix, matrix, np.nan)
            is_transposed = not self.options.lists and are_lists_in_columns(ranks)
        axis = self.options.lists or ("columns" if is_transposed else "rows")
        if self.kind == "ranks":
            self._check_low_ranks(matrix, axis)
            matrix = ranks
        return matrix.T if axis == "columns" else matrix, axis

    def _check_low_ranks(self, matrix: NDArray[np.float64], axis: str) -> None:
        """A rank of 0 means "not ranked", unless the lists could equally well count from 0."""

        def describe_first(mask: NDArray[np.bool_]) -> str:
            row, column = np.argwhere(mask)[0].tolist()
            location = self.files.get_location(row)
            return f"{location}, column {self.columns[column]!r}: rank {matrix[row, column]:g}"

        if (is_negative := matrix < 0).any():
            raise ValueError(
                f"{describe_first(is_negative)} is negative; if it means 'not ranked', pass "
                f"--na-values={matrix[is_negative][0]:g}"
            )
        if self.options.zero_based or not (is_zero := matrix == 0).any():
            return
        zero_counts = is_zero.sum(axis=int(axis == "rows"))
        if (zero_counts == 1).mean() >= 0.5 and zero_counts.all():
            raise ValueError(
                f"{describe_first(is_zero)} is ambiguous; pass --na-values 0 if it means "
                "'not ranked', or --zero-based if it is the best rank"
            )
        self.notes.append("read rank 0 as 'not ranked' (--zero-based overrides)")

    def _read_orders(self, absent: str | None) -> tuple[list[Order], str]:
        axis = self.options.lists or "rows"
        frame = self.frame[sort_by_position(self.columns) if axis == "rows" else self.columns]
        if frame.columns != self.columns:
            self.notes.append("ordered the columns by the positions in their names")
        separator = self.options.item_separator
        if separator is None and axis == "rows":
            separator = self._detect_separator(frame, absent)
        rows = frame.iter_rows() if axis == "rows" else map(pl.Series.to_list, frame)
        if separator:
            missing = {*MISSING_TOKENS, *self.read_options.missing_values}
            orders = [
                [item for text in row for item in split_items(text, separator, missing)]
                for row in rows
            ]
        else:
            # Interning stores each name once, not once for each list.
            orders = [list(map(sys.intern, filter(None, row))) for row in rows]
        self._check_header(orders)
        has_distinct_columns = all(column.drop_nulls().is_unique().all() for column in frame)
        may_be_columns = not self.options.lists and not separator and has_distinct_columns
        for order, name in zip(
            orders, self.row_names if axis == "rows" else self.columns, strict=True
        ):
            if len(set(order)) < len(order):
                item, count = Counter(order).most_common(1)[0]
                raise ValueError(
                    f"list {name!r} contains {item!r} {count} times; if it marks an unused rank, "
                    "pass it to --na-values"
                    + "; if each column is a list, pass --lists columns"
                    * may_be_columns
                )
        is_long = frame.height > frame.width and frame.height >= _MIN_ROWS_OF_COLUMN_LISTS
        if may_be_columns and is_long and not any(map(is_position_name, self.columns)):
            raise ValueError(
                "no column repeats an item, so each may be a list; pass --lists columns or "
                "--lists rows"
            )
        return merge_order_variants(orders, self.notes), axis

    def _detect_separator(self, frame: pl.DataFrame, absent: str | None) -> str | None:
        """Detect a whole ranking in one field."""
        separators = {column.name: detect_item_separator(column) for column in frame}
        name = next(filter(separators.get, separators), self.columns[0])
        if frame.width == 1 and separators[name]:
            self.notes.append(f"split column {name!r} into items at {separators[name]!r}")
            return separators[name]
        if separators[name]:
            raise ValueError(
                f"column {name!r} holds whole rankings; pass the other columns to --ignore, "
                "or --item-separator '' if its values are item names"
            )
        # Lists of one item compare no pair, unless the absent items are last.
        if frame.width == 1 and (absent != "last" or has_reordered_words(frame[name])):
            raise ValueError(
                f"every list is one field of column {name!r}; pass --item-separator to split it "
                "('' for one item in each list), or --lists columns"
            )
        return None

    def _check_header(self, orders: list[Order]) -> None:
        """In a table of names, only a column name that is also an item shows a missing header."""
        names = set(self.columns)
        items = {item for order in orders for item in order if item in names}
        if self.read_options.header is None and items:
            raise ValueError(
                f"{min(items)!r} is both a column name and an item; "
                "pass --no-header if the first row holds items, or else --header"
            )

    def _read_weights(self, list_count: int, axis: str) -> NDArray[np.float64]:
        if (text := self.options.weights) is None:
            return np.ones(list_count)
        if self.weight_column and axis == "columns":
            raise ValueError("the lists are columns, so --weights takes one number per list")
        if self.weight_column:
            return self._read_numbers([self.weight_column])[:, 0]
        try:
            return np.array([float(number) for number in text.split(",")])
        except ValueError:
            raise ValueError(f"--weights: {text!r} is neither a column nor numbers") from None

    def _read_numbers(self, columns: list[str]) -> NDArray[np.float64]:
        hint = "correct it, pass the value to --na-values, or pass the column to --ignore"
        self.files.check_parse_issues(set(columns), hint)
        frame = self.files.frame[columns]
        texts = frame.cast({~pl.selectors.numeric(): pl.String})
        numbers = texts.cast(pl.Float64, strict=False)
        has_text = numbers.null_count().to_numpy() > frame.null_count().to_numpy()
        if has_text.any():
            column = int(has_text.argmax())
            series = frame.to_series(column)
            row = (numbers.to_series(column).is_null() & series.is_not_null()).arg_true()[0]
            raise ValueError(
                f"{self.files.get_location(row)}, column {series.name!r}: {series[row]!r} is not "
                f"a number; {hint}"
            )
        return numbers.to_numpy()


def _make_default_names(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
