"""The vote of a partitioning filter on a chunked table: sample, train, classify, threshold."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed.chunk_votes import MAX_MODELS, ChunkVotes, count_votes
from noisecore.distributed.decoding import VoteDecoder
from noisecore.distributed.fingerprints import check_chunk
from noisecore.distributed.partition_models import train_partition_model
from noisecore.distributed.runner import DaskRunner, make_task
from noisecore.distributed.sampling import SamplingPlan, compute_class_quota, reweight_sample
from noisecore.distributed.splits import mark_split_rows
from noisecore.distributed.table import ChunkedTable
from noisecore.distributed.thresholds import RoundThreshold, find_min_sort_keys, mark_removed
from noisecore.ensemble.rounds import RowOutputs, VoteOptions, VoteThreshold
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_integer


def check_model_count(options: VoteOptions) -> None:
    """Raise if the vote count would overflow its field of the sort key."""
    max_partitions = MAX_MODELS // len(options.learner_names)
    check_integer("n_partitions", options.n_partitions, high=max_partitions)


class DistributedVote:
    """A ``PartitionVote`` that stores only counts. Rows, models and votes stay on the workers.

    Samples and models use the canonical order of columns and classes; votes use the input's codes.
    """

    chunk_votes: list[Delayed]
    distinct_counts: NDArray[np.intp]
    """The number of distinct rows per class in the sample of the first round."""
    protected_count: int
    split_count: int

    def __init__(
        self,
        table: ChunkedTable,
        options: VoteOptions,
        generator: np.random.Generator,
        runner: DaskRunner,
        *,
        min_class_size: int,
        is_iterative: bool,
    ) -> None:
        self.table, self.options, self.runner = table, options, runner
        self.classes, self.class_counts = table.summary.classes, table.summary.counts
        self.removed_counts = np.zeros_like(self.class_counts)
        self.round, self._order = 0, table.summary.canonical_order
        self._generator, self._min_class_size = generator, min_class_size
        self._is_iterative = is_iterative

    @property
    def decoder(self) -> VoteDecoder:
        shape, learner_names = self.options.shape, self.options.learner_names
        return VoteDecoder(shape, learner_names, self.classes, self.round, self._is_iterative)

    def run_round(self) -> None:
        seed, options = int(self._generator.integers(2**63)), self.options
        previous_votes = self.chunk_votes if self.round else [None] * len(self.table.chunk_lengths)
        self.round += 1
        self._previous_removed_counts = self.removed_counts
        suffix = "" if self.round == 1 else f" (round {self.round})"

        counts = (self.class_counts - self.removed_counts)[self._order.class_codes]
        quota = compute_class_quota(
            counts, self.table.summary.schema.n_columns, options.n_partitions
        )
        quota = max(quota, self._min_class_size)

        def make_remaining_chunks() -> list[Delayed]:
            pairs = zip(self.table.make_chunk_tasks(), previous_votes, strict=True)
            return [make_task(_take_remaining_rows, *pair) for pair in pairs]

        plan = SamplingPlan(self._order, options.n_partitions, np.full(len(counts), quota), seed)
        sample, sampled_counts = plan.draw_sample(
            make_remaining_chunks, counts, self.runner, f"Sampling{suffix}"
        )
        sample = make_task(partial(reweight_sample, counts), sample)
        if self.round == 1:
            self.distinct_counts = sampled_counts[np.argsort(self._order.class_codes)]

        training_tasks = [
            make_task(
                partial(train_partition_model, options, quota, seed, partition, learner), sample
            )
            for partition, learner in np.ndindex(options.shape)
        ]
        models = self.runner.persist(training_tasks, f"Training{suffix}")
        del sample, training_tasks
        voting_tasks = [
            make_task(partial(count_votes, options.shape, seed, self._order), chunk, votes, *models)
            for chunk, votes in zip(self.table.make_chunk_tasks(), previous_votes, strict=True)
        ]
        self.chunk_votes = self.runner.persist(voting_tasks, f"Voting{suffix}")
        if self.round == 1:
            self.chunk_votes, self.split_count = mark_split_rows(
                self.chunk_votes, self.class_counts, self.runner
            )

    def apply_threshold(
        self, threshold: VoteThreshold, max_removed: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        round_threshold = RoundThreshold(self.round, threshold)
        capacities = np.maximum(max_removed - self._previous_removed_counts, 0)
        min_keys = find_min_sort_keys(
            round_threshold.select_candidates, capacities, self.chunk_votes, self.runner
        )
        mark_chunk = partial(mark_removed, round_threshold, min_keys)
        self.chunk_votes = self.runner.persist(
            [make_task(mark_chunk, votes) for votes in self.chunk_votes]
        )
        count_chunk = partial(_count_outcomes, len(self.classes))
        counts = self.runner.compute_sum(count_chunk, self.chunk_votes)
        self.removed_counts, self.protected_count = counts[:-1], int(counts[-1])
        return self.removed_counts - self._previous_removed_counts

    def get_row_outputs(self) -> RowOutputs:
        decoder = self.decoder
        noise_mask = self._make_array(decoder.get_noise_mask, bool)
        return RowOutputs(
            noise_mask,
            self._make_array(decoder.get_protected_mask, bool),
            self._make_array(decoder.compute_noise_scores, float),
            da.flatnonzero(~noise_mask),
            self._make_array(decoder.unpack_errors, bool, self.options.shape),
            self._make_array(decoder.get_partitions, np.intp),
            self._make_array(decoder.get_removal_rounds, np.intp) if self._is_iterative else None,
        )

    def _make_array(
        self, decode: Callable[[ChunkVotes], Any], dtype: type, shape: tuple[int, ...] = ()
    ) -> da.Array:
        return self.table.make_array(decode, self.chunk_votes, dtype, shape)


def _take_remaining_rows(chunk: TrainingSet, votes: ChunkVotes | None) -> TrainingSet:
    if votes is None:
        return chunk
    return chunk.take_rows(check_chunk(votes, chunk).removed_in == 0)


def _count_outcomes(n_classes: int, votes: ChunkVotes) -> NDArray[np.intp]:
    """Return the number of removed rows per class, followed by the number of protected rows."""
    is_removed = votes.removed_in > 0
    removed_counts = np.bincount(votes.codes[is_removed], minlength=n_classes)
    return np.append(removed_counts, np.count_nonzero(votes.candidate_mask & ~is_removed))
