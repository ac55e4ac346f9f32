"""Boruta: select the columns whose importance repeatedly exceeds that of permuted copies."""

import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from noisecore.base.selector import Selector
from noisecore.ensemble.adapter import clone_with_seed, convert_input, get_importances
from noisecore.ensemble.weights import accepts_weights, fit_weighted
from noisecore.kernels.binning import MAX_BINS, BinnedTable, allocate_bins, fit_binning
from noisecore.learners.forest import ForestClassifier
from noisecore.learners.forest_base import BaseForest
from noisecore.learners.forest_regressor import ForestRegressor
from noisecore.parallel import track_progress
from noisecore.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    draw_seeds,
    make_generator,
)
from noisecore.selection.resampling import find_canonical_order
from noisecore.table import (
    Labels,
    NumericTarget,
    Schema,
    Table,
    Target,
    TargetType,
    encode_class_target,
    encode_numeric_target,
    encode_target,
    encode_weights,
)
from noisecore.table.repeats import find_repeat_counts, repeat_rows
from noisecore.table.scaling import compute_quantiles
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TableLike, TargetLike

_MIN_SHADOWS = 5
_MAX_ORDINARY_LEVELS = 10
# Run this many rounds even if no test can become significant, to average the importances.
_MIN_ROUNDS = 20
# Deeper nodes cost time and hold few out-of-bag rows.
_DEFAULT_MAX_DEPTH = 6
_DEFAULT_MAX_BINS = 32
_DECISIONS = np.array(["confirmed", "tentative", "rejected"])
_CONFIRMED, _TENTATIVE, _REJECTED = range(3)


class Boruta(Selector):
    """Find all columns that are relevant to the target, redundant ones included.

    Each round fits the estimator on the columns not yet rejected and on shadows, which are
    permuted copies. A column scores a hit if its importance exceeds that of every shadow. A
    binomial test on its hits then confirms it, rejects it, or leaves it tentative. All rounds use
    the same rows, so a chance association in the table can be confirmed.

    Parameters
    ----------
    estimator : classifier, regressor or None
        It must have ``feature_importances_`` or ``coef_``. The default is a ``ForestClassifier``,
        or a ``ForestRegressor`` on the quantiles of ``y``, of depth 6 on 32 bins, with more trees
        for more columns. A noisecore forest's importances are its ``out_of_bag_gains_``.
    n_features_to_select : int, float or None
        ``None`` keeps the confirmed columns, which may be none. A count or a fraction keeps
        that many top-ranked columns instead.
    alpha : float
        The significance level, which is divided by the number of columns (Bonferroni).
    max_iter : int
        The maximum number of rounds. The fit stops early once no tentative column can be decided.
    percentile : float
        The percentile of the shadows' importances that a column must exceed.
    shadows : {"all", "remaining"}
        Which columns have a shadow. Kursa and Rudnicki shadow the remaining ones. That is faster
        on wide tables, but the noise column with the highest chance association is then compared
        with only a few shadows, and is usually confirmed.
    keep_tentative : bool
        Whether to keep the tentative columns too.
    target_type : {"auto", "classes", "numeric"}
        Whether ``y`` holds class labels or a numeric target. ``"auto"`` follows the type of
        ``estimator``, or without one infers it from ``y``.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The mean importance over the rounds that included the column.
    ranking_ : ndarray of shape (n_features,)
        From 1: confirmed, tentative, then rejected columns, each in order of importance.
    decisions_ : ndarray of str of shape (n_features,)
        ``"confirmed"``, ``"tentative"`` or ``"rejected"``.
    confirmed_ : ndarray of bool of shape (n_features,)
        The columns with significantly more hits than half of the rounds.
    tentative_ : ndarray of bool of shape (n_features,)
        The columns that were still undecided after the last round.
    rejected_ : ndarray of bool of shape (n_features,)
        The columns with significantly fewer hits than half of the rounds, and the constant ones.
    hits_ : ndarray of shape (n_features,)
        The number of hits of each column.
    importance_history_ : ndarray of shape (n_iter, n_features)
        The importances in each round; NaN once a column is rejected.
    shadow_history_ : ndarray of shape (n_iter,)
        The importance threshold for a hit in each round.
    n_iter_ : int
        The number of rounds that were run.

    References
    ----------
    M. B. Kursa and W. R. Rudnicki (2010). Feature selection with the Boruta package. Journal of
    Statistical Software 36(11), 1-13.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 6))
    >>> y = X[:, 1] + X[:, 4] > 0
    >>> nc.Boruta(max_iter=12, random_state=0).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_features_to_select: float | None = None,
        alpha: float = 0.01,
        max_iter: int = 100,
        percentile: float = 100.0,
        shadows: Literal["all", "remaining"] = "all",
        keep_tentative: bool = False,
        target_type: TargetType = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.alpha = alpha
        self.max_iter = max_iter
        self.percentile = percentile
        self.shadows = shadows
        self.keep_tentative = keep_tentative
        self.target_type = target_type
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None) -> Self:
        """Test the columns of ``X`` against ``y``.

        A ``sample_weight`` of k is equivalent to k copies of the row. Weights that are not counts
        are passed to the estimator, since copies would make chance associations significant.
        """
        table = self._encode_for_fit(X)
        target = self._encode_target(y, table.n_rows)
        weights = encode_weights(sample_weight, table.n_rows)
        counts = find_repeat_counts(weights, table.n_columns)
        if counts is None:
            self._fit(
                *repeat_rows(table, target, np.sign(weights).astype(np.intp)), weights[weights > 0]
            )
        else:
            self._fit(*self._repeat_weighted_rows(table, target, sample_weight))
        return self

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        if self.target_type == "auto" and hasattr(self.estimator, "__sklearn_tags__"):
            if is_regressor(self.estimator):
                return encode_target(encode_numeric_target(y, n_rows), n_rows, "numeric")
            if is_classifier(self.estimator):
                return encode_class_target(y, n_rows)
        return encode_target(y, n_rows, self.target_type)

    def _fit(self, table: Table, y: Target, weights: NDArray[np.float64] | None = None) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        max_selected_state = (
            _TENTATIVE if check_flag("keep_tentative", self.keep_tentative) else _CONFIRMED
        )
        states = self._run_rounds(table, y, weights)

        round_counts = np.count_nonzero(~np.isnan(self.importance_history_), axis=0)
        importance_sums = np.nansum(self.importance_history_, axis=0)
        self.feature_importances_ = importance_sums / np.maximum(round_counts, 1)
        self.ranking_ = np.argsort(np.lexsort((-self.feature_importances_, states))) + 1
        self.decisions_ = _DECISIONS[states]
        self.confirmed_, self.tentative_, self.rejected_ = states == np.arange(3)[:, None]
        selects_by_decision = self.n_features_to_select is None
        self.support_ = (
            states <= max_selected_state if selects_by_decision else self.ranking_ <= selected_count
        )

    def _run_rounds(
        self, table: Table, target: Target, weights: NDArray[np.float64] | None
    ) -> NDArray[np.intp]:
        alpha = check_number("alpha", self.alpha, 0, 0.5, brackets="(]")
        percentile = check_number("percentile", self.percentile, 0, 100)
        max_iter = check_integer("max_iter", self.max_iter)
        has_all_shadows = check_choice("shadows", self.shadows, ("all", "remaining")) == "all"
        fitter = _ShadowFitter(
            self.estimator, table, target, weights, make_generator(self.random_state), self.n_jobs
        )

        varying_columns = fitter.binned.varying_columns
        corrected_alpha = alpha / max(1, len(varying_columns))
        states = np.full(table.n_columns, _REJECTED)
        states[varying_columns] = _TENTATIVE
        hits = np.zeros(table.n_columns, dtype=np.intp)
        history, thresholds = [], []
        for iteration in track_progress(
            range(1, max_iter + 1), max_iter, self._get_progress_label("Boruta")
        ):
            tentative_mask, active = states == _TENTATIVE, np.flatnonzero(states != _REJECTED)
            # Stop once no sequence of further hits or misses can make a test significant.
            min_outcome_counts = np.minimum(hits, iteration - 1 - hits)[tentative_mask]
            if not tentative_mask.any() or (
                iteration > _MIN_ROUNDS
                and bdtr(min_outcome_counts.min(), max_iter, 0.5) >= corrected_alpha
            ):
                break
            importances, shadow_importances = fitter.compute_importances(
                active, varying_columns if has_all_shadows else active
            )
            thresholds.append(np.percentile(shadow_importances, percentile))
            history.append(np.full(table.n_columns, np.nan))
            history[-1][active] = importances
            hits[active] += importances > thresholds[-1]
            upper_p_values = bdtr(iteration - hits, iteration, 0.5)
            lower_p_values = bdtr(hits, iteration, 0.5)
            states[tentative_mask & (upper_p_values < corrected_alpha)] = _CONFIRMED
            states[tentative_mask & (lower_p_values < corrected_alpha)] = _REJECTED

        self.hits_, self.n_iter_ = hits, len(history)
        self.importance_history_ = np.reshape(history, (-1, table.n_columns))
        self.shadow_history_ = np.array(thresholds)
        return states


class _ShadowFitter:
    """Fits the estimator on the active columns and newly permuted shadows."""

    def __init__(
        self,
        estimator: BaseEstimator | None,
        table: Table,
        target: Target,
        weights: NDArray[np.float64] | None,
        generator: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        if estimator is not None and not hasattr(estimator, "fit"):
            raise ValueError(
                f"estimator must be a classifier, a regressor or None, got {estimator!r}"
            )
        if weights is not None and estimator is not None and not accepts_weights(estimator):
            raise ValueError("estimator does not accept sample_weight; pass integer weights")
        if estimator is None and isinstance(target, NumericTarget):
            target = NumericTarget(compute_quantiles(target.values))
        order = find_canonical_order(table, target)
        self.estimator, self.table, self.target = (
            estimator,
            table.take_rows(order),
            target.take_rows(order),
        )
        self.weights = None if weights is None else weights[order]
        self.generator, self.n_jobs = generator, n_jobs
        max_bins = _DEFAULT_MAX_BINS if estimator is None else MAX_BINS
        if isinstance(estimator, BaseForest):
            max_bins = check_integer("max_bins", estimator.max_bins, 2, MAX_BINS)
        self.binned = fit_binning(table, max_bins, n_jobs).apply(self.table, n_jobs)

    def compute_importances(
        self, active: NDArray[np.intp], shadowed: NDArray[np.intp]
    ) -> list[NDArray[np.float64]]:
        """Return the importances of the ``active`` columns, and of the shadows of ``shadowed``."""
        # The chance importance of a column with many categories has a larger variance, so such
        # columns need their own minimum number of shadows.
        has_many_levels = self.table.schema.n_categories[shadowed] > _MAX_ORDINARY_LEVELS
        shadowed = np.append(
            _pad_shadows(shadowed[~has_many_levels]), _pad_shadows(shadowed[has_many_levels])
        )
        n_columns = len(active) + len(shadowed)
        estimator = (
            _make_default_forest(n_columns, self.target)
            if self.estimator is None
            else self.estimator
        )
        model = clone_with_seed(estimator, draw_seeds(self.generator, 1)[0], self.n_jobs)
        importances: NDArray[np.float64] | None
        if isinstance(model, BaseForest):
            extended = self._extend_bins(active, shadowed)
            model.fit_binned(extended, self.target, encode_weights(self.weights, extended.n_rows))
            # Negative gains are kept, so that they order the noise columns and the shadows.
            gains = model.out_of_bag_gains_
            importances = (
                gains / np.abs(gains).sum() if gains.any() else model.impurity_importances_
            )
        else:
            inputs = convert_input(model, self._extend_table(active, shadowed), self.target)
            importances = get_importances(fit_weighted(model, *inputs, self.weights))
        if importances is None or importances.shape != (n_columns,):
            raise ValueError("estimator must have feature_importances_ or coef_ for each column")
        return np.split(importances, [len(active)])

    def _extend_bins(self, active: NDArray[np.intp], shadowed: NDArray[np.intp]) -> BinnedTable:
        binned, source_columns = self.binned, np.append(active, shadowed)
        bin_codes = allocate_bins(binned.n_rows, len(source_columns))
        bin_codes[:, : len(active)] = binned.bins[:, active]
        bin_codes[:, len(active) :] = self._permute_columns(binned.bins, shadowed)
        return BinnedTable(
            bin_codes, binned.n_bins[source_columns], binned.is_categorical[source_columns]
        )

    def _extend_table(self, active: NDArray[np.intp], shadowed: NDArray[np.intp]) -> Table:
        values, schema = self.table.values, self.table.schema
        source_columns = np.append(active, shadowed)
        extended = np.hstack([values[:, active], self._permute_columns(values, shadowed)])
        is_categorical = schema.is_categorical[source_columns]
        categories = [schema.get_categories(column) for column in source_columns[is_categorical]]
        codes = np.nan_to_num(extended.compress(is_categorical, axis=1), nan=-1)
        return Table(
            Schema(None, is_categorical, categories),
            extended.compress(~is_categorical, axis=1),
            codes.astype(self.table.codes.dtype),
        )

    def _permute_columns(self, values: NDArray[Any], columns: NDArray[np.intp]) -> NDArray[Any]:
        return self.generator.permuted(values.T[columns], axis=1).T


def _pad_shadows(columns: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.resize(columns, max(len(columns), _MIN_SHADOWS)) if len(columns) else columns


def _make_default_forest(n_columns: int, target: Target) -> BaseForest:
    # A node samples sqrt(n_columns) columns, so this keeps the draws per column about constant.
    tree_count = max(100, math.ceil(10 * math.sqrt(n_columns)))
    forest_class = ForestClassifier if isinstance(target, Labels) else ForestRegressor
    return forest_class(tree_count, max_features="sqrt", max_depth=_DEFAULT_MAX_DEPTH)
