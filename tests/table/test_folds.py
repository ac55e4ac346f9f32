import numpy as np
import pytest

from noisecore.kernels.training import TrainingSet
from noisecore.table import encode_labels, encode_table
from noisecore.table.folds import assign_folds
from tests.tables import SEARCHES, make_edge_case_table


def make_training_set(X, y):
    return TrainingSet(encode_table(X), encode_labels(y, len(y)), np.ones(len(y)))


@pytest.mark.parametrize("kind", SEARCHES)
def test_duplicate_ids_index_the_sorted_distinct_rows(kind):
    X, y, _ = make_edge_case_table(kind, n_rows=700)
    X[::2][X[::2] == 0] = -0.0
    expected = np.unique(np.nan_to_num(X, nan=np.inf) + 0.0, axis=0, return_inverse=True)[1]
    np.testing.assert_array_equal(make_training_set(X, y).duplicate_ids, expected)


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_stratified(seed):
    y = np.repeat([0, 1, 2], [103, 17, 3])
    data = make_training_set(np.arange(len(y))[:, None], y)
    folds = assign_folds(data.duplicate_ids, data.labels, 5, np.random.default_rng(seed))
    for label in range(3):
        assert np.ptp(np.bincount(folds[y == label], minlength=5)) <= 1


def test_duplicates_have_the_same_fold_regardless_of_label():
    data = make_training_set(*make_edge_case_table("counts")[:2])
    folds = assign_folds(data.duplicate_ids, data.labels, 5, np.random.default_rng(0))
    assert len(set(folds)) == 5
    assert (
        len(set(zip(data.duplicate_ids, folds, strict=True)))
        == len(set(data.duplicate_ids))
        < data.n_rows
    )
