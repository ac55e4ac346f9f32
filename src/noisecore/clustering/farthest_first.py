"""Farthest-first traversal, after Hochbaum and Shmoys."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from noisecore.base import TableEstimator
from noisecore.parallel import map_blocks, split_range
from noisecore.parameters import check_integer, make_generator
from noisecore.table import Table
from noisecore.typing import CategoricalFeatures, RandomStateLike, TableLike, TargetLike

_VALUES_PER_BLOCK = 2**18


class FarthestFirst(ClusterMixin, TableEstimator):
    """Cluster rows by repeatedly making the row farthest from all centres the next centre.

    The first centre is a random row. The distance is Euclidean, with numeric columns scaled to
    their range and categories 0 or 1 apart. Missing values are imputed by the column's mean or
    mode. Ties for the farthest row and for the nearest centre are broken by the lowest index.

    Parameters
    ----------
    n_clusters : int
        The maximum number of clusters; there are fewer if ``X`` has fewer distinct rows.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    center_indices_ : ndarray of shape (n_clusters,)
        The indices of the rows that are the centres, in selection order.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Those rows, with categories as their positions in ``schema_.categories``.
    radius_ : float
        The maximum distance of a row from its centre. It is at most twice the optimum.

    References
    ----------
    D. S. Hochbaum and D. B. Shmoys (1985). A best possible heuristic for the k-center problem.
    Mathematics of Operations Research 10(2), 180-184.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.FarthestFirst(2, random_state=0).fit_predict([[0], [1], [10], [11]])
    array([1, 1, 0, 0])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: TableLike, y: TargetLike | None = None) -> Self:
        """Select the centres, and assign each row to the nearest. ``y`` is ignored."""
        n_clusters = check_integer("n_clusters", self.n_clusters)
        table = self._encode_for_fit(X)
        scaled = self._fit_preprocessing(table)

        centers = [int(make_generator(self.random_state).integers(table.n_rows))]
        min_distances, labels = np.full(table.n_rows, np.inf), np.zeros(table.n_rows, dtype=np.intp)
        while True:
            self._update_assignments(
                scaled.take_rows(centers[-1:]), len(centers) - 1, scaled, min_distances, labels
            )
            if len(centers) == n_clusters or not min_distances.any():
                break
            centers.append(int(min_distances.argmax()))
        self.labels_, self.radius_ = labels, float(np.sqrt(min_distances.max()))
        self.center_indices_ = np.array(centers)
        self.cluster_centers_ = table.take_rows(centers).values
        self._centers = scaled.take_rows(centers)
        return self

    def predict(self, X: TableLike) -> NDArray[np.intp]:
        """Return each row's nearest centre."""
        scaled = self._impute_missing(self._scale_columns(self._encode_for_predict(X)))
        min_distances = np.full(scaled.n_rows, np.inf)
        labels = np.zeros(scaled.n_rows, dtype=np.intp)
        for cluster in range(self._centers.n_rows):
            self._update_assignments(
                self._centers.take_rows([cluster]), cluster, scaled, min_distances, labels
            )
        return labels

    def _fit_preprocessing(self, table: Table) -> Table:
        # Halve the values, so that the range cannot overflow.
        low, high = np.nan_to_num(table.bounds) / 2
        self._origin, self._range = low, np.where(high > low, high - low, np.inf)
        scaled = self._scale_columns(table)
        is_observed = ~np.isnan(scaled.numeric)
        observed_counts = np.maximum(is_observed.sum(axis=0), 1)
        self._means = scaled.numeric.sum(axis=0, where=is_observed) / observed_counts
        modes = [np.bincount(codes[codes >= 0], minlength=1).argmax() for codes in table.codes.T]
        self._modes = np.array(modes, dtype=table.codes.dtype)
        return self._impute_missing(scaled)

    def _scale_columns(self, table: Table) -> Table:
        numeric = table.numeric / 2
        numeric -= self._origin
        numeric /= self._range
        return Table(table.schema, numeric, table.codes.copy())

    def _impute_missing(self, scaled: Table) -> Table:
        np.copyto(scaled.numeric, self._means, where=np.isnan(scaled.numeric))
        np.copyto(scaled.codes, self._modes, where=scaled.codes < 0)
        return scaled

    def _update_assignments(
        self,
        center: Table,
        cluster: int,
        scaled: Table,
        min_distances: NDArray[np.float64],
        labels: NDArray[np.intp],
    ) -> None:
        """Assign to ``cluster`` the rows that are nearer to ``center`` than ``min_distances``."""
        blocks = split_range(scaled.n_rows, _VALUES_PER_BLOCK // scaled.n_columns)
        block_distances = map_blocks(
            _compute_squared_distances, blocks, scaled, center, n_jobs=self.n_jobs
        )
        distances = np.concatenate(list(block_distances))
        labels[distances < min_distances] = cluster
        np.minimum(min_distances, distances, out=min_distances)


def _compute_squared_distances(scaled: Table, center: Table, rows: slice) -> NDArray[np.float64]:
    differences = scaled.numeric[rows] - center.numeric
    differences *= differences
    return differences.sum(axis=1) + np.count_nonzero(scaled.codes[rows] != center.codes, axis=1)
