"""A random forest of classification trees."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from noisecore.base import Classifier
from noisecore.kernels.binning import MAX_BINS, BinnedTable
from noisecore.learners.forest_base import BaseForest
from noisecore.parameters import (
    check_choice,
    check_number,
)
from noisecore.table import Labels, Table, encode_labels
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TargetLike


class ForestClassifier(BaseForest, Classifier):
    """A random forest of Gini trees, with categorical columns and missing values.

    Every column is first binned into one byte per value. Neither the order of the rows nor the
    number of threads changes a prediction.

    Parameters
    ----------
    class_weight : "balanced", dict or None
        Multiplies the weight of each class's rows. ``"balanced"`` gives every class the same total
        weight, and a dict maps labels to multipliers. The effect is largest in impure leaves.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        Probabilities from the trees for which the row is out of bag; NaN if there are none.
    oob_score_ : float
        The accuracy of those probabilities.

    Notes
    -----
    A categorical column is split into two sets, after its categories are sorted by the fraction of
    one class. That is exact for two classes, and a heuristic for more. Categories beyond the 254
    most frequent are pooled.

    Each split learns the branch for missing values. If its node had none, they follow the branch
    with the larger weight, as does a category that did not occur in the node.

    References
    ----------
    L. Breiman (2001). Random forests. Machine Learning 45(1), 5-32.

    Examples
    --------
    >>> import noisecore as nc
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> forest = nc.ForestClassifier(random_state=0).fit(X, ["clean"] * 3 + ["faulty"] * 3)
    >>> forest.predict([[1.5], [20]]).tolist()
    ['clean', 'faulty']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: Literal["sqrt", "log2"] | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        splitter: Literal["best", "random"] = "best",
        bootstrap: bool = True,
        max_samples: float | None = None,
        group_duplicates: bool = False,
        oob_score: bool = False,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        max_bins: int = MAX_BINS,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_estimators,
            max_features=max_features,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            splitter=splitter,
            bootstrap=bootstrap,
            max_samples=max_samples,
            group_duplicates=group_duplicates,
            oob_score=oob_score,
            max_bins=max_bins,
            categorical_features=categorical_features,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def fit_binned(
        self,
        table: BinnedTable,
        target: Any,
        weights: NDArray[np.float64],
        groups: ColumnLike | None = None,
    ) -> Self:
        super().fit_binned(table, target, weights, groups)
        self.classes_ = target.classes
        return self

    def _encode_target(self, y: TargetLike, n_rows: int) -> Labels:
        return encode_labels(y, n_rows, min_classes=1)

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        return self._average_trees(table)

    def _score_out_of_bag(
        self, predictions: NDArray[np.float64], target: Labels, weights: NDArray[np.float64]
    ) -> float:
        self.oob_decision_function_ = predictions
        is_correct = predictions.argmax(axis=1) == target.codes
        return float(np.average(is_correct, weights=weights)) if weights.any() else np.nan

    def _compute_row_multipliers(
        self, target: Labels, weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        multipliers = self._compute_class_weights(target, weights)[target.codes]
        if not (multipliers * weights).any():
            raise ValueError("class_weight is zero for every row")
        return multipliers

    def _compute_class_weights(
        self, labels: Labels, weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        if isinstance(self.class_weight, Mapping):
            classes = labels.classes.tolist()
            # A fold may lack a class, so an unknown key is an error only if a class has no key.
            unknown_keys = [key for key in self.class_weight if key not in classes]
            if unknown_keys and any(label not in self.class_weight for label in classes):
                raise ValueError(
                    f"class_weight names {unknown_keys[0]!r}, which is not a class of y"
                )
            class_weights = [self.class_weight.get(label, 1) for label in classes]
            return np.array([check_number("class_weight", weight) for weight in class_weights])
        if check_choice("class_weight", self.class_weight, (None, "balanced")) is None:
            return np.ones(labels.n_classes)
        totals = np.bincount(labels.codes, weights, minlength=labels.n_classes)
        return 1 / np.where(totals > 0, totals, np.inf)
