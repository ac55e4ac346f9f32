"""The integer screens and the pair scan, on inputs that stress their error bounds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import noisecore as nc
from noisecore.kernels.neighbors import find_weighted_in_block
from noisecore.kernels.relief import ReliefSample, _sum_nearest_margins
from noisecore.kernels.table_index import TableIndex
from noisecore.table import encode_labels, encode_table
from tests.kernels.test_neighbors import check_self_queries
from tests.tables import make_edge_case_table

NUMERIC_KINDS = ["normal", "offset", "tiny", "ties", "duplicates", "outlier", "clusters", "simplex"]


def make_stress_table(kind, n_rows=601, n_columns=67):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    if kind == "offset":
        X += 1e12
    elif kind == "tiny":
        X *= 1e-200
    elif kind == "ties":
        X = (X > 1.5).astype(float)
    elif kind == "duplicates":
        X[::2] = X[rng.integers(20, size=len(X[::2]))]
    elif kind == "outlier":
        X[7] *= 1e4
    elif kind == "clusters":
        X = X[rng.integers(3, size=n_rows)] + 1e-5 * X
    elif kind == "simplex":
        # Almost all distances are equal, which overflows the lists of the pair scan.
        X = np.eye(n_rows // 2, n_rows // 2)
    elif kind.startswith("levels"):
        X = rng.integers(int(kind[-1]) + 1, size=X.shape) - 1.0
        X[:, ::5], X[:, 1] = X[:, ::5] >= 0, 3
    return X


def assert_matches_brute_force(actual, X, queries, metric):
    unit = np.abs(X).max()
    unit = 2.0 ** np.ceil(np.log2(unit))
    metric = metric.replace("manhattan", "cityblock")
    distances = cdist((X if queries is None else queries) / unit, X / unit, metric) * unit
    if queries is None:
        np.fill_diagonal(distances, np.inf)
    k = actual.indices.shape[1]
    assert_allclose(actual.distances, np.sort(distances)[:, :k], rtol=1e-11)
    assert_allclose(actual.distances, np.take_along_axis(distances, actual.indices, 1), rtol=1e-11)
    assert (np.diff(np.sort(actual.indices)) > 0).all()


@pytest.mark.parametrize("kind", NUMERIC_KINDS)
@pytest.mark.parametrize(
    ("metric", "search"), [("euclidean", "shorts"), ("manhattan", "shorts"), ("manhattan", "bytes")]
)
def test_integer_screens_match_brute_force(kind, metric, search):
    X = make_stress_table(kind)
    index = nc.kernels.NeighborIndex(X, metric=metric, search=search)
    reference = nc.kernels.NeighborIndex(X, metric=metric, search="tiles")
    # Queries from inside the table to far beyond the range of the integers.
    queries = X[:40] + (X[40:80] - X[80:120]) * np.geomspace(1e-3, 1e3, 40)[:, None]
    for query_rows, k in [(None, 5), (None, 20), (queries, 5)]:
        actual = index.query(query_rows, k)
        assert_matches_brute_force(actual, X, query_rows, metric)
        assert_array_equal(actual, reference.query(query_rows, k))


@pytest.mark.parametrize("max_level", [1, 2, 4])
def test_few_integers_are_searched_as_bit_planes(max_level, instruction_set):
    X = make_stress_table(f"levels{max_level}", 300, 400)
    index = nc.kernels.NeighborIndex(X, metric="manhattan", scale=True)
    assert index.search == "bits"
    reference = nc.kernels.NeighborIndex(X, metric="manhattan", scale=True, search="tiles")
    for queries in (None, X[:9] + 0.3, X[:9] * 3):
        assert_array_equal(index.query(queries), reference.query(queries))
    scaled = X / np.maximum(np.ptp(X, axis=0), 1)
    assert_matches_brute_force(index.query(), scaled, None, "manhattan")

    # A fractional offset disables the integer copy without changing any difference.
    y = X[:, 0] == X[:, 2]
    actual, expected = nc.ReliefF().fit(X, y), nc.ReliefF().fit(X + 0.5, y)
    assert actual.search_ == "bits" != expected.search_
    assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-14)


def test_one_fractional_value_disables_bit_planes():
    X = make_stress_table("levels2", 300, 400)
    X[-1, -1] = 1e-20
    assert nc.kernels.NeighborIndex(X, metric="manhattan", scale=True).search != "bits"


@pytest.mark.parametrize("kind", ["normal", "duplicates", "simplex", "levels2", "categories"])
def test_pair_scan_gives_the_bits_of_the_plain_scan(kind, instruction_set):
    X = make_stress_table("levels2" if kind == "categories" else kind, 900, 500)
    labels = encode_labels(np.minimum(np.arange(len(X)) % 5, 2), len(X))
    table = encode_table(X, "all" if kind == "categories" else None)
    index = TableIndex(table, labels, search="bytes" if kind in NUMERIC_KINDS else "bits")
    points = slice(0, len(index.point_rows))
    sample = ReliefSample.from_row_weights(index, np.ones(len(X)))
    paired = index.with_pair_scan(4, points.stop, n_jobs=3)
    assert paired.core is not index.core

    def search(source, k):
        margins = _sum_nearest_margins(source, sample, k, np.full(3, 1 / 3), points)
        return margins, *find_weighted_in_block(source, None, k, 1e-12, points)

    for k in (4, 6):
        for actual, expected in zip(search(paired, k), search(index, k), strict=True):
            assert_array_equal(actual, expected)


def test_auto_search_avoids_integers_that_are_too_coarse():
    X = make_stress_table("normal", 3000, 300)
    assert nc.kernels.NeighborIndex(X).search == "shorts"
    X[7] *= 1e4
    assert nc.kernels.NeighborIndex(X).search == "tiles"


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_mostly_missing_table_matches_brute_force(metric, instruction_set):
    X, y, categorical = make_edge_case_table("missing", n_rows=140)
    X[np.random.default_rng(1).random(X.shape) < 0.5] = np.nan
    check_self_queries(X, y, categorical, 10, metric, "tiles", np.linspace(0, 1, X.shape[1]))
