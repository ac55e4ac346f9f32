"""Model selection by balanced errors, for any classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, get_tags

from noisecore.base import Classifier, TableEstimator
from noisecore.ensemble.adapter import attach_frame
from noisecore.ensemble.learners import resolve_learners
from noisecore.evaluation.costs import divide_or_nan
from noisecore.evaluation.held_out import HeldOutFit, fit_held_out
from noisecore.kernels.balance import scale_classes
from noisecore.kernels.training import TrainingSet, rescale_small_weights
from noisecore.parameters import check_integer, make_generator
from noisecore.table import Labels, Table
from noisecore.typing import CategoricalFeatures, RandomStateLike, TableLike

type ParameterOptions = Mapping[str, Sequence[object] | NDArray[np.generic]]


class BalancedClassifier(Classifier):
    """Equalize a classifier's per-class error rates (Type I and Type II).

    It trains with equal class weights, then selects the decision threshold that minimizes the
    maximum cross-validated error rate of any class.

    Parameters
    ----------
    estimator : classifier or str
        A classifier, or a name that ``MultiplePartitioningFilter`` accepts in ``learners``. Its
        scores should take many values: no threshold can balance a fully grown tree or a single
        neighbour.
    param_grid : dict, list of dicts or None
        Parameter values of ``estimator`` to search, as for ``GridSearchCV``. The search minimizes
        the maximum per-class error rate, and breaks ties by the rate of the smallest class.
    n_folds : int
        The number of cross-validation folds. Duplicates are assigned to the same fold.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    class_factors_ : ndarray of shape (n_classes,)
        ``predict_proba`` multiplies each class by its factor, so its output ranks rows but is
        not calibrated.
    cv_error_rates_ : ndarray of shape (n_classes,)
        Each class's cross-validated error rate, slightly optimistic because the threshold was
        selected on it.
    best_params_ : dict
        The selected values from ``param_grid``.

    References
    ----------
    The method is our own. This paper states the objective, but no method:
    Khoshgoftaar and Rebours (2007). Improving software quality prediction by noise filtering
    techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(600, 5, random_state=0)
    >>> grid = {"min_leaf": [10, 30]}
    >>> model = nc.BalancedClassifier(nc.C45Classifier(), grid, random_state=0).fit(X, y)
    >>> model.cv_error_rates_.round(1)
    array([0.2, 0.2])
    """

    def __init__(
        self,
        estimator: str | BaseEstimator = "c45",
        param_grid: ParameterOptions | Sequence[ParameterOptions] | None = None,
        *,
        n_folds: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.n_folds = n_folds
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        n_folds = check_integer("n_folds", self.n_folds, low=2)
        seed = int(make_generator(self.random_state).integers(2**63))
        parameter_sets = list(ParameterGrid(self.param_grid or {}))
        if any(parameter_sets) and isinstance(self.estimator, str):
            raise ValueError(f"param_grid needs a classifier, not the name {self.estimator!r}")
        candidates = [
            clone(self.estimator).set_params(**params) if params else self.estimator
            for params in parameter_sets
        ]
        learners = list(resolve_learners(candidates, table.n_rows).values())
        data = TrainingSet(table, labels, rescale_small_weights(weights))
        fits = fit_held_out(
            learners, data.take_rows(data.canonical_order), n_folds, seed, self.n_jobs
        )
        rates = np.array([_compute_class_error_rates(fit) for fit in fits])
        best_index = np.lexsort(
            [rates[:, labels.counts.argmin()], np.nanmax(rates, axis=1).round(9)]
        )[0]
        self.best_params_, self.cv_error_rates_ = parameter_sets[best_index], rates[best_index]
        self._model, self.class_factors_ = fits[best_index].model, fits[best_index].factors

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        return scale_classes(self._model.predict_proba(table), self.class_factors_)

    def _get_categorical_features(self) -> Any:
        declared = self.categorical_features
        if isinstance(self.estimator, TableEstimator) and is_default_categorical(declared):
            return self.estimator._get_categorical_features()
        return declared

    def _encode_for_fit(self, X: TableLike) -> Table:
        return attach_frame(super()._encode_for_fit(X), X)

    def _encode_for_predict(self, X: TableLike) -> Table:
        return attach_frame(super()._encode_for_predict(X), X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags


def is_default_categorical(categorical_features: CategoricalFeatures) -> bool:
    return categorical_features is None or (
        isinstance(categorical_features, str) and categorical_features == "from_dtype"
    )


def _compute_class_error_rates(fit: HeldOutFit) -> NDArray[np.float64]:
    error_mask = scale_classes(fit.probabilities, fit.factors).argmax(axis=1) != fit.codes
    n_classes = len(fit.factors)
    return divide_or_nan(
        np.bincount(fit.codes, fit.weights * error_mask, n_classes),
        np.bincount(fit.codes, fit.weights, n_classes),
    )
