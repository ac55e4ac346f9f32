"""Parzen window sums and densities, in log space."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from noisecore._core import parzen
from noisecore.docstrings import fill_docstring
from noisecore.kernels.neighbors import find_nearest_distances
from noisecore.kernels.table_index import TableIndex
from noisecore.parallel import map_blocks
from noisecore.parameters import check_choice, check_flag, check_number
from noisecore.table import Table, encode_labels, encode_like, encode_table
from noisecore.typing import TableLike, TargetLike

WINDOWS = ("gaussian", "box")

_BANDWIDTH_NEIGHBORS = 10


@fill_docstring
def parzen_log_density(
    X: TableLike,
    queries: TableLike | None = None,
    bandwidth: float = 1.0,
    *,
    y: TargetLike | None = None,
    window: Literal["gaussian", "box"] = "gaussian",
    n_jobs: int | None = None,
    verbose: bool = False,
) -> NDArray[np.float64]:
    """Return the log density of ``X`` at each query, to within 1e-4.

    Equivalent to ``KernelDensity(bandwidth=bandwidth).fit(X).score_samples(queries)``.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        Numeric rows. A missing value has the expected difference under the distribution of its
        column.
    queries : array-like or DataFrame of shape (n_queries, n_features), or None
        The points to evaluate. ``None`` gives the leave-one-out density at each row of ``X``.
    bandwidth : float
        The Gaussian's standard deviation or the box's radius, in the units of ``X``.
    y : array-like of shape (n_samples,) or None
        Class labels. The result then has the density of each class, in sorted order.
    window : {"gaussian", "box"}
        The box is scikit-learn's ``"tophat"``: an open ball.

    Returns
    -------
    ndarray of shape (n_queries,) or (n_queries, n_classes)

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.kernels.parzen_log_density([[0.0], [2.0]], [[1.0]], bandwidth=1).round(3)
    array([-1.419])
    """
    bandwidth = check_number("bandwidth", bandwidth, brackets="(]")
    check_choice("window", window, WINDOWS)
    table = encode_table(X)
    if table.schema.is_categorical.any():
        name = table.schema.names[table.schema.is_categorical.argmax()]
        raise ValueError(f"X must be numeric, but column {name!r} of X is categorical")
    labels = None if y is None else encode_labels(y, table.n_rows, min_classes=1)
    query_table = None if queries is None or queries is X else encode_like(queries, table.schema)
    index = TableIndex(
        table,
        labels,
        metric="euclidean",
        missing="pooled",
        scale=False,
        incomplete_queries=query_table is not None and query_table.has_missing,
    )
    progress = "Parzen sums" if check_flag("verbose", verbose) else None
    sums = compute_log_window_sums(
        index, window, bandwidth, query_table, queries is None, n_jobs, progress
    )

    counts = np.array([[table.n_rows]]) if labels is None else labels.counts[None]
    if queries is None:
        counts = counts - (1 if labels is None else np.eye(labels.n_classes)[labels.codes])
    half_dimension = table.n_columns / 2
    log_unit_volume = half_dimension * np.log(np.pi) + (
        half_dimension * np.log(2) if window == "gaussian" else -gammaln(half_dimension + 1)
    )
    density = (
        sums
        - np.log(np.maximum(counts, 1))
        - log_unit_volume
        - 2 * half_dimension * np.log(bandwidth)
    )
    return density[:, 0] if labels is None else density


def compute_log_window_sums(
    index: TableIndex,
    window: str,
    bandwidth: float,
    queries: Table | None = None,
    leave_one_out: bool = True,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> NDArray[np.float64]:
    """Return queries x classes. ``queries=None`` queries every row of ``index``.

    The window's peak is 1. ``leave_one_out`` excludes a row of ``index`` from its sum.
    """
    rows = index.point_rows if queries is None else np.arange(queries.n_rows, dtype=np.int32)
    window_arguments = (
        window == "gaussian",
        max(bandwidth / index.distance_unit, 1e-300),
        leave_one_out,
    )

    def sum_rows(query_rows: NDArray[np.int32], exact: bool) -> NDArray[np.float64]:
        blocks = [
            query_rows[block] for block in index.split_queries(len(query_rows), is_exhaustive=True)
        ]
        results = map_blocks(
            _sum_block,
            blocks,
            index,
            queries,
            window_arguments,
            exact,
            n_jobs=n_jobs,
            progress=progress,
        )
        return np.concatenate(list(results))

    uses_float32 = (
        window == "gaussian" and index.metric == "euclidean" and index.selected_search != "bits"
    )
    sums = sum_rows(rows, exact=not uses_float32)
    # The float32 kernel returns NaN where its error bound is too large.
    if (needs_float64 := np.isnan(sums).any(axis=1)).any():
        sums[needs_float64] = sum_rows(rows[needs_float64], exact=True)
    return sums[index.point_of_row] if queries is None else sums


def estimate_bandwidth(
    index: TableIndex,
    window: str,
    row_weights: NDArray[np.floating | np.integer | np.bool_] | None = None,
    n_jobs: int | None = None,
) -> float:
    """Estimate a bandwidth at which the window of a typical row covers its 10 nearest rows.

    The box radius is the 10th distance. The Gaussian decays by a factor of e from the 1st distance
    to the 10th, so it stays local even where distances concentrate in high dimensions.
    """
    counts = (
        index.point_counts if row_weights is None else np.bincount(index.point_of_row, row_weights)
    )
    points = np.flatnonzero(counts).astype(np.int32)
    k = min(_BANDWIDTH_NEIGHBORS, index.table.n_rows - 1)
    distances = find_nearest_distances(index, max(k, 1), points, n_jobs)
    first, last = distances[:, 0], distances[:, -1]
    if window == "box":
        widths, usable = last, last > 0
    else:
        widths, usable = np.sqrt((last - first) * (last + first) / 2), last - first > 1e-9 * last
    if not usable.any():
        return (
            float(np.median(last[last > 0]) / 2) if (last > 0).any() else 1 / _BANDWIDTH_NEIGHBORS
        )
    return float(np.median(np.repeat(widths[usable], counts[points][usable].astype(np.intp))))


def _sum_block(
    index: TableIndex,
    queries: Table | None,
    window_arguments: tuple[bool, float, bool],
    exact: bool,
    rows: NDArray[np.int32],
) -> NDArray[np.float64]:
    blocks = None
    if queries is not None:
        blocks, rows = index.get_column_blocks(queries, rows), np.arange(len(rows), dtype=np.int32)
    return parzen.compute_log_sums(
        index.core, index.distance_tiles if exact else None, blocks, rows, *window_arguments
    )
