"""Relief over all rows within a distance threshold, without ``n_neighbors``.

Misses of all classes are pooled. With a numeric target, a hit is a row in the same quartile of it.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.neighbors import sum_point_distances
from noisecore.kernels.relief import Floats, ReliefSample, compute_surf_margins
from noisecore.kernels.table_index import TableIndex
from noisecore.selection.relief.base import ReliefSelector, Scaling
from noisecore.table import Table, Target, TargetType, encode_target
from noisecore.table.scaling import discretize_target
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike

_TARGET_BINS = 4


class _ThresholdRelief(ReliefSelector):
    """A Relief variant whose neighbours are all the rows within a distance threshold.

    Parameters
    ----------
    target_type : {"auto", "classes", "numeric"}
        Whether ``y`` holds class labels or a numeric target; ``"auto"`` infers it. With a numeric
        target, a hit is a row in the same quartile of ``y`` (our own rule).

    Attributes
    ----------
    standard_errors_ : ndarray of shape (n_features,)
        The error of each score that is due to ``n_samples``; 0 if all rows are scored.
    """

    _threshold_per_row: ClassVar[bool] = False
    _uses_far_rows: ClassVar[bool] = False

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        n_samples: int | None = None,
        *,
        target_type: TargetType = "auto",
        scaling: Scaling = "range",
        search: str = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_samples = n_samples
        self.target_type = target_type
        self.scaling = scaling
        self.search = search
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        return encode_target(y, n_rows, self.target_type)

    def _build_index(self, table: Table, target: Target, importance: Floats | None) -> TableIndex:
        return super()._build_index(table, discretize_target(target, _TARGET_BINS), importance)

    def _compute_margins(
        self, index: TableIndex, sample: ReliefSample, sample_mask: NDArray[np.bool_]
    ) -> Floats:
        threshold = None
        if not self._threshold_per_row:
            sums = sum_point_distances(index, sample.points, **self._scheduling).sum(axis=1)
            threshold = float(np.sum(sums * sample.weights)) / (index.table.n_rows - 1)
            self.threshold_ = threshold
        margins = compute_surf_margins(
            index, sample, threshold, self._uses_far_rows, **self._scheduling
        )
        if self._threshold_per_row and self._uses_far_rows:
            # Without far hits or far misses, the similarity term of a constant column is nonzero.
            margins[:, index.table.is_constant] = 0
        return margins


class SURF(_ThresholdRelief):
    """Relief over all rows that are nearer than the mean distance between rows.

    A row's margin in a column is its mean difference to near rows of other classes (misses, with
    the classes pooled), minus that to near rows of its own class (hits). An empty set of hits or
    misses contributes 0. There is no ``n_neighbors`` to tune, but the time is quadratic in the
    number of rows, unless ``n_samples`` is set.

    Attributes
    ----------
    threshold_ : float
        The mean distance between rows.

    References
    ----------
    C. S. Greene, N. M. Penrod, J. Kiralis and J. H. Moore (2009). Spatially uniform ReliefF (SURF)
    for computationally-efficient filtering of gene-gene interactions. BioData Mining 2, 5.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.SURF(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """


class SURFStar(_ThresholdRelief):
    """The ``SURF`` score, minus the same margin over the rows beyond the mean distance.

    It detects pure interactions, but can miss columns that predict ``y`` on their own.

    Attributes
    ----------
    threshold_ : float
        The mean distance between rows.

    References
    ----------
    C. S. Greene, D. S. Himmelstein, J. Kiralis and J. H. Moore (2010). The informative extremes:
    using both nearest and farthest individuals can improve Relief algorithms in the domain of human
    genetics. Evolutionary Computation, Machine Learning and Data Mining in Bioinformatics, 182-193.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.SURFStar(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    _uses_far_rows = True


class MultiSURF(_ThresholdRelief):
    """Relief over all rows within a distance threshold that adapts to each row.

    A row's threshold is the mean of its distances to the other rows, minus half their standard
    deviation. Its margin in a column is its mean difference to near rows of other classes (misses,
    with the classes pooled), minus that to near rows of its own class (hits). There is no
    ``n_neighbors`` to tune, but the time is quadratic in the number of rows, unless ``n_samples``
    is set.

    References
    ----------
    R. J. Urbanowicz, R. S. Olson, P. Schmitt, M. Meeker and J. H. Moore (2018). Benchmarking
    Relief-based feature selection methods for bioinformatics data mining. Journal of Biomedical
    Informatics 85, 168-188.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.MultiSURF(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    _threshold_per_row = True


class MultiSURFStar(_ThresholdRelief):
    """The ``MultiSURF`` score, plus the margin of ``1 - difference`` over the far rows.

    A far row is more than half a standard deviation beyond the row's mean distance. This variant
    detects pure interactions, but can miss columns that predict ``y`` on their own.

    References
    ----------
    Granizo-Mackenzie and Moore (2013). Multiple threshold spatially uniform ReliefF for
    the genetic analysis of complex human diseases.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.MultiSURFStar(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    _threshold_per_row = True
    _uses_far_rows = True
