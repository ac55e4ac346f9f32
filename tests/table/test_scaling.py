import numpy as np
import pytest
from scipy.stats import rankdata

from noisecore.table import encode_table
from noisecore.table.scaling import transform_to_quantiles


def make_values(shape):
    generator = np.random.default_rng(0)
    X = generator.normal(size=shape).round(1)
    X[generator.random(shape) < 0.2] = np.nan
    X[:, 0], X[:, 1] = np.nan, 3
    return X


@pytest.mark.parametrize("shape", [(1, 3), (50, 6), (700, 200)])
def test_quantiles_equal_scaled_mid_ranks(shape):
    X = make_values(shape)
    expected = (rankdata(X, axis=0, nan_policy="omit") - 0.5) / (~np.isnan(X)).sum(axis=0)
    np.testing.assert_array_equal(transform_to_quantiles(encode_table(X)).numeric, expected)


def test_weights_equal_repeated_rows_and_categories_are_unchanged():
    table = encode_table(make_values((60, 5)), [4])
    counts = np.arange(60) % 3 + 1
    weighted = transform_to_quantiles(table, counts.astype(float))
    repeated = transform_to_quantiles(table.take_rows(np.repeat(np.arange(60), counts)))
    np.testing.assert_array_equal(np.repeat(weighted.values, counts, axis=0), repeated.values)
    np.testing.assert_array_equal(weighted.codes, table.codes)
