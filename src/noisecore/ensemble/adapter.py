"""The one adapter between encoded tables and third-party estimators.

A noisecore estimator takes the encoded table itself. Any other gets the original labels, and the
user's frame if the table has one attached, else an array with categories as their codes.
``boosters`` has the exceptions.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import softmax
lazy from sklearn import config_context, get_config
lazy from sklearn.base import clone

from noisecore.ensemble.boosters import (
    declare_categories,
    get_booster_library,
    requires_class_codes,
    requires_encoding,
    set_booster_defaults,
)
from noisecore.ensemble.weights import accepts_weights, fit_weighted, list_estimators
from noisecore.kernels.training import TrainingSet
from noisecore.table import Labels, NumericTarget, Table, take_rows


@dataclass(frozen=True, eq=False)
class FrameTable(Table):
    """A table with its source frame, for estimators that select columns by name or dtype."""

    frame: Any
    positions: NDArray[np.intp]

    def take_rows(self, rows: Any) -> FrameTable:
        subset = super().take_rows(rows)
        return FrameTable(
            self.schema, subset.numeric, subset.codes, self.frame, self.positions[rows]
        )


def attach_frame(table: Table, X: Any) -> Table:
    """Return ``table`` with ``X`` attached, if ``X`` is a frame."""
    if X is table or table.schema.column_names is None:
        return table
    return FrameTable(table.schema, table.numeric, table.codes, X, np.arange(table.n_rows))


def is_native_estimator(estimator: Any) -> bool:
    """Return whether ``estimator`` takes encoded tables, as noisecore's estimators do."""
    return hasattr(estimator, "_encode_for_fit")


def convert_input(estimator: Any, table: Table, y: Any = None) -> tuple[Any, Any]:
    """Return ``X`` and ``y`` in the form that ``estimator`` takes."""
    if is_native_estimator(estimator):
        return table, y
    if isinstance(y, NumericTarget):
        y = y.values
    elif isinstance(y, Labels):
        y = y.codes if requires_class_codes(estimator) else y.classes[y.codes]
    if isinstance(table, FrameTable) and not _is_encoded_booster(estimator, table):
        return take_rows(table.frame, table.positions), y
    return table.values, y


def _is_encoded_booster(estimator: Any, table: Table) -> bool:
    """Whether a booster gets category codes. Those of the schema are the same in every fold."""
    if not get_booster_library(estimator):
        return False
    if not isinstance(table, FrameTable) or table.schema.is_categorical.any():
        return True
    return requires_encoding(estimator, table.frame)


def clone_with_seed(estimator: Any, seed: int, n_jobs: int | None = None) -> Any:
    """Clone ``estimator``, and set each unset ``random_state`` and each unset native ``n_jobs``."""
    copy = clone(estimator)
    parameters = copy.get_params()
    for name, value in parameters.items():
        path, _, parameter = name.rpartition("__")
        if value is None and parameter == "random_state":
            copy.set_params(**{name: seed % 2**32})
        elif (
            value is None
            and parameter == "n_jobs"
            and is_native_estimator(parameters.get(path, copy))
        ):
            copy.set_params(**{name: n_jobs})
        elif parameter == "decision_function_shape":
            # "ovo" gives a column for each pair of classes; the fitted model is the same.
            copy.set_params(**{name: "ovr"})
    for nested in list_estimators(copy):
        set_booster_defaults(nested, n_jobs)
    return copy


def get_importances(estimator: Any) -> NDArray[np.float64] | None:
    """Return the feature importances of a fitted estimator, or of a pipeline's last step."""
    if hasattr(estimator, "steps"):
        return get_importances(estimator[-1])
    for name in "feature_importances_", "scores_":
        if hasattr(estimator, name):
            return np.asarray(getattr(estimator, name), dtype=float)
    if hasattr(estimator, "coef_"):
        return np.abs(np.atleast_2d(estimator.coef_)).sum(axis=0)
    return None


def apply_sampler(sampler: Any, data: TrainingSet) -> NDArray[np.intp]:
    """Fit a third-party sampler, such as one of imbalanced-learn, and return its kept indices."""
    sampler.fit_resample(*convert_input(sampler, data.table, data.labels))
    if not hasattr(sampler, "sample_indices_"):
        raise ValueError(f"{type(sampler).__name__} is no row filter: it has no sample_indices_")
    return np.sort(sampler.sample_indices_)


@dataclass(frozen=True)
class SklearnModel:
    """A fitted scikit-learn classifier as a ``kernels.training.Model``."""

    estimator: Any
    """``None`` if the training rows had one class, which many classifiers reject."""
    classes: list[Any]
    """For each class code, the label that the estimator was given."""
    trained_codes: NDArray[np.int32]
    configuration: dict[str, Any]

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        probabilities = np.zeros((table.n_rows, len(self.classes)))
        if self.estimator is None:
            probabilities[:, self.trained_codes] = 1
        else:
            codes = [self.classes.index(label) for label in self.estimator.classes_]
            X, _ = convert_input(self.estimator, table)
            with config_context(**self.configuration):
                probabilities[:, codes] = self._predict_scores(X)
        return probabilities

    def _predict_scores(self, X: Any) -> NDArray[np.float64]:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        if hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(X)
            return softmax(np.outer(margins, [0, 1]) if margins.ndim == 1 else margins, axis=1)
        return self.estimator.predict(X)[:, None] == self.estimator.classes_


@dataclass(frozen=True)
class SklearnLearner:
    """A scikit-learn classifier as a ``kernels.training.Learner``."""

    estimator: Any
    configuration: dict[str, Any] = field(default_factory=lambda: get_config())
    """``sklearn.get_config()`` of the thread that resolved the learner."""

    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int) -> SklearnModel:
        rows = np.flatnonzero(weights)
        classes, codes = data.labels.classes, data.labels.codes[rows]
        trained_codes, estimator = np.unique(codes), None
        if len(trained_codes) > 1:
            # A booster's result may depend on its thread count.
            estimator = clone_with_seed(self.estimator, seed, n_jobs=1)
            if requires_class_codes(estimator):
                classes = np.full(len(classes), -1)
                classes[trained_codes] = np.arange(len(trained_codes))
            is_weighted = (weights[rows] != 1).any() and accepts_weights(estimator)
            with config_context(**self.configuration):
                fit_weighted(
                    estimator,
                    *convert_input(estimator, data.table.take_rows(rows), classes[codes]),
                    weights[rows] if is_weighted else None,
                    **declare_categories(estimator, data.table.schema),
                )
        return SklearnModel(estimator, classes.tolist(), trained_codes, self.configuration)
