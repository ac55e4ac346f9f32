"""Relief for a numeric target."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.relief import Floats, ReliefSample, compute_regression_means
from noisecore.kernels.table_index import TableIndex
from noisecore.parameters import check_integer, check_number
from noisecore.selection.relief.base import ReliefSelector, Scaling
from noisecore.table import Labels, Table, Target, encode_numeric_target, encode_target
from noisecore.table.scaling import compute_quantiles
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike


class RReliefF(ReliefSelector):
    """Score each column against a numeric target, by their differences between neighbouring rows.

    Among each row's nearest rows, the score is the probability that the column differs given that
    the target differs, minus that probability given that the target does not differ.

    Parameters
    ----------
    n_neighbors : int
        The number of nearest rows.
    sigma : float or None
        The neighbour of zero-based rank r has the weight ``exp(-(r / sigma) ** 2)``. ``None`` gives
        uniform weights.
    scaling : {"range", "quantile"}
        Whether two numbers, in ``X`` and in ``y``, are compared relative to their column's range or
        by their mid-rank quantiles. With ``"range"``, a few outliers in ``y`` dominate the scores.

    References
    ----------
    M. Robnik-Sikonja and I. Kononenko (1997). An adaptation of Relief for attribute estimation in
    regression. International Conference on Machine Learning, 296-304.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4]
    >>> nc.RReliefF(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        n_neighbors: int = 10,
        n_samples: int | None = None,
        *,
        sigma: float | None = None,
        scaling: Scaling = "range",
        search: str = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.n_samples = n_samples
        self.sigma = sigma
        self.scaling = scaling
        self.search = search
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        return encode_target(encode_numeric_target(y, n_rows), n_rows, "numeric")

    def _build_index(self, table: Table, target: Target, importance: Floats | None) -> TableIndex:
        assert not isinstance(target, Labels)
        values = compute_quantiles(target.values) if self.scaling == "quantile" else target.values
        offsets = values / 2 - values.min() / 2  # halved, so that the range cannot overflow
        scaled_targets = offsets / offsets.max()
        return TableIndex(table, importance=importance, search=self.search, targets=scaled_targets)

    def _compute_scores(self, index: TableIndex, sample_mask: NDArray[np.bool_]) -> Floats:
        k = min(check_integer("n_neighbors", self.n_neighbors), index.table.n_rows - 1)
        sigma = np.inf if self.sigma is None else check_number("sigma", self.sigma, brackets="(]")
        rank_weights = np.exp(-((np.arange(k) / sigma) ** 2))
        sample = ReliefSample.from_row_weights(index, sample_mask)
        target_means, column_means, product_means = compute_regression_means(
            index, sample, rank_weights / rank_weights.sum(), **self._scheduling
        )
        # P(column differs | target differs) - P(column differs | target is equal)
        p_different, p_equal = target_means[0], 1 - target_means[0]
        different_term = product_means / p_different if p_different > 1e-12 else 0 * product_means
        equal_term = (column_means - product_means) / p_equal if p_equal > 1e-12 else 0
        return different_term - equal_term
