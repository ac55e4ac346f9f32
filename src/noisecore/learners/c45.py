"""The C4.5 decision tree."""

from typing import Literal

import numpy as np

from noisecore.kernels.c45 import C45, GROWTH_MODES, Tree
from noisecore.learners.interpretable import InterpretableClassifier
from noisecore.parameters import check_choice, check_number
from noisecore.typing import CategoricalFeatures, TableLike


class C45Classifier(InterpretableClassifier):
    """Quinlan's C4.5 decision tree, with the rules and defaults of Weka's J48.

    Splits maximise the gain ratio, and each category gets one branch. ``predict_proba`` distributes
    a row with a missing value over all branches, whereas ``apply`` follows the branch with the
    largest weight. ``print(model)`` shows the tree.

    Parameters
    ----------
    growth : {"pruned", "unpruned", "full"}
        ``"pruned"`` is J48's default, with subtree raising. ``"unpruned"`` is J48's ``-U``, which
        collapses only the subtrees that correct no training error. ``"full"`` is our own mode,
        which splits whatever the gain: with ``min_leaf=1``, until a leaf is pure or its rows are
        identical.
    min_leaf : float
        The minimum weight in each of at least two branches of a split.
    confidence : float
        The confidence factor of pruning, in (0, 0.5]. Smaller values prune more.

    Attributes
    ----------
    model_ : Tree
        Arrays with one entry per node, to index with ``apply(X)``: ``depths``, ``sizes``,
        ``counts`` (by class), ``parents``, ``columns`` and ``thresholds``.

    Notes
    -----
    A split may lie between any two distinct values. Weka requires them to be more than 1e-5 apart,
    which makes its tree depend on the columns' units. A tree is at most 2,000 levels deep.

    References
    ----------
    J. R. Quinlan (1993). C4.5: Programs for Machine Learning. Morgan Kaufmann.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(30)], ["clean"] * 20 + ["faulty"] * 10
    >>> model = nc.C45Classifier().fit(X, y)
    >>> print(model)
    x0 <= 19: clean (20)
    x0 > 19: faulty (10)
    """

    model_: Tree

    def __init__(
        self,
        *,
        growth: Literal["pruned", "unpruned", "full"] = "pruned",
        min_leaf: float = 2,
        confidence: float = 0.25,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.growth = growth
        self.min_leaf = min_leaf
        self.confidence = confidence
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def as_kernel(self) -> C45:
        return C45(
            check_choice("growth", self.growth, GROWTH_MODES),
            check_number("min_leaf", self.min_leaf, brackets="(]"),
            check_number("confidence", self.confidence, 0, 0.5, brackets="(]"),
        )

    def explain(self, X: TableLike) -> list[str]:
        """Return each row's decision path, up to the first test on a missing value."""
        table = self._encode_for_predict(X)
        tree, texts = self.model_, super().explain(table)
        leaves = tree.apply(table)
        incomplete_rows = np.flatnonzero(np.isnan(table.values).any(axis=1))
        probabilities = tree.predict_proba(table.take_rows(incomplete_rows))
        for row, row_probabilities in zip(incomplete_rows, probabilities, strict=True):
            path = self._get_path(leaves[row])
            tested_columns = tree.columns[tree.parents[path]]
            if (is_missing := np.isnan(table.values[row, tested_columns])).any():
                stop = is_missing.argmax()
                conditions = [self._format_branch(node) for node in path[:stop]]
                conditions.append(f"{self.schema_.names[tested_columns[stop]]} is missing")
                label = self.classes_[row_probabilities.argmax()]
                outcome = f"{label} ({row_probabilities.max():.0%} over all branches)"
                texts[row] = self._format_rule(conditions, outcome)
        return texts

    def _describe_rule(self, rule_index: int) -> str:
        conditions = [self._format_branch(node) for node in self._get_path(rule_index)]
        return (
            self._format_rule(conditions, self._format_leaf(rule_index))
            if rule_index
            else f"always {self._format_leaf(0)}"
        )

    def _format_lines(self) -> list[str]:
        tree, lines = self.model_, []
        stack = [0]
        while stack:
            node = stack.pop()
            stack.extend(reversed(range(tree.children[node], tree.children[node + 1])))
            if node:
                outcome = f": {self._format_leaf(node)}" if tree.columns[node] < 0 else ""
                lines.append("|   " * (tree.depths[node] - 1) + self._format_branch(node) + outcome)
        return lines or [self._describe_rule(0)]

    def _get_path(self, node: int) -> list[int]:
        """Return the nodes from below the root down to ``node``."""
        path = []
        while node:
            path.append(node)
            node = self.model_.parents[node]
        return path[::-1]

    def _format_branch(self, node: int) -> str:
        tree = self.model_
        parent = tree.parents[node]
        branch, threshold = node - tree.children[parent], tree.thresholds[parent]
        value = branch if np.isnan(threshold) else threshold
        return self._format_condition(tree.columns[parent], ">" if branch else "<=", value)

    def _format_leaf(self, node: int) -> str:
        counts = self.model_.counts
        return self._format_outcome(counts[node], counts[self.model_.parents[node]])
