"""Relief over Parzen windows, and the mean-variance score of k-nearest or window margins."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.parzen import WINDOWS, estimate_bandwidth
from noisecore.kernels.relief import (
    Floats,
    ReliefSample,
    compute_nearest_margins,
    compute_window_margins,
)
from noisecore.kernels.table_index import TableIndex
from noisecore.parameters import check_choice, check_integer, check_number
from noisecore.selection.relief.base import ReliefSelector, Scaling
from noisecore.typing import CategoricalFeatures, RandomStateLike


class _WindowRelief(ReliefSelector):
    """A Relief variant that can weight all rows by a window function of their distance.

    Parameters
    ----------
    bandwidth : float or None
        The width h of the window, in units of the Relief distance, to which each column adds at
        most 1. ``None`` estimates it from the distances to the ten nearest rows.
    window : {"gaussian", "box"}
        A row at distance d has the weight ``exp(-d**2 / (2 * h**2))``, or with ``"box"`` the weight
        1 if ``d <= h``. A box that contains no row of a class is widened to that class's nearest
        rows.
    """

    bandwidth: float | None
    window: str

    def _compute_margins(
        self, index: TableIndex, sample: ReliefSample, sample_mask: NDArray[np.bool_]
    ) -> Floats:
        window = check_choice("window", self.window, WINDOWS)
        if self.bandwidth is None:
            self.bandwidth_ = estimate_bandwidth(index, window, sample_mask, self.n_jobs)
        else:
            self.bandwidth_ = check_number("bandwidth", self.bandwidth, brackets="(]")
        return compute_window_margins(index, sample, window, self.bandwidth_, **self._scheduling)


class ParzenRelief(_WindowRelief):
    """ReliefF with all rows of a class weighted by a window, instead of its k nearest rows.

    The scores change smoothly with the data. The time is quadratic in the number of rows, unless
    ``n_samples`` is set. Senapathi and others name the method without a formula, so this is our own
    formulation.

    Attributes
    ----------
    standard_errors_ : ndarray of shape (n_features,)
        The error of each score that is due to ``n_samples``; 0 if all rows are scored.
    bandwidth_ : float
        The bandwidth that was used.

    Notes
    -----
    Let ``d1`` and ``d10`` be a row's distances to its first and tenth nearest rows. The default
    Gaussian bandwidth is the median over the rows of ``sqrt((d10**2 - d1**2) / 2)``, so that the
    weight falls by a factor of e between the two. The default box is the median of ``d10``. Both
    medians exclude zeros. Rows whose total weight is below 1e-10 of the nearest row's are skipped.

    References
    ----------
    R. Senapathi, Kanakeswari D. and R. B. Yadlapalli (2014). Comparative analysis of advanced
    algorithms for feature selection. International Journal of Advanced Research in Electrical,
    Electronics and Instrumentation Engineering 3(11).

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.ParzenRelief(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        bandwidth: float | None = None,
        n_samples: int | None = None,
        *,
        window: str = "gaussian",
        scaling: Scaling = "range",
        search: str = "auto",
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.bandwidth = bandwidth
        self.n_samples = n_samples
        self.window = window
        self.scaling = scaling
        self.search = search
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class MeanVarianceRelief(_WindowRelief):
    """Score each column by its mean Relief margin divided by the margin's standard deviation.

    A small but consistent margin can therefore outrank a large but erratic one. Senapathi and
    others name the method without a formula, so this is our own formulation.

    Parameters
    ----------
    margins : {"neighbors", "parzen"}
        ``"neighbors"`` takes the margins of ``ReliefF``, with ``n_neighbors``. ``"parzen"`` takes
        those of ``ParzenRelief``, with ``bandwidth`` and ``window``.
    epsilon : float
        Added to the standard deviation, to prevent a division by zero.

    Attributes
    ----------
    bandwidth_ : float
        The bandwidth that was used. Set only with ``margins="parzen"``.

    References
    ----------
    R. Senapathi, Kanakeswari D. and R. B. Yadlapalli (2014). Comparative analysis of advanced
    algorithms for feature selection. International Journal of Advanced Research in Electrical,
    Electronics and Instrumentation Engineering 3(11).

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> nc.MeanVarianceRelief(2).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        n_neighbors: int = 10,
        n_samples: int | None = None,
        *,
        margins: str = "neighbors",
        bandwidth: float | None = None,
        window: str = "gaussian",
        epsilon: float = 1e-9,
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
        self.margins = margins
        self.bandwidth = bandwidth
        self.window = window
        self.epsilon = epsilon
        self.scaling = scaling
        self.search = search
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _compute_scores(self, index: TableIndex, sample_mask: NDArray[np.bool_]) -> Floats:
        epsilon = check_number("epsilon", self.epsilon, brackets="(]")
        mean, variance = self._compute_mean_and_variance(index, sample_mask)
        return mean / (np.sqrt(variance) + epsilon)

    def _compute_margins(
        self, index: TableIndex, sample: ReliefSample, sample_mask: NDArray[np.bool_]
    ) -> Floats:
        if check_choice("margins", self.margins, ("neighbors", "parzen")) == "parzen":
            return super()._compute_margins(index, sample, sample_mask)
        if self.bandwidth is not None or self.window != "gaussian":
            raise ValueError("bandwidth and window apply only with margins='parzen'")
        k = check_integer("n_neighbors", self.n_neighbors)
        return compute_nearest_margins(index, sample, k, **self._scheduling)
