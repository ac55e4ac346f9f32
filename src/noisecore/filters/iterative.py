"""The Iterative-Partitioning Filter."""

from typing import Any, ClassVar, Literal

from noisecore.ensemble.learners import LearnerLike
from noisecore.ensemble.rounds import PartitionVote, VoteOptions, VoteThreshold
from noisecore.filters.class_limit import ClassFractions
from noisecore.filters.voting import PartitioningFilter
from noisecore.parameters import check_choice, check_integer, check_number
from noisecore.typing import CategoricalFeatures, RandomStateLike

type VotingScheme = Literal["consensus", "majority"]


class IterativePartitioningFilter(PartitioningFilter):
    """Partition, vote and remove rows repeatedly, until few more are removed.

    In each iteration, the remaining rows are partitioned again and one model is trained on each
    partition. A row is removed if enough models misclassify it, including that of its own
    partition. Changing any parameter requires a refit.

    Parameters
    ----------
    scheme : {"consensus", "majority"}
        Whether all models must misclassify a row, or more than half of them.
    max_iter : int
        The maximum number of iterations.
    tol : float
        An iteration that removes less than this fraction of the input rows counts as no change.
    n_iter_no_change : int
        The number of consecutive iterations without change that ends the fit.

    Attributes
    ----------
    noise_scores_ : ndarray of shape (n_samples,)
        The fraction of the models that misclassify each row in the last iteration. For a candidate
        it is above 1, and higher for an earlier removal.
    votes_ : ndarray of bool of shape (n_samples, n_partitions, 1)
        True where that model misclassifies that row, in the last iteration that included the row.
    partitions_ : ndarray of shape (n_samples,)
        The partition of each row in that iteration.
    removed_in_ : ndarray of shape (n_samples,)
        The iteration that removed each row, from 1; 0 for a kept row.
    history_ : list of dict
        For each ``iteration``: its ``rows``, how many it ``removed``, and ``removed_by_class``.
    n_iter_ : int
        The number of iterations that were run.
    converged_ : bool
        False if ``max_iter`` ended the fit.

    References
    ----------
    T. M. Khoshgoftaar and P. Rebours (2007). Improving software quality prediction by noise
    filtering techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in [*range(100), *range(200, 300)]], [0] * 100 + [1] * 100
    >>> y[7] = 1
    >>> row_filter = nc.IterativePartitioningFilter(balance=False, random_state=0).fit(X, y)
    >>> int(row_filter.removed_in_[7])
    1
    """

    # The class limit affects every iteration, so changing it needs a refit.
    _live_parameters: ClassVar[set[str]] = set()
    _is_iterative = True

    def __init__(
        self,
        learner: LearnerLike = "c45",
        n_partitions: int = 5,
        scheme: VotingScheme = "consensus",
        max_iter: int = 20,
        *,
        tol: float = 0.01,
        n_iter_no_change: int = 3,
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
        self.n_partitions = n_partitions
        self.scheme = scheme
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.n_folds = n_folds
        self.balance = balance
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> VoteOptions:
        self._check_iteration_parameters()
        return VoteOptions.from_parameters(
            [self.learner], self.n_partitions, self.n_folds, self.balance
        )

    def _check_iteration_parameters(self) -> None:
        check_choice("scheme", self.scheme, ("consensus", "majority"))
        check_number("tol", self.tol, 0, 1)
        for name in ("max_iter", "n_iter_no_change"):
            check_integer(name, getattr(self, name))

    def _run_rounds(self, vote: PartitionVote) -> None:
        threshold = VoteThreshold(self._level, cv_constraint=True)
        self.history_: list[dict[str, Any]] = []
        n_rows = remaining_count = int(vote.class_counts.sum())
        no_change_count = 0
        for iteration in range(1, self.max_iter + 1):
            self.n_iter_ = iteration
            vote.run_round()
            counts = self._apply_threshold(vote, threshold).tolist()
            removed_count = sum(counts)
            self.history_.append(
                {
                    "iteration": iteration,
                    "rows": remaining_count,
                    "removed": removed_count,
                    "removed_by_class": dict(zip(vote.classes.tolist(), counts, strict=True)),
                }
            )
            remaining_count -= removed_count
            min_change = self.tol * max(n_rows - vote.split_count, 1)
            no_change_count = no_change_count + 1 if removed_count < min_change else 0
            self.converged_ = no_change_count == self.n_iter_no_change or not remaining_count
            if self.converged_:
                break

    def _apply_live_parameters(self) -> None:
        """Do nothing: ``_live_parameters`` is empty."""

    @property
    def _level(self) -> int:
        return self.n_partitions if self.scheme == "consensus" else self.n_partitions // 2 + 1
