"""The behaviour that every filter inherits from ``RowFilter``."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from noisecore.filters.base import RowFilter
from noisecore.filters.class_limit import NoiseScores

FAST_OPTIONS = {"n_folds": 2, "random_state": 0}
FILTERS = [
    nc.MultiplePartitioningFilter(n_partitions=2, **FAST_OPTIONS),
    nc.IterativePartitioningFilter(n_partitions=2, max_iter=2, **FAST_OPTIONS),
    nc.EnsembleFilter(**FAST_OPTIONS),
    nc.ClassificationFilter(**FAST_OPTIONS),
]
parametrize_filters = pytest.mark.parametrize("filter", FILTERS, ids=lambda f: type(f).__name__)


class FirstColumnFilter(RowFilter):
    """The score is the first column, and every row with a positive score is a candidate."""

    categorical_features, n_jobs = "from_dtype", None

    def __init__(self, max_class_fraction=0.5, min_class_size=10):
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size

    def _score_samples(self, data):
        scores = data.table.values[:, 0]
        return NoiseScores(scores, scores > 0)


@pytest.fixture(scope="module")
def frame():
    X, y = nc.datasets.make_defects(300, 3, random_state=0)
    index = [f"m{i}" for i in range(300, 0, -1)]
    X = pd.DataFrame(X, index=index, columns=list("abc")).astype({"a": "int32"})
    X["language"] = pd.Categorical(["c", "ada", None] * 100)
    return X, pd.Series(np.where(y, "faulty", "clean"), index=index[::-1])


@parametrize_with_checks(FILTERS)
def test_estimator_checks(estimator, check):
    check(estimator)


@parametrize_filters
def test_frames_labels_and_weights_are_resampled_together(filter, frame):
    X, y = frame
    weights = pd.Series(np.linspace(1, 2, len(X)))
    filter = clone(filter)
    kept_X, kept_y, kept_weights = filter.fit_resample(X, y, weights)
    kept_mask = ~pickle.loads(pickle.dumps(filter)).noise_mask_
    assert 0 < kept_mask.sum() < len(X)
    pd.testing.assert_frame_equal(kept_X, X[kept_mask])
    pd.testing.assert_series_equal(kept_y, y[kept_mask])
    pd.testing.assert_series_equal(kept_weights, weights[kept_mask])
    np.testing.assert_array_equal(filter.sample_indices_, np.flatnonzero(kept_mask))


@parametrize_filters
def test_imbalanced_learns_pipeline_filters_only_the_training_rows(filter, frame):
    pipeline = make_pipeline(clone(filter), nc.C45Classifier()).fit(*frame)
    assert pipeline[-1].model_.sizes[0] == len(pipeline[0].sample_indices_) < 300
    assert len(pipeline.predict(frame[0])) == 300


@parametrize_filters
def test_scores_are_invariant_to_row_order_and_scale(filter):
    X, y = nc.datasets.make_defects(300, 4, duplicates=0, random_state=1)
    order = np.random.default_rng(0).permutation(300)
    expected = clone(filter).fit(X, y).noise_scores_
    actual = clone(filter).fit(X[order] * 2.0**900, y[order]).noise_scores_
    np.testing.assert_array_equal(actual, expected[order])


def test_class_limit_removes_highest_scores_and_breaks_ties_by_feature_values():
    X = np.c_[[0] * 20 + [1, 3, 2, 2, 2, 2, 1, 1, 3, 1], -np.arange(30)]
    y = np.repeat([0, 1], [20, 10])
    filter = FirstColumnFilter().fit(X, y)
    assert np.flatnonzero(filter.noise_mask_).tolist() == [21, 23, 24, 25, 28]
    assert np.flatnonzero(filter.spared_mask_).tolist() == [20, 22, 26, 27, 29]
    np.testing.assert_array_equal(filter.noise_scores_, X[:, 0])
    assert filter.set_params(max_class_fraction=1).noise_mask_.sum() == 10


def test_class_below_min_class_size_is_protected():
    X = np.r_[np.zeros(20), np.tile([1, 2, 3], 10)][:, None]
    X = np.c_[X, np.r_[np.arange(20), np.zeros(30)]]
    filter = FirstColumnFilter().fit(X, ["many"] * 20 + ["few"] * 30)
    assert filter.unjudged_classes_.tolist() == ["few"]
    assert not filter.noise_mask_.any()
    assert filter.set_params(min_class_size=3).noise_mask_.sum() == 15


def test_explain_lists_the_removed_rows_with_their_votes(frame):
    X, y = frame
    filter = nc.MultiplePartitioningFilter(
        {"tree": "c45", "rule": "one_r"}, level=8, **FAST_OPTIONS
    )
    table = filter.fit(X, y).explain()
    assert sorted(table["row"]) == np.flatnonzero(filter.noise_mask_).tolist()
    assert table["score"].is_monotonic_decreasing
    assert table["index"].tolist() == X.index[table["row"]].tolist()
    assert table["label"].tolist() == y.iloc[table["row"]].tolist()
    assert (table["suggested_label"] != table["label"]).all()
    np.testing.assert_array_equal(
        table[["votes_tree", "votes_rule"]], filter.votes_[table["row"]].sum(axis=1)
    )
    polars_table = filter.fit(pl.from_pandas(X), y.to_numpy()).explain([5, 2])
    assert isinstance(polars_table, pl.DataFrame)
    assert polars_table["row"].to_list() == polars_table["index"].to_list() == [5, 2]
    assert polars_table["label"].to_list() == y.iloc[[5, 2]].tolist()


@pytest.mark.parametrize("classes", [[1, 2], [False, True], [b"a", b"b"]])
def test_labels_keep_their_type(classes, frame):
    y = [classes[label == "faulty"] for label in frame[1]]
    filter = clone(FILTERS[3])
    _, kept = filter.fit_resample(frame[0].to_numpy()[:, :3].astype(float), y)
    assert kept == [y[row] for row in filter.sample_indices_]
    assert set(filter.explain()["suggested_label"]) == set(classes)


def test_invalid_input_raises(frame):
    X, y = frame
    with pytest.raises(ValueError, match="max_class_fraction"):
        FirstColumnFilter(max_class_fraction=2).fit(X, y)
    with pytest.raises(ValueError, match="min_class_size"):
        FirstColumnFilter(min_class_size=-1).fit(X, y)
    with pytest.raises(ValueError, match="only one class"):
        FirstColumnFilter().fit(X, np.zeros(300))
    with pytest.raises(ValueError, match="10 rows, but had 300 at fit time"):
        FirstColumnFilter().fit(X, y).resample(X[:10], y[:10])


def test_label_that_max_class_fraction_omits_keeps_the_default():
    filter = FirstColumnFilter({1: 0.1}).fit(np.arange(1, 61)[:, None], np.arange(60) % 3)
    assert filter.noise_mask_.reshape(-1, 3).sum(axis=0).tolist() == [10, 2, 10]
    filter.set_params(max_class_fraction={0: 0, 2: 1})
    assert filter.noise_mask_.reshape(-1, 3).sum(axis=0).tolist() == [0, 10, 20]
