"""The sparse neighbour graph, as a scikit-learn transformer."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from noisecore.estimator import Estimator
from noisecore.kernels.neighbor_index import Metric, NeighborIndex
from noisecore.kernels.neighbors import Neighbors
from noisecore.parallel import count_workers
from noisecore.parameters import check_choice, check_flag, check_integer
from noisecore.table.containers import view_columns
from noisecore.typing import CategoricalFeatures, TableLike


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Transform rows into a CSR graph of their nearest fitted rows, like ``KNeighborsTransformer``.

    Estimators with ``metric="precomputed"`` accept the graph. Each row of it is sorted by distance.

    Parameters
    ----------
    n_neighbors : int
        The number of neighbours of each row.
    mode : {"distance", "connectivity"}
        Whether the graph stores distances, or ones.
    include_self : bool
        If true, each row is its own first neighbour in ``fit_transform``, and ``mode="distance"``
        stores ``n_neighbors + 1`` entries per row, as scikit-learn's estimators expect. If false,
        every row has ``n_neighbors`` entries, none for itself.

    Attributes
    ----------
    index_ : NeighborIndex
        The index of the fitted rows.
    n_samples_fit_ : int
        The number of fitted rows, and so of columns in the graph.

    Examples
    --------
    >>> import noisecore as nc
    >>> transformer = nc.kernels.NeighborsTransformer(1, include_self=False)
    >>> transformer.fit_transform([[0.0], [1.0], [4.0]]).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 3.0, 0.0]]
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: Literal["distance", "connectivity"] = "distance",
        include_self: bool = True,
        metric: Metric = "euclidean",
        scale: bool = False,
        feature_weights: ArrayLike | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.include_self = include_self
        self.metric = metric
        self.scale = scale
        self.feature_weights = feature_weights
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Index the rows of ``X``. ``y`` is ignored."""
        self._count_entries()
        count_workers(self.n_jobs)
        self.index_ = NeighborIndex(
            X,
            metric=self.metric,
            scale=self.scale,
            feature_weights=self.feature_weights,
            categorical_features=self.categorical_features,
        )
        validate_data(self, X, skip_check_array=True)
        self.n_samples_fit_ = self._n_features_out = self.index_.shape[0]
        return self

    def transform(self, X: TableLike) -> Any:
        """Return the graph from the rows of ``X`` to the fitted rows."""
        check_is_fitted(self)
        view_columns(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return self._build_graph(self.index_.query(X, self._count_entries(), n_jobs=self.n_jobs))

    def fit_transform(self, X: TableLike, y: Any = None) -> Any:
        """Index the rows of ``X`` and return the graph among them."""
        self.fit(X)
        entry_count = self._count_entries()
        other_count = max(1, entry_count - int(self.include_self))
        distances, indices = self.index_.query(None, other_count, n_jobs=self.n_jobs)
        if self.include_self:
            distances = np.column_stack([np.zeros(len(distances)), distances])
            indices = np.column_stack([np.arange(len(indices)), indices])
        return self._build_graph(Neighbors(distances[:, :entry_count], indices[:, :entry_count]))

    def _count_entries(self) -> int:
        """Validate the graph's parameters, and return its number of entries per row."""
        mode = check_choice("mode", self.mode, ("distance", "connectivity"))
        has_extra_entry = check_flag("include_self", self.include_self) and mode == "distance"
        return check_integer("n_neighbors", self.n_neighbors) + has_extra_entry

    def _build_graph(self, neighbors: Neighbors) -> Any:
        distances, indices = neighbors
        if indices[0, -1] < 0:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} needs more fitted rows, "
                f"got n_samples={self.n_samples_fit_}"
            )
        values = distances.ravel() if self.mode == "distance" else np.ones(distances.size)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        graph = sparse.csr_matrix(
            (values, indices.ravel(), offsets), shape=(len(indices), self.n_samples_fit_)
        )
        return (
            sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "cosine"
        tags.input_tags.sparse = True
        return tags
