"""The threaded sorts of the filters equal the serial ones."""

import numpy as np
import pytest

from noisecore.filters.class_limit import ClassRemovalLimit
from noisecore.kernels.training import TrainingSet
from noisecore.parallel.arrays import argsort_values, rank_values
from noisecore.table import encode_labels, encode_table


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    monkeypatch.setattr("noisecore.parallel.arrays._ROWS_PER_BUCKET", 64)
    monkeypatch.setattr("noisecore.filters.class_limit._ROWS_PER_BLOCK", 7)


@pytest.mark.parametrize("scale", [0, 1, 30])
def test_sorts_and_distinct_counts_match_the_serial_ones(scale):
    rng = np.random.default_rng(scale)
    # Rounding gives ties and both signs of zero.
    X = (rng.normal(size=(1000, 2)) * scale).round()
    X[rng.random(X.shape) < 0.1] = np.nan
    y, weights = rng.integers(3, size=1000), rng.integers(3, size=1000).astype(float)
    actual, expected = (TrainingSet(encode_table(X), encode_labels(y, 1000), weights) for _ in "ab")
    actual.sort_rows(2)
    np.testing.assert_array_equal(actual.duplicate_ids, expected.duplicate_ids)
    np.testing.assert_array_equal(actual.canonical_order, expected.canonical_order)
    np.testing.assert_array_equal(
        argsort_values(X[:, 0], 2, stable=True), X[:, 0].argsort(stable=True)
    )
    np.testing.assert_array_equal(
        rank_values(X[:, 0], 2), np.unique(X[:, 0], return_inverse=True)[1]
    )
    distinct_pairs = np.unique(np.c_[expected.duplicate_ids, y][weights > 0], axis=0)
    counts = ClassRemovalLimit(actual, actual.labels, 2).distinct_counts
    np.testing.assert_array_equal(counts, np.bincount(distinct_pairs[:, 1]))
