"""Score the rows of one chunk with models that were fitted on a sample of the table."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Self

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed.fingerprints import check_chunk, compute_fingerprint
from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.ensemble.canonical import Hashes, hash_bins
from noisecore.filters.label_noise.calibration import Calibration, CalibrationInputs
from noisecore.filters.label_noise.cases import Encoder
from noisecore.filters.label_noise.detection import Detector, Probabilities
from noisecore.filters.label_noise.noise_model import Floats
from noisecore.filters.label_noise.prior import Conflicts, apply_conflicts, find_conflicts
from noisecore.filters.label_noise.projection import Projection
from noisecore.kernels.training import TrainingSet
from noisecore.parallel import raise_if_cancelled, split_range
from noisecore.table import Labels

_FEATURES_PER_BLOCK = 2**19
_ROWS_PER_BUCKET, _MAX_BUCKETS = 2**19, 64

type Indices = NDArray[np.intp]
type KeyCounts = tuple[Hashes, Floats]


def make_case_keys(bins: NDArray[np.uint8], labels: Labels) -> Hashes:
    """Hash the bins, and replace the lowest bits with the label. The others identify the point."""
    label_bits = labels.n_classes.bit_length()
    return hash_bins(bins) >> label_bits << label_bits | labels.codes.astype(np.uint64)


class KeyIndex:
    """Finds the first position of each of many keys."""

    def __init__(self, keys: NDArray[np.integer]) -> None:
        self._keys, self._positions = np.unique(keys, return_index=True)

    def find_positions(self, queries: NDArray[np.integer]) -> Indices:
        """An absent key gives -1."""
        if not len(self._keys):
            return np.full(len(queries), -1)
        ranks = self._keys.searchsorted(queries).clip(max=len(self._keys) - 1)
        return np.where(self._keys[ranks] == queries, self._positions[ranks], -1)


@dataclass(frozen=True, eq=False)
class ChunkScores:
    """What the workers store for each row. No verified label changes it."""

    fingerprint: int
    keys: Hashes
    """See ``make_case_keys``."""
    runner_up_codes: NDArray[np.integer]
    log_odds: Floats
    probabilities: Probabilities

    @classmethod
    def allocate(cls, chunk: TrainingSet, modelled_count: int) -> Self:
        return cls(
            compute_fingerprint(chunk),
            np.empty(chunk.n_rows, np.uint64),
            np.empty(chunk.n_rows, np.min_scalar_type(modelled_count)),
            np.empty(chunk.n_rows),
            np.empty((chunk.n_rows, modelled_count), np.float32),
        )

    def __sizeof__(self) -> int:
        return sum(getattr(getattr(self, field.name), "nbytes", 0) for field in fields(self))


def decode_labels(keys: Hashes, class_count: int) -> NDArray[np.int32]:
    return (keys & np.uint64(2 ** class_count.bit_length() - 1)).astype(np.int32)


@dataclass(frozen=True, eq=False)
class ChunkScorer:
    encoder: Encoder
    detector: Detector
    fitted_points: KeyIndex
    """Of the fitted cases' keys, without the label bits."""

    def score_chunk(self, chunk: TrainingSet) -> ChunkScores:
        scores = ChunkScores.allocate(chunk, len(self.encoder.modelled_codes))
        block_size = _FEATURES_PER_BLOCK // self.detector.projection.design.width
        for rows in split_range(chunk.n_rows, block_size):
            raise_if_cancelled()
            data = chunk.take_rows(rows)
            bins, labels = self.encoder.encode_table(data.table, 1).bins, data.labels
            scores.keys[rows] = keys = make_case_keys(bins, labels)
            cases = self.fitted_points.find_positions(keys >> labels.n_classes.bit_length())
            inputs, scores.probabilities[rows] = self.detector.describe_table_rows(
                bins, self.encoder.encode_labels(labels), cases
            )
            scores.log_odds[rows] = inputs.log_odds
            scores.runner_up_codes[rows] = inputs.runner_up_codes
        return scores


@dataclass(frozen=True, eq=False)
class ChunkCalibrator:
    """Computes the covariates from the chunk again, since storing them would double the memory."""

    encoder: Encoder
    projection: Projection

    def describe_rows(
        self, rows: slice | Indices, scores: ChunkScores, chunk: TrainingSet
    ) -> CalibrationInputs:
        data = chunk.take_rows(rows)
        return CalibrationInputs(
            self.encoder.encode_labels(data.labels),
            scores.runner_up_codes[rows].astype(np.int32),
            scores.log_odds[rows],
            self.projection.transform(self.encoder.encode_table(data.table, 1).bins),
        )

    def predict_errors(
        self, calibration: Calibration, scores: ChunkScores, chunk: TrainingSet
    ) -> Floats:
        check_chunk(scores, chunk)
        errors = np.empty(chunk.n_rows)
        for rows in split_range(chunk.n_rows, _FEATURES_PER_BLOCK // self.projection.design.width):
            errors[rows] = calibration.predict(self.describe_rows(rows, scores, chunk), 1)
        return errors


def apply_table_conflicts(
    chunk_scores: list[Delayed], row_count: int, class_count: int, runner: DaskRunner
) -> list[Delayed]:
    """Apply ``apply_conflicts`` with the label counts of the full table.

    The points are counted in buckets of their keys, which bounds the memory of a task.
    """
    bucket_count = min(-(-row_count // _ROWS_PER_BUCKET), _MAX_BUCKETS)
    for bucket in range(bucket_count):
        count_chunk = partial(_count_keys, class_count.bit_length(), bucket, bucket_count)
        counts = reduce_tree(_merge_counts, [make_task(count_chunk, s) for s in chunk_scores])
        (conflicts,) = runner.persist([make_task(partial(_find_conflicts, class_count), counts)])
        if runner.compute([make_task(bool, conflicts)])[0]:
            chunk_scores = runner.persist(
                [make_task(_apply_conflicts, conflicts, scores) for scores in chunk_scores]
            )
    return chunk_scores


def _count_keys(label_bits: int, bucket: int, bucket_count: int, scores: ChunkScores) -> KeyCounts:
    keys = scores.keys[(scores.keys >> label_bits) % bucket_count == bucket]
    return _merge_counts((keys, np.ones(len(keys))))


def _merge_counts(*key_counts: KeyCounts) -> KeyCounts:
    keys, counts = map(np.concatenate, zip(*key_counts, strict=True))
    keys, inverse = np.unique(keys, return_inverse=True)
    return keys, np.bincount(inverse, counts).astype(float)


def _find_conflicts(class_count: int, key_counts: KeyCounts) -> tuple[KeyIndex, Conflicts] | None:
    keys, counts = key_counts
    if not len(keys):
        return None
    points = np.r_[0, (np.diff(keys >> class_count.bit_length()) != 0).cumsum()]
    conflicts = find_conflicts(decode_labels(keys, class_count), counts, points)
    return (KeyIndex(keys[conflicts.cases]), conflicts) if len(conflicts.cases) else None


def _apply_conflicts(indexed: tuple[KeyIndex, Conflicts], scores: ChunkScores) -> ChunkScores:
    index, (_, error_rates, conflict_counts) = indexed
    positions = index.find_positions(scores.keys)
    rows = np.flatnonzero(positions >= 0)
    conflicts = Conflicts(rows, error_rates[positions[rows]], conflict_counts[positions[rows]])
    return replace(scores, log_odds=apply_conflicts(scores.log_odds, conflicts))
