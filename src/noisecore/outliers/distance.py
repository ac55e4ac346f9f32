"""Outlier scores based on a row's nearest neighbours."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.neighborhoods import (
    NeighborBlock,
    Neighborhoods,
    build_euclidean_index,
    sum_query_distances,
)
from noisecore.kernels.neighbors import TIE_TOLERANCE
from noisecore.outliers.task import OutlierTask
from noisecore.parameters import check_flag, check_integer, check_number
from noisecore.table import Table

_FRACTION_DECIMALS = 12


def compute_lof(
    task: OutlierTask, *, n_neighbors: int = 20, scale: bool = True
) -> NDArray[np.float64]:
    """The local outlier factor. Neighbours are points, weighted by their duplicate counts."""
    first_rows = np.flatnonzero(task.is_first_occurrence)
    neighborhoods = _find_neighborhoods(
        task, task.data.table.take_rows(first_rows), n_neighbors, scale, cache=True
    )
    if len(first_rows) == 1:
        return np.ones(task.data.n_rows)
    row_points = neighborhoods.index.point_of_row[np.cumsum(task.is_first_occurrence) - 1]
    row_counts = np.bincount(row_points).astype(np.float64)
    # Bound the density of rows that differ only by rounding error.
    radii = np.maximum(
        neighborhoods.compute_radii() / neighborhoods.index.distance_unit, TIE_TOLERANCE
    )

    def compute_weights(block: NeighborBlock) -> NDArray[np.float64]:
        return block.neighbors.weights * row_counts.take(block.neighbors.points)

    def compute_reachability_distances(block: NeighborBlock) -> NDArray[np.float64]:
        distances = block.neighbors.distances / neighborhoods.index.distance_unit
        return compute_weights(block) * np.maximum(distances, radii.take(block.neighbors.points))

    duplicate_counts = row_counts - 1
    neighborhood_sizes = neighborhoods.sum_terms(compute_weights) + duplicate_counts
    density = neighborhood_sizes / (
        neighborhoods.sum_terms(compute_reachability_distances) + duplicate_counts * radii
    )
    weighted_densities = row_counts * density
    neighbor_density_sums = neighborhoods.sum_terms(
        lambda block: block.neighbors.weights * weighted_densities.take(block.neighbors.points)
    )
    return ((neighbor_density_sums / density + duplicate_counts) / neighborhood_sizes)[row_points]


def compute_knn_distance(
    task: OutlierTask, *, n_neighbors: int = 5, scale: bool = True
) -> NDArray[np.float64]:
    """The mean distance to the nearest other rows."""
    neighborhoods = _find_neighborhoods(task, task.data.table, n_neighbors, scale)
    return neighborhoods.sum_distances() / neighborhoods.k


def compute_kdn(
    task: OutlierTask, *, n_neighbors: int = 10, scale: bool = True
) -> NDArray[np.float64]:
    """k-disagreeing neighbours: the fraction of the nearest other rows with another label."""
    return _compute_disagreement(
        task, _find_neighborhoods(task, task.data.table, n_neighbors, scale)
    )


def compute_codb(
    task: OutlierTask,
    *,
    n_neighbors: int = 7,
    alpha: float = 100.0,
    beta: float = 0.1,
    normalize: bool = False,
    max_rows: int | None = 2000,
    scale: bool = True,
) -> NDArray[np.float64]:
    """The inverse of the class outlier factor; with ``normalize``, its negated unitless form."""
    alpha, beta = check_number("alpha", alpha, brackets="(]"), check_number("beta", beta)
    check_flag("normalize", normalize)
    max_sample_rows = (
        task.data.n_rows if max_rows is None else check_integer("max_rows", max_rows, low=2)
    )
    neighborhoods = _find_neighborhoods(task, task.data.table, n_neighbors, scale, cache=True)
    agreement = 1 - _compute_disagreement(task, neighborhoods)
    neighbor_distance_sums = neighborhoods.sum_distances()
    class_distance_sums = _compute_class_distance_sums(task, max_sample_rows, scale)
    if normalize:
        return (
            _scale_min_max(class_distance_sums) - _scale_min_max(neighbor_distance_sums) - agreement
        )
    with np.errstate(divide="ignore"):
        return 1 / (
            neighborhoods.k * agreement
            + alpha / class_distance_sums
            + beta * neighbor_distance_sums
        )


def _find_neighborhoods(
    task: OutlierTask, table: Table, k: int, scale: bool, cache: bool = False
) -> Neighborhoods:
    k = check_integer("n_neighbors", k)
    index = build_euclidean_index(table, check_flag("scale", scale))
    return Neighborhoods(index, k, cache=cache, **task.scheduling)


def _compute_disagreement(task: OutlierTask, neighborhoods: Neighborhoods) -> NDArray[np.float64]:
    data = task.data
    votes = neighborhoods.compute_votes(data.labels, data.weights)
    same_label_votes = votes[np.arange(data.n_rows), data.labels.codes]
    return np.abs(1 - same_label_votes / neighborhoods.k).round(_FRACTION_DECIMALS)


def _compute_class_distance_sums(
    task: OutlierTask, max_rows: int, scale: bool
) -> NDArray[np.float64]:
    """Estimate each row's summed distance to its class from ``max_rows`` evenly spaced members."""
    table, labels = task.data.table, task.data.labels
    sums = np.empty(table.n_rows)
    for label in np.flatnonzero(labels.counts):
        rows = np.flatnonzero(labels.codes == label)
        sample_size = min(max_rows, len(rows))
        sample = table.take_rows(
            rows[(2 * np.arange(sample_size) + 1) * len(rows) // (2 * sample_size)]
        )
        index = build_euclidean_index(
            sample, scale, bounds=table.bounds, incomplete_queries=table.has_missing
        )
        sample_sums = sum_query_distances(table.take_rows(rows), index, **task.scheduling)
        sums[rows] = sample_sums * (len(rows) / sample_size)
    return sums


def _scale_min_max(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return (values - values.min()) / (np.ptp(values) or 1)
