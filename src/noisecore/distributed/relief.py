"""Sampled ReliefF on a chunked table.

Each chunk yields candidates: its rows that are nearest to the sample, per class. Merging the
candidates and searching them again leaves the nearest rows of the full table. The in-memory kernel
computes the margins from those, with the column ranges and class priors of the full table.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.distributed.table import ChunkedTable, ChunkSummary, concatenate_training_sets
from noisecore.kernels.neighbors import find_weighted_neighbors
from noisecore.kernels.relief import Floats, ReliefSample, compute_nearest_margins
from noisecore.kernels.table_index import TableIndex
from noisecore.kernels.training import TrainingSet

# Larger than the tie tolerance, so that rounding drops no tied row during merging.
_CANDIDATE_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class ReliefSearchOptions:
    n_neighbors: int
    importance: Floats | None
    search: str

    def build_index(
        self, summary: ChunkSummary, data: TrainingSet, **index_options: Any
    ) -> TableIndex:
        return TableIndex(
            data.table,
            data.labels,
            importance=self.importance,
            search=self.search,
            bounds=summary.bounds,
            **index_options,
        )


def compute_sampled_margins(
    table: ChunkedTable, rows: NDArray[np.intp], options: ReliefSearchOptions, runner: DaskRunner
) -> tuple[Floats, str]:
    """Return the ReliefF margins for the ascending positions ``rows``, and the search used."""
    sample_tasks = [
        make_task(partial(_take_rows, positions), chunk)
        for positions, chunk in zip(
            table.split_positions(rows), table.make_chunk_tasks(), strict=True
        )
        if len(positions)
    ]
    (sample,) = runner.persist([reduce_tree(_stack_samples, sample_tasks)], "Sampling")
    shared = (table.shared_summary, sample)
    find_candidates = partial(_find_candidates, options)
    candidate_tasks = [
        make_task(find_candidates, *shared, chunk) for chunk in table.make_chunk_tasks()
    ]
    # A trivial task per chunk reports progress without keeping its candidates in memory.
    progress_tasks = [make_task(id, chunk_candidates) for chunk_candidates in candidate_tasks]
    margins = make_task(
        partial(_score_candidates, options),
        *shared,
        reduce_tree(find_candidates, candidate_tasks, *shared),
    )
    return runner.compute([margins, *progress_tasks], "Searching")[0]


def _take_rows(rows: NDArray[np.intp], chunk: TrainingSet) -> TrainingSet:
    return chunk.take_rows(rows)


def _stack_samples(*training_sets: TrainingSet) -> TrainingSet:
    return concatenate_training_sets(training_sets)


def _find_candidates(
    options: ReliefSearchOptions,
    summary: ChunkSummary,
    sample: TrainingSet,
    *training_sets: TrainingSet,
) -> TrainingSet:
    """Return the rows that may be neighbours of ``sample``, with duplicate counts as weights."""
    data = training_sets[0] if len(training_sets) == 1 else concatenate_training_sets(training_sets)
    if not data.n_rows:
        return data
    index = options.build_index(summary, data, incomplete_queries=sample.table.has_missing)
    # n_neighbors + 1, since a sampled row is among its own search results.
    k = min(options.n_neighbors + 1, data.n_rows)
    points = np.unique(
        find_weighted_neighbors(index, k, sample.table, _CANDIDATE_TOLERANCE, 1).points
    )
    duplicate_counts = np.bincount(index.point_of_row, data.weights).astype(np.float64)
    return replace(data.take_rows(index.point_rows[points]), weights=duplicate_counts[points])


def _score_candidates(
    options: ReliefSearchOptions,
    summary: ChunkSummary,
    sample: TrainingSet,
    candidates: TrainingSet,
) -> tuple[Floats, str]:
    stacked = concatenate_training_sets([sample, candidates])
    is_sampled = np.arange(stacked.n_rows) < sample.n_rows
    point_index = options.build_index(summary, stacked)
    sample_counts = np.bincount(point_index.point_of_row, is_sampled)
    # A row with missing values has a nonzero distance to itself, so it may not be a candidate.
    duplicate_counts = np.maximum(
        np.bincount(point_index.point_of_row, stacked.weights * ~is_sampled), sample_counts
    )
    point_data = stacked.take_rows(point_index.point_rows)
    counts = np.minimum(duplicate_counts, np.iinfo(np.int32).max).astype(np.int32)
    index = options.build_index(summary, point_data, duplicate_counts=counts)
    priors = summary.counts / summary.counts.sum()
    queries = ReliefSample.from_row_weights(index, sample_counts)
    margins = compute_nearest_margins(index, queries, options.n_neighbors, priors, n_jobs=1)
    return margins, index.selected_search
