"""Count the votes for the rows of one chunk. The result stays on the worker that computed it."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from noisecore.distributed.fingerprints import check_chunk, compute_fingerprint
from noisecore.distributed.partition_models import PartitionModel
from noisecore.distributed.sampling import assign_partitions, hash_rows
from noisecore.ensemble.canonical import CanonicalOrder
from noisecore.ensemble.votes import EnsemblePredictions, allocate_predicted_codes
from noisecore.kernels.training import TrainingSet
from noisecore.parallel import split_range

# A row's sort key packs three fields into one integer, from high bits to low: its vote count, one
# minus the mean probability of its label, and its hash.
TIE_BITS = 26
VOTE_SHIFT = 2 * TIE_BITS
MAX_MODELS = 2 ** (63 - VOTE_SHIFT) - 2

_ROWS_PER_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class ChunkVotes:
    """For each row of a chunk, the result of the last round that included it."""

    fingerprint: int
    codes: NDArray[np.signedinteger]
    suggested_codes: NDArray[np.signedinteger]
    partitions: NDArray[np.int16]
    error_bits: NDArray[np.uint8]
    is_wrong_in_partition: NDArray[np.bool_]
    """Whether all models of the row's partition misclassify it."""
    sort_keys: NDArray[np.int64]
    candidate_mask: NDArray[np.bool_]
    removed_in: NDArray[np.int32]
    """The round, from 1; 0 for a kept row."""
    split_mask: NDArray[np.bool_]
    """The rows that ``splits.mark_split_rows`` excludes from the candidates."""

    @classmethod
    def make_initial(cls, chunk: TrainingSet, model_count: int) -> ChunkVotes:
        """Return the state before the first round."""
        n_rows = chunk.n_rows
        codes = chunk.labels.codes.astype(np.min_scalar_type(-chunk.labels.n_classes))
        return cls(
            compute_fingerprint(chunk),
            codes,
            codes,
            np.zeros(n_rows, np.int16),
            np.zeros((n_rows, -(-model_count // 8)), np.uint8),
            np.zeros(n_rows, bool),
            np.zeros(n_rows, np.int64),
            np.zeros(n_rows, bool),
            np.zeros(n_rows, np.int32),
            np.zeros(n_rows, bool),
        )

    @property
    def vote_counts(self) -> NDArray[np.int64]:
        return self.sort_keys >> VOTE_SHIFT

    @property
    def short_hashes(self) -> NDArray[np.int64]:
        """Equal for duplicates, regardless of their labels."""
        return self.sort_keys & (2**TIE_BITS - 1)

    def unpack_errors(
        self, shape: tuple[int, int], rows: slice | NDArray[np.intp] = slice(None)
    ) -> NDArray[np.bool_]:
        """Return rows x partitions x learners, true where the model misclassifies the row."""
        bits = np.unpackbits(self.error_bits[rows], axis=1, count=shape[0] * shape[1])
        return bits.view(bool).reshape(len(bits), *shape)

    def __sizeof__(self) -> int:
        return sum(getattr(getattr(self, field.name), "nbytes", 0) for field in fields(self))


def count_votes(
    shape: tuple[int, int],
    seed: int,
    order: CanonicalOrder,
    chunk: TrainingSet,
    previous: ChunkVotes | None,
    *models: PartitionModel | None,
) -> ChunkVotes:
    """Classify the remaining rows of ``chunk`` with ``models``, which are in partition order."""
    if previous is None:
        previous = ChunkVotes.make_initial(chunk, len(models))
    else:
        check_chunk(previous, chunk)
    updated = ("suggested_codes", "partitions", "error_bits", "is_wrong_in_partition", "sort_keys")
    votes = replace(previous, **{name: getattr(previous, name).copy() for name in updated})
    chunk = order.apply(chunk)
    hashes = hash_rows(chunk.table, seed)
    remaining_rows = np.flatnonzero(previous.removed_in == 0)
    remaining_rows = remaining_rows[np.argsort(hashes[remaining_rows])]
    for block in split_range(len(remaining_rows), _ROWS_PER_BLOCK):
        rows = remaining_rows[block]
        codes, n_classes = chunk.labels.codes[rows], chunk.labels.n_classes
        predictions = _compute_predictions(shape, models, chunk.take_rows(rows), hashes[rows])
        errors = predictions.find_errors(codes)
        error_probabilities = np.clip(1 - predictions.label_support / len(models), 0, 1)
        votes.suggested_codes[rows] = order.class_codes[
            predictions.predict_majority_class(codes, n_classes)
        ]
        votes.partitions[rows] = predictions.partitions
        votes.error_bits[rows] = np.packbits(errors.reshape(len(rows), -1), axis=1)
        votes.is_wrong_in_partition[rows] = predictions.find_partition_errors(errors)
        votes.sort_keys[rows] = (
            errors.sum(axis=(1, 2)) << VOTE_SHIFT
            | (error_probabilities * (2**TIE_BITS - 1)).astype(np.int64) << TIE_BITS
            | (hashes[rows] % np.uint64(2**TIE_BITS)).astype(np.int64)
        )
    return votes


def _compute_predictions(
    shape: tuple[int, int],
    models: tuple[PartitionModel | None, ...],
    data: TrainingSet,
    hashes: NDArray[np.uint64],
) -> EnsemblePredictions:
    query_hashes, query_rows, query_of_row = np.unique(
        hashes, return_index=True, return_inverse=True
    )
    queries = data.table.take_rows(query_rows)
    predicted_codes = allocate_predicted_codes(shape, data)
    label_support = np.zeros(data.n_rows)
    for model_index, model in zip(np.ndindex(shape), models, strict=True):
        if model is not None:
            probabilities, codes = model.classify_rows(queries, query_hashes)
            predicted_codes[model_index] = codes[query_of_row]
            label_support += probabilities[query_of_row, data.labels.codes]
    return EnsemblePredictions(assign_partitions(hashes, shape[0]), predicted_codes, label_support)
