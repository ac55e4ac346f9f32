"""Item names in a table of rankings: padding, several names in one field, and variants."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.labels import normalize_name
from noisecore.io.reading import TableFiles
from noisecore.io.type_inference import MISSING_TOKENS

type Order = list[str]

# Cast vote records mark an unused or a spoiled rank with these.
_BALLOT_MARKERS = ["undervote", "overvote"]
_SEPARATORS = (";", ">", "|", "\n", "\t", ",")
_SAMPLE_ROWS = 1000


def read_item_names(
    files: TableFiles, columns: list[str], missing_values: Collection[str], notes: list[str]
) -> pl.DataFrame:
    """Return the unparsed text, so that 007 and 7 stay distinct, with null for padding."""
    frame = read_raw_text(files, columns)
    is_delimited = files.sources[0].format == "delimited"
    cleaned, markers = [], set[str]()
    for column in frame:
        is_token = column.is_in(MISSING_TOKENS)
        # The reader knows which tokens of a text file are quoted, and so are values.
        is_token &= files.frame[column.name].is_null() if is_delimited else True
        is_marker = is_token | column.str.to_lowercase().is_in(_BALLOT_MARKERS)
        markers.update(column.filter(is_marker))
        is_padding = is_marker | column.is_in(list(missing_values))
        names = column.set(is_padding.fill_null(False), None)
        # pandas writes a padded column of integers as 1.0, 2.0, ...
        if names.has_nulls() and names.str.contains(r"^\d+\.0$").all():
            names = names.str.strip_suffix(".0")
        cleaned.append(names)
    notes += [f"read {marker!r} as an unused rank" for marker in sorted(markers)]
    return pl.DataFrame(cleaned)


def read_raw_text(files: TableFiles, columns: list[str]) -> pl.DataFrame:
    frame = files.get_raw_values(np.arange(files.frame.height))[columns]
    normalized = pl.all().cast(pl.String).str.strip_chars().str.normalize("NFC")
    return frame.select(normalized.replace("", None))


def detect_item_separator(column: pl.Series) -> str | None:
    """Return the character that joins several items in the fields of ``column``, if any.

    Such a character may also be part of a name, so some item must occur in two positions.
    """
    texts = column.drop_nulls().unique(maintain_order=True).head(_SAMPLE_ROWS).to_list()
    for separator in _SEPARATORS:
        orders = [split_items(text, separator, ()) for text in texts]
        positions = {(item, index) for order in orders for index, item in enumerate(order)}
        if len(positions) > len(dict(positions)) and not any("=" in text for text in texts):
            return separator
    return None


def has_reordered_words(column: pl.Series) -> bool:
    """Whether two distinct fields consist of the same words, as two rankings would."""
    words = column.drop_nulls().unique().str.to_lowercase().str.extract_all(r"\w+").unique()
    return words.list.sort().n_unique() < len(words)


def split_items(text: str | None, separator: str, missing_values: Collection[str]) -> Order:
    items = map(str.strip, (text or "").split(separator))
    return [sys.intern(item) for item in items if item and item not in missing_values]


def merge_order_variants(orders: list[Order], notes: list[str]) -> list[Order]:
    """Replace names that differ only in case or white space, unless one list holds two of them."""
    counts = Counter(item for order in orders for item in order)
    groups = _group_variants([name for name, _ in counts.most_common()])
    group_of = {name: index for index, group in enumerate(groups) for name in group}
    if not group_of:
        return orders
    distinct_groups: set[int] = set()
    for order in orders:
        indices = Counter(group_of[name] for name in group_of.keys() & order)
        distinct_groups.update(index for index, count in indices.items() if count > 1)
    replacements = {
        name: groups[index][0]
        for name, index in group_of.items()
        if index not in distinct_groups and name != groups[index][0]
    }
    notes += [_describe_merge(*pair) for pair in replacements.items()]
    return [[replacements.get(name, name) for name in order] for order in orders]


def merge_column_variants(
    matrix: NDArray[np.float64], names: list[str], notes: list[str]
) -> tuple[NDArray[np.float64], list[str]]:
    """Like ``merge_order_variants``, for lists x items with one of ``names`` for each column."""
    groups = _group_variants(list(dict.fromkeys(names)))
    columns = {name: column for column, name in enumerate(names)}
    is_kept, matrix = np.ones(len(names), bool), matrix.copy() if groups else matrix
    for group in groups:
        first, *others = indices = [columns[name] for name in group]
        if (~np.isnan(matrix[:, indices])).sum(axis=1).max() <= 1:
            matrix[:, first], is_kept[others] = np.fmin.reduce(matrix[:, indices], axis=1), False
            notes += [_describe_merge(name, group[0]) for name in group[1:]]
    return matrix.compress(is_kept, axis=1), [names[column] for column in np.flatnonzero(is_kept)]


def _group_variants(names: list[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[normalize_name(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _describe_merge(variant: str, name: str) -> str:
    return f"read item {variant!r} as {name!r}"
