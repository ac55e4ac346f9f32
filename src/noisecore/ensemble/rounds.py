"""The interface of the in-memory and the distributed vote, and the decisions that they share."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.adapter import SklearnLearner, is_native_estimator
from noisecore.ensemble.canonical import InputOrderLearner
from noisecore.ensemble.learners import LearnersLike, resolve_learners
from noisecore.kernels.training import Learner
from noisecore.parameters import check_flag, check_integer


@dataclass(frozen=True)
class VoteOptions:
    """The validated training parameters of ``MultiplePartitioningFilter``."""

    learners: LearnersLike
    learner_names: list[str]
    n_partitions: int
    n_folds: int | None
    balance: bool

    @classmethod
    def from_parameters(
        cls, learners: LearnersLike, n_partitions: int, n_folds: int | None, balance: bool
    ) -> VoteOptions:
        return cls(
            learners,
            list(resolve_learners(learners, 1)),
            check_integer("n_partitions", n_partitions),
            None if n_folds is None else check_integer("n_folds", n_folds, low=2),
            check_flag("balance", balance),
        )

    @property
    def shape(self) -> tuple[int, int]:
        """Partitions x learners."""
        return self.n_partitions, len(self.learner_names)

    @property
    def model_count(self) -> int:
        return self.n_partitions * len(self.learner_names)

    def make_learners(self, row_count: int) -> list[Learner]:
        """Return the learners for a table of ``row_count`` rows in canonical column order."""
        learners = resolve_learners(self.learners, row_count / self.n_partitions).values()
        return [InputOrderLearner(item) if _is_third_party(item) else item for item in learners]


def _is_third_party(learner: Learner) -> bool:
    """Return whether ``learner`` is, or contains, an estimator of another library."""
    if not isinstance(learner, SklearnLearner):
        return False
    parts = learner.estimator, *learner.estimator.get_params().values()
    return any(hasattr(part, "fit") and not is_native_estimator(part) for part in parts)


@dataclass(frozen=True)
class VoteThreshold:
    """The condition that makes a row a candidate for removal."""

    level: int
    """The minimum number of models that misclassify the row."""
    cv_constraint: bool
    """Whether all models of the row's partition must be among them."""

    def select_candidates(
        self, vote_counts: NDArray[np.integer], is_wrong_in_partition: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        candidate_mask = vote_counts >= self.level
        return candidate_mask & is_wrong_in_partition if self.cv_constraint else candidate_mask


class RowOutputs(NamedTuple):
    """The per-row fitted attributes of a partitioning filter, as NumPy or Dask arrays."""

    noise_mask: Any
    protected_mask: Any
    noise_scores: Any
    kept_indices: Any
    votes: Any
    partitions: Any
    removed_in: Any
    """``None`` unless the vote is iterative."""


class PartitionVote(Protocol):
    """The state of a partitioning filter's vote, over one or more rounds."""

    options: VoteOptions
    classes: NDArray[Any]
    class_counts: NDArray[np.intp]
    distinct_counts: NDArray[np.intp]
    """The number of distinct rows per class. Defined after the first ``run_round``."""
    split_count: int
    """The number of rows that ``find_split_labels`` excludes. Defined at the same time."""

    def run_round(self) -> None:
        """Partition the remaining rows, train the models, and classify those rows."""

    def apply_threshold(
        self, threshold: VoteThreshold, max_removed: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Select the rows that the current round removes, and return their number per class.

        ``max_removed`` limits each class's total over all rounds. A second call in the same round
        replaces the selection of the first.
        """

    def get_row_outputs(self) -> RowOutputs: ...


def compute_iterative_scores(
    error_fractions: NDArray[np.float64],
    candidate_mask: NDArray[np.bool_],
    removed_in: NDArray[np.integer],
    last_round: int,
) -> NDArray[np.float64]:
    """Return ``error_fractions``, but above 1 for a candidate, and higher for an earlier round."""
    rounds = np.where(removed_in, removed_in, last_round)
    return np.where(candidate_mask, 1 + 1 / (rounds + 1 - error_fractions), error_fractions)
