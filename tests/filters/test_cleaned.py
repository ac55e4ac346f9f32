import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc

FILTER = nc.ClassificationFilter(n_folds=3, random_state=0)


@pytest.fixture(scope="module")
def defects():
    return nc.datasets.make_defects(600, 4, random_state=0)


@parametrize_with_checks([nc.CleanedClassifier(FILTER, nc.C45Classifier())])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_cross_validation_cleans_the_training_folds_only(defects):
    pipeline = make_pipeline(StandardScaler(), nc.CleanedClassifier(FILTER, nc.C45Classifier()))
    for fitted in cross_validate(pipeline, *defects, cv=KFold(3), return_estimator=True)[
        "estimator"
    ]:
        cleaned = fitted[-1]
        assert len(cleaned.filter_.noise_mask_) == 400
        assert cleaned.estimator_.model_.sizes[0] == len(cleaned.filter_.sample_indices_) < 400
    assert not hasattr(FILTER, "noise_mask_")


def test_estimator_receives_weights_of_kept_rows(defects):
    X, y = defects
    weights = np.linspace(0.5, 2, len(y))
    model = nc.CleanedClassifier(FILTER, RidgeClassifier()).fit(X, y, weights)
    kept = model.filter_.sample_indices_
    expected = RidgeClassifier().fit(X[kept], y[kept], weights[kept])
    np.testing.assert_array_equal(model.decision_function(X), expected.decision_function(X))
    assert not hasattr(model, "predict_proba")


def test_invalid_filter_or_estimator_raises(defects):
    with pytest.raises(ValueError, match="fit_resample"):
        nc.CleanedClassifier(RidgeClassifier(), FILTER).fit(*defects)
    with pytest.raises(ValueError, match="KNeighborsClassifier does not support it"):
        nc.CleanedClassifier(FILTER, KNeighborsClassifier()).fit(*defects, np.ones(600))


def test_pickled_model_contains_no_training_features():
    X, y = nc.datasets.make_defects(300, 4, random_state=0)
    X[7, 2] = sentinel = np.float64(12.3456789)
    model = nc.CleanedClassifier(FILTER, nc.NaiveBayesClassifier()).fit(X, y)
    assert sentinel.tobytes() not in pickle.dumps(model)
    assert "rule" not in model.filter_.explain().columns
    assert sentinel.tobytes() in pickle.dumps(clone(FILTER).fit(X, y))
