"""Reference differences and distances. Tables are float arrays with NaN for missing values."""

import numpy as np


def scale_columns(X, categorical, reference=None):
    reference = X if reference is None else reference
    low, high = np.fmin.reduce(reference), np.fmax.reduce(reference)
    scaled = (X - low) / np.where(high > low, high - low, np.inf)
    return np.where(categorical, X, scaled)


def compute_expected_differences(X, y, categorical, queries=None):
    """Return queries x rows x columns. A missing value is averaged over its class's values."""
    rows = scale_columns(X, categorical)
    has_queries = queries is not None
    queries = scale_columns(queries, categorical, X) if has_queries else rows
    result = np.zeros((len(queries), *X.shape))
    for column, is_categorical in enumerate(categorical):
        is_observed = ~np.isnan(rows[:, column])
        if not is_observed.any():
            continue

        def get_possible_values(value, label, column=column, is_observed=is_observed):
            if not np.isnan(value):
                return np.array([value])
            in_class = is_observed & (y == label)
            return rows[in_class if in_class.any() else is_observed, column]

        row_values = [
            get_possible_values(value, label)
            for value, label in zip(rows[:, column], y, strict=True)
        ]
        row_indices = np.repeat(np.arange(len(X)), [len(values) for values in row_values])
        row_values = np.concatenate(row_values)
        for i, value in enumerate(queries[:, column]):
            differences = np.abs(
                get_possible_values(value, None if has_queries else y[i])[:, None] - row_values
            )
            means = (differences > 0 if is_categorical else differences).mean(axis=0)
            result[i, :, column] = np.bincount(row_indices, means) / np.bincount(row_indices)
    return result


def compute_max_differences(X, categorical, queries):
    """IBk's rule: each query extends the ranges, and a missing value has the maximum difference."""
    result = []
    for query in queries:
        scaled = scale_columns(np.vstack([query, X]), categorical)
        scaled_query, rows = scaled[0], scaled[1:]
        differences = np.where(categorical, scaled_query != rows, np.abs(scaled_query - rows))
        observed = np.fmin(scaled_query, rows)
        max_differences = np.where(
            categorical | np.isnan(observed), 1, np.maximum(observed, 1 - observed)
        )
        result.append(np.where(np.isnan(scaled_query + rows), max_differences, differences))
    return np.array(result)


def compute_distances(differences, metric="manhattan"):
    return np.linalg.norm(differences, ord=1 if metric == "manhattan" else 2, axis=-1)


def compute_knn_weights(distances, k):
    """Return each row's weight among the k nearest. Rows at infinite distance are excluded."""
    k = min(k, np.isfinite(distances).sum())
    if k == 0:
        return np.zeros(len(distances))
    kth_distance = np.sort(distances)[k - 1]
    nearer, tied = distances < kth_distance - 1e-12, np.abs(distances - kth_distance) <= 1e-12
    return nearer + tied * (k - nearer.sum()) / tied.sum()
