"""The dense kernels against NumPy, and leave-one-out ridge against refitting."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.stats import norm, rankdata

from noisecore.kernels.binning import fit_binning
from noisecore.kernels.cpu import cpu_info, use_instruction_set
from noisecore.kernels.dense import invert_matrix, multiply_matrices, softmax
from noisecore.kernels.ridge import (
    MAX_FEATURES,
    DenseFeatures,
    fit_ridge,
    make_design,
    make_kernel_design,
)
from noisecore.table import encode_table

ALL_ROWS = slice(None)


def make_test_design(X):
    table = encode_table(X, "from_dtype")
    return make_design(fit_binning(table).apply(table), np.random.default_rng(0))


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 300, 29), (4, 0, 3), (0, 2, 3), (9, 5, 40)])
def test_matrix_product_has_a_fixed_summation_order_on_every_instruction_set(
    instruction_set, shape
):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    expected = sum(map(np.outer, left.T, right, strict=True), np.zeros(shape[::2]))
    for layout in (left, np.asfortranarray(left), left[::-1].copy()[::-1]):
        np.testing.assert_array_equal(multiply_matrices(layout, right), expected)


@given(st.integers(1, 30), st.integers(0, 100))
def test_inverse_times_matrix_is_the_identity(size, seed):
    rows = np.random.default_rng(seed).normal(size=(size + 5, size))
    np.testing.assert_allclose(
        invert_matrix(rows.T @ rows) @ (rows.T @ rows), np.eye(size), atol=1e-9
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (3, 64), (100, 37), (2, 0)])
def test_softmax_agrees_with_scipy_and_has_the_same_bits_on_every_instruction_set(shape):
    logits = np.random.default_rng(0).normal(size=shape) * np.logspace(-2, 4, shape[1])
    logits[1:2, ::3] = -np.inf
    result = softmax(logits)
    np.testing.assert_allclose(result, special.softmax(logits, axis=0), rtol=1e-12, atol=1e-300)
    for name in cpu_info()["supported"]:
        with use_instruction_set(name):
            np.testing.assert_array_equal(softmax(logits), result)


def test_invalid_matrices_raise_value_error():
    with pytest.raises(ValueError, match="positive definite"):
        invert_matrix(np.ones((2, 2)))
    with pytest.raises(ValueError, match="inner dimensions"):
        multiply_matrices(np.ones((2, 3)), np.ones((2, 3)))


def test_features_are_normal_scores_and_indicators():
    sizes = [1e9, 3, 3, None, 7, 0]
    X = pl.DataFrame({"same": [1] * 6, "size": sizes, "kind": list("abbcab")}, strict=False)
    scores = norm.ppf((rankdata([1e9, 3, 3, 7, 0]) - 0.5) / 5)
    scores = np.insert((scores - scores.mean()) / scores.std(), 3, 0)
    expected = np.c_[np.ones(6), scores, X["kind"].to_dummies()]
    np.testing.assert_allclose(make_test_design(X).compute_features(ALL_ROWS), expected, atol=1e-12)


@pytest.mark.parametrize("level_count", [12, 200], ids=["one-hot", "hashed"])
def test_sparse_products_equal_dense_ones(level_count):
    rng = np.random.default_rng(0)
    levels = pl.DataFrame(rng.integers(level_count, size=(300, 4))).cast(pl.String)
    design = make_test_design(levels.with_columns(size=rng.normal(size=300), constant=1))
    sparse, expected = design.view_features(ALL_ROWS), design.compute_features(ALL_ROWS)
    assert not isinstance(sparse, DenseFeatures)
    right, weights, targets = (
        rng.random((design.width, 3)),
        rng.random((300, 1)),
        rng.random((300, 2)),
    )
    for actual, desired in [
        (sparse.multiply(right), expected @ right),
        (sparse.compute_quadratic_forms(right @ right.T), np.square(expected @ right).sum(axis=1)),
        (sparse.compute_squared_norms(), np.square(expected).sum(axis=1)),
        (sparse.compute_moments(weights, targets), expected.T @ np.c_[weights * expected, targets]),
    ]:
        np.testing.assert_allclose(actual, desired, atol=1e-10)


def test_feature_hashing_preserves_the_inner_products_of_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 900))
    features = make_test_design(X).compute_features(ALL_ROWS)
    assert features.shape == (40, MAX_FEATURES)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert np.corrcoef((features @ features.T).ravel(), (X @ X.T).ravel())[0, 1] > 0.95


def test_kernel_features_equal_the_rational_quadratic_kernel():
    linear = make_test_design(np.random.default_rng(0).normal(size=(30, 4)))
    kernel, points = make_kernel_design(linear, 10), linear.compute_features(ALL_ROWS)
    squared_scale = cdist(points[::3], points[::3], "sqeuclidean").mean()
    expected = (1 + cdist(points, points[::3], "sqeuclidean") / squared_scale) ** -2
    np.testing.assert_allclose(kernel.compute_features(ALL_ROWS)[:, 1:], expected)


@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_leave_one_out_prediction_equals_refitting_without_the_row(n_landmarks, monkeypatch):
    monkeypatch.setattr("noisecore.kernels.ridge._FEATURES_PER_BLOCK", 50)
    rng = np.random.default_rng(1)
    design = make_test_design(rng.normal(size=(30, 4)))
    design = make_kernel_design(design, n_landmarks) if n_landmarks else design
    class_weights = rng.integers(0, 3, (30, 3)) * (np.arange(30) != 4)[:, None] * 0.5
    features, weights, prior = (
        design.compute_features(ALL_ROWS),
        class_weights.sum(axis=1),
        class_weights.sum(axis=0) / class_weights.sum(),
    )
    penalty = np.eye(design.width)
    penalty[1:, 1:] = 0.7 * design.penalty_matrix
    predictions = fit_ridge(design, csr_array(class_weights), 0.7).predict_leave_one_out(
        np.arange(30)
    )
    for row in range(30):
        other_rows = features * (np.arange(30) != row)[:, None]
        targets = other_rows.T @ (class_weights - np.outer(weights, prior))
        solution = np.linalg.solve((other_rows.T * weights) @ other_rows + penalty, targets)
        np.testing.assert_allclose(predictions[row], prior + features[row] @ solution, atol=1e-9)
