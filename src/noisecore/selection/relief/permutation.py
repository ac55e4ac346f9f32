"""A selection threshold for any score, from a permutation test."""

import numpy as np
from scipy.stats import false_discovery_control

from noisecore.base.selector import Selector
from noisecore.kernels.relief import Floats
from noisecore.parameters import check_integer, check_number, make_generator
from noisecore.selection.relief.wrapper import SelectorWrapper, fit_importances
from noisecore.selection.resampling import sort_rows
from noisecore.table import Table, Target
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike


class PermutationSelector(SelectorWrapper):
    """Keep the columns that score significantly higher with true labels than with permuted ones.

    Each column's scores are standardised, and then pooled with those of the other columns (our own
    formulation). The smallest p-value is therefore about ``1 / (n_permutations * n_features)``, so
    a few permutations suffice for thousands of tests. The selection may be empty.

    Parameters
    ----------
    fdr : float
        The false discovery rate, controlled by the Benjamini-Hochberg procedure.
    n_permutations : int
        The number of permutations of ``y``. Each costs one fit of ``estimator``.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The standardised scores, by which the columns are ranked.
    scores_ : ndarray of shape (n_features,)
        The scores of ``estimator`` with the true labels.
    p_values_ : ndarray of shape (n_features,)
        The p-values before the multiple-testing correction.
    q_values_ : ndarray of shape (n_features,)
        The corrected p-values. A column is selected if its value is at most ``fdr``.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> selector = nc.PermutationSelector(n_permutations=30, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        estimator: Selector | None = None,
        fdr: float = 0.05,
        *,
        n_permutations: int = 100,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.fdr = fdr
        self.n_permutations = n_permutations
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, table: Table, y: TargetLike) -> None:
        fdr = check_number("fdr", self.fdr, 0, 1, brackets="()")
        n_permutations = check_integer("n_permutations", self.n_permutations, low=2)
        table, target = sort_rows(table, self._encode_target(y, table.n_rows))
        generator = make_generator(self.random_state)
        selector = self._clone_estimator(generator)
        seeds = [None, *generator.integers(2**63, size=n_permutations).tolist()]
        scores = np.array(
            list(self._map_with_progress(_score_permutation, seeds, selector, table, target))
        )

        # Include the true labels' scores: under the null hypothesis, all are exchangeable.
        score_std = scores.std(axis=0)
        tested_mask = score_std > 1e-12 * np.abs(scores).max(axis=0)
        z_scores = np.where(tested_mask, scores - scores.mean(axis=0), 0) / np.where(
            tested_mask, score_std, 1
        )
        self.p_values_, self.q_values_ = np.ones((2, table.n_columns))
        if tested_mask.any():
            null_distribution = np.sort(z_scores[:, tested_mask], axis=None)
            lower_counts = np.searchsorted(null_distribution, z_scores[0, tested_mask] - 1e-9)
            self.p_values_[tested_mask] = 1 - lower_counts / len(null_distribution)
            self.q_values_[tested_mask] = false_discovery_control(self.p_values_[tested_mask])
        self.scores_ = scores[0]
        self._select_top_features(
            z_scores[0], int(np.sum(self.q_values_ <= fdr)), ranked_last=~tested_mask
        )


def _score_permutation(
    selector: Selector, table: Table, target: Target, seed: int | None
) -> Floats:
    if seed is not None:
        order = np.random.default_rng(seed).permutation(table.n_rows)
        target = target.take_rows(order)
    return fit_importances(selector, table, target)
