"""Each outlier score against its reference implementation."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale

import noisecore as nc
from noisecore.kernels import proximity
from noisecore.outliers.scores import draw_seed
from tests.ensemble.canonical_input import to_canonical_order
from tests.reference import outliers as oracle
from tests.reference.distances import compute_knn_weights
from tests.tables import SEARCHES, make_edge_case_table


@pytest.fixture(params=list(SEARCHES))
def table(request):
    X, y, categorical = make_edge_case_table(request.param)
    # For a class with no observed value, the engine and the oracle use different fallback rows.
    X[y > 1] = np.nan_to_num(X[y > 1])
    return to_canonical_order(X, y, categorical)


def compute_scores(table, method, **options):
    X, y, categorical = table
    return nc.outlier_scores(X, y, method, categorical_features=categorical, **options)


@pytest.mark.parametrize("k", [1, 20, 500])
def test_lof(table, k):
    X, _, categorical = table
    assert_allclose(
        compute_scores(table, "lof", n_neighbors=k),
        oracle.compute_lof(X, categorical, k),
        rtol=1e-9,
    )


@pytest.mark.parametrize("scale", [True, False])
def test_lof_equals_scikit_learns_without_ties(scale):
    X = np.random.default_rng(0).lognormal(size=(1500, 6)) * [1, 10, 100, 1, 1, 1]
    sklearn_model = LocalOutlierFactor().fit(minmax_scale(X) if scale else X)
    assert_allclose(
        nc.outlier_scores(X, scale=scale), -sklearn_model.negative_outlier_factor_, rtol=1e-7
    )


def test_lof_when_ties_exceed_the_neighbor_cache():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(300), rng.integers(3, size=300), rng.random(300) < 0.02]) * 1.0
    actual = nc.outlier_scores(X, n_neighbors=4, categorical_features="all")
    assert_allclose(actual, oracle.compute_lof(X, np.ones(3, dtype=bool), 4))


@pytest.mark.parametrize("k", [1, 5, 10])
def test_knn_and_kdn(table, k):
    X, y, categorical = table
    distances = oracle.compute_all_distances(X, categorical)
    assert_allclose(
        compute_scores(table, "knn", n_neighbors=k),
        oracle.compute_knn_distance(distances, k),
        atol=1e-11,
    )
    assert_allclose(
        compute_scores(table, "kdn", n_neighbors=k), oracle.compute_kdn(distances, y, k), atol=1e-11
    )


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_codb(table):
    agreement, class_distance_sums, neighbor_distance_sums = oracle.compute_codb_terms(*table, 7)
    expected = 1 / (7 * agreement + 100 / class_distance_sums + 0.1 * neighbor_distance_sums)
    assert_allclose(compute_scores(table, "codb"), expected, rtol=1e-9)
    expected = 1 / (7 * agreement + 3 / class_distance_sums + 2 * neighbor_distance_sums)
    assert_allclose(compute_scores(table, "codb", alpha=3, beta=2), expected, rtol=1e-9)
    expected = minmax_scale(class_distance_sums) - minmax_scale(neighbor_distance_sums) - agreement
    assert_allclose(compute_scores(table, "codb", normalize=True), expected, atol=1e-9)


def test_codb_estimates_the_distance_to_a_large_class():
    X, y = nc.datasets.make_defects(6000, 8, random_state=0)
    estimate, exact = (nc.outlier_scores(X, y, "codb", max_rows=n) for n in (2000, None))
    assert 0 < np.abs(estimate / exact - 1).max() < 0.03


@pytest.mark.parametrize("bandwidth", [None, 0.2])
def test_cl_and_cld(table, bandwidth):
    X, y, categorical = table
    log_likelihoods = oracle.compute_log_likelihoods(X, y, categorical, bandwidth)
    label_mask = y[:, None] == np.arange(4)
    runner_up_values = np.where(label_mask, -np.inf, log_likelihoods).max(axis=1)
    assert_allclose(
        compute_scores(table, "cl", bandwidth=bandwidth), -log_likelihoods[label_mask], atol=1e-4
    )
    assert_allclose(
        compute_scores(table, "cld", bandwidth=bandwidth),
        runner_up_values - log_likelihoods[label_mask],
        atol=1e-4,
    )


def test_cl_on_a_grid_approximates_the_exact_sums():
    rng = np.random.default_rng(0)
    X, y = rng.lognormal(size=(4200, 1)), rng.integers(2, size=4200)
    exact = -oracle.compute_log_likelihoods(X, y, [False])[np.arange(4200), y]
    assert_allclose(nc.outlier_scores(X, y, "cl"), exact, atol=0.02)


@pytest.mark.parametrize("options", [{}, {"min_leaf": 5}])
def test_tree_scores(table, options):
    X, y, categorical = table

    def fit_leaves_and_depths(**settings):
        tree = nc.C45Classifier(categorical_features=categorical, **settings | options).fit(X, y)
        leaves, depths = tree.apply(X), np.zeros(len(X))
        for row, node in enumerate(leaves):
            while node:
                node, depths[row] = tree.model_.parents[node], depths[row] + 1
        return leaves[:, None] == leaves, depths

    other_row_counts = fit_leaves_and_depths(growth="full", min_leaf=1)[0].sum(axis=1) - 1
    assert_allclose(
        compute_scores(table, "ds", **options), -other_row_counts / other_row_counts.max()
    )
    assert_array_equal(
        compute_scores(table, "td", **options), fit_leaves_and_depths(growth="unpruned")[1]
    )
    same_leaf, depths = fit_leaves_and_depths()
    assert_array_equal(compute_scores(table, "tdwp", **options), depths)
    same_label_counts = (same_leaf & (y[:, None] == y)).sum(axis=1)
    assert_allclose(
        compute_scores(table, "dcp", **options), -same_label_counts / same_leaf.sum(axis=1)
    )


def test_isolation_forest_is_scikit_learns():
    X, _, categorical = to_canonical_order(make_edge_case_table("counts")[0], np.zeros(150), [0])
    X = X[np.lexsort(X.T[::-1])]
    dense = np.hstack([minmax_scale(X[:, :-1]), X[:, -1:] == np.unique(X[:, -1])])
    sklearn_model = IsolationForest(n_estimators=15, max_samples=64, random_state=draw_seed(0)).fit(
        dense
    )
    options = {"n_estimators": 15, "max_samples": 64, "random_state": 0}
    actual = nc.outlier_scores(
        X, None, "isolation_forest", categorical_features=categorical, **options
    )
    assert_allclose(actual, -sklearn_model.score_samples(dense))


def test_rf_oex(table, instruction_set):
    X, y, categorical = table
    options = {"n_estimators": 40, "categorical_features": categorical}
    leaves = nc.ForestClassifier(random_state=draw_seed(0), **options).fit(X, y).apply(X)
    factors = nc.rf_oex_factors(X, y, random_state=0, **options)
    assert_allclose(factors, oracle.compute_rf_oex(leaves, y), atol=1e-9)
    assert_array_equal(nc.outlier_scores(X, y, "rf_oex", random_state=0, **options), sum(factors))


def test_rf_oex_by_predicted_class():
    X, y, _ = to_canonical_order(*make_edge_case_table("smooth"))
    trees = [nc.ForestClassifier(1, random_state=draw_seed(0) + i).fit(X, y) for i in range(9)]
    predicted = np.column_stack([tree.predict(X) for tree in trees])
    factors = nc.rf_oex_factors(X, y, n_estimators=9, proximity="prediction", random_state=0)
    assert_allclose(factors, oracle.compute_rf_oex(predicted, y), atol=1e-9)


@given(st.integers(1, 200), st.integers(1, 35), st.integers(1, 400), st.integers(1, 4))
def test_proximity_sums(n_rows, n_trees, n_leaves, n_classes):
    rng = np.random.default_rng([n_rows, n_trees])
    leaves = rng.integers(n_leaves, size=(n_rows, n_trees), dtype=np.int32)
    leaves[: n_rows // 3] = leaves[0]
    y = 2 * rng.integers(n_classes, size=n_rows, dtype=np.int32)
    proximities, same_class = (leaves[:, None] == leaves).mean(axis=2), y[:, None] == y
    closest_weights = np.array(
        [compute_knn_weights(-proximities[i], same_class[i].sum()) for i in range(n_rows)]
    )
    expected = np.sum(
        [proximities * same_class, proximities * closest_weights, closest_weights * ~same_class],
        axis=2,
    )
    for dtype in (np.int32, np.uint16):
        assert_allclose(proximity.sum_proximities(leaves.astype(dtype), y), expected, atol=1e-9)


def test_proximity_blocks_are_picklable():
    leaves = proximity._ProximityIndex(np.eye(5, dtype=np.int32), np.zeros(5, dtype=np.int32))
    copy = pickle.loads(pickle.dumps(leaves))
    assert_array_equal(copy.core.compute_sums(0, 5), leaves.core.compute_sums(0, 5))
