"""The portfolio's linear classifier."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import ridge_regression

from noisecore.base import Classifier
from noisecore.outliers.dense import DenseEncoder
from noisecore.table import Labels, Table
from noisecore.typing import CategoricalFeatures

_RIDGE_PENALTY = 0.1


class LinearClassifier(Classifier):
    """Ridge regression on each class's indicator. Its probabilities are not calibrated."""

    def __init__(
        self, *, categorical_features: CategoricalFeatures = "from_dtype", n_jobs: int | None = None
    ):
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        self.coder_ = DenseEncoder(table if weights.all() else table.take_rows(weights > 0))
        indicators = np.eye(labels.n_classes)[labels.codes]
        self.coef_ = ridge_regression(
            self._build_design_matrix(table),
            indicators,
            _RIDGE_PENALTY,
            sample_weight=weights,
            solver="cholesky",
        ).reshape(labels.n_classes, -1)

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        return softmax(self._build_design_matrix(table) @ self.coef_.T, axis=1)

    def _build_design_matrix(self, table: Table) -> NDArray[np.float64]:
        return np.column_stack([self.coder_.encode(table), np.ones(table.n_rows)])
