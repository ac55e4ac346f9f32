"""``AutoSelector``: parameters, the order of the steps, and the fitted attributes."""

from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from noisecore.base.selector import Selector
from noisecore.distributed import is_distributed
from noisecore.parallel import map_blocks, track_progress
from noisecore.parallel.arrays import run_locally
from noisecore.parameters import check_integer, check_number, draw_seeds, make_generator
from noisecore.selection.auto.problem import Problem, make_problem
from noisecore.selection.auto.rankers import Rankings, rank_columns
from noisecore.selection.auto.reasons import explain_columns, find_informative_columns
from noisecore.selection.auto.screening import compute_relief_scores
from noisecore.selection.auto.validation import ValidationCurve, Validator, choose_size
from noisecore.selection.fixed import resolve_fixed_features
from noisecore.table import Labels, Table, encode_labels, encode_weights
from noisecore.table.targets import Target, TargetType, encode_target
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TableLike, TargetLike
lazy from noisecore.distributed.frames import reject_arguments, select_columns
lazy from noisecore.distributed.selection_sample import sample_for_selection

_MIN_SAMPLES = 100
# Added per rank, so that sorting by importance gives the ranking even where gains are equal.
_TIE_BREAK = 1e-12


class AutoSelector(Selector):
    """Select the columns that predict ``y``, and choose how many to keep.

    This is the recommended selector. It detects main effects, interactions and redundancy. Four
    rankers order the columns in each training fold, and a boosted model scores their best columns
    on the held-out rows. The best ranker then orders the columns on all rows. Only the order of a
    numeric column's values matters, and the same holds for a numeric target. The combination is our
    own formulation.

    Parameters
    ----------
    n_features_to_select : int, float or None
        A count or a fraction of the columns. ``None`` lets validation choose, and keeps at least
        one column.
    tolerance : float
        Keep the smallest subset whose validation score is within this fraction of the best score.
    fixed_features : list of names or positions, mask or None
        Columns that are always kept, and ranked first. The others are chosen to complement them.
    n_folds : int
        The number of validation folds.
    max_samples : int
        A table with more distinct rows is sampled, with the same number of rows from each class as
        far as the class sizes allow. The validation scores then describe that sample.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The validation score that a column's rank adds, smoothed to decrease with the rank.
    ranking_ : ndarray of shape (n_features,)
        The rank of each column, from 1 for the best.
    subset_sizes_ : ndarray of shape (n_sizes,)
        The numbers of top-ranked columns that were validated.
    validation_scores_ : ndarray of shape (n_sizes,)
        For each size, the fraction of the held-out log loss, or of the squared error of a numeric
        target's quantiles, that the model removes. ``plot.validation_curve`` draws it.
    validation_errors_ : ndarray of shape (n_sizes,)
        The standard errors of those scores.
    selection_frequencies_ : ndarray of shape (n_features,)
        The fraction of the folds that select the column. Interchangeable columns each have a low
        frequency.
    decisions_ : ndarray of str of shape (n_features,)
        ``"selected"``; ``"redundant"``; ``"weak"``, which is related to ``y`` but below the
        cut-off; or ``"uninformative"``.
    redundant_with_ : ndarray of shape (n_features,)
        For a redundant column, the index of the selected column with which it has the most mutual
        information; otherwise -1.
    ranker_ : str
        The ranker used: ``"forward"``, ``"boosting"``, ``"jmi"`` or ``"relieff"``.
    ranker_scores_ : dict
        Each ranker's mean score with its best 2, 4, 8 and 16 columns.
    interactions_ : ndarray of shape (n_pairs, 2)
        The pairs of columns that explain significantly more together than apart; at most four.
    n_samples_used_ : int
        The number of rows that were used, after sampling and merging duplicates.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> nc.AutoSelector(random_state=0).fit(X, X[:, 1] * X[:, 3] > 0).get_support(indices=True)
    array([1, 3])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        *,
        tolerance: float = 0.04,
        fixed_features: ColumnLike | None = None,
        n_folds: int = 5,
        max_samples: int = 16_000,
        target_type: TargetType = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.tolerance = tolerance
        self.fixed_features = fixed_features
        self.n_folds = n_folds
        self.max_samples = max_samples
        self.target_type = target_type
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
    ) -> Self:
        """Rank the columns of ``X`` against ``y``, and select a subset.

        An integer ``sample_weight`` equals that many copies of the row. Rows with the same value
        in ``groups``, such as a patient or a project, are never split between folds.
        ``X`` may be a Dask DataFrame, with a Dask Series or the name of a column as ``y``.
        """
        check_number("tolerance", self.tolerance, 0, 1, brackets="[)")
        n_folds = check_integer("n_folds", self.n_folds, 2)
        max_samples = check_integer("max_samples", self.max_samples, _MIN_SAMPLES)
        generator = make_generator(self.random_state)
        if is_distributed(X):
            reject_arguments(sample_weight=sample_weight, groups=groups)
            (seed,) = draw_seeds(deepcopy(generator), 1)
            sample = sample_for_selection(self, X, y, max_samples, seed)
            # On a cluster, every worker would cache copies of the sample.
            with run_locally():
                return self.fit(*sample)
        table = self._encode_for_fit(X)
        fixed = resolve_fixed_features(self.fixed_features, table.schema)
        count = self._resolve_requested_count(len(fixed))
        table, target, weights, group_codes = _drop_unweighted_rows(
            table,
            self._encode_target(y, table.n_rows),
            encode_weights(sample_weight, table.n_rows),
            None if groups is None else _encode_groups(groups, table.n_rows),
        )

        is_active = _find_varying_columns(table)
        is_active[fixed] = True
        is_active[0] |= not is_active.any()
        if not is_active.all():
            table = table.take_columns(is_active)
        problem = make_problem(
            table, target, weights, group_codes, max_samples, generator, self.n_jobs
        )
        test_masks = problem.make_test_masks(n_folds, generator)
        if not len(test_masks):
            raise ValueError("X has only 1 distinct sample; validation needs at least 2")
        fixed = (is_active.cumsum() - 1)[fixed].tolist()
        rankings = self._rank_training_sets(problem, test_masks, fixed, generator)
        self._select_columns(problem, test_masks, rankings, len(fixed), count, is_active)
        return self

    def transform(self, X: TableLike) -> TableLike:
        """Keep the selected columns, with the type, index, order and dtypes of ``X``."""
        if is_distributed(X):
            support = self.get_support()
            return select_columns(X, self.schema_.names, support)
        return super().transform(X)

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        return encode_target(y, n_rows, self.target_type)

    def _resolve_requested_count(self, fixed_count: int) -> int | None:
        if self.n_features_to_select is None:
            return None
        count = self._resolve_feature_count(self.n_features_to_select)
        if count < fixed_count:
            raise ValueError(
                f"fixed_features has {fixed_count} columns, but n_features_to_select allows {count}"
            )
        return count

    def _rank_training_sets(
        self,
        problem: Problem,
        test_masks: NDArray[np.bool_],
        fixed: list[int],
        generator: np.random.Generator,
    ) -> list[Rankings]:
        """Return the rankings of all rows, and then those of each fold's training rows."""
        problems = [problem, *(problem.keep_rows(~mask) for mask in test_masks)]
        # ReliefF copies the table and is parallel itself, so only one runs at a time.
        steps = track_progress(problems, len(problems), self._get_progress_label("Screening"))
        relief_scores = [compute_relief_scores(training, self.n_jobs) for training in steps]
        seeds = draw_seeds(generator, len(problems))
        tasks = list(zip(problems, relief_scores, seeds, strict=True))
        progress = self._get_progress_label("Ranking")
        return list(map_blocks(rank_columns, tasks, fixed, n_jobs=self.n_jobs, progress=progress))

    def _select_columns(
        self,
        problem: Problem,
        test_masks: NDArray[np.bool_],
        rankings: list[Rankings],
        fixed_count: int,
        count: int | None,
        is_active: NDArray[np.bool_],
    ) -> None:
        """Validate, and set the attributes. ``problem`` has only the columns in ``is_active``."""
        (orders, interactions), *fold_rankings = rankings
        columns, n_columns = np.flatnonzero(is_active), len(is_active)
        validator = Validator(problem, test_masks, fold_rankings, self.n_jobs)
        self.ranker_, self.ranker_scores_ = validator.choose_ranker(fixed_count)
        min_size = max(1, fixed_count)
        curve = validator.compute_curve(
            self.ranker_, min_size, min(count or min_size, len(columns))
        )
        problem = replace(problem, interactions=interactions)
        # The significance tests assume independent rows, so with groups only the curve decides.
        informative_count = 0 if problem.has_groups else find_informative_columns(problem).sum()
        count = count or choose_size(curve, self.tolerance, int(informative_count))
        order = orders[self.ranker_]

        self.subset_sizes_, self.validation_scores_, self.validation_errors_, _ = curve
        self.n_samples_used_ = len(problem.weights)
        self.interactions_ = np.sort(columns[np.array(interactions, np.intp).reshape(-1, 2)])
        self.ranking_ = np.argsort(np.r_[columns[order], np.flatnonzero(~is_active)]) + 1
        self.feature_importances_ = np.zeros(n_columns)
        self.feature_importances_[columns[order]] = _compute_rank_gains(curve, len(order))
        picks = np.concatenate([fold.orders[self.ranker_][:count] for fold in fold_rankings])
        self.selection_frequencies_ = np.bincount(columns[picks], minlength=n_columns) / len(
            fold_rankings
        )
        decisions, partners = explain_columns(problem, order[:count], self.n_jobs)
        self.decisions_ = np.full(n_columns, "uninformative")
        self.decisions_[columns] = decisions
        self.redundant_with_ = np.full(n_columns, -1)
        self.redundant_with_[columns] = np.where(partners < 0, -1, columns[partners])
        self.support_ = self.ranking_ <= count
        self.decisions_[self.support_] = "selected"


def _encode_groups(groups: ColumnLike, n_rows: int) -> NDArray[np.intp]:
    try:
        return encode_labels(groups, n_rows, min_classes=1).codes.astype(np.intp)
    except ValueError as error:
        raise ValueError(f"groups needs one text or integer for each row: {error}") from None


def _drop_unweighted_rows(
    table: Table, target: Target, weights: NDArray[np.float64], groups: NDArray[np.integer] | None
) -> tuple[Table, Target, NDArray[np.float64], NDArray[np.integer] | None]:
    """Drop the rows of weight 0, and check that the target and the groups still vary."""
    if not weights.all():
        rows = np.flatnonzero(weights)
        table, target, weights = table.take_rows(rows), target.take_rows(rows), weights[rows]
        groups = None if groups is None else groups[rows]
    values = target.codes if isinstance(target, Labels) else target.values
    if values.min() == values.max():
        raise ValueError(
            f"y has only one class or value in the {table.n_rows} sample(s) of positive weight"
        )
    if groups is not None and groups.min() == groups.max():
        raise ValueError("groups has only one value; validation needs at least 2 groups")
    return table, target, weights, groups


def _find_varying_columns(table: Table) -> NDArray[np.bool_]:
    """For every column: whether it has two values, of which one may be the missing value."""
    is_varying, is_undecided = ~table.is_constant, table.is_constant & ~table.is_empty
    if is_undecided.any():
        is_varying[is_undecided] = np.isnan(table.take_columns(is_undecided).values).any(axis=0)
    return is_varying


def _compute_rank_gains(curve: ValidationCurve, n_columns: int) -> NDArray[np.float64]:
    """Return the score that each rank adds: the slopes of the curve's concave majorant."""
    scores = np.interp(np.arange(n_columns + 1), np.r_[0, curve.sizes], np.r_[0, curve.scores])
    gains = np.maximum(isotonic_regression(np.diff(scores), increasing=False).x, 0)
    return gains + _TIE_BREAK * np.arange(n_columns, 0, -1)
