"""A random forest of regression trees."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from noisecore.learners.forest_base import BaseForest
from noisecore.table import NumericTarget, encode_numeric_target
from noisecore.typing import TableLike, TargetLike


class ForestRegressor(RegressorMixin, BaseForest):
    """A random forest of squared-error trees, with categorical columns and missing values.

    It treats columns as ``ForestClassifier`` does, except that categories are sorted by their mean
    target, which gives the exact best split. By default, every node tries all columns.

    Attributes
    ----------
    out_of_bag_gains_ : ndarray of shape (n_features,)
        The decrease in variance that a column's splits give on out-of-bag rows, minus that of
        random splits (our own formulation). The unit is the square of the smallest power of two
        above ``max(abs(y))``. It is computed on first use.
    oob_prediction_ : ndarray of shape (n_samples,)
        The mean of the trees for which the row is out of bag; NaN if there are none.
    oob_score_ : float
        The R2 of those predictions.

    References
    ----------
    L. Breiman (2001). Random forests. Machine Learning 45(1), 5-32.

    Examples
    --------
    >>> import noisecore as nc
    >>> forest = nc.ForestRegressor(bootstrap=False).fit([[0], [1], [2]], [10.0, 20.0, 60.0])
    >>> forest.predict([[2]])
    array([60.])
    """

    def predict(self, X: TableLike) -> NDArray[np.float64]:
        """Return the mean of the trees' predictions for each row."""
        return self._average_trees(self._encode_for_predict(X))[:, 0]

    def _encode_target(self, y: TargetLike, n_rows: int) -> NumericTarget:
        return NumericTarget(encode_numeric_target(y, n_rows))

    def _score_out_of_bag(
        self, predictions: NDArray[np.float64], target: NumericTarget, weights: NDArray[np.float64]
    ) -> float:
        self.oob_prediction_ = predictions[:, 0]
        rows = np.flatnonzero(weights)
        if len(rows) < 2:
            return np.nan
        return r2_score(target.values[rows], predictions[rows, 0], sample_weight=weights[rows])
