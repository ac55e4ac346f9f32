"""Joseph and Ramesh's hybrid feature selection by ensemble rank aggregation."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils.validation import check_is_fitted
lazy import polars as pl

from noisecore.aggregation import METHODS, aggregate_ranks
from noisecore.base.selector import Selector
from noisecore.parallel import map_blocks, track_progress
from noisecore.parameters import check_choice, draw_seeds, make_generator
from noisecore.selection.rankers import (
    Ranker,
    RankerLike,
    convert_ranks_to_scores,
    get_ranker_name,
    rank_columns,
    resolve_ranker,
)
from noisecore.selection.wrapper import (
    CrossValidationLike,
    SubsetScorer,
    choose_size_index,
    make_cv_splits,
    make_default_estimator,
    resolve_subset_sizes,
)
from noisecore.table import Labels, Table, encode_class_target
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike

Ranks = NDArray[np.float64]


class HybridRankSelector(Selector):
    """Aggregate several rankers into a consensus, and select a subset size by cross-validation.

    There are four stages. Each of the ``rankers`` orders the columns, each of the ``aggregations``
    merges those rankings, ``consensus`` merges the aggregates, and cross-validation chooses how
    many columns to keep. The paper does not specify the last two stages, so they are our own
    formulation. Cross-validation repeats the first three stages inside each fold, so a size is
    scored only on rows that were not used for ranking.

    Parameters
    ----------
    n_features_to_select : int, float or None
        ``None`` takes the smallest size whose cross-validated score is within half a standard
        error of the best. A count or a fraction skips the cross-validation.
    rankers : list or dict
        Selectors, estimators with importances, functions ``f(X, y)`` whose highest score is best,
        or names: any ``--method`` of ``noisecore rank``, ``"forest"``, ``"rfe"`` or
        ``"quantile-relieff"``. A dict also names them. A third-party ranker receives an array, with
        categories as codes. The four univariate scores are corrected for chance on categorical
        columns. The paper's rankers, which miss interactions, are
        ``["information_gain", "chi_square", "fisher_score", "boruta"]``.
    aggregations : list of str
        Methods of ``aggregate_ranks``. ``"best_input"`` is the paper's Kendall dictator.
    consensus : str
        The method that combines the aggregations. Ties are broken by the rankers' mean rank.
    estimator : classifier or None
        The classifier that is cross-validated. ``None`` is a ``ForestClassifier`` of 50 trees.
    cv : int, splitter or None
        The number of stratified folds, or a scikit-learn splitter. ``None`` is five folds, repeated
        up to six times on a table of under 500 rows. Without a splitter, identical rows are in the
        same fold, unless fewer than half of the rows are distinct.
    scoring : str, callable or None
        A scikit-learn scorer; ``None`` is the estimator's ``score``. A callable receives an array,
        with categories as codes. If ``estimator`` is ``None`` too, the size must also be within
        half a standard error of the best Brier score.
    subset_sizes : list of int or None
        The sizes to try. ``None`` tries every size up to 24 columns, and in a wider table at most
        24 sizes in geometric progression.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The consensus rank on a scale from 1 (best) down to 0 (a constant column).
    ranking_ : ndarray of shape (n_features,)
        The consensus rank of each column, from 1 for the best.
    ranker_names_ : list of str
        The name of each ranker.
    ranker_ranks_ : ndarray of shape (n_rankers, n_features)
        Each ranker's ranks. Tied columns get their mean rank.
    aggregation_ranks_ : ndarray of shape (n_aggregations, n_features)
        Each aggregation's ranks. ``explain`` returns all stages as one table.
    cv_results_ : dict of ndarray, or None
        ``"n_features"``, ``"mean_test_score"`` and ``"std_test_score"``, each of shape (n_sizes,).
        It is ``None`` if ``n_features_to_select`` is set.

    References
    ----------
    J. Joseph and K. Ramesh (2024). A hybrid feature selection through ensemble rank aggregation to
    improve perdition [sic] and classification accuracy.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] + X[:, 4] > 0
    >>> nc.HybridRankSelector(2, random_state=0).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: float | None = None,
        *,
        rankers: Sequence[RankerLike] | dict[str, RankerLike] = (
            "information_gain",
            "quantile-relieff",
            "forest",
        ),
        aggregations: Sequence[str] = ("mc4", "borda", "best_input"),
        consensus: str = "borda",
        estimator: BaseEstimator | None = None,
        cv: CrossValidationLike | None = None,
        scoring: str | Callable[..., float] | None = None,
        subset_sizes: Sequence[int] | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.rankers = rankers
        self.aggregations = aggregations
        self.consensus = consensus
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.subset_sizes = subset_sizes
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def explain(self) -> pl.DataFrame:
        """Return a polars frame of every stage's ranks, with a row for each column, best first."""
        check_is_fitted(self)
        names = ["feature", *self.ranker_names_, *self.aggregations, "consensus", "selected"]
        columns = [self.schema_.names, *self.ranker_ranks_, *self.aggregation_ranks_]
        stages = zip(
            _make_names_unique(names), [*columns, self.ranking_, self.support_], strict=True
        )
        return pl.DataFrame(dict(stages))[np.argsort(self.ranking_)]

    def _fit(self, table: Table, y: TargetLike) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        rankers = self._resolve_rankers()
        if not isinstance(self.aggregations, list | tuple) or not self.aggregations:
            raise ValueError(f"aggregations must be a non-empty list, got {self.aggregations!r}")
        for method in self.aggregations:
            check_choice("aggregations", method, METHODS)
        check_choice("consensus", self.consensus, METHODS)
        labels = encode_class_target(y, table.n_rows)
        generator = make_generator(self.random_state)
        seeds = draw_seeds(generator, len(rankers))

        self.cv_results_ = None
        if self.n_features_to_select is None:
            self.cv_results_, selected_count = self._cross_validate_sizes(
                rankers, table, labels, generator
            )
        self.ranker_names_ = list(rankers)
        stages = self._compute_rankings(
            rankers, table, labels, seeds, self._get_progress_label("Rankers")
        )
        self.ranker_ranks_, self.aggregation_ranks_, ranking = stages
        self._select_top_features(convert_ranks_to_scores(ranking, table), selected_count)

    def _resolve_rankers(self) -> dict[str, Ranker]:
        rankers = self.rankers
        if not isinstance(rankers, list | tuple | dict) or not rankers:
            raise ValueError(f"rankers must be a non-empty list or dict, got {rankers!r}")
        if not isinstance(rankers, dict):
            rankers = dict(
                zip(_make_names_unique(map(get_ranker_name, rankers)), rankers, strict=True)
            )
        return {str(name): resolve_ranker(ranker) for name, ranker in rankers.items()}

    def _compute_rankings(
        self,
        rankers: dict[str, Ranker],
        table: Table,
        labels: Labels,
        seeds: list[int],
        progress: str | None = None,
    ) -> tuple[Ranks, NDArray[np.int64], NDArray[np.intp]]:
        def compute_aggregate(ranks: ArrayLike, method: str) -> NDArray[np.int64]:
            options: dict[str, Any] = {"random_state": seeds[0], "n_jobs": self.n_jobs}
            return aggregate_ranks(ranks=ranks, method=method, **options).ranks

        seeded_rankers = track_progress(
            zip(rankers.values(), seeds, strict=True), len(seeds), progress
        )
        ranker_ranks = np.array(
            [
                rank_columns(ranker, table, labels, seed, self.n_jobs)
                for ranker, seed in seeded_rankers
            ]
        )
        aggregation_ranks = np.array(
            [compute_aggregate(ranker_ranks, method) for method in self.aggregations]
        )
        order = np.lexsort(
            (ranker_ranks.mean(axis=0), compute_aggregate(aggregation_ranks, self.consensus))
        )
        return ranker_ranks, aggregation_ranks, np.argsort(order) + 1

    def _cross_validate_sizes(
        self,
        rankers: dict[str, Ranker],
        table: Table,
        labels: Labels,
        generator: np.random.Generator,
    ) -> tuple[dict[str, NDArray[Any]], int]:
        """Return ``cv_results_`` and the chosen size."""
        estimator = (
            make_default_estimator(table.n_rows) if self.estimator is None else self.estimator
        )
        scorer = SubsetScorer(
            estimator,
            check_scoring(estimator, self.scoring),
            decodes_table=callable(self.scoring),
            # With a rare class, accuracy hardly depends on the columns.
            adds_brier_score=self.estimator is None and self.scoring is None,
            n_jobs=self.n_jobs,
        )
        sizes = resolve_subset_sizes(self.subset_sizes, table.n_columns)
        scores = []
        splits = make_cv_splits(self.cv, table, labels, generator)
        for split in track_progress(splits, len(splits), self._get_progress_label("Folds")):
            train, test = [(table.take_rows(rows), labels.take_rows(rows)) for rows in split]
            seed, *seeds = draw_seeds(generator, 1 + len(rankers))
            ranking = self._compute_rankings(rankers, *train, seeds)[2]
            shared = scorer, train, test, seed
            subsets = [ranking <= size for size in sizes]
            scores.append(
                list(map_blocks(SubsetScorer.score_subset, subsets, *shared, n_jobs=self.n_jobs))
            )
        # Skip folds with a NaN score, such as the AUC of a fold without the minority class.
        valid_scores = np.array([fold for fold in scores if not np.isnan(fold).any()])
        if not len(valid_scores):
            raise ValueError(f"scoring={self.scoring!r} returned NaN in every fold")
        test_fraction = np.mean([len(rows) for _, rows in splits]) / table.n_rows
        metrics = valid_scores.transpose(2, 0, 1)
        results = {
            "n_features": np.array(sizes),
            "mean_test_score": metrics[0].mean(axis=0),
            "std_test_score": metrics[0].std(axis=0),
        }
        return results, max(sizes[choose_size_index(metric, test_fraction)] for metric in metrics)


def _make_names_unique(names: Iterable[str]) -> list[str]:
    """Append ``_2``, ``_3``, ... to repeated names."""
    unique_names: list[str] = []
    for name in names:
        variants = (f"{name}_{number}" if number > 1 else name for number in itertools.count(1))
        unique_names.append(next(variant for variant in variants if variant not in unique_names))
    return unique_names
