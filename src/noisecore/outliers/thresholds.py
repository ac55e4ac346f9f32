"""Select outliers without a given fraction. The rules are our own, and may select no row."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.binning import copy_columns, split_columns
from noisecore.kernels.training import TrainingSet
from noisecore.outliers.scores import score_task
from noisecore.outliers.task import OutlierTask
from noisecore.parallel import map_blocks
from noisecore.table import Labels

type Scores = NDArray[np.float64]

TAIL_SCALES: dict[str, tuple[Callable[[Scores], Scores], float]] = {
    "lof": (np.log, math.log(1.5)),
    "knn": (np.log, math.log(1.5)),
    # The score is 2 ** -(relative path length), so this is the log of the inverse path length.
    "isolation_forest": (lambda scores: -np.log(-np.log2(scores)), math.log(1.25)),
    "cl": (np.positive, math.log(20)),
}
"""For the scores of remoteness: a map to a logarithmic scale, and the smallest gap on it."""

_MAX_OUTLIER_FRACTION = 0.1
_FALSE_ALARM_RATE = 0.05
_REFERENCE_GAP_COUNT = 20
_MIN_VALUE_RATIO = 10
# Of the distance to the median. Far down the ranking, even a narrow gap is significant.
_MIN_RELATIVE_GAP = 0.2
_LOW_DISAGREEMENT, _HIGH_DISAGREEMENT = 0.35, 0.65
_MIN_AGREEING_FRACTION = 0.6


def select_outliers(
    method_scores: Mapping[str, Scores], data: TrainingSet, uses_values: bool, n_jobs: int | None
) -> NDArray[np.bool_]:
    """Mask the rows that at least half of the methods select.

    A score of ``TAIL_SCALES`` selects the rows above a gap. If it ``uses_values`` and not their
    quantiles, it also selects the ``find_extreme_rows`` among its highest tenth. The other scores
    have no scale on which a gap means an outlier. They select the rows above their class's median
    that ``find_contradicted_rows`` confirms.
    """
    masks, duplicate_ids = [], data.duplicate_ids
    if tail_methods := method_scores.keys() & TAIL_SCALES.keys():
        is_extreme = find_extreme_rows(data, n_jobs) if uses_values else False
        for method in tail_methods:
            scores = method_scores[method]
            is_high = scores > np.quantile(scores, 1 - _MAX_OUTLIER_FRACTION)
            masks.append(find_tail_outliers(method, scores, duplicate_ids) | (is_extreme & is_high))
    if label_methods := method_scores.keys() - TAIL_SCALES.keys():
        task = OutlierTask.from_training_set(data, 0, n_jobs, None)
        disagreements = score_task(task, ["kdn"], {})["kdn"]
        is_contradicted = find_contradicted_rows(disagreements, data.labels, duplicate_ids)
        masks += [
            is_contradicted & find_above_class_median(method_scores[method], data.labels)
            for method in label_methods
        ]
    return 2 * np.sum(masks, axis=0) >= len(masks)


def find_tail_outliers(
    method: str, scores: Scores, duplicate_ids: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Mask the rows above a gap in the sorted scores. Duplicates count once."""
    transform, min_gap = TAIL_SCALES[method]
    with np.errstate(divide="ignore"):
        values = transform(scores)
    point_values = np.full(duplicate_ids.max() + 1, -np.inf)
    np.maximum.at(point_values, duplicate_ids, values)
    return values > _find_tail_threshold(np.sort(point_values), min_gap)


def find_extreme_rows(data: TrainingSet, n_jobs: int | None) -> NDArray[np.bool_]:
    """Mask the rows above a tenfold gap in some column's deviations from its median.

    Scaling by the range caps such a value's effect on a score, so the scores may show no gap.
    """
    point_rows = np.empty(data.duplicate_ids.max() + 1, dtype=np.intp)
    point_rows[data.duplicate_ids] = np.arange(data.n_rows)
    numeric, is_extreme = data.table.numeric, np.zeros(len(point_rows), dtype=bool)
    blocks = split_columns(numeric)
    for points in map_blocks(_find_extreme_points, blocks, numeric, point_rows, n_jobs=n_jobs):
        is_extreme[points] = True
    return is_extreme[data.duplicate_ids]


def _find_extreme_points(
    numeric: NDArray[np.float64], point_rows: NDArray[np.intp], columns: slice
) -> NDArray[np.intp]:
    # Halved, so that a deviation cannot overflow.
    values = copy_columns(numeric, columns)[:, point_rows] / 2
    middle = np.count_nonzero(~np.isnan(values), axis=1, keepdims=True) // 2
    deviations = np.abs(values - np.take_along_axis(np.sort(values), middle, axis=1))
    deviations[np.isnan(deviations)] = 0
    ascending = np.sort(deviations)
    tail = ascending[:, -1 - int(_MAX_OUTLIER_FRACTION * len(point_rows)) :]
    has_gap = ((tail[:, 1:] / _MIN_VALUE_RATIO > tail[:, :-1]) & (tail[:, :-1] > 0)).any(axis=1)
    is_extreme = np.zeros(len(point_rows), dtype=bool)
    with np.errstate(divide="ignore"):
        for column in np.flatnonzero(has_gap):
            threshold = _find_tail_threshold(np.log(ascending[column]), math.log(_MIN_VALUE_RATIO))
            is_extreme |= np.log(deviations[column]) > threshold
    return np.flatnonzero(is_extreme)


def _find_tail_threshold(ascending: Scores, min_gap: float) -> float:
    """Return the logarithm below the lowest gap that a heavy tail does not explain, or infinity.

    In a Pareto tail, k times the log gap below the k-th highest value is exponential with one mean
    for all k. Each gap is tested against the mean of those that follow.
    """
    descending = ascending[np.isfinite(ascending)][::-1]
    ranks = np.arange(1, int(_MAX_OUTLIER_FRACTION * len(descending)) + 1)
    if not len(ranks):
        return np.inf
    gaps, window = -np.diff(descending), min(_REFERENCE_GAP_COUNT, len(descending) // 2)
    scaled_sums = np.cumsum(gaps * np.arange(1, len(descending)))
    mean_gaps = (scaled_sums[ranks - 1 + window] - scaled_sums[ranks - 1]) / window
    # Rank k gets 1 / (k (k + 1)) of the false alarm rate, which sums to 1.
    significant_gaps = mean_gaps / ranks * np.log(ranks * (ranks + 1.0) / _FALSE_ALARM_RATE)
    relative_gaps = _MIN_RELATIVE_GAP * (descending[ranks] - descending[len(descending) // 2])
    is_gap = gaps[ranks - 1] > np.maximum(significant_gaps, relative_gaps).clip(min=min_gap)
    return descending[ranks[is_gap]].min(initial=np.inf)


def find_contradicted_rows(
    disagreements: Scores, labels: Labels, duplicate_ids: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Mask the rows whose neighbours mostly have another label, in classes where that is a mode.

    Most of the class must agree with its neighbours, and the contradicted rows must outnumber the
    undecided by one standard error. Overlapping classes have no such minimum between the modes.
    Duplicates count once.
    """
    keys = duplicate_ids * np.int64(labels.n_classes) + labels.codes
    rows = np.unique(keys, return_index=True)[1]
    levels = np.digitize(disagreements, [_LOW_DISAGREEMENT, _HIGH_DISAGREEMENT])
    counts = np.bincount(labels.codes[rows] * 3 + levels[rows], minlength=3 * labels.n_classes)
    agreeing, undecided, contradicted = counts.reshape(-1, 3).T
    is_bimodal = agreeing >= _MIN_AGREEING_FRACTION * (agreeing + undecided + contradicted)
    is_bimodal &= contradicted - undecided >= np.sqrt(contradicted + undecided)
    return is_bimodal[labels.codes] & (levels == 2)


def find_above_class_median(scores: Scores, labels: Labels) -> NDArray[np.bool_]:
    order = np.lexsort(np.vstack([scores, labels.codes]))
    middle_positions = labels.counts.cumsum() - labels.counts // 2 - 1
    return scores > scores[order[middle_positions[labels.codes]]]
