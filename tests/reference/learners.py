"""Reference OneR, IBk, LWL and RIPPER's first stage, on arrays with NaN for missing values."""

import numpy as np

from tests.reference.c45 import compute_weighted_entropy
from tests.reference.distances import compute_distances, compute_max_differences


def sum_class_weights(y, weights):
    return np.bincount(y, weights, y.max() + 1)


def fit_one_r(X, y, weights, categorical, min_bucket=6):
    """Return the selected column, and its predictions for the training rows."""
    max_correct = -1
    for column, x in enumerate(X.T):
        buckets = []
        for value in np.unique(x[~np.isnan(x)]):
            group = x == value
            if buckets and not categorical[column]:
                bucket_weights = sum_class_weights(y, weights * buckets[-1])
                same_majority = (
                    bucket_weights.argmax() == sum_class_weights(y, weights * group).argmax()
                )
                if same_majority or bucket_weights.max() < min_bucket:
                    group = group | buckets.pop()
            buckets.append(group)
        predictions = np.zeros_like(y)
        for bucket in [*buckets, np.isnan(x)]:
            predictions[bucket] = sum_class_weights(y, weights * bucket).argmax()
        if (correct := weights[predictions == y].sum()) > max_correct:
            max_correct, best = correct, (column, predictions)
    return best


def compute_ibk_distances(X, categorical, queries):
    return compute_distances(compute_max_differences(X, categorical, queries), "euclidean")


def predict_ibk(X, y, weights, categorical, queries, k):
    for distances in compute_ibk_distances(X, categorical, queries):
        is_neighbor = distances <= np.sort(distances)[:k][-1] + 1e-12
        votes = sum_class_weights(y, weights * is_neighbor) + 1 / weights.sum()
        yield votes / votes.sum()


def predict_lwl(X, y, weights, categorical, queries):
    for query, distances in zip(
        queries, compute_ibk_distances(X, categorical, queries), strict=True
    ):
        w = weights * (1.0001 - distances / (distances.max() or 1))
        min_cost, branch = np.inf, sum_class_weights(y, w)
        for column, x in enumerate(X.T):
            values = np.unique(x[~np.isnan(x)])
            for operand in values if categorical[column] else (values[:-1] + values[1:]) / 2:
                column_values = np.append(x, query[column])
                passes = (
                    column_values == operand if categorical[column] else column_values > operand
                )
                sides = np.where(np.isnan(column_values), 2, passes)
                branch_weights = [
                    sum_class_weights(y, w * (sides[:-1] == side)) for side in range(3)
                ]
                if (cost := sum(map(compute_weighted_entropy, branch_weights))) < min_cost - 1e-9:
                    min_cost, branch = cost, branch_weights[sides[-1]]
        branch = branch if branch.any() else sum_class_weights(y, w)
        yield branch / branch.sum()


def evaluate_condition(x, relation, operand):
    return {"=": np.equal, "<=": np.less_equal, ">=": np.greater_equal}[relation](x, operand)


def learn_ripper_rule(X, positive, categorical):
    """Grow and prune one rule, where every row has weight 2 in growing and 1 in pruning."""

    def compute_growing_precision(rows):
        return (2 * positive[rows].sum() + 1) / (2 * rows.sum() + 1)

    rule, coverage_masks = [], [np.ones(len(X), dtype=bool)]
    while not positive[coverage_masks[-1]].all():
        max_gain, best = 1e-6, None
        for column, x in enumerate(X.T):
            for operand in np.unique(x[coverage_masks[-1] & ~np.isnan(x)]):
                for relation in ["="] if categorical[column] else ["<=", ">="]:
                    rows = coverage_masks[-1] & evaluate_condition(x, relation, operand)
                    lift = compute_growing_precision(rows) / compute_growing_precision(
                        coverage_masks[-1]
                    )
                    if (gain := 2 * positive[rows].sum() * np.log(lift)) > max_gain:
                        max_gain, best = gain, ((column, relation, operand), rows)
        if best is None:
            break
        rule.append(best[0])
        coverage_masks.append(best[1])
    length = np.argmax([(positive[rows].sum() + 1) / (rows.sum() + 2) for rows in coverage_masks])
    return rule[:length], coverage_masks[length]
