"""Gaussian Parzen sums against scikit-learn's fastest equivalent."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import noisecore as nc


def test_gaussian_sums(compare_speed):
    X = np.random.default_rng(0).normal(size=(20_000, 21))
    X_float32 = X.astype(np.float32)

    def compute_blockwise(n_rows=20_000):
        blocks = (X_float32[start : start + 250] for start in range(0, n_rows, 250))
        return np.log(
            [rbf_kernel(block, X_float32, gamma=0.5).sum(axis=1) for block in blocks]
        ).ravel()

    expected = compute_blockwise(250) - np.log(len(X)) - 21 / 2 * np.log(2 * np.pi)
    title = "Parzen sums, 20,000 x 21"
    actual = compare_speed(
        title, lambda: nc.kernels.parzen_log_density(X, X, 1.0), "rbf_kernel", compute_blockwise, 4
    )
    assert np.allclose(actual[:250], expected, atol=1e-3)
