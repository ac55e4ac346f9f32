"""Outlier scores based on a row's leaf in a C4.5 tree."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.c45 import Tree
from noisecore.learners.c45 import C45Classifier
from noisecore.outliers.task import OutlierTask


def compute_ds(task: OutlierTask, *, min_leaf: float = 1) -> NDArray[np.float64]:
    """Disjunct size: ``-(leaf size - 1) / (maximum leaf size - 1)``."""
    _, leaves = _fit_tree(task, growth="full", min_leaf=min_leaf)
    leaf_sizes = np.bincount(leaves)
    return (1 - leaf_sizes[leaves]) / max(int(leaf_sizes.max()) - 1, 1)


def compute_td(task: OutlierTask, *, min_leaf: float = 2) -> NDArray[np.float64]:
    """Tree depth: the depth of the row's leaf in an unpruned tree."""
    tree, leaves = _fit_tree(task, growth="unpruned", min_leaf=min_leaf)
    return tree.depths[leaves].astype(np.float64)


def compute_tdwp(
    task: OutlierTask, *, min_leaf: float = 2, confidence: float = 0.25
) -> NDArray[np.float64]:
    """Tree depth with pruning."""
    tree, leaves = _fit_tree(task, min_leaf=min_leaf, confidence=confidence)
    return tree.depths[leaves].astype(np.float64)


def compute_dcp(
    task: OutlierTask, *, min_leaf: float = 2, confidence: float = 0.25
) -> NDArray[np.float64]:
    """Disjunct class percentage: the negative fraction of the pruned leaf with the row's label."""
    _, leaves = _fit_tree(task, min_leaf=min_leaf, confidence=confidence)
    labels = task.data.labels
    joint_codes = leaves.astype(np.intp) * labels.n_classes + labels.codes
    return -np.bincount(joint_codes)[joint_codes] / np.bincount(leaves)[leaves]


def _fit_tree(task: OutlierTask, **options: float | str) -> tuple[Tree, NDArray[np.int32]]:
    data = task.data
    tree = C45Classifier().set_params(**options).as_kernel().fit(data, data.weights)
    return tree, tree.apply(data.table)
