"""The training data and the protocols common to the learner kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from noisecore._core import learners
from noisecore.parallel.arrays import map_local_blocks, merge_bucket_ranks, split_by_value
from noisecore.table import Labels, Table

# Enough to keep sums within the learners' tie tolerances, and few enough to drop rounding errors.
_WEIGHT_BITS = 40


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled, weighted rows, with cached derived arrays."""

    table: Table
    labels: Labels
    weights: NDArray[np.float64]

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @cached_property
    def duplicate_ids(self) -> NDArray[np.int32]:
        """Equal for duplicate rows, regardless of their labels.

        Ids count from 0 in the rows' sorted order, so neither shuffling the rows nor rescaling a
        column changes a row's id.
        """
        return learners.find_duplicate_ids(self.table.values)

    @cached_property
    def canonical_order(self) -> NDArray[np.intp]:
        """Row indices by duplicate id, then by label, which is independent of the input order."""
        return np.argsort(
            self.duplicate_ids * np.int64(self.labels.n_classes) + self.labels.codes, stable=True
        )

    def sort_rows(self, n_jobs: int | None) -> None:
        """Compute ``duplicate_ids`` and ``canonical_order`` on threads, to the same values."""
        values, codes, class_count = self.table.values, self.labels.codes, self.labels.n_classes
        if len(buckets := split_by_value(values[:, 0], n_jobs)) < 2:
            return

        def sort_bucket(rows: NDArray[np.intp]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
            ids = learners.find_duplicate_ids(values.take(rows, axis=0))
            return ids, rows[np.argsort(ids * np.int64(class_count) + codes[rows], stable=True)]

        bucket_ids, orders = zip(*map_local_blocks(sort_bucket, buckets, n_jobs), strict=True)
        duplicate_ids = merge_bucket_ranks(buckets, bucket_ids, n_jobs)
        self.__dict__.update(duplicate_ids=duplicate_ids, canonical_order=np.concatenate(orders))

    @cached_property
    def sorted_columns(self) -> learners.SortedColumns:
        table, labels = self.table, self.labels
        return learners.SortedColumns(
            table.values, table.schema.n_categories, labels.codes, labels.n_classes
        )

    def take_rows(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> TrainingSet:
        return TrainingSet(
            self.table.take_rows(rows), self.labels.take_rows(rows), self.weights[rows]
        )

    def __reduce__(self) -> tuple[type[TrainingSet], tuple[Table, Labels, NDArray[np.float64]]]:
        return TrainingSet, (self.table, self.labels, self.weights)


class Model(Protocol):
    def predict_proba(self, table: Table) -> NDArray[np.float64]: ...


class Learner(Protocol):
    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int) -> Model:
        """Fit with ``weights`` instead of ``data.weights``. Rows of weight zero are ignored."""


def normalize_weights(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale the nonzero weights to a mean of 1, without the rounding error of their scale."""
    if weights.min() == weights.max():
        return np.ones(len(weights))
    relative_weights = weights / weights.max()
    # Sorted, so that the row order does not change the sum.
    mean_weight = np.sort(relative_weights).sum() / np.count_nonzero(relative_weights)
    mantissas, exponents = np.frexp(relative_weights / mean_weight)
    return np.ldexp(np.rint(mantissas * 2.0**_WEIGHT_BITS), exponents - _WEIGHT_BITS)


def rescale_small_weights(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Normalise weights that cannot be row counts, because their nonzero mean is below 1."""
    with np.errstate(over="ignore"):
        return normalize_weights(weights) if weights.sum() < np.count_nonzero(weights) else weights


def normalize_counts(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    return counts / counts.sum(axis=1, keepdims=True)
