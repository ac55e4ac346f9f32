"""Find the points whose many duplicates are split between labels, across all chunks.

Only points with at least 1/1,000 of the rows are counted. Such a point has that fraction of some
chunk too, so each chunk proposes at most 1,000 points, and a second pass counts them exactly.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed.chunk_votes import ChunkVotes
from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.ensemble.duplicates import find_split_labels

_MAX_POINTS = 1_000


def mark_split_rows(
    chunk_votes: list[Delayed], class_counts: NDArray[np.intp], runner: DaskRunner
) -> tuple[list[Delayed], int]:
    """Return the first round's ``chunk_votes`` with ``split_mask``, and the number of such rows."""
    n_classes = len(class_counts)
    proposals = [make_task(_find_frequent_hashes, votes) for votes in chunk_votes]
    (hashes,) = runner.compute([reduce_tree(_merge_hashes, proposals)])
    if not len(hashes):
        return chunk_votes, 0
    count_chunk = partial(_count_labels, hashes, n_classes)
    counts = runner.compute_sum(count_chunk, chunk_votes)
    counts = counts * (counts.sum(axis=1, keepdims=True) * _MAX_POINTS >= class_counts.sum())
    points, codes = np.nonzero(counts)
    is_split = find_split_labels(points, counts[points, codes])
    if not is_split.any():
        return chunk_votes, 0
    mark_chunk = partial(_mark_rows, (hashes[points] * n_classes + codes)[is_split], n_classes)
    marked = runner.persist([make_task(mark_chunk, votes) for votes in chunk_votes])
    return marked, int(counts[points, codes][is_split].sum())


def _find_frequent_hashes(votes: ChunkVotes) -> NDArray[np.int64]:
    hashes, counts = np.unique(votes.short_hashes, return_counts=True)
    return hashes[counts * _MAX_POINTS >= len(votes.codes)]


def _merge_hashes(*hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.unique(np.concatenate(hashes))


def _count_labels(hashes: NDArray[np.int64], n_classes: int, votes: ChunkVotes) -> NDArray[np.intp]:
    """Return the number of rows as ``hashes`` x classes."""
    is_counted = np.isin(votes.short_hashes, hashes)
    keys = hashes.searchsorted(votes.short_hashes[is_counted]) * n_classes + votes.codes[is_counted]
    return np.bincount(keys, minlength=len(hashes) * n_classes).reshape(-1, n_classes)


def _mark_rows(keys: NDArray[np.int64], n_classes: int, votes: ChunkVotes) -> ChunkVotes:
    return replace(votes, split_mask=np.isin(votes.short_hashes * n_classes + votes.codes, keys))
