"""Outlier scores based on forests."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.ensemble import IsolationForest

from noisecore.kernels.binning import BinnedTable, fit_binning
from noisecore.kernels.forest import Forest
from noisecore.kernels.proximity import Leaves, find_leaf_ranks, sum_proximities
from noisecore.kernels.training import TrainingSet
from noisecore.learners.forest import ForestClassifier
from noisecore.outliers.dense import DenseEncoder
from noisecore.outliers.task import OutlierTask
from noisecore.parallel import map_blocks, split_range
from noisecore.parameters import check_choice, check_integer
from noisecore.table import Table

_ISOLATION_ROWS_PER_BLOCK = 16_384


class RFOEXFactors(NamedTuple):
    """The three parts of the ``"rf_oex"`` score, which is their sum. Higher is more outlying."""

    class_distance: NDArray[np.float64]
    """The row's distance from its class, in mean absolute deviations of that class."""
    confusion: NDArray[np.float64]
    """The scaled fraction of its closest rows that have another label."""
    isolation: NDArray[np.float64]
    """The scaled complement of its mean proximity to its closest rows."""


def compute_isolation_scores(
    task: OutlierTask, *, n_estimators: int = 100, max_samples: int = 256
) -> NDArray[np.float64]:
    """scikit-learn's isolation forest: from 0 to 1, higher for a row that few splits isolate."""
    table = task.data.table
    encoder = DenseEncoder(table)
    blocks = split_range(table.n_rows, _ISOLATION_ROWS_PER_BLOCK)
    dense = np.concatenate([_encode_block(encoder, table, rows) for rows in blocks])
    forest = IsolationForest(
        n_estimators=check_integer("n_estimators", n_estimators),
        max_samples=min(check_integer("max_samples", max_samples, low=2), table.n_rows),
        random_state=task.seed,
    ).fit(dense)
    return np.concatenate(list(map_blocks(_score_block, blocks, forest, dense, **task.scheduling)))


def compute_rf_oex(
    task: OutlierTask, *, n_estimators: int = 100, proximity: str = "leaf"
) -> RFOEXFactors:
    """RF-OEX, from forest proximity: the fraction of trees that put two rows in the same leaf."""
    labels = task.data.labels
    leaves = _find_leaves(task, check_integer("n_estimators", n_estimators), proximity)
    sums = sum_proximities(leaves, labels.codes, **task.scheduling)
    class_sizes = labels.counts[labels.codes]

    def compute_class_means(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(labels.codes, values)[labels.codes] / class_sizes

    distance = len(class_sizes) / sums.to_class
    offset = distance - compute_class_means(distance)
    deviation = compute_class_means(np.abs(offset))
    # In a class of equidistant rows, the deviation is only rounding error.
    deviation[deviation < 1e-9 * distance] = np.inf
    weight = distance.max() / 4
    return RFOEXFactors(
        offset / deviation,
        weight * sums.other_class_counts / class_sizes,
        weight * (1 - sums.to_closest / class_sizes),
    )


def _encode_block(encoder: DenseEncoder, table: Table, rows: slice) -> NDArray[np.float32]:
    return encoder.encode(table.take_rows(rows)).astype(np.float32)


def _score_block(
    forest: IsolationForest, dense: NDArray[np.float32], rows: slice
) -> NDArray[np.float64]:
    return -forest.score_samples(dense[rows])


def _find_leaves(task: OutlierTask, n_trees: int, proximity: str) -> Leaves:
    """Return rows x trees: each row's leaf, or the class that the tree predicts for it."""
    check_choice("proximity", proximity, ("leaf", "prediction"))
    data, n_jobs = task.data, task.n_jobs
    binned = fit_binning(data.table, n_jobs=n_jobs).apply(data.table, n_jobs)
    if proximity == "leaf":
        return find_leaf_ranks(
            _fit_forest(binned, data, n_trees, task.seed, n_jobs), binned, n_jobs
        )
    seeds = range(task.seed, task.seed + n_trees)
    return np.column_stack(
        list(map_blocks(_predict_with_tree, seeds, binned, data, **task.scheduling))
    )


def _fit_forest(
    binned: BinnedTable, data: TrainingSet, n_trees: int, seed: int, n_jobs: int | None
) -> Forest:
    forest = ForestClassifier(n_trees, n_jobs=n_jobs, random_state=seed)
    return forest.fit_binned(binned, data.labels, data.weights).forest_


def _predict_with_tree(binned: BinnedTable, data: TrainingSet, seed: int) -> NDArray[np.int32]:
    probabilities = _fit_forest(binned, data, 1, seed, 1).predict_proba(binned, n_jobs=1)
    return probabilities.argmax(axis=1).astype(np.int32)
