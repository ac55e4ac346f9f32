import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from noisecore.evaluation.held_out import HeldOutFit


def make_overlapping_classes(class_fractions, n_rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(class_fractions), n_rows, p=class_fractions)
    return rng.normal(size=(n_rows, 2)) + np.c_[y, y], y


@parametrize_with_checks(
    [nc.BalancedClassifier(nc.C45Classifier(), n_folds=2, random_state=0)],
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    # The pipeline has no sample_weight, and RidgeClassifier has no predict_proba.
    ["c45", nc.NeighborsClassifier(45), make_pipeline(LogisticRegression()), RidgeClassifier()],
    ids=lambda estimator: str(estimator)[:9],
)
def test_errors_on_new_rows_are_balanced(estimator):
    model = nc.BalancedClassifier(estimator, n_folds=4, random_state=0)
    model.fit(*make_overlapping_classes([0.85, 0.15], 3000, 0))
    X, y = make_overlapping_classes([0.5, 0.5], 3000, 1)
    rates = nc.error_rates(y, model.predict(X))
    assert abs(rates.type_i - rates.type_ii) < 0.05
    # The Bayes error of these classes is 0.24.
    assert max(rates) < 0.27
    np.testing.assert_allclose(model.cv_error_rates_, rates, atol=0.06)


def test_three_classes_are_balanced():
    X, y = make_overlapping_classes([0.7, 0.1, 0.2], 3000, 0)
    baseline = make_pipeline(LogisticRegression())
    balanced = nc.BalancedClassifier(baseline, n_folds=3, random_state=0)
    baseline_rates, balanced_rates = (
        1 - recall_score(y, model.fit(X, y).predict(X), average=None)
        for model in (baseline, balanced)
    )
    assert balanced_rates.max() < 0.45 and baseline_rates.max() > 0.8


def test_grid_search_minimizes_the_maximum_error_rate():
    grid = {"n_neighbors": [1, 41, 2]}
    model = nc.BalancedClassifier(nc.NeighborsClassifier(), grid, n_folds=3, random_state=0)
    assert model.fit(*make_overlapping_classes([0.85, 0.15], 600, 0)).best_params_ == {
        "n_neighbors": 41
    }
    with pytest.raises(ValueError, match="param_grid"):
        nc.BalancedClassifier("c45", grid).fit([[0], [1]], [0, 1])


def test_duplicates_do_not_leak_across_folds():
    X, y = make_overlapping_classes([0.5, 0.5], 200, 0)
    model = nc.BalancedClassifier(nc.NeighborsClassifier(), random_state=0)
    assert model.fit(np.tile(X, (3, 1)), np.tile(y, 3)).cv_error_rates_.min() > 0.2


def test_folds_are_independent_of_row_order():
    X, y = make_overlapping_classes([0.8, 0.2], 400, 0)

    def fit_predict(rows, **params):
        return nc.BalancedClassifier("ripper", **params).fit(X[rows], y[rows]).predict_proba(X)

    expected = fit_predict(slice(None), random_state=0)
    np.testing.assert_array_equal(fit_predict(slice(None, None, -1), random_state=0), expected)
    assert (fit_predict(slice(None), random_state=0, n_folds=2) != expected).any()


def test_an_estimator_gets_its_frame_and_its_declared_columns():
    frame = pd.DataFrame({"code": np.arange(90) % 3, "noise": np.arange(90.0) % 7})
    y = frame["code"] == 1
    encoder = make_column_transformer((OneHotEncoder(), ["code"]))
    model = nc.BalancedClassifier(make_pipeline(encoder, RidgeClassifier()), n_folds=2)
    assert model.fit(frame, y).score(frame, y) == 1
    model = nc.BalancedClassifier(nc.C45Classifier(categorical_features=["code"])).fit(frame, y)
    assert model.schema_.is_categorical.tolist() == [True, False]


@pytest.mark.parametrize("ratio", [0.01, 1, 3, 100])
def test_min_cost_threshold_equals_exhaustive_search(ratio):
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(2, 9, 200) / 10, rng.random(200)
    y = (rng.random(200) < scores).astype(np.int32)
    fit = HeldOutFit(None, np.c_[1 - scores, scores], y, weights)
    [best_threshold] = fit.find_min_cost_thresholds(1, [ratio])
    thresholds = [best_threshold, *np.arange(10) / 10]
    costs = [
        nc.necm(y, scores > threshold, ratio, sample_weight=weights) for threshold in thresholds
    ]
    assert costs[0] == min(costs[1:])
