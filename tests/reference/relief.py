"""Reference implementations of the Relief family, directly from the definitions."""

import numpy as np

from tests.reference.distances import (
    compute_distances,
    compute_expected_differences,
    compute_knn_weights,
)


def _compute_pairwise(X, y, categorical, importance=1.0):
    categorical = np.zeros(X.shape[1], bool) if categorical is None else categorical
    differences = compute_expected_differences(X, y, categorical)
    distances = compute_distances(differences * importance)
    np.fill_diagonal(distances, np.inf)
    return differences, distances


def _compute_weighted_mean(weights, differences):
    return weights @ differences / weights.sum() if weights.any() else 0


def _compute_class_margins(y, differences, distances, compute_weights, priors=None):
    classes, counts = np.unique(y, return_counts=True)
    class_priors = dict(zip(classes, counts / len(y) if priors is None else priors, strict=True))
    margins = np.zeros(differences.shape[1:])
    for row, row_label in enumerate(y):
        for label in classes:
            weights = compute_weights(np.where(y == label, distances[row], np.inf))
            factor = (
                -1 if label == row_label else class_priors[label] / (1 - class_priors[row_label])
            )
            margins[row] += factor * _compute_weighted_mean(weights, differences[row])
    return margins


def compute_nearest_margins(X, y, k=10, categorical=None, priors=None, importance=1.0):
    """Return rows x columns of margins; ReliefF is their mean over the rows."""
    pairs = _compute_pairwise(X, y, categorical, importance)
    return _compute_class_margins(
        y, *pairs, lambda distances: compute_knn_weights(distances, k), priors
    )


def compute_parzen_margins(X, y, bandwidth, window="gaussian", categorical=None):
    def compute_weights(distances):
        min_distance = distances.min()
        if np.isinf(min_distance):
            return np.zeros(len(distances))
        if window == "box":
            return 1.0 * (distances <= max(bandwidth, min_distance) + 1e-12)
        return np.exp((min_distance**2 - distances**2) / (2 * bandwidth**2))

    return _compute_class_margins(y, *_compute_pairwise(X, y, categorical), compute_weights)


def compute_surf_scores(X, y, per_row, uses_far_rows, categorical=None):
    differences, distances = _compute_pairwise(X, y, categorical)
    off_diagonal = ~np.eye(len(y), dtype=bool)
    scores = np.zeros(X.shape[1])
    for row, row_label in enumerate(y):

        def compute_margin(neighbor_mask, values, hit_mask=y == row_label):
            return _compute_weighted_mean(
                1.0 * (neighbor_mask & ~hit_mask), values
            ) - _compute_weighted_mean(1.0 * (neighbor_mask & hit_mask), values)

        row_distances = distances[row, off_diagonal[row]]
        mean_distance = row_distances.mean() if per_row else distances[off_diagonal].mean()
        half_band = row_distances.std() / 2 if per_row else 0
        scores += compute_margin(
            distances[row] < mean_distance - half_band - 1e-12, differences[row]
        )
        far_mask = off_diagonal[row] & (distances[row] > mean_distance + half_band + 1e-12)
        if uses_far_rows and per_row:
            scores += compute_margin(far_mask, 1 - differences[row])
        elif uses_far_rows:
            scores -= compute_margin(far_mask, differences[row])
    return scores / len(y)


def compute_regression_scores(X, y, k=10, sigma=np.inf, categorical=None):
    differences, distances = _compute_pairwise(X, np.zeros(len(y)), categorical)
    rank_weights = np.exp(-((np.arange(len(y)) / sigma) ** 2)) * (np.arange(len(y)) < k)
    target_differences = np.abs(y[:, None] - y) / np.ptp(y)
    weights = np.zeros(distances.shape)
    for row, row_distances in enumerate(distances):
        for neighbor in np.flatnonzero(np.isfinite(row_distances)):
            tied_ranks = np.abs(np.sort(row_distances) - row_distances[neighbor]) <= 1e-12
            weights[row, neighbor] = rank_weights[tied_ranks].mean() / rank_weights.sum()
    target_sum = np.sum(weights * target_differences)
    column_sums = np.einsum("ij,ijf->f", weights, differences)
    product_sums = np.einsum("ij,ijf->f", weights * target_differences, differences)
    return product_sums / target_sum - (column_sums - product_sums) / (len(y) - target_sum)
