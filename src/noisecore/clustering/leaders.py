"""Leaders-Subleaders: two levels of clusters, each from one pass over the rows."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from noisecore.base import TableEstimator
from noisecore.docstrings import fill_docstring
from noisecore.kernels.leaders import assign_leaders, find_nearest_in_range
from noisecore.kernels.neighbors import find_nearest_rows
from noisecore.kernels.table_index import METRICS, TableIndex
from noisecore.parameters import check_choice, check_flag, check_number
from noisecore.table import Table, encode_labels
from noisecore.typing import CategoricalFeatures, TableLike, TargetLike

_MAX_THRESHOLD_SAMPLE_ROWS = 256


class LeadersSubleaders(ClusterMixin, TableEstimator):
    """Cluster rows at two levels, with one pass over the table for each level.

    Each row joins the nearest earlier leader that is closer than ``threshold``, or else becomes a
    leader. The same rule with ``subthreshold`` inside each cluster gives its subleaders. Leaders
    and subleaders are input rows and are never updated, so the result depends on the order of the
    rows. At equal distances, the earlier one is chosen.

    Fitted with ``y``, it clusters each class separately, and ``classify`` is then a
    nearest-neighbour classifier that stores only the leaders and subleaders.

    Parameters
    ----------
    threshold : float or None
        The cluster radius, in units of the columns' ranges unless ``scale=False``. ``None`` is the
        median distance among up to 256 evenly spaced rows.
    subthreshold : float or None
        The subcluster radius, which must be below ``threshold``. ``None`` is half of it.
    metric : {"euclidean", "manhattan"}
        The distance between rows.
    scale : bool
        Whether to divide each numeric column by its range.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    sublabels_ : ndarray of shape (n_samples,)
        The subcluster of each row.
    leader_indices_ : ndarray of shape (n_clusters,)
        The index of the row that represents each cluster.
    subleader_indices_ : ndarray of shape (n_subclusters,)
        The index of the row that represents each subcluster.
    threshold_ : float
        The cluster radius that was used.
    subthreshold_ : float
        The subcluster radius that was used.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Set only if ``y`` was passed to ``fit``.

    References
    ----------
    R. Senapathi, Kanakeswari D. and R. B. Yadlapalli (2014). Comparative analysis of advanced
    algorithms for feature selection. International Journal of Advanced Research in Electrical,
    Electronics and Instrumentation Engineering 3(11). It uses the method to compare
    selections.

    Examples
    --------
    >>> import noisecore as nc
    >>> X = [[0], [1], [3], [10], [11]]
    >>> model = nc.LeadersSubleaders(4, scale=False).fit(X)
    >>> model.labels_, model.sublabels_
    (array([0, 0, 0, 1, 1]), array([0, 0, 1, 2, 2]))
    >>> model.fit(X, ["low", "low", "low", "high", "high"]).classify([[9]]).tolist()
    ['high']
    """

    def __init__(
        self,
        threshold: float | None = None,
        subthreshold: float | None = None,
        *,
        metric: Literal["euclidean", "manhattan"] = "euclidean",
        scale: bool = True,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.subthreshold = subthreshold
        self.metric = metric
        self.scale = scale
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: TargetLike | None = None) -> Self:
        """Cluster the rows. With ``y``, cluster each class separately, and enable ``classify``."""
        table = self._encode_for_fit(X)
        check_choice("metric", self.metric, METRICS)
        check_flag("scale", self.scale)
        labels = None if y is None else encode_labels(y, table.n_rows, min_classes=1)
        self._bounds = table.bounds
        index = self._build_index(table)
        self._resolve_thresholds(index)

        class_codes = np.zeros(table.n_rows, dtype=np.int32) if labels is None else labels.codes
        row_leaders = assign_leaders(index, class_codes, self.threshold_)
        self.leader_indices_, self.labels_ = np.unique(row_leaders, return_inverse=True)
        row_subleaders = assign_leaders(index, row_leaders, self.subthreshold_)
        # Number the subleaders by cluster, so that each cluster has a contiguous range.
        keys, self.sublabels_ = np.unique(
            self.labels_ * table.n_rows + row_subleaders, return_inverse=True
        )
        self._cluster_of_subleader, self.subleader_indices_ = np.divmod(keys, table.n_rows)
        self._leaders = table.take_rows(self.leader_indices_)
        self._subleaders = table.take_rows(self.subleader_indices_)
        self._cluster_classes = None
        self.__dict__.pop("classes_", None)
        if labels is not None:
            self.classes_ = labels.classes
            self._cluster_classes = labels.classes[class_codes[self.leader_indices_]]
        return self

    def fit_predict(self, X: TableLike, y: TargetLike | None = None) -> NDArray[np.intp]:
        """Fit, and return the cluster of each row, ``labels_``."""
        return self.fit(X, y).labels_

    def predict(self, X: TableLike) -> NDArray[np.int64]:
        """Return the cluster of each row's nearest leader.

        For a training row this can differ from ``labels_``, if a later row became a nearer leader.
        """
        table = self._encode_for_predict(X)
        return self._find_nearest(self._leaders, table)

    def predict_subcluster(self, X: TableLike) -> NDArray[np.int32]:
        """Return the subcluster of the nearest leader's nearest subleader."""
        table = self._encode_for_predict(X)
        clusters = self._find_nearest(self._leaders, table)
        starts, ends = np.searchsorted(self._cluster_of_subleader, [clusters, clusters + 1])
        index = self._build_index(self._subleaders, table)
        return find_nearest_in_range(index, table, starts, ends, self.n_jobs)

    @fill_docstring
    def classify(
        self, X: TableLike, level: Literal["subleader", "leader"] = "subleader"
    ) -> NDArray[np.generic]:
        """Return the class of each row's nearest representative. Requires a fit with ``y``.

        Parameters
        ----------
        level : {"subleader", "leader"}
            Whether to search the subleaders of all clusters, or only the leaders.
        """
        table = self._encode_for_predict(X)
        if self._cluster_classes is None:
            raise ValueError("classify needs a model that was fitted with y")
        if check_choice("level", level, ("subleader", "leader")) == "leader":
            return self._cluster_classes[self._find_nearest(self._leaders, table)]
        nearest_subleaders = self._find_nearest(self._subleaders, table)
        return self._cluster_classes[self._cluster_of_subleader[nearest_subleaders]]

    def _resolve_thresholds(self, index: TableIndex) -> None:
        if self.threshold is None:
            sample = index.table.take_rows(
                slice(None, None, -(-index.table.n_rows // _MAX_THRESHOLD_SAMPLE_ROWS))
            )
            distances = find_nearest_rows(
                self._build_index(sample), sample.n_rows, n_jobs=1
            ).distances
            positive_distances = distances[(distances > 0) & np.isfinite(distances)]
            self.threshold_ = (
                float(np.median(positive_distances)) if len(positive_distances) else 1.0
            )
        else:
            self.threshold_ = check_number("threshold", self.threshold, brackets="(]")
        subthreshold = self.threshold_ / 2 if self.subthreshold is None else self.subthreshold
        self.subthreshold_ = check_number(
            "subthreshold", subthreshold, 0, self.threshold_, brackets="()"
        )

    def _build_index(self, table: Table, queries: Table | None = None) -> TableIndex:
        has_missing_queries = queries is not None and queries.has_missing
        return TableIndex(
            table,
            metric=self.metric,
            scale=self.scale,
            incomplete_queries=has_missing_queries,
            bounds=self._bounds,
        )

    def _find_nearest(self, representatives: Table, queries: Table) -> NDArray[np.int64]:
        index = self._build_index(representatives, queries)
        return find_nearest_rows(index, 1, queries, self.n_jobs).indices[:, 0, 0]
