"""Greedy selection by an estimate of the Bayes error, as in Senapathi's framework."""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.base.selector import Selector
from noisecore.kernels.neighborhoods import Neighborhoods, build_euclidean_index
from noisecore.kernels.parzen import compute_log_window_sums, estimate_bandwidth
from noisecore.parallel import map_blocks
from noisecore.parameters import check_choice, check_flag, check_integer, check_number
from noisecore.selection.relief.nearest import ReliefF
from noisecore.table import Labels, Table
from noisecore.typing import CategoricalFeatures, TargetLike

_MAX_PAIRED_COLUMNS = 8


class _BayesErrorOptions(NamedTuple):
    method: str
    n_neighbors: int
    bandwidth: float | None
    balanced: bool


class BayesErrorSelector(Selector):
    """Forward selection: repeatedly add the column that minimises the leave-one-out error.

    Each row's class probabilities are estimated from the other rows, by Euclidean distance on
    range-scaled columns. The second step also tries every pair of the eight columns that
    ``ReliefF`` ranks highest, since forward selection alone misses a pure interaction of two
    columns. This is our own formulation of the framework of Senapathi and others.

    Parameters
    ----------
    n_features_to_select : int, float or None
        A count or a fraction of the columns. ``None`` stops after ``patience`` steps without
        improvement, and keeps the smallest subset with the minimum error.
    method : {"neighbors", "parzen"}
        Estimate the class probabilities from the nearest rows, or with a Gaussian window.
    n_neighbors : int
        The number of nearest rows, for ``method="neighbors"``.
    bandwidth : float or None
        The width of the Gaussian window as a fraction of the column range, for
        ``method="parzen"``. ``None`` estimates it for each subset.
    balanced : bool
        Use equal class priors. Set it if a class is rare, because always predicting the majority
        class would otherwise have nearly the minimum error.
    patience : int
        The number of steps without improvement before stopping early.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The decrease in error from a column's step to the best later step; 0 for a column that was
        never added.
    ranking_ : ndarray of shape (n_features,)
        The order of addition, from 1. The other columns follow by their last error.
    order_ : ndarray of shape (n_steps,)
        The column indices in the order in which they were added.
    errors_ : ndarray of shape (n_steps + 1,)
        The error with the first 0, 1, 2, ... of those columns. The search minimised it, so it is an
        optimistic estimate for new rows.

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
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.BayesErrorSelector().fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        method: Literal["neighbors", "parzen"] = "neighbors",
        *,
        n_neighbors: int = 10,
        bandwidth: float | None = None,
        balanced: bool = False,
        patience: int = 3,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.n_neighbors = n_neighbors
        self.bandwidth = bandwidth
        self.balanced = balanced
        self.patience = patience
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, table: Table, y: TargetLike) -> None:
        stops_early = self.n_features_to_select is None
        selected_count = (
            table.n_columns
            if stops_early
            else self._resolve_feature_count(self.n_features_to_select)
        )
        patience = check_integer("patience", self.patience)
        options = self._check_options()
        labels = self._encode_target(y, table.n_rows)

        def compute_errors(subsets: list[list[int]]) -> list[float]:
            progress = self._get_progress_label(f"subsets of {len(subsets[0])}")
            shared = (table, labels, options)
            return list(
                map_blocks(_compute_error, subsets, *shared, n_jobs=self.n_jobs, progress=progress)
            )

        varying_columns = np.flatnonzero(~table.is_constant).tolist()
        priors = np.ones(labels.n_classes) if self.balanced else labels.counts
        order: list[int] = []
        errors = [1 - priors.max() / priors.sum()]
        last_errors = np.full(table.n_columns, np.inf)
        while len(order) < min(selected_count, len(varying_columns)):
            if stops_early and len(order) - np.argmin(errors) >= patience:
                break
            remaining = [column for column in varying_columns if column not in order]
            subsets = [[*order, column] for column in remaining]
            if len(order) == 1:
                subsets += self._list_candidate_pairs(table, labels, remaining, last_errors)
            subset_errors = compute_errors(subsets)
            best_index = int(np.argmin(subset_errors))
            order = subsets[best_index]
            if best_index >= len(remaining):
                errors[1] = last_errors[order[0]]
            errors.append(subset_errors[best_index])
            last_errors[remaining] = subset_errors[: len(remaining)]

        self.order_, self.errors_ = np.array(order, dtype=np.intp), np.array(errors)
        min_later_errors = np.minimum.accumulate(self.errors_[::-1])[::-1]
        self.feature_importances_ = np.zeros(table.n_columns)
        gains = np.minimum.accumulate(self.errors_)[:-1] - min_later_errors[1:]
        self.feature_importances_[self.order_] = np.maximum(gains, 0)
        last_errors[self.order_] = np.arange(-len(order), 0)
        self.ranking_ = np.argsort(np.argsort(last_errors, kind="stable")) + 1
        if stops_early:
            selected_count = int(np.argmin(errors[1:])) + 1 if order else 1
        self.support_ = self.ranking_ <= selected_count

    def _check_options(self) -> _BayesErrorOptions:
        method = check_choice("method", self.method, ("neighbors", "parzen"))
        if self.bandwidth is not None:
            check_number("bandwidth", self.bandwidth, brackets="(]")
            if method != "parzen":
                raise ValueError("bandwidth applies only with method='parzen'")
        k = check_integer("n_neighbors", self.n_neighbors, high=2**31 - 1)
        return _BayesErrorOptions(method, k, self.bandwidth, check_flag("balanced", self.balanced))

    def _list_candidate_pairs(
        self,
        table: Table,
        labels: Labels,
        columns: list[int],
        single_column_errors: NDArray[np.float64],
    ) -> list[list[int]]:
        ranking = ReliefF(n_jobs=self.n_jobs).fit(table, labels).ranking_
        top_columns = sorted(columns, key=ranking.__getitem__)[:_MAX_PAIRED_COLUMNS]
        return [
            list(pair)
            for pair in combinations(sorted(top_columns, key=single_column_errors.__getitem__), 2)
        ]


def _compute_error(
    table: Table, labels: Labels, options: _BayesErrorOptions, subset: list[int]
) -> float:
    """Return the leave-one-out error rate. A tie of m classes counts as 1/m correct."""
    # The distance for missing values ignores the classes, or the query row's label would leak.
    columns = table.take_columns(subset)
    if options.method == "neighbors":
        neighborhoods = Neighborhoods(build_euclidean_index(columns), options.n_neighbors)
        class_scores = neighborhoods.compute_votes(labels, np.ones(table.n_rows))
    else:
        index = build_euclidean_index(columns, labels=labels)
        bandwidth = options.bandwidth or estimate_bandwidth(index, "gaussian")
        log_sums = compute_log_window_sums(index, "gaussian", bandwidth)
        class_scores = np.exp(log_sums - log_sums.max(axis=1, keepdims=True))
    row_weights = np.ones(table.n_rows)
    if options.balanced:
        class_scores /= np.maximum(labels.counts, 1)
        row_weights /= labels.counts[labels.codes]
    is_max_score = class_scores >= class_scores.max(axis=1, keepdims=True) * (1 - 1e-9)
    row_accuracies = is_max_score[np.arange(table.n_rows), labels.codes] / is_max_score.sum(axis=1)
    # Round, so that summation order cannot break ties between subsets.
    return round(float(1 - np.average(row_accuracies, weights=row_weights)), 12)
