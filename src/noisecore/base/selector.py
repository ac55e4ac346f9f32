"""The base of every feature selector."""

from numbers import Integral
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from noisecore.base.estimator import TableEstimator
from noisecore.parameters import check_integer, check_number
from noisecore.table import Table, encode_class_target, encode_weights
from noisecore.table.containers import to_array, wrap_native
from noisecore.table.repeats import find_repeat_counts, repeat_rows, round_to_counts
from noisecore.typing import ColumnLike, TableLike, TargetLike


def rank_scores(scores: NDArray[np.floating]) -> NDArray[np.intp]:
    """Rank from 1 for the highest score. Equal scores rank in column order."""
    ranking = np.empty(len(scores), dtype=np.intp)
    ranking[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return ranking


def _to_indexable(X: Any) -> Any:
    """Return a CSR matrix for a sparse ``X``, else an array."""
    return X.tocsr() if sparse.issparse(X) else to_array(X)


class Selector(SelectorMixin, TableEstimator):
    """A feature selector. A subclass implements ``_fit``, which sets the attributes.

    Parameters
    ----------
    n_features_to_select : int, float or None
        How many columns to keep: a count, or a fraction of the columns. ``None`` keeps half.
    target_type : {"auto", "classes", "numeric"}
        Whether ``y`` holds class labels or a numeric target. ``"auto"`` infers a numeric target
        from non-integer values, or from many distinct integers of which few repeat.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The score of each column. Higher is better.
    ranking_ : ndarray of shape (n_features,)
        The rank of each column, from 1 for the best. Equal scores rank in column order.
    support_ : ndarray of bool of shape (n_features,)
        The mask of the selected columns, which ``get_support`` returns.
    """

    feature_importances_: NDArray[np.float64]
    ranking_: NDArray[np.intp]
    support_: NDArray[np.bool_]

    def fit(self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None) -> Self:
        """Score the columns of ``X`` against ``y``, and select a subset.

        A ``sample_weight`` of k is equivalent to k copies of the row. Equal weights have no effect.
        Fractional or very large weights are scaled to a mean of 1 and rounded to copies.
        """
        self._fit(*self._repeat_weighted_rows(self._encode_for_fit(X), y, sample_weight))
        return self

    def transform(self, X: TableLike) -> TableLike:
        """Keep the selected columns, with the type, index, order and dtypes of ``X``."""
        self._check_columns(X)
        columns = np.flatnonzero(self.support_)
        if isinstance(X, Table):
            return X.take_columns(columns)
        if hasattr(X, "iloc"):
            return X.iloc[:, columns]
        frame = wrap_native(X)
        if isinstance(frame, nw.DataFrame):
            return frame[:, columns.tolist()].to_native()
        return _to_indexable(X)[:, columns]

    def inverse_transform(self, X: TableLike) -> TableLike:
        """Return an array with the columns of ``X`` in their original positions, else zeros."""
        if sparse.issparse(X):
            return super().inverse_transform(X)
        support, values = self.get_support(), to_array(X)
        if values.shape[1:] != (support.sum(),):
            raise ValueError(
                f"X has shape {values.shape}, but {support.sum()} columns were selected"
            )
        restored = np.zeros((len(values), len(support)), dtype=values.dtype)
        restored[:, support] = values
        return restored

    def _repeat_weighted_rows(
        self, table: Table, y: Any, sample_weight: ColumnLike | None
    ) -> tuple[Table, Any]:
        if sample_weight is None:
            return table, y
        weights = encode_weights(sample_weight, table.n_rows)
        counts = find_repeat_counts(weights, table.n_columns)
        target = self._encode_target(y, table.n_rows)
        return repeat_rows(table, target, round_to_counts(weights) if counts is None else counts)

    def _fit(self, table: Table, y: Any) -> None:
        raise NotImplementedError

    def _encode_target(self, y: Any, n_rows: int) -> Any:
        """Encode ``y`` once, in a form that ``fit`` accepts without encoding it again."""
        return encode_class_target(y, n_rows)

    def _resolve_feature_count(self, requested: Any) -> int:
        """Resolve ``n_features_to_select``: a count, a fraction, or ``None`` for half."""
        n_columns = self.schema_.n_columns
        if isinstance(requested, Integral):
            return min(check_integer("n_features_to_select", requested), n_columns)
        fraction = check_number(
            "n_features_to_select", 0.5 if requested is None else requested, 0, 1, brackets="(]"
        )
        return max(1, int(fraction * n_columns + 1e-9))

    def _select_top_features(
        self, scores: NDArray[np.float64], count: int, ranked_last: NDArray[np.bool_] | bool = False
    ) -> None:
        """Select the ``count`` highest ``scores``; columns in ``ranked_last`` rank lowest."""
        self.feature_importances_ = scores
        self.ranking_ = rank_scores(np.where(ranked_last, -np.inf, scores))
        self.support_ = self.ranking_ <= count

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
