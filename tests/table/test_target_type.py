import numpy as np
import pandas as pd
import pytest

from noisecore.table import Labels, NumericTarget, encode_class_target, encode_target

PRICES = np.random.default_rng(0).lognormal(5, 1, 5000).astype(int) * 1000


@pytest.mark.parametrize("y", [[0.5, 1.0, 0.5], np.arange(30), np.arange(30.0), PRICES])
def test_numbers_are_inferred(y):
    np.testing.assert_array_equal(encode_target(y, len(y)).values, y)
    with pytest.raises(ValueError, match="y is continuous"):
        encode_class_target(y, len(y))


@pytest.mark.parametrize(
    "y",
    [
        [0, 1, 2],
        [True, False],
        np.arange(400.0) // 2 * 10,
        np.repeat(np.arange(100), [30] * 50 + [1] * 50),
        np.arange(30).astype(str),
        pd.Series(np.arange(30), dtype="category"),
    ],
)
def test_classes_are_inferred(y):
    assert isinstance(encode_target(y, len(y)), Labels)


def test_target_type_overrides_inference_and_survives_subsampling():
    assert encode_target(np.arange(30), 30, "classes").n_classes == 30
    subset = encode_target([0, 1, 0], 3, "numeric").take_rows([0, 1])
    assert isinstance(encode_target(subset, 2), NumericTarget)
