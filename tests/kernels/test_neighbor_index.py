import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from noisecore.kernels import NeighborIndex, NeighborsTransformer

rng = np.random.default_rng(0)
X, QUERIES = rng.normal(size=(300, 33)) + 0.5, rng.normal(size=(20, 33))
METRICS_AND_SEARCHES = [
    *[(metric, "tree") for metric in ("euclidean", "manhattan", "cosine")],
    *[(metric, "shorts") for metric in ("euclidean", "manhattan", "cosine")],
    ("cosine", "tiles"),
    ("manhattan", "bytes"),
]


@pytest.mark.parametrize(("metric", "search"), METRICS_AND_SEARCHES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_queries_match_brute_force(metric, search, dtype, is_weighted):
    rows, queries = X.astype(dtype), QUERIES.astype(dtype)
    weights = np.linspace(0, 7, X.shape[1]) if is_weighted else None
    index = NeighborIndex(
        rows, metric=metric, search=search, scale=is_weighted, feature_weights=weights
    )
    factors = weights / np.ptp(rows.astype(float), axis=0) if is_weighted else np.ones(1)
    for query_rows in (queries, None):
        expected = cdist(
            (rows if query_rows is None else queries) * factors,
            rows * factors,
            metric.replace("manhattan", "cityblock"),
        )
        if query_rows is None:
            np.fill_diagonal(expected, np.inf)
        order = np.argsort(expected)
        distances, indices = index.query(query_rows, 4)
        assert_array_equal(indices, order[:, :4])
        assert_allclose(distances, np.sort(expected)[:, :4], rtol=1e-12)

        radius = np.quantile(expected, 0.02, method="lower")
        distances, indices = index.query_radius(query_rows, radius)
        is_near = np.sort(expected) <= radius
        assert list(map(len, indices)) == is_near.sum(axis=1).tolist()
        assert_array_equal(np.concatenate(indices), order[is_near])
        assert_allclose(np.concatenate(distances), np.sort(expected)[is_near], rtol=1e-12)


@pytest.mark.parametrize("search", ["tree", "tiles", "bits"])
def test_radius_includes_its_boundary_and_duplicates_by_class(search):
    rows = [["a", "a"], ["a", "b"], ["a", "a"], ["b", "b"], ["a", "a"]]
    index = NeighborIndex(rows, ["p", "p", "p", "q", "q"], search=search)
    assert index.classes.tolist() == ["p", "q"]

    def get_rows(queries, radius):
        return [part.tolist() for part in index.query_radius(queries, radius).indices[0]]

    assert get_rows(None, 0) == [[2], [4]]
    assert get_rows(None, 1) == [[2, 1], [4]]
    assert get_rows([["a", "a"]], 1e300) == [[0, 2, 1], [4, 3]]


def test_one_index_serves_complete_and_incomplete_queries_from_many_threads():
    incomplete = np.where(QUERIES > 1, np.nan, QUERIES)
    index = NeighborIndex(X, metric="manhattan", search="bytes")
    batches = [QUERIES, incomplete, None] * 4
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(index.query, batches))
    restored = pickle.loads(pickle.dumps(index))
    for batch, result in zip(batches, results, strict=True):
        assert_array_equal(result, restored.query(batch))

    mean_differences = np.abs(X[:, None] - X).mean(axis=1)
    differences = np.abs(incomplete[:, None] - X)
    expected = np.where(np.isnan(differences), mean_differences, differences).sum(axis=2)
    assert_allclose(results[1].distances, np.sort(expected)[:, :5])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_float32_rows_are_not_copied(metric):
    rows = np.random.default_rng(0).normal(size=(2000, 300)).astype(np.float32)
    tracemalloc.start()
    try:
        NeighborIndex(rows, metric=metric)
        assert tracemalloc.get_traced_memory()[1] < rows.nbytes / 4
    finally:
        tracemalloc.stop()


def test_cosine_distance_ignores_the_magnitude_of_rows():
    factors = np.geomspace(1e-300, 1e300, len(X))[:, None]
    actual = NeighborIndex(X * factors, metric="cosine").query(QUERIES * 1e200)
    assert_allclose(actual, NeighborIndex(X, metric="cosine").query(QUERIES))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NeighborIndex([[1, 2], [0, 0]], metric="cosine"), "row 1 of X is all zero"),
        (lambda: NeighborIndex([[1, "a"]], metric="cosine"), "'x1' is categorical"),
        (
            lambda: NeighborIndex([[1, 2]], metric="cosine").query([[1, np.nan]]),
            "row 0 of queries has a missing value",
        ),
        (lambda: NeighborIndex(np.float32([[1, np.inf]])), "column 1 of X contains infinity"),
        (lambda: NeighborIndex(X).query(QUERIES * np.inf), "infinity"),
        (lambda: NeighborIndex(X).query(QUERIES[:, :3]), "queries has 3 columns"),
        (lambda: NeighborIndex(X).query(QUERIES[0]), "Reshape"),
        (lambda: NeighborIndex(X).query(QUERIES, 0), "n_neighbors"),
        (lambda: NeighborIndex(X).query(QUERIES, n_jobs=0), "n_jobs"),
        (lambda: NeighborIndex(X).query_radius(QUERIES, -1), "radius"),
        (lambda: NeighborIndex(X, feature_weights=[1]), "feature_weights"),
        (
            lambda: NeighborIndex(pd.DataFrame({"a": [1], "b": [2]})).query(
                pd.DataFrame({"b": [2], "a": [1]})
            ),
            "in the order of X",
        ),
        (lambda: NeighborsTransformer(3).fit_transform(X[:3]), "n_neighbors=3 needs more"),
    ],
)
def test_invalid_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def assert_graphs_equal(actual, expected):
    assert type(actual) is type(expected)
    assert_array_equal(actual.indptr, expected.indptr)
    assert_array_equal(actual.indices, expected.indices)
    assert_allclose(actual.data, expected.data)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("k", [1, 4])
def test_graph_equals_scikit_learn(mode, k):
    transformer = NeighborsTransformer(k, mode=mode)
    reference = KNeighborsTransformer(n_neighbors=k, mode=mode, algorithm="kd_tree")
    assert_graphs_equal(transformer.fit_transform(X), reference.fit_transform(X))
    assert_graphs_equal(transformer.transform(QUERIES), reference.transform(QUERIES))
    assert_graphs_equal(
        transformer.set_params(include_self=False).fit_transform(X),
        NearestNeighbors(n_neighbors=k).fit(X).kneighbors_graph(mode=mode),
    )


def test_scikit_learn_estimators_run_on_the_graph():
    y = X[:, 0] > 0.5
    pipeline = make_pipeline(NeighborsTransformer(), KNeighborsClassifier(metric="precomputed"))
    assert_array_equal(
        pipeline.fit(X, y).predict_proba(QUERIES),
        KNeighborsClassifier().fit(X, y).predict_proba(QUERIES),
    )
    pipeline = make_pipeline(NeighborsTransformer(40), DBSCAN(0.2, metric="precomputed"))
    assert_array_equal(pipeline.fit_predict(X[:, :2]), DBSCAN(0.2).fit_predict(X[:, :2]))


def test_transformer_passes_the_estimator_checks():
    check_estimator(NeighborsTransformer(), on_skip=None)
