"""The partition x learner vote matrix of Khoshgoftaar and Rebours."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from noisecore.docstrings import fill_docstring
from noisecore.ensemble.adapter import attach_frame
from noisecore.ensemble.canonical import find_canonical_order
from noisecore.ensemble.duplicates import limit_duplicates
from noisecore.ensemble.learners import LearnersLike
from noisecore.ensemble.partitions import (
    ABSTAINED,
    PartitionTrainer,
    find_trainable_classes,
    make_partition,
    predict_classes,
)
from noisecore.ensemble.rounds import VoteOptions
from noisecore.kernels.training import Model, TrainingSet, normalize_weights
from noisecore.parallel import map_blocks, split_range
from noisecore.parameters import make_generator
from noisecore.table import Table, encode_labels, encode_table, encode_weights
from noisecore.table.folds import assign_folds
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TableLike, TargetLike

_ROWS_PER_BLOCK = 4096
# The partitions of one batch are copied and sorted together, so this bounds the memory.
_MAX_BATCH_VALUES = 2**22


@overload
def vote_matrix(
    X: TableLike,
    y: TargetLike,
    learners: LearnersLike = ...,
    *,
    n_partitions: int = ...,
    n_folds: int | None = ...,
    balance: bool = ...,
    sample_weight: ColumnLike | None = ...,
    categorical_features: CategoricalFeatures = ...,
    random_state: RandomStateLike = ...,
    n_jobs: int | None = ...,
    return_partitions: Literal[False] = ...,
) -> NDArray[np.bool_]: ...


@overload
def vote_matrix(
    X: TableLike,
    y: TargetLike,
    learners: LearnersLike = ...,
    *,
    n_partitions: int = ...,
    n_folds: int | None = ...,
    balance: bool = ...,
    sample_weight: ColumnLike | None = ...,
    categorical_features: CategoricalFeatures = ...,
    random_state: RandomStateLike = ...,
    n_jobs: int | None = ...,
    return_partitions: Literal[True],
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]: ...


@fill_docstring
def vote_matrix(
    X: TableLike,
    y: TargetLike,
    learners: LearnersLike = None,
    *,
    n_partitions: int = 5,
    n_folds: int | None = 10,
    balance: bool = True,
    sample_weight: ColumnLike | None = None,
    categorical_features: CategoricalFeatures = "from_dtype",
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
    return_partitions: bool = False,
) -> NDArray[np.bool_] | tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Train every learner on every partition, and return which models misclassify each row.

    These are the votes of ``MultiplePartitioningFilter``, without a level or class limits.

    Parameters
    ----------
    return_partitions : bool
        Whether to return each row's partition too.

    Returns
    -------
    votes : ndarray of bool of shape (n_samples, n_partitions, n_learners)
        True where that model misclassifies that row.
    partitions : ndarray of shape (n_samples,)
        The partition of each row. It is returned only if ``return_partitions`` is true.

    References
    ----------
    T. M. Khoshgoftaar and P. Rebours (2007). Improving software quality prediction by noise
    filtering techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> nc.kernels.vote_matrix(X, y, ["c45", nc.OneRClassifier()], random_state=0).shape
    (200, 5, 2)
    """
    table = attach_frame(encode_table(X, categorical_features), X)
    labels = encode_labels(y, table.n_rows)
    weights = normalize_weights(encode_weights(sample_weight, table.n_rows))
    generator = make_generator(random_state)
    options = VoteOptions.from_parameters(learners, n_partitions, n_folds, balance)
    data = TrainingSet(table, labels, weights)
    data = find_canonical_order(data, n_jobs).apply(data, n_jobs)
    data.sort_rows(n_jobs)
    training_data, source_rows = prepare_training_set(data)
    predictions = compute_predictions(training_data, options, generator, n_jobs)
    predictions = predictions.take_rows(source_rows)
    errors = predictions.find_errors(data.labels.codes)
    return (errors, predictions.partitions) if return_partitions else errors


@dataclass(frozen=True, eq=False)
class EnsemblePredictions:
    """The predictions of all models for a set of rows."""

    partitions: NDArray[np.intp]
    predicted_codes: NDArray[np.signedinteger]
    """Partitions x learners x rows: a class code, or ``ABSTAINED``."""
    label_support: NDArray[np.float64]
    """The sum, over the models, of the probability of each row's label."""

    def take_rows(self, rows: NDArray[np.intp] | None) -> EnsemblePredictions:
        """Select ``rows``; ``None`` is all."""
        if rows is None:
            return self
        predicted_codes = self.predicted_codes.take(rows, axis=-1)
        return EnsemblePredictions(self.partitions[rows], predicted_codes, self.label_support[rows])

    def find_errors(self, codes: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Return rows x partitions x learners, true where the prediction differs from ``codes``."""
        errors = self.predicted_codes != codes.astype(self.predicted_codes.dtype)
        for model_index in np.ndindex(errors.shape[:2]):
            errors[model_index] &= self.predicted_codes[model_index] != ABSTAINED
        return errors.transpose(2, 0, 1)

    def find_partition_errors(self, errors: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return whether all models of each row's partition misclassify it."""
        return errors[np.arange(len(errors)), self.partitions].all(axis=1)

    def predict_majority_class(self, codes: NDArray[np.int32], n_classes: int) -> NDArray[np.int32]:
        """Return each row's modal prediction. Ties prefer its label, then the lowest code."""
        majority_codes, max_counts = codes.copy(), np.zeros(len(codes), dtype=np.int32)
        for code in range(n_classes):
            counts = (codes == code).astype(np.int32)
            for predicted in self.predicted_codes.reshape(-1, len(codes)):
                counts += (predicted == code) * np.int8(2)
            majority_codes[counts > max_counts] = code
            np.maximum(max_counts, counts, out=max_counts)
        return majority_codes


def allocate_predicted_codes(
    shape: tuple[int, ...], data: TrainingSet
) -> NDArray[np.signedinteger]:
    """Return ``shape`` x rows, filled with ``ABSTAINED``, in the smallest type for a class code."""
    code_type = np.min_scalar_type(-data.labels.n_classes)
    return np.full((*shape, data.n_rows), ABSTAINED, dtype=code_type)


def prepare_training_set(data: TrainingSet) -> tuple[TrainingSet, NDArray[np.intp] | None]:
    """Return ``limit_duplicates``, with zero weight for the classes that are too small to learn."""
    data, source_rows = limit_duplicates(data)
    labels = data.labels
    is_trainable = find_trainable_classes(labels.take_rows(data.weights > 0).counts)
    if labels.counts[~is_trainable].any():
        data = TrainingSet(data.table, labels, data.weights * is_trainable[labels.codes])
    return data, source_rows


def compute_predictions(
    data: TrainingSet,
    options: VoteOptions,
    generator: np.random.Generator,
    n_jobs: int | None,
    progress: str | None = None,
) -> EnsemblePredictions:
    """Train every learner on every partition, and classify every row with every model."""
    n_partitions = options.n_partitions
    learners = options.make_learners(data.n_rows)
    predictions = EnsemblePredictions(
        assign_folds(data.duplicate_ids, data.labels, n_partitions, generator),
        allocate_predicted_codes(options.shape, data),
        np.zeros(data.n_rows),
    )
    predictor = _BatchPredictor(data, options.balance, predictions, n_jobs, progress)
    trainable_partitions = np.flatnonzero(np.bincount(predictions.partitions, data.weights))
    batch_size = _MAX_BATCH_VALUES * n_partitions // (data.n_rows * data.table.n_columns)
    for batch in split_range(len(trainable_partitions), batch_size):
        trainers = []
        for index in trainable_partitions[batch].tolist():
            partition = make_partition(
                data, predictions.partitions == index, options.n_folds, options.balance, generator
            )
            trainers += [PartitionTrainer(index, partition, *item) for item in enumerate(learners)]
        predictor.predict_batch(trainers)
    return predictions


class _PredictionBlock(NamedTuple):
    trainer_index: int
    is_held_out: bool
    span: slice
    """A range of the partition's ``folds`` if ``is_held_out``, else of its ``query_rows``."""


@dataclass(frozen=True, eq=False)
class _BatchPredictor:
    """Fills ``predictions``, one batch of partitions at a time."""

    data: TrainingSet
    balance: bool
    predictions: EnsemblePredictions
    n_jobs: int | None
    progress: str | None

    def predict_batch(self, trainers: list[PartitionTrainer]) -> None:
        models = list(self._map_stage("training", _fit_full_model, range(len(trainers)), trainers))
        # Folds make many short calls and queries a few long ones, so interleaving them reduces
        # contention for the GIL.
        blocks = []
        for index, trainer in enumerate(trainers):
            partition = trainer.partition
            folds_per_block = 4 * _ROWS_PER_BLOCK // partition.data.n_rows
            fold_spans = split_range(len(partition.folds), folds_per_block)
            query_spans = split_range(len(partition.query_rows), _ROWS_PER_BLOCK)
            blocks += [_PredictionBlock(index, True, span) for span in fold_spans]
            blocks += [_PredictionBlock(index, False, span) for span in query_spans]
        table = self.data.table
        results = self._map_stage("voting", _predict_block, blocks, trainers, models, table)
        for (index, is_held_out), group in groupby(
            zip(blocks, results, strict=True), key=lambda pair: pair[0][:2]
        ):
            trainer, probabilities = trainers[index], np.vstack([result for _, result in group])
            partition = trainer.partition
            if is_held_out:
                self._store_predictions(trainer, partition.held_out_rows, probabilities)
            else:
                probabilities = probabilities.take(partition.query_of_row, axis=0)
                self._store_predictions(trainer, partition.predicted_rows, probabilities)

    def _map_stage(self, stage: str, *arguments: Any) -> Iterator[Any]:
        progress = self.progress and f"{self.progress}: {stage}"
        return map_blocks(*arguments, n_jobs=self.n_jobs, progress=progress)

    def _store_predictions(
        self, trainer: PartitionTrainer, rows: NDArray[np.intp], probabilities: NDArray[np.float64]
    ) -> None:
        codes = self.data.labels.codes[rows]
        self.predictions.label_support[rows] += probabilities[np.arange(len(rows)), codes]
        self.predictions.predicted_codes[trainer.partition_index, trainer.learner_index, rows] = (
            predict_classes(probabilities, self.data, rows, self.balance)
        )


def _fit_full_model(trainers: list[PartitionTrainer], index: int) -> Model | None:
    return trainers[index].fit_model() if len(trainers[index].partition.query_rows) else None


def _predict_block(
    trainers: list[PartitionTrainer], models: list[Model], table: Table, block: _PredictionBlock
) -> NDArray[np.float64]:
    trainer = trainers[block.trainer_index]
    if block.is_held_out:
        return trainer.predict_held_out(block.span)
    queries = table.take_rows(trainer.partition.query_rows[block.span])
    return models[block.trainer_index].predict_proba(queries)
