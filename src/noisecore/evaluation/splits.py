"""Train/test splits in which no training row duplicates a test row or is later than one."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Number
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noisecore.evaluation.costs import encode_named_labels
from noisecore.evaluation.times import Timeline
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_integer, check_number
from noisecore.table import Labels
from noisecore.table.folds import assign_folds
from noisecore.typing import ColumnLike

# A hold-out split is the union of the first ``test_size * _HOLD_OUT_FOLDS`` stratified folds.
_HOLD_OUT_FOLDS = 1000
_DEFAULT_FOLDS = 5
# Rows that are close in time are correlated, so a test set is resampled in this many periods.
_PERIOD_COUNT = 20
_MIN_RESAMPLED_GROUPS = 4


class Splitter(Protocol):
    """A scikit-learn cross-validator."""

    def split(
        self, X: ArrayLike, y: ArrayLike, groups: ColumnLike | None, /
    ) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


type CrossValidation = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True, eq=False)
class TrainTestSplit:
    train: NDArray[np.intp]
    """Row indices in canonical order, so that results do not depend on the input order."""
    test: NDArray[np.intp]
    duplicate_count: int
    """The number of training rows excluded as duplicates of test rows."""
    unit_ids: NDArray[np.intp]
    """Consecutive ids, equal for test rows that are not independent of each other."""

    def draw_subset_masks(
        self, labels: Labels, half_count: int, generator: np.random.Generator
    ) -> NDArray[np.bool_]:
        """Return a mask of all test rows, then of ``half_count`` stratified random halves."""
        halves = [assign_folds(self.unit_ids, labels, 2, generator) == 0 for _ in range(half_count)]
        return np.array([np.ones(len(self.test), dtype=bool), *halves])


def make_splits(
    data: TrainingSet,
    cv: Any,
    test_size: float | None,
    groups: ColumnLike | None,
    timeline: Timeline | None,
    generator: np.random.Generator,
) -> list[TrainTestSplit]:
    if cv is not None and test_size is not None:
        raise ValueError("pass cv or test_size, not both")
    group_ids = None if groups is None else encode_named_labels("groups", groups, data.n_rows).codes
    if hasattr(cv, "split") and not isinstance(cv, str):
        pairs = cv.split(data.table.values, data.labels.codes, groups)
    elif cv is not None and not isinstance(cv, Number | str):
        if groups is not None:
            raise ValueError("groups must be None when cv is a list of splits")
        pairs = cv
    else:
        fold_count = check_integer("cv", _DEFAULT_FOLDS if cv is None else cv, low=2)
        if test_size is not None:
            test_size = check_number("test_size", test_size, 0, 1, brackets="()")
        if timeline is None:
            test_masks = _draw_test_masks(data, fold_count, test_size, group_ids, generator)
        else:
            test_masks = _split_periods(timeline, fold_count, test_size)
        pairs = ((~mask, mask) for mask in test_masks)
    splits = [
        split
        for train, test in pairs
        if (split := _make_disjoint_split(data, train, test, group_ids, timeline))
    ]
    if not splits:
        raise ValueError("no split has a test row of nonzero weight; check cv and test_size")
    trainable_splits = [split for split in splits if _has_two_classes(data, split.train)]
    if timeline is not None and not trainable_splits:
        raise ValueError(
            "no test set has earlier rows of two classes to train on; check time (--time), "
            "gap (--gap) and the groups, none of which may be on both sides of a split"
        )
    if timeline is None and len(trainable_splits) < len(splits):
        raise ValueError(
            "a training set has fewer than two classes after excluding the test rows and their "
            "duplicates; the table has too few distinct rows for this split"
        )
    return trainable_splits


def _has_two_classes(data: TrainingSet, rows: NDArray[np.intp]) -> bool:
    return len(np.unique(data.labels.codes[rows[data.weights[rows] > 0]])) > 1


def _draw_test_masks(
    data: TrainingSet,
    fold_count: int,
    test_fraction: float | None,
    group_ids: NDArray[np.int32] | None,
    generator: np.random.Generator,
) -> Iterable[NDArray[np.bool_]]:
    unit_ids = data.duplicate_ids if group_ids is None else group_ids
    if test_fraction is not None:
        folds = assign_folds(unit_ids, data.labels, _HOLD_OUT_FOLDS, generator)
        return [folds < test_fraction * _HOLD_OUT_FOLDS]
    if group_ids is not None and group_ids.max() < fold_count:
        folds = group_ids.astype(np.intp)
    else:
        folds = assign_folds(unit_ids, data.labels, fold_count, generator)
    return (folds == fold for fold in np.unique(folds))


def _split_periods(
    timeline: Timeline, fold_count: int, test_fraction: float | None
) -> Iterable[NDArray[np.bool_]]:
    """Return the masks of consecutive periods of about equal row counts, except the first."""
    fractions = (
        np.arange(1, fold_count + 1) / (fold_count + 1)
        if test_fraction is None
        else np.array([1 - test_fraction])
    )
    periods = _assign_periods(timeline.values, fractions)
    if not periods.any():
        raise ValueError("time (--time) has the same value in every row")
    return (periods == period for period in np.unique(periods)[1:])


def _assign_periods(times: NDArray[np.float64], fractions: NDArray[Any]) -> NDArray[np.intp]:
    """Start a period at the change of time nearest to each fraction, so that ties stay together."""
    sorted_times = np.sort(times)
    starts = np.flatnonzero(np.diff(sorted_times)) + 1
    if len(starts):
        starts = starts[[np.abs(starts - row).argmin() for row in fractions * len(times)]]
    return np.searchsorted(sorted_times[np.unique(starts)], times, side="right")


def _make_disjoint_split(
    data: TrainingSet,
    train: ArrayLike,
    test: ArrayLike,
    group_ids: NDArray[np.int32] | None,
    timeline: Timeline | None,
) -> TrainTestSplit | None:
    """Return ``None`` if no test row has a weight."""
    train_mask, test_mask = np.zeros((2, data.n_rows), dtype=bool)
    try:
        train_mask[np.asarray(train)], test_mask[np.asarray(test)] = True, True
    except IndexError as error:
        raise ValueError(f"cv must contain valid row indices: {error}") from None
    if not data.weights[test_mask].any():
        return None
    order = data.canonical_order
    test_indices = order[test_mask[order]]
    unit_ids: NDArray[np.integer] = data.duplicate_ids[test_indices]
    if timeline is not None:
        test_times = timeline.values[test_indices]
        train_mask &= timeline.values < test_times.min() - timeline.gap
        if group_ids is not None:
            train_mask &= ~np.isin(group_ids, group_ids[test_indices])
        periods = _assign_periods(test_times, np.arange(1, _PERIOD_COUNT) / _PERIOD_COUNT)
        unit_ids = periods if periods.max() + 1 >= _MIN_RESAMPLED_GROUPS else unit_ids
    if group_ids is not None and len(np.unique(group_ids[test_indices])) >= _MIN_RESAMPLED_GROUPS:
        unit_ids = group_ids[test_indices]
    is_test_duplicate = np.bincount(data.duplicate_ids, test_mask)[data.duplicate_ids] > 0
    train_indices = order[(train_mask & ~is_test_duplicate)[order]]
    duplicate_count = int(train_mask.sum()) - len(train_indices)
    unit_ids = np.unique(unit_ids, return_inverse=True)[1]
    return TrainTestSplit(train_indices, test_indices, duplicate_count, unit_ids)
