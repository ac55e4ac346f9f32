"""Reference implementations of entropy, MDL cut points and the information-based searches."""

from collections import Counter
from itertools import combinations
from math import log2, sqrt

import numpy as np


def compute_entropy(*columns):
    counts = Counter(zip(*columns, strict=True)).values()
    return -sum(count / len(columns[0]) * log2(count / len(columns[0])) for count in counts)


def compute_information(a, b, *conditions):
    if not conditions:
        return compute_entropy(a) + compute_entropy(b) - compute_entropy(a, b)
    return (
        compute_entropy(a, *conditions)
        + compute_entropy(b, *conditions)
        - compute_entropy(a, b, *conditions)
        - compute_entropy(*conditions)
    )


def compute_symmetric_uncertainty(a, b):
    return 2 * compute_information(a, b) / (compute_entropy(a) + compute_entropy(b))


def find_mdl_cut_points(x, y):
    values = np.unique(x)
    cut_points = (values[:-1] + values[1:]) / 2
    if not len(cut_points):
        return []
    gains = np.array([compute_information(x <= cut_point, y) for cut_point in cut_points])
    cut_point = cut_points[np.argmax(gains > gains.max() - 1e-12)]
    left, right = y[x <= cut_point], y[x > cut_point]
    cost = log2(len(cut_points)) + log2(3 ** len(set(y)) - 2) - len(set(y)) * compute_entropy(y)
    cost += len(set(left)) * compute_entropy(left) + len(set(right)) * compute_entropy(right)
    if gains.max() <= max(cost, 0) / len(y):
        return []
    return [
        *find_mdl_cut_points(x[x <= cut_point], left),
        cut_point,
        *find_mdl_cut_points(x[x > cut_point], right),
    ]


def select_forward(method, X, y, selected_count):
    def compute_merit(x, selected):
        if not selected:
            return compute_information(x, y)
        if method == "mrmr":
            return compute_information(x, y) - np.mean(
                [compute_information(x, s) for s in selected]
            )
        if method == "jmi":
            return sum(compute_information(list(zip(x, s, strict=True)), y) for s in selected)
        return min(compute_information(x, y), *(compute_information(x, y, s) for s in selected))

    order = []
    for _ in range(selected_count):
        remaining = [j for j in range(X.shape[1]) if j not in order]
        order.append(max(remaining, key=lambda j: compute_merit(X[:, j], list(X.T[order]))))
    return order


def select_fcbf(X, y):
    selected = []
    for j in sorted(range(X.shape[1]), key=lambda j: -compute_symmetric_uncertainty(X[:, j], y)):
        if all(
            compute_symmetric_uncertainty(X[:, j], X[:, k])
            < compute_symmetric_uncertainty(X[:, j], y)
            for k in selected
        ):
            selected.append(j)
    return sorted(selected)


def find_best_cfs_subset(X, y):
    columns = range(X.shape[1])
    relevance = [compute_symmetric_uncertainty(x, y) for x in X.T]
    redundancy = {
        (a, b): compute_symmetric_uncertainty(X[:, a], X[:, b]) for a, b in combinations(columns, 2)
    }

    def compute_merit(subset):
        pairs = sum(redundancy[pair] for pair in combinations(subset, 2))
        return sum(relevance[j] for j in subset) / sqrt(len(subset) + 2 * pairs)

    return list(
        max((s for size in columns for s in combinations(columns, size + 1)), key=compute_merit)
    )


# The data sets that have Weka reference outputs in the shared directory.
WEKA_SETS = [
    *(f"defect/nasa-original/{name}.arff" for name in ("CM1", "KC1", "PC1")),
    *(f"uci/small/{name}.arff" for name in ("anneal", "autos", "hepatitis", "sonar")),
    *(f"uci/weka/{name}.arff" for name in ("breast-cancer", "credit-g", "diabetes", "glass")),
    *(f"uci/weka/{name}.arff" for name in ("ionosphere", "iris", "labor", "segment-challenge")),
    *(f"uci/weka/{name}.arff" for name in ("soybean", "vote")),
]
