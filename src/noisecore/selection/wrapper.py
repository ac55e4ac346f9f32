"""The wrapper stage: score the top columns of a ranking by cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator, BaseShuffleSplit, check_cv

from noisecore.ensemble.adapter import clone_with_seed, convert_input, is_native_estimator
from noisecore.kernels.training import TrainingSet
from noisecore.learners.forest import ForestClassifier
from noisecore.parameters import check_integer
from noisecore.selection.resampling import find_canonical_order
from noisecore.table import Labels, Table
from noisecore.table.folds import assign_folds

type TrainTestIndices = tuple[NDArray[np.intp], NDArray[np.intp]]
type CrossValidationLike = int | BaseCrossValidator | BaseShuffleSplit | Iterable[TrainTestIndices]

_MAX_SIZE_COUNT = 24
# Small tables repeat their folds until this many rows have been tested.
_MIN_TEST_ROWS = 500
_MAX_REPEATS = 6
_TREE_COUNT = 50
_MAX_BAG_ROWS = 2000


def resolve_subset_sizes(subset_sizes: Sequence[int] | None, n_columns: int) -> list[int]:
    """``None`` gives every size if ``n_columns <= 24``, else a geometric progression."""
    if subset_sizes is None:
        if n_columns <= _MAX_SIZE_COUNT:
            return list(range(1, n_columns + 1))
        return np.unique(np.rint(np.geomspace(1, n_columns, _MAX_SIZE_COUNT))).astype(int).tolist()
    if np.ndim(subset_sizes) != 1 or not len(subset_sizes):
        raise ValueError(f"subset_sizes must be None or a non-empty list, got {subset_sizes!r}")
    return sorted({min(check_integer("subset_sizes", size), n_columns) for size in subset_sizes})


def make_cv_splits(
    cv: CrossValidationLike | None, table: Table, labels: Labels, generator: np.random.Generator
) -> list[TrainTestIndices]:
    """An integer ``cv`` gives stratified folds that keep duplicates in the same fold.

    ``None`` gives five, drawn several times on a small table, where one draw gives noisy scores.
    """
    repeat_count = 1
    if cv is None:
        cv, repeat_count = 5, min(-(-_MIN_TEST_ROWS // table.n_rows), _MAX_REPEATS)
    if not isinstance(cv, Integral):
        return list(check_cv(cv, classifier=True).split(table.numeric, labels.codes))
    group_ids = TrainingSet(table, labels, np.ones(table.n_rows)).duplicate_ids
    n_folds = check_integer("cv", cv, low=2)
    # If under half of the rows are distinct, new rows will be duplicates too, so do not group them.
    if 2 * (group_ids.max() + 1) < table.n_rows:
        group_ids = np.argsort(find_canonical_order(table, labels)).astype(np.int32)
    splits = []
    for _ in range(repeat_count):
        folds = assign_folds(group_ids, labels, n_folds, generator)
        fold_ids = np.unique(folds)
        if len(fold_ids) > 1:
            splits += [
                (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in fold_ids
            ]
    if not splits:
        raise ValueError("X has too few distinct rows for cv; set n_features_to_select")
    return splits


@dataclass(frozen=True)
class SubsetScorer:
    estimator: BaseEstimator
    scorer: Callable[..., float]
    decodes_table: bool
    """Whether the estimator is fitted on an array, which a user's ``scorer`` can then read."""
    adds_brier_score: bool
    n_jobs: int | None

    def score_subset(
        self,
        train: tuple[Table, Labels],
        test: tuple[Table, Labels],
        seed: int,
        column_mask: NDArray[np.bool_],
    ) -> list[float]:
        """Return the score of ``scorer``, followed by the negative Brier score if requested."""
        model = clone_with_seed(self.estimator, seed, self.n_jobs)
        train_table, test_table = (
            train[0].take_columns(column_mask),
            test[0].take_columns(column_mask),
        )
        X, y = convert_input(model, train_table, train[1])
        X_test, y_test = convert_input(model, test_table, test[1])
        if is_native_estimator(model):
            y_test = test[1].classes[test[1].codes]
            if self.decodes_table:
                X, X_test = train_table.values, test_table.values
                if "categorical_features" in model.get_params():
                    model.set_params(categorical_features=train_table.schema.is_categorical)
        model.fit(X, y)
        if not self.adds_brier_score:
            return [float(self.scorer(model, X_test, y_test))]
        residuals = model.predict_proba(X_test)
        accuracy = np.mean(residuals.argmax(axis=1) == test[1].codes)
        residuals[np.arange(len(residuals)), test[1].codes] -= 1
        return [float(accuracy), -float(np.mean(np.sum(residuals**2, axis=1)))]


def make_default_estimator(n_rows: int) -> ForestClassifier:
    return ForestClassifier(
        _TREE_COUNT, max_samples=_MAX_BAG_ROWS if n_rows > 2 * _MAX_BAG_ROWS else None
    )


def choose_size_index(scores: NDArray[np.float64], test_fraction: float) -> int:
    """Return the first size whose mean over the folds is within half a standard error of the best.

    ``test_fraction`` is a fold's mean fraction of the rows; repeated folds add no new rows, so
    they do not shrink the standard error.
    """
    means = scores.mean(axis=0)
    best_index = int(means.argmax())
    if len(scores) < 2:
        return best_index
    variance = scores[:, best_index].var(ddof=1) * max(test_fraction, 1 / len(scores))
    return int(np.argmax(means >= means[best_index] - np.sqrt(np.nan_to_num(variance)) / 2))
