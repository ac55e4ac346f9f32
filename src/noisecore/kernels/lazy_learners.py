"""The lazy learners: nearest neighbours and the locally weighted stump."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore._core import lazy_learners
from noisecore.kernels.table_index import TableIndex
from noisecore.kernels.training import TrainingSet, normalize_counts
from noisecore.table import Table


class _LazyModel:
    """Training rows of positive weight, indexed with IBk's distance. Unpickling rebuilds it."""

    def __init__(self, data: TrainingSet) -> None:
        self.data = data
        # Under IBk's rule an all-missing column adds 1 to every distance, flattening the weights.
        self.index = TableIndex(
            data.table,
            metric="euclidean",
            missing="farthest",
            incomplete_queries=True,
            importance=np.where(data.table.is_empty, 0.0, 1.0) if data.table.has_missing else None,
        )


class NeighborModel(_LazyModel):
    def __init__(self, data: TrainingSet, n_neighbors: int) -> None:
        super().__init__(data)
        self.n_neighbors = n_neighbors
        n_classes = data.labels.n_classes
        keys = self.index.point_of_row * np.int64(n_classes) + data.labels.codes
        keys, entry_of_row = np.unique(keys, return_inverse=True)
        points, labels = np.divmod(keys, n_classes)
        starts = np.append(0, np.bincount(points).cumsum())
        totals = np.bincount(entry_of_row, data.weights).astype(np.float64, copy=False)
        self._label_weights = lazy_learners.LabelWeights(
            self.index.core, starts, labels, totals, n_classes
        )
        # IBk's prior count is 1/n per class; the mean weight bounds it when weights are small.
        self._prior_count = min(1 / data.weights.sum(), data.weights.mean())

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        votes = self._label_weights.count_votes(
            self.n_neighbors, *self.index.get_column_blocks(table)
        )
        return normalize_counts(votes + self._prior_count)

    def __reduce__(self) -> tuple[object, ...]:
        return NeighborModel, (self.data, self.n_neighbors)


class StumpModel(_LazyModel):
    def __init__(self, data: TrainingSet) -> None:
        super().__init__(data)
        self._stumps = lazy_learners.Stumps(data.sorted_columns, data.weights, self.index.core)

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        return self._stumps.predict_proba(*self.index.get_column_blocks(table), table.values)

    def __reduce__(self) -> tuple[object, ...]:
        return StumpModel, (self.data,)


@dataclass(frozen=True)
class NearestNeighbors:
    n_neighbors: int = 1

    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int = 0) -> NeighborModel:
        rows = np.flatnonzero(weights > 0)
        return NeighborModel(_take_rows(data, rows, weights[rows]), self.n_neighbors)


@dataclass(frozen=True)
class WeightedStump:
    max_rows: int | None = None

    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int = 0) -> StumpModel:
        rows = np.flatnonzero(weights > 0)
        if self.max_rows is None or len(rows) <= self.max_rows:
            return StumpModel(_take_rows(data, rows, weights[rows]))
        return StumpModel(_take_rows(data, *_subsample_rows(data, weights, self.max_rows)))


def _take_rows(
    data: TrainingSet, rows: NDArray[np.intp], weights: NDArray[np.float64]
) -> TrainingSet:
    return TrainingSet(data.table.take_rows(rows), data.labels.take_rows(rows), weights)


def _subsample_rows(
    data: TrainingSet, weights: NDArray[np.float64], n_rows: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Sample about ``n_rows`` rows systematically by weight, preserving each class's weight."""
    order, total = data.canonical_order, weights.sum()
    codes = np.where(weights > 0, data.labels.codes, -1)[order]
    sampled_rows, sampled_weights = [], []
    for label in np.flatnonzero(np.bincount(data.labels.codes, weights)):
        class_rows = order[codes == label]
        cumulative_weights = np.cumsum(weights[class_rows])
        sample_count = max(1, int(n_rows * cumulative_weights[-1] / total + 1e-6))
        step = cumulative_weights[-1] / sample_count
        positions, draw_counts = np.unique(
            cumulative_weights.searchsorted((np.arange(sample_count) + 0.5) * step),
            return_counts=True,
        )
        sampled_rows.append(class_rows[positions])
        sampled_weights.append(draw_counts * step)
    return np.concatenate(sampled_rows), np.concatenate(sampled_weights)
