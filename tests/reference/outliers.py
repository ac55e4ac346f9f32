"""Reference implementations of the outlier scores and editing rules, on pairwise matrices."""

import numpy as np
from scipy.stats import iqr, norm

from tests.reference.distances import (
    compute_distances,
    compute_expected_differences,
    compute_knn_weights,
    scale_columns,
)


def compute_all_distances(X, categorical):
    return compute_distances(
        compute_expected_differences(X, np.zeros(len(X)), categorical), "euclidean"
    )


def compute_neighbor_weights(distances, k):
    masked_distances = distances + np.diag(np.full(len(distances), np.inf))
    return np.array([compute_knn_weights(row, k) for row in masked_distances])


def compute_lof(X, categorical, k):
    _, first_rows, row_points, row_counts = np.unique(
        np.nan_to_num(X, nan=1e99),
        axis=0,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    distances = compute_all_distances(X[first_rows], categorical)
    np.fill_diagonal(distances, 0)
    weights = compute_neighbor_weights(distances, k)
    radii = np.where(weights > 0, distances, 0).max(axis=1)
    weights = weights * row_counts + np.diag(row_counts - 1)
    weights /= weights.sum(axis=1, keepdims=True)
    density = 1 / (weights * np.maximum(distances, radii)).sum(axis=1)
    return (weights @ density / density)[row_points]


def compute_knn_distance(distances, k):
    return (compute_neighbor_weights(distances, k) * distances).sum(axis=1) / k


def compute_kdn(distances, y, k):
    return (compute_neighbor_weights(distances, k) * (y[:, None] != y)).sum(axis=1) / k


def compute_codb_terms(X, y, categorical, k):
    """Return the neighbours' agreement, and the distance sums to the class and the neighbours."""
    distances = compute_all_distances(X, categorical)
    class_distances = compute_distances(
        compute_expected_differences(X, y, categorical), "euclidean"
    )
    return (
        1 - compute_kdn(distances, y, k),
        (class_distances * (y[:, None] == y)).sum(axis=1),
        k * compute_knn_distance(distances, k),
    )


def compute_log_likelihoods(X, y, categorical, bandwidth=None):
    """Return rows x classes of centred log likelihoods."""
    total = np.zeros((len(X), y.max() + 1))
    for column, is_categorical in zip(scale_columns(X, categorical).T, categorical, strict=True):
        is_observed = ~np.isnan(column)
        values, labels = column[is_observed], y[is_observed]
        if is_categorical:
            kernel_matrix, prior_density = values[:, None] == values, 1 / len(set(values))
        else:
            dispersion = min(values.std(), iqr(values) / 1.349 or np.inf)
            column_bandwidth = bandwidth or 0.9 * dispersion * len(values) ** -0.2
            kernel_matrix, prior_density = norm.pdf(values[:, None], values, column_bandwidth), 1
        class_indicators = labels[:, None] == np.arange(y.max() + 1)
        log_densities = np.log(
            (kernel_matrix @ class_indicators.astype(float) + prior_density)
            / (class_indicators.sum(axis=0) + 1)
        )
        total[is_observed] += log_densities - log_densities[class_indicators].mean()
    return total


def compute_rf_oex(leaves, y):
    proximity = (leaves[:, None] == leaves).mean(axis=2)
    same_class = y[:, None] == y
    class_sizes = same_class.sum(axis=1)
    u = len(y) / (proximity * same_class).sum(axis=1)
    offset = u - same_class @ u / class_sizes
    deviation = same_class @ np.abs(offset) / class_sizes
    closest_weights = np.array(
        [compute_knn_weights(-row, m) for row, m in zip(proximity, class_sizes, strict=True)]
    )
    return (
        offset / np.where(deviation > 1e-9, deviation, np.inf),
        u.max() / 4 * (closest_weights * ~same_class).sum(axis=1) / class_sizes,
        u.max() / 4 * (1 - (closest_weights * proximity).sum(axis=1) / class_sizes),
    )


def count_votes(distances, y, k, weights=1.0):
    return (compute_neighbor_weights(distances, k) * weights) @ (
        y[:, None] == np.arange(y.max() + 1)
    )


def find_outvoted(distances, y, k, weights=1.0):
    class_votes = count_votes(distances, y, k, weights)
    return class_votes[np.arange(len(y)), y] < class_votes.max(axis=1) - 1e-9


def find_repeatedly_outvoted(distances, y, k):
    rows = np.arange(len(y))
    while (removed_mask := find_outvoted(distances[np.ix_(rows, rows)], y[rows], k)).any():
        rows = rows[~removed_mask]
    return ~np.isin(np.arange(len(y)), rows)


def find_tomek_links(distances, y):
    is_nearest, class_votes = (
        compute_neighbor_weights(distances, 1) > 0,
        count_votes(distances, y, 1),
    )
    label_mask = y[:, None] == np.arange(y.max() + 1)
    is_linked = (is_nearest & is_nearest.T & (y[:, None] != y)).any(axis=1)
    return is_linked & (class_votes[label_mask] <= (class_votes * ~label_mask).max(axis=1) + 1e-9)
