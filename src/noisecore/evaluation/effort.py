"""Measures of an inspection order in which rows differ in effort, as functions and as scorers."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.base import BaseEstimator

from noisecore.docstrings import fill_docstring
from noisecore.evaluation.costs import encode_named_labels, resolve_positive_labels
from noisecore.kernels.sorting import rank_floats
from noisecore.parameters import check_choice, check_number
from noisecore.table import encode_weights
from noisecore.table.containers import to_array, to_numbers, view_columns
from noisecore.typing import ColumnLike, TableLike

type Floats = NDArray[np.float64]
type EffortColumns = str | int | Sequence[str | int]

DEFAULT_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class InspectionOrder:
    """Rows by descending score. Tied rows form one segment, so the row order has no effect.

    Each method takes row weights, and returns NaN where its measure is undefined.
    """

    is_positive: NDArray[np.bool_]
    scores: Floats
    effort: Floats

    def compute_auc(self, weights: Floats) -> float:
        return self._compute_area(weights * ~self.is_positive, weights)

    def compute_recall(self, weights: Floats, fraction: float = DEFAULT_FRACTION) -> float:
        efforts = self._sum_segments(weights * self.effort)
        positives = self._sum_segments(weights * self.is_positive)
        if not positives.any() or not efforts.any():
            return math.nan
        ends = np.append(0, efforts.cumsum())
        # The tolerance admits a row that ends exactly at the limit, despite rounding.
        limit = fraction * ends[-1] * (1 + 1e-12)
        complete_count = int(np.searchsorted(ends, limit, side="right")) - 1
        detected = positives[:complete_count].sum()
        if complete_count < len(efforts):
            row_count = self._sum_segments(weights > 0)[complete_count]
            inspected_fraction = (limit - ends[complete_count]) / efforts[complete_count]
            detected += (
                positives[complete_count] * (inspected_fraction * row_count // 1) / row_count
            )
        return float(detected / positives.sum())

    def compute_popt(self, weights: Floats) -> float:
        efforts = weights * self.effort
        best_area = self._optimal_order._compute_area(efforts, weights)
        # The worst order is the optimal one reversed, which reflects the curve.
        worst_area = 1 - best_area
        if not best_area - worst_area > 1e-12:
            return math.nan
        return (self._compute_area(efforts, weights) - worst_area) / (best_area - worst_area)

    def count_false_alarms(self, weights: Floats) -> float:
        positives = self._sum_segments((weights > 0) & self.is_positive)
        if not positives.any():
            return math.nan
        negatives = self._sum_segments(weights * ~self.is_positive)
        first = np.argmax(positives > 0)
        return float(negatives[:first].sum() + negatives[first] / (positives[first] + 1))

    @cached_property
    def _segment_of_row(self) -> NDArray[np.intp]:
        return rank_floats(-self.scores)

    @cached_property
    def _optimal_order(self) -> InspectionOrder:
        densities = compute_densities(self.is_positive.astype(np.float64), self.effort)
        return InspectionOrder(self.is_positive, densities, self.effort)

    def _sum_segments(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self._segment_of_row, values)

    def _compute_area(self, widths: Floats, weights: Floats) -> float:
        """Return the area under the curve of recall against the cumulative fraction of widths."""
        steps, positives = map(self._sum_segments, (widths, weights * self.is_positive))
        total = steps.sum() * positives.sum()
        area = np.sum(steps * (positives.cumsum() - positives / 2))
        return float(area / total) if total else math.nan


def compute_densities(probabilities: Floats, effort: Floats) -> Floats:
    """Return scores that order the rows by ``probabilities / effort``.

    Rows of zero effort come first, by their probability.
    """
    has_effort = effort > 0
    densities = probabilities / np.where(has_effort, effort, np.inf)
    return np.where(has_effort, densities, (densities.max() or 1) * (2 + probabilities))


@fill_docstring
def recall_at_effort(
    y_true: ColumnLike,
    y_score: ColumnLike,
    effort: ColumnLike,
    fraction: float = DEFAULT_FRACTION,
    *,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> float:
    """Return the fraction of the positive rows that ``fraction`` of the total effort finds.

    Only completely inspected rows count. Each of several tied rows counts with their mean effort
    and their fraction of positives, so the order of the input has no effect.

    Parameters
    ----------
    fraction : float in [0, 1]
        The fraction of the total effort that is spent.

    Returns
    -------
    float
        The recall, or NaN without a positive row or without any effort.

    References
    ----------
    Kamei et al. (2013). A large-scale empirical study of just-in-time quality assurance. IEEE
    Transactions on Software Engineering 39(6). The treatment of ties is our own.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.recall_at_effort([1, 0, 1], [0.9, 0.5, 0.1], effort=[20, 30, 50])
    0.5
    """
    fraction = check_number("fraction", fraction, 0, 1)
    order, weights = _encode_order(y_true, y_score, effort, pos_label, sample_weight)
    return order.compute_recall(weights, fraction)


@fill_docstring
def popt(
    y_true: ColumnLike,
    y_score: ColumnLike,
    effort: ColumnLike,
    *,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> float:
    """Return Popt: the normalized area under the curve of recall against cumulative effort.

    Tied rows form one straight segment of the curve.

    Returns
    -------
    float
        1 for the best order and 0 for the worst, or NaN if no order is better than another.

    References
    ----------
    Kamei et al. (2013). A large-scale empirical study of just-in-time quality assurance. IEEE
    Transactions on Software Engineering 39(6). The treatment of ties is our own.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.popt([1, 0, 1], [0.9, 0.1, 0.5], effort=[20, 30, 50])
    1.0
    """
    order, weights = _encode_order(y_true, y_score, effort, pos_label, sample_weight)
    return order.compute_popt(weights)


@fill_docstring
def initial_false_alarms(
    y_true: ColumnLike,
    y_score: ColumnLike,
    *,
    pos_label: Hashable | None = None,
    sample_weight: ColumnLike | None = None,
) -> float:
    """Return the number of negative rows that are inspected before the first positive one.

    Returns
    -------
    float
        The count, averaged over all orders of tied rows, or NaN without a positive row.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.initial_false_alarms([0, 0, 1], [0.9, 0.5, 0.5])
    1.5
    """
    effort = np.ones(len(to_array(y_true)))
    order, weights = _encode_order(y_true, y_score, effort, pos_label, sample_weight)
    return order.count_false_alarms(weights)


@dataclass(frozen=True)
class EffortScorer:
    measure: str
    columns: EffortColumns
    fraction: float
    pos_label: Hashable | None

    def __call__(
        self,
        estimator: BaseEstimator,
        X: TableLike,
        y_true: ColumnLike,
        sample_weight: ColumnLike | None = None,
    ) -> float:
        classes, effort = np.asarray(estimator.classes_).tolist(), sum_columns(X, self.columns)
        positive_labels = resolve_positive_labels(classes, self.pos_label)
        is_positive_class = [label in positive_labels for label in classes]
        probabilities = estimator.predict_proba(X)[:, is_positive_class].sum(axis=1)
        densities = compute_densities(probabilities, effort)
        order, weights = _encode_order(y_true, densities, effort, self.pos_label, sample_weight)
        if self.measure == "recall":
            return order.compute_recall(weights, self.fraction)
        if self.measure == "popt":
            return order.compute_popt(weights)
        return -order.count_false_alarms(weights)


@fill_docstring
def effort_scorer(
    measure: Literal["recall", "popt", "initial_false_alarms"],
    effort: EffortColumns,
    *,
    fraction: float = DEFAULT_FRACTION,
    pos_label: Hashable | None = None,
) -> EffortScorer:
    """Return a scikit-learn scorer that inspects the rows by predicted probability / effort.

    Rows of zero effort come first. The estimator must have ``predict_proba``.

    Parameters
    ----------
    measure : {"recall", "popt", "initial_false_alarms"}
        ``recall_at_effort``, ``popt``, or ``initial_false_alarms``, which is negated because
        scorers are maximized.
    effort : str, int, or list of them
        The names or positions of the columns of ``X`` whose sum is a row's effort.
    fraction : float in [0, 1]
        The fraction of the total effort that ``"recall"`` spends.

    Returns
    -------
    callable
        ``scorer(estimator, X, y_true)``, for the ``scoring`` parameter of scikit-learn.

    Examples
    --------
    >>> import noisecore as nc
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[10], [20], [30], [40]], [1, 0, 0, 1]
    >>> nc.effort_scorer("recall", effort=0)(DummyClassifier().fit(X, y), X, y)
    0.5
    """
    check_choice("measure", measure, ("recall", "popt", "initial_false_alarms"))
    return EffortScorer(measure, effort, check_number("fraction", fraction, 0, 1), pos_label)


def sum_columns(X: TableLike, columns: Any) -> Floats:
    """Return the validated sum of the named or numbered ``columns`` of ``X``."""
    view = view_columns(X)
    names, positions = list(view.names or ()), []
    for column in [columns] if isinstance(columns, str | Integral) else columns:
        if column not in (range(view.shape[1]) if isinstance(column, Integral) else names):
            raise ValueError(f"effort names {column!r}, which is not a column of X")
        positions.append(names.index(column) if isinstance(column, str) else column)
        if view.detect_categorical()[positions[-1]]:
            raise ValueError(f"effort names {column!r}, which is not numeric")
    values = view.get_numeric_values(np.unique(np.array(positions, dtype=np.intp)))
    return encode_effort(values.sum(axis=1), view.shape[0])


def encode_effort(effort: ColumnLike, row_count: int) -> Floats:
    values = _to_float_vector(effort, "effort", row_count)
    if (is_invalid := np.isinf(values) | (values < 0)).any():
        row = is_invalid.argmax()
        raise ValueError(f"effort must be finite and at least 0, but is {values[row]} in row {row}")
    return values


def _to_float_vector(data: ColumnLike, name: str, row_count: int) -> Floats:
    values = to_numbers(to_array(data), name)
    if values.shape != (row_count,):
        raise ValueError(f"{name} must have shape ({row_count},), got {values.shape}")
    if np.isnan(values).any():
        raise ValueError(f"{name} is missing (NaN) in row {np.isnan(values).argmax()}")
    return values


def _encode_order(
    y_true: Any, y_score: Any, effort: Any, pos_label: Hashable | None, sample_weight: Any
) -> tuple[InspectionOrder, Floats]:
    if not (row_count := len(y_true)):
        raise ValueError("y_true is empty")
    labels = encode_named_labels("y_true", y_true, row_count)
    classes = labels.classes.tolist()
    positive_labels = resolve_positive_labels(classes, pos_label)
    order = InspectionOrder(
        np.array([label in positive_labels for label in classes])[labels.codes],
        _to_float_vector(y_score, "y_score", row_count),
        encode_effort(effort, row_count),
    )
    return order, encode_weights(sample_weight, row_count)
