import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from noisecore.kernels.binning import MISSING_BIN, copy_columns, fit_binning
from noisecore.table import encode_table


def bin_column(column, max_bins=255):
    table = encode_table(np.asarray(column)[:, None])
    return fit_binning(table, max_bins).apply(table).bins[:, 0]


@given(
    arrays(float, st.integers(1, 60), elements=st.floats(allow_infinity=False)), st.integers(2, 70)
)
def test_binning_is_monotonic_and_uses_all_available_bins(column, max_bins):
    bins, is_observed = bin_column(column, max_bins), ~np.isnan(column)
    assert (bins[~is_observed] == MISSING_BIN).all()
    assert (np.diff(bins[is_observed][np.argsort(column[is_observed])].astype(int)) >= 0).all()
    assert len(set(bins[is_observed])) == min(max_bins, len(set(column[is_observed])))


def test_bins_have_equal_frequency():
    column = np.random.default_rng(0).lognormal(size=1000)
    assert np.bincount(bin_column(column, 10)).tolist() == [100] * 10


def test_a_frequent_value_occupies_only_one_bin():
    counts = np.bincount(bin_column(np.r_[np.zeros(9000), 1 + np.arange(900.0)], 10))
    assert counts.tolist() == [9000] + [100] * 9


def test_rare_categories_are_pooled_in_the_last_bin():
    column = np.array([f"id{i}" for i in range(400)] + ["zebra"] * 5 + [None], dtype=object)
    bins = bin_column(column)
    assert bins[400:].tolist() == [0] * 5 + [MISSING_BIN]
    assert np.bincount(bins)[254] == 400 - 253


@pytest.mark.parametrize(("dtype", "order"), [(float, "C"), (float, "F"), (np.int8, "C")])
@pytest.mark.parametrize("columns", [slice(0, 0), slice(2, 5), slice(4, 99)], ids=str)
def test_copy_columns_transposes_the_selected_values(dtype, order, columns):
    rng = np.random.default_rng(0)
    values, rows = rng.integers(100, size=(70, 7)).astype(dtype, order), rng.integers(70, size=45)
    np.testing.assert_array_equal(copy_columns(values, columns), values[:, columns].T)
    np.testing.assert_array_equal(copy_columns(values, columns, rows), values[rows, columns].T)
