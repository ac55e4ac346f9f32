"""The base class of every row filter."""

from collections.abc import Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from noisecore.base import TableEstimator
from noisecore.ensemble.adapter import attach_frame
from noisecore.ensemble.canonical import find_canonical_order, restore_columns
from noisecore.ensemble.weights import check_caller_accepts_weights
from noisecore.filters.class_limit import (
    ClassFractions,
    ClassRemovalLimit,
    NoiseScores,
    check_class_fractions,
    compute_max_removed,
    resolve_class_fractions,
)
from noisecore.filters.fingerprint import NEW_ROWS_HINT, check_features, compute_fingerprint
from noisecore.filters.result import FilterResult, InMemoryResult
from noisecore.kernels.training import TrainingSet, normalize_weights
from noisecore.parallel.arrays import fill_rows
from noisecore.parameters import check_integer
from noisecore.table import Labels, Table, encode_labels, encode_weights
from noisecore.typing import ColumnLike, TableLike, TargetLike

type RowSelection = int | slice | Sequence[int] | NDArray[np.integer | np.bool_]


class RowFilter(TableEstimator):
    """A subclass implements ``_score_samples``, and has the two parameters of the class limit.

    Parameters
    ----------
    max_class_fraction : float or mapping
        The largest fraction of a class that may be flagged: one for all classes, or one by label,
        with 0.5 for the labels that are not named. The highest scores are flagged first.

    Attributes
    ----------
    noise_mask_ : ndarray of bool of shape (n_samples,)
        True for the rows to remove.
    noise_scores_ : ndarray of shape (n_samples,)
        Higher is more likely noise. The class limits do not change the scores.
    sample_indices_ : ndarray of shape (n_kept,)
        The positions of the rows to keep, ascending.
    spared_mask_ : ndarray of bool of shape (n_samples,)
        The candidates for removal that ``max_class_fraction`` or ``min_class_size`` protects.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    unjudged_classes_ : ndarray of shape (n_small_classes,)
        The labels with fewer than ``min_class_size`` distinct rows, of which none is flagged.
    """

    max_class_fraction: ClassFractions
    min_class_size: int

    # ``set_params`` applies these to a fitted filter without a refit.
    _live_parameters: ClassVar[set[str]] = {"max_class_fraction", "min_class_size"}
    # Whether ``_score_samples`` gets the columns and classes in an order based on their content.
    _needs_canonical_order: ClassVar[bool] = False
    _is_input_checked = True

    def fit(self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None) -> Self:
        """Score every row. ``sample_weight``, on any scale, is a row's influence on the others."""
        return self._fit(X, y, sample_weight)

    def fit_resample(
        self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None
    ) -> tuple[Any, ...]:
        """Fit, and return ``resample`` of the same arguments."""
        check_caller_accepts_weights(sample_weight is not None)
        return self.fit(X, y, sample_weight)._resample_unchecked(X, y, sample_weight)

    def resample(
        self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None
    ) -> tuple[Any, ...]:
        """Return the kept rows of the fitted ``X`` and ``y``, and of ``sample_weight`` if not None.

        Each keeps its type, index, order and dtypes. Dask collections stay lazy. A frame may have
        additional columns; other rows, values or labels raise a ValueError.
        """
        check_is_fitted(self)
        return self._get_result().resample(X, y, sample_weight)

    def rank_flagged(self) -> NDArray[np.intp]:
        """Return the positions of the rows of ``noise_mask_``, highest score first."""
        check_is_fitted(self)
        return self._get_result().rank_flagged()

    def explain(self, rows: RowSelection | None = None) -> Any:
        """Describe the flagged rows, highest score first, or the given rows.

        Each call grows a small tree and indexes the table, so request many rows at once.
        ``rank_flagged`` returns the order alone.

        Parameters
        ----------
        rows : int, slice, sequence of int, Boolean mask or None, default=None
            The positions of the rows. After a fit on a Dask DataFrame they must be integers.

        Returns
        -------
        DataFrame
            A pandas frame after a fit on one, and otherwise a polars frame, with these columns:

            - ``row``, ``index``: the position from 0, and the pandas index label (else the
              position).
            - ``score``, ``label``, ``removed``: the filter's score, the row's label, and whether
              the row is flagged.
            - ``suggested_label``: the predicted class. ``OutlierFilter`` has none.
            - The filter's own columns, such as ``votes``, ``votes_LEARNER``, ``iteration``,
              ``error_probability`` or ``outlying_columns``.
            - ``rule``: a rule that covers the row and predicts another class, if there is one. It
              comes from a C4.5 tree fitted on the unflagged rows, not from the filter's models.
            - ``neighbors``, ``neighbor_labels``: the positions and labels of the five nearest other
              rows, flagged or not, by ReliefF's distance. Ties go to the earliest row.
            - ``n_conflicting_twins``, ``conflicting_twins``: the number of duplicates with a
              different label, and the positions of up to five.

            Row weights do not affect the last three items, which are absent after
            ``forget_features``. After a fit on a Dask DataFrame they are absent too, and the frame
            is lazy and sorted within each Dask partition.
        """
        check_is_fitted(self)
        return self._get_result().explain(rows)

    def forget_features(self) -> Self:
        """Delete the stored features. ``explain`` then omits rules, neighbours and duplicates."""
        if (table := getattr(self, "_table", None)) is not None:
            self._fingerprint = compute_fingerprint(table)
        self._table: Table | None = None
        return self

    def set_params(self, **params: object) -> Self:
        """Set parameters. Thresholds and class limits apply immediately, without a refit."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__() and params.keys() <= self._live_parameters:
            self._apply_live_parameters()
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, **fit_params: Any) -> Self:
        """Implement ``fit``. ``fit_params`` are passed to ``_score_samples``."""
        self._check_class_limit()
        data = self._encode_training_set(X, y, sample_weight)
        noise_scores = self._score_samples(data, **fit_params)
        self._store_input(X, data)
        self._apply_class_limit(noise_scores)
        return self

    def _resample_unchecked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, ...]:
        """``resample`` the arguments of the fit that just ended, without encoding them again."""
        unchecked = copy(self)
        unchecked._is_input_checked = False
        return unchecked.resample(X, y, sample_weight)

    def _check_fitted_input(self, X: Any, y: Any) -> None:
        codes, table = self._class_limit.labels.codes, self._table
        if X is not table:
            fingerprint = self._fingerprint if table is None else compute_fingerprint(table)
            check_features(X, self.schema_, len(codes), fingerprint)
        if not np.array_equal(self._encode_labels(y, len(codes)).codes, codes):
            raise ValueError(
                f"y differs from the labels that the filter was fitted on; {NEW_ROWS_HINT}"
            )

    def _extend_explanation(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Return the ``columns`` of ``explain``, with those that a subclass computes on demand."""
        return columns

    def _score_samples(self, data: TrainingSet) -> NoiseScores:
        """Score the rows. ``assign_folds(data.duplicate_ids, ...)`` keeps duplicates together."""
        raise NotImplementedError

    def _update_candidates(self, noise_scores: NoiseScores) -> NoiseScores:
        """Select the candidates again, after a change of ``_live_parameters``."""
        return noise_scores

    def _apply_live_parameters(self) -> None:
        self._apply_class_limit(self._update_candidates(self._noise_scores))

    def _encode_training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        table = attach_frame(self._encode_for_fit(X), X)
        labels = self._encode_labels(y, table.n_rows)
        self._resolve_class_limit(labels.classes)
        weights = normalize_weights(encode_weights(sample_weight, table.n_rows))
        data = TrainingSet(table, labels, weights)
        if self._needs_canonical_order:
            data = find_canonical_order(data, self.n_jobs).apply(data, self.n_jobs)
        data.sort_rows(self.n_jobs)
        self._class_limit = ClassRemovalLimit(data, labels, self.n_jobs)
        return data

    def _encode_labels(self, y: Any, n_rows: int) -> Labels:
        return encode_labels(y, n_rows)

    def _store_input(self, X: Any, data: TrainingSet) -> None:
        """Store the features and the pandas index, for ``explain``."""
        self._pandas_index = X.index if hasattr(X, "iloc") else None
        self._table = (
            X
            if isinstance(X, Table)
            else _detach_table(restore_columns(data.table, self.n_jobs), X, self.n_jobs)
        )

    def _apply_class_limit(self, noise_scores: NoiseScores) -> None:
        """Apply the class limit to the candidates, and set the fitted attributes."""
        labels, distinct_counts = self._class_limit.labels, self._class_limit.distinct_counts
        max_removed = compute_max_removed(
            labels.counts, distinct_counts, *self._resolve_class_limit(labels.classes)
        )
        self.noise_mask_ = self._class_limit.select_removed(noise_scores, max_removed)
        self.noise_scores_ = noise_scores.scores
        self.sample_indices_ = np.flatnonzero(~self.noise_mask_)
        self.spared_mask_ = noise_scores.candidate_mask & ~self.noise_mask_
        self._set_class_attributes(labels.classes, distinct_counts)
        self._noise_scores = noise_scores

    def _set_class_attributes(
        self, classes: NDArray[Any], distinct_counts: NDArray[np.intp]
    ) -> None:
        self.classes_ = classes
        self.unjudged_classes_ = classes[distinct_counts < self.min_class_size]

    def _check_class_limit(self) -> None:
        check_class_fractions(self.max_class_fraction)
        check_integer("min_class_size", self.min_class_size, low=0)

    def _resolve_class_limit(self, classes: NDArray[Any]) -> tuple[NDArray[np.float64], int]:
        """Return the validated ``max_class_fraction`` of each class, and ``min_class_size``."""
        self._check_class_limit()
        return resolve_class_fractions(self.max_class_fraction, classes), self.min_class_size

    def _get_result(self) -> FilterResult:
        return self._make_in_memory_result(self._noise_scores)

    def _make_in_memory_result(self, noise_scores: NoiseScores) -> InMemoryResult:
        return InMemoryResult(
            self._class_limit,
            noise_scores,
            self.noise_mask_,
            self.sample_indices_,
            self._table,
            self._pandas_index,
            self.n_jobs,
            self._get_progress_label("Reasons"),
            self._check_fitted_input if self._is_input_checked else None,
            self._extend_explanation,
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "noise_mask_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _detach_table(table: Table, X: object, n_jobs: int | None) -> Table:
    """Return the features without the source frame, copied if they are a view of ``X``."""
    numeric = table.numeric
    if numeric is X or not numeric.flags.owndata:
        numeric = fill_rows(np.empty(numeric.shape), numeric.__getitem__, n_jobs)
    return Table(table.schema, numeric, table.codes)
