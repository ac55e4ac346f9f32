"""Relief variants that use the k nearest rows of each class."""

from collections.abc import Hashable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from noisecore.distributed import is_distributed
from noisecore.docstrings import fill_docstring
from noisecore.kernels.relief import Floats, ReliefSample, compute_nearest_margins
from noisecore.kernels.table_index import SEARCHES, TableIndex, check_feature_weights
from noisecore.parameters import check_choice, check_integer, check_number, make_generator
from noisecore.selection.relief.base import (
    ReliefSelector,
    Scaling,
    to_mean_and_variance,
)
from noisecore.table import Labels, Target
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TableLike, TargetLike
lazy from noisecore.distributed.frames import encode_for_fit, find_columns
lazy from noisecore.distributed.relief import ReliefSearchOptions, compute_sampled_margins
lazy from noisecore.distributed.runner import DaskRunner


class ReliefF(ReliefSelector):
    """Score each column by how well it separates neighbouring rows of different classes.

    A row's hits are the nearest rows of its own class, and its misses are the nearest rows of each
    other class, by Manhattan distance. Its margin in a column is the mean difference to the misses,
    weighted by their class priors, minus the mean difference to the hits. The score is the mean
    margin, from -1 to 1. It detects interactions between columns, but not redundancy.

    Attributes
    ----------
    standard_errors_ : ndarray of shape (n_features,)
        The error of each score that is due to ``n_samples``; 0 if all rows are scored.

    Notes
    -----
    A row is never its own neighbour, and a class with too few rows contributes those that it has.
    Distances within 1e-12 of the k-th count as tied, so the order of the rows and columns does not
    affect the scores. A constant or all-missing column scores 0 and changes no other score.

    The difference to a missing value is the expected difference, if the value were drawn from the
    known values of its row's class (or of all rows, if the class has none). This is Kononenko's
    rule for categories, and our own extension for numbers.

    References
    ----------
    I. Kononenko (1994). Estimating attributes: analysis and extensions of RELIEF. European
    Conference on Machine Learning, 171-182.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.ReliefF(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        n_neighbors: int = 10,
        n_samples: int | None = None,
        *,
        scaling: Scaling = "range",
        search: str = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.n_samples = n_samples
        self.scaling = scaling
        self.search = search
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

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
        ``X`` may be a Dask DataFrame, with a Dask Series or the name of a column as ``y``. That
        requires ``n_samples``, and supports neither ``sample_weight`` nor ``scaling="quantile"``.

        Parameters
        ----------
        feature_weights : array-like of shape (n_features,) or None
            The weight of each column in the distance of the neighbour search.
        """
        if not is_distributed(X):
            return super().fit(X, y, sample_weight, feature_weights=feature_weights)
        if self.scaling != "range" or sample_weight is not None:
            raise ValueError("on a Dask DataFrame, scaling must be 'range' and sample_weight None")
        if self.n_samples is None:
            raise ValueError("on a Dask DataFrame, ReliefF needs n_samples, such as 1000")
        check_integer("n_samples", self.n_samples)
        check_choice("search", self.search, SEARCHES)
        k = check_integer("n_neighbors", self.n_neighbors)
        runner = DaskRunner(self.n_jobs, self.verbose)
        table = encode_for_fit(self, X, y, runner)
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        importance = check_feature_weights(feature_weights, self.schema_.n_columns)
        rows = self._sample_rows(table.n_rows)
        margins, search = compute_sampled_margins(
            table, rows, ReliefSearchOptions(k, importance, self.search), runner
        )
        scores, variance = to_mean_and_variance(margins)
        self._set_standard_errors(variance, len(rows), table.n_rows)
        return self._set_fitted_attributes(scores, search, selected_count)

    def transform(self, X: TableLike) -> TableLike:
        """Keep the selected columns, with the type, index, order and dtypes of ``X``."""
        if not is_distributed(X):
            return super().transform(X)
        check_is_fitted(self)
        dask_frame: Any = X
        column_labels = find_columns(dask_frame, self.schema_.names)
        return dask_frame[[column_labels[column] for column in np.flatnonzero(self.support_)]]

    def _compute_margins(
        self, index: TableIndex, sample: ReliefSample, sample_mask: NDArray[np.bool_]
    ) -> Floats:
        k = check_integer("n_neighbors", self.n_neighbors)
        return compute_nearest_margins(index, sample, k, **self._scheduling)


class MAPRelief(ReliefSelector):
    """ReliefF in which a rare class counts as much as a frequent one.

    The margins of ``ReliefF`` are averaged within each class, and the class means are then combined
    by ``class_weight``. Senapathi and others name the method without a formula, so this is our own
    formulation.

    Parameters
    ----------
    n_samples : int or None
        The number of randomly sampled rows whose margins are averaged, divided evenly among the
        classes. Their neighbours are searched among all rows. ``None`` scores every row.
    class_weight : "balanced" or dict
        ``"balanced"`` gives every class the same weight. A dict maps every label to its weight.

    References
    ----------
    R. Senapathi, Kanakeswari D. and R. B. Yadlapalli (2014). Comparative analysis of advanced
    algorithms for feature selection. International Journal of Advanced Research in Electrical,
    Electronics and Instrumentation Engineering 3(11).

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0.4
    >>> nc.MAPRelief(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        n_neighbors: int = 10,
        n_samples: int | None = None,
        *,
        class_weight: Literal["balanced"] | dict[Hashable, float] = "balanced",
        scaling: Scaling = "range",
        search: str = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.n_samples = n_samples
        self.class_weight = class_weight
        self.scaling = scaling
        self.search = search
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _make_sample_mask(self, target: Target, n_rows: int) -> NDArray[np.bool_]:
        if self.n_samples is None:
            return super()._make_sample_mask(target, n_rows)
        assert isinstance(target, Labels)
        rows_per_class = -(-check_integer("n_samples", self.n_samples) // target.n_classes)
        shuffled_rows = make_generator(self.random_state).permutation(n_rows)
        rows_by_class = shuffled_rows[np.argsort(target.codes[shuffled_rows], kind="stable")]
        sample_mask = np.zeros(n_rows, dtype=bool)
        for rows in np.split(rows_by_class, np.cumsum(target.counts)[:-1]):
            sample_mask[rows[:rows_per_class]] = True
        return sample_mask

    def _compute_scores(self, index: TableIndex, sample_mask: NDArray[np.bool_]) -> Floats:
        assert index.labels is not None
        k, codes = check_integer("n_neighbors", self.n_neighbors), index.labels.codes
        row_weights = (
            self._resolve_class_weights(index.labels)[codes]
            / np.bincount(codes, sample_mask)[codes]
        )
        sample = ReliefSample.from_row_weights(index, row_weights * sample_mask)
        return compute_nearest_margins(index, sample, k, **self._scheduling)[0]

    def _resolve_class_weights(self, labels: Labels) -> Floats:
        if self.class_weight == "balanced":
            return np.ones(labels.n_classes)
        classes = labels.classes.tolist()
        if not isinstance(self.class_weight, dict) or set(self.class_weight) != set(classes):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict with the keys {classes}, "
                f"got {self.class_weight!r}"
            )
        class_weights = np.array(
            [check_number("class_weight", self.class_weight[label]) for label in classes]
        )
        if not class_weights.any():
            raise ValueError("class_weight is zero for every class")
        return class_weights
