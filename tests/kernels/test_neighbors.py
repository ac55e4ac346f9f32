import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import NearestNeighbors

import noisecore as nc
from noisecore.kernels.neighbors import find_weighted_neighbors
from noisecore.kernels.table_index import METRICS, TableIndex
from noisecore.table import encode_labels, encode_like, encode_table
from tests.reference.distances import (
    compute_distances,
    compute_expected_differences,
    compute_knn_weights,
    compute_max_differences,
)
from tests.tables import KINDS_AND_SEARCHES, SEARCHES, make_edge_case_table


def assert_lists_match(index, actual, distances, k):
    """Compare with a matrix of queries x rows in which ineligible rows are at infinity."""
    codes = np.zeros(distances.shape[1]) if index.labels is None else index.labels.codes
    assert len(actual.offsets) == len(distances) * index.n_classes + 1
    for position, (begin, end) in enumerate(zip(actual.offsets, actual.offsets[1:], strict=False)):
        query, label = divmod(position, index.n_classes)
        eligible = np.where(codes == label, distances[query], np.inf)
        weights = np.zeros(len(index.point_rows))
        weights[actual.points[begin:end]] = actual.weights[begin:end]
        assert_allclose(weights, np.bincount(index.point_of_row, compute_knn_weights(eligible, k)))
        nearest = np.repeat(actual.distances[begin:end], actual.counts[begin:end])
        assert_allclose(nearest, np.sort(eligible)[: len(nearest)], atol=1e-12)


def check_self_queries(X, y, categorical, k, metric, search, importance=None):
    table, labels = encode_table(X, categorical), encode_labels(y, len(y))
    index = TableIndex(table, labels, metric, importance=importance, search=search)
    differences = compute_expected_differences(X, y, categorical)
    distances = compute_distances(differences * (1 if importance is None else importance), metric)
    np.fill_diagonal(distances, np.inf)
    assert_lists_match(index, find_weighted_neighbors(index, k), distances[index.point_rows], k)


@pytest.mark.parametrize(("kind", "search"), KINDS_AND_SEARCHES)
def test_every_search_matches_brute_force(kind, search, instruction_set):
    for metric, k in [("manhattan", 10), ("euclidean", 20)]:
        if metric == "manhattan" or search != "bytes":
            check_self_queries(*make_edge_case_table(kind, n_rows=110), k, metric, search)


@given(
    case=st.sampled_from(KINDS_AND_SEARCHES),
    seed=st.integers(0, 10**6),
    n_rows=st.integers(6, 70),
    n_columns=st.sampled_from([1, 2, 7, 17, 65]),
    k=st.integers(1, 40),
    weighted=st.booleans(),
)
def test_random_tables_match_brute_force(case, seed, n_rows, n_columns, k, weighted):
    kind, search = case
    importance = np.random.default_rng(seed).choice([0, 0.3, 1], n_columns)
    importance = importance if weighted and search != "bits" else None
    check_self_queries(
        *make_edge_case_table(kind, seed, n_rows, n_columns), k, "manhattan", search, importance
    )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("missing", ["expected", "farthest"])
@pytest.mark.parametrize("search", ["tree", "tiles"])
def test_external_queries_match_brute_force(metric, missing, search):
    X, y, categorical = make_edge_case_table("missing", n_rows=120)
    X[:, 1], X[:, 2] = 4.0, np.nan_to_num(X[:, 2])
    queries = make_edge_case_table("missing", seed=1, n_rows=60)[0]
    queries[::4, 4] -= 70
    queries[::5, 5] += 900
    table = encode_table(X, categorical)
    index = TableIndex(table, None, metric, missing, incomplete_queries=True, search=search)
    if missing == "expected":
        differences = compute_expected_differences(X, 0 * y, categorical, queries)
    else:
        differences = compute_max_differences(X, categorical, queries)
    actual = find_weighted_neighbors(index, 3, encode_like(queries, table.schema))
    assert_lists_match(index, actual, compute_distances(differences, metric), 3)


@pytest.mark.parametrize("kind", SEARCHES)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(3000, 6), (200, 1300)])
def test_searches_agree_on_deep_trees_and_long_rows(kind, n_rows, n_columns, instruction_set):
    X, y, categorical = make_edge_case_table(kind, 2, n_rows, n_columns)
    options = {"y": y, "metric": "manhattan", "scale": True, "categorical_features": categorical}
    expected = nc.kernels.nearest_neighbors(X, 7, search="tiles", **options)
    for search in {"auto", *SEARCHES[kind]} - {"tiles"}:
        actual = nc.kernels.nearest_neighbors(X, 7, search=search, **options)
        assert_array_equal(actual.indices, expected.indices)
        assert_array_equal(actual.distances, expected.distances)


@pytest.mark.parametrize(
    ("metric", "search"),
    [
        ("euclidean", "tree"),
        ("euclidean", "tiles"),
        ("manhattan", "bytes"),
        ("manhattan", "shorts"),
    ],
)
def test_unscaled_search_equals_scikit_learn(metric, search):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(700, 5)) * [1, 2, 30, 4, 5], rng.normal(size=(90, 5)) * 40
    reference = NearestNeighbors(n_neighbors=4, metric=metric, algorithm="kd_tree").fit(X)
    for query_rows in (None, queries):
        actual = nc.kernels.nearest_neighbors(
            X, 4, queries=query_rows, metric=metric, search=search
        )
        distances, indices = reference.kneighbors(query_rows)
        assert_array_equal(actual.indices, indices)
        assert_allclose(actual.distances, distances, rtol=1e-12)


@pytest.mark.parametrize("search", ["tree", "tiles"])
def test_duplicates_with_missing_values_have_positive_distance(search):
    X = np.concatenate([np.linspace(0, 1, 40), [np.nan] * 4])[:, None]
    check_self_queries(X, np.arange(44) < 3, np.array([False]), 6, "manhattan", search)


def test_differences_below_float32_precision_are_resolved():
    X = np.concatenate([[0.0], 1 - np.arange(200) ** 1.5 * 1e-11])[:, None]
    actual = nc.kernels.nearest_neighbors(X, 1, search="tree")
    assert_array_equal(actual.indices[2:, 0], np.arange(1, 200))


def test_ties_prefer_lowest_indices_and_short_lists_are_padded():
    actual = nc.kernels.nearest_neighbors([[0], [1], [-1], [1], [0]], 3)
    assert actual.indices[0].tolist() == [4, 1, 2]
    actual = nc.kernels.nearest_neighbors([[0], [3]], 2)
    assert actual.indices.tolist() == [[1, -1], [0, -1]]
    assert actual.distances.tolist() == [[3, np.inf], [3, np.inf]]


def test_unscaled_categories_differ_by_one():
    X = [[0, "a"], [0, "b"], [40, "a"]]
    actual = nc.kernels.nearest_neighbors(X, 2, metric="manhattan")
    assert_allclose(actual.distances[1], [1, 41])


@pytest.mark.parametrize("factor", [1e305, 1e-310])
def test_extreme_magnitudes_do_not_change_neighbors(factor):
    X = np.random.default_rng(0).integers(-900, 900, (50, 3)).astype(float)
    expected, actual = (nc.kernels.nearest_neighbors(X * f, 2) for f in (1, factor))
    assert_array_equal(actual.indices, expected.indices)
    assert_allclose(actual.distances, expected.distances * factor)


def test_auto_search_depends_on_table_shape_and_metric():
    rng = np.random.default_rng(0)
    tables = {
        "tree": encode_table(rng.normal(size=(5000, 3))),
        "bytes": encode_table(rng.normal(size=(2000, 60))),
        "shorts": encode_table(rng.normal(size=(200, 4000))),
        "bits": encode_table(rng.integers(3, size=(300, 400)), "all"),
    }
    assert [TableIndex(table).selected_search for table in tables.values()] == list(tables)
    assert TableIndex(tables["bytes"], metric="euclidean").selected_search == "shorts"
    with pytest.raises(ValueError, match="search is not supported"):
        TableIndex(tables["tree"], search="bits")


def test_pickled_index_returns_same_neighbors():
    index = TableIndex(encode_table(make_edge_case_table("counts")[0]), metric="euclidean")
    copy = pickle.loads(pickle.dumps(index))
    for original, restored in zip(
        find_weighted_neighbors(index, 3), find_weighted_neighbors(copy, 3), strict=True
    ):
        assert_array_equal(original, restored)
