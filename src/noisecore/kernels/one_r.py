"""Holte's 1R classifier on encoded data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore._core import learners
from noisecore.kernels.training import TrainingSet, normalize_counts
from noisecore.table import Table


@dataclass(frozen=True, eq=False)
class OneRule:
    column: int
    breaks: NDArray[np.float64]
    """Lower bounds of a numeric column's buckets. A categorical column has one per category."""
    counts: NDArray[np.float64]
    """The training weight of each bucket, by class. The last bucket holds the missing values."""

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """Buckets x classes. An empty bucket gets the class distribution of all rows."""
        is_nonempty = self.counts.any(axis=1, keepdims=True)
        return normalize_counts(np.where(is_nonempty, self.counts, self.counts.sum(axis=0)))

    def apply(self, table: Table) -> NDArray[np.intp]:
        values = table.values[:, self.column]
        is_categorical = table.schema.is_categorical[self.column]
        buckets = values if is_categorical else self.breaks.searchsorted(values, side="right")
        return np.where(np.isnan(values), len(self.counts) - 1, buckets).astype(np.intp)

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        return self.probabilities.take(self.apply(table), axis=0)


@dataclass(frozen=True)
class OneR:
    min_bucket: float = 6

    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int = 0) -> OneRule:
        return OneRule(*learners.fit_one_r(data.sorted_columns, weights, self.min_bucket))
