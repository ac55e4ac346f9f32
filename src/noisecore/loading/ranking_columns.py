"""Detect the columns of a table of rankings that are not data: identifiers, dates and remarks.

Any word may be the name of an item, so a column's name alone excludes it only if it ends in "id".
"""

import re
from collections import Counter
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy from scipy.stats import rankdata

from noisecore.audit.roles import find_roles, split_name
from noisecore.table import Labels, encode_table

IDENTIFIER = "it identifies the rows"
TEXT = "it contains text"
_UNRELATED = "its values occur in no other column"

_SAMPLE_ROWS = 4000
_ID_WORDS = {"id", "uuid", "guid"}
_ID_NAME = re.compile(
    r"(?:unnamed 0|index|row|no|nr|number|name|e ?mail(?: address)?|(?:ballot|case|entry|judge|"
    r"participant|rater|record|respondent|response|reviewer|subject|user|voter)(?: n[a-z]*)?)?"
)
_REMARK_WORD = re.compile(r"(?:remark|comment|note)s?|feedback|timestamp")
_PERSON_WORDS = {"ballot", "participant", "respondent", "voter"}
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]
_POSITION_WORD = re.compile(
    r"\d+|st|nd|rd|th|last|choice|rank|pref(?:erence)?|place|position|top|" + "|".join(_ORDINALS)
)


def are_ranks(rows: NDArray[np.float64], allow_ties: bool = True) -> bool:
    """Whether every row is a ranking from 1, under any of the usual conventions for ties."""
    sorted_rows = np.sort(rows, axis=1)
    is_last_of_tie = np.diff(sorted_rows, axis=1, append=np.nan) != 0
    positions = np.broadcast_to(np.arange(1, rows.shape[1] + 1), rows.shape)
    increments = np.diff(sorted_rows, axis=1, prepend=0)
    is_too_low = (sorted_rows < 1) | ((increments > 0) & (increments < 1))
    is_invalid = is_too_low | (is_last_of_tie & (sorted_rows > positions))
    return not is_invalid.any() and bool(allow_ties or is_last_of_tie.all())


def are_lists_in_columns(ranks: NDArray[np.float64]) -> bool:
    """Whether the columns are rankings, and the rows are not, or only with ties."""
    if not are_ranks(ranks.T) or are_ranks(ranks, allow_ties=False):
        return False
    if are_ranks(ranks):
        return len(ranks) > 2 and are_ranks(ranks.T, allow_ties=False)
    # The columns of many short ballots pass for rankings with many ties, so test more strictly.
    return np.nanmax(ranks) > 2 * ranks.shape[1] or any(
        np.array_equal(ranks, rankdata(ranks, method, axis=0, nan_policy="omit"), equal_nan=True)
        and (method != "dense" or np.nanmax(ranks) >= 0.75 * len(ranks))
        for method in ("min", "average", "max", "dense")
    )


def sort_by_position(names: list[str]) -> list[str]:
    """Sort names such as "Rank 10" and "Rank 2". Any other names keep their order."""
    positions = {}
    for name in filter(is_position_name, names):
        for word in split_name(name):
            if word.isdecimal() or word in _ORDINALS:
                positions[name] = int(word) if word.isdecimal() else _ORDINALS.index(word) + 1
    is_complete = len(set(positions.values())) == len(names)
    return sorted(names, key=positions.__getitem__) if is_complete else names


def is_position_name(name: str) -> bool:
    """Whether ``name`` is like "Rank 1" or "first choice", which heads a position of an order."""
    words = split_name(name)
    is_position = [bool(_POSITION_WORD.fullmatch(word)) for word in words]
    return all(is_position) if len(words) == 1 else sum(is_position) > 1


def find_number_roles(frame: pl.DataFrame, header: dict[str, str], kind: str) -> dict[str, str]:
    """Return the reason to exclude each column of a table of ranks or scores that is not data."""
    reasons, numeric_names = {}, []
    for name, dtype in frame.schema.items():
        if _is_named_id(header, name):
            reasons[name] = IDENTIFIER
        elif not frame[name].count() and (
            _has_remark_name(header[name]) or _has_id_name(header[name])
        ):
            reasons[name] = "it is empty"
        elif dtype.is_numeric():
            numeric_names.append(name)
        elif reason := _infer_text_role(frame[name], header[name]):
            reasons[name] = reason
    if len(numeric_names) < 2:
        return reasons
    numbers = frame.head(_SAMPLE_ROWS)[numeric_names].cast(pl.Float64).to_numpy()
    if np.isinf(numbers).any():
        return reasons
    is_integral = ~(numbers % 1 > 0).any(axis=0) & ~np.isnan(numbers).all(axis=0)
    is_distinct = is_integral & np.diff(np.sort(numbers, axis=0), axis=0).all(axis=0)
    if kind == "ranks":
        if are_ranks(numbers, allow_ties=False):
            return reasons
        is_candidate = (numbers > max(numbers.shape)).any(axis=0)
    else:
        is_candidate = is_integral
    candidates = [numeric_names[column] for column in np.flatnonzero(is_candidate)]
    # Columns that all look like dates or counters are data.
    if len(roles := _find_audit_roles(frame, candidates)) < len(numeric_names) - 1:
        reasons |= roles
    for name in compress(numeric_names, is_distinct):
        if _has_id_name(header[name]):
            reasons[name] = IDENTIFIER
    for name in compress(numeric_names, is_integral):
        if name.lower() in _PERSON_WORDS:
            reasons[name] = IDENTIFIER
    if kind == "ranks":
        columns = [column for column, name in enumerate(numeric_names) if name not in reasons]
        for column, reason in _find_non_rank_columns(numbers[:, columns]).items():
            reasons[numeric_names[columns[column]]] = reason
    return {name: reasons[name] for name in frame.columns if name in reasons}


def find_order_roles(
    frame: pl.DataFrame, header: dict[str, str], may_be_rows: bool
) -> dict[str, str]:
    """Return the reason to exclude each column of a table of item names that is not data."""
    overlaps = _compute_overlaps(frame)
    disjoint_names = [name for name in frame.columns if not overlaps[name]]
    dates = _find_audit_roles(frame, disjoint_names, ("date",))
    stems = {name: re.sub(r"\d+", "", header[name].lower()) for name in frame.columns}
    stem_counts = Counter(filter(None, stems.values()))
    has_only_ids = frame.width > 1 and all(_is_named_id(header, name) for name in frame.columns)
    has_positions = any(is_position_name(header[name]) for name in frame.columns)
    # Lists over a common set of items put most items in several columns.
    is_item_set_common = sum(overlap > 0.5 for overlap in overlaps.values()) > 1
    reasons = {}
    for column in frame:
        name, distinct_count = column.name, column.drop_nulls().n_unique()
        is_disjoint, is_distinct = not overlaps[name], distinct_count == frame.height
        if stem_counts[stems[name]] > 1 or has_only_ids:
            continue
        if is_disjoint and _is_counter(column) and not all(map(_is_numeric_text, frame)):
            reasons[name] = IDENTIFIER
        elif is_position_name(header[name]):
            continue
        elif _is_named_id(header, name) or (
            _has_id_name(header[name]) and (is_disjoint or is_distinct)
        ):
            reasons[name] = IDENTIFIER
        elif name in dates and len(dates) < frame.width:
            reasons[name] = dates[name]
        elif _has_remark_name(header[name]):
            reasons[name] = TEXT
        elif is_disjoint and may_be_rows and distinct_count > 1:
            is_unique_text = distinct_count == column.count() > 2
            if (has_positions and header[name]) or (is_item_set_common and is_unique_text):
                reasons[name] = IDENTIFIER if is_distinct else _UNRELATED
    return reasons if len(reasons) < frame.width else {}


def _compute_overlaps(frame: pl.DataFrame) -> dict[str, float]:
    """Return, for each column, the fraction of its distinct values that another column holds."""
    distinct = [column.drop_nulls().unique() for column in frame]
    is_common = pl.concat(distinct).is_duplicated().to_numpy()
    parts = np.split(is_common, np.cumsum([len(values) for values in distinct[:-1]], dtype=int))
    return {
        name: part.sum() / max(1, len(part))
        for name, part in zip(frame.columns, parts, strict=True)
    }


def _find_non_rank_columns(numbers: NDArray[np.float64]) -> dict[int, str]:
    """Find a row counter, or quantities such as an age, beside rows that are proper ranks."""
    n_rows, n_columns = numbers.shape
    if n_rows < 3 or n_columns < 3 or are_ranks(numbers.T, allow_ties=False):
        return {}
    is_large = (numbers > n_columns).mean(axis=0) > 0.5
    # One repeated large value is a code for "not ranked".
    is_large[is_large] = [len(np.unique(c[c > n_columns])) > 1 for c in numbers.T[is_large]]
    reasons = dict.fromkeys(np.flatnonzero(is_large).tolist(), "its values are not ranks")
    counter = numbers[~np.isnan(numbers[:, 0]), 0]
    is_counter = len(counter) >= max(3, n_rows / 2) and (np.diff(counter) > 0).all()
    if is_counter:
        reasons[0] = IDENTIFIER
    ranks = np.delete(np.where(numbers == 0, np.nan, numbers), list(reasons), axis=1)
    allow_ties = not is_counter or counter[-1] > n_columns
    return reasons if ranks.shape[1] > 1 and are_ranks(ranks, allow_ties) else {}


def _infer_text_role(column: pl.Series, raw_name: str) -> str | None:
    """Return None for a column that must hold numbers: its words are typos or missing markers."""
    if _has_remark_name(raw_name):
        return TEXT
    if column.dtype.is_temporal():
        return "it contains dates"
    texts = column.drop_nulls().cast(pl.String)
    number_count = texts.cast(pl.Float64, strict=False).count()
    is_distinct = texts.n_unique() == len(texts)
    if 2 * number_count >= len(texts) or (number_count and not is_distinct):
        return IDENTIFIER if is_distinct and len(texts) and _has_id_name(raw_name) else None
    roles = _find_audit_roles(column.to_frame(), [column.name], ("date",))
    return roles.get(column.name, IDENTIFIER if is_distinct and not column.has_nulls() else TEXT)


def _find_audit_roles(
    frame: pl.DataFrame, names: list[str], kinds: tuple[str, ...] = ("date", "identifier")
) -> dict[str, str]:
    if not names:
        return {}
    sample = encode_table(frame.head(_SAMPLE_ROWS)[names])
    labels = Labels(np.zeros(1), np.zeros(sample.n_rows, np.int32))
    roles = find_roles(sample, labels, "", frame.height)
    return {name: role.reason for name, role in roles.items() if role.kind in kinds}


def _is_named_id(header: dict[str, str], name: str) -> bool:
    """Whether the column is an exported index without a name, or its name ends in "id"."""
    if not header[name].strip():
        return name == next(iter(header)) and any(header.values())
    words = split_name(header[name])
    return words == ["unnamed", "0"] or bool(_ID_WORDS.intersection(words[-1:]))


def _has_id_name(raw_name: str) -> bool:
    words = " ".join(split_name(raw_name))
    return raw_name.strip() == "#" or bool(words and _ID_NAME.fullmatch(words))


def _has_remark_name(raw_name: str) -> bool:
    return any(map(_REMARK_WORD.fullmatch, split_name(raw_name)))


def _is_numeric_text(column: pl.Series) -> bool:
    return column.cast(pl.Float64, strict=False).null_count() == column.null_count()


def _is_counter(column: pl.Series) -> bool:
    numbers = column.cast(pl.Int64, strict=False)
    return len(column) > 1 and not numbers.has_nulls() and bool((numbers.diff()[1:] == 1).all())
