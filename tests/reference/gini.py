"""The best Gini split, by exhaustive search."""

from itertools import combinations

import numpy as np


def compute_impurity(leaves, y, weights):
    """Return weight times Gini impurity, summed over the leaves."""
    total = 0.0
    for leaf in np.unique(leaves):
        class_weights = np.bincount(y[leaves == leaf], weights[leaves == leaf])
        total += class_weights.sum() - (class_weights**2).sum() / class_weights.sum()
    return total


def enumerate_splits(column, categorical):
    values = np.unique(column[~np.isnan(column)])
    if categorical:
        sizes = range(1, len(values) + 1)
        left_masks = [
            np.isin(column, left) for size in sizes for left in combinations(values, size)
        ]
    else:
        left_masks = [column <= value for value in values]
    return left_masks + [left | np.isnan(column) for left in left_masks]


def compute_min_impurity(X, y, weights, is_categorical, min_samples_leaf=1):
    splits = [
        left
        for column, categorical in zip(X.T, is_categorical, strict=True)
        for left in enumerate_splits(column, categorical)
        if min(left.sum(), (~left).sum()) >= min_samples_leaf
    ]
    return min(compute_impurity(left, y, weights) for left in [np.zeros(len(y)), *splits])
