"""Train a learner on one partition. The in-memory and the distributed vote both use this."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.balance import balance_weights, predict_balanced
from noisecore.kernels.training import Learner, Model, TrainingSet
from noisecore.table import Table
from noisecore.table.folds import assign_folds

ABSTAINED = -1
"""The class code of a model that makes no prediction for a row."""

_MIN_TRAINABLE_ROWS, _MIN_TRAINABLE_FRACTION = 10, 0.01


@dataclass(frozen=True, eq=False)
class PartitionFold:
    weights: NDArray[np.float64]
    """For the partition's rows; zero for the held-out rows."""
    held_out: Table


@dataclass(frozen=True, eq=False)
class TrainingPartition:
    """The rows are in canonical order, so the input order changes no vote."""

    data: TrainingSet
    weights: NDArray[np.float64]
    seed: int
    folds: list[PartitionFold]
    held_out_rows: NDArray[np.intp]
    """The table indices of the held-out rows, in fold order."""
    predicted_rows: NDArray[np.intp]
    """The table indices of the rows that the model of the full partition classifies."""
    query_rows: NDArray[np.intp]
    """``predicted_rows`` without duplicates, which are classified once."""
    query_of_row: NDArray[np.intp]


def find_trainable_classes(class_counts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Mask the classes to train on. Balancing would let a few mistyped labels claim regions."""
    min_count = min(_MIN_TRAINABLE_ROWS, _MIN_TRAINABLE_FRACTION * class_counts.sum())
    is_trainable = class_counts >= min_count
    return is_trainable if np.count_nonzero(is_trainable) > 1 else class_counts > 0


def make_partition(
    all_data: TrainingSet,
    member_mask: NDArray[np.bool_],
    n_folds: int | None,
    balance: bool,
    generator: np.random.Generator,
) -> TrainingPartition:
    """Build the partition of the rows of ``member_mask``, of which one must have nonzero weight.

    With ``n_folds=None``, the model of the full partition also classifies its training rows.
    """
    order = all_data.canonical_order
    is_member = member_mask[order]
    rows, predicted_rows = order[is_member], order[~is_member] if n_folds else order
    data = all_data.take_rows(rows)

    def adjust_weights(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return balance_weights(weights, data.labels.codes) if balance else weights

    fold_of_row = assign_folds(all_data.duplicate_ids[rows], data.labels, n_folds or 1, generator)
    folds = []
    # Every fold needs training rows with nonzero weight.
    if np.ptp(fold_of_row[data.weights > 0]):
        for fold in np.unique(fold_of_row):
            is_held_out = fold_of_row == fold
            weights = adjust_weights(data.weights * ~is_held_out)
            folds.append(PartitionFold(weights, data.table.take_rows(is_held_out)))
    is_first_duplicate = np.diff(all_data.duplicate_ids[predicted_rows], prepend=-1) != 0
    return TrainingPartition(
        data,
        adjust_weights(data.weights),
        int(generator.integers(2**62)),
        folds,
        rows[np.argsort(fold_of_row, stable=True)],
        predicted_rows,
        predicted_rows[is_first_duplicate],
        np.cumsum(is_first_duplicate) - 1,
    )


def _predict_table(model: Model, table: Table) -> NDArray[np.float64]:
    return model.predict_proba(table)


@dataclass(frozen=True, eq=False)
class PartitionTrainer:
    """One learner on one partition."""

    partition_index: int
    partition: TrainingPartition
    learner_index: int
    learner: Learner

    def fit_model(self, fold: int | None = None) -> Model:
        """Fit on the full partition, or on the training rows of ``fold``."""
        partition = self.partition
        weights = partition.weights if fold is None else partition.folds[fold].weights
        seed = partition.seed + (self.learner_index << 20) + (0 if fold is None else fold + 1)
        return self.learner.fit(partition.data, weights, seed)

    def predict_held_out(
        self,
        fold_range: slice = slice(None),
        predict: Callable[[Model, Table], NDArray[np.float64]] = _predict_table,
    ) -> NDArray[np.float64]:
        """Return the cross-validated probabilities of the held-out rows of ``fold_range``."""
        folds = list(enumerate(self.partition.folds))[fold_range]
        return np.vstack([predict(self.fit_model(index), fold.held_out) for index, fold in folds])


def predict_classes(
    probabilities: NDArray[np.float64], data: TrainingSet, rows: NDArray[np.intp], balance: bool
) -> NDArray[np.integer]:
    """Return a class code or ``ABSTAINED`` for each of ``rows``, from its ``probabilities``."""
    if not balance:
        return probabilities.argmax(axis=1)
    predicted = predict_balanced(probabilities, data.labels.codes[rows], data.weights[rows])
    # A constant prediction would vote against every row of an arbitrary class.
    return predicted if np.ptp(predicted) else np.full_like(predicted, ABSTAINED)
