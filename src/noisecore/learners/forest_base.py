"""What the classification and regression forests share."""

import copy
import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from noisecore.base import TableEstimator
from noisecore.docstrings import fill_docstring
from noisecore.kernels.binning import MAX_BINS, BinnedTable, fit_binning
from noisecore.kernels.forest import (
    TreeOptions,
    compute_out_of_bag_gains,
    grow_forest,
    make_sampler,
)
from noisecore.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    make_generator,
)
from noisecore.table import Labels, Table, Target, encode_weights
from noisecore.table.categories import factorize
from noisecore.table.containers import to_array
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TableLike, TargetLike

# Above this mean repeat count, almost no row would be out of bag.
_MAX_MEAN_REPEAT_COUNT = 4


class BaseForest(TableEstimator):
    """A subclass implements ``_encode_target`` and ``_score_out_of_bag``.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : {"sqrt", "log2"}, int, float or None
        The number of candidate columns per node: a function of the column count, a count, a
        fraction, or ``None`` for all. Constant columns are not counted.
    max_depth : int or None
        The maximum depth of a tree. ``None`` sets no limit.
    min_samples_leaf : int
        The minimum number of distinct in-bag rows in a leaf.
    min_weight_fraction_leaf : float
        The minimum fraction of the bag's weight in a leaf.
    splitter : {"best", "random"}
        ``"random"`` tries one random threshold per column. With ``bootstrap=False``, that gives
        extremely randomised trees.
    bootstrap : bool
        Whether a tree samples its rows with replacement, or uses them all.
    max_samples : int, float or None
        The bootstrap sample size, as a count or a fraction of the rows (or of the groups, if any).
        ``None`` draws as many as there are.
    group_duplicates : bool
        Whether identical rows are in or out of a bag together. Otherwise duplicates inflate the
        out-of-bag score, because a tree predicts a row whose duplicate it was trained on.
    oob_score : bool
        Whether to compute the two attributes whose names start with ``oob_``.
    max_bins : int
        The maximum number of bins of a numeric column, from 2 to 255. The bins have about equal
        frequency, and thresholds lie between them. A column with at most this many distinct values
        loses no information.

    Attributes
    ----------
    out_of_bag_gains_ : ndarray of shape (n_features,)
        The decrease in impurity that a column's splits give on out-of-bag rows, minus that of
        random splits (our own formulation). It averages zero for an irrelevant column, whatever its
        number of levels. It is computed on first use.
    feature_importances_ : ndarray of shape (n_features,)
        The positive gains, scaled to sum to 1. Without out-of-bag rows, ``impurity_importances_``.
    impurity_importances_ : ndarray of shape (n_features,)
        Each column's fraction of a tree's in-bag decrease in impurity, averaged over the trees.
        This is scikit-learn's measure; it favours columns with many levels.
    """

    _gains: NDArray[np.float64] | Callable[[], NDArray[np.float64]]

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: Literal["sqrt", "log2"] | float | None = 1.0,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        splitter: Literal["best", "random"] = "best",
        bootstrap: bool = True,
        max_samples: float | None = None,
        group_duplicates: bool = False,
        oob_score: bool = False,
        max_bins: int = MAX_BINS,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.splitter = splitter
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.group_duplicates = group_duplicates
        self.oob_score = oob_score
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @fill_docstring
    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The class labels, or the numeric target of a regressor.
        sample_weight : array-like of shape (n_samples,) or None
            Integer weights with a mean of at most 4 are repeat counts for the bootstrap. Other
            weights multiply the sampled rows, and their scale does not matter. The weighted copies
            of a row with a soft label are in or out of a bag together.
        groups : array-like of shape (n_samples,) or None
            Rows with the same value are in or out of a bag together.
        """
        table = self._encode_for_fit(X)
        target = self._encode_target(y, table.n_rows)
        weights = encode_weights(sample_weight, table.n_rows)
        max_bins = check_integer("max_bins", self.max_bins, 2, MAX_BINS)
        nonzero_weight_table = table if weights.all() else table.take_rows(weights > 0)
        self.binning_ = fit_binning(nonzero_weight_table, max_bins, self.n_jobs)
        return self.fit_binned(self.binning_.apply(table, self.n_jobs), target, weights, groups)

    def apply(self, X: TableLike) -> NDArray[np.int32]:
        """Return leaf identifiers of shape (n_samples, n_estimators), equal within one leaf."""
        table = self._encode_for_predict(X)
        return self.forest_.find_leaves(self.binning_.apply(table, self.n_jobs), self.n_jobs)

    @property
    def out_of_bag_gains_(self) -> NDArray[np.float64]:
        """Computed on first use, so that a fit for prediction does not pay for it."""
        check_is_fitted(self)
        if callable(self._gains):
            self._gains = self._gains()
        return self._gains

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        if not self.out_of_bag_gains_.any():
            return self.impurity_importances_
        positive_gains = np.maximum(self.out_of_bag_gains_, 0)
        return positive_gains / (positive_gains.sum() or 1)

    def fit_binned(
        self,
        table: BinnedTable,
        target: Target,
        weights: NDArray[np.float64],
        groups: ColumnLike | None = None,
    ) -> Self:
        """Fit on a binned table that several fits reuse. Sets every public fitted attribute."""
        compute_oob = check_flag("oob_score", self.oob_score)
        bootstrap = check_flag("bootstrap", self.bootstrap)
        if not bootstrap and (compute_oob or self.max_samples is not None):
            raise ValueError("oob_score and max_samples need bootstrap=True")

        are_counts = weights.max() <= _MAX_MEAN_REPEAT_COUNT * len(weights) and (
            weights.sum() <= _MAX_MEAN_REPEAT_COUNT * np.count_nonzero(weights)
            and np.array_equal(weights, np.rint(weights))
        )
        relative_weights = weights / weights.max()
        multipliers = self._compute_row_multipliers(target, relative_weights)
        group_codes = self._encode_groups(table, groups)
        if group_codes is None and not are_counts and _has_soft_labels(table, target, weights):
            group_codes = table.row_hashes
        sampler = make_sampler(
            table,
            target,
            multipliers * (weights > 0 if are_counts else relative_weights),
            groups=group_codes,
            duplicate_counts=weights.astype(np.intp) if are_counts else None,
        )
        self.forest_, out_of_bag = grow_forest(
            table,
            target,
            sampler,
            self._make_tree_options(max(1, len(table.varying_columns))),
            n_trees=check_integer("n_estimators", self.n_estimators),
            n_draws=_resolve_count("max_samples", self.max_samples, len(sampler.sampling_units))
            if bootstrap
            else None,
            generator=make_generator(self.random_state),
            n_jobs=self.n_jobs,
            progress=self._get_progress_label("Forest"),
        )
        self.impurity_importances_ = self.forest_.importances
        row_weights = multipliers * relative_weights
        # Smaller weights would underflow when squared.
        row_weights = np.maximum(row_weights / row_weights.max(), 1e-100) * (row_weights > 0)
        self._gains = partial(
            compute_out_of_bag_gains,
            self.forest_,
            table,
            copy.deepcopy(target),
            row_weights,
            out_of_bag,
            self.n_jobs,
        )
        if compute_oob:
            predictions = self.forest_.predict_proba(table, out_of_bag, self.n_jobs)
            oob_weights = relative_weights * ~np.isnan(predictions[:, 0])
            self.oob_score_ = self._score_out_of_bag(predictions, target, oob_weights)
        return self

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        raise NotImplementedError

    def _score_out_of_bag(
        self, predictions: NDArray[np.float64], target: Any, weights: NDArray[np.float64]
    ) -> float:
        """Store ``predictions``, and score them. Rows without a prediction have weight zero."""
        raise NotImplementedError

    def _compute_row_multipliers(
        self, target: Any, weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return np.ones(len(weights))

    def _average_trees(self, table: Table) -> NDArray[np.float64]:
        binned = self.binning_.apply(table, self.n_jobs)
        return self.forest_.predict_proba(binned, n_jobs=self.n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        # A saved model must not contain the training rows, which the pending computation holds.
        state = super().__getstate__()
        return state | {"_gains": self.out_of_bag_gains_} if "_gains" in state else state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "forest_")

    def _make_tree_options(self, n_columns: int) -> TreeOptions:
        if isinstance(self.max_features, str):
            formulas = {"sqrt": math.sqrt, "log2": math.log2}
            formula = formulas[check_choice("max_features", self.max_features, formulas)]
            max_features = max(1, int(formula(n_columns)))
        else:
            max_features = min(
                _resolve_count("max_features", self.max_features, n_columns), n_columns
            )
        return TreeOptions(
            max_features,
            None if self.max_depth is None else check_integer("max_depth", self.max_depth),
            check_integer("min_samples_leaf", self.min_samples_leaf),
            check_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5),
            check_choice("splitter", self.splitter, ("best", "random")) == "random",
        )

    def _encode_groups(
        self, table: BinnedTable, groups: ColumnLike | None
    ) -> NDArray[np.integer] | None:
        if check_flag("group_duplicates", self.group_duplicates):
            if groups is not None:
                raise ValueError("pass groups or set group_duplicates, not both")
            return table.row_hashes
        if groups is None:
            return None
        values = to_array(groups)
        if values.shape != (table.n_rows,):
            raise ValueError(f"groups has shape {values.shape}, but X has {table.n_rows} rows")
        codes = factorize(values)[1]
        if (codes < 0).any():
            raise ValueError(f"groups is missing in row {np.argmin(codes)}")
        return codes


def _has_soft_labels(table: BinnedTable, target: Target, weights: NDArray[np.float64]) -> bool:
    """Return whether weighted duplicates have different labels, as the copies of a soft label do.

    A bag must hold all of them: alone in a leaf, one would count fully, whatever its weight.
    """
    if not isinstance(target, Labels) or np.ptp(weights) == 0:
        return False
    points = np.unique(table.row_hashes[weights > 0], return_inverse=True)[1]
    codes = target.codes[weights > 0]
    any_code = np.empty(len(points), dtype=codes.dtype)
    any_code[points] = codes
    return bool((codes != any_code[points]).any())


def _resolve_count(name: str, requested: float | None, total: int) -> int:
    """Resolve ``requested``: a count, a fraction of ``total``, or ``None`` for ``total``."""
    if requested is None:
        return total
    if isinstance(requested, Integral):
        return check_integer(name, requested, high=2**31 - 1)
    return max(1, int(check_number(name, requested, 0, 1, brackets="(]") * total))
