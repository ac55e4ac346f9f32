"""The vote of a partitioning filter on a table in memory."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.duplicates import find_split_rows
from noisecore.ensemble.rounds import (
    RowOutputs,
    VoteOptions,
    VoteThreshold,
    compute_iterative_scores,
)
from noisecore.ensemble.votes import EnsemblePredictions, compute_predictions, prepare_training_set
from noisecore.filters.class_limit import ClassRemovalLimit, NoiseScores
from noisecore.kernels.training import TrainingSet


@dataclass(frozen=True, eq=False)
class RowVotes:
    """For each row, the result of the last round that included it."""

    errors: NDArray[np.bool_]
    """Rows x partitions x learners, true where the model misclassifies the row."""
    partitions: NDArray[np.intp]
    counts_by_learner: NDArray[np.int32]
    vote_counts: NDArray[np.intp]
    is_wrong_in_partition: NDArray[np.bool_]
    """Whether all models of the row's partition misclassify it."""
    error_fractions: NDArray[np.float64]
    suggested_codes: NDArray[np.int32]
    tie_breaker: NDArray[np.float64]

    @classmethod
    def from_predictions(cls, predictions: EnsemblePredictions, data: TrainingSet) -> RowVotes:
        errors = predictions.find_errors(data.labels.codes)
        counts_by_learner = errors.sum(axis=1, dtype=np.int32)
        vote_counts = counts_by_learner.sum(axis=1)
        return cls(
            errors,
            predictions.partitions,
            counts_by_learner,
            vote_counts,
            predictions.find_partition_errors(errors),
            vote_counts / errors[0].size,
            predictions.predict_majority_class(data.labels.codes, data.labels.n_classes),
            -predictions.label_support,
        )

    def update_rows(self, rows: NDArray[np.intp], votes: RowVotes) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(votes, field.name)


class InMemoryVote:
    """A ``PartitionVote`` over NumPy arrays."""

    votes: RowVotes
    noise_scores: NoiseScores

    def __init__(
        self,
        data: TrainingSet,
        class_limit: ClassRemovalLimit,
        options: VoteOptions,
        generator: np.random.Generator,
        *,
        is_iterative: bool,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.options = options
        self.classes, self.class_counts = class_limit.labels.classes, class_limit.labels.counts
        self.distinct_counts = class_limit.distinct_counts
        self.removed_in = np.zeros(data.n_rows, dtype=np.intp)
        self.round = 0
        self._split_mask = find_split_rows(data)
        self.split_count = int(self._split_mask.sum())
        self._data, self._class_limit, self._generator = data, class_limit, generator
        self._is_iterative, self._n_jobs, self._verbose = is_iterative, n_jobs, verbose

    def run_round(self) -> None:
        self.round += 1
        if self.round == 1:
            self.votes = self._compute_votes(self._data)
        elif len(rows := self._find_active_rows()):
            self.votes.update_rows(rows, self._compute_votes(self._data.take_rows(rows)))

    def apply_threshold(
        self, threshold: VoteThreshold, max_removed: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        votes = self.votes
        # Rows of earlier rounds remain candidates with the highest scores, so they count first
        # toward ``max_removed``.
        candidate_mask = threshold.select_candidates(votes.vote_counts, votes.is_wrong_in_partition)
        candidate_mask &= ~self._split_mask
        removed_in = np.where(self.removed_in < self.round, self.removed_in, 0)
        scores = votes.error_fractions
        if self._is_iterative:
            scores = compute_iterative_scores(scores, candidate_mask, removed_in, self.round)
        noise_scores = NoiseScores(scores, candidate_mask, votes.suggested_codes, votes.tie_breaker)
        noise_mask = self._class_limit.select_removed(noise_scores, max_removed)
        removed_rows = np.flatnonzero(noise_mask & (removed_in == 0))
        removed_in[removed_rows] = self.round
        self.removed_in = removed_in
        self.noise_scores = replace(noise_scores, details=self._get_details())
        return self._class_limit.labels.take_rows(removed_rows).counts

    def get_row_outputs(self) -> RowOutputs:
        noise_mask = self.removed_in > 0
        return RowOutputs(
            noise_mask,
            self.noise_scores.candidate_mask & ~noise_mask,
            self.noise_scores.scores,
            np.flatnonzero(~noise_mask),
            self.votes.errors,
            self.votes.partitions,
            self.removed_in if self._is_iterative else None,
        )

    def release_data(self) -> None:
        """Drop the reference to the features. ``apply_threshold`` does not need them."""
        del self._data

    @property
    def _progress_label(self) -> str | None:
        label = f"Iteration {self.round}" if self._is_iterative else "Filter"
        return label if self._verbose else None

    def _find_active_rows(self) -> NDArray[np.intp]:
        """Return the rows of the next round."""
        return np.flatnonzero(self.removed_in == 0)

    def _compute_votes(self, data: TrainingSet) -> RowVotes:
        return RowVotes.from_predictions(self._predict_rows(data), data)

    def _predict_rows(self, data: TrainingSet) -> EnsemblePredictions:
        training_data, source_rows = prepare_training_set(data)
        return self._compute_predictions(training_data).take_rows(source_rows)

    def _compute_predictions(self, data: TrainingSet) -> EnsemblePredictions:
        return compute_predictions(
            data, self.options, self._generator, self._n_jobs, self._progress_label
        )

    def _get_details(self) -> dict[str, NDArray[np.generic]]:
        """Return the filter-specific columns of ``explain``."""
        details: dict[str, NDArray[np.generic]] = {"votes": self.votes.vote_counts}
        if self._is_iterative:
            return details | {"iteration": self.removed_in}
        names = [f"votes_{name}" for name in self.options.learner_names]
        return details | dict(zip(names, self.votes.counts_by_learner.T, strict=True))
