"""Replace numeric values with their mid-rank quantiles."""

import numpy as np
from numpy.typing import NDArray

from noisecore.parallel import map_blocks, split_range
from noisecore.table.model import Table
from noisecore.table.targets import Labels, Target

SCALINGS = ("range", "quantile")
_VALUES_PER_BLOCK = 2**17


def transform_to_quantiles(
    table: Table, weights: NDArray[np.float64] | None = None, n_jobs: int | None = None
) -> Table:
    """Replace each numeric column with its quantiles; see ``compute_quantiles``."""
    numeric = table.numeric
    quantiles = np.empty(numeric.shape)
    blocks = split_range(numeric.shape[1], max(1, _VALUES_PER_BLOCK // table.n_rows))
    results = map_blocks(_transform_columns, blocks, numeric, weights, n_jobs=n_jobs)
    for columns, result in zip(blocks, results, strict=True):
        quantiles[:, columns] = result.T
    return Table(table.schema, quantiles, table.codes)


def compute_quantiles(
    values: NDArray[np.float64], weights: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """Return, along the last axis, the fraction of smaller values plus half that of equal ones.

    NaN stays NaN and is not counted. A weight of k is equivalent to k copies of the value.
    """
    row_count = values.shape[-1]
    vectors = values.reshape(-1, row_count)
    is_missing = np.isnan(vectors)
    # NumPy's vectorised argsort does not accept NaN.
    order = np.argsort(np.where(is_missing, np.inf, vectors) if is_missing.any() else vectors)
    flat_order = (order + np.arange(0, values.size, row_count)[:, None]).ravel()
    sorted_values = vectors.ravel()[flat_order]

    starts_run = np.empty(values.size, dtype=bool)
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=starts_run[1:])
    starts_run[::row_count] = True
    run_starts = np.flatnonzero(starts_run)
    run_lengths = np.diff(run_starts, append=values.size)

    cumulative = np.zeros((len(vectors), row_count + 1))
    if weights is None:
        cumulative[:] = np.arange(row_count + 1)
    else:
        np.cumsum(weights[order], axis=1, out=cumulative[:, 1:])
    totals = cumulative[np.arange(len(vectors)), row_count - is_missing.sum(axis=1)]
    midpoints = cumulative[:, :-1].ravel()[run_starts]
    midpoints += cumulative[:, 1:].ravel()[run_starts + run_lengths - 1]

    quantiles = np.empty(vectors.shape)
    quantiles.ravel()[flat_order] = np.repeat(midpoints, run_lengths)
    quantiles /= 2 * np.where(totals > 0, totals, np.inf)[:, None]
    quantiles[is_missing] = np.nan
    return quantiles.reshape(values.shape)


def discretize_target(target: Target, n_bins: int) -> Labels:
    """Return classes unchanged, and numbers as up to ``n_bins`` classes of about equal size."""
    if isinstance(target, Labels):
        return target
    bins = (compute_quantiles(target.values) * n_bins).astype(np.intp)
    classes, codes = np.unique(bins, return_inverse=True)
    return Labels(classes, codes.astype(np.int32))


def _transform_columns(
    numeric: NDArray[np.float64], weights: NDArray[np.float64] | None, columns: slice
) -> NDArray[np.float64]:
    return compute_quantiles(np.ascontiguousarray(numeric[:, columns].T), weights)
