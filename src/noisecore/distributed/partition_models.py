"""Train one learner on one sampled partition, as a model that can classify any chunk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore.distributed.sampling import TrainingSample, assign_partitions, concatenate_samples
from noisecore.ensemble.partitions import (
    ABSTAINED,
    PartitionTrainer,
    make_partition,
    predict_classes,
)
from noisecore.ensemble.rounds import VoteOptions
from noisecore.kernels.balance import fit_class_factors, scale_classes
from noisecore.kernels.training import Model, TrainingSet
from noisecore.parallel import raise_if_cancelled, split_range
from noisecore.table import Table

_ROWS_PER_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class PartitionModel:
    """A fitted model, with the cross-validated predictions for its training rows."""

    model: Model
    class_factors: NDArray[np.float64] | None
    """For ``scale_classes``; ``None`` if the prediction is constant, so the model abstains."""
    training_hashes: NDArray[np.uint64]
    """Ascending."""
    held_out_probabilities: NDArray[np.float64]
    held_out_codes: NDArray[np.integer]

    def classify_rows(
        self, table: Table, hashes: NDArray[np.uint64]
    ) -> tuple[NDArray[np.float64], NDArray[np.integer]]:
        """Return each row's class probabilities, and its class code or ``ABSTAINED``."""
        positions = self.training_hashes.searchsorted(hashes)
        is_training_row = positions < self.training_hashes.searchsorted(hashes, side="right")
        probabilities = np.empty((len(hashes), self.held_out_probabilities.shape[1]))
        codes = np.full(len(hashes), ABSTAINED)
        probabilities[is_training_row] = self.held_out_probabilities[positions[is_training_row]]
        codes[is_training_row] = self.held_out_codes[positions[is_training_row]]
        if not is_training_row.all():
            queries = table.take_rows(~is_training_row) if is_training_row.any() else table
            probabilities[~is_training_row] = predicted = _predict_in_blocks(self.model, queries)
            if self.class_factors is not None:
                scaled = scale_classes(predicted, self.class_factors)
                codes[~is_training_row] = scaled.argmax(axis=1)
        return probabilities, codes

    def __sizeof__(self) -> int:
        return 3 * self.held_out_probabilities.nbytes


def train_partition_model(
    options: VoteOptions,
    class_quota: int,
    seed: int,
    partition_index: int,
    learner_index: int,
    sample: TrainingSample,
) -> PartitionModel | None:
    """Return the model of one learner on one partition, or ``None`` if the partition is empty."""
    is_member = assign_partitions(sample.hashes, options.n_partitions) == partition_index
    if not sample.data.weights[is_member].any():
        return None
    learners = options.make_learners(sample.data.n_rows)
    # A partition-sized subsample of the other rows is the validation set for the class factors.
    validation_sample = sample.subsample_rows(1, class_quota, ~is_member)
    sample = concatenate_samples(sample.take_rows(is_member), validation_sample)
    data, n_classes = sample.data, sample.data.labels.n_classes
    partition = make_partition(
        data,
        np.arange(data.n_rows) < is_member.sum(),
        options.n_folds,
        options.balance,
        np.random.default_rng([seed, partition_index]),
    )
    learner = learners[learner_index]
    trainer = PartitionTrainer(partition_index, partition, learner_index, learner)

    rows = partition.held_out_rows if options.n_folds else partition.held_out_rows[:0]
    probabilities = np.zeros((len(rows), n_classes))
    codes: NDArray[np.integer] = np.full(len(rows), ABSTAINED)
    if partition.folds:
        probabilities = trainer.predict_held_out(predict=_predict_in_blocks)
        codes = predict_classes(probabilities, data, rows, options.balance)

    model = trainer.fit_model()
    factors: NDArray[np.float64] | None = None
    if not options.balance:
        factors = np.ones(n_classes)
    elif len(partition.query_rows):
        predicted = _predict_in_blocks(model, data.table.take_rows(partition.query_rows))
        factors = _fit_factors(predicted[partition.query_of_row], data, partition.predicted_rows)
    elif partition.folds:
        factors = _fit_factors(probabilities, data, rows)
    hashes = sample.hashes[rows]
    order = np.argsort(hashes, stable=True)
    return PartitionModel(model, factors, hashes[order], probabilities[order], codes[order])


def _fit_factors(
    probabilities: NDArray[np.float64], data: TrainingSet, rows: NDArray[np.intp]
) -> NDArray[np.float64] | None:
    """Return the balancing class factors, or ``None`` if they give a constant prediction."""
    factors = fit_class_factors(probabilities, data.labels.codes[rows], data.weights[rows])
    return factors if np.ptp(scale_classes(probabilities, factors).argmax(axis=1)) else None


def _predict_in_blocks(model: Model, table: Table) -> NDArray[np.float64]:
    """Return ``predict_proba``, with a check for cancellation before each block."""
    results = []
    for block in split_range(table.n_rows, _ROWS_PER_BLOCK):
        raise_if_cancelled()
        results.append(model.predict_proba(table.take_rows(block)))
    return np.vstack(results)
