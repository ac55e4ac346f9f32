"""Partial lists give the results of their dense table, at the cost of their entries."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import noisecore as nc
from noisecore.aggregation import METHODS
from tests.reference import rankings as reference

SPARSE_METHODS = [name for name, method in METHODS.items() if method.is_sparse]


@pytest.mark.parametrize("method", SPARSE_METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_absent_last_equals_explicit_ties(method, seed):
    ranks = reference.make_random_ranks(seed, 7, 12, ties=True, partial=True)
    ranks[0], ranks[1] = np.arange(12), np.nan
    options = {"method": method, "weights": np.linspace(0.3, 2, 7), "tie_penalty": 0.25}
    actual = nc.aggregate_ranks(ranks=ranks, absent="last", **options)
    complete = reference.apply_absent_policy(ranks, "last")
    expected = [reference.compute_kendall_distance(row, actual.ranks, 0.25) for row in complete]
    assert_array_equal(actual.distances, expected)
    if method != "rra":
        assert_allclose(actual.scores, nc.aggregate_ranks(ranks=complete, **options).scores, 1e-10)


def test_sparse_array_stores_the_ranked_items():
    matrix = csr_array(([0.0, 5.0, 2.0, 2.0], [2, 0, 0, 1], [0, 2, 4]), (2, 3))
    actual = nc.aggregate_ranks(ranks=matrix)
    assert_array_equal(actual.scores, [1.5, 2, 2.5])
    assert_array_equal(actual.lengths, [2, 2])


@pytest.mark.parametrize("absent", ["unknown", "last"])
@pytest.mark.parametrize("method", SPARSE_METHODS)
def test_memory_is_proportional_to_the_entries(method, absent):
    orders = (np.arange(2000)[:, None] * 5 + np.arange(5)).tolist()
    nc.aggregate_ranks(orders=orders[:2], method=method, absent=absent)
    tracemalloc.start()
    nc.aggregate_ranks(orders=orders, method=method, absent=absent)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 10_000 / 4


def test_a_dense_method_rejects_a_table_that_would_not_fit():
    with pytest.raises(ValueError, match=r"40,000 lists x 40,000 items.*'borda'"):
        nc.aggregate_ranks(orders=np.arange(40_000)[:, None], method="mc4")
