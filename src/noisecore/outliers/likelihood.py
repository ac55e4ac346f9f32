"""Outlier scores based on class-conditional likelihoods, assuming independent columns."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.parzen import compute_log_window_sums
from noisecore.kernels.table_index import TableIndex
from noisecore.outliers.dense import to_unit_range
from noisecore.outliers.task import OutlierTask
from noisecore.parallel import map_blocks, split_range
from noisecore.parameters import check_number
from noisecore.table import Labels, Table, encode_table

# A column with more distinct values is rounded to a grid, where the engine merges equal values.
# The cost of the sums then depends on the grid size, and is not quadratic in the row count.
_MAX_EXACT_VALUES = 4096
_STEPS_PER_BANDWIDTH = 64
_MIN_BANDWIDTH = 1e-9
_LOGS_PER_BLOCK = 2**17
_NORMAL_IQR = 1.349


class _ColumnLikelihoods(NamedTuple):
    log_likelihoods: NDArray[np.float64]
    """Distinct values x classes, and a last row of zeros for missing values."""
    value_indices: NDArray[np.integer]
    """For each table row, the index of its value in ``log_likelihoods``."""


def compute_cl(task: OutlierTask, *, bandwidth: float | None = None) -> NDArray[np.float64]:
    """Class likelihood: the negative log likelihood in the row's class, centred to mean 0."""
    codes = task.data.labels.codes
    columns = _fit_columns(task, bandwidth)
    terms = (column.log_likelihoods[column.value_indices, codes] for column in columns)
    return -reduce(np.add, terms)


def compute_cld(task: OutlierTask, *, bandwidth: float | None = None) -> NDArray[np.float64]:
    """Class likelihood difference: the runner-up class's log likelihood minus the label's."""
    columns, labels = list(_fit_columns(task, bandwidth)), task.data.labels
    blocks = split_range(task.data.n_rows, _LOGS_PER_BLOCK // labels.n_classes)
    return np.hstack(
        list(map_blocks(_compute_runner_up_margins, blocks, columns, labels, n_jobs=task.n_jobs))
    )


def _compute_runner_up_margins(
    columns: list[_ColumnLikelihoods], labels: Labels, rows: slice
) -> NDArray[np.float64]:
    log_likelihoods = reduce(
        np.add,
        (column.log_likelihoods.take(column.value_indices[rows], axis=0) for column in columns),
    )
    label_indices = np.arange(len(log_likelihoods)), labels.codes[rows]
    label_values = log_likelihoods[label_indices]
    log_likelihoods[label_indices] = log_likelihoods[:, labels.counts == 0] = -np.inf
    runner_up_values = log_likelihoods.max(axis=1)
    return np.where(np.isfinite(runner_up_values), runner_up_values - label_values, 0)


def _fit_columns(task: OutlierTask, bandwidth: float | None) -> Iterator[_ColumnLikelihoods]:
    if bandwidth is not None:
        check_number("bandwidth", bandwidth, _MIN_BANDWIDTH)
    table, labels = task.data.table, task.data.labels
    columns = range(table.n_columns)
    return map_blocks(_fit_column, columns, table, labels, bandwidth, **task.scheduling)


def _fit_column(
    table: Table, labels: Labels, bandwidth: float | None, position: int
) -> _ColumnLikelihoods:
    """Fit one column. ``position`` indexes the numeric columns first, then the categorical."""
    values: Any
    n_numeric = table.numeric.shape[1]
    if position < n_numeric:
        low, high = table.bounds
        values = to_unit_range(table.numeric[:, position], low[position], high[position])
        is_observed = ~np.isnan(values)
    else:
        values = table.codes[:, position - n_numeric]
        is_observed = values >= 0
    values, labels = values[is_observed], labels.take_rows(is_observed)
    if position < n_numeric:
        log_likelihoods, observed_indices = _compute_log_densities(
            values, labels, bandwidth or _estimate_bandwidth(values)
        )
    else:
        log_likelihoods, observed_indices = _compute_log_frequencies(values, labels), values
    value_indices = np.full(table.n_rows, -1, dtype=np.int32)
    value_indices[is_observed] = observed_indices
    # After centring, a missing value adds 0, which is the mean contribution.
    centred = log_likelihoods - log_likelihoods[observed_indices, labels.codes].mean()
    return _ColumnLikelihoods(np.vstack([centred, np.zeros(labels.n_classes)]), value_indices)


def _compute_log_frequencies(codes: NDArray[np.integer], labels: Labels) -> NDArray[np.float64]:
    """Smooth with one pseudo-count per class, uniform over the observed categories."""
    joint_codes = codes.astype(np.intp) * labels.n_classes + labels.codes
    joint_code_count = (int(codes.max()) + 1) * labels.n_classes
    counts = np.bincount(joint_codes, minlength=joint_code_count).reshape(-1, labels.n_classes)
    return np.log((counts + 1 / counts.any(axis=1).sum()) / (labels.counts + 1))


def _compute_log_densities(
    values: NDArray[np.float64], labels: Labels, bandwidth: float
) -> _ColumnLikelihoods:
    """Smooth with one pseudo-count per class, uniform on [0, 1]."""
    unique_values, value_indices = np.unique(values, return_inverse=True)
    if len(unique_values) > _MAX_EXACT_VALUES:
        step = bandwidth / _STEPS_PER_BANDWIDTH
        unique_values, grid_indices = np.unique(
            np.rint(unique_values / step) * step, return_inverse=True
        )
        value_indices = grid_indices[value_indices]
    queries = encode_table(unique_values[:, None])
    index = TableIndex(queries.take_rows(value_indices), labels, metric="euclidean", scale=False)
    sums = np.exp(
        compute_log_window_sums(
            index, "gaussian", bandwidth, queries, leave_one_out=False, n_jobs=1
        )
    )
    densities = (sums / (bandwidth * math.sqrt(2 * math.pi)) + 1) / (labels.counts + 1)
    return _ColumnLikelihoods(np.log(densities), value_indices)


def _estimate_bandwidth(values: NDArray[np.float64]) -> float:
    """Silverman's bandwidth. An interquartile range of 0 is ignored."""
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75])
    dispersion = min(values.std(), (upper_quartile - lower_quartile) / _NORMAL_IQR or math.inf)
    return max(0.9 * dispersion * len(values) ** -0.2, _MIN_BANDWIDTH)
