"""The locally weighted decision stump."""

from noisecore.kernels.lazy_learners import WeightedStump
from noisecore.learners.kernel_classifier import KernelClassifier
from noisecore.parameters import check_integer
from noisecore.typing import CategoricalFeatures


class WeightedStumpClassifier(KernelClassifier):
    """Fit one decision stump for each query, on distance-weighted rows, as Weka's LWL.

    The distance is that of ``NeighborsClassifier``. A row's weight decreases linearly to almost
    zero at the maximum distance, and the stump is the single test that minimises the weighted
    entropy.

    Parameters
    ----------
    max_rows : int or None
        The maximum number of training rows, to which the prediction time is proportional. A longer
        table is reduced to an evenly spaced sample of its sorted rows, in which every class keeps
        its total weight and at least one row. ``None`` uses all rows.

    References
    ----------
    C. G. Atkeson, A. W. Moore and S. Schaal (1997). Locally weighted learning. Artificial
    Intelligence Review 11, 11-73.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(30)], ["clean"] * 20 + ["faulty"] * 10
    >>> model = nc.WeightedStumpClassifier().fit(X, y)
    >>> model.predict([[3], [28]]).tolist()
    ['clean', 'faulty']
    """

    _rows_per_block = 512

    def __init__(
        self,
        *,
        max_rows: int | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.max_rows = max_rows
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def as_kernel(self) -> WeightedStump:
        has_limit = self.max_rows is not None
        return WeightedStump(check_integer("max_rows", self.max_rows) if has_limit else None)
