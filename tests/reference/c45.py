"""Reference C4.5. Tables are float arrays with NaN for missing values; categories are codes."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

Z = 0.6744897501960817
EPS = 1e-6


def compute_weighted_entropy(counts):
    """Return the total weight times the entropy in bits."""
    counts = np.asarray(counts, dtype=float)
    return (xlogy(counts.sum(), counts.sum()) - xlogy(counts, counts).sum()) / np.log(2)


def compute_error_upper_bound(n, errors):
    if errors < 1:
        zero_error_bound = n * (1 - 0.25 ** (1 / n))
        return (
            errors
            + zero_error_bound
            + errors * (compute_error_upper_bound(n, 1) - 1 - zero_error_bound)
        )
    if errors + 0.5 >= n:
        return max(n, errors)
    error_rate = (errors + 0.5) / n
    standard_error = np.sqrt(error_rate * (1 - error_rate) / n + Z**2 / (4 * n**2))
    return n * (error_rate + Z**2 / (2 * n) + Z * standard_error) / (1 + Z**2 / n)


@dataclass
class ReferenceNode:
    counts: np.ndarray
    column: int = -1
    threshold: float = np.nan
    children: list = field(default_factory=list)

    def count_errors(self):
        leaf_errors = self.counts.sum() - self.counts.max()
        return (
            sum(child.count_errors() for child in self.children) if self.children else leaf_errors
        )


class ReferenceC45:
    """A node's rows are a weight vector over the full table, zero for rows outside the node."""

    def __init__(self, X, y, weights, n_categories, prune=True, min_leaf=2):
        self.X, self.y, self.weights, self.n_categories = X, y, weights, n_categories
        self.min_leaf = min_leaf
        self.root = self.grow_subtree(weights)
        self.collapse_subtree(self.root)
        if prune:
            self.root = self.prune_subtree(self.root, weights)

    def count_classes(self, w):
        return np.bincount(self.y, w, self.y.max() + 1)

    def compute_branch_masks(self, column, threshold, x):
        if self.n_categories[column]:
            return [x == code for code in range(self.n_categories[column])]
        return [x <= threshold, x > threshold]

    def split_weights(self, node, w):
        x = self.X[:, node.column]
        branch_weights = [
            w * mask for mask in self.compute_branch_masks(node.column, node.threshold, x)
        ]
        return [
            branch + w * np.isnan(x) * branch.sum() / np.sum(branch_weights)
            for branch in branch_weights
        ]

    def compute_gain(self, column, threshold, w):
        x = self.X[:, column]
        branch_weights = [
            self.count_classes(w * mask) for mask in self.compute_branch_masks(column, threshold, x)
        ]
        gain = (
            compute_weighted_entropy(sum(branch_weights))
            - sum(map(compute_weighted_entropy, branch_weights))
        ) / w.sum()
        return gain, [branch.sum() for branch in branch_weights]

    def find_best_split(self, column, w):
        x = self.X[:, column]
        if self.n_categories[column]:
            gain, sizes = self.compute_gain(column, np.nan, w)
            is_valid = sum(size >= self.min_leaf - EPS for size in sizes) >= 2
            return (gain, sizes, np.nan) if is_valid else None
        min_weight = max(self.min_leaf, min(25, 0.1 * w[~np.isnan(x)].sum() / (self.y.max() + 1)))
        values = np.unique(x[(w > 0) & ~np.isnan(x)])
        splits = [
            (*self.compute_gain(column, split, w), split)
            for split in (values[:-1] + values[1:]) / 2
        ]
        splits = [split for split in splits if min(split[1]) >= min_weight - EPS]
        if not splits:
            return None
        best = splits[0]
        for split in splits:
            best = split if split[0] > best[0] + EPS else best
        gain = best[0] - np.log2(len(splits)) / w.sum()
        threshold = x[(self.weights > 0) & (x <= best[2])].max()
        return (gain, best[1], threshold) if gain >= EPS else None

    def grow_subtree(self, w):
        node = ReferenceNode(self.count_classes(w))
        if w.sum() < 2 * self.min_leaf - EPS or node.count_errors() < EPS:
            return node
        candidates = {j: c for j in range(self.X.shape[1]) if (c := self.find_best_split(j, w))}
        is_high_cardinality = self.n_categories >= 0.3 * self.weights.sum()
        gains = [
            candidates[j][0]
            for j in candidates
            if is_high_cardinality.all() or not is_high_cardinality[j]
        ]
        best_ratio = 0
        for j, (gain, sizes, threshold) in candidates.items():
            ratio = (
                gain * w.sum() / compute_weighted_entropy([*sizes, max(0, w.sum() - sum(sizes))])
            )
            if gains and gain >= np.mean(gains) - 1e-3 and ratio > best_ratio + EPS:
                node.column, node.threshold, best_ratio = j, threshold, ratio
        if best_ratio:
            node.children = [self.grow_subtree(branch) for branch in self.split_weights(node, w)]
        return node

    def collapse_subtree(self, node):
        if node.count_errors() >= ReferenceNode(node.counts).count_errors() - 1e-3:
            node.children = []
        for child in node.children:
            self.collapse_subtree(child)

    def estimate_errors(self, node, w):
        if w.sum() < EPS:
            return 0
        if node.children:
            return sum(
                map(self.estimate_errors, node.children, self.split_weights(node, w), strict=True)
            )
        return compute_error_upper_bound(w.sum(), w.sum() - self.count_classes(w).max())

    def prune_subtree(self, node, w):
        leaf = ReferenceNode(self.count_classes(w))
        if not node.children:
            return leaf
        node.counts = leaf.counts
        node.children = list(
            map(self.prune_subtree, node.children, self.split_weights(node, w), strict=True)
        )
        largest_child = max(reversed(node.children), key=lambda child: round(child.counts.sum(), 6))
        as_leaf, as_subtree, as_raised = (
            self.estimate_errors(n, w) for n in (leaf, node, largest_child)
        )
        if as_leaf <= min(as_subtree, as_raised) + 0.1 + EPS:
            return leaf
        return self.prune_subtree(largest_child, w) if as_raised <= as_subtree + 0.1 + EPS else node

    def predict_proba(self, row, node=None):
        node = node or self.root
        if node.children and np.isnan(row[node.column]):
            nonempty_children = [child for child in node.children if child.counts.any()]
            return (
                sum(c.counts.sum() * self.predict_proba(row, c) for c in nonempty_children)
                / node.counts.sum()
            )
        if node.children:
            child = node.children[
                self.compute_branch_masks(node.column, node.threshold, row[node.column]).index(True)
            ]
            if child.counts.any():
                return self.predict_proba(row, child)
        return node.counts / node.counts.sum()
