"""Decode a filter's per-row attributes from the votes of one chunk."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.distributed.chunk_votes import ChunkVotes
from noisecore.ensemble.rounds import compute_iterative_scores
from noisecore.kernels.training import TrainingSet


@dataclass(frozen=True, eq=False)
class VoteDecoder:
    """The ``ChunkDecoder`` of ``ChunkVotes``."""

    shape: tuple[int, int]
    """Partitions x learners."""
    learner_names: list[str]
    classes: NDArray[Any]
    last_round: int
    is_iterative: bool

    def make_empty_result(self, empty_chunk: TrainingSet) -> ChunkVotes:
        return ChunkVotes.make_initial(empty_chunk, self.shape[0] * self.shape[1])

    def get_noise_mask(self, votes: ChunkVotes) -> NDArray[np.bool_]:
        return votes.removed_in > 0

    def get_protected_mask(self, votes: ChunkVotes) -> NDArray[np.bool_]:
        return votes.candidate_mask & (votes.removed_in == 0)

    def compute_noise_scores(self, votes: ChunkVotes) -> NDArray[np.float64]:
        error_fractions = votes.vote_counts / (self.shape[0] * self.shape[1])
        if not self.is_iterative:
            return error_fractions
        return compute_iterative_scores(
            error_fractions, votes.candidate_mask, votes.removed_in, self.last_round
        )

    def unpack_errors(self, votes: ChunkVotes) -> NDArray[np.bool_]:
        return votes.unpack_errors(self.shape)

    def get_partitions(self, votes: ChunkVotes) -> NDArray[np.intp]:
        return votes.partitions.astype(np.intp)

    def get_removal_rounds(self, votes: ChunkVotes) -> NDArray[np.intp]:
        return votes.removed_in.astype(np.intp)

    def explain_rows(
        self, votes: ChunkVotes, rows: NDArray[np.intp] | None = None
    ) -> tuple[NDArray[np.intp], dict[str, NDArray[Any]]]:
        rows = np.flatnonzero(votes.removed_in) if rows is None else rows
        rows = rows[np.lexsort((-votes.sort_keys[rows], votes.removed_in[rows]))]
        columns = {
            "score": self.compute_noise_scores(votes)[rows],
            "label": self.classes[votes.codes[rows]],
            "suggested_label": self.classes[votes.suggested_codes[rows]],
            "removed": votes.removed_in[rows] > 0,
            "votes": votes.vote_counts[rows],
        }
        if self.is_iterative:
            return rows, columns | {"iteration": self.get_removal_rounds(votes)[rows]}
        counts_by_learner = votes.unpack_errors(self.shape, rows).sum(axis=1, dtype=np.int32).T
        names = [f"votes_{name}" for name in self.learner_names]
        return rows, columns | dict(zip(names, counts_by_learner, strict=True))
