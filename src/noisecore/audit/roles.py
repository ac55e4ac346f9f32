"""Detect the columns that are not features: identifiers, dates and label leaks."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisecore.table import Labels, Table

_SAMPLE_ROWS = 4000
_SCREENED_ROWS = 24
_MAX_FEW_CATEGORIES = 10
_MIN_CONSISTENT_FRACTION = 0.99
_MIN_MATCH_FRACTION = 0.9

_ID_WORDS = {"id", "uuid", "guid", "sha"}
_ID_NAMES = {"name", "file", "filename", "path", "project", "version", "release", "commit", "hash"}
_COUNTER_NAME = re.compile(r"(?i)column_1|unnamed: 0|index|row|#|no\.?")
_INDEX_NAME = re.compile(r"__index_level_\d+__")
_TIME_WORDS = {"time", "at", "on", "created", "changed", "modified", "updated", "committed", "day"}
DEFECT_WORD = re.compile(r"bug(s|gy)?|defect(s|ive)?|fault[sy]?|(bug|defect|fault)count")
_HISTORY_WORDS = {"until", "prior", "previous", "prev", "past", "pre", "before", "history"}
_NON_ALPHANUMERIC = re.compile(r"[^A-Za-z\d]+")
# Matches at least every name that gives a column a role, in lower-case letters and digits.
_SIGNIFICANT_NAME = re.compile(
    "(?:" + "|".join(sorted({*_ID_WORDS, *_ID_NAMES, *_TIME_WORDS})) + "|year|number|no|row)$"
    "|date|timestamp|index|bug|defect|fault|^(?:column1|unnamed0|)$"
)
# As spreadsheet serials, yyyymmdd, epoch seconds and epoch milliseconds, from about 1970 to 2070.
_DATE_RANGES = ((25_000, 62_000), (19_700_101, 20_700_101), (3e8, 3.2e9), (3e11, 3.2e12))

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)(?:[a-z]{3},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d{{4}}-(?:0\d|1[0-2])|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d\d[\d:]*)"
    r"(?:$|[ T])"
)
_PATH = re.compile(r"[/\\].*\.[A-Za-z]\w*$|[/\\]\S+[/\\]\S+[/\\]|\w::\w|^(?:[A-Za-z_]\w+\.){2,}\w")


@dataclass(frozen=True)
class Role:
    kind: Literal["identifier", "date", "leak"]
    reason: str


def split_name(name: str) -> list[str]:
    """Split a snake_case, camelCase or similar ``name`` into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def sample_rows(labels: Labels) -> NDArray[np.intp]:
    """Return the sorted indices of a class-balanced sample for ``find_roles``."""
    rows_per_class = max(_SAMPLE_ROWS // labels.n_classes, 20)
    order = np.argsort(labels.codes.astype(np.min_scalar_type(labels.n_classes)), stable=True)
    # A fixed seed rather than a stride, which could alias with a periodic pattern in the table.
    rng = np.random.default_rng(0)
    class_samples = [
        rows if len(rows) <= rows_per_class else rng.choice(rows, rows_per_class, replace=False)
        for rows in np.split(order, np.cumsum(labels.counts)[:-1])
    ]
    return np.sort(np.concatenate(class_samples))


def find_roles(
    sample: Table,
    labels: Labels,
    target: str,
    n_rows: int,
    compute_distinct_fraction: Callable[[str], float] | None = None,
) -> dict[str, Role]:
    """Classify the columns, from the ``sample_rows`` of a table with ``n_rows`` rows.

    ``compute_distinct_fraction`` maps a column's name to its distinct values per row of the whole
    table. A category with thousands of levels is otherwise like an identifier in the sample.
    """
    column_count = sample.n_columns
    sample = sample.take_columns(_screen_columns(sample, labels))
    columns = np.ascontiguousarray(sample.values.T)
    is_leak = _find_leaking_columns(columns, labels, sample.schema.is_categorical, column_count)
    categories = iter(sample.schema.categories)
    roles = {}
    for position, (name, values) in enumerate(zip(sample.schema.names, columns, strict=True)):
        non_missing, words = values[values == values], split_name(name) or [""]
        role = None
        if sample.schema.is_categorical[position]:
            column_categories = next(categories)
            if non_missing.size and not _is_binary_indicator(column_categories):
                codes = non_missing.astype(np.intp)
                distinct_fraction = len(np.unique(codes)) / len(codes)
                # Without a repeat in the sample, the table has millions of levels or none twice.
                if (
                    compute_distinct_fraction
                    and n_rows > sample.n_rows
                    and 0.5 < distinct_fraction < 1
                ):
                    distinct_fraction = compute_distinct_fraction(name)
                role = _infer_categorical_role(words, column_categories, codes, distinct_fraction)
        elif non_missing.size and not (non_missing.min() == 0 and non_missing.max() == 1):
            role = _infer_numeric_role(name, words, non_missing, n_rows)
        if role is None and is_leak[position]:
            role = Role("leak", "it determines the label")
        if role is None and _is_label_proxy(words, split_name(target), values, labels):
            role = Role("leak", "it is another record of the same defects")
        if role:
            roles[name] = role
    return roles


def _screen_columns(sample: Table, labels: Labels) -> NDArray[np.bool_]:
    """Return a mask that includes every column with a role, from its name and a few rows."""
    is_categorical, numeric = sample.schema.is_categorical, sample.numeric
    names = (_NON_ALPHANUMERIC.sub("", name).lower() for name in sample.schema.names)
    is_candidate = np.array(list(map(bool, map(_SIGNIFICANT_NAME.search, names))))
    may_be_counter = ~(np.diff(numeric[:_SCREENED_ROWS] / 2, axis=0) < 0.5).any(axis=0)
    is_candidate[~is_categorical] |= may_be_counter | _screen_class_constants(numeric, labels)
    is_candidate[is_categorical] |= _screen_categorical_columns(sample, labels)
    return is_candidate


def _screen_categorical_columns(sample: Table, labels: Labels) -> NDArray[np.bool_]:
    """Include the columns with many categories, with a date or a path, or with a likely leak."""
    codes, categories = sample.codes, sample.schema.categories
    if codes.shape[1] <= sample.n_rows:
        return np.ones(codes.shape[1], dtype=bool)
    results = {
        key: len(texts) > _MAX_FEW_CATEGORIES
        or any(_DATE.match(text) or _PATH.search(text) for text in map(str, texts))
        for key, texts in dict(zip(map(id, categories), categories, strict=True)).items()
    }
    is_candidate = np.array(list(map(results.__getitem__, map(id, categories))))
    is_candidate |= np.count_nonzero(codes >= 0, axis=0) <= _MAX_FEW_CATEGORIES
    majority_counts = np.zeros((_MAX_FEW_CATEGORIES + 1, codes.shape[1]), dtype=np.intp)
    for class_code in range(labels.n_classes):
        class_values = codes[labels.codes == class_code]
        for code in range(-1, min(int(codes.max()) + 1, _MAX_FEW_CATEGORIES)):
            counts = np.count_nonzero(class_values == code, axis=0)
            np.maximum(majority_counts[code], counts, out=majority_counts[code])
    is_candidate |= majority_counts.sum(axis=0) >= _MIN_CONSISTENT_FRACTION * sample.n_rows - 1
    return is_candidate | _screen_class_constants(codes, labels)


def _screen_class_constants(block: NDArray[Any], labels: Labels) -> NDArray[np.bool_]:
    """Include the columns of ``block`` that are nearly constant in every class but one."""
    varying_class_counts = np.zeros(block.shape[1], dtype=int)
    for code, count in enumerate(labels.counts.tolist()):
        # Each exception to a class's constant value differs from at most two neighbours.
        max_changes = 2 * int((1 - _MIN_CONSISTENT_FRACTION) * count + 1e-9)
        values = block[np.flatnonzero(labels.codes == code)[: 2 * max_changes + _SCREENED_ROWS]]
        is_present = values == values
        changes = (values[1:] != values[:-1]) & (is_present[1:] | is_present[:-1])
        varying_class_counts += changes.sum(axis=0) > max_changes
        if (varying_class_counts > 1).all():
            break
    return varying_class_counts <= 1


def _infer_categorical_role(
    words: list[str], categories: NDArray[Any], codes: NDArray[np.intp], distinct_fraction: float
) -> Role | None:
    sample_texts = [str(text) for text in categories[codes[:: len(codes) // 100 + 1]]]
    if (
        np.mean([bool(_DATE.match(text)) for text in sample_texts]) >= _MIN_MATCH_FRACTION
        or "timestamp" in words
    ):
        return Role("date", "it contains dates")
    if np.mean([bool(_PATH.search(text)) for text in sample_texts]) >= _MIN_MATCH_FRACTION:
        return Role("identifier", "it contains paths")
    if words[-1] in _ID_WORDS or "".join(words) in _ID_NAMES:
        return Role("identifier", "it is named like an identifier")
    distinct_count = len(np.unique(codes))
    if (distinct_count > _MAX_FEW_CATEGORIES and distinct_fraction > 0.5) or distinct_count == len(
        codes
    ) > 5:
        return Role("identifier", "most of its values are distinct")
    if distinct_count > _MAX_FEW_CATEGORIES and words[-1] in ("name", "number", "file", "path"):
        return Role("identifier", "it is named like an identifier")
    return None


def _infer_numeric_role(
    name: str, words: list[str], non_missing: NDArray[Any], n_rows: int
) -> Role | None:
    last_word, joined_words = words[-1], "".join(words)
    if (
        joined_words == "year"
        or last_word in _TIME_WORDS
        or "date" in joined_words
        or "timestamp" in joined_words
    ):
        low, high = np.quantile(
            non_missing, [1 - _MIN_CONSISTENT_FRACTION, _MIN_CONSISTENT_FRACTION]
        )
        ranges = [(1900, 2100)] if joined_words == "year" else _DATE_RANGES
        if any(start <= low and high <= end for start, end in ranges):
            return Role("date", "it contains dates")
    if joined_words in _ID_NAMES or _INDEX_NAME.fullmatch(name):
        return Role("identifier", "it is named like an identifier")
    if 0 < non_missing[-1] / 2 - non_missing[0] / 2 < n_rows and len(non_missing) >= 10:
        steps = np.diff(non_missing)
        if (steps >= 1).all() and _are_integers(steps):
            return Role("identifier", "it is a row counter")
    may_be_id = last_word.endswith("id") or last_word in ("number", "no")
    if len(non_missing) >= 10 and _COUNTER_NAME.fullmatch(name):
        may_be_id = non_missing.max() / 2 - non_missing.min() / 2 < n_rows
    if (last_word in _ID_WORDS or may_be_id) and _are_integers(non_missing):
        distinct_fraction = len(np.unique(non_missing)) / len(non_missing)
        if last_word in _ID_WORDS or distinct_fraction > (
            1 / 3 if last_word == "number" else _MIN_MATCH_FRACTION
        ):
            return Role("identifier", "it is named like an identifier")
    return None


def _find_leaking_columns(
    columns: NDArray[np.float64],
    labels: Labels,
    is_categorical: NDArray[np.bool_],
    column_count: int,
) -> NDArray[np.bool_]:
    """Return a mask of the columns that determine the label beyond chance.

    In a numeric leak, every class but one has a single exclusive value, as a bug count is 0 for all
    clean rows. A metric whose ranges separate the classes is only a good feature.
    """
    class_fractions = labels.counts / len(labels.codes)
    label_entropy = -(class_fractions * np.log(class_fractions)).sum()
    max_distinct_values = len(labels.codes) - np.log(1000 * column_count) / max(label_entropy, 1e-9)
    if max_distinct_values < labels.n_classes:
        return np.zeros(len(columns), dtype=bool)
    unmatched_class_counts = np.zeros(len(columns), dtype=int)
    for code in range(labels.n_classes):
        is_in_class = labels.codes == code
        class_values = columns[:, is_in_class]
        # NaN sorts last, so a column that is missing for just one class is detected too.
        medians = np.sort(class_values, axis=1)[:, [class_values.shape[1] // 2]]
        equals_median = (columns == medians) | (np.isnan(columns) & np.isnan(medians))
        is_constant_in_class = (
            equals_median[:, is_in_class].mean(axis=1) >= _MIN_CONSISTENT_FRACTION
        )
        unmatched_class_counts += ~is_constant_in_class | (
            equals_median[:, ~is_in_class].mean(axis=1) > 1 - _MIN_CONSISTENT_FRACTION
        )
        if (unmatched_class_counts > 1).all():
            break
    is_leak = unmatched_class_counts <= 1
    for position in np.flatnonzero(is_categorical & ~is_leak):
        codes = np.nan_to_num(columns[position], nan=-1).astype(np.intp) + 1
        is_leak[position] = _determines_label(codes, labels, max_distinct_values)
    return is_leak


def _determines_label(codes: NDArray[np.intp], labels: Labels, max_values: float) -> bool:
    """Whether at most ``max_values`` codes determine the label of nearly all rows per class."""
    joint_codes = codes * labels.n_classes + labels.codes
    joint_code_count = (int(codes.max()) + 1) * labels.n_classes
    counts = np.bincount(joint_codes, minlength=joint_code_count).reshape(-1, labels.n_classes)
    if np.count_nonzero(counts.any(axis=1)) > min(max_values, len(codes) / 4):
        return False
    correct_counts = np.bincount(counts.argmax(axis=1), counts.max(axis=1), labels.n_classes)
    return bool((correct_counts >= _MIN_CONSISTENT_FRACTION * labels.counts).all())


def _is_label_proxy(
    words: list[str], target: list[str], values: NDArray[Any], labels: Labels
) -> bool:
    """Whether ``values`` are a count or a second label of the defects that the target records."""
    if not any(map(DEFECT_WORD.fullmatch, words)) or _HISTORY_WORDS.intersection(words):
        return False
    is_present = values == values
    if labels.n_classes != 2 or not is_present.any() or not _are_integers(values[is_present]):
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return False
    if _determines_label(codes, labels, len(codes)):
        return True
    # The lowest value is "no defect" for a count, and either side for a label.
    above_minimum_counts = np.bincount(labels.codes, codes > 0, 2)
    odds = (above_minimum_counts + 0.5) / (labels.counts - above_minimum_counts + 0.5)
    return any(map(DEFECT_WORD.fullmatch, target)) and bool(odds.max() > 2 * odds.min())


def _is_binary_indicator(categories: NDArray[Any]) -> bool:
    """Whether the categories are 0 and 1: a feature even if named "file", as in a bag of words."""
    return len(categories) <= 2 and set(map(str, categories)) == {"0", "1"}


def _are_integers(values: NDArray[Any]) -> bool:
    return bool((values == np.round(values)).all())
