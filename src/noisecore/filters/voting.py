"""The base class of the partitioning filters, which take a table in memory or a Dask DataFrame."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
lazy import dask.dataframe as dd

from noisecore.distributed import is_distributed
from noisecore.ensemble.rounds import PartitionVote, VoteOptions, VoteThreshold
from noisecore.filters.base import RowFilter
from noisecore.filters.class_limit import compute_max_removed
from noisecore.filters.in_memory_vote import InMemoryVote
from noisecore.filters.result import FilterResult
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import make_generator
from noisecore.typing import ColumnLike, RandomStateLike, TableLike, TargetLike
lazy from noisecore.distributed.frames import encode_for_fit, reject_arguments
lazy from noisecore.distributed.results import DistributedResult
lazy from noisecore.distributed.runner import DaskRunner
lazy from noisecore.distributed.table import ChunkedTable
lazy from noisecore.distributed.voting import DistributedVote, check_model_count

# An alias is evaluated lazily, so scikit-learn can inspect ``fit`` without importing Dask.
type _PartitioningInput = TableLike | dd.DataFrame | ChunkedTable


class PartitioningFilter(RowFilter):
    """A subclass implements ``_check_parameters`` and ``_run_rounds``, for any ``PartitionVote``.

    Parameters
    ----------
    learner : str or classifier
        A scikit-learn classifier, or one of the names ``"c45"``, ``"one_r"``, ``"stump"``,
        ``"ripper"`` and ``"neighbors"``. ``MultiplePartitioningFilter`` lists their settings.

    Attributes
    ----------
    votes_ : ndarray of bool of shape (n_samples, n_partitions, n_learners)
        True where that model misclassifies that row.
    partitions_ : ndarray of shape (n_samples,)
        The partition of each row.
    """

    n_partitions: int
    n_folds: int | None
    balance: bool
    random_state: RandomStateLike
    verbose: bool

    _needs_canonical_order = True
    _is_iterative: ClassVar[bool] = False
    _supports_dask: ClassVar[bool] = True
    _vote: InMemoryVote | DistributedVote

    def fit(
        self,
        X: _PartitioningInput,
        y: TargetLike | None,
        sample_weight: ColumnLike | None = None,
    ) -> Self:
        """Score every row. ``sample_weight`` weights the rows that train the models.

        ``X`` may be a Dask DataFrame, with a Dask Series or the name of a column as ``y``. The
        per-row attributes are then Dask arrays.
        """
        for name in ("_vote", "_dask_input", "_table", "noise_mask_"):
            self.__dict__.pop(name, None)
        self._check_class_limit()
        options = self._check_parameters()
        vote: InMemoryVote | DistributedVote
        if is_distributed(X) and self._supports_dask:
            vote = self._make_distributed_vote(X, y, sample_weight, options)
            self._run_rounds(vote)
            self._dask_input = X, y
        else:
            data = self._encode_training_set(X, y, sample_weight)
            vote = self._make_in_memory_vote(data, options)
            self._run_rounds(vote)
            vote.release_data()
            self._store_input(X, data)
        self._vote = vote
        self._set_vote_attributes()
        return self

    def _check_parameters(self) -> VoteOptions:
        """Validate the subclass's parameters, and return those for training."""
        raise NotImplementedError

    def _run_rounds(self, vote: PartitionVote) -> None:
        """Call ``vote.run_round`` and then ``_apply_threshold``, once or repeatedly."""
        raise NotImplementedError

    def _apply_threshold(self, vote: PartitionVote, threshold: VoteThreshold) -> NDArray[np.intp]:
        """Apply ``threshold`` and the class limit, and return the round's removals per class."""
        max_removed = compute_max_removed(
            vote.class_counts, vote.distinct_counts, *self._resolve_class_limit(vote.classes)
        )
        return vote.apply_threshold(threshold, max_removed)

    def _make_in_memory_vote(self, data: TrainingSet, options: VoteOptions) -> InMemoryVote:
        return InMemoryVote(
            data,
            self._class_limit,
            options,
            make_generator(self.random_state),
            is_iterative=self._is_iterative,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _make_distributed_vote(
        self, X: Any, y: Any, sample_weight: object, options: VoteOptions
    ) -> DistributedVote:
        reject_arguments(sample_weight=sample_weight)
        check_model_count(options)
        generator = make_generator(self.random_state)
        runner = DaskRunner(self.n_jobs, self.verbose)
        table = encode_for_fit(self, X, y, runner)
        self._resolve_class_limit(table.summary.classes)
        return DistributedVote(
            table,
            options,
            generator,
            runner,
            min_class_size=self.min_class_size,
            is_iterative=self._is_iterative,
        )

    def _set_vote_attributes(self) -> None:
        outputs = self._vote.get_row_outputs()
        self.noise_mask_ = outputs.noise_mask
        self.spared_mask_ = outputs.protected_mask
        self.noise_scores_ = outputs.noise_scores
        self.sample_indices_ = outputs.kept_indices
        self.votes_ = outputs.votes
        self.partitions_ = outputs.partitions
        if self._is_iterative:
            self.removed_in_ = outputs.removed_in
        self._set_class_attributes(self._vote.classes, self._vote.distinct_counts)

    def _get_result(self) -> FilterResult:
        if isinstance(self._vote, InMemoryVote):
            return self._make_in_memory_result(self._vote.noise_scores)
        return DistributedResult(
            self._vote.table, self._vote.chunk_votes, self._vote.decoder, *self._dask_input
        )
