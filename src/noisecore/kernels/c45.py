"""The C4.5 decision tree on encoded data."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from noisecore._core import learners
from noisecore.kernels.training import TrainingSet
from noisecore.table import Table

GROWTH_MODES = ("pruned", "unpruned", "full")


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in breadth-first order, the root first."""

    columns: NDArray[np.int32]
    """The column that a node tests; -1 at a leaf."""
    thresholds: NDArray[np.float64]
    """Values up to this go to the first child. NaN if a node has one child for each category."""
    children: NDArray[np.int32]
    """The children of node ``i`` are ``range(children[i], children[i + 1])``."""
    counts: NDArray[np.float64]
    """The training weight that reached each node, by class."""

    @property
    def sizes(self) -> NDArray[np.float64]:
        return self.counts.sum(axis=1)

    @cached_property
    def parents(self) -> NDArray[np.intp]:
        """-1 for the root."""
        return np.repeat(np.arange(-1, len(self.columns)), np.diff(self.children, prepend=0))

    @cached_property
    def depths(self) -> NDArray[np.intp]:
        level_ends = [1]
        while level_ends[-1] < len(self.columns):
            level_ends.append(self.children[level_ends[-1]])
        return np.searchsorted(level_ends, np.arange(len(self.columns)), side="right")

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        return learners.predict_tree_probabilities(
            self.columns, self.thresholds, self.children, self.counts, table.values
        )

    def apply(self, table: Table) -> NDArray[np.int32]:
        return learners.find_tree_leaves(
            self.columns, self.thresholds, self.children, self.counts, table.values
        )


@dataclass(frozen=True)
class C45:
    growth: str = "pruned"
    min_leaf: float = 2
    confidence: float = 0.25

    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int = 0) -> Tree:
        growth, z = GROWTH_MODES.index(self.growth), -NormalDist().inv_cdf(self.confidence)
        return Tree(
            *learners.fit_c45(
                data.sorted_columns, weights, growth, self.min_leaf, self.confidence, z
            )
        )
