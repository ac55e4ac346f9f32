"""The partitioning filter of Zhu, Wu and Chen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.learners import LearnerLike
from noisecore.ensemble.partitions import ABSTAINED
from noisecore.ensemble.rounds import VoteOptions, VoteThreshold
from noisecore.ensemble.votes import EnsemblePredictions, allocate_predicted_codes
from noisecore.filters.class_limit import ClassFractions
from noisecore.filters.in_memory_vote import InMemoryVote, RowVotes
from noisecore.filters.iterative import IterativePartitioningFilter, VotingScheme
from noisecore.kernels.balance import balance_weights
from noisecore.kernels.training import Learner, TrainingSet
from noisecore.learners.c45 import C45Classifier
from noisecore.learners.interpretable import InterpretableClassifier
from noisecore.parallel import map_blocks
from noisecore.parameters import check_integer, check_number, make_generator
from noisecore.table.folds import assign_folds
from noisecore.typing import CategoricalFeatures, RandomStateLike

_RULE_LEARNERS = ("c45", "ripper", "one_r")


class GoodRulesFilter(IterativePartitioningFilter):
    """Remove the rows that contradict the most precise rules of several partitions.

    Each iteration learns rules on every partition and keeps the most precise. A kept rule votes
    against the rows that it covers and misclassifies. A row that no kept rule covers may be a valid
    exception, and gets no vote. A row is removed if its partition and enough others vote against
    it. The table must fit in memory.

    Parameters
    ----------
    learner : {"c45", "ripper", "one_r"}, one of those classifiers, or None
        Its leaves, rules or buckets are the rules. ``None`` is ``C45Classifier()``; a name has
        the coarser settings of ``MultiplePartitioningFilter``.
    n_partitions : int
        The number of partitions, at least 2.
    scheme : {"majority", "consensus"}
        Whether more than half of the other partitions must agree, or all of them.
    rule_fraction : float in (0, 1]
        The number of rules that each partition keeps, as a fraction of the mean per partition. A
        higher value lets weaker rules vote, and removes more rows.
    good_fraction : float in [0, 1)
        After an iteration, as many rows without votes as there were candidates are marked as good,
        but at most this fraction of them. They are kept, and excluded from later iterations.
    balance : bool
        Whether every class has the same total weight when rules are learned and ranked.

    Attributes
    ----------
    noise_scores_ : ndarray of shape (n_samples,)
        The mean precision of the rules against a row, over all partitions, in its last
        iteration. For a candidate it is above 1, and higher for an earlier removal.
    set_aside_mask_ : ndarray of bool of shape (n_samples,)
        The rows that were marked as good.

    References
    ----------
    X. Zhu, X. Wu and Q. Chen (2003). Eliminating class noise in large datasets. 20th International
    Conference on Machine Learning, 920-927. The steps follow the ``PF`` filter of the R package
    NoiseFiltersR, and have not been checked against the paper.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in [*range(100), *range(200, 300)]], [0] * 100 + [1] * 100
    >>> y[7] = 1
    >>> nc.GoodRulesFilter(rule_fraction=1, random_state=0).fit(X, y).rank_flagged()
    array([7])
    """

    # Rule ranking and the sampling of good rows need all rows in memory.
    _supports_dask = False
    learner: LearnerLike | None

    def __init__(
        self,
        learner: LearnerLike | None = None,
        n_partitions: int = 5,
        scheme: VotingScheme = "majority",
        max_iter: int = 20,
        *,
        rule_fraction: float = 0.7,
        good_fraction: float = 0.5,
        tol: float = 0.01,
        n_iter_no_change: int = 3,
        balance: bool = True,
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.learner = learner
        self.n_partitions = n_partitions
        self.scheme = scheme
        self.max_iter = max_iter
        self.rule_fraction = rule_fraction
        self.good_fraction = good_fraction
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.balance = balance
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> VoteOptions:
        learner = C45Classifier() if self.learner is None else self.learner
        if not (learner in _RULE_LEARNERS or isinstance(learner, InterpretableClassifier)):
            raise ValueError(
                f"learner must be a rule learner: {', '.join(map(repr, _RULE_LEARNERS))} or one of "
                f"those classifiers, got {learner!r}"
            )
        check_integer("n_partitions", self.n_partitions, low=2)
        check_number("rule_fraction", self.rule_fraction, 0, 1, brackets="(]")
        check_number("good_fraction", self.good_fraction, 0, 1, brackets="[)")
        self._check_iteration_parameters()
        return VoteOptions.from_parameters([learner], self.n_partitions, None, self.balance)

    def _make_in_memory_vote(self, data: TrainingSet, options: VoteOptions) -> InMemoryVote:
        self.set_aside_mask_ = np.zeros(data.n_rows, dtype=bool)
        return _GoodRulesVote(
            data,
            self._class_limit,
            options,
            make_generator(self.random_state),
            is_iterative=True,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            rule_fraction=self.rule_fraction,
            good_fraction=self.good_fraction,
            good_mask=self.set_aside_mask_,
        )

    @property
    def _level(self) -> int:
        other_count = self.n_partitions - 1
        return 1 + (other_count if self.scheme == "consensus" else other_count // 2 + 1)


class _GoodRulesVote(InMemoryVote):
    """A vote by each partition's most precise rules. Each round adds rows to ``good_mask``."""

    def __init__(
        self,
        *arguments: Any,
        rule_fraction: float,
        good_fraction: float,
        good_mask: NDArray[np.bool_],
        **keywords: Any,
    ) -> None:
        super().__init__(*arguments, **keywords)
        self._rule_fraction, self._good_fraction = rule_fraction, good_fraction
        self._good_mask = good_mask

    def apply_threshold(
        self, threshold: VoteThreshold, max_removed: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        rows = self._find_active_rows()
        removed_counts = super().apply_threshold(threshold, max_removed)
        if len(rows):
            vote_counts = self.votes.vote_counts[rows]
            max_count = min(
                int(self.noise_scores.candidate_mask[rows].sum()),
                self._good_fraction * int(np.count_nonzero(vote_counts == 0)),
            )
            self._good_mask[rows] = _sample_good_rows(
                self._active_duplicate_ids, vote_counts, max_count, self._generator
            )
        return removed_counts

    def _find_active_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.removed_in == 0) & ~self._good_mask)

    def _compute_votes(self, data: TrainingSet) -> RowVotes:
        self._active_duplicate_ids = data.duplicate_ids
        predictions = self._predict_rows(data)
        return replace(
            RowVotes.from_predictions(predictions, data),
            error_fractions=1 - predictions.label_support / self.options.n_partitions,
            tie_breaker=np.zeros(data.n_rows),
        )

    def _compute_predictions(self, data: TrainingSet) -> EnsemblePredictions:
        options, codes = self.options, data.labels.codes
        n_partitions = options.n_partitions
        (learner,) = options.make_learners(data.n_rows)
        partitions = assign_folds(data.duplicate_ids, data.labels, n_partitions, self._generator)
        seeds = self._generator.integers(2**63, size=n_partitions).tolist()
        trainable = np.unique(partitions[data.weights > 0]).tolist()
        order = data.canonical_order
        blocks = [(order[partitions[order] == index], seeds[index]) for index in trainable]
        rule_sets = list(
            map_blocks(
                _learn_rules, blocks, data, learner, options.balance,
                n_jobs=self._n_jobs, progress=self._progress_label,
            )
        )  # fmt: skip
        mean_rule_count = sum(len(rules.ranking) for rules in rule_sets) / max(1, len(rule_sets))
        kept_rule_count = max(1, round(self._rule_fraction * mean_rule_count))

        predicted_codes = allocate_predicted_codes(options.shape, data)
        label_support = np.full(data.n_rows, float(n_partitions))
        for index, rules in zip(trainable, rule_sets, strict=True):
            good_rules = rules.ranking[:kept_rule_count]
            rule_codes = np.full(len(rules.codes), ABSTAINED)
            rule_codes[good_rules] = rules.codes[good_rules]
            predicted_codes[index, 0] = predicted = rule_codes[rules.rule_of_row]
            is_error = (predicted != codes) & (predicted != ABSTAINED)
            label_support -= rules.precisions[rules.rule_of_row] * is_error
        return EnsemblePredictions(partitions, predicted_codes, label_support)


@dataclass(frozen=True, eq=False)
class _PartitionRules:
    """The rules learned from one partition."""

    rule_of_row: NDArray[np.integer]
    """The index of the rule that covers each row of the full table."""
    codes: NDArray[np.intp]
    """The class code that each rule predicts."""
    precisions: NDArray[np.float64]
    ranking: NDArray[np.intp]
    """The rules that cover a row of the partition, most precise first."""


def _learn_rules(
    data: TrainingSet, learner: Learner, balance: bool, block: tuple[NDArray[np.intp], int]
) -> _PartitionRules:
    rows, seed = block
    partition, n_classes = data.take_rows(rows), data.labels.n_classes
    codes = partition.labels.codes
    weights = balance_weights(partition.weights, codes) if balance else partition.weights
    model: Any = learner.fit(partition, weights, seed)
    rule_of_row = model.apply(data.table)
    bins = rule_of_row[rows].astype(np.intp) * n_classes + codes
    counts = np.bincount(bins, weights, len(model.counts) * n_classes).reshape(-1, n_classes)
    # The Laplace correction ranks a nearly pure large rule above a pure rule of two rows.
    coverage = counts.sum(axis=1)
    trained_class_count = np.count_nonzero(np.bincount(data.labels.codes, data.weights))
    precisions = (counts.max(axis=1) + 1) / (coverage + trained_class_count)
    ranking = np.lexsort([-coverage, -precisions.round(12)])
    # A single rule is a constant prediction, and would vote against every row of a class.
    is_usable = (coverage > 0) & (np.count_nonzero(coverage) > 1)
    return _PartitionRules(
        rule_of_row, counts.argmax(axis=1), precisions, ranking[is_usable[ranking]]
    )


def _sample_good_rows(
    duplicate_ids: NDArray[np.int32],
    vote_counts: NDArray[np.intp],
    max_count: float,
    generator: np.random.Generator,
) -> NDArray[np.bool_]:
    """Sample up to ``max_count`` rows without votes. Duplicates are sampled as one unit."""
    duplicate_counts = np.bincount(duplicate_ids)
    order = generator.permutation(np.flatnonzero(np.bincount(duplicate_ids, vote_counts) == 0))
    is_sampled = np.zeros(len(duplicate_counts), dtype=bool)
    is_sampled[order[np.cumsum(duplicate_counts[order]) <= max_count]] = True
    return is_sampled[duplicate_ids]
