import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.neighbors import KernelDensity

import noisecore as nc
from noisecore.kernels.neighbors import sum_point_distances
from noisecore.kernels.parzen import compute_log_window_sums, parzen_log_density
from noisecore.kernels.table_index import TableIndex
from noisecore.table import encode_labels, encode_like, encode_table
from tests.reference.distances import compute_distances, compute_expected_differences
from tests.tables import SEARCHES, make_edge_case_table


def compute_reference_density(X, queries, bandwidth):
    exponents = -cdist(X if queries is None else queries, X, "sqeuclidean") / (2 * bandwidth**2)
    if queries is None:
        np.fill_diagonal(exponents, -np.inf)
    volume = X.shape[1] * np.log(bandwidth * np.sqrt(2 * np.pi))
    return logsumexp(exponents, axis=1) - np.log(len(X) - (queries is None)) - volume


def assert_accurate(actual, expected):
    # Above 1e10, float64 rounding error can exceed atol, so rtol applies.
    assert_allclose(actual, expected, rtol=1e-14, atol=1e-4)


@pytest.mark.parametrize("bandwidth", [1e-5, 0.01, 0.1, 1, 1e3])
@pytest.mark.parametrize("n_columns", [2, 21])
def test_log_density_error_is_within_tolerance(bandwidth, n_columns, instruction_set):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(900, n_columns)) + 1e4
    X[:100] = X[100:200]
    queries = np.vstack([X[:40] + bandwidth * rng.normal(size=(40, 1)), X[:20] + 30, X[:5] * -50])
    for query_rows in (queries, X, None):
        assert_accurate(
            parzen_log_density(X, query_rows, bandwidth),
            compute_reference_density(X, query_rows, bandwidth),
        )


@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(1, 30), st.floats(-3, 2))
def test_random_tables_match_reference(seed, n_rows, n_columns, log_bandwidth):
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(size=(n_rows, n_columns)) * rng.lognormal(size=n_columns), 1)
    bandwidth = 10**log_bandwidth
    assert_accurate(
        parzen_log_density(X, None, bandwidth), compute_reference_density(X, None, bandwidth)
    )


@pytest.mark.parametrize(("window", "kernel"), [("gaussian", "gaussian"), ("box", "tophat")])
def test_log_density_matches_kernel_density(window, kernel):
    X = np.random.default_rng(0).integers(7, size=(400, 3))
    expected = KernelDensity(bandwidth=2, kernel=kernel).fit(X).score_samples(X[:50])
    assert_accurate(parzen_log_density(X, X[:50], 2, window=window), expected)


def test_empty_box_has_zero_density():
    assert parzen_log_density([[0.0], [1.0]], [[9.0]], 2, window="box").tolist() == [-np.inf]


def test_per_class_densities_leave_out_query_row():
    X, y, _ = make_edge_case_table("smooth", n_columns=3)
    actual = parzen_log_density(X, None, 0.7, y=y)
    for label in (0, 1, 3):
        class_rows = X[y == label]
        assert_accurate(actual[y == label, label], compute_reference_density(class_rows, None, 0.7))
        assert_accurate(
            actual[y != label, label], compute_reference_density(class_rows, X[y != label], 0.7)
        )
    assert actual[y == 2, 2].tolist() == [-np.inf]


@pytest.mark.parametrize("kind", SEARCHES)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_sums_with_categories_and_missing_values_match_reference(kind, metric):
    X, y, categorical = make_edge_case_table(kind, n_rows=140)
    table = encode_table(X, categorical)
    index = TableIndex(table, encode_labels(y, len(y)), metric, "pooled")
    distances = compute_distances(compute_expected_differences(X, 0 * y, categorical), metric)
    np.fill_diagonal(distances, 0)
    assert_allclose(sum_point_distances(index)[index.point_of_row], distances @ np.eye(4)[y])
    np.fill_diagonal(distances, np.inf)
    expected = [logsumexp(-2 * distances[:, y == label] ** 2, axis=1) for label in range(4)]
    assert_accurate(compute_log_window_sums(index, "gaussian", 0.5), np.transpose(expected))

    index = TableIndex(table, None, metric, incomplete_queries=True, search="tree")
    distances = compute_distances(
        compute_expected_differences(X, 0 * y, categorical, X[:30]), metric
    )
    actual = compute_log_window_sums(index, "gaussian", 0.1, encode_like(X[:30], table.schema))
    assert_accurate(actual[:, 0], logsumexp(-50 * distances**2, axis=1))


def test_results_are_bit_identical_across_threads_and_instruction_sets():
    X = np.random.default_rng(0).normal(size=(1500, 7))
    results = set()
    for position, name in enumerate(nc.kernels.cpu_info()["supported"] * 2):
        with nc.kernels.use_instruction_set(name):
            results.add(
                b"".join(
                    parzen_log_density(X, None, h, n_jobs=position + 1).tobytes() for h in (1, 0.02)
                )
            )
    assert len(results) == 1


def test_errors_name_invalid_parameter_or_column():
    with pytest.raises(ValueError, match="bandwidth"):
        parzen_log_density([[1.0]], [[1.0]], 0)
    with pytest.raises(ValueError, match="'x1' of X is categorical"):
        parzen_log_density([[1.0, "a"]])
