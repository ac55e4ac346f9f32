"""The nearest-neighbour classifier."""

from noisecore.kernels.lazy_learners import NearestNeighbors
from noisecore.learners.kernel_classifier import KernelClassifier
from noisecore.parameters import check_integer
from noisecore.typing import CategoricalFeatures


class NeighborsClassifier(KernelClassifier):
    """Classify by a vote of the k nearest training rows, as Weka's IBk.

    The distance is Euclidean on range-scaled columns. Two categories differ by 1, and a missing
    value by the maximum possible difference. A query outside a column's range extends the range for
    that query only; in Weka it stays extended for later queries.

    Parameters
    ----------
    n_neighbors : int
        The number of neighbours. All rows tied with the k-th also vote. A row's weight scales its
        vote, but the row counts as one neighbour.

    References
    ----------
    D. W. Aha, D. Kibler and M. K. Albert (1991). Instance-based learning algorithms. Machine
    Learning 6, 37-66.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(30)], ["clean"] * 20 + ["faulty"] * 10
    >>> model = nc.NeighborsClassifier(3).fit(X, y)
    >>> model.predict([[3], [28]]).tolist()
    ['clean', 'faulty']
    """

    _rows_per_block = 1024

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def as_kernel(self) -> NearestNeighbors:
        return NearestNeighbors(check_integer("n_neighbors", self.n_neighbors, high=2**31 - 1))
