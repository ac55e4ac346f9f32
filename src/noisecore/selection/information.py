"""Selection by mutual information: maximum relevance with minimum redundancy."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from noisecore.base.selector import Selector, rank_scores
from noisecore.kernels.binning import MAX_BINS, Binning, fit_binning
from noisecore.kernels.contingency import fit_mdl_binning
from noisecore.kernels.information import DiscreteColumns, DiscreteVariable
from noisecore.parameters import check_choice, check_flag, check_integer, check_number
from noisecore.selection.fixed import resolve_fixed_features
from noisecore.selection.searches import GREEDY_METHODS, search_cfs, search_fcbf, search_forward
from noisecore.table import Labels, Table, Target, TargetType, encode_target
from noisecore.table.scaling import discretize_target
from noisecore.typing import CategoricalFeatures, TargetLike


def count_bins(n_rows: int) -> int:
    """Return the cube root of ``n_rows``, from 3 to 10, so that joint histograms are not sparse."""
    return min(max(round(n_rows ** (1 / 3)), 3), 10)


class InformationSelector(Selector):
    """Select columns with high mutual information with the target and low with each other.

    Parameters
    ----------
    n_features_to_select : int, float or None
        A count or a fraction of the columns. ``None`` selects half, except that FCBF and CFS then
        determine the count, which is at least 1.
    method : {"mrmr", "jmi", "cmim", "fcbf", "cfs"}
        The search criterion; see the notes. JMI and CMIM detect interactions between two columns.
    bins : int, "mdl" or "auto"
        The discretization of numeric columns: this many equal-frequency bins, or MDL cut points.
        ``"auto"`` is MDL for FCBF and CFS, and otherwise the cube root of the row count, from 3 to
        10. Missing values form a separate level, and categories beyond the 254 most frequent are
        pooled. A numeric ``y`` always gets the cube-root number of bins.
    threshold : float
        FCBF drops a column whose symmetric uncertainty with the target is at most this value.
    fixed_features : list of names or positions, mask or None
        Columns that are always selected and rank first. They count towards
        ``n_features_to_select``, and the search chooses the others given them.
    bias_correction : bool
        Subtract the mean information over random permutations, which grows with the number of
        levels, and subtract up to two standard deviations more from a column's relevance (our own
        formulation). ``False`` gives the published criteria.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's univariate relevance: its mutual information with the target in bits, or for
        FCBF and CFS its symmetric uncertainty. After the correction it is at least 0.
    ranking_ : ndarray of shape (n_features,)
        The order of selection, from 1. The other columns follow by the method's criterion at the
        last step, or for FCBF and CFS by relevance.

    Notes
    -----
    X is a candidate column, Y is the target, and S ranges over the selected columns. I is mutual
    information, and SU is symmetric uncertainty.

    - ``"mrmr"`` adds the column with the highest I(X; Y) minus the mean of I(X; S).
    - ``"jmi"`` adds the column with the highest mean of I(X, S; Y).
    - ``"cmim"`` adds the column with the highest minimum of I(X; Y) and every I(X; Y given S).
    - ``"fcbf"`` visits the columns in decreasing order of SU(X, Y), and keeps X unless some
      SU(X, S) is at least as high.
    - ``"cfs"`` is a best-first search for the k columns that maximise the sum of SU(X, Y), divided
      by the square root of k plus twice the sum of SU over their pairs. It stops after five
      expansions without improvement.

    References
    ----------
    G. Brown, A. Pocock, M.-J. Zhao and M. Lujan (2012). Conditional likelihood maximisation: a
    unifying framework for information theoretic feature selection. Journal of Machine Learning
    Research 13, 27-66. It reviews mRMR, JMI and CMIM.

    L. Yu and H. Liu (2003). Feature selection for high-dimensional data: a fast correlation-based
    filter solution. International Conference on Machine Learning, 856-863.

    M. A. Hall (1999). Correlation-based feature selection for machine learning. PhD thesis,
    University of Waikato.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = 2 * X[:, 1] + X[:, 4] > 0
    >>> X[:, 5] = X[:, 1]  # a redundant copy
    >>> nc.InformationSelector(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: float | None = None,
        *,
        method: Literal["mrmr", "jmi", "cmim", "fcbf", "cfs"] = "mrmr",
        bins: int | Literal["auto", "mdl"] = "auto",
        threshold: float = 0.0,
        fixed_features: Sequence[int | str] | None = None,
        bias_correction: bool = True,
        target_type: TargetType = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.bins = bins
        self.threshold = threshold
        self.fixed_features = fixed_features
        self.bias_correction = bias_correction
        self.target_type = target_type
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        return encode_target(y, n_rows, self.target_type)

    def _fit(self, table: Table, y: TargetLike) -> None:
        method = check_choice("method", self.method, (*GREEDY_METHODS, "fcbf", "cfs"))
        threshold = check_number("threshold", self.threshold, 0, 1)
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        fixed = resolve_fixed_features(self.fixed_features, table.schema)
        if len(fixed) > selected_count and self.n_features_to_select is not None:
            raise ValueError(
                f"fixed_features has {len(fixed)} columns, "
                f"but n_features_to_select allows only {selected_count}"
            )
        selected_count = max(selected_count, len(fixed))
        corrects_bias = check_flag("bias_correction", self.bias_correction)
        labels = discretize_target(self._encode_target(y, table.n_rows), count_bins(table.n_rows))
        binned = self._fit_binning(table, labels).apply(table, self.n_jobs)
        columns = DiscreteColumns(binned, self.n_jobs, corrects_bias=corrects_bias)
        target = DiscreteVariable.from_levels(labels.codes)
        relevance = columns.compute_relevance(target)

        if method in GREEDY_METHODS:
            selected, merits = search_forward(
                method, columns, labels, relevance, selected_count, fixed
            )
        else:
            merits = relevance = columns.normalize_information(relevance, target)
            if method == "fcbf":
                selected = search_fcbf(columns, relevance, threshold, fixed)
            else:
                selected = search_cfs(columns, relevance, fixed)
            if self.n_features_to_select is None:
                selected_count = max(1, len(selected))
        self.feature_importances_ = np.maximum(relevance, 0)
        self.ranking_ = _rank_selected_first(
            selected, np.where(columns.entropies > 0, merits, -np.inf)
        )
        self.support_ = self.ranking_ <= selected_count

    def _fit_binning(self, table: Table, labels: Labels) -> Binning:
        if not isinstance(self.bins, str):
            return fit_binning(table, check_integer("bins", self.bins, 2, MAX_BINS), self.n_jobs)
        if check_choice("bins", self.bins, ("auto", "mdl")) == "auto" and (
            self.method in GREEDY_METHODS
        ):
            return fit_binning(table, count_bins(table.n_rows), self.n_jobs)
        return fit_mdl_binning(table, labels, self.n_jobs)


def _rank_selected_first(selected: list[int], merits: NDArray[np.float64]) -> NDArray[np.intp]:
    """Rank the ``selected`` columns first, in order, and then the others by ``merits``."""
    sort_keys = rank_scores(merits).astype(float)
    sort_keys[selected] = np.arange(-len(selected), 0)
    return rank_scores(-sort_keys)
