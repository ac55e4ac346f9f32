"""The RIPPER rule list."""

from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.ripper import RELATIONS, Ripper, RuleList
from noisecore.kernels.training import TrainingSet, rescale_small_weights
from noisecore.learners.interpretable import InterpretableClassifier
from noisecore.parameters import check_integer, check_number, make_generator
from noisecore.table import Labels, Table
from noisecore.typing import CategoricalFeatures, RandomStateLike


class RipperClassifier(InterpretableClassifier):
    """Cohen's RIPPER, an ordered list of rules, with the procedure and defaults of Weka's JRip.

    It learns rules for the rarest class first; the majority class is the default. A missing value
    satisfies no condition. Unlike Weka, it draws its random splits from the sorted rows, so their
    order does not matter. ``print(model)`` shows the rules.

    Parameters
    ----------
    n_folds : int
        The number of folds of the rows. One fold prunes a rule, and the others grow it.
    min_covered : float
        The minimum weight of the predicted class that a growing rule must cover.
    n_optimizations : int
        The number of passes that compare every rule with a revision and a replacement.

    Attributes
    ----------
    model_ : RuleList
        The conditions as arrays, and the class ``counts`` of each rule.

    References
    ----------
    W. W. Cohen (1995). Fast effective rule induction. International Conference on Machine Learning,
    115-123.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(30)], ["clean"] * 20 + ["faulty"] * 10
    >>> model = nc.RipperClassifier(random_state=0).fit(X, y)
    >>> print(model)
    if x0 >= 20 then faulty (10)
    else clean (20)
    """

    model_: RuleList

    def __init__(
        self,
        *,
        n_folds: int = 3,
        min_covered: float = 2,
        n_optimizations: int = 2,
        random_state: RandomStateLike = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.n_folds = n_folds
        self.min_covered = min_covered
        self.n_optimizations = n_optimizations
        self.random_state = random_state
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def as_kernel(self) -> Ripper:
        return Ripper(
            check_integer("n_folds", self.n_folds, 2, 1000),
            check_number("min_covered", self.min_covered),
            check_integer("n_optimizations", self.n_optimizations, 0, 1000),
            int(self.random_state) if isinstance(self.random_state, Integral) else 0,
        )

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        learner = self.as_kernel()
        seed = int(make_generator(self.random_state).integers(2**63))
        data = TrainingSet(table, labels, rescale_small_weights(weights))
        merged, repeat_counts = _merge_duplicates(data)
        self.model_ = learner.fit(merged, merged.weights, seed, repeat_counts)

    def _describe_rule(self, rule_index: int) -> str:
        rules = self.model_
        conditions = [
            self._format_condition(
                rules.columns[i], RELATIONS[rules.relations[i]], rules.operands[i]
            )
            for i in range(rules.starts[rule_index], rules.starts[rule_index + 1])
        ]
        return self._format_rule(
            conditions, self._format_outcome(rules.counts[rule_index], rules.counts[-1])
        )


def _merge_duplicates(data: TrainingSet) -> tuple[TrainingSet, NDArray[np.int32]]:
    """Merge duplicates of one label, so that neither order nor repetition changes the rules."""
    order = data.canonical_order[data.weights[data.canonical_order] > 0]
    is_group_start = np.diff(data.duplicate_ids[order], prepend=-1) | np.diff(
        data.labels.codes[order], prepend=0
    )
    starts = np.flatnonzero(is_group_start)
    weights = np.add.reduceat(data.weights[order], starts)
    are_counts = (weights == weights.round()).all() and weights.max() < 2**31
    repeat_counts = weights if are_counts else np.diff(starts, append=len(order))
    representatives = data.take_rows(order[starts])
    return TrainingSet(
        representatives.table, representatives.labels, weights
    ), repeat_counts.astype(np.int32)
