"""Per-row sums of forest proximities, without an n x n matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore._core import forest as forest_core
from noisecore._core import outliers
from noisecore.kernels.binning import BinnedTable
from noisecore.kernels.forest import Forest
from noisecore.parallel import map_blocks, split_range
from noisecore.parallel.memory import release_free_memory

type Leaves = NDArray[np.int32 | np.uint16]
"""Rows x trees: the index of each row's leaf."""

_ROWS_PER_BLOCK, _ROWS_PER_FOREST_BLOCK = 512, 2**13


class ProximitySums(NamedTuple):
    """Proximity is the fraction of trees in which two rows have the same leaf (1 to itself).

    A row's *closest* rows are the k of highest proximity, where k is the size of its class. Rows
    tied at the k-th rank count fractionally.
    """

    to_class: NDArray[np.float64]
    to_closest: NDArray[np.float64]
    other_class_counts: NDArray[np.float64]
    """The number of closest rows that have another label."""


class _ProximityIndex:
    def __init__(self, leaves: Leaves, labels: NDArray[np.int32]) -> None:
        self._arguments = leaves, labels
        # Sorting packs rows with common leaves into the same bit-set words, and makes duplicates
        # adjacent.
        self.order = np.lexsort((leaves.sum(axis=1), *leaves.T[2::-1], labels)).astype(np.int32)
        self.core = outliers.Proximity(leaves, labels, self.order)

    def __reduce__(
        self,
    ) -> tuple[type[_ProximityIndex], tuple[Leaves, NDArray[np.int32]]]:
        return type(self), self._arguments


def find_leaf_ranks(forest: Forest, table: BinnedTable, n_jobs: int | None) -> Leaves:
    """Number the leaves of each tree from 0. Unlike node indices, these usually fit 16 bits."""
    if table.n_rows > _ROWS_PER_FOREST_BLOCK:
        release_free_memory()
    node_counts, nodes = (np.asarray(array, np.int32) for array in forest.trees[:2])
    first_nodes = node_counts[:, 0].cumsum() - node_counts[:, 0]
    leaf_masks = np.split(nodes[:, 0] < 0, first_nodes[1:])
    dtype = np.uint16 if max(map(np.count_nonzero, leaf_masks)) < 2**16 else np.int32
    ranks = np.concatenate([mask.cumsum(dtype=dtype) - mask for mask in leaf_masks])
    leaves = np.empty((table.n_rows, len(first_nodes)), dtype)
    blocks = split_range(table.n_rows, _ROWS_PER_FOREST_BLOCK)
    shared_args = forest, table.bins, first_nodes, ranks
    results = map_blocks(_find_block_ranks, blocks, *shared_args, n_jobs=n_jobs)
    for rows, result in zip(blocks, results, strict=True):
        leaves[rows] = result
    return leaves


def sum_proximities(
    leaves: Leaves,
    labels: NDArray[np.int32],
    n_jobs: int | None = None,
    progress: str | None = None,
) -> ProximitySums:
    index, sums = _ProximityIndex(leaves, labels), np.empty((3, len(labels)))
    blocks = split_range(len(labels), _ROWS_PER_BLOCK)
    block_sums = map_blocks(_compute_block_sums, blocks, index, n_jobs=n_jobs, progress=progress)
    for block, values in zip(blocks, block_sums, strict=True):
        sums[:, index.order[block]] = values.T
    sums[:2] /= leaves.shape[1]
    return ProximitySums(*sums)


def _find_block_ranks(
    forest: Forest,
    bins: NDArray[np.uint8],
    first_nodes: NDArray[np.intp],
    ranks: Leaves,
    rows: slice,
) -> Leaves:
    return ranks[forest_core.find_leaves(forest.trees, bins[rows]) + first_nodes]


def _compute_block_sums(index: _ProximityIndex, block: slice) -> NDArray[np.float64]:
    return index.core.compute_sums(block.start, block.stop)
