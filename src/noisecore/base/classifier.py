"""The base of every classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from noisecore.base.estimator import TableEstimator
from noisecore.parallel import split_range
from noisecore.table import Labels, Table, encode_labels, encode_weights
from noisecore.typing import ColumnLike, TableLike, TargetLike

# The maximum rows x classes of probabilities that ``predict`` keeps in memory.
_MAX_PROBABILITIES_PER_BLOCK = 2**22


class Classifier(ClassifierMixin, TableEstimator):
    """A subclass implements ``_fit`` and ``_predict_proba``, both on encoded data.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    """

    classes_: NDArray[Any]

    def fit(self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None) -> Self:
        """Fit to ``X`` and ``y``. A ``sample_weight`` of k is equivalent to k copies of the row."""
        table = self._encode_for_fit(X)
        labels = encode_labels(y, table.n_rows, min_classes=1)
        self._fit(table, labels, encode_weights(sample_weight, table.n_rows))
        self.classes_ = labels.classes
        return self

    def predict_proba(self, X: TableLike) -> NDArray[np.float64]:
        """Return probabilities of shape (n_samples, n_classes), in the order of ``classes_``."""
        return self._predict_proba(self._encode_for_predict(X))

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Return the most probable class; a tie selects the first in ``classes_``."""
        table = self._encode_for_predict(X)
        blocks = split_range(table.n_rows, _MAX_PROBABILITIES_PER_BLOCK // len(self.classes_))
        block_tables = map(table.take_rows, blocks) if len(blocks) > 1 else [table]
        return self.classes_[
            np.hstack([self._predict_proba(block).argmax(axis=1) for block in block_tables])
        ]

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        raise NotImplementedError

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")
