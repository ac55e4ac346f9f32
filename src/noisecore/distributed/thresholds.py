"""Apply the class limit across all chunks: remove each class's candidates with the highest keys.

The rows stay on the workers. A radix selection over per-class histograms of the sort keys finds
the minimum key to remove: the first pass bins by the highest bits, and each later pass subdivides
the bin that contains the limit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed.chunk_votes import TIE_BITS, VOTE_SHIFT, ChunkVotes
from noisecore.distributed.runner import DaskRunner
from noisecore.ensemble.rounds import VoteThreshold

_BIN_BITS = TIE_BITS // 2


@dataclass(frozen=True)
class RoundThreshold:
    """A ``VoteThreshold``, restricted to the rows that no earlier round removed."""

    round: int
    threshold: VoteThreshold

    def select_active(self, votes: ChunkVotes) -> NDArray[np.bool_]:
        return (votes.removed_in == 0) | (votes.removed_in == self.round)

    def select_candidates(self, votes: ChunkVotes) -> NDArray[np.bool_]:
        return (
            self.select_active(votes)
            & ~votes.split_mask
            & self.threshold.select_candidates(votes.vote_counts, votes.is_wrong_in_partition)
        )


def find_min_sort_keys(
    select_candidates: Callable[[Any], NDArray[np.bool_]],
    capacities: NDArray[np.intp],
    chunk_results: list[Delayed],
    runner: DaskRunner,
) -> NDArray[np.int64]:
    """Return, per class, the lowest key with at most ``capacities`` candidates at or above it.

    Each of ``chunk_results`` has the attributes ``codes`` and ``sort_keys``.
    """
    min_keys, capacities = np.zeros(len(capacities), dtype=np.int64), capacities.copy()
    pending_codes = list(range(len(capacities)))
    for shift in range(VOTE_SHIFT, -1, -_BIN_BITS):
        count_chunk = partial(_count_candidates, select_candidates, min_keys.copy(), shift)
        histograms = runner.compute_sum(count_chunk, chunk_results)
        for code in pending_codes.copy():
            suffix_sums = np.append(np.cumsum(histograms[code, ::-1])[::-1], 0)
            first_removed_bin = int(np.argmax(suffix_sums <= capacities[code]))
            capacities[code] -= suffix_sums[first_removed_bin]
            if first_removed_bin and capacities[code] and shift:
                min_keys[code] += (first_removed_bin - 1) << shift
            else:
                min_keys[code] += first_removed_bin << shift
                pending_codes.remove(code)
        if not pending_codes:
            break
    return min_keys


def mark_removed(
    threshold: RoundThreshold, min_keys: NDArray[np.int64], votes: ChunkVotes
) -> ChunkVotes:
    """Return ``votes`` with the candidates and the removed rows of the round."""
    candidate_mask, is_active = threshold.select_candidates(votes), threshold.select_active(votes)
    removed_in = np.where(is_active, 0, votes.removed_in)
    removed_in[candidate_mask & (votes.sort_keys >= min_keys[votes.codes])] = threshold.round
    return replace(votes, candidate_mask=candidate_mask | ~is_active, removed_in=removed_in)


def _count_candidates(
    select_candidates: Callable[[Any], NDArray[np.bool_]],
    min_keys: NDArray[np.int64],
    shift: int,
    result: Any,
) -> NDArray[np.intp]:
    """Return the histogram of the candidates' keys above ``min_keys``, as classes x bins."""
    bins = (result.sort_keys - min_keys[result.codes]) >> shift
    is_counted = select_candidates(result) & (bins >= 0) & (bins < 2**_BIN_BITS)
    flat_bins = result.codes[is_counted].astype(np.int64) << _BIN_BITS | bins[is_counted]
    return np.bincount(flat_bins, minlength=len(min_keys) << _BIN_BITS).reshape(len(min_keys), -1)
