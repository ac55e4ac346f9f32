"""A uniform interface to every public estimator and scoring function, for parametrized tests."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, RegressorMixin, clone, is_classifier

import noisecore as nc
from noisecore.base.selector import Selector
from noisecore.filters.base import RowFilter
from noisecore.outliers import METHODS

# Fewer iterations, which exercise the same code paths.
FAST_PARAMETERS = {
    "n_permutations": 8,
    "n_estimators": 12,
    "max_iter": 8,
    "n_folds": 3,
    "n_resamples": 4,
}


def _build_estimator(estimator_class):
    if estimator_class is nc.CleanedClassifier:
        return estimator_class(_build_estimator(nc.ClassificationFilter), nc.C45Classifier())
    if estimator_class is nc.BalancedClassifier:
        return clone_with_parameters(
            estimator_class(nc.C45Classifier()), random_state=0, **FAST_PARAMETERS
        )
    if estimator_class is nc.LabelNoiseFilter:
        # The automatic threshold flags nothing on small, overlapping tables.
        return estimator_class(threshold=0.4, n_estimators=12, random_state=0)
    if estimator_class is nc.OutlierFilter:
        return estimator_class(contamination=0.05, random_state=0)
    if estimator_class is nc.HybridRankSelector:
        return estimator_class(2, rankers=["information_gain", "fisher_score"], random_state=0)
    return clone_with_parameters(
        estimator_class(), random_state=0, n_features_to_select=2, **FAST_PARAMETERS
    )


def clone_with_parameters(estimator, **parameters):
    """Return a clone with those of ``parameters`` that the estimator accepts."""
    accepted = estimator.get_params(deep=False)
    return clone(estimator).set_params(**{k: v for k, v in parameters.items() if k in accepted})


_PUBLIC = [getattr(nc, name) for name in nc.__all__]
# The recommender is fitted on the results of a study, not on a table.
ESTIMATORS = [
    _build_estimator(estimator_class)
    for estimator_class in _PUBLIC
    if isinstance(estimator_class, type)
    and issubclass(estimator_class, BaseEstimator)
    and estimator_class is not nc.WorkflowRecommender
]
SELECTORS = [estimator for estimator in ESTIMATORS if isinstance(estimator, Selector)]
FILTERS = [estimator for estimator in ESTIMATORS if isinstance(estimator, RowFilter)]
CLASSIFIERS = [estimator for estimator in ESTIMATORS if is_classifier(estimator)]


def get_class_name(estimator):
    return type(estimator).__name__


def get_output(fitted, X):
    """Return the main numeric output of a fitted estimator."""
    if isinstance(fitted, Selector):
        return fitted.feature_importances_
    if isinstance(fitted, RowFilter):
        return np.c_[fitted.noise_scores_, fitted.noise_mask_]
    return (
        fitted.predict(X)
        if isinstance(fitted, ClusterMixin | RegressorMixin)
        else fitted.predict_proba(X)
    )


def _fit_and_get_output(estimator, X, y):
    return get_output(clone(estimator).fit(X, y), X)


# Each maps X and y to an array.
OUTPUT_FUNCTIONS = {
    **{
        get_class_name(estimator): partial(_fit_and_get_output, estimator)
        for estimator in ESTIMATORS
    },
    **{f.__name__: f for f in (nc.information_gain, nc.gain_ratio, nc.chi_square, nc.fisher_score)},
    **{method: partial(nc.outlier_scores, method=method, random_state=0) for method in METHODS},
}
