"""Per-class means and variances of the numeric columns, and the normal model based on them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore._core import naive_bayes
from noisecore.kernels.binning import VALUES_PER_BLOCK, copy_columns, split_columns
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Labels, Table

_MIN_DEVIATION_IN_STEPS = 1 / 6
# The moments kernel reads rows in place, with one column per SIMD lane.
_MIN_COLUMNS_PER_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Normals:
    steps: NDArray[np.float64]
    """A column's mean difference between adjacent distinct values; 0 if constant (ignored)."""
    means: NDArray[np.float64]
    deviations: NDArray[np.float64]
    """Both are columns x classes, in steps."""

    def compute_log_likelihoods(self, numeric: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return classes x rows, summed over the columns."""
        return naive_bayes.compute_log_likelihoods(numeric, self.steps, self.means, self.deviations)


@dataclass(frozen=True, eq=False)
class _Transform:
    """Maps x to ``(x * factor - offset) / divisor``, with one offset and divisor per column."""

    factor: float
    offsets: NDArray[np.float64]
    divisors: NDArray[np.float64]
    is_rounded: bool


def compute_class_moments(
    table: Table, labels: Labels, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """Return counts, means and variances, each columns x classes, in units of a column's range."""
    # Halved, so that the range cannot overflow.
    low, high = table.bounds[0] / 2, table.bounds[1] / 2
    transform = _Transform(0.5, low, np.where(high > low, high - low, 1), is_rounded=False)
    return _compute_moments(table, transform, labels, np.ones(table.n_rows), n_jobs)


def compute_class_scatter(
    table: Table, labels: Labels, n_jobs: int | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the between-class and the within-class sum of squares of each numeric column."""
    counts, means, variances = compute_class_moments(table, labels, n_jobs)
    grand_means = (counts * means).sum(axis=1) / counts.sum(axis=1).clip(1)
    between = (counts * (means - grand_means[:, None]) ** 2).sum(axis=1)
    return between, (counts * variances).sum(axis=1)


def fit_normals(
    table: Table, labels: Labels, weights: NDArray[np.float64], n_jobs: int | None = None
) -> Normals:
    """``weights`` must be positive. A class with no value in a column gets the pooled model."""
    blocks, (low, high) = split_columns(table.numeric), table.bounds
    interval_counts = map_blocks(_count_intervals, blocks, table.numeric, n_jobs=n_jobs)
    with np.errstate(over="ignore"):
        steps = np.nan_to_num((high - low) / np.maximum(np.concatenate(list(interval_counts)), 1))
    divisors = np.where(steps > 0, steps, np.inf)
    transform = _Transform(1.0, np.zeros_like(steps), divisors, is_rounded=True)
    totals, means, variances = _compute_moments(
        table, transform, labels, weights / weights.max(), n_jobs
    )
    class_fractions = totals / np.maximum(totals.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    overall_mean = (class_fractions * means).sum(axis=1, keepdims=True)
    means = np.where(totals > 0, means, overall_mean)
    overall_variance = (class_fractions * (variances + (means - overall_mean) ** 2)).sum(
        axis=1, keepdims=True
    )
    deviations = np.sqrt(np.where(totals > 0, variances, overall_variance))
    return Normals(steps, means, np.maximum(deviations, _MIN_DEVIATION_IN_STEPS))


def _compute_moments(
    table: Table,
    transform: _Transform,
    labels: Labels,
    weights: NDArray[np.float64],
    n_jobs: int | None,
) -> NDArray[np.float64]:
    block_length = max(_MIN_COLUMNS_PER_BLOCK, VALUES_PER_BLOCK // table.n_rows)
    blocks = split_range(table.numeric.shape[1], block_length) or [slice(0, 0)]
    shared_args = np.ascontiguousarray(table.numeric), transform, labels, weights
    results = map_blocks(_compute_block_moments, blocks, *shared_args, n_jobs=n_jobs)
    return np.concatenate(list(results)).transpose(2, 0, 1)


def _compute_block_moments(
    numeric: NDArray[np.float64],
    transform: _Transform,
    labels: Labels,
    weights: NDArray[np.float64],
    columns: slice,
) -> NDArray[np.float64]:
    return naive_bayes.compute_moments(
        numeric,
        columns.start,
        columns.stop,
        transform.factor,
        transform.offsets[columns],
        transform.divisors[columns],
        transform.is_rounded,
        labels.codes,
        labels.n_classes,
        weights,
    )


def _count_intervals(numeric: NDArray[np.float64], columns: slice) -> NDArray[np.intp]:
    """Return each column's number of distinct values, minus one."""
    values: NDArray[np.floating] = copy_columns(numeric, columns)
    # float32 sorts twice as fast. The first rows rule out most columns that it cannot represent.
    if _is_float32(values[:, :64]) and _is_float32(values):
        values = values.astype(np.float32)
    values.sort()
    return np.array([np.count_nonzero(x[:-1] < x[1:]) for x in values], dtype=np.intp)


def _is_float32(values: NDArray[np.floating]) -> bool:
    with np.errstate(over="ignore"):
        return bool((values.astype(np.float32) == values).all())
