"""Sample a bounded number of rows across all chunks of a table.

A seeded hash of a row's values determines its partition and its sampling priority. So duplicates
are in the same partition, and the sample depends on neither the row order nor the chunk boundaries.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.sizeof import sizeof
from numpy.typing import NDArray

from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.distributed.table import concatenate_training_sets
from noisecore.ensemble.canonical import CanonicalOrder, restore_columns
from noisecore.ensemble.duplicates import compute_duplicate_limit
from noisecore.ensemble.partitions import find_trainable_classes
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_integer
from noisecore.table import Labels, Table

_PARTITION_SIZE_KEY = "noisecore.partition-rows"
_VALUES_PER_PARTITION = 2**20
_MIN_PARTITION_SIZE, _MAX_PARTITION_SIZE = 1_000, 50_000
# A stratum is oversampled by this factor and offset, so that one pass usually fills its quota.
_OVERSAMPLING_FACTOR, _OVERSAMPLING_ROWS = 1.5, 50

type Counts = NDArray[np.intp]
type ChunkTaskFactory = Callable[[], list[Delayed]]
"""Returns new tasks that read each chunk as a ``TrainingSet``."""


def hash_rows(table: Table, seed: int) -> NDArray[np.uint64]:
    hashes = np.full(table.n_rows, seed, dtype=np.uint64)
    for column in table.numeric.T:
        # The hash must depend on neither the sign of zero nor the bit pattern of a NaN.
        hashes = pd.util.hash_array(
            hashes ^ np.where(column == column, column + 0.0, np.inf).view(np.uint64)
        )
    for codes in table.codes.T:
        hashes = pd.util.hash_array(hashes ^ codes.astype(np.uint64))
    return hashes


def assign_partitions(hashes: NDArray[np.uint64], n_partitions: int) -> NDArray[np.intp]:
    return (hashes % np.uint64(n_partitions)).astype(np.intp)


def compute_class_quota(class_counts: NDArray[np.intp], n_columns: int, n_partitions: int) -> int:
    """Return the maximum number of rows of one class in a partition."""
    default_size = int(
        np.clip(_VALUES_PER_PARTITION // n_columns, _MIN_PARTITION_SIZE, _MAX_PARTITION_SIZE)
    )
    configured_size = dask.config.get(_PARTITION_SIZE_KEY, default_size)
    capacity = check_integer(_PARTITION_SIZE_KEY, configured_size)
    return divide_capacity(capacity, class_counts / n_partitions)


def divide_capacity(capacity: float, class_sizes: NDArray[np.number]) -> int:
    """Return the quota per class. What small classes do not use goes equally to the others."""
    class_sizes = np.sort(class_sizes)
    for position, class_size in enumerate(class_sizes[:-1]):
        if class_size > (quota := capacity / (len(class_sizes) - position)):
            return max(1, int(quota))
        capacity -= class_size
    return max(1, int(capacity))


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Rows that are distinct in their values or their label. The weights count the duplicates."""

    data: TrainingSet
    hashes: NDArray[np.uint64]

    def take_rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> TrainingSample:
        return TrainingSample(self.data.take_rows(rows), self.hashes[rows])

    def compute_strata(self, n_partitions: int) -> NDArray[np.int64]:
        """Return each row's stratum: the flat index of its (class, partition) pair."""
        offsets = self.data.labels.codes * np.int64(n_partitions)
        return offsets + assign_partitions(self.hashes, n_partitions)

    def subsample_rows(
        self,
        n_partitions: int,
        quota: int | Counts,
        eligible: slice | NDArray[np.bool_] = slice(None),
    ) -> TrainingSample:
        """Merge the ``eligible`` duplicates, and keep the ``quota`` lowest hashes per stratum."""
        rows, strata = np.arange(self.data.n_rows)[eligible], self.compute_strata(n_partitions)
        if not len(rows):
            return self.take_rows(rows)
        order = rows[np.lexsort((self.hashes[rows], strata[rows]))]
        hashes, strata = self.hashes[order], strata[order]
        starts = np.flatnonzero(np.append(True, (np.diff(hashes) != 0) | (np.diff(strata) != 0)))
        duplicate_counts, strata = np.add.reduceat(self.data.weights[order], starts), strata[starts]
        quotas = np.broadcast_to(quota, self.data.labels.n_classes)[strata // n_partitions]
        is_kept = np.arange(len(strata)) - strata.searchsorted(strata) < quotas
        return self.take_rows(order[starts[is_kept]]).replace_weights(duplicate_counts[is_kept])

    def replace_weights(self, weights: NDArray[np.float64]) -> TrainingSample:
        return TrainingSample(replace(self.data, weights=weights), self.hashes)

    def estimate_sampling_rates(self) -> NDArray[np.float64]:
        """Return each class's highest hash, as a fraction of the range of hashes."""
        rates = np.zeros(self.data.labels.n_classes)
        np.maximum.at(rates, self.data.labels.codes, self.hashes / 2.0**64)
        return rates

    def __sizeof__(self) -> int:
        return int(sizeof(self.data)) + self.hashes.nbytes


def concatenate_samples(*samples: TrainingSample) -> TrainingSample:
    hashes = np.concatenate([sample.hashes for sample in samples])
    return TrainingSample(concatenate_training_sets([sample.data for sample in samples]), hashes)


def merge_samples(
    n_partitions: int, quota: int | Counts, *samples: TrainingSample
) -> TrainingSample:
    return concatenate_samples(*samples).subsample_rows(n_partitions, quota)


@dataclass(frozen=True, eq=False)
class SamplingPlan:
    """Keeps the ``quotas`` distinct rows with the lowest hashes, per class and partition.

    The sample, and every per-class array here, is in the canonical ``order``.
    """

    order: CanonicalOrder
    n_partitions: int
    quotas: Counts
    seed: int

    def draw_sample(
        self, make_chunks: ChunkTaskFactory, class_counts: Counts, runner: DaskRunner, stage: str
    ) -> tuple[Delayed, Counts]:
        """Return the persisted ``TrainingSample``, and its number of rows per class.

        Each chunk contributes only the hashes below its class's sampling rate, so little data is
        merged. If duplicates leave a class below its quota, its rate is raised for another pass.
        """
        target_counts = _OVERSAMPLING_FACTOR * self.quotas + _OVERSAMPLING_ROWS
        rates = target_counts * self.n_partitions / np.maximum(class_counts, 1)
        merge = partial(merge_samples, self.n_partitions, self.quotas)
        while True:
            samples = [make_task(partial(self._sample_chunk, rates), c) for c in make_chunks()]
            (sample,) = runner.persist([reduce_tree(merge, samples)], stage)
            (sizes,) = runner.compute([make_task(self._count_strata, sample)])
            min_sizes = sizes.min(axis=1)
            is_below_quota = (min_sizes < self.quotas) & (rates < 1)
            if not is_below_quota.any():
                return sample, sizes.sum(axis=1)
            rates = rates * np.where(is_below_quota, target_counts / np.maximum(min_sizes, 1), 1)

    def _sample_chunk(self, rates: NDArray[np.float64], chunk: TrainingSet) -> TrainingSample:
        data = self.order.apply(chunk)
        hashes = hash_rows(data.table, self.seed)
        is_eligible = hashes <= rates[data.labels.codes] * 2.0**64
        sample = TrainingSample(data, hashes)
        return sample.subsample_rows(self.n_partitions, self.quotas, is_eligible)

    def _count_strata(self, sample: TrainingSample) -> Counts:
        """Return the number of rows as classes x partitions."""
        strata = sample.compute_strata(self.n_partitions)
        counts = np.bincount(strata, minlength=len(self.quotas) * self.n_partitions)
        return counts.reshape(-1, self.n_partitions)


def gather_sample(
    make_chunks: ChunkTaskFactory,
    order: CanonicalOrder,
    class_counts: Counts,
    quotas: Counts,
    seed: int,
    runner: DaskRunner,
) -> tuple[TrainingSet, NDArray[np.float64]]:
    """Return up to ``quotas`` distinct rows per class, and each class's sampling rate.

    The columns and the class codes are the input's. The weights count each row's duplicates.
    """
    plan = SamplingPlan(order, 1, quotas[order.class_codes], seed)
    task, _ = plan.draw_sample(make_chunks, class_counts[order.class_codes], runner, "Sampling")
    (sample,) = runner.compute([task])
    data, canonical_codes = sample.data, np.argsort(order.class_codes)
    codes = order.class_codes.astype(np.int32)[data.labels.codes]
    labels = Labels(data.labels.classes[canonical_codes], codes)
    is_complete = np.bincount(codes, data.weights) == class_counts
    rates = np.where(is_complete, 1, sample.estimate_sampling_rates()[canonical_codes])
    return TrainingSet(restore_columns(data.table), labels, data.weights), rates


def reweight_sample(class_counts: NDArray[np.intp], sample: TrainingSample) -> TrainingSample:
    """Restore the class proportions of ``class_counts``, with a mean weight of 1.

    As in memory, a very large point is limited, and a class that is too small gets zero weight.
    """
    codes = sample.data.labels.codes
    if not len(codes):
        return sample
    # Duplicate counts are scaled too, or one row with many duplicates would dominate the weights.
    sampled_fractions = sample.estimate_sampling_rates()
    counts, points = sample.data.weights, np.unique(sample.hashes, return_inverse=True)[1]
    point_sizes = np.bincount(points, counts)
    limited_counts = (
        counts * np.minimum(compute_duplicate_limit(point_sizes) / point_sizes, 1)[points]
    )
    class_totals = class_counts - np.bincount(codes, counts - limited_counts, len(class_counts))
    class_totals *= find_trainable_classes(class_counts)
    weights = np.maximum(1, limited_counts * sampled_fractions[codes])
    weights *= class_totals[codes] / np.bincount(codes, weights)[codes]
    return sample.replace_weights(weights / weights.mean())
