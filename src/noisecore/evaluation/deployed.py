"""The learners that teams deploy, as names for ``compare_filters``."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
lazy from sklearn.ensemble import HistGradientBoostingClassifier
lazy from sklearn.linear_model import LogisticRegression
lazy from threadpoolctl import ThreadpoolController

from noisecore.base import Classifier
from noisecore.learners.forest import ForestClassifier
from noisecore.outliers.dense import DenseEncoder
from noisecore.table import Labels, Table
from noisecore.typing import CategoricalFeatures, RandomStateLike

_MAX_CATEGORIES = 255


class _EncodedClassifier(Classifier):
    """A scikit-learn classifier on the encoded table, with categories and missing values."""

    def __init__(
        self,
        *,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state


class BoostingClassifier(_EncodedClassifier):
    """scikit-learn's histogram gradient boosting, on one thread so that its sums are repeatable."""

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        category_counts = table.schema.n_categories
        # Early stopping starts at 10,000 rows by default, so it would differ between treatments.
        self.model_ = HistGradientBoostingClassifier(
            categorical_features=(category_counts > 0) & (category_counts <= _MAX_CATEGORIES),
            early_stopping=False,
            random_state=self.random_state,
        )
        # scikit-learn 1.9 cannot bin a column whose values are all missing.
        values = np.where(table.is_empty, 0, table.values)
        with _get_openmp_controller().limit(limits=1):
            self.model_.fit(values, labels.codes, None if (weights == 1).all() else weights)

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        with _get_openmp_controller().limit(limits=1):
            return self.model_.predict_proba(table.values)


class LogisticClassifier(_EncodedClassifier):
    """Logistic regression on log-scaled, standardized numbers and one-hot categories."""

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        # Dividing by a typical magnitude makes the logarithm independent of a column's unit.
        magnitudes = (np.abs(column[np.abs(column) > 0]) for column in table.numeric.T)
        self.units_ = np.array([np.median(values) if len(values) else 1 for values in magnitudes])
        scaled = self._scale_logarithmically(table)
        self.encoder_ = DenseEncoder(scaled)
        design = self.encoder_.encode(scaled)
        deviations = design.std(axis=0)
        deviations[table.numeric.shape[1] :] = 1
        self.center_, self.scale_ = design.mean(axis=0), np.where(deviations > 0, deviations, 1)
        self.model_ = LogisticRegression(max_iter=1000)
        self.model_.fit((design - self.center_) / self.scale_, labels.codes, weights)

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        design = self.encoder_.encode(self._scale_logarithmically(table))
        return self.model_.predict_proba((design - self.center_) / self.scale_)

    def _scale_logarithmically(self, table: Table) -> Table:
        return Table(table.schema, np.arcsinh(table.numeric / self.units_), table.codes)


DEPLOYED_LEARNERS: dict[str, Callable[..., BaseEstimator]] = {
    "boosting": BoostingClassifier,
    "forest": ForestClassifier,
    "logistic": LogisticClassifier,
}


@cache
def _get_openmp_controller() -> Any:
    return ThreadpoolController().select(user_api="openmp")
