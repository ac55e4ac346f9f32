"""Reductions over neighbour lists, computed in blocks so that ties cannot exhaust memory."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from noisecore.kernels.neighbors import TIE_TOLERANCE, WeightedNeighbors, find_weighted_in_block
from noisecore.kernels.table_index import TableIndex
from noisecore.parallel import map_blocks
from noisecore.table import Labels, Table

# The cache holds this many times k entries per row; blocks beyond that are searched again.
_MAX_CACHED_LENGTH_FACTOR = 3


def build_euclidean_index(table: Table, scale: bool = True, **options: Any) -> TableIndex:
    """Build an index whose distance is independent of the labels, for methods that score them."""
    return TableIndex(table, metric="euclidean", missing="pooled", scale=scale, **options)


class NeighborBlock(NamedTuple):
    points: slice
    neighbors: WeightedNeighbors


class Neighborhoods:
    """The k nearest rows of every point. ``index`` must have at least two rows and no labels.

    With ``cache``, the first iteration stores the lists for later iterations.
    """

    def __init__(
        self,
        index: TableIndex,
        k: int,
        n_jobs: int | None = None,
        progress: str | None = None,
        cache: bool = False,
    ) -> None:
        self.index, self.k = index, min(k, index.table.n_rows - 1)
        self._scheduling: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}
        self._cache_capacity = (
            _MAX_CACHED_LENGTH_FACTOR * self.k * index.table.n_rows if cache else 0
        )
        self._cached_blocks: list[NeighborBlock] = []

    def __iter__(self) -> Iterator[NeighborBlock]:
        yield from self._cached_blocks
        slices = self.index.split_queries(len(self.index.point_rows))[len(self._cached_blocks) :]
        query_count = sum(block.stop - block.start for block in slices)
        index = self.index.with_pair_scan(self.k, query_count, **self._scheduling)
        arguments = index, None, self.k, TIE_TOLERANCE
        lists = map_blocks(find_weighted_in_block, slices, *arguments, **self._scheduling)
        for block in map(NeighborBlock, slices, lists, strict=True):
            self._cache_capacity -= len(block.neighbors.points)
            if self._cache_capacity >= 0:
                self._cached_blocks.append(block)
            yield block

    def sum_terms(self, terms: Callable[[NeighborBlock], NDArray[Any]]) -> NDArray[np.float64]:
        """Return, for each point, the sum of ``terms`` over its neighbour list."""
        return np.concatenate(
            [np.add.reduceat(terms(block), block.neighbors.offsets[:-1]) for block in self]
        )

    def compute_radii(self) -> NDArray[np.float64]:
        """Return each point's distance from its k-th neighbour."""
        return np.concatenate([lists.distances[lists.offsets[1:] - 1] for _, lists in self])

    def sum_distances(self) -> NDArray[np.float64]:
        """Return each row's summed distance from its neighbours."""
        sums = self.sum_terms(lambda block: block.neighbors.weights * block.neighbors.distances)
        return sums[self.index.point_of_row]

    def compute_votes(self, labels: Labels, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return rows x classes: each class's weight among a row's neighbours."""
        point_of_row, class_weights = (
            self.index.point_of_row,
            self.sum_class_weights(labels, weights),
        )
        votes, self_fractions = np.empty(class_weights.shape), np.empty(len(class_weights))
        for points, lists in self:
            fractions = sparse.csr_array(
                (lists.weights / lists.counts, lists.points, lists.offsets),
                shape=(len(lists.offsets) - 1, len(class_weights)),
            )
            votes[points] = fractions @ class_weights
            self_fractions[points] = fractions.diagonal(points.start)
        votes = votes[point_of_row]
        votes[np.arange(len(point_of_row)), labels.codes] -= self_fractions[point_of_row] * weights
        return votes

    def sum_class_weights(self, labels: Labels, weights: NDArray[np.float64]) -> NDArray[Any]:
        """Return points x classes: the sum of ``weights`` over the rows of each point."""
        keys = self.index.point_of_row.astype(np.intp) * labels.n_classes + labels.codes
        size = len(self.index.point_rows) * labels.n_classes
        return np.bincount(keys, weights, size).reshape(-1, labels.n_classes)


def sum_query_distances(
    queries: Table, index: TableIndex, n_jobs: int | None = None, progress: str | None = None
) -> NDArray[np.float64]:
    """Return each query's summed distance from all rows of ``index``, which has no labels."""
    blocks = index.split_queries(queries.n_rows, is_exhaustive=True)
    results = map_blocks(
        _sum_distances_in_block, blocks, index, queries, n_jobs=n_jobs, progress=progress
    )
    return np.concatenate(list(results)) * index.distance_unit


def _sum_distances_in_block(index: TableIndex, queries: Table, block: slice) -> NDArray[np.float64]:
    columns = index.get_column_blocks(queries, block)
    return index.distance_tiles.sum_query_distances(index.core, *columns)[:, 0]
