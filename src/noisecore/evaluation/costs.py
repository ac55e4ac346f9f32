"""Type I and Type II errors and their expected cost, as functions and as scorers."""

import math
from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.base import BaseEstimator
lazy from sklearn.metrics import make_scorer

from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_choice, check_number
from noisecore.table import Labels, encode_labels, encode_weights
from noisecore.typing import ColumnLike, TableLike, TargetLike

_NEGATIVE_LABELS = {"0", "-1", "false", "no", "n", "negative", "nfp", "clean"}
_POSITIVE_LABELS = {"1", "true", "yes", "y", "positive", "fp", "buggy", "faulty", "defective"}


class Scorer(Protocol):
    """A callable for scikit-learn's ``scoring`` parameter."""

    def __call__(
        self,
        estimator: BaseEstimator,
        X: TableLike,
        y_true: ColumnLike,
        sample_weight: ColumnLike | None = None,
    ) -> float: ...


class ErrorRates(NamedTuple):
    type_i: float
    """The false positive rate: the fraction of negative rows predicted positive."""
    type_ii: float
    """The false negative rate: the fraction of positive rows predicted negative."""


@fill_docstring
def error_rates(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    *,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> ErrorRates:
    """Return the Type I (false positive) and Type II (false negative) error rates.

    Returns
    -------
    ErrorRates
        A named tuple. ``type_i`` is the fraction of the negative rows that are predicted positive,
        and ``type_ii`` the fraction of the positive rows that are predicted negative. The rate of a
        class without rows is NaN.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.error_rates([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 0, 1])
    ErrorRates(type_i=0.25, type_ii=0.5)
    """
    errors, totals = _compute_weighted_errors(y_true, y_pred, pos_label, sample_weight)
    return ErrorRates(*divide_or_nan(errors, totals).tolist())


@fill_docstring
def ecm(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    cost_i: float = 1.0,
    cost_ii: float = 1.0,
    *,
    prior: float | None = None,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> float:
    """Return the expected cost of misclassification (ECM) of one row.

    Returns
    -------
    float
        ``cost_i * type_i * (1 - prior) + cost_ii * type_ii * prior``, with the rates of
        ``error_rates``.

    References
    ----------
    Khoshgoftaar and Rebours (2007). Improving software quality prediction by noise filtering
    techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.ecm([0, 0, 0, 1], [0, 0, 1, 0], cost_i=2, cost_ii=20)
    5.5
    """
    costs = np.array([check_number("cost_i", cost_i), check_number("cost_ii", cost_ii)])
    errors, totals = _compute_weighted_errors(y_true, y_pred, pos_label, sample_weight)
    if prior is None:
        return float(costs @ errors / totals.sum())
    prior = check_number("prior", prior, 0, 1, brackets="()")
    if not totals.all():
        raise ValueError("prior needs both positive and negative rows in y_true")
    return float(costs * [1 - prior, prior] @ (errors / totals))


@fill_docstring
def necm(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    cost_ratio: float = 1.0,
    *,
    prior: float | None = None,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> float:
    """Return the normalized expected cost of misclassification (NECM): ``ecm`` over ``cost_i``.

    Returns
    -------
    float
        ``type_i * (1 - prior) + cost_ratio * type_ii * prior``, with the rates of ``error_rates``.
        With the default ``cost_ratio`` and ``prior``, it is the error rate.

    References
    ----------
    Khoshgoftaar and Rebours (2007). Improving software quality prediction by noise filtering
    techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.necm([0, 0, 0, 1], [0, 0, 1, 0], cost_ratio=10)
    2.75
    """
    ratio = check_number("cost_ratio", cost_ratio)
    return ecm(
        y_true, y_pred, 1, ratio, prior=prior, pos_label=pos_label, sample_weight=sample_weight
    )


@fill_docstring
def necm_scorer(
    cost_ratio: float = 1.0, *, prior: float | None = None, pos_label: Hashable | None = None
) -> Scorer:
    """Return a scikit-learn scorer for ``necm``, negated because scorers are maximized.

    Returns
    -------
    callable
        ``scorer(estimator, X, y_true)``, for the ``scoring`` parameter of scikit-learn.

    Examples
    --------
    >>> import noisecore as nc
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[1], [2], [3], [4]], [0, 0, 0, 1]
    >>> always_negative = DummyClassifier().fit(X, y)
    >>> nc.necm_scorer(cost_ratio=20)(always_negative, X, y)
    -5.0
    """
    ratio = check_number("cost_ratio", cost_ratio)
    return _make_scorer(necm, pos_label, cost_ratio=ratio, prior=prior)


@fill_docstring
def ecm_scorer(
    cost_i: float = 1.0,
    cost_ii: float = 1.0,
    *,
    prior: float | None = None,
    pos_label: Hashable | None = None,
) -> Scorer:
    """Return a scikit-learn scorer for ``ecm``, negated because scorers are maximized.

    Returns
    -------
    callable
        ``scorer(estimator, X, y_true)``, for the ``scoring`` parameter of scikit-learn.

    Examples
    --------
    >>> import noisecore as nc
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[1], [2], [3], [4]], [0, 0, 0, 1]
    >>> always_negative = DummyClassifier().fit(X, y)
    >>> nc.ecm_scorer(cost_i=2, cost_ii=40)(always_negative, X, y)
    -10.0
    """
    cost_i, cost_ii = check_number("cost_i", cost_i), check_number("cost_ii", cost_ii)
    return _make_scorer(ecm, pos_label, cost_i=cost_i, cost_ii=cost_ii, prior=prior)


@fill_docstring
def error_rate_scorer(
    kind: Literal["type_i", "type_ii"], *, pos_label: Hashable | None = None
) -> Scorer:
    """Return a scikit-learn scorer for one of ``error_rates``, negated so that higher is better.

    Parameters
    ----------
    kind : {"type_i", "type_ii"}
        The false positive rate, or the false negative rate.

    Returns
    -------
    callable
        ``scorer(estimator, X, y_true)``, for the ``scoring`` parameter of scikit-learn.

    Examples
    --------
    >>> import noisecore as nc
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[1], [2], [3], [4]], [0, 0, 0, 1]
    >>> always_negative = DummyClassifier().fit(X, y)
    >>> nc.error_rate_scorer("type_ii")(always_negative, X, y)
    -1.0
    """
    return _make_scorer(
        _compute_error_rate, pos_label, kind=check_choice("kind", kind, ErrorRates._fields)
    )


def divide_or_nan(numerators: NDArray[Any], totals: NDArray[Any]) -> NDArray[np.float64]:
    """Return ``numerators / totals``, with NaN where the total is zero."""
    return numerators / np.where(totals > 0, totals, math.nan)


def infer_positive_labels(classes: list[Any]) -> list[Any] | None:
    """Return ``[positive_label]``, ``[]`` if the only label is negative, ``None`` if ambiguous."""
    normalized_labels = [str(label).casefold().removesuffix(".0") for label in classes]
    positives = [
        label
        for label, text in zip(classes, normalized_labels, strict=True)
        if text in _POSITIVE_LABELS
    ]
    n_negatives = sum(text in _NEGATIVE_LABELS for text in normalized_labels)
    is_unambiguous = (
        len(positives) + n_negatives == len(classes) and max(len(positives), n_negatives) < 2
    )
    return positives if is_unambiguous else None


def resolve_positive_labels(classes: list[Any], pos_label: Hashable | None) -> list[Any]:
    positives = infer_positive_labels(classes) if pos_label is None else [pos_label]
    if positives is None:
        raise ValueError(f"pos_label is required: it cannot be inferred from {classes[:10]}")
    if len(classes) > 1 and positives[0] not in classes:
        raise ValueError(f"pos_label must be one of {classes[:10]}, got {pos_label!r}")
    return positives


def encode_named_labels(name: str, values: TargetLike, n_rows: int) -> Labels:
    try:
        return encode_labels(values, n_rows, min_classes=0)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _compute_weighted_errors(
    y_true: Any,
    y_pred: Any,
    pos_label: Hashable | None,
    sample_weight: ColumnLike | None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the misclassified weight and the total weight, each as [negative, positive]."""
    n_rows = len(y_true)
    if not n_rows or len(y_pred) != n_rows:
        raise ValueError(
            f"y_true has {n_rows} rows and y_pred {len(y_pred)}; expected equal, nonzero lengths"
        )
    encoded_labels = (
        encode_named_labels("y_true", y_true, n_rows),
        encode_named_labels("y_pred", y_pred, n_rows),
    )
    classes = list(
        dict.fromkeys(label for labels in encoded_labels for label in labels.classes.tolist())
    )
    if len({isinstance(label, str | bytes) for label in classes}) > 1:
        raise ValueError(f"y_true and y_pred mix text and numbers: {classes[:10]}")
    positives = resolve_positive_labels(classes, pos_label)
    is_positive, is_predicted_positive = (
        np.array([label in positives for label in labels.classes.tolist()])[labels.codes]
        for labels in encoded_labels
    )
    weights = encode_weights(sample_weight, n_rows)
    errors = np.bincount(is_positive, weights * (is_positive != is_predicted_positive), 2)
    return errors.astype(np.float64), np.bincount(is_positive, weights, 2).astype(np.float64)


def _compute_error_rate(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    *,
    kind: str,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> float:
    rates = error_rates(y_true, y_pred, pos_label=pos_label, sample_weight=sample_weight)
    return getattr(rates, kind)


def _make_scorer(
    metric: Callable[..., float], pos_label: Hashable | None, **options: Any
) -> Scorer:
    return make_scorer(metric, greater_is_better=False, pos_label=pos_label, **options)
