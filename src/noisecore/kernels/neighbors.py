"""Exact nearest neighbours of encoded tables, searched in blocks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.table_index import TableIndex
from noisecore.parallel import map_blocks
from noisecore.table import Table

TIE_TOLERANCE = 1e-12


class Neighbors(NamedTuple):
    distances: NDArray[np.float64]
    indices: NDArray[np.int64]


class RowLists(NamedTuple):
    """Concatenated lists of rows, nearest first: one for each query and class."""

    lengths: NDArray[np.int64]
    distances: NDArray[np.float64]
    indices: NDArray[np.int64]


class WeightedNeighbors(NamedTuple):
    """Lists of points, nearest first. List ``query * n_classes + label`` starts at its offset."""

    offsets: NDArray[np.int64]
    points: NDArray[np.int32]
    counts: NDArray[np.int32]
    """The point's row count, excluding the query."""
    distances: NDArray[np.float64]
    weights: NDArray[np.float64]
    """``counts``, scaled down for ties at the k-th distance so that a list sums to k."""


def find_nearest_rows(
    index: TableIndex,
    k: int,
    queries: Table | None = None,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Neighbors:
    """Return queries x classes x k. ``queries=None`` queries every row of ``index``."""
    if queries is None:
        index = index.with_pair_scan(k, len(index.point_rows), n_jobs, progress)
    shape = ((queries or index.table).n_rows, index.n_classes, k)
    result = Neighbors(np.empty(shape), np.empty(shape, dtype=np.int64))
    blocks = _split_queries(index, queries)
    for query_rows, distances, indices in map_blocks(
        _find_nearest_in_block, blocks, index, queries, k, n_jobs=n_jobs, progress=progress
    ):
        result.distances[query_rows], result.indices[query_rows] = distances, indices
    return result


def find_rows_in_radius(
    index: TableIndex,
    radius: float,
    queries: Table | None = None,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> RowLists:
    """Return the rows within ``radius``. ``queries=None`` queries every row of ``index``."""
    blocks = index.split_queries((queries or index.table).n_rows)
    # The tolerance keeps a row at exactly ``radius``, whose distance the scaling may round up.
    core_radius = radius / float(index.distance_unit) * (1 + TIE_TOLERANCE)
    results = map_blocks(
        _find_in_radius_in_block,
        blocks,
        index,
        queries,
        core_radius,
        n_jobs=n_jobs,
        progress=progress,
    )
    lengths, distances, indices = map(np.concatenate, zip(*results, strict=True))
    return RowLists(lengths, distances * index.distance_unit, indices)


def find_weighted_neighbors(
    index: TableIndex,
    k: int,
    queries: Table | None = None,
    tolerance: float = TIE_TOLERANCE,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> WeightedNeighbors:
    """Return neighbours with fractional tie weights. ``queries=None`` queries every *point*."""
    if queries is None and tolerance == TIE_TOLERANCE:
        index = index.with_pair_scan(k, len(index.point_rows), n_jobs, progress)
    blocks = _split_queries(index, queries)
    offsets, *fields = zip(
        *map_blocks(
            find_weighted_in_block,
            blocks,
            index,
            queries,
            k,
            tolerance,
            n_jobs=n_jobs,
            progress=progress,
        ),
        strict=True,
    )
    lengths = np.concatenate([[0], *map(np.diff, offsets)])
    return WeightedNeighbors(np.cumsum(lengths), *map(np.concatenate, fields))


def find_weighted_in_block(
    index: TableIndex, queries: Table | None, k: int, tolerance: float, block: slice
) -> WeightedNeighbors:
    """Search one block of ``find_weighted_neighbors``, for callers that reduce incrementally."""
    if queries is None:
        arrays = index.core.find_point_neighbors(_list_points(block), k, tolerance)
    else:
        arrays = index.core.find_query_neighbors(
            *index.get_column_blocks(queries, block), k, tolerance
        )
    lists = WeightedNeighbors(*arrays)
    return lists._replace(distances=lists.distances * index.distance_unit)


def find_nearest_distances(
    index: TableIndex, k: int, points: NDArray[np.int32], n_jobs: int | None = None
) -> NDArray[np.float64]:
    """Return points x k: the distances to the nearest other rows, of any class."""
    index = index.with_pair_scan(k, len(points), n_jobs)
    blocks = [points[block] for block in index.split_queries(len(points))]
    return np.concatenate(
        list(map_blocks(_find_distances_in_block, blocks, index, k, n_jobs=n_jobs))
    )


def sum_point_distances(
    index: TableIndex,
    points: slice | NDArray[np.int32] = slice(None),
    n_jobs: int | None = None,
    progress: str | None = None,
) -> NDArray[np.float64]:
    """Return points x classes: the sum of the distances to the other rows of each class."""
    rows = index.point_rows[points]
    blocks = [rows[block] for block in index.split_queries(len(rows), is_exhaustive=True)]
    results = map_blocks(_sum_distances_in_block, blocks, index, n_jobs=n_jobs, progress=progress)
    return np.concatenate(list(results)) * index.distance_unit


def _find_distances_in_block(
    index: TableIndex, k: int, points: NDArray[np.int32]
) -> NDArray[np.float64]:
    query_rows, distances, _ = index.core.find_rows_near_points(points, k)
    point_distances = distances[index.point_rows[index.point_of_row[query_rows]] == query_rows]
    return np.sort(point_distances.reshape(len(points), -1))[:, :k] * index.distance_unit


def _sum_distances_in_block(index: TableIndex, rows: NDArray[np.int32]) -> NDArray[np.float64]:
    return index.distance_tiles.sum_row_distances(rows)


def _find_nearest_in_block(
    index: TableIndex, queries: Table | None, k: int, block: slice
) -> tuple[slice | NDArray[np.int32], NDArray[np.float64], NDArray[np.int64]]:
    query_rows: slice | NDArray[np.int32] = block
    if queries is None:
        query_rows, distances, indices = index.core.find_rows_near_points(_list_points(block), k)
    else:
        distances, indices = index.core.find_rows_near_queries(
            *index.get_column_blocks(queries, block), k
        )
    return query_rows, distances * index.distance_unit, indices


def _find_in_radius_in_block(
    index: TableIndex, queries: Table | None, radius: float, block: slice
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    if queries is None:
        return index.core.find_rows_in_radius_of_rows(_list_points(block), radius)
    columns = index.get_column_blocks(queries, block)
    return index.core.find_rows_in_radius_of_queries(*columns, radius)


def _split_queries(index: TableIndex, queries: Table | None) -> list[slice]:
    return index.split_queries(len(index.point_rows) if queries is None else queries.n_rows)


def _list_points(block: slice) -> NDArray[np.int32]:
    return np.arange(block.start, block.stop, dtype=np.int32)
