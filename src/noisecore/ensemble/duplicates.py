"""Rules for points, which are sets of duplicates, that have very many rows or several labels."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.training import TrainingSet

MIN_SPLIT_COUNT = 10
"""Below this many duplicates per label, a conflict between labels may be one or two errors."""

# A point trains as at most the largest of: a row count, a fraction of the number of points, and
# a multiple of the median point. The last spares tables of few categories, where all are large.
_MIN_LIMIT, _LIMIT_FRACTION, _LIMIT_IN_MEDIANS = 20, 0.01, 10


def compute_duplicate_limit(point_sizes: NDArray[np.number]) -> float:
    """Return the maximum number of rows that one point contributes to training."""
    median_limit = _LIMIT_IN_MEDIANS * float(np.median(point_sizes))
    return max(_MIN_LIMIT, _LIMIT_FRACTION * len(point_sizes), median_limit)


def limit_duplicates(data: TrainingSet) -> tuple[TrainingSet, NDArray[np.intp] | None]:
    """Subsample the points above ``compute_duplicate_limit``, keeping their label proportions.

    Also returns, for each input row, an output row with the same features and label; ``None`` if
    ``data`` is unchanged.
    """
    point_sizes = np.bincount(data.duplicate_ids)
    if point_sizes.max() <= _MIN_LIMIT or point_sizes.max() <= (
        limit := compute_duplicate_limit(point_sizes)
    ):
        return data, None
    order, starts, counts = _find_label_runs(data)
    sampling_rates = np.minimum(limit / point_sizes[data.duplicate_ids[order[starts]]], 1)
    kept_counts = np.ceil(counts * sampling_rates).astype(np.intp)
    ranks = np.arange(data.n_rows) - np.repeat(starts, counts)
    is_kept = ranks < np.repeat(kept_counts, counts)
    mean_weights = np.add.reduceat(data.weights[order], starts) / counts
    is_subsampled = np.repeat(kept_counts < counts, counts)
    weights = np.where(is_subsampled, np.repeat(mean_weights, counts), data.weights[order])
    source_rows = np.empty(data.n_rows, dtype=np.intp)
    source_rows[order] = is_kept.cumsum() - 1
    kept = data.take_rows(order[is_kept])
    return TrainingSet(kept.table, kept.labels, weights[is_kept]), source_rows


def find_split_rows(data: TrainingSet) -> NDArray[np.bool_]:
    """Return the row mask of ``find_split_labels``."""
    order, starts, counts = _find_label_runs(data)
    split_mask = np.empty(data.n_rows, dtype=bool)
    is_split = find_split_labels(data.duplicate_ids[order[starts]], counts)
    split_mask[order] = np.repeat(is_split, counts)
    return split_mask


def find_split_labels(points: NDArray[np.integer], counts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Mask the (point, label) pairs that no model of the features can refute.

    Their point has two labels with ``MIN_SPLIT_COUNT`` rows each, and their own count is at least
    half of its largest.
    """
    is_frequent = counts >= MIN_SPLIT_COUNT
    max_counts = np.zeros(points.max(initial=0) + 1, dtype=counts.dtype)
    np.maximum.at(max_counts, points[is_frequent], counts[is_frequent])
    frequent_counts = np.bincount(points[is_frequent], minlength=len(max_counts))
    return (frequent_counts[points] > 1) & (2 * counts >= max_counts[points])


def _find_label_runs(
    data: TrainingSet,
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Return ``canonical_order``, and the start and length of each (point, label) run in it."""
    order = data.canonical_order
    is_start = np.diff(data.duplicate_ids[order], prepend=-1) != 0
    starts = np.flatnonzero(is_start | (np.diff(data.labels.codes[order], prepend=-1) != 0))
    return order, starts, np.diff(starts, append=data.n_rows)
