"""The Multiple-Partitioning Filter and its two special cases."""

import math
from numbers import Integral
from typing import ClassVar

from noisecore.ensemble.learners import LearnerLike, LearnersLike
from noisecore.ensemble.rounds import PartitionVote, VoteOptions, VoteThreshold
from noisecore.filters.base import RowFilter
from noisecore.filters.class_limit import ClassFractions
from noisecore.filters.voting import PartitioningFilter
from noisecore.parameters import check_flag, check_integer, check_number
from noisecore.typing import CategoricalFeatures, RandomStateLike


class _SingleRoundFilter(PartitioningFilter):
    """One round, thresholded at ``level``. The defaults here are those of the special cases.

    Parameters
    ----------
    level : int or float
        The number of models that must misclassify a row to remove it: a count or, as a float, a
        fraction of all models. ``set_params(level=...)`` changes it without a refit.

    Attributes
    ----------
    noise_scores_ : ndarray of shape (n_samples,)
        The fraction of the models that misclassify each row. The class limit orders equal scores
        by the probability of the label, and then by the feature values.
    learner_names_ : list of str
        The names of the learners, in the order of the last axis of ``votes_``.
    level_ : int
        The level as a number of votes.
    """

    learners: LearnersLike
    n_partitions = 1
    level: float = 1.0
    cv_constraint = False

    _live_parameters: ClassVar[set[str]] = RowFilter._live_parameters | {"level", "cv_constraint"}

    def _get_learners(self) -> LearnersLike:
        return self.learners

    def _check_parameters(self) -> VoteOptions:
        options = VoteOptions.from_parameters(
            self._get_learners(), self.n_partitions, self.n_folds, self.balance
        )
        self._make_threshold(options.model_count)
        return options

    def _run_rounds(self, vote: PartitionVote) -> None:
        vote.run_round()
        self.learner_names_ = vote.options.learner_names
        self._apply_level(vote)

    def _apply_live_parameters(self) -> None:
        self._apply_level(self._vote)
        self._set_vote_attributes()

    def _apply_level(self, vote: PartitionVote) -> None:
        threshold = self._make_threshold(vote.options.model_count)
        self._apply_threshold(vote, threshold)
        self.level_ = threshold.level

    def _make_threshold(self, model_count: int) -> VoteThreshold:
        if isinstance(self.level, Integral):
            level = check_integer("level", self.level, 1, model_count)
        else:
            fraction = check_number("level", self.level, 0, 1, brackets="(]")
            level = max(1, math.ceil(fraction * model_count - 1e-9))
        return VoteThreshold(level, check_flag("cv_constraint", self.cv_constraint))


class MultiplePartitioningFilter(_SingleRoundFilter):
    """Remove the rows that enough models, trained on separate partitions, misclassify.

    Every learner is trained on every partition, and every model classifies every row; those of its
    own partition by cross-validation. The default level is the paper's 23 of 25 models. A removed
    row may be mislabelled or merely hard to classify.

    Parameters
    ----------
    cv_constraint : bool
        Whether every model of the row's own partition must also misclassify it. ``set_params``
        changes it without a refit.

    Notes
    -----
    Balancing needs graded probabilities, so the named learners grow coarser with the number of rows
    n in a partition:

    - ``"c45"``: ``min_leaf`` is the square root of n, and at least 2.
    - ``"one_r"``: ``min_bucket`` is the square root of n, and at least 3.
    - ``"stump"``: ``max_rows=1024``, so that its neighbourhood is a sample of a larger partition.
    - ``"ripper"``: the defaults of ``RipperClassifier``.
    - ``"neighbors"``: ``n_neighbors`` is half the square root of n, and at most 15.

    References
    ----------
    T. M. Khoshgoftaar and P. Rebours (2007). Improving software quality prediction by noise
    filtering techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> row_filter = nc.MultiplePartitioningFilter(["c45", "one_r"], random_state=0).fit(X, y)
    >>> row_filter.votes_.shape, row_filter.level_
    ((200, 5, 2), 10)
    >>> X_kept, y_kept = row_filter.set_params(level=8).resample(X, y)
    """

    def __init__(
        self,
        learners: LearnersLike = None,
        n_partitions: int = 5,
        level: float = 0.92,
        cv_constraint: bool = False,
        *,
        n_folds: int | None = 10,
        balance: bool = True,
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.learners = learners
        self.n_partitions = n_partitions
        self.level = level
        self.cv_constraint = cv_constraint
        self.n_folds = n_folds
        self.balance = balance
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class EnsembleFilter(_SingleRoundFilter):
    """Remove the rows that enough cross-validated learners misclassify.

    This is ``MultiplePartitioningFilter`` with one partition. ``level=1.0`` is the consensus
    scheme, and ``level=3`` with the five default learners is the majority scheme.

    References
    ----------
    C. E. Brodley and M. A. Friedl (1999). Identifying mislabeled training data. Journal of
    Artificial Intelligence Research 11, 131-167.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in [*range(100), *range(200, 300)]], [0] * 100 + [1] * 100
    >>> y[7] = 1
    >>> row_filter = nc.EnsembleFilter(["c45", "neighbors"], balance=False, random_state=0)
    >>> row_filter.fit(X, y).rank_flagged()
    array([7])
    """

    def __init__(
        self,
        learners: LearnersLike = None,
        level: float = 1.0,
        *,
        n_folds: int | None = 10,
        balance: bool = True,
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.learners = learners
        self.level = level
        self.n_folds = n_folds
        self.balance = balance
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class ClassificationFilter(_SingleRoundFilter):
    """Remove the rows that one cross-validated learner misclassifies.

    This is ``MultiplePartitioningFilter`` with one partition and one learner.

    References
    ----------
    D. Gamberger, N. Lavrač and S. Džeroski (1996). Noise elimination in inductive concept learning:
    a case study in medical diagnosis. Algorithmic Learning Theory, LNCS 1160, 199-212.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in [*range(100), *range(200, 300)]], [0] * 100 + [1] * 100
    >>> y[7] = 1
    >>> nc.ClassificationFilter("neighbors", balance=False, random_state=0).fit(X, y).rank_flagged()
    array([7])
    """

    def __init__(
        self,
        learner: LearnerLike = "c45",
        *,
        n_folds: int | None = 10,
        balance: bool = True,
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.learner = learner
        self.n_folds = n_folds
        self.balance = balance
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_learners(self) -> LearnersLike:
        return [self.learner]
