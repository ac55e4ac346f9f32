"""The base class of the Relief variants: index, row sampling and fitted attributes."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noisecore.base.selector import Selector
from noisecore.docstrings import fill_docstring
from noisecore.kernels.relief import Floats, ReliefSample
from noisecore.kernels.table_index import TableIndex, check_feature_weights
from noisecore.parameters import check_choice, check_integer, make_generator
from noisecore.table import Labels, Table, Target
from noisecore.table.scaling import SCALINGS, transform_to_quantiles
from noisecore.typing import ColumnLike, RandomStateLike, TableLike, TargetLike

type Scaling = Literal["range", "quantile"]


class ReliefSelector(Selector):
    """Subclasses implement ``_compute_margins``, or ``_compute_scores`` for another statistic.

    Parameters
    ----------
    n_neighbors : int
        The number of nearest rows of each class. Rows tied at the k-th distance divide the
        remaining weight equally.
    n_samples : int or None
        The number of randomly sampled rows whose margins are averaged. Their neighbours are
        searched among all rows. ``None`` scores every row.
    scaling : {"range", "quantile"}
        How two numbers are compared. ``"range"`` divides their difference by the column's range,
        as published. ``"quantile"`` takes the difference of their mid-rank quantiles, which heavy
        tails and outliers do not compress.
    search : {"auto", "tree", "tiles", "bytes", "shorts", "bits"}
        The neighbour search algorithm. It affects only the speed, not the neighbours.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features,)
        The scores with negative values set to 0, scaled to unit Euclidean norm.
    search_ : str
        The search algorithm that was used.
    """

    n_features_to_select: int | float | None
    n_samples: int | None
    scaling: Scaling
    search: str
    random_state: RandomStateLike

    @fill_docstring
    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ColumnLike | None = None,
        *,
        feature_weights: ArrayLike | None = None,
    ) -> Self:
        """Score the columns of ``X`` against ``y``, and select a subset.

        A ``sample_weight`` of k is equivalent to k copies of the row, as in every selector.

        Parameters
        ----------
        feature_weights : array-like of shape (n_features,) or None
            The weight of each column in the distance of the neighbour search.
        """
        table, y = self._repeat_weighted_rows(self._encode_for_fit(X), y, sample_weight)
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        target = self._encode_target(y, table.n_rows)
        importance = check_feature_weights(feature_weights, table.n_columns)
        sample_mask = self._make_sample_mask(target, table.n_rows)
        if check_choice("scaling", self.scaling, SCALINGS) == "quantile":
            table = transform_to_quantiles(table, n_jobs=self.n_jobs)
        index = self._build_index(table, target, importance)
        return self._set_fitted_attributes(
            self._compute_scores(index, sample_mask), index.selected_search, selected_count
        )

    def _set_fitted_attributes(self, scores: Floats, search: str, selected_count: int) -> Self:
        self.search_ = search
        positive_scores = np.maximum(scores, 0)
        self.weights_ = positive_scores / (np.linalg.norm(positive_scores) or 1)
        self._select_top_features(scores, selected_count)
        return self

    def _make_sample_mask(self, target: Target, n_rows: int) -> NDArray[np.bool_]:
        if self.n_samples is None:
            return np.ones(n_rows, dtype=bool)
        sample_mask = np.zeros(n_rows, dtype=bool)
        sample_mask[self._sample_rows(n_rows)] = True
        return sample_mask

    def _sample_rows(self, n_rows: int) -> NDArray[np.intp]:
        sample_count = min(check_integer("n_samples", self.n_samples), n_rows)
        return np.sort(
            make_generator(self.random_state).choice(n_rows, sample_count, replace=False)
        )

    def _build_index(self, table: Table, target: Target, importance: Floats | None) -> TableIndex:
        assert isinstance(target, Labels)
        return TableIndex(table, target, importance=importance, search=self.search)

    def _compute_scores(self, index: TableIndex, sample_mask: NDArray[np.bool_]) -> Floats:
        mean, variance = self._compute_mean_and_variance(index, sample_mask)
        self._set_standard_errors(variance, int(sample_mask.sum()), len(sample_mask))
        return mean

    def _set_standard_errors(self, variance: Floats, sample_count: int, n_rows: int) -> None:
        # Finite population correction: rows are sampled without replacement.
        self.standard_errors_ = np.sqrt(
            variance * (1 - sample_count / n_rows) / max(1, sample_count - 1)
        )

    def _compute_mean_and_variance(
        self, index: TableIndex, sample_mask: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        sample = ReliefSample.from_row_weights(index, sample_mask)
        return to_mean_and_variance(self._compute_margins(index, sample, sample_mask))

    def _compute_margins(
        self, index: TableIndex, sample: ReliefSample, sample_mask: NDArray[np.bool_]
    ) -> Floats:
        raise NotImplementedError

    @property
    def _scheduling(self) -> dict[str, Any]:
        return {"n_jobs": self.n_jobs, "progress": self._get_progress_label(type(self).__name__)}


def to_mean_and_variance(margins: Floats) -> tuple[Floats, Floats]:
    mean, mean_square = margins
    variance = mean_square - mean**2
    return mean, np.where(variance > 1e-13 * mean_square, variance, 0)
