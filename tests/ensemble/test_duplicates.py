"""The rules for large sets of duplicates, against direct counts."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from noisecore.ensemble.duplicates import find_split_rows, limit_duplicates
from noisecore.kernels.training import TrainingSet
from noisecore.table import encode_labels, encode_table


def make_training_set(values, y, weights):
    return TrainingSet(encode_table(values[:, None]), encode_labels(y, len(y)), weights)


@given(st.integers(0, 10_000))
def test_split_rows_equal_the_definition(seed):
    rng = np.random.default_rng(seed)
    values, y = rng.geometric(0.3, 200), rng.choice(3, 200, p=[0.5, 0.35, 0.15])
    counts = Counter(zip(values, y, strict=True))
    expected = []
    for value, label in zip(values, y, strict=True):
        *_, second, first = sorted(counts[value, code] for code in range(3))
        expected.append(second >= 10 and counts[value, label] >= first / 2)
    assert find_split_rows(make_training_set(values, y, np.ones(200))).tolist() == expected


def test_large_point_keeps_its_label_proportions_and_mean_weight():
    values, y = np.r_[np.full(400, 50), np.arange(100)], np.arange(500) % 4 == 0
    values[450] = 200
    data = make_training_set(values, y, np.r_[np.repeat([1.0, 3], 200), np.ones(100)])
    limited, source_rows = limit_duplicates(data)
    is_large = limited.table.values[:, 0] == 50
    assert limited.labels.take_rows(is_large).counts.tolist() == [15, 5]
    assert limited.weights.tolist() == np.where(is_large, 2, 1).tolist()
    assert limited.table.values[source_rows, 0].tolist() == values.tolist()
    assert limited.labels.codes[source_rows].tolist() == y.tolist()


def test_table_of_few_large_points_is_unchanged():
    data = make_training_set(np.arange(900) % 3, np.arange(900) % 2, np.ones(900))
    assert limit_duplicates(data) == (data, None)
