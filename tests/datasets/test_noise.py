import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

from noisecore.datasets import inject_noise
from noisecore.datasets.noise import NOISE_KINDS

X = np.random.default_rng(0).normal(size=(6000, 1))
Y = np.array(list("abc") * 2000)


@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_changes_exact_fraction_reproducibly(kind):
    noisy, flipped = inject_noise(Y, 0.2, kind=kind, X=X, random_state=0)
    assert flipped.sum() == 1200 and set(noisy) == set("abc")
    np.testing.assert_array_equal(flipped, noisy != Y)
    np.testing.assert_array_equal(noisy, inject_noise(Y, 0.2, kind=kind, X=X, random_state=0)[0])
    assert (noisy != inject_noise(Y, 0.2, kind=kind, X=X, random_state=1)[0]).any()


def count_label_changes(**options):
    return confusion_matrix(Y, inject_noise(Y, random_state=0, **options)[0]) * (1 - np.eye(3))


def test_uniform_noise_is_equal_across_class_pairs():
    np.testing.assert_allclose(count_label_changes()[~np.eye(3, dtype=bool)], 200, atol=45)


def test_class_noise_has_one_destination_and_unequal_rates():
    counts = count_label_changes(kind="class")
    assert np.count_nonzero(counts, axis=1).tolist() == [1, 1, 1]
    assert counts.max() > 2 * counts.sum(axis=1).min()


def test_applies_per_class_rates():
    assert count_label_changes(rate={"a": 0.5, "c": 0.1}).sum(axis=1).tolist() == [1000, 0, 200]


def test_feature_noise_concentrates_in_one_region():
    frame = pl.DataFrame({"x": X[:, 0], "constant": "k", "empty": np.nan})
    assert abs(X[inject_noise(Y, kind="feature", X=frame, random_state=0)[1]].mean()) > 0.5
    assert abs(X[inject_noise(Y, random_state=0)[1]].mean()) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 1.5}, "rate must be"),
        ({"rate": {"z": 0.1}}, "'z', which is not a class"),
        ({"kind": "pairs"}, "kind must be"),
        ({"kind": "feature"}, "requires X"),
        ({"X": X[:5]}, "X has 5"),
    ],
)
def test_rejects_invalid_input(options, message):
    with pytest.raises(ValueError, match=message):
        inject_noise(Y, **options)
