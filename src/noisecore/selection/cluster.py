"""Singh, Balamurugan and Leavline's selection within clusters of variables."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from sklearn.mixture import GaussianMixture

from noisecore.base.selector import Selector, rank_scores
from noisecore.clustering.farthest_first import FarthestFirst
from noisecore.kernels.binning import fit_binning
from noisecore.kernels.information import DiscreteColumns
from noisecore.parameters import (
    check_choice,
    check_integer,
    check_number,
    draw_seeds,
    make_generator,
)
from noisecore.selection.information import count_bins
from noisecore.selection.scores import information_gain
from noisecore.table import Table, encode_class_target
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike

_MAX_REFERENCE_COLUMNS = 128
_KMEANS_RESTARTS = 10
# The association estimates have a standard error of a few hundredths.
_EM_MIN_VARIANCE = 1e-3


class ClusterSelector(Selector):
    """Cluster the columns, and keep those with the highest information gain in each cluster.

    Every group of related columns is thus represented in the selection. Constant columns are in no
    cluster and are not kept.

    Parameters
    ----------
    n_clusters : int
        The maximum number of clusters of columns.
    method : {"kmeans", "farthest_first", "em"}
        The clustering algorithm. ``"em"`` fits a Gaussian mixture to the leading principal
        components of the embeddings.
    keep : float
        The fraction of each cluster to keep, rounded up.
    n_features_to_select : int, float or None
        ``None`` applies ``keep``. A count or a fraction keeps that many top-ranked columns instead.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The information gain of each column, in bits.
    ranking_ : ndarray of shape (n_features,)
        From 1: the best ``keep`` of each cluster, then the other columns, both in order of gain.
    clusters_ : ndarray of shape (n_features,)
        The cluster of each column; -1 for a constant column.

    Notes
    -----
    The paper does not specify how a column is embedded, so this is our own formulation. A column is
    the vector of its associations with up to 128 randomly sampled columns. The association of two
    binned columns is Linfoot's coefficient ``sqrt(1 - exp(-2 * I))``, where ``I`` is their mutual
    information above chance, in nats. It applies to numbers and categories, ignores sign and unit,
    and gives a vector whose length is independent of the number of rows.

    References
    ----------
    D. A. A. G. Singh, S. A. A. Balamurugan and E. J. Leavline. Improving performance of supervised
    learners using unsupervised variable selection algorithm: a novel approach.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> X[:, 2:] += X[:, :2]  # noisy copies of columns 0 and 1
    >>> y = X[:, 0] + X[:, 1] > 0
    >>> nc.ClusterSelector(2, random_state=0).fit(X, y).get_support(indices=True)
    array([0, 1])
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        method: Literal["kmeans", "farthest_first", "em"] = "kmeans",
        keep: float = 0.5,
        n_features_to_select: float | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.keep = keep
        self.n_features_to_select = n_features_to_select
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, y: TargetLike) -> None:
        n_clusters = check_integer("n_clusters", self.n_clusters)
        check_choice("method", self.method, ("kmeans", "farthest_first", "em"))
        keep = check_number("keep", self.keep, 0, 1, brackets="(]")
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        generator = make_generator(self.random_state)
        gains = information_gain(table, encode_class_target(y, table.n_rows), n_jobs=self.n_jobs)

        binned = fit_binning(table, count_bins(table.n_rows), self.n_jobs).apply(table, self.n_jobs)
        varying_columns = binned.varying_columns
        clusters = np.full(table.n_columns, -1)
        if len(varying_columns) <= n_clusters:
            clusters[varying_columns] = np.arange(len(varying_columns))
        else:
            embeddings = _compute_associations(
                DiscreteColumns(binned, self.n_jobs), varying_columns, generator
            )
            cluster_labels = self._assign_clusters(
                embeddings, n_clusters, *draw_seeds(generator, 1)
            )
            clusters[varying_columns] = np.unique(cluster_labels, return_inverse=True)[1]

        kept_mask = np.zeros(table.n_columns, dtype=bool)
        for cluster in range(clusters.max() + 1):
            member_mask = clusters == cluster
            quota = max(1, math.ceil(keep * member_mask.sum() - 1e-9))
            kept_mask[member_mask] = rank_scores(gains[member_mask]) <= quota
        self.clusters_, self.feature_importances_ = clusters, gains
        self.ranking_ = np.argsort(np.lexsort((-gains, clusters < 0, ~kept_mask))) + 1
        self.support_ = (
            kept_mask if self.n_features_to_select is None else self.ranking_ <= selected_count
        )

    def _assign_clusters(
        self, embeddings: NDArray[np.float64], n_clusters: int, seed: int
    ) -> NDArray[np.integer]:
        if self.method == "farthest_first":
            return FarthestFirst(n_clusters, n_jobs=self.n_jobs, random_state=seed).fit_predict(
                embeddings
            )
        if self.method == "em":
            # With as many dimensions as vectors, EM stays at its initial clusters.
            left_vectors, singular_values, _ = np.linalg.svd(
                embeddings - embeddings.mean(axis=0), full_matrices=False
            )
            embeddings = (left_vectors * singular_values)[:, : max(2, n_clusters - 1)]
        # SciPy's k-means, because scikit-learn's runs on OpenMP, which hangs after a fork.
        centroids, _ = kmeans(embeddings, n_clusters, iter=_KMEANS_RESTARTS, thresh=1e-4, seed=seed)
        if self.method == "kmeans":
            return vq(embeddings, centroids)[0]
        mixture = GaussianMixture(
            len(centroids),
            covariance_type="diag",
            reg_covar=_EM_MIN_VARIANCE,
            init_params="random_from_data",
            means_init=centroids,
            random_state=seed,
        )
        return mixture.fit_predict(embeddings)


def _compute_associations(
    columns: DiscreteColumns, column_indices: NDArray[np.intp], generator: np.random.Generator
) -> NDArray[np.float64]:
    """Return Linfoot's coefficients, which equal the absolute correlation for normal columns."""
    references = np.sort(generator.permutation(column_indices)[:_MAX_REFERENCE_COLUMNS])
    bits = [
        columns.compute_mutual_information(columns.get_column(reference), column_indices)
        for reference in references
    ]
    # Subtract the expected mutual information of independent columns, which grows with the levels.
    degrees_of_freedom = np.outer(
        columns.n_levels[column_indices] - 1, columns.n_levels[references] - 1
    )
    nats = np.maximum(
        np.transpose(bits) * math.log(2) - degrees_of_freedom / (2 * columns.n_rows), 0
    )
    return np.where(column_indices[:, None] == references, 1.0, np.sqrt(-np.expm1(-2 * nats)))
