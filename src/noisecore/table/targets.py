"""Encode labels, numeric targets and row weights. All align with ``X`` by position."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
lazy from sklearn.exceptions import DataConversionWarning

from noisecore.parameters import check_choice
from noisecore.table.categories import factorize
from noisecore.table.containers import factorize_series, to_array, to_numbers, wrap_native

# Integers are inferred to be numeric only above these numbers of distinct values.
_MIN_DISTINCT_INTEGERS = 10
_MIN_SPARSE_INTEGERS = 50


@dataclass(frozen=True, eq=False)
class Labels:
    classes: NDArray[Any]
    """The distinct input labels, sorted."""
    codes: NDArray[np.int32]

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=self.n_classes)

    def take_rows(self, rows: Any) -> Labels:
        """Select rows. Every class keeps its code, even if none of its rows is selected."""
        return Labels(self.classes, self.codes[rows])


@dataclass(frozen=True, eq=False)
class NumericTarget:
    """A regression target. Unlike an array, a subset of its rows is never inferred as classes."""

    values: NDArray[np.float64]

    def take_rows(self, rows: Any) -> NumericTarget:
        return NumericTarget(self.values[rows])


type Target = Labels | NumericTarget
type TargetType = Literal["auto", "classes", "numeric"]


def encode_target(
    y: Any, n_rows: int, target_type: TargetType = "auto", *, min_classes: int = 2
) -> Target:
    """Encode ``y`` as classes or as numbers. An encoded target is returned unchanged.

    With ``"auto"``, text, boolean and categorical dtypes are classes, and ``is_numeric_target``
    decides for numbers.
    """
    check_choice("target_type", target_type, ("auto", "classes", "numeric"))
    if isinstance(y, Labels | NumericTarget):
        return y
    if target_type == "classes":
        return encode_labels(y, n_rows, min_classes=min_classes)
    if target_type == "numeric":
        values = encode_numeric_target(y, n_rows)
        if min_classes > 1 and values.min() == values.max():
            raise ValueError(f"y is {values[0]:g} in all {n_rows} sample(s); it must vary")
        return NumericTarget(values)
    labels = _factorize_target(y, n_rows)
    series = wrap_native(y)
    is_declared = isinstance(series, nw.Series) and series.dtype in (nw.Categorical, nw.Enum)
    if not is_declared and is_numeric_target(labels.classes, labels.counts):
        return NumericTarget(labels.classes.astype(np.float64)[labels.codes])
    return _check_classes(labels, min_classes)


def is_numeric_target(values: NDArray[Any], counts: NDArray[np.integer]) -> bool:
    """Infer from a target's sorted distinct ``values`` and their ``counts`` whether it is numeric.

    Fractions are numeric. So are integers that average fewer than two rows per value, and
    integers such as rounded prices: many, far from consecutive, and a quarter of them unique.
    """
    if values.dtype.kind not in "iuf":
        return False
    if (values != np.round(values)).any():
        return True
    return bool(
        len(values) > max(_MIN_DISTINCT_INTEGERS, counts.sum() / 2)
        or (
            len(values) > _MIN_SPARSE_INTEGERS
            and float(values[-1]) - float(values[0]) > 2 * len(values)
            and np.mean(counts == 1) >= 0.25
        )
    )


def encode_class_target(y: Any, n_rows: int, *, min_classes: int = 2) -> Labels:
    """Like ``encode_labels``, but also rejects integers that ``encode_target`` finds numeric."""
    target = encode_target(y, n_rows, min_classes=min_classes)
    if isinstance(target, Labels):
        return target
    raise ValueError(
        f"Unknown label type: y is continuous ({len(np.unique(target.values)):,} distinct numbers "
        f"in {n_rows:,} rows), but class labels are required; use a method that supports "
        "regression, or pass y as strings if every value is a class"
    )


def encode_labels(y: Any, n_rows: int, *, min_classes: int = 2) -> Labels:
    """Validate and encode class labels. Encoded ``Labels`` are returned unchanged."""
    if isinstance(y, Labels):
        return y
    if isinstance(y, NumericTarget):
        return encode_class_target(y, n_rows)
    return _check_classes(_factorize_target(y, n_rows), min_classes)


def _factorize_target(y: Any, n_rows: int) -> Labels:
    series = wrap_native(y)
    is_series = isinstance(series, nw.Series) and len(series) == n_rows
    try:
        factorized = factorize_series(series, keep_declared=False) if is_series else None
        classes, codes = factorized or factorize(_to_vector(y, "y", n_rows))
    except TypeError as error:
        raise ValueError(f"Unknown label type in y: {error}") from None
    if (codes < 0).any():
        raise ValueError(f"y has a missing label (None or NaN) in row {np.argmin(codes)}")
    if classes.dtype == object and not any(isinstance(label, str | bytes) for label in classes):
        classes = np.array(classes.tolist())
    if classes.dtype.kind == "f":
        _check_no_infinity(classes[codes], "y")
    return Labels(classes, codes)


def _check_classes(labels: Labels, min_classes: int) -> Labels:
    classes = labels.classes
    if classes.dtype.kind == "f" and (is_fractional := classes != np.round(classes)).any():
        raise ValueError(
            f"Unknown label type: y is continuous (it contains {classes[is_fractional][0]:g}), "
            "but class labels are required"
        )
    if len(classes) < min_classes:
        raise ValueError(
            f"y has only one class ({classes.tolist()[0]!r}); at least {min_classes} are required"
        )
    return labels


def encode_numeric_target(y: Any, n_rows: int) -> NDArray[np.float64]:
    if isinstance(y, Labels):
        y = y.codes if y.n_classes == 2 else y.classes[y.codes]
    return y.values if isinstance(y, NumericTarget) else _to_finite_vector(y, "y", n_rows)


def encode_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    """Return one finite, non-negative weight for each row; ``None`` means all ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = _to_finite_vector(sample_weight, "sample_weight", n_rows)
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative in row {np.argmax(weights < 0)}")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one weight must be non-zero")
    return weights


def _to_vector(data: Any, name: str, n_rows: int) -> NDArray[Any]:
    if data is None:
        raise ValueError(f"this call requires {name} to be passed, but the target {name} is None")
    values = to_array(data)
    if values.ndim == 2 and values.shape[1] == 1:
        message = f"A column-vector {name} was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, got shape {values.shape}")
    if len(values) != n_rows:
        raise ValueError(f"{name} has {len(values)} rows, but X has {n_rows}")
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    return values


def _to_finite_vector(data: Any, name: str, n_rows: int) -> NDArray[np.float64]:
    numbers = np.ascontiguousarray(to_numbers(_to_vector(data, name, n_rows), name))
    if np.isnan(numbers).any():
        raise ValueError(f"{name} is missing (NaN) in row {np.argmax(np.isnan(numbers))}")
    _check_no_infinity(numbers, name)
    return numbers


def _check_no_infinity(numbers: NDArray[np.float64], name: str) -> None:
    if np.isinf(numbers).any():
        raise ValueError(f"{name} contains infinity in row {np.argmax(np.isinf(numbers))}")
