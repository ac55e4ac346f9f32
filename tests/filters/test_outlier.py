import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from noisecore.outliers import METHODS
from noisecore.outliers.thresholds import TAIL_SCALES
from tests.shared_data import load_arff


@pytest.fixture(scope="module")
def data():
    return nc.datasets.make_defects(600, 5, faulty=0.4, duplicates=0, random_state=0)


@parametrize_with_checks([nc.OutlierFilter(), nc.OutlierFilter(["kdn", "td"])])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_removes_the_highest_scores(data):
    fitted = nc.OutlierFilter("knn", 0.03, options={"n_neighbors": 2}).fit(*data)
    scores = nc.outlier_scores(*data, "knn", n_neighbors=2)
    assert_array_equal(fitted.noise_scores_, scores)
    assert set(np.flatnonzero(fitted.noise_mask_)) == set(np.argsort(-scores)[:18])


def test_tie_rules(data):
    X, y = data
    fitted = nc.OutlierFilter("tdwp", 0.05, options={"min_leaf": 40}).fit(X, y)
    scores, removed = fitted.noise_scores_, fitted.noise_mask_
    threshold = scores[removed].min()
    assert removed.sum() == 30 < (scores >= threshold).sum()

    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    centroids = np.array([scaled[y == label].mean(axis=0) for label in (0, 1)])
    centroid_distances = np.linalg.norm(scaled - centroids[y], axis=1)
    tied = scores == threshold
    assert centroid_distances[tied & removed].min() > centroid_distances[tied & ~removed].max()

    assert_array_equal(fitted.set_params(ties="keep").noise_mask_, scores > threshold)
    fitted.set_params(ties="remove", max_class_fraction=1)
    assert_array_equal(fitted.noise_mask_, scores >= threshold)


@pytest.mark.parametrize("method", ["kdn", "td", "ds", ["dcp", "tdwp"]])
def test_tie_breaking_is_invariant_to_row_order(method):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(400, 3)), rng.integers(2, size=400)
    order = rng.permutation(400)
    original, shuffled = nc.OutlierFilter(method).fit(X, y), nc.OutlierFilter(method)
    shuffled.fit(X[order], y[order])
    for fraction in (0.05, 0.1, 0.2):
        removed = original.set_params(contamination=fraction).noise_mask_
        assert 0 < removed.sum() <= 400 * fraction
        assert_array_equal(shuffled.set_params(contamination=fraction).noise_mask_, removed[order])


def test_contamination_changes_without_a_refit(data):
    fitted = pickle.loads(pickle.dumps(nc.OutlierFilter("kdn").fit(*data)))
    for fraction in (0, 0.01, 0.2):
        refitted = nc.OutlierFilter("kdn", fraction).fit(*data)
        assert_array_equal(
            fitted.set_params(contamination=fraction).noise_mask_, refitted.noise_mask_
        )
        assert fitted.noise_mask_.sum() == 600 * fraction


def test_several_methods_are_aggregated(data):
    methods = ["lof", "kdn", "cl"]
    method_scores = np.array([nc.outlier_scores(*data, method) for method in methods])
    fitted = nc.OutlierFilter(methods).fit(*data)
    expected = (rankdata(rankdata(method_scores, axis=1).sum(axis=0), "min") - 1) / 599
    assert_allclose(fitted.noise_scores_, expected)
    assert_array_equal(fitted.explain(range(600))["kdn"], method_scores[1])

    copeland_scores = nc.OutlierFilter(methods, aggregation="copeland").fit(*data).noise_scores_
    ranks = nc.aggregate_ranks(scores=method_scores, method="copeland").ranks
    assert_array_equal(rankdata(-copeland_scores, "min"), ranks)


def test_explains_rf_oex_and_keeps_frames(data):
    X, y = pd.DataFrame(data[0], index=np.arange(600)[::-1]), pd.Series(data[1])
    fitted = nc.OutlierFilter("rf_oex", 0.05, random_state=0)
    kept, _, weights = fitted.fit_resample(X, y, np.arange(600.0))
    assert kept.equals(X[~fitted.noise_mask_])
    assert_array_equal(weights, fitted.sample_indices_)
    explanation = fitted.explain()
    assert_allclose(
        explanation[["class_distance", "confusion", "isolation"]].sum(axis=1), explanation.score
    )


def test_class_limit_protects_the_minority_class():
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) < 12
    X[y] *= 50
    assert nc.OutlierFilter("knn", 0.05).fit(X, y).noise_mask_[y].sum() == 6
    assert not nc.OutlierFilter("knn", 0.05, min_class_size=13).fit(X, y).noise_mask_[y].any()


def make_far_outliers(distribution="normal"):
    rng = np.random.default_rng(1)
    X = getattr(rng, distribution)(size=(1000, 4))
    X[:3] += 30 * np.abs(X).max() * np.array([[1], [1.5], [2]])
    return X, rng.integers(2, size=1000)


@pytest.mark.parametrize("distribution", ["normal", "lognormal"])
@pytest.mark.parametrize("method", [*TAIL_SCALES, ["lof", "kdn"]], ids=str)
def test_automatic_threshold_removes_only_far_outliers(method, distribution):
    X, y = make_far_outliers(distribution)
    row_filter = nc.OutlierFilter(method, random_state=0)
    assert np.flatnonzero(row_filter.fit(X, y).noise_mask_).tolist() == [0, 1, 2]
    assert not row_filter.fit(X[3:], y[3:]).noise_mask_.any()


@pytest.mark.parametrize("method", sorted(METHODS.keys() - TAIL_SCALES.keys()))
def test_automatic_threshold_of_label_scores_needs_separable_classes(method):
    y, X = np.arange(400) % 3 == 0, np.random.default_rng(0).normal(size=(400, 3))
    row_filter = nc.OutlierFilter(method, random_state=0)
    assert not row_filter.fit(X + 0.5 * y[:, None], y).noise_mask_.any()
    is_flipped = np.arange(400) < 20
    mask = row_filter.fit(X + 4 * y[:, None], y ^ is_flipped).noise_mask_
    assert not mask[~is_flipped].any()
    # A depth belongs to a leaf, and most flipped rows share theirs with half of the class.
    assert mask.sum() >= (0 if method in ("td", "tdwp") else 15)


def test_automatic_threshold_keeps_heavy_tailed_defect_data(shared):
    X, y = load_arff("defect/nasa-original/KC1.arff")
    for method in "lof", "knn", "cl", "kdn":
        assert nc.OutlierFilter(method).fit(X, y).noise_mask_.sum() <= 2


def test_automatic_threshold_finds_one_extreme_value_among_many_columns():
    X = np.random.default_rng(0).lognormal(size=(300, 20))
    X[0, 3], X[1, 5], X[2:9, 3] = 1e4, -1e4, np.nan
    row_filter, y = nc.OutlierFilter("knn"), np.arange(300) % 2
    assert np.flatnonzero(row_filter.fit(X, y).noise_mask_).tolist() == [0, 1]
    assert not row_filter.set_params(scaling="quantile").fit(X, y).noise_mask_.any()


def test_automatic_threshold_after_a_fit_with_a_fraction():
    fitted = nc.OutlierFilter("knn", 0.1).fit(*make_far_outliers())
    with pytest.raises(ValueError, match="refit after forget_features"):
        pickle.loads(pickle.dumps(fitted)).forget_features().set_params(contamination="auto")
    assert fitted.set_params(contamination="auto").noise_mask_.sum() == 3


def test_explanation_names_the_outlying_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((400, 3)), columns=["loc", "churn", "age"])
    X["statements"], X["team"] = 100 * X["loc"], np.where(X["loc"] > 0.5, "core", "ui")
    X.loc[0, "churn"] = 9
    X.loc[1, ["churn", "age"]] = -8, 7
    X.loc[2] = 0.05, 0.5, np.nan, 95, "ui"  # No value is extreme on its own.
    X.loc[3, "team"] = "apps"
    fitted = nc.OutlierFilter("knn", 0.01).fit(X, X["loc"] > 0.3)
    texts = fitted.explain(range(4))["outlying_columns"]
    names = [{part.split(" = ")[0] for part in text.split("; ")} for text in texts]
    assert names == [{"churn"}, {"churn", "age"}, {"loc", "statements"}, {"team"}]
    assert texts[0].startswith("churn = 9 (typical: 0.")
    assert texts[3] == "team = apps (typical: core)"
    assert "outlying_columns" not in fitted.forget_features().explain()


def test_explanation_of_a_label_score_compares_with_the_class():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 1] += 20 * y
    y[0] = 1
    (text,) = nc.OutlierFilter("kdn").fit(X, y).explain()["outlying_columns"]
    assert text.startswith("x1 = ") and ";" not in text


@pytest.mark.parametrize("method", ["lof", "knn", "isolation_forest"])
def test_label_free_methods_ignore_a_numeric_target(method):
    X, _ = make_far_outliers()
    expected = nc.outlier_scores(X, None, method, random_state=0)
    for y in X[:, 0], np.arange(1000) * 50:
        assert_array_equal(nc.outlier_scores(X, y, method, random_state=0), expected)
        fitted = nc.OutlierFilter(method, random_state=0)
        assert_array_equal(fitted.fit_resample(X, y)[1], y[3:])
        assert_array_equal(fitted.noise_scores_, expected)
    assert "label" not in fitted.explain()
    with pytest.raises(ValueError, match="continuous"):
        nc.OutlierFilter([method, "kdn"]).fit(X, X[:, 0])


@pytest.mark.parametrize("method", ["knn", "kdn", "cl"])
def test_quantile_scaling_equals_the_scores_of_ranks(data, method):
    X, y = data
    expected = nc.outlier_scores(rankdata(X, axis=0), y, method)
    assert_allclose(nc.outlier_scores(X, y, method, scaling="quantile"), expected, atol=1e-9)
    fitted = nc.OutlierFilter(method, scaling="quantile").fit(X**3, y)
    assert_allclose(fitted.noise_scores_, expected, atol=1e-9)


@pytest.mark.parametrize(
    "parameters",
    [
        {"method": []},
        {"method": ["lof", "lof"]},
        {"method": "best"},
        {"contamination": 5},
        {"contamination": "all"},
        {"scaling": "log"},
        {"ties": "first"},
        {"aggregation": "mean"},
        {"options": 3},
        {"options": {"depth": 3}},
    ],
)
def test_bad_parameters(data, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        nc.OutlierFilter(**parameters).fit(*data)
