"""Read the target column as class labels or as numbers."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.audit.roles import DEFECT_WORD, split_name
from noisecore.io.labels import find_name, merge_label_variants, normalize_name
from noisecore.io.reading import TableFiles
from noisecore.io.source import Rows
from noisecore.io.type_inference import is_missing_number
from noisecore.loading.features import is_feature_dtype
from noisecore.table import Labels, NumericTarget, Target, encode_labels, encode_numeric_target
from noisecore.table.targets import is_numeric_target

TARGET_HINT = "set the label column with target= or --target"

_COMPARISON = re.compile(
    r"\s*(>=|<=|==|!=|>|<|=|)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
)
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# Maps a symbol to its function and to the symbol of its negation.
_OPERATORS = {
    ">": (operator.gt, "<="),
    ">=": (operator.ge, "<"),
    "<": (operator.lt, ">="),
    "<=": (operator.le, ">"),
    "=": (operator.eq, "!="),
    "!=": (operator.ne, "="),
}
_MISSING_CODE = r"^(?:-1|-?9+|-?9+[78]|-?(?:77+|88+)|-[78])$"
_CLASS_WORDS = {"class", "label", "type", "category", "digit"}
_COUNT_WORDS = {"count", "errors", "failures"}
_MAX_INFERRED_CLASSES = 50


@dataclass(frozen=True, eq=False)
class TargetColumn:
    name: str
    labels: Labels
    """The classes under the names that the commands print. For a numeric target, its lower and
    upper half, which leak detection uses."""
    class_values: Sequence[bool | int | str] = ()
    """The value in ``Dataset.y`` per class. Estimators sort the labels, so integers and booleans
    replace the class names where they exist: they sort in the order of ``labels``."""
    positive_code: int | None = None
    """The class that ``positive`` selects."""
    numeric_values: NDArray[np.float64] | None = None
    notes: Sequence[str] = ()
    unlabelled_rows: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    """The indices in the files of the rows that ``labels`` omits."""

    def get_row_indices(self) -> Rows:
        """Return the indices in the files of the labelled rows."""
        row_count = len(self.labels.codes) + len(self.unlabelled_rows)
        return np.delete(np.arange(row_count), self.unlabelled_rows)

    def select_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the labelled rows of ``frame``, which has one row per row of the files."""
        return frame[self.get_row_indices()] if len(self.unlabelled_rows) else frame

    @property
    def encoded(self) -> Target:
        """The ``y`` argument that an estimator takes without encoding it again."""
        return self.labels if self.numeric_values is None else NumericTarget(self.numeric_values)

    def to_series(self) -> pl.Series:
        if self.numeric_values is not None:
            return pl.Series(self.name, self.numeric_values)
        return pl.Series(self.name, self.class_values).gather(self.labels.codes)


def read_target(
    files: TableFiles,
    name: str,
    positive: str | None,
    is_numeric: bool | Literal["auto"],
    is_categorical: bool,
) -> TargetColumn:
    """Read the labelled rows. ``is_categorical`` skips the checks that the values are classes."""
    column = _read_column(files, name)
    unlabelled_rows = column.is_null().arg_true().to_numpy().astype(np.intp)
    code_notes = _describe_missing_codes(column)
    notes = []
    if is_numeric == "auto":
        may_be_numeric = column.dtype.is_numeric() and positive is None and not is_categorical
        is_numeric = may_be_numeric and not _are_classes(column.drop_nulls().cast(pl.Float64))
        if is_numeric:
            notes.append(f"the target {name!r} is numeric (--positive '>0' makes it two classes)")
    try:
        if is_numeric:
            target = _read_numeric_target(column.drop_nulls(), positive)
        else:
            target = _read_class_target(files, column.drop_nulls(), positive, is_categorical)
    except ValueError as error:
        raise ValueError("; ".join([str(error), *code_notes])) from None
    notes += [*target.notes, *code_notes]
    if len(unlabelled_rows):
        location = files.get_location(unlabelled_rows[0])
        notes.append(describe_unlabelled_rows(name, len(unlabelled_rows), location))
    return replace(target, notes=notes, unlabelled_rows=unlabelled_rows)


def mask_missing_labels(column: pl.Series) -> pl.Series:
    """Replace NaN and blank strings, which a typed file may hold, by null."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    distinct = column.unique().drop_nulls().cast(pl.String)
    blanks = distinct.filter(distinct.str.strip_chars() == "").to_list()
    return column.cast(pl.String).replace(blanks, None) if blanks else column


def describe_unlabelled_rows(name: str, row_count: int, first_location: str) -> str:
    return (
        f"{row_count:,} unlabelled row(s), with no value in {name!r}, are left out of the fit and "
        f"kept in the output (the first is {first_location})"
    )


def _describe_missing_codes(column: pl.Series) -> list[str]:
    """Return a note per label that probably means "unknown", such as -999 beside 0 and 1."""
    values = column.unique().drop_nulls()
    if len(values) < 3:
        return []
    texts = values.cast(pl.String).str.strip_suffix(".0")
    numbers = texts.cast(pl.Float64, strict=False)
    is_code = texts.str.contains(_MISSING_CODE)
    ordinary = numbers.filter(~is_code).drop_nulls().to_numpy()
    if len(ordinary):
        # Among the classes 0 to 8, a 9 is another class, and -1 is ordinary beside -2.
        low, high = ordinary.min(), ordinary.max()
        is_code &= (numbers < min(0, 2 * low)) | (numbers > 2 * high + 1)
    is_code = is_code.fill_null(False) | is_missing_number(texts)
    return [
        f"the label {text!r} of {column.name!r} ({(column == value).sum():,} rows) looks like a "
        f"code for unknown, but is used as a label; pass --na-values={text} (na_values=) to leave "
        "its rows out"
        for text, value in sorted(zip(texts.filter(is_code), values.filter(is_code), strict=True))
    ]


def _read_class_target(
    files: TableFiles, column: pl.Series, positive: str | None, is_categorical: bool
) -> TargetColumn:
    name = column.name
    if column.dtype.is_numeric():
        if positive is not None:
            labels = _binarize_numbers(column.cast(pl.Float64), positive)
            return TargetColumn(name, labels, (False, True), positive_code=1)
        if not is_categorical:
            _check_numbers_are_classes(column.cast(pl.Float64))
        labels = _encode_strings(column.cast(pl.String).str.strip_suffix(".0"))
        return TargetColumn(name, labels, _parse_class_names(labels))

    if not is_categorical and column.n_unique() > max(_MAX_INFERRED_CLASSES, len(column) / 2):
        raise ValueError(
            f"the target {name!r} has {column.n_unique():,} distinct values in {len(column):,} "
            f"rows, too many for class labels; {TARGET_HINT}"
        )
    if column.dtype == pl.Boolean:
        column = _restore_boolean_text(files, column)
    column, notes = merge_label_variants(column.cast(pl.String))
    labels = _encode_strings(column)
    if positive is None:
        return TargetColumn(name, labels, _parse_class_names(labels), notes=notes)

    class_names = labels.classes.tolist()
    label = find_name(positive, class_names, "label")
    code = class_names.index(label)
    if labels.n_classes <= 2:
        return TargetColumn(name, labels, _parse_class_names(labels), code, notes=notes)
    one_vs_rest = Labels(
        np.array([f"not {label}", label], dtype=object), (labels.codes == code).astype(np.int32)
    )
    return TargetColumn(name, one_vs_rest, (False, True), positive_code=1, notes=notes)


def _read_numeric_target(column: pl.Series, positive: str | None) -> TargetColumn:
    name = column.name
    if not column.dtype.is_numeric():
        raise ValueError(f"a numeric target is required, but {name!r} has type {column.dtype}")
    if positive is not None:
        raise ValueError(f"positive= or --positive does not apply to the numeric target {name!r}")
    values = encode_numeric_target(column.cast(pl.Float64), len(column))
    is_upper_half = (values > np.median(values)) | (values == values.max())
    labels = encode_labels(is_upper_half, len(column), min_classes=1)
    return TargetColumn(name, labels, numeric_values=values)


def _read_column(files: TableFiles, name: str) -> pl.Series:
    column = files.frame[name]
    if not is_feature_dtype(column.dtype) or column.dtype.is_temporal():
        raise ValueError(f"the target {name!r} has type {column.dtype}; {TARGET_HINT}")
    column = mask_missing_labels(column)
    if not column.count():
        raise ValueError(f"the target {name!r} is missing in every row; {TARGET_HINT}")
    return column


def _restore_boolean_text(files: TableFiles, column: pl.Series) -> pl.Series:
    """Replace booleans with their raw text in the file, such as ``TRUE`` and ``FALSE``."""
    values = files.frame[column.name]
    rows = (values.is_first_distinct() & values.is_not_null()).arg_true().to_numpy().astype(np.intp)
    raw_text = files.get_raw_values(rows, [column.name])[column.name].cast(pl.String)
    return column.replace_strict(values[rows], raw_text.str.strip_chars())


def _encode_strings(strings: pl.Series) -> Labels:
    """Sort the classes numerically or ignoring case, so the file format does not affect codes."""
    distinct = strings.unique()
    numbers = distinct.cast(pl.Float64, strict=False)
    sort_keys = map(normalize_name, distinct) if numbers.null_count() else numbers
    classes = [label for _, label in sorted(zip(sort_keys, distinct, strict=True))]
    codes = strings.cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int32)
    return Labels(np.array(classes, dtype=object), codes)


def _parse_class_names(labels: Labels) -> Sequence[bool | int | str]:
    """Convert the class names to integers or booleans, if all of them allow it."""
    names = labels.classes.tolist()
    if all(map(_CANONICAL_INTEGER.fullmatch, names)):
        return [int(name) for name in names]
    if {name.lower() for name in names} <= {"false", "true"}:
        return [name.lower() == "true" for name in names]
    return names


def _are_classes(numbers: pl.Series) -> bool:
    """Return False if the target appears to be a count or a continuous variable."""
    values, counts = np.unique(numbers.to_numpy(), return_counts=True)
    if len(values) <= 2:
        return True
    words = set(split_name(numbers.name))
    has_count_name = words & _COUNT_WORDS or any(map(DEFECT_WORD.fullmatch, words))
    has_long_tail = len(values) > _MAX_INFERRED_CLASSES or counts[-1] <= 2 < len(values) / 2
    if is_numeric_target(values, counts):
        return False
    return bool(words & _CLASS_WORDS) or not (has_count_name or has_long_tail)


def _check_numbers_are_classes(numbers: pl.Series) -> None:
    if not _are_classes(numbers):
        values = np.unique(numbers.to_numpy())
        kind = "a count" if (values == np.round(values)).all() else "continuous"
        raise ValueError(
            f"the target {numbers.name!r} is {kind}, with {len(values):,} values from "
            f"{values[0]:g} to {values[-1]:g}; binarize it with positive='>0' or --positive '>0', "
            f"{TARGET_HINT}, or add it to categorical (--categorical) if every value is a class; "
            "to rank against a number, use numeric_target=True or --method rrelieff"
        )


def _binarize_numbers(numbers: pl.Series, positive: str) -> Labels:
    if not (match := _COMPARISON.fullmatch(positive)):
        raise ValueError(
            f"positive (--positive) must be a number or a comparison such as '>0', got {positive!r}"
        )
    symbol = "=" if match[1] in ("", "==") else match[1]
    threshold = match[2]
    compare, negated_symbol = _OPERATORS[symbol]
    is_positive = compare(numbers.to_numpy(), float(threshold))
    if is_positive.all() or not is_positive.any():
        raise ValueError(
            f"positive (--positive) {positive!r} matches {'every' if is_positive.any() else 'no'} "
            f"row of {numbers.name!r}, which leaves one class"
        )
    classes = [f"{numbers.name}{negated_symbol}{threshold}", f"{numbers.name}{symbol}{threshold}"]
    return Labels(np.array(classes, dtype=object), is_positive.astype(np.int32))
