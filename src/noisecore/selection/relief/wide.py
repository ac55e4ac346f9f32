"""Wrappers for wide tables, where irrelevant columns dominate the distance."""

import math

import numpy as np
from numpy.typing import NDArray

from noisecore.base.selector import Selector
from noisecore.kernels.relief import Floats
from noisecore.parameters import check_integer, check_number, make_generator
from noisecore.selection.relief.base import ReliefSelector
from noisecore.selection.relief.wrapper import SelectorWrapper, fit_importances
from noisecore.table import Table, Target
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike


class TuRF(SelectorWrapper):
    """Repeatedly score the columns and drop the worst, down to ``n_features_to_select``.

    Irrelevant columns add noise to Relief's distance, so each round scores the remaining columns
    more accurately. Use it for tables with hundreds of irrelevant columns.

    Parameters
    ----------
    step : float
        The fraction of the remaining columns to drop in each round.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's last score, lowered where necessary so that a column never ranks above one
        that was dropped later.
    history_ : ndarray of shape (n_rounds, n_features)
        The scores of each round; NaN once a column is dropped.

    References
    ----------
    J. H. Moore and B. C. White (2007). Tuning ReliefF for genome-wide genetic analysis.
    Evolutionary Computation, Machine Learning and Data Mining in Bioinformatics, 166-175.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 20))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.TuRF(nc.MultiSURF(), 2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        estimator: Selector | None = None,
        n_features_to_select: int | float | None = None,
        *,
        step: float = 0.25,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.step = step
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, table: Table, y: TargetLike) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        step = check_number("step", self.step, 0, 1, brackets="()")
        target = self._encode_target(y, table.n_rows)
        selector = self._clone_estimator(make_generator(self.random_state))
        # Constant columns would change how many others each round drops.
        remaining = np.flatnonzero(~table.is_constant)
        sizes = [len(remaining)] if len(remaining) else []
        while sizes and sizes[-1] > selected_count:
            sizes.append(max(selected_count, sizes[-1] - max(1, int(step * sizes[-1]))))

        self.history_ = np.full((len(sizes), table.n_columns), np.nan)
        for round_index, size in enumerate(self._track_rounds(sizes)):
            if round_index:
                previous_scores = self.history_[round_index - 1, remaining]
                remaining = np.sort(remaining[np.argsort(-previous_scores, kind="stable")[:size]])
            subtable = table.take_columns(remaining)
            self.history_[round_index, remaining] = fit_importances(selector, subtable, target)
        self._select_top_features(
            _merge_round_scores(self.history_), selected_count, ranked_last=table.is_constant
        )


def _merge_round_scores(history: Floats) -> Floats:
    scores = np.full(history.shape[1], np.nan)
    for round_scores in history[::-1]:
        dropped_mask = np.isnan(scores) & ~np.isnan(round_scores)
        upper_bound = np.fmin.reduce(scores, initial=np.inf) - 1e-9
        scores[dropped_mask] = round_scores[dropped_mask] - max(
            0, round_scores[dropped_mask].max() - upper_bound
        )
    return np.nan_to_num(scores)


class IterativeRelief(SelectorWrapper):
    """Score repeatedly, with each column weighted in the distance by its previous scores.

    Irrelevant columns lose their influence on the choice of neighbours, without being dropped. The
    update rule is our own formulation.

    Parameters
    ----------
    estimator : Relief variant or None
        The selector whose ``fit`` receives the ``feature_weights``. ``None`` is ``ReliefF()``.
    max_iter : int
        The maximum number of rounds.
    learning_rate : float
        The step size of the weight update, towards the positive scores divided by their maximum.
    tol : float
        Stop once no weight changes by more than ``tol``.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The scores of the last round.
    feature_weights_ : ndarray of shape (n_features,)
        The weights that the last round used.
    n_iter_ : int
        The number of rounds that were run.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 20))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.IterativeRelief(n_features_to_select=2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        estimator: Selector | None = None,
        n_features_to_select: int | float | None = None,
        *,
        max_iter: int = 10,
        learning_rate: float = 0.3,
        tol: float = 1e-4,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.tol = tol
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, table: Table, y: TargetLike) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        rounds = range(1, check_integer("max_iter", self.max_iter) + 1)
        learning_rate = check_number("learning_rate", self.learning_rate, 0, 1, brackets="(]")
        tol = check_number("tol", self.tol)
        selector = self._clone_estimator(make_generator(self.random_state))
        if not isinstance(selector, ReliefSelector):
            raise ValueError(f"estimator must be a Relief variant, got {self.estimator!r}")
        target = self._encode_target(y, table.n_rows)
        weights = np.ones(table.n_columns)
        for iteration in self._track_rounds(rounds):
            self.n_iter_, self.feature_weights_ = iteration, weights
            scores = fit_importances(selector, table, target, feature_weights=weights)
            if scores.max() <= 0:
                break
            update = learning_rate * (np.maximum(scores, 0) / scores.max() - weights)
            if np.abs(update[~table.is_constant]).max() <= tol:
                break
            weights = weights + update
        self._select_top_features(scores, selected_count)


class VLSRelief(SelectorWrapper):
    """Score random subsets of the columns, and keep each column's best score.

    Within a small subset, few irrelevant columns add noise to the distance. Use it for tables with
    thousands of columns.

    Parameters
    ----------
    subset_size : int or None
        The number of columns in a subset. ``None`` is a tenth of the columns, but at least 50 and
        at most half of them.
    n_rounds : int or None
        How many times all columns are partitioned into subsets. ``None`` uses enough rounds for any
        one pair of columns to be in the same subset with probability 0.99.

    Attributes
    ----------
    n_rounds_ : int
        The number of rounds that were run.

    References
    ----------
    M. J. Eppstein and P. Haake (2008). Very large scale ReliefF for genome-wide association
    analysis. IEEE Symposium on Computational Intelligence in Bioinformatics and Computational
    Biology, 112-119.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 20))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> selector = nc.VLSRelief(n_features_to_select=2, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        estimator: Selector | None = None,
        n_features_to_select: int | float | None = None,
        *,
        subset_size: int | None = None,
        n_rounds: int | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.subset_size = subset_size
        self.n_rounds = n_rounds
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, table: Table, y: TargetLike) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        target = self._encode_target(y, table.n_rows)
        columns = np.flatnonzero(~table.is_constant)
        size = max(2, min(max(50, len(columns) // 10), -(-len(columns) // 2)))
        if self.subset_size is not None:
            size = check_integer("subset_size", self.subset_size, low=2)
        n_subsets = max(1, -(-len(columns) // size))
        if self.n_rounds is not None:
            self.n_rounds_ = check_integer("n_rounds", self.n_rounds)
        elif n_subsets == 1:
            self.n_rounds_ = 1
        else:
            pair_probability = (len(columns) / n_subsets - 1) / (len(columns) - 1)
            self.n_rounds_ = math.ceil(math.log(0.01) / math.log1p(-pair_probability))

        generator = make_generator(self.random_state)
        selector = self._clone_estimator(generator)
        subsets = [
            np.sort(subset)
            for _ in range(self.n_rounds_ if len(columns) else 0)
            for subset in np.array_split(generator.permutation(columns), n_subsets)
        ]
        scores = np.where(table.is_constant, 0, -np.inf)
        results = self._map_with_progress(_score_subset, subsets, selector, table, target)
        for subset, subset_scores in zip(subsets, results, strict=True):
            scores[subset] = np.maximum(scores[subset], subset_scores)
        self._select_top_features(scores, selected_count)


def _score_subset(
    selector: Selector, table: Table, target: Target, subset: NDArray[np.intp]
) -> Floats:
    return fit_importances(selector, table.take_columns(subset), target)
