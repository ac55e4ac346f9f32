"""Third-party objects inside a selector get an array of category codes, and the original labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline

import noisecore as nc

ROW_IDS = np.arange(60)
FRAME = pd.DataFrame(
    {
        "row_id": ROW_IDS,
        "color": np.array(["blue", "red", None])[ROW_IDS % 3],
        "size": np.where(ROW_IDS % 7, ROW_IDS / 2, np.nan),
    },
    index=ROW_IDS[::-1],
)
LABELS = np.array(["no", "yes"])[ROW_IDS % 2]
EXPECTED_X = np.column_stack([ROW_IDS, np.array([0, 1, np.nan])[ROW_IDS % 3], FRAME["size"]])


@pytest.fixture
def calls():
    """The ``(X, y)`` of every call to a spy, including those to its clones."""
    return []


@pytest.fixture
def spy_estimator(calls):
    class SpyEstimator(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            calls.append((X, y))
            self.classes_ = np.unique(y)
            self.feature_importances_ = -np.arange(X.shape[1])
            return self

        def score(self, X, y):
            calls.append((X, y))
            return 0.5

        def get_support(self):
            return self.feature_importances_ == 0

    return SpyEstimator()


@pytest.fixture
def spy_function(calls):
    def score_columns(X, y):
        calls.append((X, y))
        return -np.arange(X.shape[1])

    return score_columns


def assert_encoded_inputs(calls, expected_call_count):
    assert len(calls) == expected_call_count
    for X, y in calls:
        assert type(X) is type(y) is np.ndarray
        assert X.dtype == np.float64
        rows = X[:, 0].astype(int)
        # Boruta appends shadow columns, and the hybrid's wrapper passes only the top columns.
        assert_array_equal(X[:, :3], EXPECTED_X[rows, : X.shape[1]])
        assert_array_equal(y, LABELS[rows])


def test_boruta_estimator(spy_estimator, calls):
    nc.Boruta(spy_estimator, max_iter=2).fit(FRAME, LABELS)
    assert_encoded_inputs(calls, 2)


def test_bootstrap_rankers(spy_estimator, spy_function, calls):
    for ranker in spy_estimator, spy_function:
        nc.BootstrapSelector(ranker, n_resamples=2).fit(FRAME, LABELS)
    assert_encoded_inputs(calls, 4)


def test_stability_selector(spy_estimator, calls):
    nc.selection_stability(spy_estimator, FRAME, LABELS, n_resamples=2)
    assert_encoded_inputs(calls, 2)


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
def test_hybrid_rankers_estimator_and_scorer(spy_estimator, spy_function, calls, scoring):
    nc.HybridRankSelector(
        rankers=[spy_estimator, spy_function],
        estimator=spy_estimator,
        scoring=scoring,
        cv=2,
        subset_sizes=[2, 3],
    ).fit(FRAME, LABELS)
    # Per fold: 2 rankers, and a fit and a score for 2 sizes. Then 2 rankers on all rows.
    assert_encoded_inputs(calls, 2 * (2 + 2 * 2) + 2)


def test_ranker_gets_an_array_when_a_filter_passes_a_frame_to_the_pipeline(spy_function, calls):
    selector = nc.HybridRankSelector(1, rankers=[spy_function])
    pipeline = make_pipeline(selector, nc.NaiveBayesClassifier())
    nc.MultiplePartitioningFilter([pipeline], n_partitions=2, random_state=0).fit(FRAME, LABELS)
    # Per partition: one fit, and 10 cross-validation fits.
    assert_encoded_inputs(calls, 2 * (1 + 10))
